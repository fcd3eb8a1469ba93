/* settings.c: our own options. As with the compiler's, the last one wins, and one that names a
 * warning outranks -Werror wherever it stands. */
#include "settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name;
    enum translate_warning bit;
} warnings[] = {
    {"co-lock-across-await", TRANSLATE_WARN_LOCK},
    {"co-blocking-call", TRANSLATE_WARN_BLOCKING},
    {"co-dangling-local", TRANSLATE_WARN_DANGLING},
};

static unsigned warning_after(const char *word, const char *prefix)
{
    if (starts_with(word, prefix))
        for (size_t i = 0; i < COUNT_OF(warnings); i++)
            if (equal(word + strlen(prefix), warnings[i].name))
                return warnings[i].bit;
    return 0;
}

static bool take_warning(struct translate_options *options, const char *word)
{
    unsigned on = warning_after(word, "-W"), off = warning_after(word, "-Wno-");
    unsigned fatal = warning_after(word, "-Werror="), mild = warning_after(word, "-Wno-error=");
    options->warnings = (options->warnings | on | fatal) & ~off;
    options->errors = (options->errors | fatal) & ~mild;
    return on | off | fatal | mild;
}

static size_t frame_limit(const char *word)
{
    const char *digits = strchr(word, '=') + 1;
    char *end;
    errno = 0;
    size_t limit = strtoul(digits, &end, 10);
    if (!isdigit((unsigned char)*digits) || *end || errno)
        fail("'%s' needs a number of bytes, as in -fco-frame-limit=4096", word);
    return limit;
}

static bool take_option(struct settings *settings, const char *word)
{
    if (listed(word, "-fco-frameless -fno-co-frameless"))
        settings->translator.frameless = equal(word, "-fco-frameless");
    else if (starts_with(word, "-fco-frame-limit="))
        settings->translator.frame_limit = frame_limit(word);
    else if (equal(word, "-static-libcawait"))
        settings->runtime = RUNTIME_STATIC;
    else if (equal(word, "-shared-libcawait"))
        settings->runtime = RUNTIME_SHARED;
    else if (equal(word, "-nolibcawait"))
        settings->runtime = RUNTIME_NONE;
    else if (take_warning(&settings->translator, word))
        return true;
    else if (listed(word, "-fco-* -fno-co-* -Wco-* -Wno-co-* -Werror=co-* -Wno-error=co-*"))
        fail("unknown option '%s'; 'cawait --help' lists ours", word);
    else
        return false;
    return true;
}

static bool wants_colour(struct arguments arguments)
{
    const struct argument *choice =
        find_option(arguments, "-fdiagnostics-color* -fno-diagnostics-color -fcolor-diagnostics "
                               "-fno-color-diagnostics -fdiagnostics-plain-output");
    if (choice && !ends_with(choice->word, "=auto"))
        return listed(choice->word,
                      "-fdiagnostics-color -fdiagnostics-color=always -fcolor-diagnostics");
    const char *terminal = getenv("TERM"), *refusal = getenv("NO_COLOR");
    return isatty(STDERR_FILENO) && terminal && !equal(terminal, "dumb") && !(refusal && *refusal);
}

struct settings take_settings(struct arguments *arguments)
{
    const struct argument *level = find_option(*arguments, "-O*");
    const struct argument *strict = find_option(*arguments, "-Werror -Wno-error");
    const struct argument *inlining = find_option(*arguments, "-fgnu89-inline -fno-gnu89-inline");
    bool optimize = level && !listed(level->word, "-O0 -Og");
    struct settings settings = {
        .translator = {.optimize = optimize,
                       .frameless = optimize,
                       .gnu89_inline = inlining && equal(inlining->word, "-fgnu89-inline"),
                       .strict = getenv("CAWAIT_STRICT"),
                       .colour = wants_colour(*arguments),
                       .warnings = TRANSLATE_WARN_ALL,
                       .errors = strict && equal(strict->word, "-Werror") ? TRANSLATE_WARN_ALL : 0},
    };
    size_t kept = 0;
    for (size_t i = 0; i < arguments->count; i++)
        if (!take_option(&settings, arguments->items[i].word))
            arguments->items[kept++] = arguments->items[i];
    arguments->count = kept;
    if (find_option(*arguments, "-w"))
        settings.translator.warnings = 0;
    settings.translator.errors &= settings.translator.warnings;
    return settings;
}
