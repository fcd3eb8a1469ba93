/* lower_statement.c: blocks, branches, returns, throws and catches. */
#include "translate/lowering.h"

/* False only if control surely cannot run off its end. */
static bool may_complete(const Node *node)
{
    const Node *last = node->child;
    switch (node->kind) {
    case N_GOTO:
    case N_COMPUTED_GOTO:
    case N_BREAK:
    case N_CONTINUE:
    case N_RETURN:
    case N_CO_RETURN:
    case N_THROW: return false;
    case N_IF: return !node->c || may_complete(node->b) || may_complete(node->c);
    case N_BLOCK:
        while (last && last->sibling)
            last = last->sibling;
        return !last || may_complete(last);
    default: return true;
    }
}

static void put_final_value(Node *statement, Local *value)
{
    lowering.at = statement->first;
    put_directives(statement->first, statement->first);
    put("{");
    put_prelude(statement->a);
    if (value)
        put_assignment(lvalue_of(value), value->type, slot_type_name_of(value),
                       code_of("%n", statement->a));
    else
        say("(void)(%n);", statement->a);
    put("}");
}

static void lower_defer(Node *defer, Token *scope_end)
{
    lowering.at = defer->token;
    put_directives(defer->first, defer->first);
    begin_cleanup();
    put("%n", defer->d);
    end_cleanup(defer->last + 1, scope_end, defer->site ? defer->site->suspension : NULL);
}

bool put_items(Node *block, const Node *gives_value, Local *value)
{
    each_child (item, block) {
        if (item == gives_value && (value || suspends(item) || block->flags & HAS_CLEANUP))
            put_final_value(item, value);
        else if (item->kind == N_DEFER)
            lower_defer(item, block->last);
        else if (item->kind == N_DECLARATION)
            lower_declaration(item, block->last);
        else
            put_node(item);
    }
    lowering.at = block->last;
    put_directives(block->last, block->last);
    return may_complete(block);
}

/* Falling off the end of a coroutine is `co_return;`. */
static void put_implicit_return(void)
{
    const Function *function = lowering.function;
    const Promise *promise = function->promise;
    if (promise && promise->return_void)
        put("%s(&co__f->co__promise);", promise->return_void->name->text);
    else if (promise || (function->kind == CO_TASK && function->carried->kind != TY_VOID))
        put("co__fatal(%s \"%s ended without co_return, but owes a value\");",
            quoted_file_name(lowering.at, textf(":%u: ", lowering.at->line)), lowering.name);
    put_jump(lowering.returned);
}

void lower_block(Node *block, const Node *gives_value, Local *value)
{
    Token *outer = lowering.at;
    size_t depth = cleanup_depth(), views = view_depth();
    bool has_braces = !(block->flags & NO_BRACES);
    lowering.at = block->first;
    Code *opening = put_gap();
    has_braces ? put_token(block->first) : put("{");
    bool completes = put_items(block, gives_value, value);
    if (completes && block == lowering.function->body && lowering.function->kind != CO_NONE) {
        put_implicit_return();
        completes = false;
    }
    Target *end = close_cleanups(depth, completes);
    close_views(views);
    has_braces ? put_token(block->last) : put("}");
    if (end) {
        put_target(end);
        put("}");
        lowering.at = block->first;
        put_into(opening, "{");
    }
    lowering.at = outer;
}

static void put_discarded(Node *expression)
{
    NodeKind kind = bare(expression)->kind;
    if (kind != N_AWAIT && kind != N_YIELD && kind != N_YIELD_FROM)
        say(kind == N_ASSIGN || kind == N_CALL ? "%n;" : "(void)(%n);", expression);
}

void put_expression_statement(Node *expression)
{
    if (!suspends(expression)) {
        say("%n;", expression);
        return;
    }
    put("{");
    put_prelude(expression);
    put_discarded(expression);
    put("}");
}

static void lower_co_return(Node *node)
{
    Function *function = lowering.function;
    put("{");
    put_prelude(node->a);
    if (node->a && function->kind == CO_TASK && function->carried->kind != TY_VOID)
        put_assignment(lowering.frameless ? "co__out.co__value" : "co__f->co__value",
                       function->carried, value_type_of(function->symbol), code_of("%n", node->a));
    else if (node->a)
        say("%n;", node->a);
    if (node->b)
        put("%n;", node->b);
    put_jump(lowering.returned);
    put("}");
}

