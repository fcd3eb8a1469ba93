/* Wake-up latency: from a send on one thread until a parked job runs on another. The sender keeps
 * its thread busy, and waits a moment or a millisecond between sends. It reports the median. */
#include "peers/bench.h"
#include <cawait.h>
#include <stdatomic.h>

enum { MOST_WAKES = 2000 };

static _Alignas(128) atomic_long seen;

static co_task(void) acknowledge(co_chan(long) numbers)
{
    long item;
    while (co_await co_chan_recv(numbers, &item) == 0)
        atomic_store_explicit(&seen, item, memory_order_release);
}

static int by_size(const void *left, const void *right)
{
    long a = *(const long *)left, b = *(const long *)right;
    return (a > b) - (a < b);
}

static int wake(const char *name, long wakes, co_duration gap)
{
    co_chan(long) numbers = co_chan_new(long, 1);
    co_detach(co_spawn_on(co_pool_new(1), acknowledge(numbers)));
    static long delays[MOST_WAKES];
    for (long i = 1; i <= wakes; i++) {
        for (long rest = now_ns(); now_ns() - rest < gap.ns;) {
        }
        long start = now_ns();
        CHECK(co_chan_try_send(numbers, i) == 0);
        while (atomic_load_explicit(&seen, memory_order_acquire) != i) {
        }
        delays[i - 1] = now_ns() - start;
    }
    qsort(delays, (size_t)wakes, sizeof *delays, by_size);
    report(name, delays[wakes / 2], 1, "ns");
    return 0;
}

int main(int argc, char **argv)
{
    if (wants(argc, argv, "wake"))
        return wake(argv[1], MOST_WAKES, co_us(2));
    if (wants(argc, argv, "wake_asleep"))
        return wake(argv[1], 300, co_ms(1));
    return usage("wake wake_asleep");
}
