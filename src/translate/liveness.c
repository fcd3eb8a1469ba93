/* liveness.c: walks a body in the order that its lowered form will run.
 *
 *     int a = f(), b = g();        a is live across point 1: it is used after it, since the
 *     use(b);                      other operands of an expression run after its awaits.
 *     sum = a + co_await h();      b is not. */
#include "translate/resolve.h"
#include "translate/timeline.h"
#include <string.h>

static void walk(Node *node);

static void walk_and_flush(Node *node)
{
    size_t mark = timeline.pending.count;
    walk(node);
    flush(mark);
}

/* Runs `visit` on a node that is, or holds, one full expression. */
static void as_full_expression(Node *node, void (*visit)(Node *))
{
    size_t mark = timeline.pending.count;
    unsigned start = timeline.statement_start;
    if (!timeline.postponed)
        timeline.statement_start = timeline.now;
    if (suspends(node))
        open_block();
    visit(node);
    flush(mark);
    if (suspends(node))
        close_block();
    timeline.statement_start = start;
}

static void full_expression(Node *node)
{
    if (node)
        as_full_expression(node, walk);
}

static void suspend(Node *node) { site_of(node)->suspension = new_suspension(node->token); }

/* A co_scope waits for its jobs before its own defers run, so each of those gets such a wait. */
static Suspension *join_before_cleanup(void)
{
    Token *scope = timeline.statement_block->scope;
    return scope ? new_suspension(scope) : NULL;
}

static Local *local_named(Node *node)
{
    return node->kind == N_NAME && node->symbol ? node->symbol->local : NULL;
}

static bool is_opaque(const Type *type)
{
    return type->kind == TY_ARRAY || type->kind == TY_UNKNOWN;
}

typedef enum Access { READ, WRITE, UPDATE, ESCAPE } Access;

static void access_variable(Local *local, Access access)
{
    mention(local);
    local->is_read |= access != WRITE;
    local->is_modified |= access != READ;
    local->escapes |= access == ESCAPE;
    if (local->is_initializing) {
        local->home = IN_FRAME;
        local->reason = "its own initializer uses it and awaits";
    }
}

static void access_place(Node *node, Access access);

static void access_literal(Node *node, Access access)
{
    walk(node->b);
    if (access != ESCAPE || timeline.function->kind == CO_NONE ||
        node->a->a->symbol->storage & IS_STATIC)
        return;
    Local *local = new_temporary(node, node->type, "a compound literal whose address is taken");
    site_of(node)->value = local;
    local->block = timeline.statement_block;
    local->first = timeline.statement_start;
    local->escapes = true;
}

static void walk_kind(Node *node);

/* Walks an expression that may designate an object, or a part of one. */
static void access_place(Node *node, Access access)
{
    if (local_named(node)) {
        access_variable(node->symbol->local, access);
    } else if (node->kind == N_PARENS || node->kind == N_PART) {
        access_place(node->a, access);
    } else if (node->kind == N_MEMBER && node->token[-1].kind == '.') {
        /* An array in a struct value lasts to the end of the full expression. */
        if (access == ESCAPE && !(node->a->flags & LVALUE) && timeline.function->kind != CO_NONE &&
            bare(node->a)->kind != N_MEMBER)
            wrap_in_place(node->a, N_TEMPORARY, node->a->type)->flags |= LVALUE;
        access_place(node->a, access);
    } else if (node->kind == N_INDEX && node->a->type->kind == TY_ARRAY) {
        each_child (child, node)
            child == node->a ? access_place(child, access) : walk(child);
    } else if (node->kind == N_LITERAL) {
        walk(node->a);
        access_literal(node, access);
    } else if (node->kind == N_CHOOSE) {
        walk(node->c);
        access_place(node->a, access);
        access_place(node->d, access);
    } else if (node->kind == N_GENERIC) {
        walk(node->a);
        for (Node *each = node->a->sibling; each; each = each->sibling)
            access_place(each->b, access);
    } else {
        walk_kind(node);
    }
}

