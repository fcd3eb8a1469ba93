/* report.c: says which jobs a deadlocked loop holds, and where each waits. */
#include "sched/job.h"
#include <stdio.h>

enum { MOST_JOBS = 50, MOST_FRAMES = 8 };

static void print_frame(co_handle frame)
{
    const struct co__type *type = frame->type;
    fprintf(stderr, "    in %s", type->name ? type->name : "a coroutine");
    if (type->file && type->lines)
        fprintf(stderr, " at %s:%u", type->file, type->lines[frame->point]);
    fputc('\n', stderr);
}

static void print_job(struct co__job *job)
{
    const char *name = co__context_name(&job->context);
    fprintf(stderr, "  job %s%s waits\n", name ? name : job->task->type->name,
            co__flag(&job->context.cancelled) ? ", though cancelled," : "");
    co_handle frame = co__innermost(job->task);
    for (int count = 0; frame && frame != (co_handle)job && count < MOST_FRAMES; count++) {
        print_frame(frame);
        frame = frame->parent;
    }
}

/* The limit on jobs also bounds the recursion. */
static void print_jobs(struct co__link *link, int *left) /* NOLINT(misc-no-recursion) */
{
    for (; link && --*left >= 0; link = link->next) {
        struct co__context *context = co__member_of(link);
        print_job((struct co__job *)context);
        while ((context = co__inner(context)))
            if (context->kind == CO__SCOPE)
                print_jobs(co__group_of(context)->jobs, left);
    }
}

void co__report_deadlock(co_loop *loop)
{
    int left = MOST_JOBS;
    fputs("cawait: these jobs can never be woken:\n", stderr);
    print_jobs(loop->executor.jobs, &left);
    if (left < 0)
        fputs("  and more\n", stderr);
    co__fatal("deadlock: every job is waiting, and no timer, I/O or thread is left to wake one");
}
