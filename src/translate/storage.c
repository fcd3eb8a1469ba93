/* storage.c: decides where each local lives.
 *
 * A small value whose address stays private remains a C local, so loops optimise as in plain C, and
 * is saved where it is live. Anything else that meets a suspension lives in the frame. */
#include "translate/analyse.h"
#include "translate/report.h"

/* Past this many saves of one local, the frame is cheaper, and the output stays linear in size. */
enum { MAX_SAVES = 64 };

static bool is_parameter(const Local *local)
{
    return local->symbol && local->symbol->is_parameter;
}

static bool is_variable(const Local *local)
{
    return local->symbol || local->node->kind == N_LITERAL;
}

static void widen_lifetime(Local *local, bool for_debugger)
{
    const Block *block = local->block;
    if (is_parameter(local))
        local->first = 0;
    if (local->lasts_through && local->lasts_through->end > local->last)
        local->last = local->lasts_through->end;
    bool goes_backwards = block->back_labels_by_end > local->back_labels_before;
    /* A directive's clauses are not parsed, so they may read it anywhere. */
    bool in_pragma = local->symbol && local->symbol->in_pragma;
    local->is_used |= in_pragma;
    local->is_read |= in_pragma;
    if (local->symbol && (goes_backwards || in_pragma || (for_debugger && is_small(local->type)))) {
        local->first = local->declared;
        local->last = block->end;
    }
    if (!local->is_read)
        local->last = local->first;
}

/* An object lasts for its whole block, so a goto can take it back above its own declaration. */
static bool outlives_its_scope(const Local *local)
{
    const Block *block = local->block;
    return is_variable(local) && local->is_read && local->declared > block->start &&
           local->back_labels_before > block->back_labels_before &&
           (local->escapes || block->labels_by_end > local->labels_before) && !local->type->varies;
}

static const char *reason_for_frame(const Local *local)
{
    if (local->escapes && (local->block->end > local->first || local->block->scope))
        return local->type->kind == TY_ARRAY     ? "an array that may be used through a pointer"
               : local->type->kind == TY_UNKNOWN ? "its type may hide an array"
                                                 : "its address is taken";
    if (outlives_its_scope(local))
        return "a goto leads back above its declaration";
    if (local->last <= local->first)
        return NULL;
    if (local->type->qualifiers & (Q_VOLATILE | Q_ATOMIC))
        return "volatile or atomic, and live across a suspension";
    /* A saved const is declared anew without it, and would lose its alignment too. */
    if (local->symbol && local->type->qualifiers & Q_CONST && is_aligned(local->node))
        return "const and aligned, and live across a suspension";
    if (!is_small(local->type))
        return "too large to copy, and live across a suspension";
    return local->last - local->first > MAX_SAVES ? "live across many suspensions" : NULL;
}

static bool is_made_of_numbers(const Node *node)
{
    if (node->kind == N_NAME)
        return node->symbol && node->symbol->kind == S_ENUMERATOR;
    if (node->kind == N_BINARY)
        return is_made_of_numbers(node->a) && is_made_of_numbers(node->b);
    if (node->kind == N_PARENS || node->kind == N_UNARY)
        return is_made_of_numbers(node->a);
    return node->kind == N_CONSTANT;
}

/* Compilers fold such a variable where C needs a constant, and check it as a format. */
static bool is_named_constant(const Local *local)
{
    const Node *node = local->node;
    if (!local->symbol || is_parameter(local) || node->kind != N_DECLARATOR || !node->a ||
        local->escapes || local->symbol->in_pragma || node->flags & DEFERS_CLEANUP ||
        local->type->qualifiers != Q_CONST || local->type->varies || node->shape->assembly)
        return false;
    for (const Token *token = node->b->first; token <= node->b->last; token++)
        if (token->kind == T_AUTO)
            return false;
    if (local->type->kind == TY_POINTER)
        return node->a->kind == N_STRING;
    return local->type->kind == TY_NUMBER && is_made_of_numbers(node->a);
}

static void choose_home(Local *local)
{
    local->is_constant = local->last > local->first && is_named_constant(local);
    if (local->home == IN_FRAME || local->is_constant)
        return;
    const char *reason = reason_for_frame(local);
    if (reason)
        local->home = IN_FRAME;
    else if (local->last > local->first)
        reason = "live across a suspension";
    else if (is_parameter(local) && local->is_used)
        reason = "a parameter";
    if (reason && local->home == IN_PLACE)
        local->home = SAVED;
    if (!local->reason)
        local->reason = reason;
}

