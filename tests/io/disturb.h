/* disturb.h: runs a wait while something goes wrong at a random moment. */
#ifndef CO_TESTS_IO_DISTURB_H
#define CO_TESTS_IO_DISTURB_H

#include "fixture.h"

/* The result of a wait that was destroyed before it gave one. */
enum { UNSEEN = -100000 };

/* From 0 to bound - 1. CAWAIT_SEED changes the sequence. */
size_t random_below(size_t bound);

/* How many rounds to run: `quick`, times CAWAIT_SCALE. */
int rounds(int quick);

/* Starts `wait`. Then, in a random order and with the loop turning at random in between, calls
 * feed(argument), if there is one, and cancels the wait, lets a timeout end it, or destroys it. Or
 * else one of its allocations fails. Gives its result. */
#define disturb(wait, feed, argument) disturb_task(widen(co_as_task(wait)), feed, argument)
co_task(ssize_t) disturb_task(co_task(ssize_t) wait, void (*feed)(void *), void *argument);

#define widen(task) _Generic(task, co_task(int) : widen_int, default : as_it_is)(task)
co_task(ssize_t) widen_int(co_task(int) task);
static inline co_task(ssize_t) as_it_is(co_task(ssize_t) task) { return task; }

/* Is this one of the ways in which a disturbed wait says that it did nothing? */
bool did_nothing(ssize_t result);

/* Each checks, over many rounds, that the bytes add up. */
typedef co_task(pair) pair_maker(int kind);
co_task(void) sweep_reads(pair_maker *make, int kind);
co_task(void) sweep_writes(pair_maker *make, int kind);

#endif
