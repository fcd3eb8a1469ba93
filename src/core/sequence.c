/* sequence.c: steps generators and streams.
 *
 * co_yield_from makes a chain of sequences. The outermost one (the root) points at the innermost
 * (the leaf) and the leaf points back, so an item costs the same at any depth. A root's parent is
 * the coroutine that waits for its next item, if there is one. */
#include "core/core.h"

static co_handle take_reader(struct co__sequence *root)
{
    co_handle reader = root->frame.parent;
    root->frame.parent = NULL;
    return reader;
}

static co_handle make_ready(struct co__sequence *sequence)
{
    sequence->frame.status = CO__READY;
    return &sequence->frame;
}

static struct co__sequence *set_leaf(struct co__sequence *root, struct co__sequence *leaf)
{
    root->leaf = leaf;
    leaf->root = root;
    return leaf;
}

co_handle co__sequence_settle(struct co__sequence *sequence)
{
    struct co__sequence *root = sequence->root;
    if (sequence->frame.status == CO__YIELDED) {
        sequence->frame.status = CO__HOLDING;
        return take_reader(root);
    }
    if (sequence->frame.status == CO__ENDING) {
        sequence->frame.status = CO__DONE;
        if (sequence == root)
            return take_reader(root);
        return make_ready(set_leaf(root, (struct co__sequence *)sequence->frame.parent));
    }
    /* A new delegate may have been read from already, and so hold an item or be waiting for one. */
    struct co__sequence *leaf =
        set_leaf(root, ((struct co__sequence *)sequence->frame.wait.child)->leaf);
    if (leaf->frame.status == CO__YIELDED)
        return make_ready(leaf);
    return leaf->frame.status == CO__HOLDING ? take_reader(root) : NULL;
}

co_handle co__sequence_rewind(struct co__sequence *root)
{
    co_handle leaf = &root->leaf->frame;
    if (leaf->status != CO__YIELDED && leaf->status != CO__HOLDING)
        co__fatal("resumed a sequence that is running or waiting for another");
    leaf->context = NULL;
    return leaf;
}

static void check_readable(struct co__sequence *root)
{
    if (!root)
        co__fatal("read from a null sequence; co_foreach and co_yield_from take theirs over");
    if (root->frame.parent || root->leaf->frame.status == CO__RUNNING)
        co__fatal("read from a sequence that is running or already has a reader");
}

bool co__can_delegate(co_handle sequence)
{
    check_readable((struct co__sequence *)sequence);
    return sequence->status != CO__DONE;
}

/* Steps the leaves of a chain that has no reader until one has an item, ends or awaits. */
static co_handle run_leaves(co_handle event)
{
    while (event && event->status >= CO__YIELDED) {
        event = co__sequence_settle((struct co__sequence *)event);
        if (event)
            event = co__step(event);
    }
    return event;
}

static struct co__sequence *take_item(struct co__sequence *root)
{
    if (root->leaf->frame.status != CO__HOLDING)
        return NULL;
    root->leaf->frame.status = CO__YIELDED;
    return root->leaf;
}

struct co__sequence *co__generator_advance_slow(struct co__sequence *root, co_handle event)
{
    if (!event)
        check_readable(root);
    run_leaves(event);
    return take_item(root);
}

co_handle co__stream_postpone(struct co__sequence *root)
{
    check_readable(root);
    co_handle leaf = &root->leaf->frame;
    if (leaf->status == CO__YIELDED) {
        leaf->context = co__thread.context;
        return make_ready(root->leaf);
    }
    if (leaf->status != CO__HOLDING && leaf->status != CO__DONE && co__runtime)
        return co__runtime->claim(leaf);
    return NULL;
}

/* The stream may stop inside a timeout or a scope, which its reader is not in. */
co_handle co__stream_follow(co_handle event, struct co__context *context)
{
    event = run_leaves(event);
    if (event)
        event->context = co__thread.context;
    co__thread.context = context;
    return event;
}

int co__stream_poll(struct co__sequence *root, void *item, size_t size, size_t align)
{
    check_readable(root);
    if (root->leaf->frame.status == CO__YIELDED)
        co__resume(&root->frame);
    struct co__sequence *holder = take_item(root);
    if (holder) {
        __builtin_memcpy(item, co__item_slot(holder, align), size);
        return CO_ITEM;
    }
    if (root->frame.status != CO__DONE)
        return CO_PENDING;
    return root->frame.error ? CO_FAILED : CO_END;
}

/* The stream has been stepped, so it must reach its wait even though its reader cannot. */
void co_next_wait_await_discard(co_next_wait *wait)
{
    if (!wait->pending)
        return;
    co__attend_to(wait->pending);
    co_handle leaf = co__innermost(&wait->root->frame);
    if (leaf->status == CO__SUSPENDED && co__runtime)
        co__runtime->disown(leaf, co__thread.context);
}

/* The stream outlives its reader, and so must forget the reader's job. */
void co_next_wait_await_abandon(co_next_wait *wait)
{
    co_handle reader = take_reader(wait->root), leaf = co__innermost(&wait->root->frame);
    if (reader && leaf->status == CO__SUSPENDED && co__runtime)
        co__runtime->disown(leaf, reader->context);
}
