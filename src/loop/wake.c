/* wake.c: queues coroutines on executors, and runs what comes off the queues. */
#include "loop/context.h"
#include "loop/dispatch.h"
#include "loop/trace.h"

enum { SHORT_QUEUE = 32 };

const struct co__context_type co__plain_context = {.frame.name = "(a context)"};

void co_executor_init(co_executor *executor, const co_executor_ops *ops)
{
    *executor = (co_executor){.ops = ops, .spawns = executor};
    co__queue_init(&executor->ready);
    co__context_init(&executor->root, &co__plain_context.frame, CO__ROOT, executor);
}

co_executor *co_current_executor(void)
{
    co_executor *executor = co__current_executor();
    co_loop *loop = co__thread.loop;
    if (loop && executor == &loop->executor)
        loop->is_known = true;
    return executor;
}

bool co_executor_has_jobs(co_executor *executor)
{
    bool found = executor->jobs;
    for (size_t i = 0; i < CO__SHARDS && !found; i++) {
        struct co__held held = co__hold_stripe(&executor->shards[i]);
        found = executor->shards[i];
        co__let_go(held);
    }
    return found;
}

uint8_t co__latch(co_handle frame)
{
    for (unsigned round = 0;; round++) {
        uint8_t flags = __atomic_fetch_or(&frame->flags, CO__LATCHED, __ATOMIC_ACQUIRE);
        if (!(flags & CO__LATCHED)) {
            co__note_acquire(frame);
            return flags;
        }
        co__back_off(round);
    }
}

void co__unlatch(co_handle frame, uint8_t flipped)
{
    co__note_release(frame);
    __atomic_fetch_xor(&frame->flags, CO__LATCHED | flipped, __ATOMIC_RELEASE);
}

/* A frame that has never suspended has no executor yet. */
static struct co__context *context_for(co_handle frame)
{
    struct co__context *context = frame->context;
    if (context && (context->kind != CO__ROOT || !co__has_exited(context->home)))
        return context;
    return frame->context = &co__current_executor()->root;
}

/* co_destroy may be under way on another thread, waiting in await_abandon for this call to end. */
void co__wake_slow(co_handle frame)
{
    uint8_t status = __atomic_load_n(&frame->status, __ATOMIC_RELAXED);
    if (status == CO__NOOP)
        return;
    if (status == CO__UNWINDING) {
        co__note_release(frame);
        __atomic_fetch_or(&frame->flags, CO__DISMISSED, __ATOMIC_RELEASE);
        return;
    }
    if (status != CO__SUSPENDED && status != CO__NEW && status < CO__YIELDED)
        co__fatal("co_wake of a coroutine that is running, finished or waiting for a task");
    uint8_t flags = co__latch(frame);
    if (flags & CO__QUEUED)
        co__fatal("co_wake of a coroutine that has been woken already");
    if (status >= CO__YIELDED)
        frame->context = NULL;
    co_executor *executor = context_for(frame)->executor;
    co__unwatch(frame, false);
    co__unlatch(frame, CO__QUEUED | (flags & CO__STRANDED));
    executor->ops->post(executor, frame);
}

/* The last of co_destroy and the executor to let go of the frame frees it. */
static void dismiss(co_handle frame)
{
    co__note_release(frame);
    if (__atomic_fetch_xor(&frame->flags, CO__QUEUED | CO__DISMISSED, __ATOMIC_ACQ_REL) &
        CO__DEAD) {
        co__note_acquire(frame);
        co__release(frame);
    }
}

co_handle co__dequeued_slow(co_handle frame)
{
    if (__atomic_load_n(&frame->status, __ATOMIC_RELAXED) == CO__UNWINDING) {
        dismiss(frame);
        return NULL;
    }
    co__unwatch(frame, true);
    frame->flags &= (uint8_t) ~(CO__QUEUED | CO__STRANDED);
    if (frame->status != CO__DONE)
        return co__take_over(frame);
    co__thread.context = frame->context;
    return frame->parent;
}

/* Searching a long queue for each frame would take quadratic time. But the user who allocated a
 * frame may want its memory back at once. */
bool co__unqueue(co_handle frame)
{
    size_t reach = frame->type->has_promise && frame->type->release ? SIZE_MAX : SHORT_QUEUE;
    if (co__thread.loop && co__loop_remove(co__thread.loop, frame, reach))
        return true;
    co__note_release(frame);
    bool is_free = !(__atomic_fetch_or(&frame->flags, CO__DEAD, __ATOMIC_ACQ_REL) & CO__QUEUED);
    co__note_acquire(frame);
    return is_free;
}

/* Coroutines that the job starts with co_resume or co_start belong to its executor too. */
void co_executor_run(co_handle handle)
{
    struct co__context *root = co__thread.root_context;
    co__note_acquire(handle);
    if (handle->status != CO__UNWINDING)
        co__thread.root_context = &handle->context->executor->spawns->root;
    struct co__caller caller = co__dispatch_begin();
    co__is_tracing() ? co__dispatch_traced(handle) : co__dispatch(handle);
    co__dispatch_end(caller);
    co_loop *loop = co__thread.loop;
    co__thread.root_context = root || !loop ? root : &loop->executor.root;
}

static co_handle make_call(co_handle frame)
{
    struct co__call *call = (struct co__call *)frame;
    call->function(call);
    return NULL;
}

void co__call_on(co_executor *executor, struct co__call *call, void (*function)(struct co__call *))
{
    static const struct co__type type = {.step = make_call, .name = "(the runtime)"};
    co__frame_init(&call->frame, &type, CO__NEW);
    call->function = function;
    co__post(executor, &call->frame, &executor->root);
}
