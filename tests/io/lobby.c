/* lobby.c: connections that wait with no job. */
#include "fixture.h"
#include <sys/wait.h>

static co_io *new_lobby(void)
{
    co_io *lobby;
    CO_CHECK_EQ(co_lobby_open(&lobby), 0);
    return lobby;
}

CO_TEST(a_lobby_gives_back_each_kind_of_stream_when_it_has_bytes_or_ends)
{
    co_io *lobby = new_lobby(), *woken;
    pair quiet = co_await make_pair(TCP);
    CO_CHECK_EQ(co_lobby_put(lobby, quiet.far), 0);
    for (int kind = 0; kind < STREAM_KINDS; kind++) {
        pair ends = co_await make_pair(kind);
        char byte;
        for (int round = 0; round < 3; round++) {
            co_job(int) taking = co_spawn(co_accept(lobby, &woken));
            co_await let_them_park();
            if (round != 1)
                CO_CHECK_EQ(co_lobby_put(lobby, ends.far), 0);
            if (round == 2)
                co_close(ends.near);
            else
                CO_CHECK_EQ(co_await co_write(ends.near, "x", 1), 1);
            if (round == 1)
                CO_CHECK_EQ(co_lobby_put(lobby, ends.far), 0);
            CO_CHECK(co_await taking == 0 && woken == ends.far);
            CO_CHECK_EQ(co_await co_read(woken, &byte, 1), round != 2);
        }
        co_close(ends.far);
    }
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_accept(lobby, &woken)), -ETIMEDOUT);
    co_close(lobby);
    CO_CHECK_EQ(co_await drain(quiet.near, 0), 0);
    co_close(quiet.near);
}

CO_TEST(a_lobby_refuses_what_it_could_not_wake)
{
    co_io *lobby = new_lobby(), *file = new_file(1);
    pair ends = co_await make_pair(UNIX_SOCKET);
    char byte;
    co_job(ssize_t) reader = co_spawn(co_read(ends.far, &byte, 1));
    co_await let_them_park();
    CO_CHECK_EQ(co_lobby_put(lobby, ends.far), -EBUSY);
    CO_CHECK_EQ(co_lobby_put(lobby, file), -EPERM);
    CO_CHECK_EQ(co_lobby_put(lobby, lobby), -EINVAL);
    CO_CHECK_EQ(co_lobby_put(file, ends.near), -EINVAL);
    CO_CHECK_EQ(co_lobby_put(lobby, NULL), -EBADF);
    CO_CHECK_EQ(co_lobby_expire(NULL, co_ms(0)), -EBADF);
    CO_CHECK_EQ(co_await co_read(lobby, &byte, 1), -ENOTCONN);
    CO_CHECK_EQ(co_await co_write(lobby, "x", 1), -ENOTCONN);
    close_pair(ends);
    CO_CHECK_EQ(co_await reader, -EBADF);
    close_pair((pair){lobby, file});
}

CO_TEST(only_old_and_silent_connections_expire)
{
    co_virtual_clock();
    co_io *lobby = new_lobby(), *woken;
    pair talking = co_await make_pair(UNIX_SOCKET), old = co_await make_pair(UNIX_SOCKET),
         young = co_await make_pair(UNIX_SOCKET);
    CO_CHECK(co_lobby_put(lobby, talking.far) == 0 && co_lobby_put(lobby, old.far) == 0);
    co_await co_seconds(10);
    CO_CHECK_EQ(co_lobby_put(lobby, young.far), 0);
    CO_CHECK_EQ(co_await co_write(talking.near, "x", 1), 1);
    CO_CHECK_EQ(co_lobby_expire(lobby, co_seconds(11)), 0);
    CO_CHECK_EQ(co_lobby_expire(lobby, co_seconds(10)), 1);
    CO_CHECK_EQ(co_await drain(old.near, 0), 0);
    CO_CHECK_EQ(co_lobby_expire(lobby, co_ms(0)), 1);
    CO_CHECK(co_await co_accept(lobby, &woken) == 0 && woken == talking.far);
    close_pair(talking);
    close_pair((pair){old.near, young.near});
    co_close(lobby);
}

CO_TEST(a_child_can_close_a_lobby_but_not_take_its_parents_connections)
{
    co_io *lobby = new_lobby(), *woken;
    pair ends = co_await make_pair(UNIX_SOCKET);
    CO_CHECK(co_lobby_put(lobby, ends.far) == 0 && co_await co_write(ends.near, "x", 1) == 1);
    pid_t child = fork();
    if (child == 0) {
        bool is_refused = co_run(co_accept(lobby, &woken)) == -EBADF;
        co_close(lobby);
        _exit(!is_refused);
    }
    int status;
    CO_CHECK(waitpid(child, &status, 0) == child && status == 0);
    CO_CHECK(co_await co_accept(lobby, &woken) == 0 && woken == ends.far);
    close_pair(ends);
    co_close(lobby);
}

static co_task(void) echo_from(co_io *lobby)
{
    co_io *io;
    char byte;
    while (co_await co_accept(lobby, &io) == 0) {
        CO_CHECK(co_await co_read(io, &byte, 1) == 1 && co_await co_write(io, &byte, 1) == 1);
        CO_CHECK_EQ(co_lobby_put(lobby, io), 0);
    }
}

CO_TEST(the_threads_of_a_pool_share_a_lobby)
{
    enum { JOBS = 3, PAIRS = 8 };
    co_pool *pool = co_pool_new(JOBS);
    co_io *lobby = new_lobby();
    co_job(void) jobs[JOBS];
    pair ends[PAIRS];
    for (int i = 0; i < JOBS; i++)
        jobs[i] = co_spawn_on(pool, echo_from(lobby));
    for (int i = 0; i < PAIRS; i++) {
        ends[i] = co_await make_pair(UNIX_SOCKET);
        CO_CHECK_EQ(co_lobby_put(lobby, ends[i].far), 0);
    }
    for (char round = 0, byte; round < 20; round++) {
        for (int i = 0; i < PAIRS; i++)
            CO_CHECK_EQ(co_await co_write(ends[i].near, &round, 1), 1);
        for (int i = 0; i < PAIRS; i++)
            CO_CHECK(co_await co_read(ends[i].near, &byte, 1) == 1 && byte == round);
    }
    for (int i = 0; i < JOBS; i++) {
        co_cancel(jobs[i]);
        co_await jobs[i];
    }
    co_pool_free(pool);
    co_close(lobby);
    for (int i = 0; i < PAIRS; i++)
        co_close(ends[i].near);
}
