/* splice.c: compilers warn differently about code whose macros are already expanded, so we expand
 * only the lines that must change. Each such stretch of the unexpanded view becomes
 *
 *     #pragma push_macro("stdin")      for each macro that the new text names,
 *     #undef stdin                     since it must not be expanded twice
 *     ...the same lines of the expanded view, edited...
 *     #pragma pop_macro("stdin")
 *     ...the stretch's own directives, which still bear on the rest of the file...
 *
 * Stretches are matched by the line markers of the two views. The shields are lowered again for
 * each line inside that needed no edit (verbatim.c). */
#include "splice.h"
#include "lines.h"
#include "verbatim.h"

#include <stdlib.h>
#include <string.h>

/* Where our own directives claim to be. As a system header, it draws no warnings. */
static const struct place scaffolding = {.file = "\"<cawait>\"", .line = 1, .system = true};

struct range {
    size_t first, last;
};

struct stretch {
    struct range unexpanded, expanded, edits;
};

struct macro {
    struct token name;
    size_t shielded_for; /* the number of the last part that named it */
};

struct splicer {
    const char *text; /* the expanded text, which the edits' offsets count from */
    const struct translation *translation;
    struct lines unexpanded, expanded;
    struct macro *macros; /* sorted */
    size_t macro_count, part_count;
    bool restores_lines;
    struct text *out;
};

static void append_edited(struct text *out, const char *text, struct token part,
                          const struct translate_edit *edits, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        append_range(out, part.begin, text + edits[i].begin);
        append(out, edits[i].text, edits[i].size);
        part.begin = text + edits[i].end;
    }
    append_range(out, part.begin, part.end);
}

struct text apply_edits(const struct text *expanded, const struct translation *translation)
{
    struct text edited = {0};
    struct token whole = {expanded->data, expanded->data + expanded->size};
    append_edited(&edited, expanded->data, whole, translation->edits, translation->edit_count);
    return edited;
}

/* Finding a stretch */

static int compare_with_line(const void *byte, const void *item)
{
    const struct line *line = item;
    return (const char *)byte < line->begin ? -1 : (const char *)byte >= line->end;
}

static size_t line_at(const struct splicer *splicer, size_t offset)
{
    struct lines lines = splicer->expanded;
    const struct line *line = bsearch(splicer->text + offset, lines.items, lines.count,
                                      sizeof *lines.items, compare_with_line);
    return (size_t)(line - lines.items);
}

static bool covers(const struct line *line, struct place place)
{
    return line->place.file == place.file && line->place.visit == place.visit &&
           place.line - line->place.line < line->height;
}

/* Moves `*index` forwards to the line of code at `place`. */
static bool seek(struct lines lines, size_t *index, struct place place)
{
    for (; *index < lines.count; ++*index)
        if (lines.items[*index].kind == CODE && covers(&lines.items[*index], place))
            return true;
    return false;
}

/* All that a macro call expands to is placed on its first line, so its other lines go with it. */
static size_t close_parentheses(struct lines lines, size_t index)
{
    for (size_t depth = 0;; index++) {
        const struct line *line = &lines.items[index];
        struct token token = {line->begin, line->begin};
        while (line->kind == CODE && token.end < line->end) {
            token = next_token(token.end, line->end);
            depth += token_is(token, "(");
            depth -= token_is(token, ")") && depth;
        }
        if (!depth || index + 1 == lines.count)
            return index;
    }
}

/* Moves `index` by `step` to the furthest expanded line that came from lines `low` to `high`. */
static size_t widen(struct lines lines, size_t index, size_t step, unsigned low, unsigned high)
{
    struct place from = lines.items[index].place;
    for (size_t i = index + step; i < lines.count; i += step) {
        const struct line *line = &lines.items[i];
        if (line->kind == BLANK || line->kind == MARKER)
            continue;
        if (line->place.file != from.file || line->place.visit != from.visit ||
            line->place.line < low || line->place.line > high)
            break;
        index = i;
    }
    return index;
}

static bool find_start(const struct splicer *splicer, struct stretch *stretch)
{
    size_t index = line_at(splicer, splicer->translation->edits[stretch->edits.first].begin);
    struct place place = splicer->expanded.items[index].place;
    if (!seek(splicer->unexpanded, &stretch->unexpanded.first, place))
        return false;
    unsigned low = splicer->unexpanded.items[stretch->unexpanded.first].place.line;
    stretch->expanded.first = widen(splicer->expanded, index, (size_t)-1, low, place.line);
    stretch->unexpanded.last = stretch->unexpanded.first;
    return true;
}

