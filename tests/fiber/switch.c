/* Resuming, yielding and switching: values, registers, handles, threads and misuse. */
#include "test.h"
#include <alloca.h>
#include <cawait/fiber.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

static void *identity(void *arg) { return arg; }

static void *echo_forever(void *arg)
{
    for (;;)
        arg = co_fiber_yield(arg);
    return NULL;
}

static co_fiber *started(void *(*fn)(void *), void *arg)
{
    co_fiber *fiber = co_fiber_new(fn, arg, 0);
    co_fiber_resume(fiber, NULL);
    return fiber;
}

CO_PLAIN_TEST(a_value_passes_each_way)
{
    co_fiber *fiber = co_fiber_new(echo_forever, (void *)7, 0);
    CO_CHECK_EQ(co_fiber_resume(fiber, (void *)1), 7);
    CO_CHECK_EQ(co_fiber_resume(fiber, (void *)2), 2);
    CO_CHECK(!co_done(fiber));
    co_destroy(fiber);
}

static void *nest(void *depth)
{
    co_fiber *self = co_fiber_self();
    if (!depth)
        return co_fiber_yield(NULL);
    co_fiber *inner = started(nest, (char *)depth - 1);
    CO_CHECK_EQ(co_fiber_self(), self);
    char *result = co_fiber_resume(inner, co_fiber_yield(NULL));
    CO_CHECK(co_done(inner));
    co_destroy(inner);
    return result + 1;
}

CO_PLAIN_TEST(each_nested_fiber_yields_to_its_own_resumer)
{
    co_fiber *fiber = started(nest, (void *)50);
    CO_CHECK_EQ(co_fiber_self(), NULL);
    CO_CHECK_EQ(co_fiber_resume(fiber, (void *)100), 150);
    co_destroy(fiber);
}

enum { RING = 5 };
static co_fiber *ring[RING];

static void *pass_on(void *index)
{
    char *token = co_fiber_yield(NULL);
    while ((intptr_t)token < 103)
        token = co_fiber_switch(ring[((intptr_t)index + 1) % RING], token + 1);
    return index;
}

static void *run_ring(void *unused)
{
    for (intptr_t i = 0; i < RING; i++)
        ring[i] = started(pass_on, (void *)i);
    CO_CHECK_EQ(co_fiber_resume(ring[0], (void *)1), 102 % RING);
    for (int i = 0; i < RING; i++) {
        CO_CHECK_EQ(co_done(ring[i]), i == 102 % RING);
        co_destroy(ring[i]);
    }
    return unused;
}

CO_PLAIN_TEST(a_switch_hands_over_the_resumer)
{
    run_ring(NULL);
    co_fiber *outer = started(run_ring, NULL);
    CO_CHECK(co_done(outer));
    co_destroy(outer);
}

CO_PLAIN_TEST(a_switch_outside_a_fiber_is_a_resume)
{
    co_fiber *fiber = co_fiber_new(identity, (void *)3, 0);
    CO_CHECK_EQ(co_fiber_switch(fiber, NULL), 3);
    co_destroy(fiber);
}

static void *yield_twice(void *count)
{
    for (int i = 0; i < 2; i++) {
        ++*(int *)count;
        CO_CHECK_EQ(co_fiber_yield(NULL), NULL);
    }
    return NULL;
}

CO_PLAIN_TEST(a_fiber_works_as_a_handle)
{
    int count = 0, resumes = 0;
    co_handle handle = co_handle_of(co_fiber_new(yield_twice, &count, 0));
    for (; !co_done(handle); resumes++)
        co_resume(handle);
    CO_CHECK_EQ(count, 2);
    CO_CHECK_EQ(resumes, 3);
    co_destroy(handle);
}

/* Keeps more values live across `pause` than there are registers, over a realigned frame with an
 * alloca in it, which is when compilers use a base pointer. */
#define CHURN(seed, pause)                                                                         \
    _Alignas(128) volatile long aligned = (seed);                                                  \
    volatile char *dynamic = alloca((size_t)(seed) % 64 + 1);                                      \
    unsigned long a = (seed), b = a * 3, c = a * 5, d = a * 7, e = a * 11, f = a * 13, g = a * 17; \
    double u = (double)a, v = u * 2, w = u * 3, x = u * 5;                                         \
    long double wide = u * 7;                                                                      \
    *dynamic = 1;                                                                                  \
    for (int i = 0; i < 40; i++) {                                                                 \
        pause;                                                                                     \
        a += b, b ^= c, c += d, d ^= e, e += f, f ^= g, g += a + (unsigned long)aligned;           \
        u += v, v += 1, w += x, x += *dynamic, wide += w;                                          \
    }                                                                                              \
    return (void *)(a + b + c + d + e + f + g + (unsigned long)(u + v + w + x + wide))

static void *churn_alone(void *seed) { CHURN((intptr_t)seed, (void)0); }
static void *churn_inside(void *seed) { CHURN((intptr_t)seed, co_fiber_yield(NULL)); }
static void *churn_outside(co_fiber *fiber, intptr_t seed)
{
    CHURN(seed, co_fiber_resume(fiber, NULL));
}

static void churn_both(void *(*inside)(void *), void *(*outside)(co_fiber *, intptr_t))
{
    static volatile intptr_t first = 3, second = 1001;
    co_fiber *fiber = co_fiber_new(inside, (void *)first, 0);
    CO_CHECK_EQ(outside(fiber, second), churn_alone((void *)second));
    CO_CHECK_EQ(co_fiber_resume(fiber, NULL), churn_alone((void *)first));
    co_destroy(fiber);
}

