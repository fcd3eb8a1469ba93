/* lower_frame.c: what surrounds a coroutine's body. For `fib` it writes:
 *
 *     struct fib__co_frame     the frame
 *     fib__co_type             its descriptor
 *     fib__co_new              makes a frame from the arguments
 *     fib                      the user's own function, which only calls that
 *     fib__co_step             the body, or for a frameless task a wrapper round fib__co_body
 *     fib__co_call             a frameless task's direct entry
 *     fib__co_in, _next, _end  a generator that co_foreach runs in place */
#include "translate/lowering.h"

#define EACH_PARAMETER(name)                                                                       \
    for (Symbol *name = lowering.function->parameters; name; name = name->next)

#define INLINED "__inline__ __attribute__((__always_inline__, __unused__)) "
#define HELPER "static " INLINED

/* Attributes that are about a function's code, and so belong on the function that holds it. */
#define CODE_ATTRIBUTES                                                                            \
    "target optimize optnone section hot cold no_sanitize no_sanitize_address no_sanitize_thread " \
    "no_sanitize_undefined no_instrument_function flatten no_stack_protector"

/* A larger generator is allocated even when it is inlined, to spare the stack. */
enum { MAX_ROOM = 4096 };

static void put_code_attributes(const Node *node)
{
    each_child (child, node)
        if (child->kind == N_ATTRIBUTE && is_one_of(attribute_name(child), CODE_ATTRIBUTES)) {
            put("__attribute__((");
            copy_range(child, child->token, child->last, KEEP_ALL);
            put(")) ");
        }
}

Code *function_attributes(void)
{
    Code *outer = divert(new_code());
    const Node *defining = lowering.function->declarator,
               *first = lowering.function->symbol->declarator;
    for (const Node *each = defining; each; each = each == first ? NULL : first) {
        put_code_attributes(each);
        put_code_attributes(each->b);
    }
    if (lowering.frame->has_label_addresses)
        put("__attribute__((__noinline__, __noclone__)) ");
    return divert(outer);
}

/* Types for a caller come from the first prototype, since the definition may be further down. */
const char *value_type_of(Function *function)
{
    if (!function->frame->value_type)
        function->frame->value_type = lift_carried_type(
            is_frameless(function) ? function->symbol->declarator : function->declarator);
    return function->frame->value_type;
}

void declare_direct_call(Function *callee)
{
    if (callee->frame->call_is_declared)
        return;
    callee->frame->call_is_declared = true;
    const char *name = callee->symbol->name->text;
    Code *outer = divert(lowering.preamble);
    put("struct %s__co_out {", name);
    if (callee->carried->kind != TY_VOID)
        put("%s co__value;", value_type_of(callee));
    put("struct co__frame *co__pending; };");
    put("static __inline__ struct %s__co_out %s__co_call(", name, name);
    Symbol *parameter = callee->symbol->type->parameters;
    for (put(parameter ? "" : "void"); parameter; parameter = parameter->next)
        put(parameter->next ? "%s, " : "%s", lift_symbol(parameter));
    put(");");
    divert(outer);
}

/* Each parameter that `wanted` allows, in `format`, which gets its Local twice. */
static void put_parameters(const char *first, const char *format, bool all)
{
    put("(%s", first ? first : "");
    bool any = first;
    EACH_PARAMETER(parameter)
    {
        Local *local = parameter->local;
        if (!all && local->home == IN_PLACE)
            continue;
        put(any ? ", " : "");
        any = true;
        put(format, format[1] == 'T' ? (void *)local : (void *)local->name, local->name);
    }
    put(any || format[1] != 'T' ? ")" : "void)");
}

static void put_stores(void)
{
    EACH_PARAMETER(parameter)
    if (parameter->local->home != IN_PLACE)
        put_move(parameter->local->slot, parameter->local->name, parameter->type);
}

static void put_argument_drops(void)
{
    EACH_PARAMETER(parameter)
    if (is_owned(parameter))
        put("co__drop((void *)%s);", parameter->local->name);
}

static void put_frame(Code *members)
{
    const Function *function = lowering.function;
    bool is_sequence = function->kind == CO_GENERATOR || function->kind == CO_STREAM;
    const char *value = function->promise                    ? function->promise->spelling
                        : function->carried->kind == TY_VOID ? NULL
                                                             : value_type_of(lowering.function);
    if (lowering.file_packs) {
        put_directive("#pragma pack(push)");
        put_directive("#pragma pack()");
    }
    put("struct %s__co_frame {", lowering.name);
    put(is_sequence ? "union { struct co__frame co__head; struct co__sequence co__sequence; };"
                    : "struct co__frame co__head;");
    /* Where the library looks for it, even if the ABI would align a member less. */
    if (value)
        put("%s %s __attribute__((__aligned__(__alignof__(%s))));", value,
            function->promise ? "co__promise" : "co__value", value);
    put("%c%c", members, exit_variables(true));
    if (lowering.frame->moves_awaiters)
        put("union {%c} co__awaiters;", lowering.awaiters);
    put("};");
    if (lowering.file_packs)
        put_directive("#pragma pack(pop)");
    if (lowering.options->frame_limit)
        say("_Static_assert(sizeof(struct %s__co_frame) <= %s, \"the frame of %s is larger than "
            "the "
            "limit of %s bytes; 'cawait explain' shows what is in it\");",
            lowering.name, textf("%zuULL", lowering.options->frame_limit), lowering.name,
            textf("%zu", lowering.options->frame_limit));
}

