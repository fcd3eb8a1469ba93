/* lower_function.c: one function, from its prologue to its ways out.
 *
 * A coroutine's body becomes a step: a C function that jumps to the point where it last stopped,
 * runs until it must wait, and returns. A frameless task's body is the same, except that it may be
 * entered with no frame and its arguments in registers, and makes a frame only in order to wait. */
#include "translate/lowering.h"
#include "translate/source.h"
#include <string.h>

/* What our own code would set off, once it is read as a user's. */
#define OUR_WARNINGS                                                                               \
    "-Wunused-variable -Wunused-but-set-variable -Wunused-label -Wunused-parameter "               \
    "-Wunused-value -Wunused-function -Wmissing-braces -Wmissing-field-initializers "              \
    "-Wmaybe-uninitialized -Wuninitialized -Wimplicit-fallthrough -Wattributes -Wempty-body "      \
    "-Wnonnull -Wsizeof-array-argument -Wpedantic"

/* clang holds these back for code that a macro made, which it can no longer tell. */
#define MACRO_WARNINGS                                                                             \
    "-Wparentheses-equality -Wself-assign -Wunused-value -Wconstant-logical-operand "              \
    "-Wunreachable-code -Wextra-semi-stmt -Wstring-compare"

Lowering lowering;

void lower_begin(const struct translate_options *options, Token *first, Token *last)
{
    lowering = (Lowering){.options = options};
    for (Directive *end, *each = directives_in(first, last, &end); each < end; each++)
        lowering.file_packs |= strstr(each->text, "pack") != NULL;
}

static void put_parameter_variables(void)
{
    for (Symbol *parameter = lowering.function->parameters; parameter;
         parameter = parameter->next) {
        Local *local = parameter->local;
        if (local->home == IN_FRAME || (local->home == IN_PLACE && parameter->type->varies))
            continue;
        if (parameter->type->varies)
            put_parameter_declaration(parameter, local->name);
        else
            put("%T %s", local, local->name);
        /* A variably modified type needs its bounds before any jump. */
        if (lowering.frame->has_varying_parameter && local->home == SAVED)
            put(" = %s", local->slot);
        put(";");
    }
}

static void put_dispatch(void)
{
    put("switch (co__f->co__head.point) { case 0: break;");
    for (unsigned point = 1; point <= lowering.frame->points.count; point++)
        put("case %u: goto co__resume_%u;", point, point);
    /* Else gcc -O0 moves the last resumption up here, and a breakpoint on its line finds only it.
     */
    put("default: __builtin_%s(); }", lowering.options->optimize ? "unreachable" : "trap");
}

static bool put_owned_arguments(const char *format)
{
    bool any = false;
    for (Symbol *parameter = lowering.function->parameters; parameter;
         parameter = parameter->next) {
        if (is_owned(parameter)) {
            put(format, parameter->local);
            any = true;
        }
    }
    return any;
}

static void put_start(void)
{
    EACH_PARAMETER (parameter)
        if (parameter->local->home == SAVED)
            put_copy(parameter->local, false);
    if (lowering.frame->has_scope)
        put("co__f->co__thrown = (struct co__thrown){0, 0};");
    if (lowering.function->promise)
        return;
    Code *outer = divert(new_code());
    put("if (__builtin_expect(co__f->co__head.status == CO__UNWINDING, 0)) {");
    lowering.unwinds |= put_owned_arguments("co__drop_argument((void *)%v);");
    put_jump(lowering.unwound);
    put("}");
    put_choice(&lowering.unwinds, divert(outer), NULL);
}

/* Until the body starts, the arguments are the coroutine's to destroy. */
static void put_initial_suspend(void)
{
    Node *initial = lowering.function->initial;
    put("{");
    begin_cleanup();
    lowering.unwinds |= put_owned_arguments("co__drop((void *)%v);");
    end_cleanup(initial->first, initial->last, NULL);
    put_prelude(initial);
    close_cleanups(0, false);
    put("}");
}

static void put_promised_end(void)
{
    const Promise *promise = lowering.function->promise;
    const char *thrown = thrown_variable();
    if (lowering.threw->is_used) {
        put("%s: co__f->co__head.error = %s.code;", lowering.threw->label, thrown);
        if (promise->unhandled_exception)
            put("%s(&co__f->co__promise, %s.code);", promise->unhandled_exception->name->text,
                thrown);
    }
    put_target(lowering.returned);
    lowering.handler = NULL;
    put("{");
    put_prelude(lowering.function->final);
    put("}");
    if (!promise->unhandled_exception)
        put("if (co__f->co__head.error) co__fatal_thrown(co__f->co__head.error, %s.at);", thrown);
    put("co__release(&co__f->co__head);");
    put_target(lowering.unwound);
    put("return 0;");
}

static void put_frameless_end(void)
{
    put("%s: if (!co__is_step) return co__out;", lowering.returned->label);
    put_climb();
    if (lowering.function->carried->kind != TY_VOID)
        put_move("co__f->co__value", "co__out.co__value", lowering.function->carried);
    put("co__out.co__pending = co__finish(&co__f->co__head, CO__DONE, 0, 0); return co__out;");
    if (lowering.threw->is_used) {
        put("%s: co__out.co__pending = !co__is_step ? co__throw_to_caller(&co__thrown) : "
            "co__finish(&co__f->co__head, CO__DONE, co__thrown.code, co__thrown.at);",
            lowering.threw->label);
    }
    put("%s: return co__out;", lowering.unwound->label);
}

