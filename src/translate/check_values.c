/* check_values.c: follows each value to its use.
 *
 * A task is a pointer, so C is happy to drop one, test it or compare it, and older compilers only
 * warn when one is given for another type. Each of those means that work silently never runs, or
 * that a result is read as the wrong type. This pass reads every function of the user's. */
#include "translate/check.h"
#include "translate/report.h"
#include "translate/resolve.h"

static Function *function;
static bool has_return;

/* Is this the result of a call, which nothing else refers to? */
static bool is_fresh(Node *node)
{
    switch ((node = bare(node))->kind) {
    case N_CALL: return true;
    case N_CAST: return is_fresh(node->a);
    case N_COMMA: return is_fresh(node->b);
    case N_CONDITIONAL: return (node->b && is_fresh(node->b)) || is_fresh(node->c);
    case N_BLOCK_VALUE: {
        Node *value = node->b ? bare(node->b->a) : NULL;
        return value && (is_fresh(value) || (value->kind == N_NAME && value->symbol &&
                                             value->symbol->token > node->first));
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

static void refuse_unawaited(Node *node, const char *fate)
{
    if (!node || !needs_awaiting(node))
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

static void check_conversion(Node *value, const Type *wanted)
{
    if (!value)
        return;
    if (value->kind == N_INITIALIZERS) {
        each_child (element, value)
            if (wanted->kind == TY_ARRAY)
                check_conversion(element, wanted->base);
    } else if (wanted->kind == TY_NUMBER) {
        refuse_unawaited(value, "used as a number");
    } else if (coroutine_kind(wanted) && coroutine_kind(value->type) &&
               are_compatible(value->type, wanted) == NO) {
        error_at(value->first,
                 "'%s' is given where '%s' is needed\nmake the two types agree; only "
                 "a coroutine that awaits one can convert it to the other",
                 describe_type(value->type), describe_type(wanted));
    }
}

static void check_arguments(Node *call)
{
    const Type *callee = value_type(call->a->type);
    if (callee->kind != TY_POINTER || callee->base->kind != TY_FUNCTION)
        return;
    const Symbol *parameter = callee->base->has_prototype ? callee->base->parameters : NULL;
    for (Node *argument = call->a->sibling; argument && parameter; argument = argument->sibling) {
        check_conversion(argument, parameter->type);
        parameter = parameter->next;
    }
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
    case N_ASSIGN: check_conversion(node->b, node->a->type); break;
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
    refuse_unawaited(discarded, "thrown away");
    discard(discarded);
    check_use_of_operands(node);
    each_child (child, node)
        check(child, node->kind == N_BLOCK_VALUE ? node->b : gives_value);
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
