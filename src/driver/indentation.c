/* indentation.c: gcc gives up -Wmisleading-indentation at the first line marker, and a translated
 * file is full of them. So gcc also reads the source as it was written, with the keywords defined
 * as something that parses, and we pass on that one warning out of all that it then says. */
#include "indentation.h"
#include "messages.h"
#include "source.h"
#include "toolchain.h"

static const char stand_ins[] =
    "-D__co_await=__extension__ -D__co_yield=__extension__ -D__co_yield_from=__extension__ "
    "-D__co_return=return -D__co_throw=return -D__co_self()=0 -D__co_defer= -D__co_try= "
    "-D__co_catch(...)= -D__co_scope(...)= -D__co_foreach(...)=";

bool check_indentation(const struct build *build)
{
    if (!find_option(build->arguments,
                     "-Wall -Wmisleading-indentation -Werror=misleading-indentation") ||
        find_option(build->arguments, "-fdiagnostics-format=* -fdiagnostics-set-output=*") ||
        is_clang(build->compiler) || equal(language_of(source_of(build)), "cpp-output"))
        return true;
    struct command command = reading(build, COMMON | MACRO | PREPROCESS | SOURCE);
    add_each(&command.arguments, stand_ins);
    add_each(&command.arguments, "-fsyntax-only -fmax-errors=0 -Wno-fatal-errors "
                                 "-fdiagnostics-show-option -fmessage-length=0 -dumpdir");
    add_word(&command.arguments, temporary_path("")); /* for such side files as coverage notes */
    struct child compiler = start(command);
    finish(&compiler);
    bool is_error = print_tagged(&compiler.messages, "misleading-indentation");
    forget(&compiler);
    return !is_error;
}
