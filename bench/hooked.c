/* Blocking code under the hooks. */
#include "net.h"
#include <cawait.h>
#include <dlfcn.h>

enum { CALLS = 5000000 };

static void *echo(void *connection)
{
    int fd = (int)(intptr_t)connection;
    char data[ECHO_BUFFER];
    set_nodelay(fd);
    for (ssize_t size; (size = recv(fd, data, sizeof data, 0)) > 0;)
        if (send(fd, data, (size_t)size, MSG_NOSIGNAL) != size)
            break;
    close(fd);
    return NULL;
}

static void *serve(void *port)
{
    int listener = listen_on((int)strtol(port, NULL, 10));
    for (intptr_t fd; (fd = accept(listener, NULL, NULL)) >= 0;)
        co_detach(co_spawn_fiber(echo, (void *)fd, STACK_BYTES));
    return NULL;
}

/* Outside a fiber, the cheapest call that is hooked: a read that fails at once. */
static void bench_read(const char *name, void *library)
{
    ssize_t (*call)(int, void *, size_t) = (ssize_t(*)(int, void *, size_t))dlsym(library, "read");
    long failures = 0, start = now_ns();
    for (long i = 0; i < CALLS; i++)
        failures -= call(-1, NULL, 0);
    CHECK(failures == CALLS);
    report_ns(name, start, CALLS);
}

int main(int argc, char **argv)
{
    if (wants(argc, argv, "echo") && argc == 3)
        co_run(co_spawn_fiber(serve, argv[2], 0));
    else if (wants(argc, argv, "read"))
        bench_read(argv[1], RTLD_DEFAULT);
    else if (wants(argc, argv, "read_libc"))
        bench_read(argv[1], dlopen("libc.so.6", RTLD_NOW));
    else
        return usage("'echo PORT' read read_libc");
}
