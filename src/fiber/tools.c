/* tools.c: tells the sanitizers and Valgrind about stacks and switches.
 *
 * A sanitized program may link a library that was built without, so they are found at run time,
 * through weak symbols. */
#include "fiber/system.h"
#include <stdlib.h>

#if __has_include(<valgrind/memcheck.h>) && defined(__linux__)
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_STACK_REGISTER(start, end) 0
#define VALGRIND_STACK_DEREGISTER(id)
#define VALGRIND_MAKE_MEM_UNDEFINED(start, size) 0
#define VALGRIND_MAKE_MEM_NOACCESS(start, size) 0
#define VALGRIND_MAKE_MEM_DEFINED(start, size) 0
#define VALGRIND_DISABLE_ERROR_REPORTING
#define VALGRIND_ENABLE_ERROR_REPORTING
#endif

#ifdef __ELF__
#define OPTIONAL_CALL(type, name, ...) CO_API __attribute__((weak)) type name(__VA_ARGS__)
#else
#define OPTIONAL_CALL(type, name, ...) static type (*name)(__VA_ARGS__)
#endif

OPTIONAL_CALL(void, __sanitizer_start_switch_fiber, void **fake, const void *bottom, size_t size);
OPTIONAL_CALL(void, __sanitizer_finish_switch_fiber, void *fake, const void **bottom, size_t *size);
OPTIONAL_CALL(void, __asan_poison_memory_region, const volatile void *start, size_t size);
OPTIONAL_CALL(void, __asan_unpoison_memory_region, const volatile void *start, size_t size);
OPTIONAL_CALL(void *, __asan_addr_is_in_fake_stack, void *fake, void *at, void **start, void **end);
OPTIONAL_CALL(void, __lsan_register_root_region, const void *start, size_t size);
OPTIONAL_CALL(void, __lsan_unregister_root_region, const void *start, size_t size);
OPTIONAL_CALL(void *, __tsan_get_current_fiber, void);
OPTIONAL_CALL(void *, __tsan_create_fiber, unsigned flags);
OPTIONAL_CALL(void, __tsan_destroy_fiber, void *fiber);

#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))

/* The top page holds the fiber, so that is where a freed one is marked. */
enum { TOP = 512 };

/* Under co__fibers_lock. */
static struct co__fiber_tools *all;
static bool exit_is_watched;

static bool asan(void) { return __sanitizer_start_switch_fiber != NULL; }
static bool tsan(void) { return __tsan_create_fiber != NULL; }
static bool lsan(void) { return __lsan_register_root_region != NULL; }

bool co__tools_valgrind(void) { return RUNNING_ON_VALGRIND; }
bool co__tools_follow_switches(void) { return asan() || tsan(); }
bool co__tools_present(void) { return asan() || tsan() || lsan() || co__tools_valgrind(); }

/* AddressSanitizer moves locals to a fake stack, which LeakSanitizer scans only for the stack that
 * is running. The real stack points at each frame there that is live. */
UNSANITIZED static void root_fake_frames(const struct co__fiber_tools *tools)
{
    if (!tools->fake_stack)
        return;
    void *const *end = (void *const *)((const char *)tools->bottom + tools->size);
    for (void *const *word = tools->left_at; word < end; word++) {
        void *start, *stop;
        if (__asan_addr_is_in_fake_stack(tools->fake_stack, *word, &start, &stop))
            __lsan_register_root_region(start, (size_t)((char *)stop - (char *)start));
    }
}

/* Runs before LeakSanitizer's own check, since it was registered later. */
static void root_suspended_stacks(void)
{
    struct co__fiber_thread *thread = co__thread.fibers;
    if (thread && co__thread.fiber) {
        const struct co__fiber_tools *own = &thread->own_stack;
        const char *top = (const char *)own->bottom + own->size;
        __lsan_register_root_region(own->left_at, (size_t)(top - (const char *)own->left_at));
        root_fake_frames(own);
    }
    co__fibers_lock();
    for (const struct co__fiber_tools *tools = all; tools; tools = tools->next)
        root_fake_frames(tools);
    co__fibers_unlock();
}

static void enlist(struct co__fiber_tools *tools)
{
    co__fibers_lock();
    if (!exit_is_watched && asan() && lsan())
        exit_is_watched = atexit(root_suspended_stacks) == 0;
    tools->link = &all;
    tools->next = all;
    if (all)
        all->link = &tools->next;
    all = tools;
    co__fibers_unlock();
}

