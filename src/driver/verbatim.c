/* verbatim.c: a compiler warns rightly about a macro only if it expands that itself. Most lines of
 * a coroutine come through translation unchanged, so such a line can be compiled as it was written.
 *
 *     LOG("%s", name);             is put back, if `name` stayed a C variable
 *     LOG("%d", co_await f());     stays expanded
 *
 * Like the rest of the splice, this is a guess that is checked afterwards. */
#include "verbatim.h"

#include <stdlib.h>

/* Lines, of which those with code all come from one line of the source. */
struct run {
    const struct line *first, *last;
};

/* What the two views hold for one line of the source. */
struct origin {
    const struct line *written; /* null unless it can be expanded on its own */
    struct run expanded;
};

static bool same_line(struct place a, struct place b)
{
    return a.file == b.file && a.line == b.line;
}

/* Takes the next run off the front of `lines`. */
static bool take_run(struct lines *lines, struct run *run)
{
    *run = (struct run){0};
    for (; lines->count; lines->items++, lines->count--) {
        const struct line *line = lines->items;
        if (line->kind == BLANK || line->kind == MARKER)
            continue;
        if (run->first && !same_line(line->place, run->first->place))
            break;
        run->first = run->first ? run->first : line;
        run->last = line;
    }
    return run->first;
}

static struct token take_token(struct run *run, const char **at)
{
    for (; run->first <= run->last; *at = run->first++->end) {
        struct token token = next_token(*at, run->first->end);
        if (run->first->kind != MARKER && token.begin < token.end && *token.begin != '\n') {
            *at = token.end;
            return token;
        }
    }
    return (struct token){*at, *at};
}

static bool same_tokens(struct run a, struct run b)
{
    for (const char *in_a = a.first->begin, *in_b = b.first->begin;;) {
        struct token x = take_token(&a, &in_a), y = take_token(&b, &in_b);
        if (compare_tokens(x, y) != 0 || x.begin == x.end)
            return compare_tokens(x, y) == 0;
    }
}

/* Could a macro call neither run into this line nor out of it? `depth` counts open parentheses. */
static bool stands_alone(const struct line *line, size_t *depth)
{
    bool starts_outside = *depth == 0;
    char last = 0;
    for (struct token token = {line->begin, line->begin}; token.end < line->end;) {
        token = next_token(token.end, line->end);
        *depth += token_is(token, "(");
        *depth -= token_is(token, ")") && *depth;
        if (token.begin < token.end && *token.begin != '\n')
            last = *token.begin;
        /* The emitter writes the comment that gcc wants right before such a label. */
        starts_outside &= !token_is(token, "case") && !token_is(token, "default");
    }
    return starts_outside && *depth == 0 && line->height == 1 &&
           (last == ';' || last == '{' || last == ')');
}

struct origins {
    struct place first;
    struct origin *items; /* one for each line from there on */
    size_t count;
};

static struct origin *origin_at(struct origins origins, struct place place)
{
    size_t index = place.line - origins.first.line;
    return place.file == origins.first.file && index < origins.count ? &origins.items[index] : NULL;
}

/* Gives none for a stretch with directives, which may change what a macro means on the way. */
static struct origins read_origins(struct lines unexpanded, struct lines expanded)
{
    struct origins origins = {.first = unexpanded.items[0].place};
    size_t depth = 0;
    for (const struct line *line = unexpanded.items; line < unexpanded.items + unexpanded.count;
         line++) {
        if (line->kind == DIRECTIVE || line->kind == MARKER) {
            origins.count = 0;
            return origins;
        }
        for (unsigned i = 0; i < line->height; i++) {
            origins.items = grow(origins.items, origins.count, sizeof *origins.items);
            bool is_usable = i == 0 && line->kind == CODE && stands_alone(line, &depth);
            origins.items[origins.count++] = (struct origin){.written = is_usable ? line : NULL};
        }
    }
    for (struct run run; take_run(&expanded, &run);) {
        struct origin *origin = origin_at(origins, run.first->place);
        if (origin)
            origin->expanded = run;
    }
    return origins;
}

static bool can_be_put_back(const struct origin *origin, struct run edited)
{
    return origin && origin->written && origin->expanded.first &&
           !same_tokens((struct run){origin->written, origin->written}, origin->expanded) &&
           same_tokens(edited, origin->expanded);
}

struct verbatims find_verbatim_lines(const struct text *edited, struct lines unexpanded,
                                     struct lines expanded)
{
    struct verbatims found = {0};
    struct origins origins = read_origins(unexpanded, expanded);
    struct lines lines = split_lines(edited), rest = lines;
    for (struct run run; take_run(&rest, &run);) {
        const struct origin *origin = origin_at(origins, run.first->place);
        if (!can_be_put_back(origin, run))
            continue;
        found.items = grow(found.items, found.count, sizeof *found.items);
        found.items[found.count++] =
            (struct verbatim){run.first->begin, run.last->end, origin->written, run.last->place};
    }
    free(lines.items);
    free(origins.items);
    return found;
}
