/* main.c: the cawait command. docs/command.md is its manual. */
#include "compile.h"
#include "emit.h"
#include "explain.h"
#include "response.h"
#include "toolchain.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: cawait CC ARGS...                      compile and link, translating coroutines\n"
    "       cawait emit [--source] CC ARGS... FILE print the translated C\n"
    "       cawait explain CC ARGS... FILE         show each coroutine's frame\n"
    "       cawait --help | --version\n"
    "\n"
    "CC is gcc or clang, and ARGS are its usual arguments:\n"
    "\n"
    "    cawait gcc -O2 hello.c -o hello\n"
    "    make CC=\"cawait gcc\"\n"
    "\n"
    "emit prints a file that needs no headers. With --source it keeps the file's #includes,\n"
    "comments and macros, and replaces only the translated functions.\n"
    "\n"
    "These ARGS are cawait's own:\n"
    "  -Wno-co-lock-across-await  allow a pthread mutex to be held across an await\n"
    "  -Wno-co-blocking-call      allow a blocking libc call in a coroutine\n"
    "  -Wno-co-dangling-local     allow lending a local to a job that may outlive it\n"
    "                             (-Werror=, -Wno-error=, -Werror and -w apply as usual)\n"
    "  -fco-frame-limit=N         fail if a frame is larger than N bytes\n"
    "  -f[no-]co-frameless        run awaited tasks as plain calls; the default from -O1\n"
    "  -static-libcawait          link the runtime's archive\n"
    "  -shared-libcawait          link libcawait.so; the default with -shared\n"
    "  -nolibcawait               link no runtime\n"
    "\n"
    "Set CAWAIT_VERBOSE=1 to see the commands that are run.\n";

static struct build read_build(struct words words)
{
    struct build build = {.compiler = take_compiler(&words)};
    build.arguments = classify(expand_response_files(words));
    build.settings = take_settings(&build.arguments);
    return build;
}

/* Through a link named gcc or cawait-gcc, we are that compiler. Null under our own name. */
static const char *compiler_named_by(const char *program)
{
    const char *name = base_name(program);
    if (starts_with(name, "cawait-") && !isdigit((unsigned char)name[strlen("cawait-")]))
        return name + strlen("cawait-");
    return strstr(name, "cawait") ? NULL : name;
}

static bool take_word(struct words *words, const char *list)
{
    if (!words->count || !listed(words->items[0], list))
        return false;
    words->items++;
    words->count--;
    return true;
}

static int print_text(const char *message)
{
    struct text text = {0};
    append_format(&text, "%s", message);
    print(&text);
    release(&text);
    return 0;
}

int main(int argc, const char **argv)
{
    struct words words = {argv, (size_t)argc};
    const char *compiler = compiler_named_by(argv[0]);
    if (compiler)
        argv[0] = compiler;
    else
        take_word(&words, "*");

    if (!words.count) {
        fputs(usage, stderr);
        return 1;
    }
    if (take_word(&words, "--version"))
        return print_text("cawait " CAWAIT_VERSION "\n");
    bool emitting = take_word(&words, "emit");
    bool as_source = emitting && take_word(&words, "--source");
    bool explaining = !emitting && take_word(&words, "explain");
    if (take_word(&words, "--help -h help"))
        return print_text(usage);
    struct build build = read_build(words);
    return emitting ? emit(&build, as_source) : explaining ? explain(&build) : compile(&build);
}

/* Small allocations last as long as the process, by design. */
const char *__asan_default_options(void); /* NOLINT(bugprone-reserved-identifier) */
const char *__asan_default_options(void) { return "detect_leaks=0"; }
