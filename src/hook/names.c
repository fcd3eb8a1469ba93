/* names.c: name look-ups. glibc's resolver blocks in calls that we cannot hook, so it runs on a
 * helper thread. It works on copies, so that a cancelled fiber can leave it behind. */
#include "hook/hook.h"
#include <arpa/inet.h>
#include <netdb.h>

const char co__hook_names_c;

enum { FIRST_HOST_SIZE = 1024 };

static int run_or_discard(void (*function)(void *), void *lookup, void (*discard)(void *))
{
    return co__wait_until(co_as_task(co_blocking_or_discard(function, lookup, discard)), CO__NEVER);
}

static bool is_numeric(const char *name)
{
    struct in6_addr address;
    return inet_pton(AF_INET, name, &address) == 1 || inet_pton(AF_INET6, name, &address) == 1;
}

struct address_lookup {
    char *name, *service;
    struct addrinfo hints, *found;
    bool has_hints;
    int result, error;
};

static void look_up_addresses(void *lookup)
{
    struct address_lookup *self = lookup;
    self->result =
        getaddrinfo(self->name, self->service, self->has_hints ? &self->hints : NULL, &self->found);
    self->error = errno;
}

static void free_address_lookup(void *lookup)
{
    struct address_lookup *self = lookup;
    if (self->found)
        freeaddrinfo(self->found);
    free(self->name);
    free(self->service);
    free(self);
}

CO__HOOK_WITH(co__returns_as_is, int, getaddrinfo,
              (const char *name, const char *service, const struct addrinfo *hints,
               struct addrinfo **found),
              (name, service, hints, found))
{
    if (!name || is_numeric(name) || (hints && (hints->ai_flags & AI_NUMERICHOST)))
        return getaddrinfo(name, service, hints, found);
    struct address_lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return EAI_MEMORY;
    if (!(lookup->name = strdup(name)) || (service && !(lookup->service = strdup(service)))) {
        free_address_lookup(lookup);
        return EAI_MEMORY;
    }
    lookup->has_hints = hints != NULL;
    if (hints)
        lookup->hints = *hints;
    int error = run_or_discard(look_up_addresses, lookup, free_address_lookup);
    if (error) {
        errno = -error;
        return EAI_SYSTEM;
    }
    int result = lookup->result;
    if (result == 0)
        *found = lookup->found;
    else if (result == EAI_SYSTEM)
        errno = lookup->error;
    lookup->found = NULL;
    free_address_lookup(lookup);
    return result;
}

struct host_lookup {
    const char *name;
    int family, result, h_error;
    struct hostent host, *found;
    char *buffer; /* aligned as the caller's is */
    size_t size;
    _Alignas(void *) char memory[];
};

static void look_up_host(void *lookup)
{
    struct host_lookup *self = lookup;
    self->result = gethostbyname2_r(self->name, self->family, &self->host, self->buffer, self->size,
                                    &self->found, &self->h_error);
}

/* Where `pointer` points once the look-up's buffer has been copied to `buffer`. */
static void *moved(const struct host_lookup *lookup, char *buffer, void *pointer)
{
    size_t offset = (uintptr_t)pointer - (uintptr_t)lookup->buffer;
    return offset < lookup->size ? buffer + offset : pointer;
}

static char **moved_list(const struct host_lookup *lookup, char *buffer, char **list)
{
    list = moved(lookup, buffer, list);
    for (char **item = list; item && *item; item++)
        *item = moved(lookup, buffer, *item);
    return list;
}

static void copy_host(const struct host_lookup *lookup, struct hostent *host, char *buffer)
{
    memcpy(buffer, lookup->buffer, lookup->size);
    *host = lookup->host;
    host->h_name = moved(lookup, buffer, host->h_name);
    host->h_aliases = moved_list(lookup, buffer, host->h_aliases);
    host->h_addr_list = moved_list(lookup, buffer, host->h_addr_list);
}

static int find_host(const char *name, int family, struct hostent *host, char *buffer, size_t size,
                     struct hostent **found, int *h_error)
{
    if (is_numeric(name))
        return gethostbyname2_r(name, family, host, buffer, size, found, h_error);
    size_t shift = (uintptr_t)buffer % sizeof(void *), name_size = strlen(name) + 1;
    struct host_lookup *lookup = calloc(1, sizeof *lookup + shift + size + name_size);
    int error = -ENOMEM;
    if (lookup) {
        lookup->family = family;
        lookup->buffer = lookup->memory + shift;
        lookup->size = size;
        lookup->name = memcpy(lookup->buffer + size, name, name_size);
        error = run_or_discard(look_up_host, lookup, free);
    }
    *found = NULL;
    if (error) {
        *h_error = NETDB_INTERNAL;
        return errno = -error;
    }
    if (lookup->found)
        copy_host(lookup, *found = host, buffer);
    else
        *h_error = lookup->h_error;
    int result = lookup->result;
    free(lookup);
    return result ? errno = result : 0;
}

CO__HOOK_WITH(co__returns_as_is, int, gethostbyname2_r,
              (const char *name, int family, struct hostent *host, char *buffer, size_t size,
               struct hostent **found, int *h_error),
              (name, family, host, buffer, size, found, h_error))
{
    return find_host(name, family, host, buffer, size, found, h_error);
}

CO__HOOK_WITH(co__returns_as_is, int, gethostbyname_r,
              (const char *name, struct hostent *host, char *buffer, size_t size,
               struct hostent **found, int *h_error),
              (name, host, buffer, size, found, h_error))
{
    return find_host(name, AF_INET, host, buffer, size, found, h_error);
}

/* What glibc keeps once for the process, we keep for each fiber. */
struct own_host {
    struct hostent host;
    char *buffer;
};

static void free_own_host(void *own)
{
    free(((struct own_host *)own)->buffer);
    free(own);
}

static struct hostent *find_own_host(const char *name, int family)
{
    static const co_fiber_key key = {free_own_host};
    struct own_host *own = co__job_memory(&key, sizeof *own);
    struct hostent *found = NULL;
    int h_error = NETDB_INTERNAL, result = ERANGE;
    for (size_t size = FIRST_HOST_SIZE; own && result == ERANGE; size *= 2) {
        char *buffer = malloc(size);
        if (!buffer)
            break;
        result = find_host(name, family, &own->host, buffer, size, &found, &h_error);
        free(found ? own->buffer : buffer); /* `name` may point into the old one */
        if (found)
            own->buffer = buffer;
    }
    if (!found)
        h_errno = h_error;
    return found;
}

CO__HOOK_WITH(co__returns_as_is, struct hostent *, gethostbyname, (const char *name), (name))
{
    return (intptr_t)find_own_host(name, AF_INET);
}

CO__HOOK_WITH(co__returns_as_is, struct hostent *, gethostbyname2, (const char *name, int family),
              (name, family))
{
    return (intptr_t)find_own_host(name, family);
}
