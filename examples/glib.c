/* glib.c: coroutines inside a GLib main loop, as in a GTK program. A timeout source becomes an
 * awaiter, and one that is still waiting at the end is withdrawn when its task is destroyed. */
#include <cawait/core.h>
#include <glib.h>
#include <stdio.h>

typedef struct {
    guint milliseconds;
    guint source;
} delay;

static gboolean on_timeout(gpointer waiter)
{
    co_resume(waiter);
    return G_SOURCE_REMOVE;
}

static bool delay_await_ready(delay *wait) { return wait->milliseconds == 0; }
static void delay_await_suspend(delay *wait, co_handle waiter)
{
    wait->source = g_timeout_add(wait->milliseconds, on_timeout, waiter);
}
static void delay_await_resume(delay *wait) { (void)wait; }
static void delay_await_abandon(delay *wait) { g_source_remove(wait->source); }

static co_task(void) count_down(int from)
{
    for (int left = from; left > 0; left--) {
        printf("%d\n", left);
        co_await (delay){.milliseconds = 20};
    }
    puts("lift-off");
}

static co_task(void) watchdog(void)
{
    co_defer puts("watchdog stood down");
    co_await (delay){.milliseconds = 3600 * 1000};
    puts("the launch is an hour late");
}

static void quit(co_handle task, void *loop)
{
    co_destroy(task);
    g_main_loop_quit(loop);
}

int main(void)
{
    GMainLoop *loop = g_main_loop_new(NULL, FALSE);
    co_task(void) watch = watchdog();
    co_start(watch, NULL, NULL);
    co_start(count_down(3), quit, loop);
    g_main_loop_run(loop);
    co_destroy(watch);
    g_main_loop_unref(loop);
}