CO_PLAIN_TEST(live_values_survive_a_switch) { churn_both(churn_inside, churn_outside); }

#ifdef __x86_64__
__attribute__((target("avx512f"))) static void *wide_inside(void *seed)
{
    CHURN((intptr_t)seed, co_fiber_yield(NULL));
}

__attribute__((target("avx512f"))) static void *wide_outside(co_fiber *fiber, intptr_t seed)
{
    CHURN(seed, co_fiber_resume(fiber, NULL));
}

CO_PLAIN_TEST(live_values_survive_in_a_function_with_more_registers_than_its_file)
{
    if (!__builtin_cpu_supports("avx512f"))
        co_test_skip("no AVX-512");
    churn_both(wide_inside, wide_outside);
}
#endif

static volatile sig_atomic_t signals;

static void scribble(int number)
{
    volatile char junk[1024];
    for (size_t i = 0; i < sizeof junk; i++)
        junk[i] = (char)number;
    signals++;
}

CO_PLAIN_TEST(a_storm_of_signals_corrupts_nothing)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = scribble, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (signals < 500)
        churn_both(churn_inside, churn_outside);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

static int dropped;
static void drop(void *value) { dropped += (int)(intptr_t)value; }
static co_fiber_key counted = {drop}, uncounted;

static void *keep(void *value)
{
    CO_CHECK_EQ(co_fiber_get(co_fiber_self(), &counted), NULL);
    CO_CHECK_EQ(co_fiber_set(co_fiber_self(), &counted, (void *)100), 0);
    CO_CHECK_EQ(co_fiber_set(co_fiber_self(), &counted, value), 0);
    CO_CHECK_EQ(co_fiber_set(co_fiber_self(), &uncounted, &dropped), 0);
    co_fiber_yield(NULL);
    return co_fiber_get(co_fiber_self(), &counted);
}

CO_PLAIN_TEST(each_fiber_has_its_own_locals_until_it_is_destroyed)
{
    co_fiber *one = started(keep, (void *)1), *two = started(keep, (void *)2);
    CO_CHECK_EQ(co_fiber_resume(one, NULL), 1);
    CO_CHECK_EQ(co_fiber_get(two, &uncounted), &dropped);
    CO_CHECK_EQ(dropped, 0);
    co_destroy(one);
    co_destroy(two);
    CO_CHECK_EQ(dropped, 3);
}

CO_PLAIN_TEST(a_name_is_copied_and_cut_to_fit)
{
    char name[] = "0123456789012345678901234567890123456789";
    co_fiber *fiber = co_fiber_new_with(identity, NULL, &(co_fiber_options){.name = name});
    name[0] = 'x';
    CO_CHECK_STR(co_fiber_name(fiber), "0123456789012345678901234567890");
    co_destroy(fiber);
    fiber = co_fiber_new(identity, NULL, 0);
    CO_CHECK_STR(co_fiber_name(fiber), "");
    co_fiber_set_name(fiber, "renamed");
    CO_CHECK_STR(co_fiber_name(fiber), "renamed");
    co_destroy(fiber);
}

static void *resume_it(void *fiber) { return co_fiber_resume(fiber, NULL); }
static void *resume_self(void *unused) { return co_fiber_resume(co_fiber_self(), unused); }
static void *switch_to_self(void *unused) { return co_fiber_switch(co_fiber_self(), unused); }
static void *resume_resumer(void *unused)
{
    (void)unused;
    return started(resume_it, co_fiber_self());
}
static void *destroy_self(void *unused)
{
    co_destroy(co_fiber_self());
    return unused;
}

CO_PLAIN_TEST(misuse_aborts_with_a_message)
{
    CO_CHECK_ABORTS("is running", started(resume_self, NULL));
    CO_CHECK_ABORTS("is running", started(switch_to_self, NULL));
    CO_CHECK_ABORTS("is running", started(resume_resumer, NULL));
    CO_CHECK_ABORTS("is running", started(destroy_self, NULL));
    CO_CHECK_ABORTS("has finished", resume_it(started(identity, NULL)));
    CO_CHECK_ABORTS("has finished", co_resume(started(identity, NULL)));
    CO_CHECK_ABORTS("null fiber", resume_it(NULL));
    CO_CHECK_ABORTS("outside a fiber", co_fiber_yield(NULL));
}

static void *on_new_thread(void *(*fn)(void *), void *arg)
{
    pthread_t thread;
    CO_CHECK_EQ(pthread_create(&thread, NULL, fn, arg), 0);
    pthread_join(thread, &arg);
    return arg;
}

CO_PLAIN_TEST(any_thread_may_start_or_destroy_a_fiber)
{
    co_fiber *fiber = co_fiber_new(echo_forever, (void *)5, 0);
    CO_CHECK_EQ(on_new_thread(resume_it, fiber), 5);
    co_destroy(fiber);
}

static void resume_on_two_threads(void)
{
    co_fiber *fiber = co_fiber_new(echo_forever, NULL, 0);
    on_new_thread(resume_it, fiber);
    on_new_thread(resume_it, fiber); /* which gets the first one's thread-local addresses */
}

CO_PLAIN_TEST(a_started_fiber_never_changes_thread)
{
    CO_CHECK_ABORTS("another thread", on_new_thread(resume_it, started(echo_forever, NULL)));
    CO_CHECK_ABORTS("another thread", resume_on_two_threads());
}