/* Lowering puts the awaits of an initializer above its declaration, where the name is unknown. */
static void walk_unevaluated(Node *node, bool is_inspected)
{
    Local *local = local_named(node);
    if (local && is_inspected)
        access_variable(local, READ);
    if (local && local->is_initializing && !local->symbol->is_erased)
        node->flags |= UNDECLARED_YET;
    if (local && local->symbol->is_parameter)
        local->is_used = true;
    if (node->kind == N_SELF)
        timeline.frame->uses_self = true;
    each_child (child, node)
        walk_unevaluated(child, is_inspected);
}

static void walk(Node *node)
{
    if (!node)
        return;
    if (node->flags & UNEVALUATED)
        walk_unevaluated(node, node->flags & INSPECTED);
    else if (node->kind < N_TYPE_NAME)
        access_place(node, is_opaque(node->type) ? ESCAPE : READ);
    else
        walk_kind(node);
}

static void walk_children(Node *node)
{
    each_child (child, node)
        walk(child);
}

static bool needs_result(const Node *node)
{
    return node->type->kind != TY_VOID &&
           !(node->flags & DISCARDED && node->type->kind == TY_UNKNOWN &&
             node->kind == N_BLOCK_VALUE);
}

/* Whatever held the task or sequence is set to null. */
static void take_over(Node *operand) { access_place(operand, UPDATE); }

static void walk_await(Node *node)
{
    size_t mark = timeline.pending.count;
    if (node->flags & BY_ADDRESS)
        access_place(node->a, ESCAPE);
    else if (node->kind != N_YIELD && coroutine_kind(node->a->type))
        take_over(node->a);
    else
        walk(node->a);
    flush(mark);
    suspend(node);

    Symbol *callee = node->kind == N_AWAIT && !node->awaiter ? called_function(node->a) : NULL;
    if (callee)
        callee->is_awaited = true;
    timeline.frame->delegates |= node->kind == N_YIELD_FROM;
    if (node->kind == N_AWAIT && node->awaiter && !(node->flags & BY_ADDRESS)) {
        Local *awaiter =
            new_temporary(node, &unknown_type, "an awaiter in an expression that awaits again");
        awaiter->type_name = node->awaiter->spelling;
        awaiter->escapes = !(node->flags & JOINS);
        node->site->holder = awaiter;
    }
    if (needs_result(node))
        node->site->value = new_result(node, node->type);
}

static void walk_branching(Node *node)
{
    Node *first = node->b, *second = node->kind == N_CONDITIONAL ? node->c : NULL;
    if (!suspends(first) && !suspends(second)) {
        walk_children(node);
        return;
    }
    walk_and_flush(node->a);
    if (node->kind != N_COMMA)
        site_of(node)->value = new_result(node->a, first ? &int_type : value_type(node->a->type));
    walk(first);
    walk(second);
}

static void walk_block_value(Node *node)
{
    timeline.postponed += !suspends(node);
    walk(node->a);
    timeline.postponed -= !suspends(node);
    bool is_rebuilt = suspends(node) || node->flags & HAS_CLEANUP;
    if (is_rebuilt && node->b && needs_result(node))
        site_of(node)->value =
            suspends(node) ? new_result(node, node->type) : new_temporary(node, node->type, NULL);
}

static void declare_variable(Node *declarator, bool has_value)
{
    Local *local = declarator->symbol->local;
    local->declared = local->first = timeline.now;
    local->is_used = has_value;
    if (declarator->flags & DEFERS_CLEANUP) {
        local->is_used = local->is_read = true;
        keep_through(local, local->block);
        local->join = join_before_cleanup();
    }
}

/* Its slot is a void pointer, and the sizes are kept beside it to give each use its type again. */
static void walk_erased_declarator(Node *declarator)
{
    each_child (child, declarator) {
        if (child->first[-1].kind != '[' || child->kind >= N_TYPE_NAME || is_constant(child)) {
            walk(child);
            continue;
        }
        walk_and_flush(wrap_in_place(child, N_BOUND, &some_number_type)->a);
        Local *bound = new_temporary(child, child->type, "the size of a variable-length array");
        bound->type_name = "long long";
        bound->block = bound->lasts_through = timeline.statement_block;
        site_of(child)->value = bound;
    }
}

static void walk_sizes_and_initializer(Node *declarator)
{
    as_full_expression(declarator,
                       declarator->symbol->is_erased ? walk_erased_declarator : walk_children);
}

