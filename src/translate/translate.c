/* translate.c: runs the passes.
 *
 *     lex -> parse and resolve -> check -> liveness -> storage      function by function
 *     lower -> emit                                                 once the whole file is known */
#include "translate/translate.h"
#include "translate/check.h"
#include "translate/explain.h"
#include "translate/hooks.h"
#include "translate/parse.h"
#include "translate/report.h"
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* Room for MAX_NESTING levels of the deepest pass, with sanitizers. Only what is used is touched.
 */
enum { STACK_SIZE = 256 << 20 };

typedef struct Run {
    const char *text;
    size_t size;
    const struct translate_options *options;
    VECTOR(Function *) functions;
    VECTOR(struct translate_edit) edits;
    VECTOR(struct translate_frame) frames;
    bool may_be_misindented;
} Run;

static void analyse(Function *function, const struct translate_options *options)
{
    check_body(function);
    if (report_error_count())
        return;
    find_lifetimes(function, options);
    choose_storage(function, options);
    function->symbol->definition = function;
}

/* GNU C lets a file define such a function again, and then forgets the first body. */
static bool is_only_for_inlining(const Function *function, const struct translate_options *options)
{
    const Node *declarator = function->declarator;
    return has_specifier(declarator, T_EXTERN) && has_specifier(declarator, T_INLINE) &&
           (options->gnu89_inline || declared_attribute(declarator, "gnu_inline"));
}

static void note_redefinition(Function *function, const struct translate_options *options)
{
    Function *earlier = function->symbol->definition;
    if (earlier && is_only_for_inlining(earlier, options))
        earlier->is_superseded = true;
    /* A direct call would tie its caller to a body that may yet be replaced. */
    function->symbol->is_pinned |= is_only_for_inlining(function, options);
}

static void read_functions(Run *run)
{
    for (Function *function; (function = parse_next_function());) {
        check_values(function);
        check_traps(function);
        run->may_be_misindented |= may_be_misindented(function->body);
        if (!function->must_rewrite) {
            parse_drop_function();
            continue;
        }
        note_redefinition(function, run->options);
        unhide_hooks(function);
        for (size_t i = 0; i < function->adapters.count; i++)
            analyse(function->adapters.items[i], run->options);
        analyse(function, run->options);
        PUSH(run->functions, function);
    }
    check_hooks();
}

static const char *rewrite(const Run *run, Function *function)
{
    arena_alloc(&code_arena, 0); /* keeps one chunk from being freed and allocated each time */
    Arena mark = code_arena;
    Code *code = function->is_superseded ? lower_to_prototype(function) : lower_function(function);
    const char *text = emit_code(code, function->body->last, run->options->readable);
    arena_rewind(&code_arena, mark);
    return text;
}

static void rewrite_with_adapters(Run *run, Function *function)
{
    const char *before = "";
    for (size_t i = 0; i < function->adapters.count && !function->is_superseded; i++)
        before = textf("%s%s", before, rewrite(run, function->adapters.items[i]));
    const char *text = rewrite(run, function);
    if (*before)
        text = textf("%s%s", before, text);
    const Token *last = function->body->last;
    PUSH(run->edits, {.begin = (size_t)(function->first->text - run->text),
                      .end = (size_t)(last->text + last->size - run->text),
                      .text = text,
                      .size = strlen(text)});
    if (run->options->explain && function->kind != CO_NONE && !function->is_superseded)
        PUSH(run->frames, explain_frame(function));
}

static void *run_passes(void *argument)
{
    Run *run = argument;
    Token *tokens = lex(run->text, run->size);
    parse_begin(tokens, run->options->strict);
    read_functions(run);
    if (report_error_count() || !run->functions.count)
        return NULL;
    lower_begin(run->options, tokens, TOP(run->functions)->body->last);
    for (size_t i = 0; i < run->functions.count; i++)
        rewrite_with_adapters(run, run->functions.items[i]);
    return NULL;
}

static int run_on_large_stack(Run *run)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int error = pthread_create(&thread, &attributes, run_passes, run);
    pthread_attr_destroy(&attributes);
    return error ? error : pthread_join(thread, NULL);
}

struct translation translate(const char *text, size_t size, const struct translate_options *options)
{
    translate_release();
    /* Only core.h brings this in, so without it the file is none of our business. */
    if (!memmem(text, size, "co__drop_argument", strlen("co__drop_argument")))
        return (struct translation){0};
    Run run = {.text = text, .size = size, .options = options};
    report_begin(options);
    int error = run_on_large_stack(&run);
    if (error)
        fprintf(stderr, "cawait: error: cannot start the translator: %s\n", strerror(error));
    if (error || report_error_count())
        return (struct translation){.failed = true};
    return (struct translation){false,
                                run.edits.items,
                                run.edits.count,
                                run.frames.items,
                                run.frames.count,
                                run.may_be_misindented};
}

void translate_release(void)
{
    lex_release();
    arena_rewind(&tree_arena, (Arena){0});
    arena_rewind(&code_arena, (Arena){0});
    arena_rewind(&lasting_arena, (Arena){0});
}