/* Only a new task is ever stepped as a nested call. */
static void put_entry_variables(void)
{
    if (lowering.frameless)
        put("struct %s__co_out co__out = {0}; const _Bool co__is_step = co__f != 0;",
            lowering.name);
    else
        put("struct %s__co_frame *co__f = (void *)co__h;", lowering.name);
    if (lowering.options->optimize)
        put("const _Bool co__is_outermost = %sco__f->co__head.point;",
            lowering.frameless ? "co__is_step && " : "");
    put("struct co__frame *co__child, *co__leaf; void *co__given;");
}

static void put_end(void)
{
    const char *status = lowering.function->kind == CO_TASK ? "CO__DONE" : "CO__ENDING";
    const char *thrown = thrown_variable();
    put("%s:", lowering.returned->label);
    put_ending();
    put("return %h(&co__f->co__head, %s, 0, 0);", "finish", status);
    if (lowering.threw->is_used) {
        put("%s:", lowering.threw->label);
        put_ending();
        put("return %h(&co__f->co__head, %s, %s.code, %s.at);", "finish", status, thrown, thrown);
    }
    put("%s: return 0;", lowering.unwound->label);
}

static Code *coroutine_body(void)
{
    Function *function = lowering.function;
    Code *outer = divert(new_code());
    lowering.handler = lowering.threw;
    put_body_header();
    put("{");
    Token *header = leave_lines();
    put_entry_variables();
    Code *variables = put_gap();
    if (!lowering.frameless)
        put_parameter_variables();
    for (Symbol *parameter = function->parameters; parameter; parameter = parameter->next)
        put_view(parameter->local);
    put(lowering.frameless ? "if (co__f) {" : "");
    put_dispatch();
    put(lowering.frameless ? "co__start:;" : "");
    put_start();
    put(lowering.frameless ? "}" : "");
    lowering.at = header;
    if (function->promise)
        put_initial_suspend();
    lower_block(function->body, NULL, NULL);

    lowering.at = function->body->last;
    function->promise ? put_promised_end() : lowering.frameless ? put_frameless_end() : put_end();
    put("}");
    lowering.at = header;
    leave_lines();
    put_into(variables, "%c", exit_variables(false));
    if (lowering.climbs)
        put_into(variables, "_Bool co__is_eager = co__is_outermost;");
    lowering.at = header;
    return divert(outer);
}

static void put_coroutine(void)
{
    if (lowering.frameless)
        declare_direct_call(lowering.function->symbol);
    Code *members = lay_out(lowering.frame), *body = coroutine_body();
    put_frame_and_constructor(members);
    put_ramp();
    if (lowering.climbs)
        put_recursion_entry();
    put("%c", body);
    if (lowering.frameless)
        put_frameless_entries();
    else if (lowering.frame->is_inlined)
        put_in_place_entries();
}

/* With a cleanup on the way out, compilers cannot see that some ends are never reached. */
static bool surely_reaches_end(const Node *body)
{
    const Node *last = body->child;
    while (last && last->sibling)
        last = last->sibling;
    return !(body->flags & HAS_CLEANUP) || last->kind == N_FOREACH ||
           (last->kind == N_IF && !last->c);
}

static void put_ordinary_function(void)
{
    Node *body = lowering.function->body;
    put_header();
    lowering.at = body->first;
    put("{ struct co__frame *co__child;");
    Code *variables = put_gap();
    lower_block(body, NULL, NULL);
    put_into(variables, "%c", exit_variables(false));
    if (lowering.return_type)
        put_into(variables, "%s co__value; if (0) { %s: return co__value; }", lowering.return_type,
                 lowering.returned->label);
    else if (lowering.returned->is_used)
        put_into(variables, "if (0) { %s: return; }", lowering.returned->label);
    lowering.at = body->last;
    surely_reaches_end(body) ? say("}") : put("}");
}

static bool uses_macros(const Node *body)
{
    for (Token *token = body->first; token <= body->last; token++) {
        locate_token(token);
        if (token->from_macro || !token->column)
            return true;
    }
    return false;
}

static void start_function(Function *function)
{
    lowering = (Lowering){.options = lowering.options,
                          .file_packs = lowering.file_packs,
                          .serial = lowering.serial,
                          .function = function,
                          .frame = function->frame,
                          .name = function->symbol->name->text,
                          .frameless = is_frameless(function),
                          .out = new_code(),
                          .preamble = new_code(),
                          .awaiters = new_code(),
                          .at = function->declarator->token};
    lifts_begin();
    exits_begin();
    views_begin();
    lowering.returned = new_target("returned");
    lowering.threw = new_target("threw");
    lowering.unwound = new_target("unwound");
    /* Those before its first token are outside the text that we replace. */
    for (Directive *end, *each = directives_in(function->first, function->first, &end); each < end;
         each++)
        each->emitted = true;
}

Code *lower_function(Function *function)
{
    start_function(function);
    function->kind == CO_NONE ? put_ordinary_function() : put_coroutine();
    put_directives(function->first, function->body->last);
    Code *definitions = divert(new_code()), *lifted = lifted_declarations();

    lowering.at = function->declarator->token;
    put_ignored_warnings(lowering.options->readable ? OUR_WARNINGS
                                                    : "-Wdeclaration-after-statement",
                         uses_macros(function->body) ? MACRO_WARNINGS : NULL);
    if (lifts_mention_function() && function->symbol->token == function->declarator->token) {
        put_header();
        put(";");
    }
    if (lowering.names_itself)
        put("static const char %s__co_name[] = \"%s\";", lowering.name, lowering.name);
    put("%c%c%c", lifted, lowering.preamble, definitions);
    put_directive("#pragma GCC diagnostic pop");
    return lowering.out;
}
