/* translated.c: compiles the edits spliced into the unexpanded view, so that the rest of the file
 * draws the warnings it always did.
 *
 * While that runs, the spliced file is also preprocessed. Unless this gives the translation, token
 * for token, the result is thrown away and the expanded translation is compiled instead. So neither
 * a wrong cut nor a preprocessor's quirk can change the program. */
#include "translated.h"
#include "source.h"
#include "splice.h"
#include "toolchain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct child start_unexpanded(const struct build *build)
{
    if (equal(language_of(source_of(build)), "cpp-output"))
        return (struct child){0};
    struct command command = preprocessing(build, COMMON | MACRO | PREPROCESS | SOURCE);
    add_each(&command.arguments, "-w -Wno-unused-macros");
    add_word(&command.arguments,
             is_clang(build->compiler) ? "-frewrite-includes" : "-fdirectives-only");
    return start(command);
}

static void append_macro_option(struct text *text, const struct argument *option)
{
    const char *word = option->word + (starts_with(option->word, "-Wp,") ? strlen("-Wp,") : 0);
    const char *macro = option->value ? option->value : word + 2 + (word[2] == ',');
    int name_size = (int)strcspn(macro, "=");
    const char *value = macro[name_size] ? macro + name_size + 1 : "1";
    if (word[1] == 'U')
        append_format(text, "#undef %s\n", macro);
    else
        append_format(text, "#define %.*s %.*s \n", name_size, macro, (int)strcspn(value, "\r\n"),
                      value);
}

/* Unlike gcc's, clang's view lacks the command line's macros, and does not open with the marker
 * that names the source in the object. */
static void complete_clang_view(const struct build *build, const struct text *expanded,
                                struct text *view)
{
    struct text whole = {0};
    append(&whole, expanded->data, strcspn(expanded->data, "\n") + 1);
    append_format(&whole, "# 1 \"<command line>\" 3\n");
    for (size_t i = 0; i < build->arguments.count; i++)
        if (build->arguments.items[i].role == MACRO)
            append_macro_option(&whole, &build->arguments.items[i]);
    append(&whole, view->data, view->size);
    release(view);
    *view = whole;
}

static void add_splice_options(const struct build *build, struct words *arguments)
{
    add_second_pass_options(build, arguments);
    if (!is_clang(build->compiler)) /* ccache drops the last option unless it is behind -Wp */
        add_each(arguments, "-fpreprocessed -fdirectives-only -Wp,-fdirectives-only");
}

static bool compile_spliced(const struct build *build, const struct text *spliced,
                            const struct text *edited, struct child *compiler)
{
    /* -Wp does not apply to cpp-output; but as c, a saved .i would be expanded twice. */
    bool as_c = !is_clang(build->compiler) &&
                !find_option(build->arguments, "-save-temps* --save-temps* -no-integrated-cpp");
    struct build second = with_text(build, spliced, as_c ? "c" : "cpp-output");
    struct command command = held_command_for(&second, EVERY_ROLE);
    add_splice_options(build, &command.arguments);
    *compiler = start(command);

    source_of(&second)->language = "c"; /* -E does nothing to cpp-output */
    command = preprocessing(&second, COMMON | SOURCE);
    add_splice_options(build, &command.arguments);
    add_word(&command.arguments, "-w");
    struct child check = start(command);
    bool proven = finish(&check) && same_program(&check.out, edited);
    forget(&check);
    if (!proven)
        forget(compiler);
    return proven;
}

static struct child compile_expanded(const struct build *build, const struct text *edited)
{
    struct build second = with_text(build, edited, "cpp-output");
    struct command command = held_command_for(&second, EVERY_ROLE);
    add_second_pass_options(build, &command.arguments);
    /* A compiler withholds these warnings on seeing a macro or a comment, which are gone. And clang
     * would expand `linux` even here. */
    add_each(&command.arguments,
             is_clang(build->compiler)
                 ? "-Wno-parentheses-equality -Wno-self-assign -Wno-tautological-compare "
                   "-Wno-unused-value -Wno-constant-logical-operand -Wno-unreachable-code "
                   "-Wno-extra-semi-stmt -Wno-empty-body -Xclang -undef"
                 : "-Wno-implicit-fallthrough -Wno-tautological-compare");
    return start(command);
}

struct child compile_translated(const struct build *build, struct child *unexpanded,
                                const struct text *expanded, const struct translation *translation)
{
    struct text edited = apply_edits(expanded, translation), spliced = {0};
    struct child compiler;
    bool viewed = finish(unexpanded);
    if (viewed && is_clang(build->compiler))
        complete_clang_view(build, expanded, &unexpanded->out);
    struct views views = {expanded, &unexpanded->out, &unexpanded->out, true};
    if (!viewed || !splice_edits(views, translation, &spliced) ||
        !compile_spliced(build, &spliced, &edited, &compiler)) {
        if (getenv("CAWAIT_VERBOSE"))
            fputs("cawait: compiling the whole file with its macros expanded\n", stderr);
        compiler = compile_expanded(build, &edited);
    }
    finish(&compiler);
    release(&edited);
    release(&spliced);
    return compiler;
}
