/* fuzz.c: a libFuzzer target. Whatever the text, the translator answers and its edits are in order.
 *
 * The input follows the preprocessed headers in the file that FUZZ_PRELUDE names. */
#include "translate/translate.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static char prelude[1 << 20];
static size_t prelude_size;

static void read_prelude(void)
{
    const char *path = getenv("FUZZ_PRELUDE");
    FILE *file = path ? fopen(path, "rb") : NULL;
    if (!file)
        abort();
    prelude_size = fread(prelude, 1, sizeof prelude, file);
    fclose(file);
}

static void check_edits(const struct translation *result, size_t size)
{
    size_t reached = 0;
    for (size_t i = 0; i < result->edit_count; i++) {
        const struct translate_edit *edit = &result->edits[i];
        if (edit->begin < reached || edit->end <= edit->begin || edit->end > size)
            abort();
        reached = edit->end;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!prelude_size)
        read_prelude();
    char *text = calloc(prelude_size + size + 1, 1);
    if (!text)
        abort();
    memcpy(text, prelude, prelude_size);
    memcpy(text + prelude_size, data, size);

    struct translate_options options = {.optimize = size & 1,
                                        .frameless = size & 2,
                                        .readable = size & 4,
                                        .explain = true,
                                        .warnings = TRANSLATE_WARN_ALL};
    struct translation result = translate(text, prelude_size + size, &options);
    check_edits(&result, prelude_size + size);
    translate_release();
    free(text);
    return 0;
}

struct piece {
    size_t begin, end;
};

static bool belongs(uint8_t byte, bool to_line)
{
    return to_line ? byte != '\n' : isalnum(byte) || byte == '_';
}

static struct piece piece_around(const uint8_t *data, size_t size, size_t at, bool line)
{
    struct piece piece = {at, at};
    while (piece.begin && belongs(data[piece.begin - 1], line))
        piece.begin--;
    while (piece.end < size && belongs(data[piece.end], line))
        piece.end++;
    return piece;
}

/* Random bytes seldom get past the parser, so most mutations copy one word or line over another, or
 * put a line before another. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    enum { BYTES, WORD, LINE, INSERT } kind = (unsigned)rand_r(&seed) % 4;
    if (kind == BYTES || !size)
        return LLVMFuzzerMutate(data, size, room);
    struct piece from = piece_around(data, size, (size_t)rand_r(&seed) % size, kind != WORD);
    struct piece to = piece_around(data, size, (size_t)rand_r(&seed) % size, kind != WORD);
    if (kind == INSERT)
        to.end = to.begin;
    uint8_t copy[256];
    size_t copied = from.end - from.begin, result = size - (to.end - to.begin) + copied;
    if (copied > sizeof copy || result > room)
        return LLVMFuzzerMutate(data, size, room);
    memcpy(copy, data + from.begin, copied);
    memmove(data + to.begin + copied, data + to.end, size - to.end);
    memcpy(data + to.begin, copy, copied);
    return result;
}
