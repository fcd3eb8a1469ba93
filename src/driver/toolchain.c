/* toolchain.c: finds our own files and the real compiler, and tells what that builds for.
 *
 * Starting clang takes as long as a small compile, so a compiler is asked a question only when the
 * name of its file does not give the answer. */
#include "toolchain.h"
#include "process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Lists, as PATH does, the programs that the cawaits above us have run. */
static const char callers_variable[] = "CAWAIT_CALLERS";
static bool reentered;

static const char *own_path(void)
{
    static const char *path;
    if (!path && !(path = realpath("/proc/self/exe", NULL)))
        fail("cannot find where cawait is installed: %s", strerror(errno));
    return path;
}

const char *library_directory(void)
{
    const char *beside = directory_of(own_path());
    if (access(format("%s/" CAWAIT_PRIVATE_NAME, beside), F_OK) == 0)
        return beside;
    const char *expected = format("%s/" CAWAIT_BIN_TO_LIB, beside);
    const char *installed = realpath(expected, NULL);
    return installed ? installed : expected;
}

const char *private_directory(void)
{
    const char *path = format("%s/" CAWAIT_PRIVATE_NAME, library_directory());
    if (access(path, F_OK) != 0)
        fail("'%s' is missing; install cawait with 'cmake --install', or link to it", path);
    return path;
}

static const char *resolved(const char *path)
{
    const char *real = realpath(path, NULL);
    return real ? real : path;
}

static bool is_candidate(const char *path, const char *callers)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0)
        return false;
    const char *real = resolved(path);
    return !equal(real, own_path()) && !strstr(callers, format(":%s:", real));
}

/* Passes over ourselves, and over a wrapper that has just led back to us. */
static const char *search_path(const char *name, const char *callers)
{
    if (strchr(name, '/') && !equal(resolved(name), own_path()))
        return name;
    const char *variable = getenv("PATH");
    char *rest = format("%s", variable ? variable : "/usr/bin:/bin");
    for (char *directory; (directory = strsep(&rest, ":"));) {
        const char *path = format("%s/%s", *directory ? directory : ".", base_name(name));
        if (is_candidate(path, callers))
            return path;
    }
    fail("cannot find the compiler '%s' in PATH", base_name(name));
}

static const char *shift(struct words *words)
{
    if (!words->count || words->items[0][0] == '-')
        fail("name a C compiler first, as in 'cawait gcc hello.c'");
    words->count--;
    return *words->items++;
}

struct words take_compiler(struct words *words)
{
    const char *callers = getenv(callers_variable);
    reentered = callers;
    struct words compiler = {0};
    const char *name = shift(words);
    for (; listed(base_name(name), "cawait ccache sccache distcc icecc"); name = shift(words))
        if (!equal(base_name(name), "cawait"))
            add_word(&compiler, name);
    if (listed(extension_of(name), ".c .o"))
        fail("name a C compiler first, as in 'cawait gcc %s'", name);
    const char *path = search_path(name, callers ? callers : "");
    add_word(&compiler, path);
    setenv(callers_variable, format("%s:%s:", callers ? callers : "", resolved(path)), 1);
    return compiler;
}

bool is_reentered(void) { return reentered; }

static const char *given_name(struct words compiler)
{
    return base_name(compiler.items[compiler.count - 1]);
}

static const char *real_name(struct words compiler)
{
    return base_name(resolved(compiler.items[compiler.count - 1]));
}

static const char *ask(struct words compiler, const char *question)
{
    struct command command = {.program = compiler, .input = "/dev/null"};
    add_word(&command.arguments, question);
    struct child child = start(command);
    finish(&child);
    child.out.data[strcspn(child.out.data, "\r\n")] = 0;
    return child.out.data;
}

bool is_clang(struct words compiler)
{
    static const char *description;
    if (!description) {
        description = real_name(compiler);
        if (!strstr(description, "clang") && !strstr(description, "gcc"))
            description = ask(compiler, "--version");
    }
    return strstr(description, "clang");
}

bool has_dumpdir(struct words compiler)
{
    static long version;
    if (!version)
        version = strtol(ask(compiler, "-dumpversion"), NULL, 10);
    return version >= (is_clang(compiler) ? 17 : 11);
}

bool is_cxx(struct words compiler) { return strstr(given_name(compiler), "++"); }

/* The TARGET of a name like TARGET-gcc-12, or null. */
static const char *target_in(const char *name)
{
    static const char *const tools[] = {"-gcc", "-g++", "-clang"};
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        const char *tool = strstr(name, tools[i]);
        if (tool && strchr(name, '-') < tool)
            return format("%.*s", (int)(tool - name), name);
    }
    return NULL;
}

/* The vendor means nothing: x86_64-pc-linux-gnu is x86_64-linux-gnu. */
static bool is_our_target(const char *target)
{
    const char *ours = CAWAIT_TARGET;
    const char *system = strstr(target, "-linux"), *our_system = strstr(ours, "-linux");
    if (!system || !our_system)
        return equal(target, ours);
    return strncmp(target, ours, strcspn(ours, "-") + 1) == 0 &&
           (equal(system, our_system) || equal(system, "-linux"));
}

static const char *default_target(struct words compiler)
{
    static const char *target;
    if (!target) {
        const char *named = target_in(given_name(compiler));
        named = named ? named : target_in(real_name(compiler));
        bool ours = named ? is_our_target(named) : starts_with(real_name(compiler), "clang");
        target = ours ? CAWAIT_TARGET : ask(compiler, "-dumpmachine");
    }
    return target;
}

const char *foreign_target(struct words compiler, struct arguments arguments)
{
    const struct argument *named = find_option(arguments, "-target --target=*");
    const char *target = !named         ? default_target(compiler)
                         : named->value ? named->value
                                        : strchr(named->word, '=') + 1;
    const struct argument *width = find_option(arguments, "-m16 -m32 -mx32 -m64");
    if (width && !equal(width->word, sizeof(void *) == 8 ? "-m64" : "-m32"))
        return format("%s%s", target, width->word);
    /* musl-gcc is the system's own gcc with a specs file. */
    if (strstr(format("%s %s", given_name(compiler), real_name(compiler)), "musl") &&
        ends_with(target, "-gnu"))
        target = format("%.*smusl", (int)(strlen(target) - strlen("gnu")), target);
    return is_our_target(target) ? NULL : target;
}
