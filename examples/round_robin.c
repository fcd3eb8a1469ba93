/* A scheduler in one hook: each worker transfers straight to the next, in constant stack. */
#include <cawait/core.h>
#include <stdio.h>

enum { WORKERS = 3 };

typedef struct {
    co_handle waiting[WORKERS];
    unsigned first, last;
} queue;

static void enqueue(queue *q, co_handle worker) { q->waiting[q->last++ % WORKERS] = worker; }
static co_handle dequeue(queue *q) { return q->waiting[q->first++ % WORKERS]; }

static bool queue_await_ready(queue *q) { return q->first == q->last; }
static void queue_await_resume(queue *q) { (void)q; }

static co_handle queue_await_suspend(queue *q, co_handle worker)
{
    enqueue(q, worker);
    return dequeue(q);
}

static co_task(void) work(queue *turns, char name, int steps)
{
    for (int step = 1; step <= steps; step++) {
        printf("%c%d\n", name, step);
        co_await turns;
    }
}

int main(void)
{
    queue turns = {0};
    co_task(void) workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = work(&turns, (char)('a' + i), i + 1);
        enqueue(&turns, co_handle_of(workers[i]));
    }
    while (turns.first != turns.last) /* control comes back only when a worker ends */
        co_resume(dequeue(&turns));
    for (int i = 0; i < WORKERS; i++)
        co_destroy(workers[i]);
    return 0;
}
