/* tasks.h: the coroutines that bridge.cpp awaits. */
#include <cawait/types.h>

CO_BEGIN_DECLS

extern co_handle parked; /* the task that last parked, for the test to resume */
extern int cleanups;

co_task(int) twice(int n);
co_task(int) park_then_give(int n);
co_task(void) throw_code(int code);
co_task(int) sleep_then_give(int n);

/* Calls `start` inside the event loop, and runs that until `*done`. */
void run_loop_until(void (*start)(void), const bool *done);

CO_END_DECLS
