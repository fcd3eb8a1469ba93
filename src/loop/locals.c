/* locals.c: a job's local values, its name and its priority.
 *
 * Values live in an array that never changes once made, so a spawn shares its parent's by counting
 * a reference, and setting one makes a new array. The name is a value under a key of our own. */
#include "loop/locals.h"
#include "loop/context.h"
#include <cawait/locals.h>
#include <errno.h>

const char co__name_key;

static size_t size_for(size_t count)
{
    return sizeof(struct co__locals) + count * sizeof(struct co__local);
}

void co__locals_release(struct co__locals *locals)
{
    if (!locals)
        return;
    co__note_release(locals);
    if (__atomic_sub_fetch(&locals->references, 1, __ATOMIC_ACQ_REL) == 0) {
        co__note_acquire(locals);
        co__frame_free(locals, size_for(locals->count), _Alignof(struct co__locals));
    }
}

static struct co__locals *locals_of(const struct co__context *context)
{
    const struct co__context *job = co__job_around(context);
    return job && job->extras ? job->extras->locals : NULL;
}

static size_t find(const struct co__locals *locals, const void *key)
{
    size_t index = 0;
    while (locals && index < locals->count && locals->entries[index].key != key)
        index++;
    return index;
}

static void *get(const struct co__context *context, const void *key)
{
    const struct co__locals *locals = locals_of(context);
    size_t index = find(locals, key);
    return locals && index < locals->count ? locals->entries[index].value : NULL;
}

bool co__locals_inherit(struct co__context *child, struct co__context *parent)
{
    struct co__locals *locals = locals_of(parent);
    if (!locals)
        return true;
    if (!co__context_extras(child))
        return false;
    __atomic_add_fetch(&locals->references, 1, __ATOMIC_RELAXED);
    child->extras->locals = locals;
    child->has_locals = true;
    return true;
}

void co__locals_restore(struct co__context *job, const struct co__context *parent)
{
    struct co__locals *own = locals_of(job), *inherited = locals_of(parent);
    if (job->priority != parent->priority)
        job->priority = parent->priority;
    if (!own || own == inherited)
        return;
    if (inherited)
        __atomic_add_fetch(&inherited->references, 1, __ATOMIC_RELAXED);
    job->extras->locals = inherited;
    co__locals_release(own);
}

static void note_locals(struct co__context *context)
{
    for (;; context = context->up.parent) {
        if (!context->has_locals)
            context->has_locals = true;
        if (!co__is_nested(context))
            return;
    }
}

void *co_local_get(const void *key) { return get(co__thread.context, key); }

int co_local_set(const void *key, void *value)
{
    struct co__context *job = co__job_around(co__thread.context);
    if (!job)
        return -ESRCH;
    if (!co__context_extras(job))
        return -ENOMEM;
    struct co__locals *old = job->extras->locals;
    size_t index = find(old, key), kept = old ? old->count : 0, count = kept + (index == kept);
    struct co__locals *locals = co__frame_alloc(size_for(count), _Alignof(struct co__locals));
    if (!locals)
        return -ENOMEM;
    locals->references = 1;
    locals->count = count;
    for (size_t i = 0; i < kept; i++)
        locals->entries[i] = old->entries[i];
    locals->entries[index] = (struct co__local){key, value};
    job->extras->locals = locals;
    co__locals_release(old);
    note_locals(co__thread.context);
    return 0;
}

int co_set_name(const char *name) { return co_local_set(&co__name_key, (void *)name); }

const char *co__context_name(const struct co__context *context)
{
    return get(context, &co__name_key);
}

const char *co_name(void) { return co__context_name(co__thread.context); }

void co_set_priority(co_priority priority)
{
    for (struct co__context *context = co__thread.context; !co__is_root(context);
         context = context->up.parent) {
        context->priority = (int8_t)((priority > 0) - (priority < 0));
        if (!co__is_nested(context))
            break;
    }
}

co_priority co_get_priority(void)
{
    return co__thread.context ? (co_priority)co__thread.context->priority : CO_NORMAL;
}
