/* cawait/editor.h: stand-ins for the keywords, so that clangd and clang-tidy can read a coroutine.
 *
 * core.h includes this under -DCAWAIT_EDITOR. Nothing can be built with it: see docs/editors.md. */
#ifndef CAWAIT_EDITOR_H
#define CAWAIT_EDITOR_H

/* No prefix operator in C gives an await its true type. But clang treats a type that it failed to
 * work out as one that fits anywhere, and goes on checking everything around it. So this typedef is
 * wrong on purpose, and .clangd suppresses its error, realimag_invalid_type. */
extern struct co__opaque {
    char unused;
} co__editor_stand_in;
typedef __typeof__(__real__ co__editor_stand_in) co__anything;

extern co__anything co__sink;
int co__maybe(void);

/* `co_return x;` reads as the statement `x;`, and a coroutine has no `return`. */
#pragma GCC diagnostic ignored "-Wunused-value"
#pragma GCC diagnostic ignored "-Wreturn-type"

/* An assignment from an await is invisible to this one. */
#pragma GCC diagnostic ignored "-Wfor-loop-analysis"

/* `co_catch (int)` names no variable, so it is given one. */
#define co__drop_int
#define co__foremost(first, ...) first
#define co__first_of(...) co__foremost(__VA_ARGS__)
#define co__name_if_empty(...) co__first_of(__VA_OPT__(, ) co__code __attribute__((__unused__)), )

#define co_await (co__anything)
#define co_yield co__sink =
#define co_yield_from co__sink =
#define co_return for (;;)
#define co_foreach(item, ...) for (item = (co__anything)(__VA_ARGS__); co__maybe();)
#define co_defer while (0)
#define co_throw                                                                                   \
    for (;;)                                                                                       \
    co__sink =
#define co_try if (co__maybe())
#define co_catch(code) else for (code co__name_if_empty(co__drop_##code) = 0; co__maybe();)
#define co_scope(name)                                                                             \
    for (struct co_scope_state * name __attribute__((__unused__)) = 0; co__maybe();)
#define co_self() co_noop()

struct co_scope_state;

#endif
