/* awaiters.c: how hooks are found and called, and what handles allow. */
#include "park.h"
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct probe {
    const struct probe *suspended_at;
    int value;
} probe;
typedef probe renamed;
typedef probe special;

static bool probe_await_ready(probe *self) { return !self->value; }
static void probe_await_suspend(probe *self, co_handle handle)
{
    self->suspended_at = self;
    parked = handle;
}
static const int *probe_await_resume(probe *self)
{
    CO_CHECK(!self->value || self->suspended_at == self);
    return &self->value;
}
static void probe_await_abandon(probe *self) { note("abandoned", self->suspended_at == self); }
static void probe_await_discard(probe *self) { note("discarded", self->value); }
static parking special_co_await(special *self) { return park(100 + self->value); }

PARKING_TEST(the_nearest_name_with_hooks_wins)
{
    struct probe by_tag = {.value = 1};
    renamed far = {.value = 2};
    special near = {.value = 3}, *pointer = &near;
    CO_CHECK(co_await by_tag == &by_tag.value);
    CO_CHECK(co_await &far == &far.value);
    CO_CHECK_EQ(co_await near + co_await pointer + co_await (special){.value = 4}, 310);
}

typedef struct {
    int rounds, suspensions;
} retry;

static bool retry_await_ready(retry *self) { return !self->rounds; }
static void retry_await_suspend(retry *self, co_handle handle)
{
    self->suspensions++;
    parked = handle;
}
static bool retry_await_again(retry *self) { return self->suspensions < self->rounds; }
static int retry_await_resume(retry *self) { return self->suspensions; }

PARKING_TEST(an_awaiter_may_ask_to_suspend_again)
{
    int total = 0;
    for (int rounds = 0; rounds < 4; rounds++)
        total += co_await (retry){rounds, 0};
    retry in_place = {5, 0};
    CO_CHECK_EQ(total + co_await in_place, 11);
}

static int add(const int *a, const int *b, const int *c) { return *a + *b + *c; }

PARKING_TEST(a_temporary_stays_put_to_the_end_of_its_expression)
{
    const probe constant = {.value = 3};
    CO_CHECK_EQ(add(co_await (probe){.value = 0}, co_await (probe){.value = 2}, co_await constant),
                5);
}

typedef struct {
    long value;
} holder;
typedef struct {
    holder *owner;
} reference;
static reference holder_co_await(holder *self) { return (reference){self}; }
static bool reference_await_ready(reference *self) { return !self->owner; }
static void reference_await_suspend(reference *self, co_handle handle)
{
    (void)self, parked = handle;
}
static long reference_await_resume(reference *self) { return self->owner->value; }
static holder hold(long value) { return (holder){value}; }

PARKING_TEST(the_operand_of_a_co_await_hook_never_moves) { CO_CHECK_EQ(co_await hold(12), 12); }

static co_task(void) probes(void) { co_await (probe){.value = 1}; }
static co_task(void) above_probes(void) { co_await probes(); }

