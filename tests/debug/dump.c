/* dump.c: co_dump where it is hardest. debugger.py checks a whole listing. */
#include "test.h"
#include <cawait.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

static char text[1 << 16];

static void take_dump(void)
{
    FILE *file = tmpfile();
    int error = co_dump(fileno(file));
    if (error == -ENOSYS || error == -EPERM)
        co_test_skip("there is no process_vm_readv");
    CO_CHECK_EQ(error, 0);
    rewind(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
}

static co_task(void) descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        co_await descend(depth - 1);
    else
        co_await co_sleep(co_ms(1000000));
}

CO_TEST(a_long_chain_shows_its_innermost_frames_and_counts_the_rest)
{
    co_detach(co_spawn(descend(999)));
    co_await co_settle();
    take_dump();
    CO_CHECK(strstr(text, "job descend waits\n    in descend at dump.c:27, on co_sleep\n"));
    CO_CHECK(strstr(text, "    in descend at dump.c:25\n    and 968 more\n"));
}

CO_TEST(a_failed_write_is_returned_and_errno_is_kept)
{
    take_dump();
    errno = EDOM;
    CO_CHECK_EQ(co_dump(-1), -EBADF);
    CO_CHECK_EQ(errno, EDOM);
    co_return;
}

static co_task(void) hog(void)
{
    take_dump();
    co_return;
}

CO_TEST(a_job_that_has_never_waited_is_listed)
{
    co_await co_spawn(hog());
    CO_CHECK(strstr(text, "  job hog is running\n    in hog\n"));
    co_pool *pool = co_pool_new(1);
    co_await co_spawn_on(pool, hog());
    CO_CHECK(strstr(text, "  job hog is running\n    in hog\n"));
    co_pool_free(pool);
}

static co_task(void) churn(int depth) /* NOLINT(misc-no-recursion) */
{
    co_set_name(depth % 2 ? "odd" : NULL);
    co_await co_pause();
    co_scope (s) {
        for (int i = 0; i < depth; i++)
            co_spawn_in(s, churn(depth - 1));
    }
}

static co_task(void) churn_until_cancelled(void)
{
    while (co_await co_pause() == 0)
        co_await churn(4);
}

CO_TEST(jobs_that_come_and_go_on_other_threads_do_it_no_harm)
{
    co_pool *pool = co_pool_new(2);
    co_job(void) job = co_spawn_on(pool, churn_until_cancelled());
    for (int seen = 0; seen < 100; seen += strstr(text, "pool:\n  job ") != NULL)
        take_dump();
    co_cancel(job);
    co_await job;
    co_pool_free(pool);
    take_dump();
    CO_CHECK(!strstr(text, "pool:"));
}
