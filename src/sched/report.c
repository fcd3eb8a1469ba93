/* report.c: lists jobs and where each waits, on request or in a deadlock.
 *
 * share/cawait-gdb.py walks the same structures from outside. */
#include "loop/census.h"
#include "loop/inspect.h"
#include "sched/fiber_job.h"
#include "sched/job.h"
#include <cawait/debug.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* gdb runs this if the user lets it. Every program that runs a loop links this file. */
__asm__(".pushsection .debug_gdb_scripts, \"MS\", %progbits, 1\n"
        ".byte 4\n" /* the text of a Python script follows its name */
        ".ascii \"cawait-gdb.py\\n\"\n"
        ".incbin \"" CO_GDB_SCRIPT "\"\n"
        ".byte 0\n"
        ".popsection");

enum {
    JOBS_IN_A_DEADLOCK = 50,
    MOST_FRAMES = 32,        /* of a job, the innermost */
    DEEPEST_SCOPE = 32,      /* bounds the recursion */
    LONGEST_CHAIN = 1 << 24, /* ends a walk through memory that is changing */
    LINE_SIZE = 5 * CO__TEXT_SIZE
};

struct report {
    co__reader *read;
    int fd, error;
    long jobs_left;
    const char *heading; /* to go above the next job */
    int depth;           /* in scopes */
};

/* One line. A name could hold anything, so control characters are replaced. */
__attribute__((format(printf, 3, 4))) static void print(struct report *report, int indent,
                                                        const char *format, ...)
{
    char line[LINE_SIZE + 2 * (DEEPEST_SCOPE + 4)];
    size_t size = 2 * (size_t)(report->depth + indent);
    memset(line, ' ', size);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + size, LINE_SIZE, format, arguments);
    va_end(arguments);
    for (; line[size]; size++)
        if ((unsigned char)line[size] < ' ')
            line[size] = '?';
    line[size++] = '\n';
    for (size_t done = 0; done < size && !report->error;) {
        ssize_t written = write(report->fd, line + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            report->error = -errno;
    }
}

/* The awaiter of a suspended frame, if it has the given name. */
static bool read_wait(struct report *report, const struct co__sight *sight, const char *name,
                      void *wait, size_t size)
{
    return sight->frame.status == CO__SUSPENDED && strcmp(sight->awaiter, name) == 0 &&
           report->read(wait, sight->frame.wait.awaiter, size);
}

static co_handle child_of(struct report *report, const struct co__sight *sight)
{
    co_next_wait next;
    if (sight->frame.status == CO__AWAITING || sight->frame.status == CO__DELEGATING)
        return sight->frame.wait.child;
    return read_wait(report, sight, "co_next", &next, sizeof next) ? (co_handle)next.root : NULL;
}

static void print_fiber(struct report *report, int indent, const char *before,
                        const co_fiber *fiber, const char *after)
{
    print(report, indent, "%sfiber %.*s%s(function %p)%s", before, (int)sizeof fiber->name,
          fiber->name, *fiber->name ? " " : "", (void *)fiber->fn, after);
}

static bool print_fiber_job(struct report *report, co_handle frame, const struct co__sight *sight)
{
    co_fiber *innermost, fiber;
    if (*sight->file || strcmp(sight->name, "fiber") != 0 ||
        !report->read((void *)&innermost, &((struct co__fiber_job *)frame)->innermost,
                      sizeof(void *)) ||
        !report->read(&fiber, innermost, sizeof fiber))
        return false;
    print_fiber(report, 2, "in ", &fiber, "");
    return true;
}

static void print_frame(struct report *report, co_handle frame)
{
    struct co__sight sight;
    if (!co__see_frame(report->read, frame, &sight) || print_fiber_job(report, frame, &sight))
        return;
    char joined[CO__TEXT_SIZE];
    const char *on = *sight.awaiter ? ", on " : "", *what = sight.awaiter;
    co_job_wait join;
    if (read_wait(report, &sight, "co_job", &join, sizeof join)) {
        co__see_job_name(report->read, join.job, joined);
        on = ", on job ";
        what = joined;
    }
    if (sight.line)
        print(report, 2, "in %s at %s:%u%s%s", sight.name, sight.file, sight.line, on, what);
    else
        print(report, 2, "%s %s", *sight.awaiter ? "on" : "in", sight.name);
}

static const char *state_of(const struct co__frame *frame)
{
    switch (frame->status) {
    case CO__NEW: return "has not started";
    case CO__DONE: return "has finished";
    case CO__SUSPENDED:
    case CO__YIELDED:
    case CO__HOLDING: return frame->flags & CO__QUEUED ? "is ready" : "waits";
    default: return "is running";
    }
}

static void print_job(struct report *report, const struct co__job *address,
                      const struct co__job *job)
{
    co_handle chain[MOST_FRAMES];
    struct co__sight sight = {0};
    size_t count = 0;
    for (co_handle frame = job->task;
         count < LONGEST_CHAIN && frame && co__see_frame(report->read, frame, &sight);
         frame = child_of(report, &sight))
        if (!co__is_go_between(sight.name) || sight.frame.status != CO__AWAITING)
            chain[count++ % MOST_FRAMES] = frame;
    const char *state = state_of(&sight.frame);
    if (report->heading)
        print(report, -report->depth, "%s", report->heading);
    report->heading = NULL;
    co__see_job_name(report->read, address, sight.name);
    print(report, 1, "job %s%s %s", sight.name, job->context.cancelled ? ", though cancelled," : "",
          state);
    for (size_t shown = 0; count && shown < MOST_FRAMES; shown++)
        print_frame(report, chain[--count % MOST_FRAMES]);
    if (count)
        print(report, 2, "and %zu more", count);
}

