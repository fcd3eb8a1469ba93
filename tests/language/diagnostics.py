"""Wrong programs get an error at the user's line and column, with a way out and no output file.

In each case `@` marks where the message must point, and is removed before compiling.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from harness import CAWAIT, check_each

PRELUDE = """\
#include <cawait.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
co_task(int) number(void);
co_task(long) wide(void);
co_task(void) borrow(int *);
co_generator(int) items(void);
co_stream(int) arrivals(void);
void takes(co_task(int));
typedef struct { int x; } thing;
thing make_thing(void);
#define HOOKS(A) bool A##_await_ready(A *); void A##_await_suspend(A *, co_handle); int A##_await_resume(A *);
#define PROMISE(R) typedef struct { int x; } R; typedef struct { int x; } R##_promise; \\
    R R##_get_return_object(R##_promise *); co_suspension R##_initial_suspend(R##_promise *); \\
    co_suspension R##_final_suspend(R##_promise *);
"""


def task(body):
    return f"co_task(int) f(int n) {{ (void)n; {body} co_return 0; }}"


def plain(body):
    return f"void f(int n) {{ (void)n; {body} }}"


ERRORS = {
    "forgotten await: this task is thrown away": [
        task("@number();"),
        plain("@number();"),
        task("(void)@number();"),
        task("for (;; @number()) {}"),
        task("n = (@number(), 1);"),
        task("@n ? number() : number();"),
    ],
    "forgotten loop: this generator is thrown away": [
        task("@items();"),
        plain("(void)@items();"),
        "co_generator(int) f(int n) { co_yield n; @f(n - 1); }",
    ],
    "this stream is thrown away": [task("@n ? arrivals() : arrivals();")],
    "this generator is tested for truth": ["co_generator(int) g(void) { co_yield 1; }" + plain("while (@g()) {}")],
    "this task is tested for truth": [
        task("if (@number()) {}"),
        task("n = (bool)@number();"),
        task("while (!@number()) {}"),
        task("n = n && @number();"),
        plain("n = @number() ? 1 : 2;"),
    ],
    "this task is compared": [task("if (@number() == 0) {}"), task("if (1 != @number()) {}")],
    "this task is used as a number": [
        task("if (@number() < 0) {}"),
        task("int k = @number();"),
        task("co_return @number();"),
        task("abs(@number());"),
    ],
    "this task is printed": [task('printf("%d", @number());')],
    "this job is thrown away": [task("@co_spawn(number());")],
    "this awaiter is thrown away": [task("@co_sleep(co_ms(1));"), "HOOKS(thing) " + plain("@make_thing();")],
    "type 'int' is not awaitable": [task("@co_await n;"), task("@co_await abs(n);")],
    "'thing' is not awaitable": [task("@co_await make_thing();")],
    "is a sequence, which cannot be awaited": [task("@co_await items();")],
    "has no 'thing_await_resume'": [
        "bool thing_await_ready(thing *); void thing_await_suspend(thing *, co_handle);\n"
        + task("@co_await make_thing();")
    ],
    "is not declared until later": [task("@co_await make_thing();") + "\nHOOKS(thing)"],
    "is declared after code that needed it": [
        "HOOKS(thing) " + task("co_await make_thing();") + "\nvoid @thing_await_cancel(thing *);",
        "PROMISE(own) void own_return_void(own_promise *); HOOKS(thing)\n"
        "own f(void) { co_await make_thing(); }\n"
        "thing @own_await_transform_thing(own_promise *, thing);",
    ],
    "a hook of another type with the same name": [
        "HOOKS(thing) " + task("typedef struct { char c; } thing; thing t = {0}; @co_await t;"),
        "HOOKS(thing) struct thing { char c; } t; " + task("@co_await t;"),
    ],
    "cannot be changed or have its address taken": [
        task("@co_await number() = 1;"),
        task("(@co_await number())++;"),
        task("co_await borrow(&@co_await number());"),
    ],
    "is already declared in this scope": [
        task("int a[2]; co_await borrow(a); int @a;"),
        task("int @n = co_await number();"),
    ],
    "only an int can be caught": [task("co_try {} co_catch (@char *text) {}")],
    "wrong signature": [
        "bool @thing_await_ready(thing);",
        "int @thing_await_suspend(thing *, co_handle);",
        "void @thing_await_suspend(thing *);",
        "void @thing_await_error(thing *);",
        "PROMISE(own) void @own_return_value(own *, int);",
    ],
    "did you mean 'thing_await_cancel'": ["HOOKS(thing) void @thing_await_cancle(thing *);"],
    "did you mean 'own_promise_destroy'": ["PROMISE(own) void @own_promise_destory(own_promise *);"],
    "does not end in the name of a type": ["PROMISE(own) thing @own_await_transform(own_promise *, int);"],
    "has no 'own_yield_value'": ["PROMISE(own) own f(void) { @co_yield 1; }"],
    "has no 'own_return_value'": ["PROMISE(own) own f(void) { @co_return 1; }"],
    "lead round in a circle": ["thing thing_co_await(thing *); " + task("@co_await make_thing();")],
    "'co_task(long)' is given where 'co_task(int)' is needed": [
        plain("co_task(int) t = @wide();"),
        plain("co_task(int) t; t = @wide();"),
        plain("takes(@wide());"),
        plain("co_task(int) all[] = {number(), @wide()};"),
        "co_task(int) f(void) { return @wide(); }",
        plain("co_task(int) (*start)(void) = @wide;"),
        plain("co_task(long) t; co_task(int) *lent = @&t;"),
        plain("struct { int a[2]; co_task(int) t; } both = {{1}, @wide()};"),
        plain("struct { int a; co_task(int) (*start)(void); } all[] = {[1] = {.start = @wide}};"),
        "struct { const char *name; co_task(int) (*start)(void); } routes[] = {{\"wide\", @wide}};",
    ],
    "'co_generator(int)' is given where 'co_task(int)'": [plain("takes(@items());")],
    "has neither a coroutine keyword nor a 'return'": ["co_task(void) @f(void) { puts(\"\"); }"],
    "'return' in a coroutine": [task("if (n) @return 0;")],
    "cannot be variadic": ["co_task(int) @f(int n, ...) { co_return n; }"],
    "'main' cannot be a coroutine": ["int main(void) { @co_await number(); }"],
    "makes 'f' a coroutine, but it returns 'void'": [plain("@co_await number();")],
    "whose C stack does not last": [
        task("jmp_buf b; @setjmp(b);"),
        task("@vfork();"),
        task("@alloca(4);"),
        task("@pthread_cleanup_push(free, 0); co_await number(); pthread_cleanup_pop(1);"),
    ],
    "cannot have a nested function": [task("int @inner(void) { return 1; }")],
    "an OpenMP region cannot suspend": [
        task("\n#pragma omp parallel for\nfor (int i = 0; i < n; i++) @co_await number();")
    ],
    "is named in an OpenMP directive, but hides": [
        "HOOKS(thing)" + task("co_await make_thing(); int @thing_await_ready = 0;\n"
                              "#pragma omp parallel private(thing_await_ready)\nn++;")
    ],
    "variable-length 'a' is in scope": [
        task("char a[n]; @co_await number();"),
        task("typedef char a[n]; { @co_await number(); }"),
        task("struct row { char a[n]; }; @co_await number();"),
        task("co_scope (s) { char a[n]; @co_defer (void)a[0]; }"),
        "void end(int *);" + task("co_scope (s) { typedef char a[n]; @int x __attribute__((cleanup(end))); }"),
    ],
    "jobs may borrow the variable-length 'a'": [task("co_scope (s) { int @a[n]; co_spawn_in(s, borrow(a)); }")],
    "may change while the coroutine is suspended": [
        "co_task(int) f(int n, int m[][@n]) { n++; co_return co_await number() + m[0][0]; }"
    ],
    "a generator cannot await": ["co_generator(int) f(void) { co_yield @co_await number(); }"],
    "needs a generator or a stream": [task("@co_yield 1;"), plain("co_foreach (int i, @number()) {}")],
    "cannot pass on": [
        "co_generator(int) f(void) { @co_yield_from arrivals(); }",
        "co_generator(long) f(void) { @co_yield_from items(); }",
    ],
    "must return a value": [task("@co_return;")],
    "returns no value": ["co_task(void) f(void) { @co_return 1; }"],
    "a co_defer cannot suspend": [task("co_defer @co_await number();")],
    "cannot leave a co_defer": [
        task("co_defer @co_return 1;"),
        task("co_defer @co_throw 1;"),
        plain("co_defer @return;"),
        plain("for (;;) { co_defer @break; }"),
        plain("co_defer @goto out; out:;"),
    ],
    "jumps into the scope of a co_defer": [
        plain("@goto in; co_defer n++; in:;"),
        plain("@switch (n) { case 0:; co_defer n++; case 1: break; }"),
    ],
    "jumps into a co_foreach": [plain("@goto in; co_foreach (int i, items()) { in:; }")],
    "jumps into a co_catch": [task("@goto in; co_try {} co_catch (int e) { in:; }")],
    "only a plain goto can run cleanups": [plain("void *p = &&out; { co_defer n++; @goto *p; } out:;")],
    "works only in a coroutine": [plain("@co_self();"), plain("@co_try {} co_catch (int e) {}")],
    "expected ';'": [task("co_await number() @n++;")],
    "expected 'co_catch": [task("co_try {} @n++;")],
    "only in the body of a top-level function": ["int x = @co_await 1;"],
}

WARNINGS = {
    "co-lock-across-await": [
        task("static pthread_mutex_t m; pthread_mutex_lock(&m); @co_await number(); pthread_mutex_unlock(&m);"),
        task("static pthread_mutex_t m; pthread_mutex_lock(&m); co_defer pthread_mutex_unlock(&m); @co_await number();"),
    ],
    "co-blocking-call": [task("@sleep(1);"), task("if (n) @usleep(1);")],
    "co-dangling-local": [
        task("co_detach(co_spawn(borrow(@&n)));"),
        task("for (;;) { int each = co_await number(); co_detach(co_spawn(borrow(@&each))); }"),
    ],
}

QUIET = [
    task("static pthread_mutex_t m; pthread_mutex_lock(&m); pthread_mutex_unlock(&m); co_await number();"),
    task("static pthread_mutex_t m; { pthread_mutex_lock(&m); co_defer pthread_mutex_unlock(&m); } co_await number();"),
    task("static pthread_mutex_t m; pthread_mutex_lock(&m); if (n) { pthread_mutex_unlock(&m); "
         "co_return co_await number(); } pthread_mutex_unlock(&m);"),
    task("co_job(void) job = co_spawn(borrow(&n)); co_await job;"),
    task("static int lasting; co_detach(co_spawn(borrow(&lasting)));"),
    task("for (;;) { co_await number(); co_detach(co_spawn(borrow(&n))); }"),
    plain("sleep(1); co_task(int) t = number(); if (t) co_destroy(t);"),
    "int thing_await_all(thing *);",
    "co_generator(int) kept(int); " + plain("if (kept(n)) co_destroy(items());"),
    # A renamed local and a repeated member must not meet in one name.
    '#pragma GCC diagnostic ignored "-Wshadow"\n'
    + task("{ int i = n; { int i = n; co_await number(); n += i; } n += i; }" * 12),
    '#pragma GCC diagnostic ignored "-Wimplicit-int"\n#pragma GCC diagnostic ignored "-Wpedantic"\n'
    + task("register old = n; n = co_await number() + old;"),
    '#pragma GCC diagnostic warning "-Wformat-nonliteral"\n'
    + task('const char *const format = "%d"; printf(format, co_await number());'),
    "void release(pthread_mutex_t **); pthread_mutex_t m;\n"
    + task("{ pthread_mutex_t *guard __attribute__((cleanup(release))) = &m; pthread_mutex_lock(guard); } co_await number();"),
    task("static pthread_mutex_t m; if (n && pthread_mutex_lock(&m)) abort(); if (!n) co_await number();"),
    "void finish(co_job(void)); " + plain("co_job(void) job = co_spawn(borrow(&n)); finish(job);"),
    "HOOKS(thing) inline co_generator(int) one(void) { co_yield 1; }\n"
    "inline int f(void) { co_foreach (int item, one()) return item; return co_wait(make_thing()); }",
    plain("__extension__({ co_defer n++; n--; });"),
    '#if defined __x86_64__ && !defined __clang__\n#pragma GCC push_options\n#pragma GCC target("avx2")\n#endif\n'
    "static co_generator(int) tuned(void) { co_yield 1; }\n"
    "#if defined __x86_64__ && !defined __clang__\n#pragma GCC pop_options\n#endif\n"
    + task("co_foreach (int item, tuned()) n += item;"),
    "#include <stdatomic.h>\nint f(_Atomic(co_task(int)) *slot) { return atomic_load(slot) != NULL; }",
    "struct { co_task(long) (*a[2])(void); co_task(int) (*b)(void); } both = {.a[0] = wide, wide, number};",
    "co_task(void) f(co_job(int) j) { (co_await co_pause() == 0 && co_await j == 0) ? (void)0 : exit(1); }",
    "#define SAME(a, b) ((a) == (b))\n#define NOTHING(x) (x)\n"
    + task("if (SAME(n, n)) NOTHING(co_await number()); switch (n) { case 0: n++;\n/* fall through */\ncase 1: n--; }"),
    "int f(int n) { co_defer n++; switch (n) { case 0: return 1; default: return 2; } }",
    "co_task(int) f(int n) { int late; if (n) late = 1; co_await number(); co_return n ? late : 0; }",
]

# What the user's compiler must still say, and about the marked line.
ORDINARY = {
    "format": [task('\n@printf("%s", co_await number());\n'), task('char a[9]; co_await borrow((int *)a);\n@printf("%d", a);\n')],
    "unused-variable": [task("\n@int idle = 1;\nco_await number();"), task("\n@int idle = co_await number();\n")],
    "unused-parameter": ["co_task(int) f(\n@int idle) { co_return 1; }"],
    "unused-function": ["static co_task(int)\n@idle(void) { co_return 1; }"],
    "int-conversion": [task("\n@int i = NULL;\nn = i;"), task('\n@co_return "text";\n')],
    "incompatible-pointer-types": [
        "void lend(int *);\n#define LEND(p) lend(p)\n" + task("long wide = n;\n@LEND(&wide);\n")
    ],
    "sign-compare": [task("\n@n = co_await number() < (unsigned)n;\n")],
    "uninitialized": [task("co_await number(); int unset;\n@n = unset;\n")],
    "undeclared": [task("co_await number();\n@n = missing;\n")],
}


def compile_case(case, *flags, compiler="gcc"):
    """Returns the status, what was printed, and the `file:line:column:` of the mark."""
    text = PRELUDE + case + "\n"
    before = text.partition("@")[0].split("\n")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "case.c").write_text(text.replace("@", ""))
        done = subprocess.run([CAWAIT, compiler, *flags, "-c", "case.c"], cwd=folder, text=True,
                              capture_output=True, env={**os.environ, "LC_ALL": "C"})
        assert Path(folder, "case.o").exists() == (done.returncode == 0), done.stderr
    return done.returncode, done.stderr, f"case.c:{len(before)}:{len(before[-1]) + 1}:"


def check_error(message, case):
    status, said, place = compile_case(case)
    assert status == 1 and said.startswith(f"{place} error: ") and message in said, f"{place} {said}"
    assert "^" in said and "co_task_tag" not in said, said
    assert " note: " in said or message.startswith(("expected", "only in")), said


def check_warning(name, case):
    status, said, place = compile_case(case)
    assert status == 0 and said.startswith(f"{place} warning: ") and f"[-W{name}]" in said, f"{place} {said}"
    assert compile_case(case, f"-Wno-{name}")[:2] == (0, "")
    assert compile_case(case, "-Werror")[0] == 1


def check_quiet(compiler, case):
    status, said, _ = compile_case(case, "-O2", "-std=gnu11", "-Wall", "-Wextra", "-Wshadow", "-Wpedantic",
                                   "-Wconversion", compiler=compiler)
    assert (status, said) == (0, ""), said


def check_ordinary(compiler, name, case):
    _, said, place = compile_case(case, "-Wall", "-Wextra", compiler=compiler)
    line = place.rsplit(":", 2)[0]
    assert re.search(rf"^{line}:\d+: (warning|error): .*{name}", said, re.MULTILINE), f"{line} {said}"


def check_colour():
    assert "\033[" in compile_case(task("@number();"), "-fdiagnostics-color=always")[1]
    assert "\033[" not in compile_case(task("@number();"))[1]


def check_argument_count():
    status, said, _ = compile_case(task("co_await f(1, 2);"), "-O2", compiler="clang")
    assert status == 1 and "too many arguments" in said and "have 2" in said, said


def check_nesting_limit():
    for nested in ("(" * 10**6 + "1" + ")" * 10**6, "+".join("n" * 10**5), "!" * 10**6 + "n"):
        status, said, _ = compile_case(task(f"n = {nested};"))
        assert status == 1 and "nested more than 20000 levels" in said, said[:500]


def check_keywords_need_the_translator():
    include = Path(os.environ["CAWAIT_SOURCE"], "include")
    done = subprocess.run(["gcc", "-I", include, "-fsyntax-only", "-xc", "-"], text=True,
                          input=PRELUDE + task(""), capture_output=True)
    assert done.returncode and "cawait gcc" in done.stderr, done.stderr


def cases_of(table, check, *first):
    return {f"{key} {first}: {case}": (check, *first, key, case) for key in table for case in table[key]}


checks = {**cases_of(ERRORS, check_error), **cases_of(WARNINGS, check_warning)}
for each in ("gcc", "clang"):
    checks |= cases_of(ORDINARY, check_ordinary, each)
    checks |= {f"quiet {each}: {case}": (check_quiet, each, case) for case in QUIET}
for check in (check_colour, check_argument_count, check_nesting_limit, check_keywords_need_the_translator):
    checks[check.__name__] = (check,)
check_each(lambda item: item[0](*item[1:]), checks)
