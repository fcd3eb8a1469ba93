/* link.c: chooses the form of the runtime, so that a process has just one.
 *
 * A shared library gets libcawait.so. A program gets a static copy, which is faster and lets the
 * program be moved. That copy is a single object, so the linker takes all of it or none, and the
 * program exports it: any libcawait.so that is loaded later is overridden whole. */
#include "link.h"
#include "toolchain.h"

#include <string.h>
#include <unistd.h>

static void add(struct build *build, const char *list)
{
    struct words words = {0};
    add_each(&words, list);
    for (size_t i = 0; i < words.count; i++)
        add_option(build, LINK, words.items[i], NULL);
}

/* Is a library named, as -lNAME, -l NAME or a path? */
static bool names_library(const struct build *build, const char *options, const char *files)
{
    for (size_t i = 0; i < build->arguments.count; i++) {
        const struct argument *at = &build->arguments.items[i];
        if (at->role == INPUT
                ? listed(base_name(at->word), files)
                : listed(format("%s%s", at->word, at->value ? at->value : ""), options))
            return true;
    }
    return false;
}

/* The program may call nothing in these itself: they stand in for libc in other libraries too. */
static void keep_interposers(struct build *build)
{
    for (size_t i = 0; i < build->arguments.count; i++) {
        struct argument *at = &build->arguments.items[i];
        if (listed(at->word, "-lcawait-hook -lcawait-ucontext"))
            at->word = format("-Wl,--push-state,--no-as-needed,%s,--pop-state", at->word);
    }
}

static void prefer_archives(struct build *build)
{
    for (size_t i = 0; i < build->arguments.count; i++) {
        struct argument *at = &build->arguments.items[i];
        if (listed(at->word, "-lcawait -lcawait-hook -lcawait-tls"))
            at->word = format("-l:lib%s.a", at->word + strlen("-l"));
    }
}

static void add_static(struct build *build, const char *runtime)
{
    bool tls = names_library(build, "-lcawait-tls -l:libcawait-tls.a", "libcawait-tls.a");
    add(build, runtime);
    if (!find_option(build->arguments, "-static -static-pie"))
        add(build, "-Wl,--export-dynamic-symbol=co_*");
    if (find_option(build->arguments, "-nostdlib -nodefaultlibs -nolibc"))
        return;
    add(build, "-Wl,--push-state,--as-needed");
    add(build, tls ? "-lssl -lcrypto " CAWAIT_LINK_FLAGS : CAWAIT_LINK_FLAGS);
    add(build, "-Wl,--pop-state");
}

/* Automatic means the single object. */
static enum runtime choose(const struct build *build)
{
    if (find_option(build->arguments, "-static -static-pie -nostdlib -nodefaultlibs -nolibc") ||
        names_library(build, "-l:libcawait.a -l:libcawait-hook.a -l:libcawait-tls.a",
                      "libcawait.a libcawait-hook.a libcawait-tls.a"))
        return RUNTIME_STATIC;
    if (build->settings.runtime != RUNTIME_AUTOMATIC)
        return build->settings.runtime;
    bool shared = find_option(build->arguments, "-shared") ||
                  names_library(build, "-lcawait -lcawait-hook -lcawait-tls",
                                "libcawait.so* libcawait-hook.so* libcawait-tls.so*");
    return shared ? RUNTIME_SHARED : RUNTIME_AUTOMATIC;
}

static void add_native(struct build *build)
{
    const char *directory = library_directory();
    enum runtime form = choose(build);
    add_option(build, LINK, format("-L%s", directory), NULL);
    bool loads = form == RUNTIME_SHARED ||
                 names_library(build, "-lcawait-ucontext", "libcawait-ucontext.so*");
    if (loads && !starts_with(directory, "/usr/lib")) {
        add_option(build, LINK, "-Xlinker", "-rpath");
        add_option(build, LINK, "-Xlinker", directory);
    }
    if (form == RUNTIME_SHARED) {
        add(build, "-Wl,--push-state,--as-needed -lcawait -Wl,--pop-state");
    } else if (form == RUNTIME_STATIC) {
        prefer_archives(build);
        add_static(build, "-l:libcawait.a");
    } else {
        add_option(build, LINK, format("-L%s", private_directory()), NULL);
        add_static(build, "-lcawait-whole");
    }
    keep_interposers(build);
}

void add_runtime(struct build *build)
{
    if (build->settings.runtime == RUNTIME_NONE || find_option(build->arguments, "-r -Wl,-r"))
        return;
    const char *target = foreign_target(build->compiler, build->arguments);
    if (!target) {
        add_native(build);
        return;
    }
    const char *directory = format("%s/%s", private_directory(), target);
    if (access(format("%s/libcawait.a", directory), R_OK) == 0) {
        add_option(build, LINK, format("-L%s", directory), NULL);
        add(build, "-lcawait");
    }
}
