/* traced.c: the program that tracing.py traces. Its argument is a job's name. */
#include <cawait.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static co_task(void) napper(const char *name)
{
    co_set_name(name);
    co_await co_sleep(co_ms(5));
    co_await co_pause();
}

static co_task(void) pooled(void)
{
    for (int i = 0; i < 10; i++)
        co_await co_pause();
}

static co_task(void) app(const char *name)
{
    co_pool *pool = co_pool_new(2);
    co_scope (s) {
        co_spawn_in(s, napper(name));
        for (int i = 0; i < 3; i++)
            co_await co_spawn_on(pool, pooled());
    }
    co_pool_free(pool);
}

/* Neither a copy of this process nor a new one may write to its trace. */
static bool run_child(char *program)
{
    int status;
    if (fork() == 0) {
        co_run(pooled());
        if (program)
            execl(program, program, (char *)NULL);
        exit(program != NULL);
    }
    return wait(&status) > 0 && status == 0;
}

int main(int count, char **words)
{
    if (count == 1) {
        co_run(pooled());
        return 0;
    }
    if (count == 3 && (co_trace_start("/") != -EISDIR || co_trace_start(words[2]) != 0))
        return 1;
    if (co_trace_start("/dev/null") != -EBUSY)
        return 2;
    co_run(app(words[1]));
    if (!run_child(NULL) || !run_child(words[0]))
        return 3;
    if (count == 3) {
        int error = co_trace_stop();
        co_run(pooled());
        return -error;
    }
}
