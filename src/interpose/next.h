/* next.h: for a library that defines a function of the C library's, the way to the real one. */
#ifndef CO_INTERPOSE_NEXT_H
#define CO_INTERPOSE_NEXT_H

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CO__EXPORT __attribute__((visibility("default")))

/* Linked into one file with a sanitizer, our function takes the place of the sanitizer's, which
 * must still see the call. */
static inline void *co__find_displaced(const char *name)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "__interceptor_%s", name);
    void *interceptor = dlsym(RTLD_DEFAULT, symbol);
    Dl_info theirs, ours;
    if (!interceptor) {
        dlerror(); /* or the program would find our error */
        return NULL;
    }
    return dladdr(interceptor, &theirs) && dladdr((void *)co__find_displaced, &ours) &&
                   theirs.dli_fbase == ours.dli_fbase
               ? interceptor
               : NULL;
}

__attribute__((noinline, cold, unused)) static void *co__find_next(const char *name)
{
    int before = errno;
    void *found = co__find_displaced(name);
#if !__GLIBC_PREREQ(2, 36)
    /* Here dlsym would pick the obsolete version. */
    if (!found && strncmp(name, "pthread_cond_", strlen("pthread_cond_")) == 0)
        found = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    found = found ? found : dlsym(RTLD_NEXT, name);
    if (!found) {
        fprintf(stderr, "cawait: cannot find the C library's %s; link it dynamically\n", name);
        abort();
    }
    errno = before;
    return found;
}

/* Defines next_NAME(), which gives the real NAME. It is looked up at start-up, since dlsym is not
 * safe in a signal handler, or on first use, for a constructor that runs before ours. */
#define CO__DEFINE_NEXT(name)                                                                      \
    static void *known_##name;                                                                     \
    static inline __typeof__(&name) next_##name(void)                                              \
    {                                                                                              \
        void *found = __atomic_load_n(&known_##name, __ATOMIC_RELAXED);                            \
        if (__builtin_expect(!found, 0))                                                           \
            __atomic_store_n(&known_##name, found = co__find_next(#name), __ATOMIC_RELAXED);       \
        return (__typeof__(&name))found;                                                           \
    }                                                                                              \
    __attribute__((constructor)) static void find_##name(void) { next_##name(); }

#endif