static bool has_own_release(const Promise *promise)
{
    return promise && (promise->destroy || promise->free);
}

static void put_release(const Promise *promise)
{
    put("static void %s__co_release(struct co__frame *co__h) {", lowering.name);
    put("struct %s__co_frame *co__f = (void *)co__h;", lowering.name);
    if (promise->destroy)
        put("%s(&co__f->co__promise);", promise->destroy->name->text);
    if (promise->free)
        put("%s(co__f, sizeof *co__f); }", promise->free->name->text);
    else
        put("co__frame_free(co__f, sizeof *co__f, __alignof__(*co__f)); }");
}

static void put_descriptor(void)
{
    const char *name = lowering.name;
    const Promise *promise = lowering.function->promise;
    put("static %cstruct co__frame *%s__co_step(struct co__frame *);", function_attributes(), name);
    if (has_own_release(promise))
        put_release(promise);
    put("static const unsigned %s__co_lines[] = {%u", name, lowering.at->line);
    for (size_t i = 0; i < lowering.frame->points.count; i++)
        put(", %u", lowering.frame->points.items[i]->token->line);
    put("}; static const struct co__type %s__co_type = {.step = %s__co_step, ", name, name);
    if (lowering.unwinds)
        put(".unwind = %s__co_step, ", name);
    if (has_own_release(promise))
        put(".release = %s__co_release, ", name);
    put(".size = sizeof(struct %s__co_frame), .align = __alignof__(struct %s__co_frame), ", name,
        name);
    put(".has_promise = %u, .name = \"%s\", .file = %s, .lines = %s__co_lines};", promise != NULL,
        name, quoted_file_name(lowering.at, ""), name);
}

static void put_promised_constructor(const Promise *promise)
{
    const char *name = lowering.name, *returned = lift_return_type(lowering.function->declarator);
    put(HELPER "%s %s__co_new", returned, name);
    put_parameters(NULL, "%T %s", false);
    put("{ struct %s__co_frame *co__f = %s(sizeof *co__f, __alignof__(*co__f)); if (!co__f) {",
        name, promise->alloc ? promise->alloc->name->text : "co__frame_alloc");
    put_argument_drops();
    if (promise->alloc_failed)
        put("return %s(); }", promise->alloc_failed->name->text);
    else
        put("co__fatal(\"no memory for a frame of %s, and there is no %s_alloc_failed\"); }", name,
            promise->name);
    put("co__frame_init(&co__f->co__head, &%s__co_type, CO__NEW);", name);
    put("__builtin_memset(&co__f->co__promise, 0, sizeof co__f->co__promise);");
    put_stores();
    put("%s co__object = %s(&co__f->co__promise); co__begin(&co__f->co__head); return co__object; "
        "}",
        returned, promise->get_return_object->name->text);
}

static void put_constructor(void)
{
    const char *name = lowering.name;
    put(HELPER "void *%s__co_new", name);
    put_parameters(NULL, "%T %s", false);
    put("{ struct %s__co_frame *co__f = %h(&%s__co_type, sizeof *co__f, "
        "__alignof__(*co__f));",
        name, "new_frame", name);
    put("if (__builtin_expect(!co__f, 0)) {");
    put_argument_drops();
    put("return &co__no_memory; }");
    if (lowering.function->kind != CO_TASK)
        put("co__sequence_init(&co__f->co__sequence);");
    put_stores();
    put("return co__f; }");
}

void put_frame_and_constructor(Code *members)
{
    put_frame(members);
    put_descriptor();
    lowering.function->promise ? put_promised_constructor(lowering.function->promise)
                               : put_constructor();
}

void put_header(void)
{
    const Function *function = lowering.function;
    const Symbol *parameter = function->kind == CO_NONE ? NULL : function->parameters;
    for (Token *token = function->first; token < function->body->first; token++) {
        if (parameter && token == parameter->token) {
            if (!parameter->name && parameter->local->home != IN_PLACE)
                put(" %s", parameter->local->name);
            parameter = parameter->next;
        }
        put_token(token);
    }
}

