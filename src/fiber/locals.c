/* locals.c: fiber-local values. A fiber has few, so they are a list, keyed by address. */
#include "fiber/fiber.h"
#include <errno.h>
#include <stdlib.h>

struct co__fiber_local {
    const co_fiber_key *key;
    void *value;
    struct co__fiber_local *next;
};

static struct co__fiber_local *find(const co_fiber *fiber, const co_fiber_key *key)
{
    struct co__fiber_local *local = fiber->locals;
    while (local && local->key != key)
        local = local->next;
    return local;
}

void *co_fiber_get(const co_fiber *fiber, const co_fiber_key *key)
{
    struct co__fiber_local *local = fiber ? find(fiber, key) : NULL;
    return local ? local->value : NULL;
}

int co_fiber_set(co_fiber *fiber, const co_fiber_key *key, void *value)
{
    if (!fiber)
        co__fatal("set a fiber-local value outside a fiber");
    struct co__fiber_local *local = find(fiber, key);
    if (!local) {
        local = malloc(sizeof *local);
        if (!local)
            return -ENOMEM;
        *local = (struct co__fiber_local){.key = key, .next = fiber->locals};
        fiber->locals = local;
    }
    local->value = value;
    return 0;
}

void co__fiber_drop_locals(co_fiber *fiber)
{
    while (fiber->locals) {
        struct co__fiber_local local = *fiber->locals;
        free(fiber->locals);
        fiber->locals = local.next;
        if (local.value && local.key->destroy)
            local.key->destroy(local.value);
    }
}
