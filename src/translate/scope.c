/* scope.c: each Name points at its current meanings; closing a scope undoes what it bound. */
#include "translate/scope.h"
#include <string.h>

typedef struct Binding {
    Name *name;
    Symbol *symbol;
    Tag *tag;
    Label *label;
    enum { SYMBOL, TAG, LABEL } space;
} Binding;

typedef struct Scope {
    size_t first_binding;
    Symbol *varying;
    Symbol *erasable; /* linked by `next` */
} Scope;

static struct {
    VECTOR(Binding) hidden;
    VECTOR(Scope) scopes;
    VECTOR(Name *) function_labels;
} state;

void scope_reset(void) { memset(&state, 0, sizeof state); }

unsigned scope_depth(void) { return (unsigned)state.scopes.count; }

Symbol *erase_varying_types(void)
{
    for (Symbol *each = TOP(state.scopes).erasable; each && !each->is_erased; each = each->next)
        each->is_erased = true;
    return TOP(state.scopes).varying;
}

void scope_open(void)
{
    Scope scope = state.scopes.count ? TOP(state.scopes) : (Scope){0};
    scope.first_binding = state.hidden.count;
    PUSH(state.scopes, scope);
}

/* A pointer can be erased if all the sizes that vary are in its own declarator. */
void note_varying(Symbol *symbol)
{
    Scope *scope = &TOP(state.scopes);
    if (!is_automatic(symbol) || symbol->type->kind != TY_POINTER || symbol->storage & IS_DEDUCED ||
        symbol->declarator->b->type->varies) {
        scope->varying = symbol;
        return;
    }
    symbol->next = scope->erasable;
    scope->erasable = symbol;
}

void scope_close(void)
{
    for (size_t first = state.scopes.items[--state.scopes.count].first_binding;
         state.hidden.count > first;) {
        Binding *old = &state.hidden.items[--state.hidden.count];
        if (old->space == SYMBOL)
            old->name->symbol = old->symbol;
        else if (old->space == TAG)
            old->name->tag = old->tag;
        else
            old->name->label = old->label;
    }
}

static bool has_parameter_list(const Symbol *function)
{
    return function->declarator && function->declarator->shape->suffix_first &&
           function->type->has_prototype;
}

static Symbol *redeclare(Symbol *old, const Symbol *again)
{
    old->is_pinned |= again->is_pinned;
    if (old->kind == S_FUNCTION ? !has_parameter_list(old) && again->type->has_prototype
                                : old->type->unsized) {
        old->type = again->type;
        old->declarator = again->declarator;
    }
    return old;
}

Symbol *declare_symbol(Symbol *symbol)
{
    Name *name = symbol->name;
    Symbol *old = name->symbol;
    symbol->depth = scope_depth();
    if (!symbol->depth) {
        if (old && old->kind == symbol->kind && old->token)
            return redeclare(old, symbol);
        return name->symbol = name->file_symbol = symbol;
    }
    if (old && !symbol->in_prototype)
        old->is_shadowed = true;
    if (symbol->type->varies && !symbol->is_parameter)
        note_varying(symbol);
    PUSH(state.hidden, {.name = name, .symbol = old, .space = SYMBOL});
    return name->symbol = symbol;
}

void declare_tag(Tag *tag)
{
    if (tag->depth)
        PUSH(state.hidden, {.name = tag->name, .tag = tag->name->tag, .space = TAG});
    else
        tag->name->file_tag = tag;
    tag->name->tag = tag;
}

static void new_label(Name *name)
{
    name->label = NEW_IN_TREE(Label);
    name->label->name = name;
}

void declare_local_label(Name *name)
{
    PUSH(state.hidden, {.name = name, .label = name->label, .space = LABEL});
    new_label(name);
}

Label *label_named(Name *name)
{
    if (!name->label) {
        new_label(name);
        PUSH(state.function_labels, name);
    }
    return name->label;
}

void forget_function_labels(void)
{
    while (state.function_labels.count)
        state.function_labels.items[--state.function_labels.count]->label = NULL;
}
