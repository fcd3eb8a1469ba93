/* explain.c: reports on frames.
 *
 * Only the user's compiler knows the sizes, and its programs may not run here. So it compiles an
 * array that spells them out in decimal, and we find that text in the object file. */
#include "explain.h"
#include "source.h"
#include "splice.h"

#include <stdlib.h>
#include <string.h>

enum { DIGITS = 15 };
static const char label[] = "cawait:frame:sizes:";

static void append_size(struct text *code, const char *size)
{
    for (int digit = DIGITS - 1; digit >= 0; digit--)
        append_format(code, "48 + (unsigned long long)(%s) / 1%.*sULL %% 10, ", size, digit,
                      "000000000000000");
    append_format(code, "32,\n");
}

static void append_sizes(struct text *code, const struct translation *translation)
{
    append_format(code, "\nconst unsigned char co__explained[] = {\n");
    for (const char *at = label; *at; at++)
        append_format(code, "%d, ", *at);
    for (size_t i = 0; i < translation->frame_count; i++) {
        const struct translate_frame *frame = &translation->frames[i];
        append_size(code, frame->size);
        for (size_t j = 0; j < frame->slot_count; j++)
            append_size(code, frame->slots[j].size);
    }
    append_format(code, "0};\n");
}

/* The sizes as text, in the order that append_sizes gave. */
static char *measure(const struct build *build, const struct text *code)
{
    struct build probe = with_text(build, code, "cpp-output");
    const char *path = temporary_path("sizes.o");
    struct command command = held_command_for(&probe, COMMON | SOURCE);
    add_second_pass_options(build, &command.arguments);
    add_each(&command.arguments, "-w -O0 -g0 -fno-lto -c -o");
    add_word(&command.arguments, path);
    struct child compiler = start(command);
    if (!finish(&compiler))
        exit(replay(&compiler));
    struct text object = {0};
    char *found =
        read_file(path, &object) ? memmem(object.data, object.size, label, strlen(label)) : NULL;
    if (!found)
        fail("cannot find the frame sizes in the compiler's output");
    return found + strlen(label);
}

static void describe(struct text *out, const struct translate_frame *frame, char **sizes)
{
    append_format(out, "%s:%u: %s: frame of %llu bytes\n", frame->file, frame->line, frame->name,
                  strtoull(*sizes, sizes, 10));
    if (frame->note && *frame->note)
        append_format(out, "  %s\n", frame->note);

    int width = 0;
    for (size_t i = 0; i < frame->slot_count; i++)
        if ((int)strlen(frame->slots[i].name) > width)
            width = (int)strlen(frame->slots[i].name);
    append_format(out, frame->slot_count ? "  in the frame:\n" : "  no variables in the frame\n");
    for (size_t i = 0; i < frame->slot_count; i++) {
        const struct translate_slot *slot = &frame->slots[i];
        append_format(out, "    line %-5u %-*s %6llu bytes  %s\n", slot->line, width, slot->name,
                      strtoull(*sizes, sizes, 10), slot->reason);
    }

    append_format(out, frame->point_count ? "  suspension points:\n" : "  no suspension points\n");
    for (size_t i = 0; i < frame->point_count; i++) {
        const struct translate_point *point = &frame->points[i];
        bool saves = point->saves && *point->saves;
        append_format(out, "    line %-5u %s%s%s\n", point->line, point->what,
                      saves ? ", saving " : "", saves ? point->saves : "");
    }
}

int explain(struct build *build)
{
    build->settings.translator.explain = true;
    build->settings.translator.frame_limit = 0; /* this is how one finds out why it was passed */
    struct text expanded, out = {0};
    struct translation translation = translate_only(build, &expanded);
    struct text code = apply_edits(&expanded, &translation);
    append_sizes(&code, &translation);
    char *sizes = measure(build, &code);
    for (size_t i = 0; i < translation.frame_count; i++) {
        append(&out, "\n", i > 0);
        describe(&out, &translation.frames[i], &sizes);
    }
    if (!translation.frame_count)
        append_format(&out, "%s: no coroutines\n", source_of(build)->word);
    print(&out);
    return 0;
}
