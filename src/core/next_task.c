/* next_task.c: co_next on a stream, as a task. */
#include "core/as_task.h"

CO__DEFINE_AS_TASK(co__next_as_task, co_next_wait, bool, NULL, co_next_wait_await_abandon,
                   co_next_wait_await_error);
