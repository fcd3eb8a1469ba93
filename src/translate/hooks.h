/* hooks.h: finds the functions that make a type an awaiter or a coroutine type, by their names. */
#ifndef CO_TRANSLATE_HOOKS_H
#define CO_TRANSLATE_HOOKS_H

#include "translate/tree.h"

/* Steps through a type's names: its typedefs, nearest first, then its tag. */
typedef struct TypeNames {
    const Type *type;
    const Symbol *alias;
    bool started;
} TypeNames;

const char *next_type_name(TypeNames *names);

/* The function `prefix` + `suffix`, or null. With a `needed_at`, declaring it later is an error. */
Symbol *find_hook(const char *prefix, const char *suffix, Token *needed_at);

/* Null if the type of this name has no awaiter hooks. Reports any that is missing. */
Awaiter *find_awaiter(const char *name, Token *needed_at);
/* Null if there is no type `name`_promise. */
Promise *find_promise(const char *name, Token *needed_at);

/* Says so, and returns true, if the file has the hook but not yet. */
bool report_late_hook(const char *prefix, const char *suffix, Token *needed_at);

/* The parser calls this for each new file-scope function. */
void note_function(Symbol *function);
/* Checks the name and signature of every hook in the file, and forgets them. */
void check_hooks(void);

/* unhide.c: renames the locals that would hide a hook from our calls of it. */
void unhide_hooks(Function *function);

#endif
