/* cores.h: how many threads are worth starting. */
#ifndef CO_SCHED_CORES_H
#define CO_SCHED_CORES_H

/* What a `threads` argument asks for, or -1 with errno set if it is out of range. */
int co__thread_count(int threads);

/* The cores' worth of time that the process's control groups allow, or 0 for no limit.
 * `memberships` is the path of /proc/self/cgroup, and `mount` that of /sys/fs/cgroup. */
int co__cgroup_cores(const char *memberships, const char *mount);

#endif
