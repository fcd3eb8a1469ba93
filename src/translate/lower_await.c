/* lower_await.c: the code of each kind of suspension.
 *
 * A task is run as a nested call, and linked to its parent only if it does not finish. If its
 * function is in this file and needs no frame to start, it is called with no frame at all.
 * An awaiter's await_suspend is left for the trampoline, which reaches it through a small table,
 * unless it is a simple one and nothing stands between this step and the trampoline. */
#include "translate/lowering.h"

#define HEAD "&co__f->co__head"

static bool is_private_variable(Node *node)
{
    return node->kind == N_NAME && node->symbol && node->symbol->local &&
           !node->symbol->local->escapes;
}

void put_take_over(Node *operand)
{
    Node *place = bare(operand);
    bool clears =
        place->flags & LVALUE && place->kind != N_LITERAL && !(place->type->qualifiers & Q_CONST);
    /* Others may still cancel a job through its variable while we wait for it. */
    if (coroutine_kind(operand->type) == CO_JOB)
        clears &= is_private_variable(place);
    if (!clears)
        put("co__child = (void *)(%n);", operand);
    else if (place->kind == N_NAME)
        put("co__child = (void *)(%n); %n = 0;", operand, place);
    else
        put("{ __auto_type co__owner = &(%n); co__child = (void *)*co__owner; *co__owner = 0; }",
            operand);
}

/* Takes the result of the finished task in co__child, or throws what it threw, and frees it.
 * `maker` is the function that made it, if that is certain. */
static void put_take_result(Local *value, const char *place, const Symbol *maker)
{
    const char *type = value ? slot_type_name_of(value) : "char";
    put("if (!(co__given = %h(co__child, __alignof__(%s), &%s)))", "outcome", type,
        thrown_variable());
    put_rethrow();
    if (value)
        put_move(place, textf("(*(%s *)co__given)", type), value->type);
    if (maker && maker->definition && maker->definition->frame->is_laid_out &&
        lowering.options->optimize && !is_large(lowering.frame))
        put("co__frame_free(co__child, sizeof(struct %s__co_frame), __alignof__(struct "
            "%s__co_frame));",
            maker->name->text, maker->name->text);
    else
        put("%h(co__child);", "release");
}

static void put_link_child(const Suspension *suspension)
{
    put_save(suspension, code_of("co__drop(co__child);"));
    put("%h(" HEAD ", %u, co__child);", "await_child", suspension->point);
}

static void put_wait_for_child(const Suspension *suspension, const char *leaf)
{
    put_leave(leaf);
    put_resumption(suspension, NULL);
    put("co__child = co__f->co__head.wait.child;");
}

static void lower_task_await(Node *node)
{
    Local *value = node->site->value;
    put_take_over(node->a);
    if (lowering.options->optimize)
        put("co__leaf = %h(co__child);", "enter");
    else
        put("co__leaf = co__entry_of(co__child)(co__child);");
    put("if (co__child->status != CO__DONE) {");
    put_link_child(node->site->suspension);
    put_wait_for_child(node->site->suspension, "co__leaf");
    put("}");
    /* The linker may replace any other function. */
    Symbol *callee = called_function(node->a);
    bool is_certain = callee && callee->storage & IS_STATIC && !callee->is_pinned;
    put_take_result(value, value ? lvalue_of(value) : NULL, is_certain ? callee : NULL);
}

static void lower_direct_await(Node *node, Symbol *callee)
{
    Local *value = node->site->value;
    const Suspension *suspension = node->site->suspension;
    Node *call = bare(node->a);
    const char *name = callee->name->text, *out = textf("co__call_%u", suspension->point);
    const char *result = value ? textf("%s.co__value", out) : NULL;
    bool recurs = is_recursion(callee, call);
    note_direct_call(callee);
    put("(void)%n; struct %s__co_out %s = ", call->a, name, out);
    if (recurs) {
        put_recursive_call(call);
    } else {
        say("%s__co_call", name);
        copy_range(call, call->a->last + 1, call->last, KEEP_ALL);
    }
    put("; if (__builtin_expect(%s.co__pending != 0, 0)) { co__child = %s.co__pending;", out, out);
    put("if (co__has_thrown(co__child, &%s))", thrown_variable());
    put_rethrow();
    put_link_child(suspension);
    if (recurs)
        put_descent();
    put_wait_for_child(suspension, NULL);
    put_take_result(value, result, callee);
    if (recurs)
        put_arrival(suspension, result, value ? value->type : NULL);
    put("}");
    if (value)
        put_move(lvalue_of(value), result, value->type);
}

