/* fixture.h: what the I/O tests share: connected streams, a known byte pattern, and counts. */
#ifndef CO_TESTS_IO_FIXTURE_H
#define CO_TESTS_IO_FIXTURE_H

#include "test.h"
#include <cawait.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MEBIBYTE = 1 << 20 };

enum stream_kind { TCP, UNIX_SOCKET, PIPE, FOREIGN_PIPE, FOREIGN_SOCKET, STREAM_KINDS };

/* What `near` writes, `far` reads; for sockets, the other way too. */
typedef struct {
    co_io *near, *far;
} pair;

co_task(pair) make_pair(enum stream_kind kind);
void close_pair(pair ends);

/* The listener's address, until the next call. */
const char *address_of(co_io *listener);
co_task(co_io *) listen_on_loopback(void);

/* Bytes [from, from + size) of an endless pattern that has a '\n' every so often. */
void fill_pattern(char *bytes, size_t from, size_t size);
void check_pattern(const char *bytes, size_t from, size_t size);
char *new_pattern(size_t size);

/* Reads to the end of the stream, checks the pattern, and gives the count. */
co_task(size_t) drain(co_io *io, size_t from);
/* Writes the pattern and closes `io`. */
co_task(void) pour(co_io *io, size_t size);
/* Writes to the descriptor until it takes no more, and gives the count. */
size_t stuff(co_io *io);

/* Lets every ready job, and the kernel, take a few turns. */
co_task(void) let_them_park(void);

/* Blocks the thread, loop and all, until another thread has posted. */
void block_on(sem_t *semaphore);

/* A file with no name that holds the pattern. */
co_io *new_file(size_t size);
int count_descriptors(void);

#endif
