/* emit.c: lays out the translation for people, and for compilers that have no cawait. */
#include "emit.h"
#include "lines.h"
#include "source.h"
#include "splice.h"

#include <stdlib.h>
#include <string.h>

static const char heading[] = "/* Translated by cawait " CAWAIT_VERSION ". Edit the original, "
                              "not this file. */\n";

/* Drops the markers, mends the lines that gcc broke to fit one in, and squeezes blank lines. */
static void append_without_markers(struct text *out, const struct text *text)
{
    struct lines lines = split_lines(text);
    const struct line *previous = NULL;
    bool gap = false;
    for (size_t i = 0; i < lines.count; i++) {
        const struct line *line = &lines.items[i];
        const char *begin = line->begin;
        if (line->kind == MARKER)
            continue;
        if (line->kind == BLANK && begin[strspn(begin, " \t\r")] == '\n') {
            gap = true;
            continue;
        }
        if (previous && previous->kind == CODE && line->kind == CODE &&
            previous->place.file == line->place.file && previous->place.line == line->place.line &&
            previous->place.system != line->place.system) {
            while (out->data[out->size - 1] == '\n' || out->data[out->size - 1] == ' ')
                out->size--;
            append(out, " ", 1);
            begin += strspn(begin, " ");
        } else if (gap) {
            append(out, "\n", 1);
        }
        append_range(out, begin, line->end);
        previous = line;
        gap = false;
    }
    free(lines.items);
}

/* The source, marked as the preprocessor marks it. */
static struct text marked_source(const struct build *build, const struct text *expanded)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    struct text source = {0}, marked = {0};
    read_source(build, source_of(build), &source);
    const char *name = expanded->data + strcspn(expanded->data, "\"");
    append_format(&marked, "# 1 %.*s\n", (int)strcspn(name, "\n"), name);
    size_t skipped = starts_with(source.data, byte_order_mark) ? strlen(byte_order_mark) : 0;
    append(&marked, source.data + skipped, source.size - skipped);
    append(&marked, "\n", 1);
    release(&source);
    return marked;
}

static bool expands_to(const struct build *build, const struct text *text,
                       const struct text *edited)
{
    struct build check = copy_build(build, COMMON | MACRO | PREPROCESS);
    const char *path = temporary_path("check.c");
    write_file(path, text);
    add_option(&check, PREPROCESS, "-iquote", directory_of(source_of(build)->word));
    add_option(&check, COMMON, "-w", NULL);
    add_option(&check, SOURCE, path, NULL);
    struct child expansion = start_expansion(&check, 0);
    return finish(&expansion) && same_program(&expansion.out, edited);
}

static struct text as_written(const struct build *build, const struct text *expanded,
                              const struct translation *translation, const struct text *edited)
{
    struct text source = marked_source(build, expanded), spliced = {0};
    struct command listing = preprocessing(build, COMMON | MACRO | PREPROCESS | SOURCE);
    add_each(&listing.arguments, "-dD -w");
    struct child macros = start(listing);
    struct views views = {.unexpanded = &source, .expanded = expanded, .macros = &macros.out};
    if (!finish(&macros) || !splice_edits(views, translation, &spliced) ||
        !expands_to(build, &spliced, edited))
        fail("%s: --source cannot be used here: a header defines a coroutine, or macros blur where "
             "one starts or ends; move it into this file, or leave out --source",
             source_of(build)->word);
    return spliced;
}

int emit(struct build *build, bool as_source)
{
    build->settings.translator.readable = true;
    struct text expanded, out = {0};
    struct translation translation = translate_only(build, &expanded);
    struct text edited = apply_edits(&expanded, &translation);

    append_format(&out, "%s", heading);
    if (as_source) {
        append_format(&out, "#ifndef __CAWAIT__\n#define __CAWAIT__ 1\n#endif\n\n");
        edited = as_written(build, &expanded, &translation, &edited);
    } else {
        /* clang expects a main file to use every static function in it. */
        append_format(&out, "#pragma GCC diagnostic ignored \"-Wunused-function\"\n");
    }
    append_without_markers(&out, &edited);

    /* With -c or -S, the line was copied from a build and -o names its object. */
    const char *path = output_of(build->arguments);
    if (!path || equal(path, "-") || count_roles(build->arguments, STOP)) {
        print(&out);
        return 0;
    }
    const char *target = realpath(path, NULL), *source = realpath(source_of(build)->word, NULL);
    if (target && source && equal(target, source))
        fail("'%s' is both the input and the output", path);
    write_file(path, &out);
    return 0;
}
