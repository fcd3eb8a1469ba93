/* build.c: makes the commands for each step out of the user's one. */
#include "build.h"
#include "toolchain.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct command command_for(const struct build *build, unsigned roles)
{
    struct command command = {.program = build->compiler, .input = build->input};
    add_arguments(&command.arguments, build->arguments, roles);
    return command;
}

struct command held_command_for(const struct build *build, unsigned roles)
{
    struct command command = command_for(build, roles);
    if (build->settings.translator.colour)
        add_word(&command.arguments, "-fdiagnostics-color=always");
    return command;
}

void add_option(struct build *build, enum role role, const char *word, const char *value)
{
    push_argument(&build->arguments, (struct argument){.role = role, .word = word, .value = value});
}

struct argument *source_of(const struct build *build)
{
    struct argument *argument = build->arguments.items;
    while (argument->role != SOURCE)
        argument++;
    return argument;
}

struct build copy_build(const struct build *build, unsigned roles)
{
    struct build copy = *build;
    copy.arguments = (struct arguments){0};
    for (size_t i = 0; i < build->arguments.count; i++)
        if (build->arguments.items[i].role & roles)
            push_argument(&copy.arguments, build->arguments.items[i]);
    return copy;
}

static bool is_stream(const char *path)
{
    struct stat status;
    return listed(path, "- /dev/stdin") || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

void spool_sources(struct build *build)
{
    for (size_t i = 0; i < build->arguments.count; i++) {
        struct argument *source = &build->arguments.items[i];
        if (source->role != SOURCE || !is_stream(source->word))
            continue;
        if (build->input)
            fail("only one source can come from a pipe; save '%s' to a file", source->word);
        struct text text = {0};
        bool standard = listed(source->word, "- /dev/stdin");
        if (!(standard ? read_descriptor(STDIN_FILENO, &text) : read_file(source->word, &text)))
            fail("cannot read '%s': %s", source->word, strerror(errno));
        build->input = temporary_path("input");
        write_file(build->input, &text);
        release(&text);
        source->language = language_of(source);
        source->word = standard ? source->word : "-";
    }
}

/* A large frame can jump over a fiber's guard unless it touches each page on the way. Other targets
 * are left alone: clang warns where it lacks the option, and gcc 12 for Windows crashes on it. */
static bool wants_stack_probes(const struct build *build)
{
    return !find_option(build->arguments, "-fstack-clash-protection -fno-stack-clash-protection "
                                          "-fstack-check* -ffreestanding") &&
           !foreign_target(build->compiler, build->arguments) &&
           (starts_with(CAWAIT_TARGET, "x86_64") || !is_clang(build->compiler));
}

static bool compiles(const struct argument *argument)
{
    return argument->role == SOURCE ||
           (argument->role == INPUT &&
            listed(language_of(argument), "c++* objective-c* .cc .cp .cpp .cxx .c++ .C .CPP .m .mm "
                                          ".hh .hpp .hxx .H"));
}

void add_compile_options(struct build *build)
{
    bool compiling = false, preprocessing = false;
    for (size_t i = 0; i < build->arguments.count; i++) {
        const struct argument *argument = &build->arguments.items[i];
        compiling |= compiles(argument);
        preprocessing |= compiles(argument) && !ends_with(language_of(argument), "cpp-output");
    }
    if (preprocessing || find_option(build->arguments, "-E")) {
        add_option(build, MACRO, "-D__CAWAIT__", NULL);
        add_option(build, PREPROCESS, "-isystem", format("%s/include", private_directory()));
    }
    if (compiling && wants_stack_probes(build))
        add_option(build, COMMON, "-fstack-clash-protection", NULL);
}

void name_dependencies(struct build *build)
{
    const char *output = output_of(build->arguments);
    const char *target = output ? output : with_extension(base_name(source_of(build)->word), ".o");
    bool plain = find_option(build->arguments, "-MD -MMD");
    if (plain && !find_option(build->arguments, "-MF*"))
        add_option(build, DEPEND, "-MF", with_extension(target, ".d"));
    /* Given -Wp,-MD, gcc names the target after the source, as it does when it only preprocesses.
     */
    bool passed_on = find_option(build->arguments, "-Wp,-MD,* -Wp,-MMD,*");
    if ((plain || (passed_on && is_clang(build->compiler))) &&
        !find_option(build->arguments, "-MT* -MQ*"))
        add_option(build, DEPEND, "-MQ", target);
}
