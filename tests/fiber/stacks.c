/* Stacks: sizes, guards, overflow reports, and the memory that they hold. */
#include "fiber/fiber.h"
#include "test.h"
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { KIB = 1024, GUARD_ADVICE = 102, MANY = 100000 };

static bool old_kernel;

/* Takes the place of the C library's, to play a kernel with no cheap guards. */
int madvise(void *start, size_t size, int advice)
{
    if (old_kernel && advice == GUARD_ADVICE) {
        errno = EINVAL;
        return -1;
    }
    return (int)syscall(SYS_madvise, start, size, advice);
}

static void skip_under_tools(void)
{
    if (co__tools_present())
        co_test_skip("a sanitizer changes the use of memory");
}

static void *touch(void *bytes)
{
    volatile char *buffer = alloca((size_t)bytes + 1);
    for (size_t at = (size_t)bytes + 1; at > 0; at -= at < 512 ? at : 512)
        buffer[at - 1] = 1;
    return co_fiber_yield(NULL);
}

static volatile bool forever = true;

static void *recurse(void *arg)
{
    volatile char frame[200];
    frame[0] = 1;
    return forever ? (char *)recurse(arg) + frame[0] : NULL;
}

/* Touches only the far end of its frame. */
static void *leap(void *bytes)
{
    volatile char *buffer = alloca((size_t)bytes);
    buffer[0] = 1;
    return NULL;
}

static void run(void *(*fn)(void *), size_t arg, co_fiber_options options)
{
    co_fiber *fiber = co_fiber_new_with(fn, (void *)arg, &options);
    CO_CHECK(fiber);
    while (!co_done(fiber))
        co_fiber_resume(fiber, NULL);
    co_destroy(fiber);
}

CO_PLAIN_TEST(a_stack_too_small_or_too_large_gives_null)
{
    char memory[256];
    CO_CHECK(!co_fiber_new(touch, NULL, 1) && !co_fiber_new(touch, NULL, CO_FIBER_STACK_MIN - 1));
    CO_CHECK(!co_fiber_new(touch, NULL, SIZE_MAX) && !co_fiber_new(touch, NULL, SIZE_MAX / 2 + 2));
    CO_CHECK(!co_fiber_new_with(touch, NULL,
                                &(co_fiber_options){.stack = memory, .stack_size = sizeof memory}));
}

CO_PLAIN_TEST(all_of_the_size_asked_for_is_usable)
{
    for (size_t size = CO_FIBER_STACK_MIN; size < 5000 * (size_t)KIB; size = size * 3 / 2)
        run(touch, size, (co_fiber_options){.stack_size = size + (co__tools_present() ? 8192 : 0)});
}

static void *overflow_named(void *name)
{
    run(recurse, 0, (co_fiber_options){.name = name});
    return NULL;
}

static void overflow_on_a_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, overflow_named, "far");
    pthread_join(thread, NULL);
}

CO_PLAIN_TEST(an_overflow_names_the_fiber)
{
    skip_under_tools();
    CO_CHECK_ABORTS("stack overflow: fiber \"deep\"", overflow_named("deep"));
    CO_CHECK_ABORTS("stack overflow: fiber \"far\"", overflow_on_a_thread());
    CO_CHECK_ABORTS("stack overflow: fiber 0x", overflow_named(NULL));
    old_kernel = true;
    CO_CHECK_ABORTS("stack overflow: fiber \"old\"", overflow_named("old"));
}

CO_PLAIN_TEST(a_huge_frame_lands_in_the_guard_not_in_a_neighbour)
{
    co_fiber *neighbour = co_fiber_new(touch, NULL, 16 * KIB);
    CO_CHECK_ABORTS("stack overflow", run(leap, 80 * KIB, (co_fiber_options){.stack_size = 16384}));
    CO_CHECK_ABORTS("stack overflow",
                    run(leap, 140 * KIB, (co_fiber_options){.stack_size = 16384}));
    co_destroy(neighbour);
}

static sigjmp_buf recovery;
static void *volatile fault_address;
static volatile int masked;

static void recover(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    masked = sigismember(&mask, SIGUSR1);
    fault_address = info->si_addr;
    siglongjmp(recovery, 1);
}

static void *fault(void *address)
{
    if (!sigsetjmp(recovery, 1))
        *(volatile char *)address = 1;
    return NULL;
}

CO_PLAIN_TEST(the_programs_own_fault_handler_still_runs_with_its_mask)
{
    skip_under_tools();
    struct sigaction action = {.sa_sigaction = recover, .sa_flags = SA_SIGINFO};
    sigaddset(&action.sa_mask, SIGUSR1);
    sigaction(SIGSEGV, &action, NULL);
    char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fault(page + 2);
    int masked_without_us = masked; /* qemu 7.2 drops sa_mask on RISC-V */
    run(fault, (size_t)page, (co_fiber_options){0});
    CO_CHECK_EQ(masked, masked_without_us);
    CO_CHECK_EQ(fault_address, page);
    fault(page + 1);
    CO_CHECK_EQ(fault_address, page + 1);
    CO_CHECK_ABORTS("stack overflow", overflow_named("deep"));
}

static struct sigaction replaced;

static void check_then_recover(int number, siginfo_t *info, void *context)
{
    co_fiber_check_fault(info, context);
    recover(number, info, context);
}

static void chain(int number, siginfo_t *info, void *context)
{
    replaced.sa_sigaction(number, info, context);
}

