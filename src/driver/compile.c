/* compile.c: decides how each source is compiled.
 *
 * Most files need no translation and must not wait for one, so a look at a source's words picks the
 * route that is likely to be quickest. A wrong guess costs only time.
 *
 *   no sign of us    Compile it at once, with a macro that stops the compiler if it reaches core.h.
 *   our names        Compile it as it is while the translator checks it.
 *   a keyword        Translate, then compile. */
#include "compile.h"
#include "indentation.h"
#include "link.h"
#include "messages.h"
#include "names.h"
#include "source.h"
#include "toolchain.h"
#include "translated.h"

#include <dirent.h>
#include <stdlib.h>

enum sign { NO_SIGN, OUR_NAMES, A_KEYWORD };

static bool mentions(const struct text *text, const char *list)
{
    struct words words = {0};
    add_each(&words, list);
    for (size_t i = 0; i < words.count; i++)
        if (contains(text, words.items[i]))
            return true;
    return false;
}

static enum sign look_at(const struct build *build, const struct argument *source)
{
    struct text text = {0};
    read_source(build, source, &text);
    enum sign sign = NO_SIGN;
    if (mentions(&text, "co_await co_yield co_return co_foreach co_defer co_throw co_scope"))
        sign = A_KEYWORD;
    else if (mentions(&text, "cawait.h cawait/core.h co_task( co_run( co_spawn co_wait("))
        sign = OUR_NAMES;
    release(&text);
    return sign;
}

/* core.h can also hide in preprocessed text or in a precompiled header, out of the macro's reach.
 */
static bool seems_unrelated(const struct build *build)
{
    for (size_t i = 0; i < build->arguments.count; i++) {
        const struct argument *at = &build->arguments.items[i];
        if (at->role == SOURCE && (!equal(language_of(at), "c") || look_at(build, at) != NO_SIGN))
            return false;
        if (listed(at->word,
                   "-fmodules -Wp,-include* -fdiagnostics-format=* -fdiagnostics-set-output=*") ||
            (starts_with(at->value && at->word[1] == 'X' ? at->value : at->word, "-include") &&
             is_clang(build->compiler)))
            return false;
    }
    return true;
}

static bool compile_unless_tripped(const struct build *build, int *status)
{
    struct command command = held_command_for(build, EVERY_ROLE);
    add_word(&command.arguments, "-D__CAWAIT_TRIPWIRE__");
    struct child compiler = start(command);
    if (!finish(&compiler) && contains(&compiler.messages, "cawait-tripwire"))
        return false;
    *status = replay(&compiler);
    return true;
}

static const char *output_path(const struct build *build)
{
    const char *named = output_of(build->arguments), *source = source_of(build)->word;
    /* What these leave under the object's name is an old file, which must not be touched. */
    if (find_option(build->arguments, named ? "-fsyntax-only" : "-fsyntax-only --analyze -emit-*"))
        return NULL;
    if (named)
        return equal(named, "-") ? NULL : named;
    if (equal(language_of(source_of(build)), "c-header"))
        return format("%s.gch", source);
    if (!count_roles(build->arguments, STOP))
        return "a.out";
    return with_extension(base_name(source), find_option(build->arguments, "-S") ? ".s" : ".o");
}

static void refuse_untranslatable(const struct build *build)
{
    const struct argument *source = source_of(build);
    size_t architectures = 0;
    for (size_t i = 0; i < build->arguments.count; i++)
        architectures += equal(build->arguments.items[i].word, "-arch");
    if (architectures > 1 || find_option(build->arguments, "-Xarch_*"))
        fail("%s: coroutines are translated for one architecture at a time; build each -arch "
             "separately and join the results with lipo",
             source->word);
    if (find_option(build->arguments, "-fmodules"))
        fail("%s: coroutines cannot be built with -fmodules; leave it out for this file",
             source->word);
    if (equal(language_of(source), "c-header") && !find_option(build->arguments, "-fsyntax-only"))
        fail("%s: a header that defines a coroutine cannot be precompiled; include it as text",
             source->word);
}

