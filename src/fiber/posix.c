/* posix.c: memory, the lock and thread exit, on POSIX systems.
 *
 * Linux 6.13 can mark a guard in the page tables, which leaves a chunk as one mapping. Elsewhere a
 * guard is a mapping of its own, and a process that runs out of those cannot even malloc, so we
 * refuse new stacks while there are some left. */
#ifndef _WIN32
#include "fiber/system.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

enum { USUAL_MAP_LIMIT = 65530, MAPPINGS_PER_GUARD = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static bool has_exit_key;

/* Under the lock. */
static enum { UNTRIED, WORKING, MISSING } cheap_guards;
static unsigned long mappings_used, mappings_allowed;

void co__fibers_lock(void)
{
    /* Keeps the hooks from suspending the caller. */
    struct co__fiber_job *job = co__thread.fiber_job;
    co__thread.fiber_job = NULL;
    pthread_mutex_lock(&lock);
    co__thread.fiber_job = job;
}

void co__fibers_unlock(void) { pthread_mutex_unlock(&lock); }

static void set_up(void)
{
    has_exit_key = pthread_key_create(&exit_key, co__fiber_thread_free) == 0;
    pthread_atfork(co__fibers_lock, co__fibers_unlock, co__fibers_unlock);
}

bool co__fibers_free_at_exit(struct co__fiber_thread *thread)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    return has_exit_key && pthread_setspecific(exit_key, thread) == 0;
}

size_t co__page_size(void) { return (size_t)getpagesize(); }

char *co__pages_reserve(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void co__pages_release(char *pages, size_t size, unsigned mappings)
{
    munmap(pages, size);
    mappings_used -= mappings;
}

void co__pages_discard(char *pages, size_t size) { madvise(pages, size, MADV_DONTNEED); }

uint64_t co__page_faults(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt ? (uint64_t)usage.ru_minflt + (uint64_t)usage.ru_majflt : 0;
}

/* qemu-user accepts the advice and does nothing, so have the kernel try to read a path there. */
static bool is_unreadable(const char *address)
{
    return syscall(SYS_faccessat, AT_FDCWD, address, F_OK) != 0 && errno == EFAULT;
}

static bool install_cheap_guard(char *guard)
{
    /* Valgrind does not know the advice, and would try to scan the guards for pointers. */
    if (cheap_guards == MISSING || co__tools_valgrind() ||
        madvise(guard, CO__GUARD_SIZE, MADV_GUARD_INSTALL) != 0)
        return false;
    if (cheap_guards == UNTRIED)
        cheap_guards = is_unreadable(guard) ? WORKING : MISSING;
    return cheap_guards == WORKING;
}

static unsigned long map_limit(void)
{
    unsigned long limit = USUAL_MAP_LIMIT;
    FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
    if (file) {
        char text[32];
        if (fgets(text, sizeof text, file))
            limit = strtoul(text, NULL, 10);
        fclose(file);
    }
    return limit;
}

static bool install_mapped_guard(char *guard, unsigned *mappings)
{
    if (!mappings_allowed)
        mappings_allowed = map_limit() / 8 * 7;
    if (mappings_used >= mappings_allowed || mprotect(guard, CO__GUARD_SIZE, PROT_NONE) != 0)
        return false;
    mappings_used += MAPPINGS_PER_GUARD;
    *mappings += MAPPINGS_PER_GUARD;
    return true;
}

bool co__pages_guard(char *guard, size_t usable, unsigned *mappings)
{
    (void)usable;
    int before = errno;
    bool guarded = install_cheap_guard(guard) || install_mapped_guard(guard, mappings);
    errno = guarded ? before : ENOMEM;
    return guarded;
}
#endif