/* Takes in every further edit that shares a line with the stretch. */
static bool find_end(const struct splicer *splicer, struct stretch *stretch)
{
    const struct translate_edit *edits = splicer->translation->edits;
    size_t final = stretch->unexpanded.first;
    for (stretch->edits.last = stretch->edits.first;; stretch->edits.last++) {
        size_t index = line_at(splicer, edits[stretch->edits.last].end - 1);
        struct place place = splicer->expanded.items[index].place;
        if (!seek(splicer->unexpanded, &final, place))
            return false;
        stretch->unexpanded.last = close_parentheses(splicer->unexpanded, final);
        const struct line *last = &splicer->unexpanded.items[stretch->unexpanded.last];
        unsigned high = last->place.line + last->height - 1;
        stretch->expanded.last = widen(splicer->expanded, index, 1, place.line, high);

        size_t next = stretch->edits.last + 1;
        if (next == splicer->translation->edit_count ||
            line_at(splicer, edits[next].begin) > stretch->expanded.last)
            return true;
    }
}

/* Shielding it from macros */

static int compare_macros(const void *a, const void *b)
{
    return compare_tokens(((const struct macro *)a)->name, ((const struct macro *)b)->name);
}

static void collect_macros(struct splicer *splicer, struct lines lines)
{
    splicer->macros = grow(NULL, 0, sizeof *splicer->macros);
    for (size_t i = 0; i < lines.count; i++) {
        const struct line *line = &lines.items[i];
        if (line->kind != DIRECTIVE || !token_is(directive_token(line, 0), "define"))
            continue;
        splicer->macros = grow(splicer->macros, splicer->macro_count, sizeof *splicer->macros);
        splicer->macros[splicer->macro_count++] = (struct macro){.name = directive_token(line, 1)};
    }
    qsort(splicer->macros, splicer->macro_count, sizeof *splicer->macros, compare_macros);
}

static void shield(struct splicer *splicer, struct token code, struct text *after)
{
    splicer->part_count++;
    const char *end = code.end;
    for (struct macro key = {.name.end = code.begin}; key.name.end < end;) {
        key.name = next_token(key.name.end, end);
        if (!is_word(key.name))
            continue;
        struct macro *macro =
            bsearch(&key, splicer->macros, splicer->macro_count, sizeof key, compare_macros);
        if (!macro || macro->shielded_for == splicer->part_count)
            continue;
        macro->shielded_for = splicer->part_count;
        int size = (int)(key.name.end - key.name.begin);
        append_format(splicer->out, "#pragma push_macro(\"%.*s\")\n#undef %.*s\n", size,
                      key.name.begin, size, key.name.begin);
        append_format(after, "#pragma pop_macro(\"%.*s\")\n", size, key.name.begin);
    }
}

/* Writing it */

/* Pragmas for the compiler proper are in the expanded text already. */
static bool is_for_preprocessor(const struct line *line)
{
    if (line->kind != DIRECTIVE)
        return line->kind == MARKER;
    struct token name = directive_token(line, 0), topic = directive_token(line, 1);
    if (token_is(name, "pragma"))
        return token_is(topic, "push_macro") || token_is(topic, "pop_macro");
    return !token_is(name, "ident");
}

static void write_directives(struct splicer *splicer, struct range range)
{
    append_marker(splicer->out, splicer->unexpanded.items[range.first].place);
    bool in_step = true;
    for (size_t i = range.first; i <= range.last; i++) {
        const struct line *line = &splicer->unexpanded.items[i];
        if (is_for_preprocessor(line)) {
            if (!in_step)
                append_marker(splicer->out, line->place);
            append_range(splicer->out, line->begin, line->end);
        }
        in_step = is_for_preprocessor(line);
    }
    if (range.last + 1 < splicer->unexpanded.count)
        append_marker(splicer->out, splicer->unexpanded.items[range.last + 1].place);
}

static void write_shielded(struct splicer *splicer, struct token code, struct place place)
{
    struct text after = {0};
    append_marker(splicer->out, scaffolding);
    append_marker(&after, scaffolding);
    shield(splicer, code, &after);
    append_marker(splicer->out, place);
    append_range(splicer->out, code.begin, code.end);
    append(splicer->out, after.data, after.size);
    release(&after);
}

static struct lines lines_in(struct lines lines, struct range range)
{
    return (struct lines){lines.items + range.first, range.last - range.first + 1};
}