struct attempt {
    struct child expansion, unexpanded, untouched;
    bool hopeful; /* the source is being compiled untouched, and that writes the dependency file */
};

static int compile_edited(const struct build *build, struct attempt *attempt,
                          const struct translation *translation)
{
    refuse_untranslatable(build);
    if (attempt->hopeful) {
        attempt->unexpanded = start_unexpanded(build);
        if (count_roles(build->arguments, DEPEND)) {
            struct child lister = start_expansion(build, DEPEND);
            finish(&lister);
            release(&lister.out);
            if (lister.status)
                return replay(&lister);
        }
    }
    struct child compiler =
        compile_translated(build, &attempt->unexpanded, &attempt->expansion.out, translation);
    if (compiler.status == 0)
        restore_names(output_path(build));
    print_unrepeated(&attempt->expansion.messages, &compiler.messages);
    int status = replay(&compiler);
    return status == 0 && translation->may_be_misindented && !check_indentation(build) ? 1 : status;
}

static int conclude(const struct build *build, struct attempt *attempt)
{
    struct child *expansion = &attempt->expansion;
    if (!finish(expansion)) {
        release(&expansion->out);
        bool fuller = attempt->hopeful && !finish(&attempt->untouched);
        return replay(fuller ? &attempt->untouched : expansion);
    }
    struct translation translation =
        translate(expansion->out.data, expansion->out.size, &build->settings.translator);
    finish(&attempt->untouched);
    if (translation.failed) {
        print_unrepeated(&expansion->messages, &(struct text){0});
        return 1;
    }
    if (translation.edit_count)
        return compile_edited(build, attempt, &translation);
    return attempt->hopeful ? replay(&attempt->untouched) : run(command_for(build, EVERY_ROLE));
}

static int compile_source(const struct build *build)
{
    struct attempt attempt = {.hopeful = look_at(build, source_of(build)) != A_KEYWORD};
    guard_output(output_path(build));
    attempt.expansion = start_expansion(build, attempt.hopeful ? 0 : DEPEND);
    if (attempt.hopeful)
        attempt.untouched = start(held_command_for(build, EVERY_ROLE));
    else
        attempt.unexpanded = start_unexpanded(build);

    int status = conclude(build, &attempt);
    forget(&attempt.expansion);
    forget(&attempt.unexpanded);
    forget(&attempt.untouched);
    settle_output(status == 0);
    translate_release();
    return status;
}

static bool links(const struct build *build)
{
    if (count_roles(build->arguments, STOP))
        return false;
    for (size_t i = 0; i < build->arguments.count; i++) {
        const struct argument *at = &build->arguments.items[i];
        if (at->role & (SOURCE | INPUT) ? !listed(language_of(at), "c-header c++-header .hh .hpp")
                                        : listed(at->word, "-l* -Wl,* -Xlinker"))
            return true;
    }
    return false;
}

static bool writes_side_files(const struct build *build)
{
    return find_option(build->arguments,
                       "--coverage -coverage -ftest-coverage -fprofile-* -fdump-* "
                       "-gsplit-dwarf* -fstack-usage -fcallgraph-info* -save-temps* "
                       "-ftime-trace* -fsave-optimization-record* -fbranch-prob*");
}

/* Side files, such as coverage notes, go where the compiler would have put them had it linked. */
static void name_side_files(struct build *part, const char *program)
{
    if (!writes_side_files(part))
        return;
    if (has_dumpdir(part->compiler)) {
        if (!find_option(part->arguments, "-dumpdir -save-temps=cwd") &&
            !equal(program, "/dev/null"))
            add_option(part, GENERATE, "-dumpdir", format("%s-", program));
        return;
    }
    if (!is_clang(part->compiler))
        return;
    const char *name = base_name(source_of(part)->word);
    const char *stem = format("%s/%s", realpath(".", NULL), with_extension(name, ""));
    if (find_option(part->arguments, "--coverage -coverage -ftest-coverage"))
        add_option(part, GENERATE, "-Xclang", format("-coverage-notes-file=%s.gcno", stem));
    if (find_option(part->arguments, "--coverage -coverage -fprofile-arcs"))
        add_option(part, GENERATE, "-Xclang", format("-coverage-data-file=%s.gcda", stem));
    if (find_option(part->arguments, "-gsplit-dwarf -gsplit-dwarf=split")) {
        add_option(part, GENERATE, "-Xclang", "-split-dwarf-file");
        add_option(part, GENERATE, "-Xclang", with_extension(name, ".dwo"));
    }
}

