/* cores.c: counts the cores that this process may use, by its affinity and its control groups. */
#include "sched/cores.h"
#include <cawait/pool.h>
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 4096, MOST_CPUS = 8192 };

/* Reads up to two numbers. A word such as "max" reads as 0. */
static void read_numbers(const char *folder, const char *name, long *first, long *second)
{
    char path[PATH_MAX], text[64], *end;
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return;
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fgets(text, sizeof text, file)) {
        *first = strtol(text, &end, 10);
        if (second)
            *second = strtol(end, NULL, 10);
    }
    fclose(file);
}

static int least(int a, int b) { return a && (!b || a < b) ? a : b; }

static int quota_in(const char *folder)
{
    long quota = 0, period = 0;
    read_numbers(folder, "cpu.max", &quota, &period);
    read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
    read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
    if (quota <= 0 || period <= 0 || quota / period >= MOST_CPUS)
        return 0;
    return (int)((quota - 1) / period + 1);
}

/* A line is "ID:CONTROLLERS:PATH"; version 2 names no controllers. Every ancestor's limit applies.
 */
static int quota_of_line(char *line, const char *mount)
{
    char folder[PATH_MAX], *controllers = strchr(line, ':');
    char *path = controllers ? strchr(++controllers, ':') : NULL;
    if (!path)
        return 0;
    *path++ = '\0';
    path[strcspn(path, "\n")] = '\0';
    if (snprintf(folder, sizeof folder, "%s/%s%s", mount, controllers, path) >= (int)sizeof folder)
        return 0;
    int cores = 0;
    for (char *slash; strlen(folder) > strlen(mount) && (slash = strrchr(folder, '/'));
         *slash = '\0')
        cores = least(cores, quota_in(folder));
    return cores;
}

int co__cgroup_cores(const char *memberships, const char *mount)
{
    FILE *file = fopen(memberships, "re");
    if (!file)
        return 0;
    int cores = 0;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);)
        cores = least(cores, quota_of_line(line, mount));
    fclose(file);
    return cores;
}

int co_usable_cores(void)
{
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
    int cores = sched_getaffinity(0, sizeof sets, sets) ? 1 : CPU_COUNT_S(sizeof sets, sets);
    return least(cores, co__cgroup_cores("/proc/self/cgroup", "/sys/fs/cgroup"));
}

int co__thread_count(int threads)
{
    if (threads < 0 || threads > MOST_THREADS) {
        errno = EINVAL;
        return -1;
    }
    return threads ? threads : least(co_usable_cores(), MOST_THREADS);
}