static void walk_declarator(Node *node)
{
    Symbol *symbol = node->symbol;
    if (!is_automatic(symbol) || !symbol->name) {
        walk_children(node);
        return;
    }
    Local *local = new_variable(symbol, node);
    local->is_initializing = suspends(node);
    walk_sizes_and_initializer(node);
    local->is_initializing = false;
    declare_variable(node, node->a);
}

/* Array bounds are evaluated in specifiers and typedefs too, outside any full expression. Those in
 * the specifiers come after the awaits of the first declarator. */
static void walk_declaration(Node *declaration)
{
    size_t mark = timeline.pending.count;
    each_child (part, declaration) {
        walk(part);
        if (part != declaration->a || !part->sibling)
            flush(mark);
    }
}

static void declare_given(Node *declaration)
{
    if (declaration) {
        size_t mark = timeline.pending.count;
        walk(declaration->a);
        walk_sizes_and_initializer(declaration->b);
        flush(mark);
        new_variable(declaration->b->symbol, declaration->b);
        declare_variable(declaration->b, true);
    }
}

static void walk_block(Node *node)
{
    Block *outer = open_statement_block();
    walk_children(node);
    close_statement_block(outer);
}

static void walk_loop(Node *node)
{
    Block *outer = open_statement_block();
    walk(node->a);
    Block *header = open_loop();
    full_expression(node->b);
    full_expression(node->c);
    walk(node->d);
    close_loop(header);
    close_statement_block(outer);
}

static Function *generator_to_inline(Node *operand)
{
    Symbol *callee = timeline.options->frameless ? called_function(operand) : NULL;
    Function *generator = callee ? callee->definition : NULL;
    if (!generator || generator->kind != CO_GENERATOR || callee->is_pinned ||
        !callee->type->has_prototype)
        return NULL;
    Frame *frame = generator->frame;
    if (frame->delegates || frame->has_one_body || frame->weight > INLINE_WEIGHT ||
        frame->uses_self || frame->has_varying_parameter)
        return NULL;
    frame->is_inlined = true;
    timeline.frame->weight += 2 * frame->weight;
    return generator;
}

static void walk_foreach(Node *node)
{
    Block *outer = open_statement_block();
    Site *site = site_of(node);
    as_full_expression(node->b, take_over);
    site->value =
        new_temporary(node, new_type(TY_POINTER, &void_type), "the sequence of a co_foreach");
    keep_through(site->value, timeline.block);
    if ((site->inlined = generator_to_inline(node->b))) {
        site->holder = new_temporary(node, &unknown_type, "the frame of a co_foreach's generator");
        site->holder->escapes = true;
        const char *frame = textf("struct %s__co_frame", site->inlined->symbol->name->text);
        site->value->type_name = textf("%s *", frame);
        site->holder->type_name = textf("%s__co_room", site->inlined->symbol->name->text);
    } else {
        site->value->type_name = "struct co__sequence *";
        if (node->awaiter || suspends(node->d)) {
            site->handover = new_suspension(node->token);
            site->handover->purpose = "co_destroy, while it ends the loop's sequence";
        }
    }
    Block *header = open_loop();
    if (node->awaiter)
        suspend(node);
    declare_given(node->a);
    walk(node->d);
    close_loop(header);
    close_statement_block(outer);
}

/* The wait for a scope's jobs can follow any part of its block, so the block counts as a loop. */
static void walk_scope(Node *node)
{
    Block *outer = open_loop();
    timeline.frame->has_scope = true;
    Local *scope = site_of(node)->holder =
        new_temporary(node, &unknown_type, "the state of a co_scope");
    scope->type_name = "struct co_scope_state";
    scope->home = IN_FRAME;
    suspend(node);
    timeline.block->scope = node->token;
    Local *name = new_variable(node->symbol, node);
    name->is_used = true;
    name->type_name = "struct co_scope_state *";
    walk_children(node->d);
    close_loop(outer);
}

static void walk_defer(Node *node)
{
    if (timeline.defer_block) {
        walk(node->d);
        return;
    }
    timeline.defer_block = timeline.statement_block;
    timeline.defer_start = node->first;
    walk(node->d);
    timeline.defer_block = NULL;
    site_of(node)->suspension = join_before_cleanup();
}

