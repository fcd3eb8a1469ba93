/* table.c: runs each case both ways, and compares what it noted. */
#include "table.h"
#include <cawait.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_NOTES = 100 };

int ends[2];

static struct notes {
    int count;
    struct {
        int line, error;
        long result;
    } at[MOST_NOTES];
} on_thread, in_fiber, *notes;

static pthread_t other_thread;
static co_job(void *) other_fiber;
static bool has_other;

long note(int line, long result)
{
    CO_CHECK(notes->count < MOST_NOTES);
    notes->at[notes->count++] = (__typeof__(*notes->at)){line, errno, result};
    return result;
}

long now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *play_other(void *party)
{
    usleep(DELAY_MS * 1000);
    ((void (*)(void))party)();
    return NULL;
}

void finish(void)
{
    if (has_other && notes == &in_fiber)
        co_wait(other_fiber);
    else if (has_other)
        pthread_join(other_thread, NULL);
    has_other = false;
}

void later(void (*party)(void))
{
    finish();
    has_other = true;
    if (notes == &in_fiber)
        other_fiber = co_spawn_fiber(play_other, (void *)party, 0);
    else
        pthread_create(&other_thread, NULL, play_other, (void *)party);
}

static void *play(void *run)
{
    ((void (*)(void))run)();
    finish();
    return NULL;
}

/* The fiber goes first, while the process has only one thread. */
void compare(void (*run)(void))
{
    signal(SIGPIPE, SIG_IGN);
    notes = &in_fiber;
    co_run(co_spawn_fiber(play, (void *)run, 0));
    notes = &on_thread;
    play((void *)run);

    CO_CHECK(on_thread.count > 0);
    CO_CHECK_EQ(in_fiber.count, on_thread.count);
    for (int i = 0; i < on_thread.count; i++)
        if (memcmp(&in_fiber.at[i], &on_thread.at[i], sizeof *on_thread.at) != 0)
            CO_FAIL("line %d gave %ld with errno %d; on a thread, %ld with errno %d",
                    in_fiber.at[i].line, in_fiber.at[i].result, in_fiber.at[i].error,
                    on_thread.at[i].result, on_thread.at[i].error);
}

void open_unix(int type) { CO_CHECK_EQ(socketpair(AF_UNIX, type, 0, ends), 0); }

int bind_any(int type, struct sockaddr_in *address)
{
    int fd = socket(AF_INET, type, 0);
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CO_CHECK_EQ(bind(fd, address, sizeof *address), 0);
    getsockname(fd, address, &(socklen_t){sizeof *address});
    return fd;
}

void open_tcp(void)
{
    struct sockaddr_in address;
    int listener = bind_any(SOCK_STREAM, &address);
    listen(listener, 1);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    CO_CHECK_EQ(connect(ends[0], &address, sizeof address), 0);
    ends[1] = accept(listener, NULL, NULL);
    close(listener);
}

void say_hello(void) { CO_CHECK_EQ(write(ends[1], "hello", 5), 5); }
void hang_up(void) { close(ends[1]); }
