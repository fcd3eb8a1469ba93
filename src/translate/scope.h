/* scope.h: which declaration each name means at the parser's position. */
#ifndef CO_TRANSLATE_SCOPE_H
#define CO_TRANSLATE_SCOPE_H

#include "translate/tree.h"

void scope_reset(void);
void scope_open(void);
void scope_close(void);
unsigned scope_depth(void);

/* Returns the symbol that now has the name: an earlier one if this redeclares it at file scope. */
Symbol *declare_symbol(Symbol *symbol);
void declare_tag(Tag *tag);
void declare_local_label(Name *name);
/* The label of this name, which belongs to the function unless __label__ declared it. */
Label *label_named(Name *name);
void forget_function_labels(void);

/* For a member, which has no place in a scope; declare_symbol does this for other names. */
void note_varying(Symbol *symbol);
/* No step can jump into the scope of a variably modified name. Marks the pointers in scope that can
 * do without such a type, and returns some other variable or typedef that has one, or null. */
Symbol *erase_varying_types(void);

#endif
