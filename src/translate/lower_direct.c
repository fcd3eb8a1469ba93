/* lower_direct.c: frameless entry, for a task whose call is the operand of an await.
 *
 * `fib__co_call` takes fib's arguments, runs its body with no frame, and returns a `fib__co_out`:
 * the value, or else a handle that is pending. Another file reaches it through a weak symbol, and
 * makes a task in the usual way if there is none. */
#include "translate/lowering.h"

/* Hidden, so that a call into another library stays an ordinary call that can be interposed. */
#define LINKED "__attribute__((__visibility__(\"hidden\"))) "
#define WEAKLY_LINKED "extern __attribute__((__weak__)) " LINKED

static bool has_weak_symbols(void) { return intern("CO__HAS_WEAK_SYMBOLS")->file_symbol; }

static bool is_inline(const Node *declarator)
{
    for (const Token *token = declarator->b->first; token <= declarator->b->last; token++)
        if (token->kind == T_INLINE)
            return true;
    return false;
}

static bool is_exported(const Function *function)
{
    return has_weak_symbols() && !(function->symbol->storage & IS_STATIC) &&
           !is_inline(function->declarator);
}

bool is_frameless(const Function *function)
{
    return function->kind == CO_TASK && !function->frame->needs_frame &&
           (function->symbol->is_awaited || is_exported(function));
}

/* Could the file that defines it have given it a direct entry? */
static bool may_be_exported(const Symbol *callee)
{
    const Type *type = callee->type, *carried = carried_type(type->base);
    if (!lowering.options->frameless || !has_weak_symbols() || callee->is_pinned ||
        callee->storage & IS_STATIC || callee->token->in_system_header || !type->has_prototype ||
        type->variadic || !callee->declarator->shape->suffix_first || is_inline(callee->declarator))
        return false;
    for (const Symbol *parameter = type->parameters; parameter; parameter = parameter->next)
        if (parameter->type->varies)
            return false;
    return carried->kind == TY_VOID || is_small(carried);
}

/* Such a caller passes vectors in another way than an import's helpers, which all callers share. */
static bool has_own_target(const Function *caller)
{
    return declared_attribute(caller->declarator, "target") ||
           declared_attribute(caller->symbol->declarator, "target");
}

bool can_call_directly(const Symbol *callee, const Node *call)
{
    if (callee->declarator->last >= call->first || coroutine_kind(callee->type->base) != CO_TASK)
        return false;
    bool is_coroutine = callee->definition && callee->definition->kind != CO_NONE;
    if (is_coroutine)
        return is_frameless(callee->definition);
    return may_be_exported(callee) && !has_own_target(lowering.function);
}

/* The prototype's parameters, under names of ours. */
static void put_numbered(Symbol *callee, bool with_types)
{
    unsigned count = 0;
    put("(");
    for (Symbol *parameter = callee->type->parameters; parameter; parameter = parameter->next) {
        put("%s%s co__%u", count ? ", " : "", with_types ? lift_symbol(parameter) : "", count);
        count++;
    }
    put(count || !with_types ? ")" : "void)");
}

/* Whether to inline this is left to the compiler: a copy at each await would triple its work. */
static void put_framed_call(Symbol *callee, bool has_value)
{
    const char *name = callee->name->text;
    put("static struct %s__co_out %s__co_framed", name, name);
    put_numbered(callee, true);
    put("{ struct %s__co_out co__out = {0}; co__out.co__pending = co__call_task((void *)%s", name,
        name);
    put_numbered(callee, false);
    if (has_value)
        put(", (void *)&co__out.co__value, sizeof co__out.co__value, __alignof__(%s));",
            value_type_of(callee));
    else
        put(", 0, 0, 1);");
    put("return co__out; }");
}

/* `__co_address` differs from the function's if the linker was asked to wrap it. */
static void put_import(Symbol *callee, bool has_value)
{
    const char *name = callee->name->text;
    put_framed_call(callee, has_value);
    put(WEAKLY_LINKED "void (*const %s__co_address)(void);", name);
    put(WEAKLY_LINKED "struct %s__co_out %s__co_entry", name, name);
    put_numbered(callee, true);
    put("; " HELPER "struct %s__co_out %s__co_call", name, name);
    put_numbered(callee, true);
    put("{ if (&%s__co_address && %s__co_address == (void (*)(void))%s) return %s__co_entry", name,
        name, name, name);
    put_numbered(callee, false);
    put("; return %s__co_framed", name);
    put_numbered(callee, false);
    put("; }");
}

/* A cycle of direct calls has one that does not lead up the file, and it is enough that the task
 * which makes that one watches the stack. */
void note_direct_call(Symbol *callee)
{
    const Function *definition = callee->definition;
    lowering.may_recur |=
        !definition || definition->first >= lowering.function->first || !is_frameless(definition);
    declare_direct_call(callee);
}

void declare_direct_call(Symbol *callee)
{
    if (callee->call_is_declared)
        return;
    callee->call_is_declared = true;
    const char *name = callee->name->text;
    bool has_value = carried_type(callee->type->base)->kind != TY_VOID;
    Code *outer = divert(lowering.preamble);
    begin_natural_packing();
    put("struct %s__co_out {", name);
    if (has_value)
        put("%s co__value;", value_type_of(callee));
    put("struct co__frame *co__pending; };");
    end_natural_packing();
    if (callee->definition && is_frameless(callee->definition)) {
        put("static __inline__ struct %s__co_out %s__co_call", name, name);
        put_numbered(callee, true);
        put(";");
    } else {
        put_import(callee, has_value);
    }
    divert(outer);
}

static void put_step(void)
{
    const char *name = lowering.name;
    put("static struct co__frame *%s__co_step(struct co__frame *co__h) {", name);
    put("if (!co__h) __builtin_unreachable(); return %s__co_body((void *)co__h", name);
    EACH_PARAMETER (parameter)
        put(", (%T){0}", parameter->local);
    put(").co__pending; }");
}

/* Where the C stack is too deep, the task gets a frame after all, for the trampoline to start. */
static void put_postponement(void)
{
    const char *name = lowering.name;
    put("static __attribute__((__noinline__, __cold__)) struct %s__co_out %s__co_later", name,
        name);
    put_parameters(NULL, STORED_ONES);
    put("{ return (struct %s__co_out){.co__pending = co__postpone(%s__co_new", name, name);
    put_arguments(NULL, STORED_ONES);
    put(")}; }");
}

static void put_call(void)
{
    const char *name = lowering.name;
    put("static __inline__ __attribute__((__unused__)) struct %s__co_out %s__co_call", name, name);
    put_parameters(NULL, ALL_OF_THEM);
    put("{");
    if (lowering.may_recur) {
        put("if (__builtin_expect(co__too_deep(), 0)) return %s__co_later", name);
        put_arguments(NULL, STORED_ONES);
        put(";");
    }
    put("return %s__co_body", name);
    put_arguments("0", ALL_OF_THEM);
    put("; }");
}

static void put_export(void)
{
    const char *name = lowering.name;
    put("extern " LINKED
        "__typeof__(%s__co_call) %s__co_entry __attribute__((__alias__(\"%s__co_call\")));",
        name, name, name);
    put(LINKED "void (*const %s__co_address)(void) = (void (*)(void))%s;", name, name);
}

void put_frameless_entries(void)
{
    put_step();
    if (lowering.may_recur)
        put_postponement();
    put_call();
    if (is_exported(lowering.function))
        put_export();
}
