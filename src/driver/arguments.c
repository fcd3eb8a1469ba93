/* arguments.c: knows gcc's and clang's options well enough to tell inputs from option values, and
 * the preprocessor's options from the compiler's and the linker's. */
#include "arguments.h"

#include <string.h>

static const char takes_a_value[] =
    "-o -x -D -U -A -I -F -B -L -l -T -e -u -z -G -MF -MT -MQ -MJ -include -imacros -include-pch "
    "-isystem -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -iwithsysroot -isysroot "
    "-imultilib -imultiarch -iframework -iframeworkwithsysroot -isystem-after -ivfsoverlay "
    "-cxx-isystem -stdlib++-isystem -Xlinker -Xassembler -Xpreprocessor -Xclang -Xanalyzer "
    "-Xarch_* -Xopenmp-target -Xcuda-ptxas -Xcuda-fatbinary -mllvm --param -target -arch "
    "--sysroot -specs --specs -wrapper -aux-info -dumpbase -dumpbase-ext -dumpdir -gcc-toolchain "
    "--config -resource-dir -working-directory -ccc-gcc-name -ccc-install-dir -meabi "
    "-mthread-model -fdebug-compilation-dir -ftrapv-handler --serialize-diagnostics "
    "-serialize-diagnostics -dependency-file -dependency-dot -gen-cdb-fragment-path -rpath "
    "-framework -weak_framework -install_name -compatibility_version -current_version -undefined "
    "-bundle_loader -exported_symbols_list -force_load -filelist -Tbss -Tdata -Ttext --entry "
    "--for-linker --for-assembler --force-link --prefix --std --analyzer-output --ccache-skip";

/* The first row that lists an option gives its role. */
static const struct {
    enum role role;
    const char *options;
} roles[] = {
    {STOP, "-c -S -fsyntax-only --analyze"},
    {COMMON, "-object* -undef -emit-llvm-* -isysroot* -ftime-trace-granularity=*"},
    {OUTPUT, "-o*"},
    {DEPEND, "-MD -MMD -MP -MG -MV -MF* -MT* -MQ* -Wp,-M* -MJ* -dependency-* -fpch-deps -H"},
    {MACRO, "-D* -U*"},
    {RESHAPE, "-P -C -CC -dM -dD -dN -dI -dU -fpch-preprocess -fdirectives-only -frewrite-includes "
              "-fuse-line-directives -fminimize-whitespace -fkeep-system-includes -fdebug-cpp"},
    {PREPROCESS, "-I* -A* -F* -include* -imacros* -isystem* -iquote* -idirafter* -iprefix* -iwith* "
                 "-iframework* -nostdinc -nostdlibinc -nobuiltininc -Wp,* -Xpreprocessor "
                 "-finput-charset=* -remap"},
    {GENERATE, "-Wa,* -Xassembler -save-temps* --save-temps* -ftime-trace* -ftime-report* "
               "-fdump-* --serialize-diagnostics -serialize-diagnostics -aux-info -dumpbase "
               "-dumpbase-ext -dumpdir -emit-llvm -emit-pch -gen-cdb-fragment-path -v "
               "-fsave-optimization-record* -fopt-info* -fcompare-debug*"},
    {LINK, "-l* -L* -Wl,* -Xlinker -T* -e -u -z -s -r -pie -no-pie -rdynamic -shared* -static* "
           "-nostdlib -nostartfiles -nodefaultlibs -nolibc -fuse-ld=* --ld-path=* -rpath "
           "-framework -rtlib=* --rtlib=* -unwindlib=* --unwindlib=*"},
};

/* Long spellings of options that we look for by their short one. */
static const struct {
    const char *name, *option;
} aliases[] = {
    {"--compile", "-c"},
    {"--assemble", "-S"},
    {"--preprocess", "-E"},
    {"--output", "-o"},
    {"--language", "-x"},
    {"--define-macro", "-D"},
    {"--undefine-macro", "-U"},
    {"--include-directory", "-I"},
    {"--include-directory-after", "-idirafter"},
    {"--include", "-include"},
    {"--imacros", "-imacros"},
    {"--library-directory", "-L"},
    {"--dependencies", "-M"},
    {"--user-dependencies", "-MM"},
    {"--write-dependencies", "-MD"},
    {"--write-user-dependencies", "-MMD"},
    {"--no-line-commands", "-P"},
    {"--no-warnings", "-w"},
    {"--shared", "-shared"},
    {"--static", "-static"},
};

static enum role role_of(const char *option)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (listed(option, roles[i].options))
            return roles[i].role;
    return COMMON;
}

static struct argument unalias(const char *word)
{
    size_t size = strcspn(word, "=");
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strncmp(word, aliases[i].name, size) == 0 && !aliases[i].name[size])
            return (struct argument){.word = aliases[i].option,
                                     .value = word[size] ? word + size + 1 : NULL};
    return (struct argument){.word = word};
}

