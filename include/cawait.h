/* cawait.h: everything: the coroutine types, the keywords and the runtime. */
#ifndef CAWAIT_H
#define CAWAIT_H

#include "cawait/core.h"
#include "cawait/duration.h"
#include "cawait/executor.h"
#include "cawait/job.h"
#include "cawait/wait.h"

#endif