static void put_suspend_thunk(const Awaiter *awaiter, const char *table)
{
    const Type *result = awaiter->suspend->type->base;
    const char *call = textf("%s(co__self, co__h)", awaiter->suspend->name->text);
    put("static __inline__ struct co__frame *%s_suspend(void *co__self, struct co__frame *co__h) {",
        table);
    if (result->kind == TY_VOID)
        put("%s; return 0; }", call);
    else if (result->kind == TY_POINTER)
        put("return %s; }", call);
    else
        put("return %s ? 0 : co__not_suspended(co__h); }", call);
}

static const char *table_of(Awaiter *awaiter)
{
    if (awaiter->table)
        return awaiter->table;
    const char *table = awaiter->table = textf("%s__co_hooks", awaiter->name);
    Code *outer = divert(lowering.preamble);
    put_suspend_thunk(awaiter, table);
    if (awaiter->cancel)
        put("static void %s_cancel(void *co__self) { %s(co__self); }", table,
            awaiter->cancel->name->text);
    put("static const struct co__awaiter %s = {%s_suspend, %s, %s};", table, table,
        awaiter->cancel ? textf("%s_cancel", table) : "0",
        awaiter->suspend->type->base->kind == TY_POINTER ? "0" : "1");
    divert(outer);
    return table;
}

/* One temporary awaiter at a time can be in use, unless it has a slot of its own. */
static const char *shared_slot(Awaiter *awaiter)
{
    if (awaiter->in_frame_of != lowering.function)
        put_into(lowering.awaiters, "%s %s;", awaiter->spelling, awaiter->name);
    awaiter->in_frame_of = lowering.function;
    lowering.frame->moves_awaiters = true;
    return textf("co__f->co__awaiters.%s", awaiter->name);
}

static Code *call_of(const Symbol *hook, const char *self)
{
    return hook ? code_of("%s(%s)", hook->name->text, self) : NULL;
}

static void put_await_resume(const Wait *wait, const char *self)
{
    const Awaiter *awaiter = wait->awaiter;
    if (awaiter->error) {
        put("{ int co__code = %c; if (__builtin_expect(co__code != 0, 0))",
            call_of(awaiter->error, self));
        put_throw(code_of("co__code"));
        put("}");
    }
    if (!wait->result)
        put("%c;", call_of(awaiter->resume, self));
    else
        put_assignment(wait->result, wait->result_type, wait->result_type_name,
                       call_of(awaiter->resume, self));
}

static Code *on_destruction(const Awaiter *awaiter, const char *self)
{
    if (!awaiter->abandon && !awaiter->discard)
        return NULL;
    return code_of("if (co__is_unhooked(&co__f->co__head)) {%c;} else {%c;}",
                   call_of(awaiter->discard, self), call_of(awaiter->abandon, self));
}

/* A sequence is always stepped as a nested call. Debuggers follow only the trampoline's way. */
static bool may_suspend_in_place(const Wait *wait)
{
    CoroutineKind kind = lowering.function->kind;
    return lowering.options->optimize && !is_large(lowering.frame) && kind != CO_GENERATOR &&
           kind != CO_STREAM && !wait->is_final && !wait->awaiter->cancel &&
           wait->awaiter->suspend->type->base->kind == TY_VOID;
}

static void put_suspension(const Wait *wait, const char *self)
{
    put("%h(" HEAD ", %u, %s, &%s);", "suspend", wait->suspension->point, self,
        table_of(wait->awaiter));
    if (wait->is_final)
        put("co__f->co__head.status = CO__FINISHING;");
    if (may_suspend_in_place(wait)) {
        put("if (__builtin_expect(co__is_outermost, 1) && co__suspends_in_place(" HEAD ")) {");
        put("%s_suspend(%s, " HEAD ");", table_of(wait->awaiter), self);
        put_let_go();
        put("}");
    }
    put_leave(HEAD);
}

