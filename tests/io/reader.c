/* reader.c: the buffered reader. */
#include "fixture.h"

CO_TEST(lines_come_whole_from_every_kind_of_stream)
{
    enum { SIZE = 300000 };
    for (int kind = 0; kind <= STREAM_KINDS; kind++) {
        pair ends = {.far = kind == STREAM_KINDS ? new_file(SIZE) : NULL};
        if (!ends.far) {
            ends = co_await make_pair(kind);
            co_detach(co_spawn(pour(ends.near, SIZE)));
        }
        co_reader reader = {.io = ends.far};
        const char *line;
        size_t total = 0;
        for (ssize_t size; (size = co_await co_read_line(&reader, &line, 100)); total += size) {
            CO_CHECK(size > 0 && !memchr(line, '\n', size - 1));
            CO_CHECK(line[size - 1] == '\n' || total + size == SIZE);
            check_pattern(line, total, size);
        }
        CO_CHECK_EQ(total, SIZE);
        co_reader_free(&reader);
        co_close(ends.far);
    }
}

CO_TEST(a_line_over_the_limit_is_refused_and_kept)
{
    pair ends = co_await make_pair(UNIX_SOCKET);
    co_reader reader = {.io = ends.far};
    const char *line;
    CO_CHECK_EQ(co_await co_write(ends.near, "abc\nabcd\nabcde", 14), 14);
    CO_CHECK_EQ(co_await co_read_line(&reader, &line, 4), 4);
    CO_CHECK_EQ(co_await co_read_line(&reader, &line, 4), -EMSGSIZE);
    CO_CHECK_EQ(co_await co_read_line(&reader, &line, 5), 5);
    CO_CHECK_EQ(co_await co_read_line(&reader, &line, 4), -EMSGSIZE); /* before its end arrives */
    CO_CHECK_EQ(co_await co_read_some(&reader, &line), 5);
    CO_CHECK(memcmp(line, "abcde", 5) == 0);
    co_reader_free(&reader);
    close_pair(ends);
}

CO_TEST(read_exactly_takes_all_or_nothing)
{
    enum { SIZE = 3 * MEBIBYTE };
    pair ends = co_await make_pair(TCP);
    co_reader reader = {.io = ends.far};
    char *sent = new_pattern(SIZE + 2), *got = malloc(SIZE);
    CO_CHECK_EQ(co_await co_write(ends.near, sent, 10), 10);
    CO_CHECK_EQ(co_await co_timeout(co_ms(2), co_read_exactly(&reader, got, SIZE)), -ETIMEDOUT);
    CO_CHECK(reader.capacity < SIZE / 10);

    co_job(ssize_t) rest = co_spawn(co_write(ends.near, sent + 10, SIZE - 8));
    CO_CHECK_EQ(co_await co_read_exactly(&reader, got, SIZE), SIZE);
    check_pattern(got, 0, SIZE);
    CO_CHECK_EQ(co_await rest, SIZE - 8);
    co_close(ends.near);
    CO_CHECK_EQ(co_await co_read_exactly(&reader, got, 3), -ENODATA);
    CO_CHECK_EQ(co_await co_read_exactly(&reader, got, 2), 2);
    CO_CHECK_EQ(co_await co_read_exactly(&reader, got, 2), 0);
    co_reader_free(&reader);
    co_close(ends.far);
    free(sent);
    free(got);
}

CO_TEST(an_idle_reader_holds_no_buffer)
{
    for (int kind = 0; kind < STREAM_KINDS; kind++) {
        pair ends = co_await make_pair(kind);
        co_reader reader = {.io = ends.far};
        const char *data;
        for (int round = 0; round < 2; round++) {
            co_job(ssize_t) job = co_spawn(co_read_some(&reader, &data));
            co_await let_them_park();
            CO_CHECK(!reader.buffer);
            CO_CHECK_EQ(co_await co_write(ends.near, "x", 1), 1);
            CO_CHECK(co_await job == 1 && *data == 'x');
        }
        co_reader_free(&reader);
        close_pair(ends);
    }
}
