/* cawait/sync.h: channels, select, locks, events and futures. It defines no keyword. */
#ifndef CAWAIT_SYNC_H
#define CAWAIT_SYNC_H

#include "channel.h"
#include "event.h"
#include "future.h"
#include "locks.h"
#include "select.h"
#include "wait.h"

#endif