void put_wait(const Wait *wait)
{
    Awaiter *awaiter = wait->awaiter;
    const char *type = name_for_spelling(awaiter->spelling);
    const char *local = textf("co__awaiter_%u", wait->suspension->point);
    /* Where it is before the suspension, and from then on. */
    const char *before = textf("&%s", local), *after;
    bool moves = false;
    wait->suspension->awaiter = awaiter->name;
    if (wait->in_place) {
        put("%s *%s = (void *)&(%c);", type, local, wait->operand);
        before = local;
        after = textf("(%s *)co__f->co__head.wait.awaiter", type);
    } else if (wait->holder && wait->holder->home == IN_FRAME) {
        put("%s %s = %c;", type, local, wait->operand);
        before = after = textf("&%s", wait->holder->slot);
        put_move(wait->holder->slot, local, awaiter->type);
    } else {
        put("%s %s = %c;", type, local, wait->operand);
        after = textf("&%s", shared_slot(awaiter));
        moves = true;
    }

    put("if (%c) {", call_of(awaiter->ready, before));
    put_await_resume(wait, before);
    put("} else {");
    put_save(wait->suspension, code_of("%c;", call_of(awaiter->discard, before)));
    if (moves)
        put_move(shared_slot(awaiter), local, awaiter->type);
    put_suspension(wait, moves ? after : before);
    put_resumption(wait->suspension, on_destruction(awaiter, after));
    if (awaiter->again) {
        put("if (%c) {", call_of(awaiter->again, after));
        put_suspension(wait, after);
        put("}");
    }
    put_await_resume(wait, after);
    put("}");
}

static void lower_awaiter_await(Node *node)
{
    Local *value = node->site->value;
    Wait wait = {.awaiter = node->awaiter,
                 .suspension = node->site->suspension,
                 .in_place = node->flags & BY_ADDRESS,
                 .is_final = node->flags & FINAL,
                 .holder = node->site->holder};
    if (node->flags & JOINS) {
        put_take_over(node->a);
        wait.operand = code_of("co__job_wait(co__child)");
        wait.result = "co__child";
        wait.result_type = &int_type;
        put_wait(&wait);
        put_take_result(value, value ? lvalue_of(value) : NULL, NULL);
        return;
    }
    wait.operand = code_of("(%n)", node->a);
    if (value) {
        wait.result = lvalue_of(value);
        wait.result_type = value->type;
        wait.result_type_name = slot_type_name_of(value);
    }
    put_wait(&wait);
}

static void lower_yield(Node *node)
{
    const Suspension *suspension = node->site->suspension;
    if (lowering.function->carried->kind == TY_VOID)
        say("(void)(%n);", node->a);
    else
        put_assignment("co__f->co__value", lowering.function->carried,
                       value_type_of(lowering.function->symbol), code_of("%n", node->a));
    put_save(suspension, NULL);
    put_scopes_paused();
    put("return %h(" HEAD ", %u);", "yield", suspension->point);
    put_resumption(suspension, NULL);
    put_scopes_continued();
}

static void lower_yield_from(Node *node)
{
    const Suspension *suspension = node->site->suspension;
    put_take_over(node->a);
    put("if (co__can_delegate(co__child)) {");
    put_save(suspension, NULL);
    put_scopes_paused();
    put("return co__delegate(" HEAD ", %u, co__child);", suspension->point);
    put_resumption(suspension, NULL);
    put_scopes_continued();
    put("co__child = co__f->co__head.wait.child; }");
    put_take_result(NULL, NULL, NULL);
}

void lower_suspension(Node *node)
{
    declare_temporary(node->site->value);
    Symbol *callee = called_function(node->a);
    if (node->kind == N_YIELD)
        lower_yield(node);
    else if (node->kind == N_YIELD_FROM)
        lower_yield_from(node);
    else if (node->awaiter)
        lower_awaiter_await(node);
    else if (callee && !is_large(lowering.frame) && can_call_directly(callee, node))
        lower_direct_await(node, callee);
    else
        lower_task_await(node);
}

/* An expression of the right type that is never run. It mentions the operand, as a call would. */
Code *phantom_of_suspension(Node *node)
{
    Local *value = node->site ? node->site->value : NULL;
    if (value && value->type_name)
        return code_of("((%s (*)(void))0)()", value->type_name);
    if (node->kind != N_AWAIT)
        return code_of("((void)(%n))", node->a);
    if (node->awaiter && !(node->flags & JOINS))
        return code_of("%s(((void)(%n), (void *)0))", node->awaiter->resume->name->text, node->a);
    return code_of("(**(%n))(0)", node->a);
}