static void print_jobs(struct report *report, struct co__link *const *list);

/* NOLINTBEGIN(misc-no-recursion) */
static void print_scopes(struct report *report, struct co__context context)
{
    struct co__context *inner;
    for (int count = 0; count < LONGEST_CHAIN && (inner = co__inner(&context)) &&
                        report->read(&context, inner, sizeof context);
         count++) {
        report->depth++;
        if (context.kind == CO__SCOPE)
            print_jobs(report, &co__group_of(inner)->jobs);
        report->depth--;
    }
}

static void print_jobs(struct report *report, struct co__link *const *list)
{
    struct co__link *link;
    struct co__job job;
    report->read((void *)&link, (const void *)list, sizeof(void *));
    for (; link && !report->error; list = &link->next, link = job.context.member.next) {
        const struct co__job *address = (struct co__job *)co__member_of(link);
        if (report->depth > DEEPEST_SCOPE || report->jobs_left-- <= 0 ||
            !report->read(&job.context, address, sizeof job.context) ||
            job.context.member.back != list) {
            print(report, 1, "and more");
            return;
        }
        /* A visitor is listed at its home. */
        if (job.context.kind == CO__VISIT)
            continue;
        report->read((void *)&job.task, (const void *)&address->task, sizeof(void *));
        print_job(report, address, &job);
        print_scopes(report, job.context);
    }
}
/* NOLINTEND(misc-no-recursion) */

/* A job is in no list until it needs to be, so one that has yet to wait is found by its context. */
static bool find_unlisted(struct report *report, struct co__context **context, struct co__job *job)
{
    for (int count = 0;
         count < LONGEST_CHAIN && report->read(&job->context, *context, sizeof job->context) &&
         co__is_nested(&job->context);
         count++)
        *context = job->context.up.parent;
    struct co__frame task;
    return job->context.kind >= CO__JOB && job->context.kind <= CO__CALLED_JOB &&
           !job->context.listed && report->read(job, *context, sizeof *job) &&
           report->read(&task, job->task, sizeof task) && task.parent == (co_handle)*context &&
           task.status != CO__DONE;
}

static void print_queued(struct report *report, const struct co__queue *queue)
{
    struct co__frame frame;
    struct co__job job;
    report->read((void *)&frame.link.next, (const void *)&queue->head, sizeof(void *));
    for (int count = 0;
         count < LONGEST_CHAIN && report->read(&frame, frame.link.next, sizeof frame) &&
         frame.flags & CO__QUEUED;
         count++)
        if (frame.status != CO__UNWINDING && find_unlisted(report, &frame.context, &job))
            print_job(report, (struct co__job *)frame.context, &job);
}

/* An idle worker's context is that of the last job that it ran. */
static void print_running(struct report *report, const struct co__thread_state *thread)
{
    struct co__context *context;
    struct co__job job;
    report->heading = "running:";
    if (thread && report->read((void *)&context, (const void *)&thread->context, sizeof(void *)) &&
        find_unlisted(report, &context, &job))
        print_job(report, (struct co__job *)context, &job);
}

static void print_executor(struct report *report, co_executor *address)
{
    co_executor executor;
    if (!report->read(&executor, address, sizeof executor))
        return;
    report->heading = executor.is_loop ? "loop:" : "pool:";
    print_jobs(report, &address->jobs);
    for (size_t i = 0; i < CO__SHARDS; i++)
        print_jobs(report, &address->shards[i]);
    if (executor.is_loop) {
        print_queued(report, &((co_loop *)address)->urgent);
        print_queued(report, &address->ready);
        print_queued(report, &((co_loop *)address)->background);
    }
}

/* A stack in a cache still holds its last fiber, which has ended or been destroyed. */
static void print_raw_fibers(struct report *report, const struct co__chunk *chunk)
{
    for (size_t i = 0; i < CO__CHUNK_SLOTS; i++) {
        co_fiber fiber;
        if (!chunk->stacks[i] ||
            !report->read(&fiber, co__fiber_on(chunk->stacks[i]), sizeof fiber) ||
            fiber.stack != chunk->stacks[i] || fiber.scheduled || fiber.frame.status == CO__DONE ||
            fiber.frame.status == CO__UNWINDING)
            continue;
        char state[CO__TEXT_SIZE];
        snprintf(state, sizeof state, " %s", state_of(&fiber.frame));
        print_fiber(report, 0, "", &fiber, state);
    }
}

int co_dump(int fd)
{
    struct report report = {.read = co__read_warily, .fd = fd, .jobs_left = LONG_MAX};
    int outer_errno = errno;
    struct co__chunk chunk, *next;
    if (!report.read((void *)&next, (const void *)&co__chunks, sizeof(void *)))
        report.error = -errno;
    co__each_in_census(entry, &co__threads)
        print_running(&report, __atomic_load_n(&entry->member, __ATOMIC_ACQUIRE));
    co__each_in_census(entry, &co__executors)
        print_executor(&report, __atomic_load_n(&entry->member, __ATOMIC_ACQUIRE));
    for (int count = 0; count < LONGEST_CHAIN && report.read(&chunk, next, sizeof chunk); count++) {
        print_raw_fibers(&report, &chunk);
        next = (struct co__chunk *)chunk.among_all.next;
    }
    errno = outer_errno;
    return report.error;
}

/* No other thread is left. */
void co__report_deadlock(co_loop *loop)
{
    struct report report = {
        .read = co__read_directly, .fd = STDERR_FILENO, .jobs_left = JOBS_IN_A_DEADLOCK};
    print(&report, 0, "cawait: these jobs can never be woken:");
    print_jobs(&report, &loop->executor.jobs);
    co__fatal("deadlock: every job is waiting, and no timer, I/O or thread is left to wake one");
}
