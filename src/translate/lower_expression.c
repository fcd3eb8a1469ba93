/* lower_expression.c: splits an expression into a prelude that suspends and a rest that does not.
 *
 *                                          co__1 = !!(ready); if (!co__1) goto skip;
 *     n += ready && co_await f();    =>    co__2 = <await f()>;
 *                                    skip: n += co__1 && co__2;
 *
 * The rest keeps all of the user's operators, so the compiler still works out every type and
 * conversion. The prelude is flat, with gotos for branches, so that its temporaries stay in scope.
 */
#include "translate/lowering.h"

enum { MAX_CLEARED_DEPTH = 16 };

/* A part of the current prelude that may not run. */
typedef struct Branch {
    const struct Branch *outer;
    Code *when_skipped;
} Branch;

static const Branch *innermost_branch;

static void hoist(Node *node);

const char *lvalue_of(const Local *local)
{
    return local->home == IN_FRAME ? local->slot : local->name;
}

void declare_temporary(Local *local)
{
    if (!local || local->home == IN_FRAME)
        return;
    put_into(lowering.temporaries, "%T %v;", local, local);
    /* It is never read if its branch is skipped, but gcc cannot always tell. */
    const Branch *branch = innermost_branch;
    for (int depth = 0; branch && depth < MAX_CLEARED_DEPTH; depth++, branch = branch->outer)
        put_into(branch->when_skipped, "__builtin_memset(&%v, 0, sizeof %v);", local, local);
}

/* gcc keeps a struct in registers only if it is assigned, but not every struct can be. */
void put_move(const char *to, const char *from, const Type *type)
{
    if (is_assignable(type) && !(type->qualifiers & (Q_CONST | Q_ATOMIC)))
        put("%s = %s;", to, from);
    else
        put("__builtin_memcpy((void *)&%s, (const void *)&%s, sizeof %s);", to, from, to);
}

void put_assignment(const char *place, const Type *type, const char *type_name, Code *value)
{
    if (is_assignable(type)) {
        say("%s = (%c);", place, value);
        return;
    }
    put("{");
    say("%s co__copy = (%c);", type_name, value);
    put("__builtin_memcpy((void *)&%s, &co__copy, sizeof co__copy); }", place);
}

/* Runs the suspensions in `node`, unless `skip` is true. */
static void hoist_unless(Code *skip, Node *node)
{
    if (!suspends(node))
        return;
    unsigned label = ++lowering.serial;
    Branch branch = {innermost_branch, new_code()};
    put("if (%c) {%c goto co__skip_%u; }", skip, branch.when_skipped, label);
    innermost_branch = &branch;
    hoist(node);
    innermost_branch = branch.outer;
    put("co__skip_%u:;", label);
}

static void hoist_branching(Node *node)
{
    Local *test = node->site->value;
    hoist(node->a);
    declare_temporary(test);
    if (node->b)
        say("%v = (%n) ? 1 : 0;", test, node->a);
    else
        put_assignment(lvalue_of(test), test->type, slot_type_name_of(test),
                       code_of("%n", node->a));
    hoist_unless(code_of(node->token->kind == T_OR ? "%v" : "!%v", test), node->b);
    if (node->kind == N_CONDITIONAL)
        hoist_unless(code_of("%v", test), node->c);
}

/* The compiler knows which association is chosen, so it is asked, in a constant condition. */
static void hoist_generic(Node *node)
{
    for (Node *wanted = node->a->sibling; wanted; wanted = wanted->sibling) {
        if (!suspends(wanted))
            continue;
        Code *skip = code_of("_Generic(%n", node->a);
        for (Node *each = node->a->sibling; each; each = each->sibling)
            put_into(skip, ", %c: %u", each->a ? code_of("%n", each->a) : code_of("default"),
                     each != wanted);
        put_into(skip, ")");
        hoist_unless(skip, wanted->b);
    }
}

