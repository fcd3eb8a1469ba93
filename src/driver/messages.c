/* messages.c: the compile step reads comments and directives a second time, and warns about some of
 * them again. Which ones depends on the compiler, so we compare what the two steps printed. */
#include "messages.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static struct text without_colour(const char *at, const char *end)
{
    struct text plain = {0};
    append(&plain, "", 0);
    for (; at < end; at++) {
        if (at[0] == '\033' && at[1] == '[')
            at += 2 + strspn(at + 2, "0123456789;");
        else
            append(&plain, at, 1);
    }
    return plain;
}

/* A warning is the line that says "warning:", any chain of includes before that, and the quoted
 * source and notes after it. */
void print_unrepeated(const struct text *earlier, const struct text *later)
{
    if (!earlier->size || equal(earlier->data, "[]\n")) /* no messages, in JSON */
        return;
    struct text repeats = without_colour(later->data, later->data + later->size);
    const char *chain = NULL;
    bool wanted = true;
    for (const char *at = earlier->data, *end; *at; at = end) {
        end = at + strcspn(at, "\n");
        end += *end == '\n';
        struct text line = without_colour(at, end);
        bool unindented = line.data[0] != ' ';
        if (starts_with(line.data, "In file included from ") || (chain && !unindented)) {
            chain = chain ? chain : at;
        } else if (!(isdigit((unsigned char)*line.data) && contains(&line, " generated."))) {
            if (unindented && contains(&line, "warning: "))
                wanted = !contains(&repeats, line.data);
            const char *from = chain ? chain : at;
            if (wanted)
                fwrite(from, 1, (size_t)(end - from), stderr);
            chain = NULL;
        }
        release(&line);
    }
    release(&repeats);
}

/* Each such message has one note. The lines that quote the source start with a space. */
bool print_tagged(const struct text *messages, const char *name)
{
    const char *warning = format("[-W%s]", name), *error = format("[-Werror=%s]", name);
    bool is_error = false;
    int headlines_left = 0;
    for (const char *at = messages->data, *end; *at; at = end) {
        end = at + strcspn(at, "\n");
        end += *end == '\n';
        struct text line = without_colour(at, end);
        if (line.data[0] != ' ') {
            is_error |= contains(&line, error);
            if (contains(&line, warning) || contains(&line, error))
                headlines_left = 2;
            else if (headlines_left && !contains(&line, ": note: in "))
                headlines_left--;
        }
        if (headlines_left)
            fwrite(at, 1, (size_t)(end - at), stderr);
        release(&line);
    }
    return is_error;
}