void push_argument(struct arguments *arguments, struct argument argument)
{
    arguments->items = grow(arguments->items, arguments->count, sizeof argument);
    arguments->items[arguments->count++] = argument;
}

const char *language_of(const struct argument *input)
{
    const char *extension = extension_of(input->word);
    return input->language          ? input->language
           : equal(extension, ".c") ? "c"
           : equal(extension, ".h") ? "c-header"
           : equal(extension, ".i") ? "cpp-output"
                                    : extension;
}

static void push_input(struct arguments *arguments, const char *path, const char *language)
{
    struct argument input = {.word = path, .language = language};
    if (path[0] == '-' && path[1])
        input.word = format("./%s", path);
    input.role = listed(language_of(&input), "c c-header cpp-output") ? SOURCE : INPUT;
    push_argument(arguments, input);
}

/* The options in a -Wp, list may each have a different role, so they are parted. */
static void push_preprocessor_list(struct arguments *arguments, const char *list)
{
    char *rest = format("%s", list);
    for (char *option; (option = strsep(&rest, ","));) {
        struct argument part = {.role = role_of(option), .word = format("-Wp,%s", option)};
        if (rest && (listed(option, takes_a_value) || listed(option, "-MD -MMD")))
            part.word = format("%s,%s", part.word, strsep(&rest, ","));
        if (!(part.role & (MACRO | DEPEND | RESHAPE)))
            part.role = PREPROCESS;
        push_argument(arguments, part);
    }
}

/* In `-Xclang -include -Xclang FILE`, the second pair goes wherever the first one does. */
static enum role role_passed_on(struct arguments before, struct argument pair)
{
    const struct argument *last = before.count ? &before.items[before.count - 1] : NULL;
    if (last && equal(last->word, pair.word) && listed(last->value, takes_a_value))
        return last->role;
    if (last && equal(last->word, pair.word) && listed(last->value, "-MD -MMD"))
        return DEPEND;
    enum role role = role_of(pair.value);
    if (role & (DEPEND | RESHAPE | PREPROCESS | GENERATE))
        return role;
    return role == MACRO || equal(pair.word, "-Xpreprocessor") ? PREPROCESS : COMMON;
}

static void push_option(struct arguments *arguments, struct argument option)
{
    if (starts_with(option.word, "-Wp,")) {
        push_preprocessor_list(arguments, option.word + strlen("-Wp,"));
        return;
    }
    bool passed_on = listed(option.word, "-Xclang -Xpreprocessor");
    option.role = passed_on ? role_passed_on(*arguments, option) : role_of(option.word);
    push_argument(arguments, option);
}

struct arguments classify(struct words words)
{
    struct arguments arguments = {0};
    const char *language = NULL;
    bool only_inputs = false;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (only_inputs || word[0] != '-' || !word[1]) {
            push_input(&arguments, word, language);
            continue;
        }
        struct argument option = unalias(word);
        if (!option.value && listed(option.word, takes_a_value)) {
            if (++i == words.count)
                fail("missing argument to '%s'", word);
            option.value = words.items[i];
        }
        if (equal(word, "--")) {
            only_inputs = true;
        } else if (listed(option.word, "-x -xc* -xnone -xassembler* -xobjective-* -xf*")) {
            language = option.value ? option.value : word + strlen("-x");
            language = equal(language, "none") ? NULL : language;
        } else {
            push_option(&arguments, option);
        }
    }
    return arguments;
}

void add_arguments(struct words *words, struct arguments arguments, unsigned wanted)
{
    const char *language = "none";
    for (const struct argument *at = arguments.items; at < arguments.items + arguments.count;
         at++) {
        if (!(at->role & wanted))
            continue;
        const char *needed = at->language ? at->language : "none";
        if (at->role & (SOURCE | INPUT) && !equal(needed, language)) {
            add_word(words, "-x");
            add_word(words, language = needed);
        }
        add_word(words, at->word);
        if (at->value)
            add_word(words, at->value);
    }
}

size_t count_roles(struct arguments arguments, unsigned wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < arguments.count; i++)
        count += (arguments.items[i].role & wanted) != 0;
    return count;
}

const struct argument *find_option(struct arguments arguments, const char *list)
{
    for (size_t i = arguments.count; i-- > 0;)
        if (listed(arguments.items[i].word, list))
            return &arguments.items[i];
    return NULL;
}

const char *output_of(struct arguments arguments)
{
    for (size_t i = arguments.count; i-- > 0;) {
        const struct argument *at = &arguments.items[i];
        if (at->role == OUTPUT)
            return at->value ? at->value : at->word + strlen("-o");
    }
    return NULL;
}
