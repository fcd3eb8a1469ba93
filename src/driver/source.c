/* source.c: the steps that compiling, emitting and explaining have in common. */
#include "source.h"
#include "toolchain.h"

#include <stdlib.h>

void read_source(const struct build *build, const struct argument *source, struct text *text)
{
    append(text, "", 0);
    read_file(listed(source->word, "- /dev/stdin") ? build->input : source->word, text);
}

struct command reading(const struct build *build, unsigned roles)
{
    struct command command = held_command_for(build, roles);
    while (command.program.count > 1) { /* a cache or a remote host would only add its own cost */
        command.program.items++;
        command.program.count--;
    }
    return command;
}

struct command preprocessing(const struct build *build, unsigned roles)
{
    struct command command = reading(build, roles);
    add_word(&command.arguments, "-E");
    if (is_clang(build->compiler))
        add_word(&command.arguments, "-Qunused-arguments");
    else if (find_option(build->arguments, "-g3 -ggdb3"))
        add_word(&command.arguments, "-g2"); /* or gcc leaves the #defines in */
    return command;
}

struct child start_expansion(const struct build *build, unsigned more)
{
    if (equal(language_of(source_of(build)), "cpp-output")) {
        struct child done = {0};
        read_source(build, source_of(build), &done.out);
        return done;
    }
    struct build named = copy_build(build, EVERY_ROLE);
    name_dependencies(&named);
    return start(preprocessing(&named, COMMON | MACRO | PREPROCESS | SOURCE | more));
}

struct translation translate_only(struct build *build, struct text *expanded)
{
    if (count_roles(build->arguments, SOURCE) != 1)
        fail("name exactly one C file");
    spool_sources(build);
    add_compile_options(build);
    struct child expansion = start_expansion(build, 0);
    finish(&expansion);
    *expanded = expansion.out;
    expansion.out = (struct text){0};
    if (replay(&expansion))
        exit(expansion.status);
    struct translation translation =
        translate(expanded->data, expanded->size, &build->settings.translator);
    if (translation.failed)
        exit(1);
    return translation;
}

/* The first pass has reported unused macros and unknown options. */
void add_second_pass_options(const struct build *build, struct words *arguments)
{
    add_word(arguments, "-Wno-unused-macros");
    /* gcc would add our temporary file to the list that these name, unless told of another. */
    if ((getenv("DEPENDENCIES_OUTPUT") || getenv("SUNPRO_DEPENDENCIES")) &&
        !is_clang(build->compiler))
        add_each(arguments, "-MD -MF /dev/null");
    if (is_clang(build->compiler))
        add_each(arguments, "-Qunused-arguments -Wno-unknown-warning-option -Wno-gnu-line-marker");
}

/* The assembler looks there too, for .incbin and .include. clang ignores -I for preprocessed text.
 */
static void keep_assembler_path(const struct build *build, struct build *copy)
{
    for (size_t i = 0; i < build->arguments.count; i++) {
        const struct argument *at = &build->arguments.items[i];
        if (!starts_with(at->word, "-I"))
            continue;
        const char *option = format("%s%s", at->word, at->value ? at->value : "");
        if (is_clang(build->compiler))
            add_option(copy, COMMON, "-Xclang", option);
        else
            add_option(copy, COMMON, option, NULL);
    }
}

/* The file keeps the source's name, since the compiler names its outputs after it. Only for a
 * name that ends in .i does clang take the one for debug information from the first line marker. */
struct build with_text(const struct build *build, const struct text *text, const char *language)
{
    struct build copy = copy_build(build, EVERY_ROLE & ~(MACRO | PREPROCESS | DEPEND | RESHAPE));
    keep_assembler_path(build, &copy);
    struct argument *source = source_of(&copy);
    const char *name = base_name(source->word);
    source->word = temporary_path(is_clang(build->compiler) ? with_extension(name, ".i") : name);
    source->language = language;
    write_file(source->word, text);
    return copy;
}
