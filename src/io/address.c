/* address.c: between text and socket addresses. Only a name needs a helper thread. */
#include "io/address.h"
#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HOST_SIZE = 256, PORT_DIGITS = 5, PATH_AT = offsetof(struct sockaddr_un, sun_path) };

/* Apart from the op, so that a cancelled lookup can finish alone. */
struct co__query {
    char host[HOST_SIZE], port[PORT_DIGITS + 1];
    struct addrinfo *found;
    int error;
};

static union co__sockaddr *add_known(struct co__lookup *lookup, size_t size)
{
    lookup->known_sizes[lookup->known_count] = (socklen_t)size;
    return &lookup->known[lookup->known_count++];
}

static void add_ipv4(struct co__lookup *lookup, struct in_addr host, uint16_t port)
{
    add_known(lookup, sizeof(struct sockaddr_in))->ipv4 =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = host};
}

static void add_ipv6(struct co__lookup *lookup, struct in6_addr host, uint16_t port)
{
    add_known(lookup, sizeof(struct sockaddr_in6))->ipv6 =
        (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = host};
}

static int add_unix(struct co__lookup *lookup, const char *path)
{
    size_t length = strlen(path);
    bool is_abstract = *path == '@';
    if (length == is_abstract)
        return -EINVAL;
    if (length >= sizeof(struct sockaddr_un) - PATH_AT)
        return -ENAMETOOLONG;
    struct sockaddr_un *address = &add_known(lookup, PATH_AT + length + !is_abstract)->local;
    address->sun_family = AF_UNIX;
    memcpy(address->sun_path + is_abstract, path + is_abstract, length - is_abstract);
    return 0;
}

/* Gives the port. */
static int split(const char *text, struct co__query *query)
{
    const char *colon = strrchr(text, ':');
    if (!colon)
        return -EINVAL;
    size_t length = (size_t)(colon - text), digits = strlen(colon + 1);
    if (length > 2 && text[0] == '[' && text[length - 1] == ']')
        text++, length -= 2;
    else if (strcspn(text, ":[]") < length)
        return -EINVAL;
    if (!digits || digits > PORT_DIGITS || strspn(colon + 1, "0123456789") != digits)
        return -EINVAL;
    if (length >= HOST_SIZE)
        return -ENAMETOOLONG;
    memcpy(query->host, text, length);
    memcpy(query->port, colon + 1, digits);
    long port = strtol(query->port, NULL, 10);
    return port <= UINT16_MAX ? (int)port : -EINVAL;
}

static bool add_numeric(struct co__lookup *lookup, const char *host, uint16_t port, bool is_passive)
{
    struct in_addr ipv4;
    struct in6_addr ipv6;
    if (!*host && is_passive) {
        add_ipv6(lookup, in6addr_any, port);
        add_ipv4(lookup, (struct in_addr){htonl(INADDR_ANY)}, port);
    } else if (!*host) {
        add_ipv4(lookup, (struct in_addr){htonl(INADDR_LOOPBACK)}, port);
        add_ipv6(lookup, in6addr_loopback, port);
    } else if (inet_pton(AF_INET, host, &ipv4) == 1) {
        add_ipv4(lookup, ipv4, port);
    } else if (inet_pton(AF_INET6, host, &ipv6) == 1) {
        add_ipv6(lookup, ipv6, port);
    }
    return lookup->known_count > 0;
}

static void look_up(void *argument)
{
    struct co__query *query = argument;
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    errno = 0;
    switch (getaddrinfo(query->host, query->port, &hints, &query->found)) {
    case 0: break;
    case EAI_AGAIN: query->error = -EAGAIN; break;
    case EAI_MEMORY: query->error = -ENOMEM; break;
    case EAI_SYSTEM: query->error = errno ? -errno : -EIO; break;
    default: query->error = errno == EMFILE || errno == ENFILE ? -errno : -ENOENT; break;
    }
}

static void free_query(void *argument)
{
    struct co__query *query = argument;
    if (query && query->found)
        freeaddrinfo(query->found);
    free(query);
}

static int64_t begin(struct co__op *op, struct co__lookup *lookup, const char *text,
                     bool is_passive)
{
    if (!text)
        return -EINVAL;
    if (strncmp(text, "unix:", strlen("unix:")) == 0)
        return add_unix(lookup, text + strlen("unix:"));
    struct co__query query = {0};
    int port = split(text, &query);
    if (port < 0)
        return port;
    if (add_numeric(lookup, query.host, (uint16_t)port, is_passive))
        return 0;
    lookup->query = malloc(sizeof query);
    if (!lookup->query)
        return -ENOMEM;
    *lookup->query = query;
    return co__ask_helper_or_discard(op, look_up, lookup->query, free_query);
}