static void hoist_by_kind(Node *node)
{
    bool branches = node->site && node->site->value;
    if (node->kind == N_AWAIT || node->kind == N_YIELD || node->kind == N_YIELD_FROM) {
        hoist(node->a);
        lower_suspension(node);
    } else if ((node->kind == N_LOGICAL || node->kind == N_CONDITIONAL) && branches) {
        hoist_branching(node);
    } else if (node->kind == N_COMMA && suspends(node->b)) {
        hoist(node->a);
        say("(void)(%n);", node->a);
        hoist(node->b);
    } else if (node->kind == N_GENERIC) {
        hoist_generic(node);
    } else if (node->kind == N_CHOOSE) {
        /* In an `if`, __builtin_constant_p would be decided later, and perhaps the other way. */
        hoist_unless(code_of("__builtin_choose_expr(%n, 0, 1)", node->c), node->a);
        hoist_unless(code_of("__builtin_choose_expr(%n, 1, 0)", node->c), node->d);
    } else if (node->kind == N_BLOCK_VALUE) {
        Local *value = site_of(node)->value;
        declare_temporary(value);
        lower_block(node->a, node->b, value);
    } else {
        each_child (child, node)
            hoist(child);
    }
}

static void hoist(Node *node)
{
    if (!suspends(node) || node->flags & UNEVALUATED)
        return;
    Token *outer = lowering.at;
    lowering.at = node->token;
    hoist_by_kind(node);
    lowering.at = outer;
}

void put_prelude(Node *node)
{
    if (!suspends(node))
        return;
    Code *outer = lowering.temporaries;
    const Branch *outer_branch = innermost_branch;
    lowering.temporaries = put_gap();
    innermost_branch = NULL;
    hoist(node);
    innermost_branch = outer_branch;
    lowering.temporaries = outer;
}

static bool put_name(Node *node)
{
    Symbol *symbol = node->symbol;
    Local *local = symbol ? symbol->local : NULL;
    if (symbol && symbol->kind == S_ENUMERATOR)
        put_enumerator(node);
    else if (symbol && (lowering.mode == FILE_SCOPE || node->flags & UNDECLARED_YET))
        put_phantom(node);
    else if (local && symbol->is_erased)
        put_erased_pointer(local);
    else if (local && local->home == SAVED && local->type->qualifiers & Q_CONST &&
             !local->type->varies)
        say("(*(%s *)&%s)", type_name_of(local),
            local->name); /* declared without it, to be restored */
    else if (local && lvalue_of(local) != symbol->name->text)
        say("%v", local);
    else
        return false;
    return true;
}

static void put_value(const Node *node)
{
    if (node->site && node->site->value)
        say("%v", node->site->value);
    else
        say("((void)0)");
}

static bool put_block_value(Node *node)
{
    if (lowering.mode == FILE_SCOPE || (lowering.mode == UNRUN && node->flags & HAS_KEYWORD)) {
        put("((void)0, %c)", node->b ? in_mode(FILE_SCOPE, node->b->a) : code_of("(void)0"));
    } else if (lowering.mode == TO_RUN && suspends(node)) {
        put_value(node);
    } else if (lowering.mode == TO_RUN && node->flags & HAS_CLEANUP) {
        Local *value = site_of(node)->value;
        put("__extension__({");
        if (value)
            put("%T %v;", value, value);
        lower_block(node->a, node->b, value);
        put("%s; })", value ? lvalue_of(value) : "(void)0");
    } else {
        return false;
    }
    return true;
}

static bool put_literal(Node *node)
{
    Local *local = node->site ? node->site->value : NULL;
    if (lowering.mode == FILE_SCOPE) {
        put("(*(%s *)0)", lift_literal_type(node));
    } else if (lowering.mode == TO_RUN && local && local->home == IN_FRAME) {
        bool has_records = local->type->kind == TY_ARRAY && local->type->base->kind == TY_RECORD;
        put("(*(%s *)%s((void *)&%v, (const void *)&", type_name_of(local),
            has_records && lowering.options->optimize ? "co__copy_records" : "__builtin_memcpy",
            local);
        copy_node(node);
        put(", sizeof %v))", local);
    } else {
        return false;
    }
    return true;
}