static bool lower_return(Node *node)
{
    if (!cleanup_depth() || lowering.in_nested_function)
        return false;
    Node *declarator = lowering.function->declarator;
    Type *type = declarator->type->base;
    put("{");
    if (node->a && type->kind != TY_VOID) {
        if (!lowering.return_type)
            lowering.return_type = lift_return_type(declarator);
        put_assignment("co__value", type, lowering.return_type, code_of("%n", node->a));
    } else if (node->a) {
        say("%n;", node->a);
    }
    put_jump(lowering.returned);
    put("}");
    return true;
}

static void lower_throw(Node *node)
{
    put("{");
    put_prelude(node->a);
    put_throw(said("(%n)", node->a));
    put("}");
}

static void lower_try(Node *node)
{
    Target *outer = lowering.handler, *handler = new_target("catch");
    put("{");
    lowering.handler = handler;
    put("%n", node->a);
    lowering.handler = outer;

    lowering.at = node->a->last + 1;
    size_t depth = cleanup_depth();
    put("if (0) {");
    put_target(handler);
    if (node->b)
        lower_given_variable(node->b, code_of("%s.code", thrown_variable()), node->last);
    put("%s.code = 0; %n", thrown_variable(), node->c);
    lowering.at = node->last;
    Target *end = close_cleanups(depth, true);
    put("}");
    put_target(end);
    put("}");
}

static bool lower_break(Node *node)
{
    Site *site = node->target->site;
    Target *target = !site ? NULL : node->kind == N_BREAK ? site->breaks : site->continues;
    bool is_direct =
        !target || (target->depth == cleanup_depth() && !(node->flags & IN_LOOP_HEADER) &&
                    !(node->kind == N_CONTINUE && site->is_rebuilt));
    if (!is_direct)
        put_jump(target);
    return !is_direct;
}

static void lower_switch(Node *node)
{
    Target *breaks = site_of(node)->breaks = new_target("break");
    put("{");
    put_prelude(node->a);
    copy_node(node);
    lowering.at = node->last;
    put_target(breaks);
    put("}");
}

/* For a statement whose only suspensions, outside its substatements, are in `head`. */
static bool lower_with_head(Node *node, Node *head)
{
    if (!suspends(head))
        return false;
    put("{");
    put_prelude(head);
    copy_node(node);
    lowering.at = node->last;
    put("}");
    return true;
}

static void lower_nested_function(Node *node)
{
    bool outer = lowering.in_nested_function;
    lowering.in_nested_function = true;
    copy_node(node);
    lowering.in_nested_function = outer;
}

static bool put_by_kind(Node *node)
{
    switch (node->kind) {
    case N_EXPRESSION:
        if (suspends(node))
            put_expression_statement(node->a);
        return suspends(node);
    case N_IF:
    case N_COMPUTED_GOTO: return lower_with_head(node, node->a);
    case N_ASM: return lower_with_head(node, node);
    case N_BREAK:
    case N_CONTINUE: return lower_break(node);
    case N_GOTO: return node->token->kind == T_GOTO && put_goto(node->label);
    case N_RETURN: return lower_return(node);
    case N_SWITCH:
        if (!suspends(node->a) && !(node->flags & HAS_CLEANUP))
            return false;
        lower_switch(node);
        break;
    case N_BLOCK: lower_block(node, NULL, NULL); break;
    case N_CO_RETURN: lower_co_return(node); break;
    case N_THROW: lower_throw(node); break;
    case N_TRY: lower_try(node); break;
    case N_SCOPE: lower_scope(node); break;
    case N_NESTED_FUNCTION: lower_nested_function(node); break;
    default: return false;
    }
    return true;
}

bool put_statement(Node *node)
{
    if (node->kind == N_DECLARATOR)
        return put_renamed_declarator(node);
    if (lowering.mode == FILE_SCOPE || node->kind < N_NESTED_FUNCTION)
        return false;
    /* A loop's pragmas must stay next to its keyword; any other statement's go before its prelude.
     */
    if (is_loop(node)) {
        node->kind == N_FOREACH ? lower_foreach(node) : lower_loop(node);
        return true;
    }
    if (node->first->after_directive)
        put_directives(node->first, node->first);
    return put_by_kind(node);
}