int64_t co__lookup_step(struct co__op *op, struct co__lookup *lookup, const char *text,
                        bool is_passive, int answer)
{
    if (answer < 0) {
        lookup->query = NULL; /* discarded */
        return answer;
    }
    int64_t result = lookup->query ? lookup->query->error : begin(op, lookup, text, is_passive);
    if (result == 0) {
        op->asked = CO__NOTHING;
        lookup->next = lookup->query ? lookup->query->found : NULL;
        lookup->is_done = true;
    }
    return result;
}

socklen_t co__lookup_next(struct co__lookup *lookup, union co__sockaddr *address)
{
    if (lookup->known_taken < lookup->known_count) {
        *address = lookup->known[lookup->known_taken];
        return lookup->known_sizes[lookup->known_taken++];
    }
    const struct addrinfo *found = lookup->next;
    if (!found)
        return 0;
    lookup->next = found->ai_next;
    memcpy(address, found->ai_addr, found->ai_addrlen);
    return found->ai_addrlen;
}

void co__lookup_free(struct co__lookup *lookup) { free_query(lookup->query); }

struct resolve_op {
    struct co__op op;
    struct co__lookup lookup;
};

static int64_t step_resolve(struct co__op *op, int answer)
{
    struct co__lookup *lookup = &((struct resolve_op *)op)->lookup;
    int64_t count = co__lookup_step(op, lookup, op->call->data, false, answer);
    union co__sockaddr address;
    for (socklen_t size; count >= 0 && (size_t)count < op->call->size &&
                         (size = co__lookup_next(lookup, &address));) {
        co_address *found = (co_address *)op->call->other + count++;
        *found = (co_address){.size = size};
        memcpy(found->bytes, &address, size);
    }
    return count;
}

static void clean_up_resolve(struct co__op *op)
{
    co__lookup_free(&((struct resolve_op *)op)->lookup);
}

const struct co__op_type co__resolve_type = {.name = "co_resolve",
                                             .lane = CO__NO_IO,
                                             .size = sizeof(struct resolve_op),
                                             .step = step_resolve,
                                             .clean_up = clean_up_resolve};

static union co__sockaddr inside(const co_address *address)
{
    union co__sockaddr inner = {0};
    memcpy(&inner, address->bytes, co__at_most(address->size, sizeof inner));
    return inner;
}

char *co_address_text(const co_address *address, char text[CO_ADDRESS_TEXT])
{
    union co__sockaddr inner = inside(address);
    char host[INET6_ADDRSTRLEN], scope[16] = "";
    *text = '\0';
    if (inner.any.sa_family == AF_INET) {
        inet_ntop(AF_INET, &inner.ipv4.sin_addr, host, sizeof host);
        snprintf(text, CO_ADDRESS_TEXT, "%s:%d", host, ntohs(inner.ipv4.sin_port));
    } else if (inner.any.sa_family == AF_INET6) {
        inet_ntop(AF_INET6, &inner.ipv6.sin6_addr, host, sizeof host);
        if (inner.ipv6.sin6_scope_id)
            snprintf(scope, sizeof scope, "%%%u", inner.ipv6.sin6_scope_id);
        snprintf(text, CO_ADDRESS_TEXT, "[%s%s]:%d", host, scope, ntohs(inner.ipv6.sin6_port));
    } else if (inner.any.sa_family == AF_UNIX) {
        bool is_abstract = address->size > PATH_AT && !inner.local.sun_path[0];
        snprintf(text, CO_ADDRESS_TEXT, "unix:%s%.*s", is_abstract ? "@" : "",
                 (int)sizeof inner.local.sun_path - is_abstract,
                 inner.local.sun_path + is_abstract);
    }
    return text;
}

int co_io_port(const co_io *io)
{
    co_address address;
    int error = co_io_local_address(io, &address);
    if (error)
        return error;
    union co__sockaddr inner = inside(&address);
    if (inner.any.sa_family == AF_INET)
        return ntohs(inner.ipv4.sin_port);
    return inner.any.sa_family == AF_INET6 ? ntohs(inner.ipv6.sin6_port) : -EAFNOSUPPORT;
}
