/* lower_frame.c: what surrounds a coroutine's body. For `fib` it writes:
 *
 *     struct fib__co_frame     the frame
 *     fib__co_type             its descriptor
 *     fib__co_new              makes a frame from the arguments
 *     fib                      the user's own function, which only calls that
 *     fib__co_step             the body, or a wrapper round fib__co_body if that has other entries
 */
#include "translate/lowering.h"

/* Attributes that are about a function's code, and so belong on the function that holds it. */
#define CODE_ATTRIBUTES                                                                            \
    "target optimize optnone section hot cold no_sanitize no_sanitize_address no_sanitize_thread " \
    "no_sanitize_undefined no_instrument_function flatten no_stack_protector"

static void put_attributes(const Node *node, const char *names)
{
    each_child (child, node)
        if (child->kind == N_ATTRIBUTE && is_one_of(attribute_name(child), names)) {
            put("__attribute__((");
            copy_range(child, child->token, child->last, KEEP_ALL);
            put(")) ");
        }
}

static void put_own_attributes(const char *names)
{
    const Node *defining = lowering.function->declarator,
               *first = lowering.function->symbol->declarator;
    for (const Node *each = defining; each; each = each == first ? NULL : first) {
        put_attributes(each, names);
        put_attributes(each->b, names);
    }
}

static Code *function_attributes(void)
{
    Code *outer = divert(new_code());
    put_own_attributes(CODE_ATTRIBUTES);
    if (lowering.frame->has_label_addresses)
        put("__attribute__((__noinline__, __noclone__)) ");
    return divert(outer);
}

/* Types for a caller come from the first prototype, since the definition may be further down. */
const char *value_type_of(Symbol *function)
{
    const Function *definition = function->definition;
    if (!function->value_type)
        function->value_type =
            lift_carried_type(definition && !is_frameless(definition) ? definition->declarator
                                                                      : function->declarator);
    return function->value_type;
}

static bool put_list(const char *first, Which which, bool with_types)
{
    bool any = first;
    put("(%s", first ? first : "");
    EACH_PARAMETER (parameter) {
        if (which == STORED_ONES && parameter->local->home == IN_PLACE)
            continue;
        put(any ? ", " : "");
        if (with_types)
            put("%T ", parameter->local);
        put("%s", parameter->local->name);
        any = true;
    }
    return any;
}

void put_parameters(const char *first, Which which)
{
    put(put_list(first, which, true) ? ")" : "void)");
}

void put_arguments(const char *first, Which which)
{
    put_list(first, which, false);
    put(")");
}

void put_stores(void)
{
    EACH_PARAMETER (parameter)
        if (parameter->local->home != IN_PLACE)
            put_move(parameter->local->slot, parameter->local->name, parameter->type);
}

static void put_argument_drops(void)
{
    EACH_PARAMETER (parameter)
        if (is_owned(parameter))
            put("co__drop((void *)%s);", parameter->local->name);
}

void begin_natural_packing(void)
{
    if (lowering.file_packs) {
        put_directive("#pragma pack(push)");
        put_directive("#pragma pack()");
    }
}

void end_natural_packing(void)
{
    if (lowering.file_packs)
        put_directive("#pragma pack(pop)");
}

static void put_frame(Code *members)
{
    const Function *function = lowering.function;
    bool is_sequence = function->kind == CO_GENERATOR || function->kind == CO_STREAM;
    const char *value = function->promise                    ? function->promise->spelling
                        : function->carried->kind == TY_VOID ? NULL
                                                             : value_type_of(function->symbol);
    begin_natural_packing();
    /* A frameless body stores its result last of all, so that can lie over the rest. */
    bool overlays = value && lowering.frameless;
    put("struct %s__co_frame {%s", lowering.name, overlays ? "union { struct {" : "");
    put(is_sequence ? "union { struct co__frame co__head; struct co__sequence co__sequence; };"
                    : "struct co__frame co__head;");
    /* Where the library looks for it, even if the ABI would align a member less. */
    if (value)
        put("%s %s __attribute__((__aligned__(__alignof__(%s))));", value,
            function->promise ? "co__promise" : "co__value", value);
    put(overlays ? "}; struct { struct co__frame co__same_head;" : "");
    put("%c%c", members, exit_variables(true));
    if (lowering.frame->moves_awaiters)
        put("union {%c} co__awaiters;", lowering.awaiters);
    put(overlays ? "}; };" : "");
    put("};");
    end_natural_packing();
    if (lowering.options->frame_limit)
        say("_Static_assert(sizeof(struct %s__co_frame) <= %s, \"the frame of %s is larger than "
            "the limit of %s bytes; 'cawait explain' shows what is in it\");",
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

/* As in CO__FRAMES_ARE, which translated code cannot expand. */
static void put_size_class(const char *frame)
{
    put(".list = sizeof(%s) <= CO__GRAIN * CO__CLASSES && __alignof__(%s) <= CO__GRAIN ? "
        "(sizeof(%s) - 1) / CO__GRAIN + 1 : 0, ",
        frame, frame, frame);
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
    else
        put_size_class(textf("struct %s__co_frame", name));
    put(".size = sizeof(struct %s__co_frame), .align = __alignof__(struct %s__co_frame), ", name,
        name);
    put(".awaiters = \"\"");
    for (size_t i = 0; i < lowering.frame->points.count; i++) {
        const char *awaiter = lowering.frame->points.items[i]->awaiter;
        put(" \"\\0%s\"", awaiter ? awaiter : "");
    }
    put(", .has_promise = %u, .name = \"%s\", .file = %s, .lines = %s__co_lines};", promise != NULL,
        name, quoted_file_name(lowering.at, ""), name);
}

/* Inlined, it would take the place where gdb breaks on the function, and a condition on a parameter
 * could not be tested there. It has the function's target, which decides how vectors are passed. */
static void put_constructor_prefix(void)
{
    put(lowering.options->optimize ? HELPER : "static __attribute__((__unused__)) ");
    put_own_attributes("target");
}

static void put_promised_constructor(const Promise *promise)
{
    const char *name = lowering.name, *returned = lift_return_type(lowering.function->declarator);
    put_constructor_prefix();
    put("%s %s__co_new", returned, name);
    put_parameters(NULL, STORED_ONES);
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
    put("%s co__object = %s(&co__f->co__promise);", returned,
        promise->get_return_object->name->text);
    put("co__begin(&co__f->co__head); return co__object; }");
}

static void put_constructor(void)
{
    const char *name = lowering.name;
    put_constructor_prefix();
    put("void *%s__co_new", name);
    put_parameters(NULL, STORED_ONES);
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
    Token *header = leave_lines();
    lowering.function->promise ? put_promised_constructor(lowering.function->promise)
                               : put_constructor();
    lowering.at = header;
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
        token = put_header_token(token);
    }
}

void put_ramp(void)
{
    put_header();
    put("{ return %s__co_new(", lowering.name);
    const char *separator = "";
    EACH_PARAMETER (parameter) {
        if (parameter->local->home != IN_PLACE) {
            say(parameter->type->varies ? "%s(void *)%s" : "%s%s", separator,
                parameter->name ? parameter->name->text : parameter->local->name);
            separator = ", ";
        }
    }
    put("); }");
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
        put_parameters(textf("struct %s__co_frame *co__f", name), ALL_OF_THEM);
        return;
    }
    if (lowering.frame->is_inlined)
        put(INLINED "struct co__frame *");
    else
        put("%cstruct co__frame *", function_attributes());
    say(lowering.frame->is_inlined ? "%s__co_body" : "%s__co_step", name);
    put("(struct co__frame *co__h)");
}
