/* explain.h: describes a lowered coroutine's frame, for `cawait explain`. */
#ifndef CO_TRANSLATE_EXPLAIN_H
#define CO_TRANSLATE_EXPLAIN_H

#include "translate/lower.h"

struct translate_frame explain_frame(const Function *function);

#endif