static void put_temporary(Node *node)
{
    Local *local = node->site ? node->site->value : NULL;
    if (lowering.mode == TO_RUN && local && local->home == IN_FRAME)
        put("(*(%T *)__builtin_memcpy((void *)&%v, (%T[1]){%n}, sizeof %v))", local, local, local,
            node->a, local);
    else
        put("(%n)", node->a);
}

static void put_hook_call(Node *node)
{
    /* An ordinary function calls only our adapters, which are static even if it is inline. */
    (lowering.function->kind == CO_NONE ? put : say)("%s(", node->hook);
    if (node->flags & ON_PROMISE)
        say(lowering.mode == FILE_SCOPE ? "(void *)0%s" : "&co__f->co__promise%s",
            node->a ? ", " : "");
    if (node->a && node->flags & BY_ADDRESS && lowering.mode != TO_RUN)
        put("((void)sizeof(%n), (void *)0)", node->a);
    else if (node->a)
        say(node->flags & BY_ADDRESS ? "&(%n)" : "(%n)", node->a);
    say(")");
}

/* What the generator threw is thrown here, where ordinary code would abort. */
static bool put_next(Node *node)
{
    if (lowering.mode != TO_RUN || !lowering.handler)
        return false;
    Node *sequence = node->a->sibling;
    put("__extension__({ (void)%n; struct co__sequence *co__read = %n;", node->a, sequence);
    put("int co__polled = co__generator_poll(co__read");
    copy_range(node, sequence->last + 1, node->last, KEEP_ALL);
    put("; if (co__polled == CO_FAILED) { co__failure(&co__read->frame, &%s);", thrown_variable());
    put_rethrow();
    put("} (_Bool)(co__polled == CO_ITEM); })");
    return true;
}

static bool put_rest_of_branching(Node *node)
{
    bool was_hoisted = node->kind == N_COMMA ? suspends(node->b) : node->site && node->site->value;
    if (lowering.mode != TO_RUN || !(was_hoisted || (node->kind == N_COMMA && suspends(node))))
        return false;
    was_hoisted ? put_value(node) : say("(void)(%n)", node->a);
    copy_range(node, node->a->last + 1, node->last, KEEP_ALL);
    return true;
}

bool put_expression(Node *node)
{
    switch (node->kind) {
    case N_NAME: return put_name(node);
    case N_BLOCK_VALUE: return put_block_value(node);
    case N_LITERAL: return put_literal(node);
    case N_NEXT: return put_next(node);
    case N_LOGICAL:
    case N_CONDITIONAL:
    case N_COMMA: return put_rest_of_branching(node);
    case N_AWAIT:
    case N_YIELD:
    case N_YIELD_FROM:
        if (lowering.mode == TO_RUN)
            put_value(node);
        else
            put("%c", phantom_of_suspension(node));
        return true;
    case N_BOUND: put_value(node); return true;
    case N_TYPEDEF_NAME: say(" %s", node->type_name); return true;
    case N_HOOK: put_hook_call(node); return true;
    case N_TEMPORARY: put_temporary(node); return true;
    case N_POINTEE: say("(*(%n))", node->a); return true;
    case N_SELF:
        say(lowering.mode == TO_RUN ? "(&co__f->co__head)" : "((struct co__frame *)0)");
        return true;
    case N_FUNC_NAME:
        if (lowering.function->kind == CO_NONE && lowering.mode != FILE_SCOPE)
            return false;
        say(node->last->kind == ')' ? "(&%s__co_name[0])" : "%s__co_name", lowering.name);
        lowering.names_itself = true;
        return true;
    case N_LABEL_ADDRESS:
        if (lowering.mode == FILE_SCOPE)
            put("((void *)0)");
        return lowering.mode == FILE_SCOPE;
    default: return false;
    }
}
