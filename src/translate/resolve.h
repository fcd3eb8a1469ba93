/* resolve.h: gives meaning to what the parser has just read. */
#ifndef CO_TRANSLATE_RESOLVE_H
#define CO_TRANSLATE_RESOLVE_H

#include "translate/tree.h"

/* resolve_expression.c */
/* Sets the type of an expression whose operands have theirs. */
Node *give_type(Node *node);
/* Could this be an integer constant expression? If not, an array of that size is variable. */
bool is_constant(Node *node);

/* resolve_await.c. Each of the first four also makes the function a coroutine where it must. */
Node *resolve_suspension(Function *function, Node *node);
Node *resolve_exit(Function *function, Node *node);
/* Returns the type of the items. */
Type *resolve_foreach(Function *function, Node *node);
void resolve_scope(Function *function, Node *node);
/* If `variable` is the one that co_as_task binds, and `value` a user's awaiter: makes it a task. */
void adapt_awaitable(Function *function, const Symbol *variable, Node *value);
bool is_awaitable(const Type *type);

#include "translate/hooks.h"

#endif
