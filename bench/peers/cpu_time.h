/* cpu_time.h: how much CPU another process uses, and how much of that outside the kernel.
 *
 * The kernel splits the two by looking at each clock tick, which is too seldom when the user's
 * share is a few per cent. So where perf events are allowed, we look more often. */
#ifndef CPU_TIME_H
#define CPU_TIME_H

#include "bench.h"
#include <dirent.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { MOST_THREADS = 16, LOOK_EVERY_NS = 200003, SAMPLE_PAGES = 16 };

struct cpu_time {
    long all, user;
};

struct cpu_meter {
    int pid, threads; /* no threads: use the ticks */
    struct cpu_time start;
    struct perf_event_mmap_page *samples[MOST_THREADS];
};

static inline struct cpu_time cpu_time_of(int pid)
{
    char path[64], line[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    CHECK(file && fgets(line, sizeof line, file));
    fclose(file);
    const char *field = strrchr(line, ')');
    for (int i = 0; field && i < 12; i++)
        field = strchr(field + 1, ' ');
    clockid_t clock;
    struct timespec all;
    CHECK(field && clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &all) == 0);
    return (struct cpu_time){all.tv_sec * 1000000000L + all.tv_nsec,
                             strtol(field, NULL, 10) * (1000000000 / sysconf(_SC_CLK_TCK))};
}

/* Each look that finds the thread outside the kernel adds one header to a ring. */
static inline struct perf_event_mmap_page *sample_thread(long thread)
{
    struct perf_event_attr what = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof what,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = LOOK_EVERY_NS,
                                   .exclude_kernel = 1};
    int fd = (int)syscall(SYS_perf_event_open, &what, thread, -1, -1, 0L);
    void *ring =
        mmap(NULL, (1 + SAMPLE_PAGES) * sysconf(_SC_PAGESIZE), PROT_READ, MAP_SHARED, fd, 0);
    return ring == MAP_FAILED ? NULL : ring;
}

static inline struct cpu_meter start_meter(int pid)
{
    struct cpu_meter meter = {.pid = pid};
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    CHECK(threads);
    for (struct dirent *entry; (entry = readdir(threads));) {
        if (entry->d_name[0] == '.')
            continue;
        if (meter.threads == MOST_THREADS ||
            !(meter.samples[meter.threads++] = sample_thread(strtol(entry->d_name, NULL, 10)))) {
            meter.threads = 0;
            break;
        }
    }
    closedir(threads);
    meter.start = cpu_time_of(pid);
    return meter;
}

static inline struct cpu_time read_meter(const struct cpu_meter *meter)
{
    struct cpu_time now = cpu_time_of(meter->pid);
    long looks = 0;
    for (int i = 0; i < meter->threads; i++)
        looks += (long)(meter->samples[i]->data_head / sizeof(struct perf_event_header));
    return (struct cpu_time){now.all - meter->start.all,
                             meter->threads ? looks * LOOK_EVERY_NS : now.user - meter->start.user};
}

#endif
