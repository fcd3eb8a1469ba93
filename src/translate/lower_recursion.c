/* lower_recursion.c: a frameless task that awaits itself, once it has frames.
 *
 * A recursion that has just been resumed is likely to suspend again, and then each frameless call
 * would only go down in order to come back and make its frame. So such a step is eager: it makes
 * the child's frame first, and jumps to its own top with that. A finished child jumps back into its
 * parent. The first child that finishes without having waited ends the eagerness.
 *
 *     co__start:  ...
 *         <make the child, save, link>; if (co__is_eager) { co__f = co__child; goto co__start; }
 *         ...
 *     co__arrive_2:  <restore>; value = co__out.co__value;
 *         ...
 *     co__returned:  switch (<the parent's point>) { case 2: <free>; goto co__arrive_2; } */
#include "translate/lowering.h"

/* With the wrong number of arguments, the compiler's message must not count ours. */
bool is_recursion(const Symbol *callee, const Node *call)
{
    const Node *argument = call->a->sibling;
    const Symbol *parameter = callee->type->parameters;
    for (; argument && parameter; parameter = parameter->next)
        argument = argument->sibling;
    return callee == lowering.function->symbol && lowering.frameless &&
           lowering.options->optimize && !argument && !parameter;
}

/* Ours is the last argument, so that the compiler's messages number the user's rightly. */
void put_recursive_call(Node *call)
{
    say("%s__co_recur", lowering.name);
    copy_range(call, call->a->last + 1, call->last - 1, KEEP_ALL);
    put("%s&co__is_eager", call->a->sibling ? ", " : "");
    put_token(call->last);
}

void put_descent(void)
{
    put("if (__builtin_expect(co__is_eager, 1)) { co__f = (void *)co__child; goto co__start; }");
}

void put_arrival(const Suspension *suspension, const char *value, const Type *type)
{
    if (!lowering.climbs)
        lowering.climbs = new_code();
    put_into(lowering.climbs,
             "case %u: co__f = co__climb(&co__f->co__head, sizeof *co__f, __alignof__(*co__f));"
             "goto co__arrive_%u;",
             suspension->point, suspension->point);
    put("if (0) { co__arrive_%u:;", suspension->point);
    put_restore(suspension);
    if (value)
        put_move(value, "co__out.co__value", type);
    put("}");
}

void put_climb(void)
{
    if (!lowering.climbs)
        return;
    put("co__is_eager &= co__f->co__head.point != 0;");
    put("switch (co__point_of_parent(&co__f->co__head, &%s__co_type)) {%c default:; }",
        lowering.name, lowering.climbs);
}

void put_recursion_entry(void)
{
    const char *name = lowering.name;
    put(HELPER "struct %s__co_out %s__co_recur(", name, name);
    EACH_PARAMETER (parameter)
        put("%T %s, ", parameter->local, parameter->local->name);
    put("const _Bool *co__is_eager) { if (__builtin_expect(*co__is_eager, 1))");
    put("return (struct %s__co_out){.co__pending = co__unstarted(%s__co_new", name, name);
    put_arguments(NULL, STORED_ONES);
    put(", CO__RUNNING)}; return %s__co_call", name);
    put_arguments(NULL, ALL_OF_THEM);
    put("; }");
}
