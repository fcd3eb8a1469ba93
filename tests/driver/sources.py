"""However a file is spelled and wherever its coroutines stand, it means the same."""

import shlex
import unittest

from workshop import CLANG, HEAD, MAIN, PROGRAM, Workshop

RUN = """
int answer(void);
int answer(void)
{
    co_task(int) task = compute();
    co_resume(task);
    int value = co_result(task);
    co_destroy(task);
    return value;
}
""" + MAIN


class Sources(Workshop):
    def check(self, source, flags="", name="q.c", spliced=True, expected="42\n"):
        """With `spliced`, the rest of the file must also have kept its macros, and so its warnings."""
        self.write(name, source)
        line = f"-Wall -Wextra -Werror {flags} {shlex.quote(name)} -o q"
        steps = self.cc(line, CAWAIT_VERBOSE="1").stderr
        self.assert_prints("./q", expected)
        if spliced:
            self.assertNotIn("macros expanded", steps)

    def test_windows_line_ends_and_a_byte_order_mark(self):
        self.check(b"\xef\xbb\xbf" + PROGRAM.replace("\n", "\r\n").encode().rstrip())

    def test_latin_1_bytes(self):
        source = PROGRAM.replace("co_return ANSWER", '/* \xe9 */ co_return sizeof "\xe9\xe9"')
        self.check(source.encode("latin-1"), "-Wno-invalid-source-encoding" * CLANG, expected="3\n")
        if not CLANG:
            self.check(source.encode("latin-1"), "-finput-charset=latin1", expected="5\n")

    def test_unicode_names(self):
        self.check(HEAD + "static co_task(int) compute(void) { int größe = 40, \\u03b1 = 2;\n"
                          "co_await co_suspend_never(); co_return größe + α; }" + RUN)

    def test_digraphs(self):
        self.check(HEAD + "%:define N 42\nstatic co_task(int) compute(void) <% int a<:1:> = <%N%>;\n"
                          "co_await co_suspend_never(); co_return a<:0:>; %>" + RUN)

    def test_spliced_lines(self):
        self.check(HEAD + "static \\\nco_task(int) compute(void) { co_ret\\\nurn 4\\\n2; \\\n}" + RUN)

    def test_odd_paths(self):
        for name in ("a b/it's \"q\" \\ é $x.c", "%s,*.c"):
            self.check(PROGRAM, "-g", name)

    def test_expanded_code_does_not_meet_macros_again(self):
        self.check(HEAD + """#include <signal.h>
static int level = 20;
#define level (level + 1)
static co_task(int) compute(void)
{
    struct sigaction action = {.sa_handler = SIG_IGN};
    co_await co_suspend_never();
    co_return level + twice + (action.sa_handler != SIG_IGN);
}
#ifndef sa_handler
#error
#endif
""" + RUN, "-Dtwice=level")

    def test_macros_do_not_reach_generated_names(self):
        names = "".join(f"#define {name} ?\n" for name in "frame status point type error step".split())
        self.check(PROGRAM.replace("#ifndef ANSWER", names + "#ifndef ANSWER"))

    def test_directives_in_a_coroutine_last_beyond_it(self):
        self.write("middle.h", "#define FROM_HEADER 2\nint included = 1;\n")
        self.check(HEAD + """
#define GONE
#if 1
static co_task(int) first(void)
#else
static co_task(int) first(int unused (
#endif
{
#define INSIDE 39
#undef GONE
#include "middle.h"
#ifdef INSIDE
    co_return included;
}
#else
}
#endif
#ifdef GONE
#error
#endif
_Static_assert(__LINE__ == 23, "");
static co_task(int) compute(void) { co_return INSIDE + FROM_HEADER + co_await first(); }
""" + RUN)

    def test_coroutines_may_share_lines_and_come_from_macros(self):
        self.check(HEAD + """
#define TASK(name) static co_task(int) name(void)
#define BOTH(a, b) TASK(a) { co_return 1; } static int between = 1; TASK(b) { co_return 2; }
static int before = 10; TASK(one) { co_return before; } TASK(two) { co_return 20; } /* and
    then */ static int after = 8;
BOTH(three,
     four)
TASK(
    compute
) { co_return co_await one() + co_await two() + co_await three() + co_await four() + between +
              after; }
""" + RUN)

    def test_a_header_may_define_a_coroutine_each_time_it_is_included(self):
        self.write("make.h", "static inline co_task(int) NAME(void) { co_return VALUE; }\n"
                             "#undef NAME\n#undef VALUE\n")
        self.check(HEAD + '#define NAME half\n#define VALUE 21\n#include "make.h"\n'
                          '#define NAME compute\n#define VALUE 2 * co_await half()\n'
                          '#include "make.h"\n' + RUN)

    def test_the_counter_counts_on_through_a_coroutine(self):
        self.check(HEAD + "enum { FIRST = __COUNTER__ };\nstatic int last(void);\n"
                          "static co_task(int) compute(void)\n"
                          "{ co_return 20 * (__COUNTER__ - FIRST) + 11 * last(); }\n"
                          "static int last(void) { return __COUNTER__ - FIRST; }" + RUN, spliced=False)

    def test_saved_macros_come_back(self):
        self.check(HEAD + '#define N 42\n#pragma push_macro("N")\n#undef N\n#define N 0\n'
                          "static int n(void);\nstatic co_task(int) compute(void)\n"
                          '{ _Pragma("pop_macro(\\"N\\")") co_return n(); }\n'
                          "static int n(void) { return N; }" + RUN, spliced=False)

    def test_a_macro_call_that_ends_on_a_coroutine_s_line(self):
        self.check(HEAD + "#define VARIABLE(name, value) static int name = value;\nVARIABLE(n,\n"
                          "42) static co_task(int) compute(void) { co_return n; }" + RUN, spliced=False)

    def test_line_directives_and_skipped_prose(self):
        self.check(HEAD + "#if 0\nit isn't C\n#endif\n#undef linux\nstatic int linux = 2;\n"
                          '#line 40 "grammar.y"\n'
                          "static co_task(int) compute(void) { co_return __LINE__ + linux; }" + RUN,
                   "-w", spliced=False)

    def test_a_coroutine_with_parameters_is_spliced_when_optimising(self):
        self.check(HEAD + "static co_task(int) twice(int n) { co_await co_suspend_never(); co_return 2 * n; }\n"
                          "static co_task(int) compute(void) { co_return co_await twice(21); }" + RUN, "-O2")

    def test_pragmas_keep_their_effect(self):
        self.check(HEAD + "#pragma pack(1)\nstatic int size(void);\n"
                          "static co_task(int) compute(void) {\n#pragma pack()\nco_return size(); }\n"
                          "static int size(void) { return 34 + sizeof(struct { char c; int i; }); }" + RUN)


unittest.main()