CO_PLAIN_TEST(a_handler_that_is_installed_later_can_keep_the_overflow_message)
{
    skip_under_tools();
    run(touch, 1, (co_fiber_options){0});
    struct sigaction action = {.sa_sigaction = chain, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, &replaced);
    CO_CHECK_ABORTS("stack overflow: fiber \"deep\"", overflow_named("deep"));

    action.sa_sigaction = check_then_recover;
    sigaction(SIGSEGV, &action, NULL);
    char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run(fault, (size_t)page, (co_fiber_options){0});
    CO_CHECK_EQ(fault_address, page);
    CO_CHECK_ABORTS("stack overflow: fiber \"deep\"", overflow_named("deep"));
}

CO_PLAIN_TEST(any_other_fault_still_kills)
{
    skip_under_tools();
    signal(SIGSEGV, SIG_DFL);
    run(touch, 1, (co_fiber_options){0});
    CO_CHECK_ABORTS("", run(fault, 64, (co_fiber_options){0}));
    CO_CHECK_ABORTS("", raise(SIGSEGV));
}

static void *where(void *unused)
{
    (void)unused;
    return __builtin_frame_address(0);
}

CO_PLAIN_TEST(a_fiber_can_live_in_the_callers_memory)
{
    char *memory = malloc(64 * KIB);
    co_fiber_options options = {.stack = memory + 3, .stack_size = 60001};
    co_fiber *fiber = co_fiber_new_with(where, NULL, &options);
    char *frame = co_fiber_resume(fiber, NULL);
    CO_CHECK(frame > memory && frame < (char *)fiber && (char *)(fiber + 1) <= memory + 60004);
    co_destroy(fiber);
    memset(memory, 0, 64 * KIB);
    free(memory);
}

static void *fill(void *bytes)
{
    volatile char *buffer = alloca((size_t)bytes);
    for (size_t at = 0; at < (size_t)bytes; at++)
        buffer[at] = 1;
    return NULL;
}

CO_PLAIN_TEST(an_overflow_of_the_callers_memory_is_reported_when_the_fiber_ends)
{
    skip_under_tools();
    static char memory[64 * KIB];
    co_fiber_options options = {.stack = memory + 48 * KIB, .stack_size = 16 * KIB};
    CO_CHECK_ABORTS("stack overflow", run(fill, 20 * KIB, options));
}

CO_PLAIN_TEST(the_high_water_mark_is_exact_when_asked_for)
{
    run(touch, 200 * KIB, (co_fiber_options){0});
    co_fiber *fiber =
        co_fiber_new_with(touch, (void *)(50 * KIB), &(co_fiber_options){.measure_stack = true});
    CO_CHECK_EQ(co_fiber_stack_used(fiber), 0);
    co_fiber_resume(fiber, NULL);
    CO_CHECK(co_fiber_stack_used(fiber) > 49 * KIB && co_fiber_stack_used(fiber) < 64 * KIB);
    CO_CHECK(co_fiber_stack_size(fiber) >= CO_FIBER_STACK_DEFAULT);
    co_destroy(fiber);
}

static co_fiber *fibers[MANY];
static char *lows[MANY];

static size_t start_many(size_t count, size_t bytes)
{
    size_t made = 0;
    while (made < count && (fibers[made] = co_fiber_new(touch, (void *)bytes, 64 * KIB))) {
        lows[made] = fibers[made]->stack->low;
        co_fiber_resume(fibers[made++], NULL);
    }
    return made;
}

static void destroy_many(size_t count)
{
    for (size_t i = 0; i < count; i++)
        co_destroy(fibers[i]);
}

static size_t resident_pages(size_t count)
{
    size_t page = (size_t)getpagesize(), total = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned char resident[64 * KIB / 4096 + 1] = {0};
        mincore(lows[i], 64 * KIB + page, resident);
        for (size_t j = 0; j < sizeof resident; j++)
            total += resident[j] & 1;
    }
    return total;
}

static void check_guarded(size_t count)
{
    for (size_t i = 0; i < count; i += 7)
        CO_CHECK(syscall(SYS_faccessat, AT_FDCWD, lows[i] - 1, F_OK) != 0 && errno == EFAULT);
}

CO_PLAIN_TEST(many_fibers_are_all_guarded_and_take_a_page_each)
{
    skip_under_tools();
    size_t made = start_many(MANY, 0);
    CO_CHECK(made == MANY || (made > 20000 && errno == ENOMEM));
    check_guarded(made);
    CO_CHECK(resident_pages(made) < made + 100);
    destroy_many(made);
}

CO_PLAIN_TEST(without_cheap_guards_we_refuse_while_malloc_still_works)
{
    skip_under_tools();
    old_kernel = true;
    size_t made = start_many(MANY, 0);
    CO_CHECK(made == MANY || (made > 20000 && errno == ENOMEM));
    check_guarded(made);
    for (int i = 0; i < 1000; i++)
        CO_CHECK(mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                      0) != MAP_FAILED);
    destroy_many(made);
    CO_CHECK_EQ(start_many(5000, 0), 5000);
    destroy_many(5000);
}

CO_PLAIN_TEST(memory_goes_back_after_a_burst)
{
    skip_under_tools();
    size_t made = start_many(4000, 48 * KIB), peak = resident_pages(made);
    destroy_many(made);
    CO_CHECK(peak >= made * (48 * KIB / (size_t)getpagesize()));
    CO_CHECK(resident_pages(made) < peak / 8);
}

static void *burst(void *count)
{
    destroy_many(start_many((size_t)count, 8 * KIB));
    return NULL;
}

CO_PLAIN_TEST(a_thread_gives_its_stacks_back_when_it_ends)
{
    skip_under_tools();
    pthread_t thread;
    pthread_create(&thread, NULL, burst, (void *)200);
    pthread_join(thread, NULL);
    CO_CHECK_EQ(resident_pages(200), 0);
}
