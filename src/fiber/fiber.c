/* fiber.c: makes and ends fibers, and lets the core treat one as a coroutine frame. */
#include "fiber/fiber.h"
#include <stdio.h>
#include <string.h>

enum { SIGNAL_FRAME = 16 * 1024, LONGEST_FRAME = 1 << 30 };

#define CANARY ((uintptr_t)0x6b63617473206f63)

/* For co_resume and transfers. The trampoline has marked the fiber as running already. */
static co_handle step(co_handle frame)
{
    co_fiber *fiber = (co_fiber *)frame;
    frame->status = fiber->thread ? CO__SUSPENDED : CO__NEW;
    co__fiber_resume(fiber, NULL);
    return NULL;
}

void co__fiber_release(co_handle frame)
{
    co_fiber *fiber = (co_fiber *)frame;
    struct co__stack *stack = fiber->stack;
    if (co__unlikely(fiber->locals))
        co__fiber_drop_locals(fiber);
    if (co__unlikely(!stack->chunk))
        co__fiber_check_canary(fiber);
    if (co__unlikely(fiber->tools))
        co__tools_remove(fiber);
    struct co__fiber_thread *thread = co__thread.fibers;
    if (co__likely(stack->chunk))
        co__stack_put(thread ? &thread->stacks : NULL, stack);
}

static const struct co__type fiber_type = {
    .step = step,
    .release = co__fiber_release,
    .name = "fiber",
};

static char *align_down(void *pointer, size_t align)
{
    return (char *)pointer - (uintptr_t)pointer % align;
}

CO__INLINE co_fiber *build_on(struct co__stack *stack, struct co__fiber_thread *thread,
                              void *(*fn)(void *), void *arg)
{
    struct co__fiber_tools *tools = NULL;
    if (co__unlikely(thread->watched) && !(tools = co__tools_add(stack))) {
        if (stack->chunk)
            co__stack_put(&thread->stacks, stack);
        return NULL;
    }
    co_fiber *fiber = co__fiber_on(stack);
    co__frame_init(&fiber->frame, &fiber_type, CO__NEW);
    fiber->plain_on = UINTPTR_MAX;
    fiber->thread = 0;
    fiber->closing = fiber->scheduled = false;
    fiber->fn = fn;
    fiber->value = arg;
    fiber->stack = stack;
    fiber->locals = NULL;
    fiber->tools = tools;
    fiber->name[0] = '\0';
    return fiber;
}

CO__INLINE struct co__stack *pooled_stack(struct co__stack_cache *cache, size_t size)
{
    if (size && size < CO_FIBER_STACK_MIN)
        return NULL;
    return co__stack_get(cache, size ? size : CO_FIBER_STACK_DEFAULT);
}

static struct co__stack *callers_stack(char *memory, size_t size, bool clean)
{
    if (size < CO_FIBER_STACK_MIN)
        return NULL;
    if (clean)
        memset(memory, 0, size);
    uintptr_t *canary = (uintptr_t *)align_down(memory + sizeof *canary - 1, sizeof *canary);
    struct co__stack *stack = (void *)align_down(memory + size - sizeof *stack, sizeof(void *));
    *canary = CANARY;
    *stack = (struct co__stack){.low = (char *)(canary + 1)};
    return stack;
}

co_fiber *co_fiber_new(void *(*fn)(void *), void *arg, size_t stack_size)
{
    struct co__fiber_thread *thread = co__fiber_thread();
    struct co__stack *stack = thread && fn ? pooled_stack(&thread->stacks, stack_size) : NULL;
    return stack ? build_on(stack, thread, fn, arg) : NULL;
}

co_fiber *co_fiber_new_with(void *(*fn)(void *), void *arg, const co_fiber_options *options)
{
    struct co__fiber_thread *thread = co__fiber_thread();
    if (!thread || !fn)
        return NULL;
    struct co__stack *stack =
        options->stack
            ? callers_stack(options->stack, options->stack_size, options->measure_stack)
            : pooled_stack(options->measure_stack ? NULL : &thread->stacks, options->stack_size);
    co_fiber *fiber = stack ? build_on(stack, thread, fn, arg) : NULL;
    if (fiber)
        co_fiber_set_name(fiber, options->name);
    return fiber;
}

void *co_fiber_close(co_fiber *fiber)
{
    if (!fiber)
        return NULL;
    fiber->closing = true;
    if (fiber->frame.status != CO__NEW && fiber->frame.status != CO__DONE)
        co__fiber_resume(fiber, NULL);
    void *result = fiber->frame.status == CO__DONE ? fiber->value : NULL;
    co_destroy(fiber);
    return result;
}

void co_fiber_set_name(co_fiber *fiber, const char *name)
{
    size_t length = name ? strnlen(name, sizeof fiber->name - 1) : 0;
    memmove(fiber->name, name ? name : "", length);
    fiber->name[length] = '\0';
}

const char *co_fiber_name(const co_fiber *fiber) { return fiber->name; }

size_t co_fiber_stack_size(const co_fiber *fiber)
{
    return (size_t)((const char *)fiber - fiber->stack->low);
}

size_t co_fiber_stack_used(const co_fiber *fiber)
{
    return co_fiber_stack_size(fiber) -
           co__tools_count_zeros(fiber->stack->low, co_fiber_stack_size(fiber));
}

void co__fiber_fatal(const co_fiber *fiber, const char *what)
{
    char message[256];
    snprintf(message, sizeof message, "%s: fiber %s%s%s%p, function %p, %lu KiB of stack", what,
             *fiber->name ? "\"" : "", fiber->name, *fiber->name ? "\" at " : "", (void *)fiber,
             (void *)fiber->fn, (unsigned long)(co_fiber_stack_size(fiber) / 1024));
    co__fatal(message);
}

__attribute__((no_sanitize("address"))) void co__fiber_check_canary(const co_fiber *fiber)
{
    if (((const uintptr_t *)fiber->stack->low)[-1] != CANARY)
        co__fiber_fatal(fiber, "stack overflow");
}

co_fiber *co__fiber_overflowed(uintptr_t address, uintptr_t sp)
{
    /* A switch names its target a moment before it leaves the old stack, so try the resumers too.
     */
    for (co_fiber *fiber = co__thread.fiber; fiber; fiber = fiber->outer)
        if ((uintptr_t)fiber->stack->low - address - 1 < CO__GUARD_SIZE)
            return fiber;
    co_fiber *fiber = co__thread.fiber;
    if (!fiber)
        return NULL;
    uintptr_t low = (uintptr_t)fiber->stack->low;
    bool stepped_over_guard = low - sp < LONGEST_FRAME && address < low && address + 4096 >= sp;
    bool no_room_for_signal = !address && sp < low + SIGNAL_FRAME && sp + CO__GUARD_SIZE > low;
    return stepped_over_guard || no_room_for_signal ? fiber : NULL;
}
