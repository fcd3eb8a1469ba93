/* glib.c: GLib's main loop as the host, through the example's adapter. */
#include "../../../examples/in_glib.h"
#include "host.h"
#include "test.h"

long host_turns;

static bool has_quit;

void host_run(void)
{
    GSource *source = in_glib_source_new();
    CO_CHECK(source);
    g_source_attach(source, NULL);
    for (has_quit = false; !has_quit; host_turns++)
        g_main_context_iteration(NULL, TRUE);
    g_source_destroy(source);
    g_source_unref(source);
}

void host_quit(void) { has_quit = true; }

struct call {
    void (*function)(void *);
    void *argument;
};

static gboolean make_call(gpointer data)
{
    struct call *call = data;
    call->function(call->argument);
    return G_SOURCE_REMOVE;
}

void host_call_after(unsigned ms, void (*function)(void *), void *argument)
{
    struct call *call = g_new(struct call, 1);
    *call = (struct call){function, argument};
    g_timeout_add_full(G_PRIORITY_DEFAULT, ms, make_call, call, g_free);
}