/* Its type is worked out again at each step, from parameters that must not have changed. */
static void check_bounds(const Symbol *parameter, Node *node)
{
    Local *local = node->kind == N_NAME && node->symbol ? node->symbol->local : NULL;
    bool unstable =
        node->kind == N_CALL || node->kind == N_DEREF || node->kind == N_MEMBER ||
        node->kind == N_INDEX || node->kind == N_STEP || node->kind == N_ASSIGN ||
        (node->kind == N_NAME && node->flags & LVALUE && (!local || local->is_modified));
    if (unstable)
        error_at(node->token,
                 "the size in the type of '%s' may change while the coroutine is "
                 "suspended\ngive the size as a parameter that the body never changes",
                 parameter->name ? parameter->name->text : "a parameter");
    else if (!(node->flags & UNEVALUATED))
        each_child (child, node)
            check_bounds(parameter, child);
}

/* Such a type cannot be a member's, so the slot is a void pointer and the variable is saved. */
static void keep_varying_parameter(Local *local)
{
    check_bounds(local->symbol, local->node);
    if (local->escapes && local->home == IN_FRAME)
        error_at(local->symbol->token,
                 "cannot keep the address of '%s', whose type is variably "
                 "modified\ncopy it to a void pointer first",
                 local->name);
    if (local->home == IN_FRAME)
        local->home = SAVED;
    local->type_name = "void *";
}

static void refuse_varying_loan(const Local *local)
{
    if (local->symbol && local->type->varies && !local->symbol->is_erased)
        error_at(local->symbol->token,
                 "the co_scope's jobs may borrow the variable-length '%s', but it cannot outlast "
                 "the wait for them\nput it in a block of its own, give it a constant size, or use "
                 "malloc",
                 local->name);
}

static void give_slot(Local *local)
{
    Block *block = local->block;
    bool listed = block->slots.count || block->inner.count;
    PUSH(block->slots, local);
    for (; !listed && block->outer; block = block->outer) {
        listed = block->outer->slots.count || block->outer->inner.count;
        PUSH(block->outer->inner, block);
    }
}

static void place(Frame *frame, Local *local, unsigned serial)
{
    const Symbol *symbol = local->symbol;
    give_slot(local);
    if (local->home == IN_FRAME && !frame->needs_frame)
        frame->needs_frame = textf("'%s' lives in the frame", symbol ? local->name : local->reason);
    /* A save must be able to name it. */
    if (symbol && symbol->is_shadowed && local->home == SAVED)
        local->name = textf("%s__co_%u", local->name, serial);
    if (symbol && symbol->in_pragma && (local->home == IN_FRAME || symbol->is_shadowed))
        error_at(symbol->token,
                 "'%s' is named in an OpenMP directive, but must move to the "
                 "coroutine's frame\nmove the parallel part into an ordinary function",
                 symbol->name->text);
    if (local->home == SAVED)
        for (unsigned point = local->first + 1; point <= local->last; point++)
            PUSH(frame->points.items[point - 1]->saved, local);
}

static const char *reason_to_need_frame(const Function *function,
                                        const struct translate_options *options)
{
    const Frame *frame = function->frame;
    const Symbol *symbol = function->symbol;
    if (function->kind != CO_TASK)
        return "it is not a task";
    if (!options->frameless)
        return "frameless entry is off";
    if (is_large(frame))
        return "it has many suspension points";
    if (frame->uses_self)
        return "it uses co_self";
    if (frame->has_label_addresses)
        return "it takes a label's address";
    if (symbol->is_pinned)
        return "an attribute asks for a real call";
    if (!symbol->type->has_prototype || !symbol->declarator->shape->suffix_first ||
        frame->has_varying_parameter)
        return "its parameter list is old-style or variably modified";
    if (function->carried->kind != TY_VOID && !is_small(function->carried))
        return "its result is large";
    return NULL;
}

void choose_storage(Function *function, const struct translate_options *options)
{
    Frame *frame = function->frame;
    if (function->kind == CO_NONE)
        return;
    frame->needs_frame = reason_to_need_frame(function, options);
    for (size_t i = 0; i < frame->locals.count; i++) {
        Local *local = frame->locals.items[i];
        widen_lifetime(local, !options->optimize);
        choose_home(local);
        if (is_parameter(local) && local->type->varies)
            keep_varying_parameter(local);
        else if (local->home == IN_FRAME && local->block->scope)
            refuse_varying_loan(local);
        if (local->home != IN_PLACE)
            place(frame, local, (unsigned)i);
    }
}
