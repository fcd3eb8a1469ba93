/* unhide.c: renames the user's locals that would hide a name which lowering writes into the body.
 *
 *     int gate_await_ready = 1;               int gate_await_ready__co_0 = 1;
 *     co_await gate;                  =>      co_await gate;
 *
 * Those names are the hooks and the library's own. Takes a function whose names are resolved, and
 * respells its tokens, so later passes see only the new names. Debuggers get the old ones back. */
#include "translate/hooks.h"
#include "translate/report.h"
#include "translate/source.h"
#include <string.h>

static bool is_written_by_us(const Name *name)
{
    return name->file_symbol &&
           (name->is_hook || !strncmp(name->text, "co__", 4) || !strncmp(name->text, "CO_", 3));
}

/* A declaration with linkage means the same thing as the one that it hides. */
static bool is_local(const Symbol *symbol)
{
    return symbol && symbol->depth && symbol->kind != S_FUNCTION && symbol->kind != S_MEMBER &&
           !(symbol->storage & IS_EXTERN);
}

static void respell(Symbol *symbol, Token *token)
{
    if (!is_local(symbol) || !symbol->name || !token->name || !is_written_by_us(token->name))
        return;
    /* A directive is copied as text, so there the old name would now mean the file's symbol. */
    if (symbol->in_pragma && token == symbol->token)
        error_at(token,
                 "'%s' is named in an OpenMP directive, but hides a name that awaits use\n"
                 "rename it",
                 token->name->text);
    locate_token(token); /* while it still matches the source */
    token->name = symbol->name = intern(textf("%s__co_0", token->name->text));
    token->text = token->name->text;
    token->size = token->name->size;
}

static void unhide_in(Node *node)
{
    if (node->kind == N_NAME || node->kind == N_DECLARATOR || node->kind == N_ENUMERATOR)
        respell(node->symbol, node->token);
    else if (node->kind == N_SCOPE)
        respell(node->symbol, node->symbol->token);
    each_child (child, node)
        unhide_in(child);
}

void unhide_hooks(Function *function)
{
    /* An old-style definition names each parameter twice, outside the function's declarator. */
    for (Symbol *parameter = function->parameters; parameter; parameter = parameter->next) {
        respell(parameter, parameter->token);
        if (parameter->declarator)
            respell(parameter, parameter->declarator->token);
    }
    unhide_in(function->declarator);
    unhide_in(function->body);
}
