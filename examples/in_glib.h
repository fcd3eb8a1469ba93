/* in_glib.h: runs this thread's cawait loop inside a GLib main loop, so that jobs, timers and
 * sockets work in a GTK program. Copy it into your program. */
#ifndef EXAMPLES_IN_GLIB_H
#define EXAMPLES_IN_GLIB_H

#include <cawait/loop.h>
#include <glib.h>

static gboolean in_glib_prepare(GSource *source, gint *timeout)
{
    (void)source;
    *timeout = co_loop_timeout_ms();
    return *timeout == 0;
}

/* GLib looks at the descriptor itself. */
static gboolean in_glib_check(GSource *source)
{
    (void)source;
    return co_loop_timeout_ms() == 0;
}

static gboolean in_glib_dispatch(GSource *source, GSourceFunc callback, gpointer data)
{
    (void)source, (void)callback, (void)data;
    co_loop_step();
    return G_SOURCE_CONTINUE;
}

/* A source to attach to this thread's GMainContext; or null if the loop has no descriptor. */
static GSource *in_glib_source_new(void)
{
    static GSourceFuncs functions = {
        .prepare = in_glib_prepare, .check = in_glib_check, .dispatch = in_glib_dispatch};
    int fd = co_loop_fd();
    if (fd < 0)
        return NULL;
    GSource *source = g_source_new(&functions, sizeof *source);
    g_source_add_unix_fd(source, fd, G_IO_IN);
    return source;
}

#endif
