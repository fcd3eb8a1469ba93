/* check_values.c: follows each value to its use.
 *
 * A task is a pointer, so C is happy to drop one, test it or compare it, and older compilers only
 * warn when one is given for another type. Each of those means that work silently never runs, or
 * that a result is read as the wrong type. This pass reads every function of the user's. */
#include "translate/check.h"
#include "translate/report.h"
#include "translate/resolve.h"
#include <string.h>

static Function *function;
static bool has_return;

/* Is this the result of a call, which nothing else refers to? */
static bool is_fresh(Node *node);

/* A macro's own variable holds what a call made, or a copy of a value that is kept elsewhere. */
static bool holds_fresh(Node *name, const Node *block)
{
    const Symbol *symbol = name->kind == N_NAME ? name->symbol : NULL;
    return symbol && symbol->token > block->first && symbol->declarator && symbol->declarator->a &&
           symbol->declarator->last < name->first && is_fresh(symbol->declarator->a);
}

static bool is_fresh(Node *node)
{
    switch ((node = bare(node))->kind) {
    case N_CALL: return true;
    case N_CAST: return is_fresh(node->a);
    case N_COMMA: return is_fresh(node->b);
    case N_CONDITIONAL: return (node->b && is_fresh(node->b)) || is_fresh(node->c);
    case N_BLOCK_VALUE: {
        Node *value = node->b ? bare(node->b->a) : NULL;
        return value && (is_fresh(value) || holds_fresh(value, node));
    }
    default: return false;
    }
}

static bool needs_awaiting(Node *node)
{
    const Type *type = node->type;
    return (coroutine_kind(type) || type->kind == TY_RECORD) && is_awaitable(type) &&
           is_fresh(node);
}

/* Is this surely a new sequence, and not one that an ordinary function has looked up? */
static bool is_call_of_coroutine(Node *node)
{
    const Symbol *callee = called_function(node);
    return callee && callee->definition && callee->definition->kind != CO_NONE;
}

static void refuse_unread(Node *node, const char *fate)
{
    CoroutineKind kind = coroutine_kind(node->type);
    bool is_lost = node->flags & DISCARDED ? is_fresh(node) : is_call_of_coroutine(node);
    if ((kind == CO_GENERATOR || kind == CO_STREAM) && is_lost)
        error_at(node->first,
                 "forgotten loop: this %s is %s, so it never runs and is never freed\nread it with "
                 "co_foreach, pass it on with co_yield_from, or end it with co_destroy",
                 kind == CO_GENERATOR ? "generator" : "stream", fate);
}

static void refuse_unawaited(Node *node, const char *fate)
{
    if (!node || !function)
        return;
    refuse_unread(node, fate);
    if (!needs_awaiting(node))
        return;
    CoroutineKind kind = coroutine_kind(node->type);
    const char *verb =
        function->kind == CO_NONE && !coroutine_kind(function->declarator->type->base)
            ? "wait for it with co_wait or co_run, or use co_await in a coroutine"
            : "write 'co_await' before it";
    error_at(node->first, "forgotten await: this %s is %s\n%s%s",
             kind == CO_TASK  ? "task"
             : kind == CO_JOB ? "job"
                              : "awaiter",
             fate, verb,
             kind == CO_TASK  ? "; co_detach(co_spawn(...)) runs it in the background"
             : kind == CO_JOB ? "; co_detach(...) lets it run on"
                              : "");
}

/* Also where the two are what pointers lead to, or what functions return. */
static void refuse_mismatch(Node *value, const Type *wanted)
{
    const Type *given = value_type(value->type);
    while (!coroutine_kind(given) && given->kind == wanted->kind && given->base) {
        given = given->base;
        wanted = wanted->base;
    }
    if (coroutine_kind(given) && coroutine_kind(wanted) && are_compatible(given, wanted) == NO)
        error_at(value->first,
                 "'%s' is given where '%s' is needed\nmake the two types agree; only "
                 "a coroutine that awaits one can convert it to the other",
                 describe_type(given), describe_type(wanted));
}

static void check_conversion(Node *value, const Type *wanted);

/* Null unless it names one of the record's own members, and no part of that. */
static const Symbol *designated_member(const Node *designation, const Tag *record)
{
    const Token *name = designation->first + 1;
    const Symbol *member = designation->last == name + 1 ? record->members : NULL;
    while (member && (!member->name || member->name != name->name))
        member = member->next;
    return member;
}

/* Loses track, until the next designation, wherever braces may have been left out. */
static void check_members(Node *initializers, const Tag *record)
{
    const Symbol *member = record->members;
    each_child (element, initializers) {
        if (element->kind == N_DESIGNATION) {
            member = designated_member(element, record);
            continue;
        }
        while (member && member->is_bit_field && !member->name)
            member = member->next;
        bool is_whole = member && (is_scalar(member->type) || element->kind == N_INITIALIZERS);
        if (is_whole)
            check_conversion(element, member->type);
        member = is_whole ? member->next : NULL;
    }
}

static void check_elements(Node *initializers, const Type *wanted)
{
    each_child (element, initializers) {
        bool is_index = element->kind == N_DESIGNATION && element->child &&
                        element->child->last + 2 == element->last;
        if (is_index)
            continue;
        if (!is_scalar(wanted) && element->kind != N_INITIALIZERS)
            return;
        check_conversion(element, wanted);
    }
}