void put_ramp(void)
{
    put_header();
    put("{ return %s__co_new(", lowering.name);
    const char *separator = "";
    EACH_PARAMETER(parameter)
    {
        if (parameter->local->home != IN_PLACE) {
            say(parameter->type->varies ? "%s(void *)%s" : "%s%s", separator,
                parameter->name ? parameter->name->text : parameter->local->name);
            separator = ", ";
        }
    }
    put("); }");
}

/* A recursive task's parent is usually one of its own kind, which needs no indirect call. */
static void put_frameless_step(void)
{
    const char *name = lowering.name;
    put("static struct co__frame *%s__co_step(struct co__frame *co__h) { for (;;) {", name);
    put("if (!co__h) __builtin_unreachable(); struct %s__co_frame *co__f = (void *)co__h;", name);
    put("struct %s__co_out co__out = %s__co_body(co__f", name, name);
    EACH_PARAMETER(parameter)
    put(", (%T){0}", parameter->local);
    put("); if (co__out.co__pending) return co__unfinished(co__h, co__out.co__pending);");
    if (lowering.function->carried->kind != TY_VOID)
        put_move("co__f->co__value", "co__out.co__value", lowering.function->carried);
    put("co__finish(co__h, CO__DONE, 0, 0);");
    put(lowering.awaits_itself ? "if (!co__climb(&co__h, &%s__co_type))" : "", name);
    put("return co__h; } }");
}

/* Where the C stack is too deep, the task gets a frame after all, for the trampoline to start. */
static void put_direct_call(void)
{
    const char *name = lowering.name;
    if (lowering.frame->awaits_tasks) {
        put("static __attribute__((__noinline__, __cold__)) struct %s__co_out %s__co_later", name,
            name);
        put_parameters(NULL, "%T %s", false);
        put("{ return (struct %s__co_out){.co__pending = co__postpone(%s__co_new", name, name);
        put_parameters(NULL, "%s", false);
        put(")}; }");
    }
    put("static __inline__ __attribute__((__unused__)) struct %s__co_out %s__co_call", name, name);
    put_parameters(NULL, "%T %s", true);
    put("{");
    if (lowering.frame->awaits_tasks) {
        put("if (__builtin_expect(co__too_deep(), 0)) return %s__co_later", name);
        put_parameters(NULL, "%s", false);
        put(";");
    }
    put("return %s__co_body", name);
    put_parameters("0", "%s", true);
    put("; }");
}

static void put_in_place_entries(void)
{
    const char *name = lowering.name, *frame = textf("struct %s__co_frame", name);
    const char *fits = textf("sizeof(%s) <= %d", frame, MAX_ROOM);
    put("typedef %s %s__co_room[%s];", frame, name, fits);
    put(HELPER "%s *%s__co_in", frame, name);
    put_parameters(textf("%s *co__f", frame), "%T %s", true);
    put("{ if (!(%s)) return %s__co_new", fits, name);
    put_parameters(NULL, "%s", false);
    put("; co__frame_init(&co__f->co__head, 0, CO__YIELDED);");
    put_stores();
    put("return co__f; }");

    put(HELPER "_Bool %s__co_next(%s *co__f) {", name, frame);
    put("if (co__f->co__head.status != CO__YIELDED) return 0; co__f->co__head.status = "
        "CO__RUNNING;");
    put("%s__co_body(&co__f->co__head); return co__f->co__head.status == CO__YIELDED; }", name);

    put(HELPER "void %s__co_end(%s *co__f) {", name, frame);
    if (lowering.unwinds)
        put("if (co__f->co__head.status == CO__YIELDED) { co__f->co__head.status = CO__UNWINDING; "
            "%s__co_body(&co__f->co__head); co__drop_orphans(); }",
            name);
    put("if (!(%s)) co__release(&co__f->co__head); }", fits);

    put("static struct co__frame *%s__co_step(struct co__frame *co__h) { return "
        "%s__co_body(co__h); }",
        name, name);
}

/* clang does not analyse a function that starts, or is named, in a system header. */
void put_body_header(void)
{
    const char *name = lowering.name;
    bool is_copied = !lowering.frame->has_one_body && lowering.frame->weight <= INLINE_WEIGHT;
    say("static ");
    if (lowering.frameless) {
        put("%sstruct %s__co_out", is_copied ? INLINED : "", name);
        say("%s__co_body", name);
        put_parameters(textf("struct %s__co_frame *co__f", name), "%T %s", true);
        return;
    }
    if (lowering.frame->is_inlined)
        put(INLINED "struct co__frame *");
    else
        put("%cstruct co__frame *", function_attributes());
    say(lowering.frame->is_inlined ? "%s__co_body" : "%s__co_step", name);
    put("(struct co__frame *co__h)");
}

void put_entries(void)
{
    if (lowering.frameless) {
        put_frameless_step();
        put_direct_call();
    } else if (lowering.frame->is_inlined) {
        put_in_place_entries();
    }
}
