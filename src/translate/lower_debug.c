/* lower_debug.c: what unoptimised coroutines carry for a debugger.
 *
 *     int n = 3;              co__f->n = 3; int *volatile n__co_at1 = &co__f->n;
 *     co_await f(&n);   =>    ... co__leaving(); return ...;
 *                             co__resume_1: n__co_at1 = &co__f->n; co__resumed();
 *
 * No code reads such a view. The driver turns its debug record into that of an `int n` which lies
 * where it points (src/driver/names.c). The empty calls are where the gdb script breaks, to
 * follow one coroutine across a suspension. */
#include "translate/lowering.h"
#include <string.h>

/* A resumption sets only this many, the innermost, so that the output stays linear in size. */
enum { MAX_VIEWS = 64 };

typedef struct View {
    Local *local;
    const char *name;
} View;

static VECTOR(View) views; /* those in scope */

void views_begin(void) { memset(&views, 0, sizeof views); }

static bool is_for_debugger(void)
{
    return !lowering.options->optimize && lowering.function->kind != CO_NONE;
}

Token *leave_lines(void)
{
    Token *place = lowering.at;
    if (is_for_debugger() && place->line) {
        lowering.at = NEW(Token);
        *lowering.at = *place;
        lowering.at->line = 0;
    }
    return place;
}

void put_view(Local *local)
{
    if (!is_for_debugger() || !local || local->home != IN_FRAME || !local->symbol ||
        !local->symbol->name)
        return;
    const char *name = textf("%s__co_at%u", local->symbol->name->text, ++lowering.serial);
    PUSH(views, {local, name});
    Token *place = lowering.at;
    lowering.at = local->symbol->token; /* the driver needs the room that its line takes */
    put("__typeof__(%v) *volatile %s __attribute__((__unused__));", local, name);
    leave_lines();
    put("%s = &%v;", name, local);
    lowering.at = place;
}

size_t view_depth(void) { return views.count; }

void close_views(size_t depth) { views.count = depth; }

void put_leaving(void) { put(is_for_debugger() ? "co__leaving();" : ""); }

void put_ending(void) { put(is_for_debugger() ? "co__ending();" : ""); }

void put_resumed(void)
{
    for (size_t i = views.count; i > 0 && views.count - i < MAX_VIEWS; i--)
        put("%s = &%v;", views.items[i - 1].name, views.items[i - 1].local);
    put(is_for_debugger() ? "co__resumed();" : "");
}