static void walk_try(Node *node)
{
    walk(node->a);
    Block *outer = open_statement_block();
    declare_given(node->b);
    walk(node->c);
    close_statement_block(outer);
}

static void walk_asm(Node *node)
{
    timeline.frame->has_one_body = true;
    each_child (operand, node)
        if (operand->kind != N_GOTO)
            access_place(operand, is_opaque(operand->type) ? ESCAPE : UPDATE);
}

static void walk_assignment(Node *node)
{
    Access access = node->token->kind == '=' ? WRITE : UPDATE;
    bool is_variable = local_named(node->a);
    if (!is_variable)
        access_place(node->a, access);
    walk(node->b);
    if (is_variable)
        access_place(node->a, access);
}

static void walk_kind(Node *node)
{
    switch (node->kind) {
    case N_ADDRESS: access_place(node->a, ESCAPE); break;
    case N_STEP: access_place(node->a, UPDATE); break;
    case N_ASSIGN: walk_assignment(node); break;
    case N_LOGICAL:
    case N_CONDITIONAL:
    case N_COMMA: walk_branching(node); break;
    case N_BLOCK_VALUE: walk_block_value(node); break;
    case N_AWAIT:
    case N_YIELD:
    case N_YIELD_FROM: walk_await(node); break;
    case N_HOOK: (node->flags & BY_ADDRESS) ? access_place(node->a, ESCAPE) : walk(node->a); break;
    case N_TEMPORARY:
        walk(node->a);
        site_of(node)->value =
            new_temporary(node->a, node->type, "a temporary whose address is taken");
        node->site->value->escapes = timeline.block != timeline.statement_block;
        break;
    case N_SELF: timeline.frame->uses_self = true; break;
    case N_LABEL_ADDRESS:
        timeline.frame->has_label_addresses = timeline.frame->has_one_body = true;
        break;
    case N_DECLARATION: walk_declaration(node); break;
    case N_DECLARATOR: walk_declarator(node); break;
    case N_BLOCK: walk_block(node); break;
    case N_IF:
    case N_SWITCH:
        full_expression(node->a);
        for (Node *branch = node->a->sibling; branch; branch = branch->sibling)
            walk(branch);
        break;
    case N_WHILE:
    case N_DO:
    case N_FOR: walk_loop(node); break;
    case N_EXPRESSION:
    case N_COMPUTED_GOTO:
    case N_RETURN:
    case N_CO_RETURN:
    case N_THROW: full_expression(node->a); break;
    case N_LABEL:
        timeline.labels++;
        timeline.back_labels += node->label->jumped_back_to || node->label->address_taken;
        break;
    case N_ASM: as_full_expression(node, walk_asm); break;
    case N_TRY: walk_try(node); break;
    case N_DEFER: walk_defer(node); break;
    case N_FOREACH: walk_foreach(node); break;
    case N_SCOPE: walk_scope(node); break;
    case N_NESTED_FUNCTION: break;
    default: walk_children(node); break;
    }
}

static void mention_owned_parameters(void)
{
    for (Symbol *parameter = timeline.function->parameters; parameter; parameter = parameter->next)
        if (is_owned(parameter))
            access_variable(parameter->local, READ);
    flush(0);
}

void find_lifetimes(Function *function, const struct translate_options *options)
{
    memset(&timeline, 0, sizeof timeline);
    timeline.function = function;
    timeline.options = options;
    timeline.frame = function->frame = NEW(Frame);
    timeline.frame->weight = (size_t)(function->body->last - function->body->first);
    open_statement_block();
    timeline.frame->outermost = timeline.block;
    for (Symbol *parameter = function->parameters; parameter; parameter = parameter->next) {
        new_variable(parameter, parameter->declarator);
        if (parameter->type->varies && function->kind != CO_NONE) {
            timeline.frame->has_varying_parameter = true;
            walk_children(parameter->declarator);
        }
    }
    full_expression(function->initial);
    if (function->kind != CO_NONE)
        mention_owned_parameters();
    walk(function->body);
    close_block();

    /* The body's locals have ended by the final suspension. */
    timeline.block = timeline.frame->outermost;
    full_expression(function->final);
}
