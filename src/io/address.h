/* address.h: from text to socket addresses. */
#ifndef CO_IO_ADDRESS_H
#define CO_IO_ADDRESS_H

#include "io/stream.h"
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

/* The inside of a co_address. */
union co__sockaddr {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct sockaddr_un local;
};

/* Lives in an op, and starts zeroed. */
struct co__lookup {
    struct co__query *query; /* what getaddrinfo works on, if it was needed */
    struct addrinfo *next;
    union co__sockaddr known[2]; /* addresses that the text spells out */
    socklen_t known_sizes[2];
    uint8_t known_count, known_taken;
    bool is_done;
};

/* A piece of a step: gives 0 once the addresses are there. A passive address is one to bind. */
int64_t co__lookup_step(struct co__op *op, struct co__lookup *lookup, const char *text,
                        bool is_passive, int answer);

/* The next address and its size, or 0 if there are no more. */
socklen_t co__lookup_next(struct co__lookup *lookup, union co__sockaddr *address);

void co__lookup_free(struct co__lookup *lookup);

#endif
