/* cawait/sequence.h: reading generators and streams. Part of <cawait/types.h>. */
#ifndef CAWAIT_SEQUENCE_H
#define CAWAIT_SEQUENCE_H

#include "frame.h"
#include "generic.h"

CO_BEGIN_DECLS

enum { CO_END, CO_ITEM, CO_PENDING, CO_FAILED };

/* Moves a sequence's next item to `*item`, and gives false at the end. The sequence is borrowed.
 * For a generator this is a plain call; for a stream it is a wait: `co_await co_next(s, &v)`.
 * What the sequence threw is thrown again in a coroutine, and aborts in ordinary code. */
#define co_next(sequence, item)                                                                    \
    co__by_kind(sequence, item, co__generator_next, co__stream_next)(co__reading(sequence, item))

/* Steps a generator or a stream from ordinary code.
 * Returns: CO_ITEM, with `*item` set; CO_PENDING while it waits for something (ask again after that
 * has resumed it); CO_END; or CO_FAILED, with the code in co_error. */
#define co_poll_next(sequence, item)                                                               \
    co__by_kind(sequence, item, co__generator_poll, co__stream_poll)(co__reading(sequence, item))

#define co__reading(sequence, item)                                                                \
    (struct co__sequence *)(void *)(sequence), item, sizeof(__typeof__(*(item))),                  \
        __alignof__(co__value_type(sequence))

#ifndef __cplusplus
#define co__by_kind(sequence, item, generator, stream)                                             \
    __extension__ _Generic(sequence, co__typed(co_generator_tag, __typeof__(*(item)))              \
                           : generator, co__typed(co_stream_tag, __typeof__(*(item)))              \
                           : stream)
#else
extern "C++" {
template <class G, class S> G co__choose(G generator, S, co_generator_tag *) { return generator; }
template <class G, class S> S co__choose(G, S stream, co_stream_tag *) { return stream; }
template <class T, class Tag> Tag *co__tag_of(T (**)(Tag *), T *);
}
#define co__by_kind(sequence, item, generator, stream)                                             \
    co__choose(generator, stream, (__typeof__(co__tag_of(sequence, item)))0)
#endif

CO__INLINE co_handle co__step(co_handle frame)
{
    frame->status = CO__RUNNING;
    return frame->type->step(frame);
}

/* Goes on with a generator whose step gave `event` rather than an item; null if none was made. */
CO_API struct co__sequence *co__generator_advance_slow(struct co__sequence *root, co_handle event);

/* Returns the frame that holds the generator's next item, or null once it is done. */
CO__INLINE struct co__sequence *co__generator_advance(struct co__sequence *root)
{
    co_handle event = NULL;
    struct co__sequence *leaf = root;
    /* A lone generator is its own leaf, and this order saves it a load. */
    if (co__likely(root) && (co__likely(root->frame.status == CO__YIELDED) ||
                             (leaf = root->leaf)->frame.status == CO__YIELDED)) {
        event = co__step(&leaf->frame);
        if (co__likely(leaf->frame.status == CO__YIELDED))
            return leaf;
    }
    return co__generator_advance_slow(root, event);
}

CO__INLINE int co__generator_poll(struct co__sequence *root, void *item, size_t size, size_t align)
{
    struct co__sequence *holder = co__generator_advance(root);
    if (co__unlikely(!holder))
        return root->frame.error ? CO_FAILED : CO_END;
    __builtin_memcpy(item, co__item_slot(holder, align), size);
    return CO_ITEM;
}

CO__INLINE bool co__generator_next(struct co__sequence *root, void *item, size_t size, size_t align)
{
    int step = co__generator_poll(root, item, size, align);
    if (co__unlikely(step == CO_FAILED))
        co__fatal_thrown(root->frame.error, root->frame.wait.thrown_at);
    return step == CO_ITEM;
}

CO_API int co__stream_poll(struct co__sequence *root, void *item, size_t size, size_t align);

/* Both return a frame for the trampoline to attend to, or null if the stream has an item, is done,
 * or was waiting already. The first is for a stream that cannot be stepped as a nested call. The
 * second goes on with one whose step, from `context`, gave `event` rather than an item. */
CO_API co_handle co__stream_postpone(struct co__sequence *root);
CO_API co_handle co__stream_follow(co_handle event, struct co__context *context);

/* The wait that co_next gives for a stream. */
typedef struct co_next_wait {
    co__typed(co_task_tag, bool) (*as_task)(const void *wait);
    struct co__sequence *root;
    void *item; /* null leaves the item in root->leaf */
    size_t size, align;
    co_handle pending;
} co_next_wait;

CO_API co__typed(co_task_tag, bool) co__next_as_task(const void *wait);
CO_API void co_next_wait_await_abandon(co_next_wait *wait);
CO_API void co_next_wait_await_discard(co_next_wait *wait);

CO__INLINE co_next_wait co__stream_next(struct co__sequence *root, void *item, size_t size,
                                        size_t align)
{
    co_next_wait wait = {co__next_as_task, root, item, size, align, NULL};
    return wait;
}

CO__INLINE bool co_next_wait_await_ready(co_next_wait *wait)
{
    struct co__sequence *root = wait->root;
    if (co__likely(root && root->leaf->frame.status == CO__YIELDED && !root->frame.parent &&
                   !co__too_deep())) {
        struct co__context *context = co__thread.context;
        co_handle leaf = &root->leaf->frame, event = co__step(leaf);
        if (co__likely(leaf->status == CO__YIELDED)) {
            leaf->status = CO__HOLDING;
            return true;
        }
        wait->pending = co__stream_follow(event, context);
    } else {
        wait->pending = co__stream_postpone(root);
    }
    return root->leaf->frame.status == CO__HOLDING || root->frame.status == CO__DONE;
}

CO__INLINE co_handle co_next_wait_await_suspend(co_next_wait *wait, co_handle reader)
{
    wait->root->frame.parent = reader;
    return wait->pending;
}

CO__INLINE int co_next_wait_await_error(co_next_wait *wait) { return wait->root->frame.error; }

CO__INLINE bool co_next_wait_await_resume(co_next_wait *wait)
{
    struct co__sequence *holder = wait->root->leaf;
    if (holder->frame.status != CO__HOLDING)
        return false;
    holder->frame.status = CO__YIELDED;
    if (wait->item)
        __builtin_memcpy(wait->item, co__item_slot(holder, wait->align), wait->size);
    return true;
}

CO_END_DECLS

#endif
