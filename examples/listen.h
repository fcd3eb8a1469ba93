/* listen.h: the start-up that the example servers share. */
#ifndef EXAMPLES_LISTEN_H
#define EXAMPLES_LISTEN_H

#include <cawait.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static inline _Noreturn void usage(const char *text)
{
    fprintf(stderr, "usage: %s\n", text);
    exit(2);
}

/* Reads "NAME NUMBER" at argv[*at] and steps past it, if it is there. */
static inline bool take_option(char **argv, int *at, const char *name, int *value)
{
    const char *number = strcmp(argv[*at], name) == 0 ? argv[*at + 1] : NULL;
    if (!number || !*number || strlen(number) > 9 || number[strspn(number, "0123456789")])
        return false;
    *value = (int)strtol(number, NULL, 10);
    *at += 2;
    return true;
}

/* Listens on a loopback port and says which, or exits. */
static inline co_io *listen_on(const char *port)
{
    struct rlimit files; /* the usual soft limit allows only a thousand clients */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%s", port);
    co_io *listener;
    int error = co_wait(co_listen(&listener, address));
    if (error) {
        fprintf(stderr, "cannot listen on %s: %s\n", address, strerror(-error));
        exit(1);
    }
    printf("listening on 127.0.0.1:%d\n", co_io_port(listener));
    fflush(stdout);
    return listener;
}

#endif