CO_PLAIN_TEST(an_awaiter_is_abandoned_only_if_it_was_suspended_on)
{
    co_test_track_frames();
    for (long nth = 1;; nth++) {
        co_task(void) task = above_probes();
        co_test_fail_frame(nth);
        co_resume(task);
        bool failed = co_test_frame_failed();
        CO_CHECK_EQ(co_error(task), failed ? -ENOMEM : 0);
        co_destroy(task);
        if (!failed)
            break;
        CO_CHECK(!*trace || !strcmp(trace, "discarded"));
        trace[0] = '\0';
    }
    CHECK_TRACE("abandoned");
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

typedef struct {
    pthread_t *thread;
} hop;
static _Thread_local int thread_number;

static void *resume_there(void *handle)
{
    thread_number = 2;
    errno = EDOM;
    co_resume((co_handle)handle);
    return NULL;
}
static bool hop_await_ready(hop *self) { return !self->thread; }
static void hop_await_resume(hop *self) { (void)self; }

/* The frame, and this awaiter with it, is gone by the time this returns. */
static void hop_await_suspend(hop *self, co_handle handle)
{
    pthread_t *thread = self->thread;
    CO_CHECK_EQ(pthread_create(thread, NULL, resume_there, handle), 0);
    CO_CHECK_EQ(pthread_join(*thread, NULL), 0);
}

static co_task(void) reads_thread_state(pthread_t *thread)
{
    thread_number = 1;
    errno = ERANGE;
    CO_CHECK(thread_number == 1 && errno == ERANGE);
    co_await (hop){thread};
    CO_CHECK(thread_number == 2 && errno == EDOM);
}

static co_task(void) calls_reader(pthread_t *thread)
{
    int before = thread_number;
    co_await reads_thread_state(thread);
    note("finished", 0);
    CO_CHECK_EQ(thread_number - before, 2);
}

static void destroy_when_done(co_handle task, void *unused) { (void)unused, co_destroy(task); }

CO_PLAIN_TEST(another_thread_may_finish_and_free_a_coroutine_during_await_suspend)
{
    pthread_t thread;
    co_start(calls_reader(&thread), destroy_when_done, NULL);
    CHECK_TRACE("finished");
}

static co_task(void) resumes_itself(void)
{
    co_resume(co_self());
    co_return;
}

static co_task(int) awaits_twice(void)
{
    co_task(int) task = noted("once", 1);
    co_await task;
    co_return co_await task;
}

CO_PLAIN_TEST(misusing_a_handle_aborts_with_a_message)
{
    co_task(void) waiting = above_probes();
    co_resume(waiting);
    CO_CHECK_ABORTS("waiting for a task", co_resume(waiting));
    CO_CHECK_ABORTS("another is waiting for", co_destroy(parked));
    co_resume(parked);
    CO_CHECK_ABORTS("has finished", co_resume(waiting));
    CO_CHECK_ABORTS("is running", co_resume(resumes_itself()));
    CO_CHECK_ABORTS("only once", drive(co_handle_of(awaits_twice())));
    co_destroy(waiting);
    co_resume(co_noop());
    co_destroy(co_noop());
    co_destroy(NULL);
}

static co_task(int) awaits(co_task(int) task) { co_return 1 + co_await task; }

CO_PLAIN_TEST(a_task_may_be_awaited_after_it_has_started_or_finished)
{
    for (int steps = 1; steps <= 2; steps++) {
        co_task(int) inner = noted("inner", 1);
        co_resume(inner);
        if (steps == 2)
            co_resume(parked);
        co_task(int) outer = awaits(inner);
        drive(co_handle_of(outer));
        CO_CHECK_EQ(co_result(outer), 2);
        co_destroy(outer);
    }
}

/* A coroutine type that starts at once and frees itself, in memory of its own. */
typedef struct {
    bool started;
} eager;
typedef struct {
    _Alignas(32) int zeroed;
} eager_promise;
static bool refuses;

static eager eager_get_return_object(eager_promise *promise)
{
    CO_CHECK(!promise->zeroed && co_promise(eager_promise, co_from_promise(promise)) == promise);
    return (eager){true};
}
static co_suspension eager_initial_suspend(eager_promise *promise)
{
    return (void)promise, co_suspend_never();
}
static co_suspension eager_final_suspend(eager_promise *promise)
{
    return (void)promise, co_suspend_never();
}
static void eager_return_void(eager_promise *promise) { note("return", promise->zeroed); }
static eager eager_alloc_failed(void) { return (eager){false}; }
static void *eager_frame_alloc(size_t size, size_t align)
{
    return refuses ? NULL : memset(aligned_alloc(align, size), note("alloc", 0xff), size);
}
static void eager_frame_free(void *frame, size_t size)
{
    free(memset(frame, note("free", 0), size));
}

static eager fire(co_task(int) work)
{
    co_defer note("defer", 0);
    int code = co_await work;
    if (code)
        co_throw code;
}

CO_PLAIN_TEST(a_promise_may_allocate_its_frames_and_free_them_itself)
{
    co_test_track_frames();
    CO_CHECK(fire(noted("work", 0)).started);
    co_resume(parked);
    CHECK_TRACE("alloc work return defer free");
    CO_CHECK_ABORTS("nothing caught code 5", fire(noted("work", 5)), co_resume(parked));
    refuses = true;
    CO_CHECK(!fire(noted("never", 0)).started);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}
