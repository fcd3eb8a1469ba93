/* census.h: the lists by which co_dump and a debugger find every job. */
#ifndef CO_LOOP_CENSUS_H
#define CO_LOOP_CENSUS_H

/* Entries are reused but never freed or moved, so a list can be read with no lock. */
struct co__census {
    void *member; /* atomic; null in a spare entry */
    struct co__census *next;
};

/* The co_executor of each loop and pool; the co__thread of each thread that runs one. */
extern struct co__census *co__executors, *co__threads;

/* With no memory, the member goes unlisted. */
void co__census_add(struct co__census **list, void *member);
void co__census_remove(struct co__census **list, void *member);

#define co__each_in_census(entry, list)                                                            \
    for (struct co__census *entry = __atomic_load_n(list, __ATOMIC_ACQUIRE); entry;                \
         (entry) = (entry)->next)

#endif
