/* census.c: adds to the lists of executors and threads, and takes from them. */
#include "loop/census.h"
#include <stdbool.h>
#include <stdlib.h>

struct co__census *co__executors, *co__threads;

static bool replace(struct co__census **list, void *old, void *new)
{
    co__each_in_census(entry, list)
    {
        void *expected = old;
        if (__atomic_load_n(&entry->member, __ATOMIC_RELAXED) == old &&
            __atomic_compare_exchange_n(&entry->member, &expected, new, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return true;
    }
    return false;
}

void co__census_add(struct co__census **list, void *member)
{
    struct co__census *entry = replace(list, NULL, member) ? NULL : malloc(sizeof *entry);
    if (!entry)
        return;
    *entry = (struct co__census){.member = member};
    while (!__atomic_compare_exchange_n(list, &entry->next, entry, true, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
        continue;
}

void co__census_remove(struct co__census **list, void *member) { replace(list, member, NULL); }
