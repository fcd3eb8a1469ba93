/* cawait.h: everything: the coroutine types, the keywords and the runtime. */
#ifndef CAWAIT_H
#define CAWAIT_H

#include "cawait/core.h"
#include "cawait/debug.h"
#include "cawait/duration.h"
#include "cawait/executor.h"
#include "cawait/fiber.h"
#include "cawait/fiber_job.h"
#include "cawait/file.h"
#include "cawait/foreign.h"
#include "cawait/gather.h"
#include "cawait/hook.h"
#include "cawait/io.h"
#include "cawait/job.h"
#include "cawait/lobby.h"
#include "cawait/loop.h"
#include "cawait/net.h"
#include "cawait/pool.h"
#include "cawait/process.h"
#include "cawait/reader.h"
#include "cawait/scope.h"
#include "cawait/serve.h"
#include "cawait/sync.h"
#include "cawait/testing.h"
#include "cawait/timers.h"
#include "cawait/wait.h"

#endif