static void delist(struct co__fiber_tools *tools)
{
    co__fibers_lock();
    *tools->link = tools->next;
    if (tools->next)
        tools->next->link = tools->link;
    co__fibers_unlock();
}

struct co__fiber_tools *co__tools_add(const struct co__stack *stack)
{
    struct co__fiber_tools *tools = calloc(1, sizeof *tools);
    if (!tools)
        return NULL;
    const char *top = (const char *)stack;
    tools->bottom = stack->low;
    tools->size = (size_t)(top - stack->low);
    tools->left_at = top - TOP;
    tools->valgrind = VALGRIND_STACK_REGISTER(stack->low, top);
    (void)VALGRIND_MAKE_MEM_UNDEFINED(tools->bottom, tools->size);
    if (asan())
        __asan_unpoison_memory_region(top - TOP, TOP);
    if (lsan())
        __lsan_register_root_region(tools->bottom, tools->size);
    enlist(tools);
    return tools;
}

/* The only way to free a fake stack is to leave it for good, so pretend to visit. */
UNSANITIZED static void free_fake_stack(const struct co__fiber_tools *tools)
{
    void *own_fake_stack;
    const void *own_bottom;
    size_t own_size;
    __sanitizer_start_switch_fiber(&own_fake_stack, tools->bottom, tools->size);
    __sanitizer_finish_switch_fiber(tools->fake_stack, &own_bottom, &own_size);
    __sanitizer_start_switch_fiber(NULL, own_bottom, own_size);
    __sanitizer_finish_switch_fiber(own_fake_stack, NULL, NULL);
}

void co__tools_remove(co_fiber *fiber)
{
    struct co__fiber_tools *tools = fiber->tools;
    bool pooled = fiber->stack->chunk != NULL;
    const char *top = (const char *)fiber->stack, *deepest = tools->left_at;
    delist(tools);
    if (tools->tsan)
        __tsan_destroy_fiber(tools->tsan);
    if (tools->fake_stack)
        free_fake_stack(tools);
    if (lsan())
        __lsan_unregister_root_region(tools->bottom, tools->size);
    /* Frames that never returned left their red zones behind. */
    if (asan())
        __asan_unpoison_memory_region(deepest, (size_t)(top - deepest));
    if (asan() && pooled)
        __asan_poison_memory_region(fiber, sizeof *fiber);
    VALGRIND_STACK_DEREGISTER(tools->valgrind);
    if (pooled)
        (void)VALGRIND_MAKE_MEM_NOACCESS(tools->bottom, tools->size);
    else
        (void)VALGRIND_MAKE_MEM_UNDEFINED(tools->bottom, tools->size);
    free(tools);
}

UNSANITIZED static struct co__fiber_tools *tools_of(co_fiber *fiber)
{
    return fiber ? fiber->tools : &((struct co__fiber_thread *)co__thread.fibers)->own_stack;
}

UNSANITIZED void *co__tools_leave(co_fiber *from, co_fiber *to)
{
    if (!co__tools_follow_switches())
        return NULL;
    struct co__fiber_tools *old = tools_of(from), *new = tools_of(to);
    if (tsan()) {
        old->tsan = __tsan_get_current_fiber();
        if (!new->tsan)
            new->tsan = __tsan_create_fiber(0);
        return new->tsan;
    }
    old->left_at = __builtin_frame_address(0);
    ((struct co__fiber_thread *)co__thread.fibers)->left_own_stack = !from;
    bool for_good = from && from->frame.status == CO__DONE;
    __sanitizer_start_switch_fiber(for_good ? NULL : &old->fake_stack, new->bottom, new->size);
    return NULL;
}

UNSANITIZED void co__tools_arrive(co_fiber *at)
{
    if (!asan())
        return;
    struct co__fiber_tools *tools = tools_of(at), *own = tools_of(NULL);
    bool learn = ((struct co__fiber_thread *)co__thread.fibers)->left_own_stack;
    __sanitizer_finish_switch_fiber(tools->fake_stack, learn ? &own->bottom : NULL,
                                    learn ? &own->size : NULL);
    tools->fake_stack = NULL;
}

UNSANITIZED size_t co__tools_count_zeros(const void *stack, size_t size)
{
    const uintptr_t *words = stack;
    size_t count = 0;
    VALGRIND_DISABLE_ERROR_REPORTING;
    while (count < size / sizeof *words && !words[count])
        count++;
    VALGRIND_ENABLE_ERROR_REPORTING;
    (void)VALGRIND_MAKE_MEM_DEFINED(&count, sizeof count);
    return count * sizeof *words;
}
