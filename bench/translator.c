/* translator.c: the translator alone, in preprocessed lines a second. No compiler is timed.
 *
 * `translator NAME` reads NAME.i, which the build makes from another benchmark's source. */
#include "bench.h"
#include "translate/translate.h"

enum { REPEATS = 100 };

int main(int argc, char **argv)
{
    CHECK(argc == 2 && chdir(PREPROCESSED_FOLDER) == 0);
    char path[64], *text = NULL;
    snprintf(path, sizeof path, "%s.i", argv[1]);
    FILE *file = fopen(path, "r");
    CHECK(file);
    ssize_t size = getdelim(&text, &(size_t){0}, '\0', file);
    CHECK(size > 0 && fclose(file) == 0);
    long lines = 0;
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        lines++;

    struct translate_options options = {.optimize = true, .frameless = true};
    long start = now_ns();
    for (int i = 0; i < REPEATS; i++)
        CHECK(translate(text, (size_t)size, &options).edit_count > 0);
    printf("%s %ld lines/s\n", argv[1], lines * REPEATS * 1000000000L / (now_ns() - start));
    free(text);
    return 0;
}