/* clang writes the rest beside the object, and has no option to say otherwise. */
static void rescue_side_files(const char *object)
{
    DIR *directory = opendir(directory_of(object));
    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        struct text content = {0};
        if (!equal(entry->d_name, base_name(object)) &&
            read_file(format("%s/%s", directory_of(object), entry->d_name), &content))
            write_file(entry->d_name, &content);
        release(&content);
    }
    if (directory)
        closedir(directory);
}

/* Compiles `source`, and makes it stand for its object. */
static int compile_for_link(struct build *part, struct argument *source)
{
    const char *program = output_of(part->arguments);
    const char *object = temporary_path(with_extension(base_name(source->word), ".o"));
    name_dependencies(part);
    *part = copy_build(part, EVERY_ROLE & ~(OUTPUT | LINK));
    add_option(part, STOP, "-c", NULL);
    add_option(part, OUTPUT, "-o", object);
    name_side_files(part, program ? program : "a");
    *source = (struct argument){.role = INPUT, .word = object};
    int status = compile_source(part);
    rescue_side_files(object);
    return status;
}

/* A translated file needs options that would harm the other inputs, so each source gets a command
 * of its own. What is left over goes last. */
static int compile_each(struct build *build)
{
    bool linking = links(build);
    int status = 0;
    for (size_t i = 0; i < build->arguments.count; i++) {
        struct argument *source = &build->arguments.items[i];
        if (source->role != SOURCE)
            continue;
        struct build part = copy_build(build, EVERY_ROLE & ~(SOURCE | INPUT));
        push_argument(&part.arguments, *source);
        bool to_object = linking && !equal(language_of(source), "c-header");
        int result = to_object ? compile_for_link(&part, source) : compile_source(&part);
        status = status ? status : result;
    }
    if ((linking && status) || !count_roles(build->arguments, INPUT))
        return status;
    struct command rest = command_for(build, EVERY_ROLE & ~SOURCE);
    if (is_clang(build->compiler))
        add_word(&rest.arguments, "-Qunused-arguments");
    int result = run(rest);
    return status ? status : result;
}

static bool has_other_sources(const struct build *build)
{
    for (size_t i = 0; i < build->arguments.count; i++) {
        const struct argument *at = &build->arguments.items[i];
        if (at->role == INPUT && (at->language || !listed(language_of(at), ".o .a .so .obj .lib")))
            return true;
    }
    return false;
}

int compile(struct build *build)
{
    if (is_reentered())
        return run(command_for(build, EVERY_ROLE));
    add_compile_options(build);
    bool only_asks = find_option(build->arguments, "-E -M -MM --version --help* --target-help "
                                                   "-print-* --print-* -dumpversion -dumpmachine "
                                                   "-dumpfullversion -dumpspecs");
    if (!only_asks && links(build))
        add_runtime(build);

    size_t sources = count_roles(build->arguments, SOURCE);
    bool several = sources > 1 || has_other_sources(build);
    bool clash = several && output_of(build->arguments) && find_option(build->arguments, "-c -S");
    if (!sources || only_asks || (clash && sources > 1) || is_cxx(build->compiler) ||
        find_option(build->arguments, "-###"))
        return run(command_for(build, EVERY_ROLE));

    spool_sources(build);
    int status;
    if (seems_unrelated(build) && compile_unless_tripped(build, &status))
        return status;
    /* restore_names needs an object, but a lone source's side files would get other names. */
    bool apart = several ? !clash : links(build) && !writes_side_files(build);
    return apart ? compile_each(build) : compile_source(build);
}