static void check_conversion(Node *value, const Type *wanted)
{
    if (!value)
        return;
    if (value->kind != N_INITIALIZERS && wanted->kind == TY_NUMBER)
        refuse_unawaited(value, "used as a number");
    else if (value->kind != N_INITIALIZERS)
        refuse_mismatch(value, wanted);
    else if (wanted->kind == TY_RECORD)
        check_members(value, wanted->tag);
    else if (wanted->kind == TY_ARRAY)
        check_elements(value, wanted->base);
}

static void check_arguments(Node *call)
{
    const Type *callee = value_type(call->a->type);
    if (callee->kind != TY_POINTER || callee->base->kind != TY_FUNCTION)
        return;
    const Symbol *parameter = callee->base->has_prototype ? callee->base->parameters : NULL;
    Node *argument = call->a->sibling;
    for (; argument && parameter; argument = argument->sibling, parameter = parameter->next)
        check_conversion(argument, parameter->type);
    for (; argument && strstr(callee_name(call), "printf"); argument = argument->sibling)
        refuse_unawaited(argument, "printed");
}

static void check_operands(Node *node)
{
    if (node->b->type->kind == TY_NUMBER || node->token->kind == T_EQUALITY)
        refuse_unawaited(node->a,
                         node->token->kind == T_EQUALITY ? "compared" : "used as a number");
    if (node->a->type->kind == TY_NUMBER || node->token->kind == T_EQUALITY)
        refuse_unawaited(node->b,
                         node->token->kind == T_EQUALITY ? "compared" : "used as a number");
}

/* Lowering puts a variable in its place, which the compiler would accept. */
static void refuse_as_object(Node *operand)
{
    if (bare(operand)->kind == N_AWAIT)
        error_at(bare(operand)->token, "the result of an await cannot be changed or have its "
                                       "address taken\nassign it to a variable first");
}

static void check_use_of_operands(Node *node)
{
    const char *tested = "tested for truth";
    switch (node->kind) {
    case N_CONDITIONAL:
        if (node->b)
            check_conversion(node->c, node->b->type);
        /* fall through */
    case N_IF:
    case N_SWITCH:
    case N_UNARY: refuse_unawaited(node->a, tested); break;
    case N_LOGICAL:
        refuse_unawaited(node->a, tested);
        /* fall through */
    case N_WHILE:
    case N_DO:
    case N_FOR: refuse_unawaited(node->b, tested); break;
    case N_BINARY: check_operands(node); break;
    case N_CAST:
        if (are_compatible(node->type, &bool_type) == YES)
            refuse_unawaited(node->a, tested);
        break;
    case N_ASSIGN:
        check_conversion(node->b, node->a->type);
        /* fall through */
    case N_STEP:
    case N_ADDRESS: refuse_as_object(node->a); break;
    case N_DECLARATOR: check_conversion(node->a, node->symbol->type); break;
    case N_LITERAL: check_conversion(node->b, node->type); break;
    case N_CALL: check_arguments(node); break;
    case N_RETURN: check_conversion(node->a, function->declarator->type->base); break;
    case N_CO_RETURN:
    case N_YIELD:
        if (function->carried)
            check_conversion(node->a, function->carried);
        break;
    default: break;
    }
}

static void discard(Node *node)
{
    if (!node)
        return;
    node->flags |= DISCARDED;
    switch (node->kind) {
    case N_PARENS: discard(node->a); break;
    case N_COMMA: discard(node->b); break;
    case N_BLOCK_VALUE: discard(node->b ? node->b->a : NULL); break;
    case N_CONDITIONAL:
        discard(node->b);
        discard(node->c);
        break;
    case N_CHOOSE:
        discard(node->a);
        discard(node->d);
        break;
    case N_GENERIC:
        for (Node *association = node->a->sibling; association; association = association->sibling)
            discard(association->b);
        break;
    default: break;
    }
}

static Node *discarded_operand(Node *node, const Node *gives_value)
{
    switch (node->kind) {
    case N_EXPRESSION: return node == gives_value ? NULL : node->a;
    case N_COMMA: return node->a;
    case N_FOR: return node->c;
    case N_CAST: return node->type->kind == TY_VOID ? node->a : NULL;
    default: return NULL;
    }
}

static void check(Node *node, const Node *gives_value)
{
    if (node->flags & UNEVALUATED || node->kind == N_NESTED_FUNCTION)
        return;
    has_return |= node->kind == N_RETURN;
    Node *discarded = discarded_operand(node, gives_value);
    discard(discarded);
    refuse_unawaited(discarded, "thrown away");
    check_use_of_operands(node);
    each_child (child, node)
        check(child, node->kind == N_BLOCK_VALUE ? node->b : gives_value);
}

void check_initializer(Node *declarator)
{
    function = NULL;
    check_conversion(declarator->a, declarator->symbol->type);
}

void check_values(Function *checked)
{
    function = checked;
    has_return = false;
    check(function->body, NULL);
    const Type *returned = function->declarator->type->base;
    CoroutineKind kind = coroutine_kind(returned);
    if (kind && kind != CO_JOB && !function->kind && !has_return)
        error_at(
            function->declarator->token,
            "'%s' returns '%s', but has neither a coroutine keyword nor a 'return'\nend it with "
            "'co_return;' to make it a coroutine",
            function->symbol->name->text, describe_type(returned));
}
