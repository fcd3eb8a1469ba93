/* check.h: the passes that only find mistakes. */
#ifndef CO_TRANSLATE_CHECK_H
#define CO_TRANSLATE_CHECK_H

#include "translate/tree.h"

/* check_values.c: forgotten awaits and mismatched task types. Also sets DISCARDED. */
void check_values(Function *function);
/* The same for a declarator at file scope, such as a table of coroutines. */
void check_initializer(Node *declarator);

/* check_body.c: what a coroutine or a defer may not do, and jumps that we could not honour. Also
 * sets DEFERS_CLEANUP. */
void check_body(Function *function);

/* check_traps.c: warns of code that is legal and nearly always wrong. */
void check_traps(Function *function);

/* check_indentation.c: false if gcc's -Wmisleading-indentation surely has nothing to say. */
bool may_be_misindented(const Node *node);

#endif
