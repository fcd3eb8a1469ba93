/* host.h: what the tests need of somebody else's event loop. There is a file for each. */
#ifndef CO_TESTS_PORTS_HOST_H
#define CO_TESTS_PORTS_HOST_H

/* Runs the host's loop, with cawait's inside, until host_quit. */
void host_run(void);
void host_quit(void);

/* Has the host call function(argument) once, from a timer of its own. */
void host_call_after(unsigned ms, void (*function)(void *), void *argument);

/* How often the host has been round its loop. */
extern long host_turns;

#endif
