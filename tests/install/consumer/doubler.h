/* doubler.h: the plain header of a library that is written with coroutines. */
#include <cawait/types.h>

CO_BEGIN_DECLS

/* Sleeps, then gives twice n. */
co_task(int) slow_double(int n);

CO_END_DECLS