static void write_stretch(struct splicer *splicer, struct stretch stretch)
{
    struct lines expanded = lines_in(splicer->expanded, stretch.expanded);
    struct place place = expanded.items[0].place;
    struct text code = {0};
    append_marker(&code, place);
    size_t done = code.size;
    append_edited(&code, splicer->text,
                  (struct token){expanded.items[0].begin, expanded.items[expanded.count - 1].end},
                  splicer->translation->edits + stretch.edits.first,
                  stretch.edits.last - stretch.edits.first + 1);

    struct verbatims kept = {0};
    if (splicer->restores_lines)
        kept =
            find_verbatim_lines(&code, lines_in(splicer->unexpanded, stretch.unexpanded), expanded);
    for (size_t i = 0; i < kept.count; i++) {
        const struct verbatim *each = &kept.items[i];
        write_shielded(splicer, (struct token){code.data + done, each->begin}, place);
        append_marker(splicer->out, each->line->place);
        append_range(splicer->out, each->line->begin, each->line->end);
        done = (size_t)(each->end - code.data);
        place = each->last;
        place.line++;
    }
    write_shielded(splicer, (struct token){code.data + done, code.data + code.size}, place);
    write_directives(splicer, stretch.unexpanded);
    free(kept.items);
    release(&code);
}

bool splice_edits(struct views views, const struct translation *translation, struct text *spliced)
{
    const struct text *expanded = views.expanded, *unexpanded = views.unexpanded;
    /* The counter would miss its uses in the lines that stay expanded. */
    bool restores_lines = views.is_for_compiler && !contains(unexpanded, "__COUNTER__");
    struct splicer splicer = {.text = expanded->data,
                              .translation = translation,
                              .unexpanded = split_lines(unexpanded),
                              .expanded = split_lines(expanded),
                              .restores_lines = restores_lines,
                              .out = spliced};
    struct lines listing =
        views.macros == unexpanded ? (struct lines){0} : split_lines(views.macros);
    collect_macros(&splicer, listing.count ? listing : splicer.unexpanded);
    free(listing.items);
    const char *copied = unexpanded->data;
    struct stretch stretch = {0};
    while (stretch.edits.first < translation->edit_count && find_start(&splicer, &stretch) &&
           find_end(&splicer, &stretch)) {
        append_range(spliced, copied, splicer.unexpanded.items[stretch.unexpanded.first].begin);
        write_stretch(&splicer, stretch);
        copied = splicer.unexpanded.items[stretch.unexpanded.last].end;
        stretch.unexpanded.first = stretch.unexpanded.last + 1;
        stretch.edits.first = stretch.edits.last + 1;
    }
    append_range(spliced, copied, unexpanded->data + unexpanded->size);
    free(splicer.unexpanded.items);
    free(splicer.expanded.items);
    free(splicer.macros);
    return stretch.edits.first == translation->edit_count;
}

/* Checking the result */

struct reader {
    struct lines lines;
    size_t index;
    const char *at; /* in that line, or null before it */
};

/* clang drops `#pragma GCC diagnostic` when it does not know the warning. */
static bool is_program(const struct line *line)
{
    if (line->kind != DIRECTIVE)
        return line->kind == CODE;
    return !equal(line->place.file, scaffolding.file) &&
           !token_is(directive_token(line, 2), "diagnostic");
}

/* Only the newline that ends a directive counts. Gives an empty token at the end. */
static struct token read_token(struct reader *reader)
{
    for (; reader->index < reader->lines.count; reader->index++, reader->at = NULL) {
        const struct line *line = &reader->lines.items[reader->index];
        if (!reader->at && !is_program(line))
            continue;
        struct token token = next_token(reader->at ? reader->at : line->begin, line->end);
        reader->at = token.end;
        if (token.begin == token.end || (*token.begin == '\n' && line->kind != DIRECTIVE))
            continue;
        if (line->kind == CODE && *reader->at == '\n')
            reader->at++;
        return token;
    }
    return (struct token){scaffolding.file, scaffolding.file};
}

/* The line that it is about to start, past any that are no part of the program; or null. */
static const struct line *line_ahead(struct reader *reader)
{
    if (reader->at && reader->at == reader->lines.items[reader->index].end) {
        reader->index++;
        reader->at = NULL;
    }
    for (; !reader->at && reader->index < reader->lines.count; reader->index++)
        if (is_program(&reader->lines.items[reader->index]))
            return &reader->lines.items[reader->index];
    return NULL;
}

/* Most lines are the same byte for byte, which is far quicker to see. */
static void skip_equal_lines(struct reader *left, struct reader *right)
{
    const struct line *x, *y;
    while ((x = line_ahead(left)) && (y = line_ahead(right)) &&
           !compare_tokens((struct token){x->begin, x->end}, (struct token){y->begin, y->end})) {
        left->index++;
        right->index++;
    }
}

bool same_program(const struct text *a, const struct text *b)
{
    struct reader left = {.lines = split_lines(a)}, right = {.lines = split_lines(b)};
    struct token x, y;
    do {
        skip_equal_lines(&left, &right);
        x = read_token(&left);
        y = read_token(&right);
    } while (compare_tokens(x, y) == 0 && x.begin < x.end);
    free(left.lines.items);
    free(right.lines.items);
    return compare_tokens(x, y) == 0;
}
