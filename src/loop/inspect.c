/* inspect.c: reads names and lines out of frames and jobs. */
#include "loop/inspect.h"
#include "loop/locals.h"
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4096, MOST_LOCALS = 1024 };

/* A raw system call, since sanitizers would check the address given to libc's. */
bool co__read_warily(void *to, const void *from, size_t size)
{
    struct iovec local = {memset(to, 0, size), size}, remote = {(void *)from, size};
    if (syscall(SYS_process_vm_readv, syscall(SYS_gettid), &local, 1UL, &remote, 1UL, 0UL) ==
        (long)size)
        return true;
    memset(to, 0, size);
    return false;
}

bool co__read_directly(void *to, const void *from, size_t size)
{
    from ? memcpy(to, from, size) : memset(to, 0, size);
    return from;
}

/* Gives the end of the string, or null. The rest of a page that it is on can be read, but the next
 * page may not exist, and a sanitizer objects to a direct read of either. */
static const char *read_text(co__reader *read, const char *from, char text[CO__TEXT_SIZE])
{
    size_t done = 0;
    for (text[0] = '\0'; from && done < CO__TEXT_SIZE - 1;) {
        size_t size = SMALLEST_PAGE - (uintptr_t)(from + done) % SMALLEST_PAGE;
        size = size < CO__TEXT_SIZE - 1 - done ? size : CO__TEXT_SIZE - 1 - done;
        size = read == co__read_directly ? 1 : size;
        if (!read(text + done, from + done, size))
            return NULL;
        if (memchr(text + done, '\0', size))
            return from + strlen(text);
        text[done += size] = '\0';
    }
    return from ? from + done : NULL;
}

/* share/cawait-gdb.py reads this too. */
const struct co__wait_name co__wait_names[] = {
    {"co_cond_awaiter", "co_cond_wait"},
    {"co_job_wait", "co_job"},
    {"co_move_wait", "co_move_to"},
    {"co_next_wait", "co_next"},
    {"co_pause_wait", "co_pause"},
    {"co_scope_wait", "co_scope"},
    {"co_select_wait", "co_select"},
    {"co_settle_wait", "co_settle"},
    {"co_sleep_wait", "co_sleep"},
    {"co_tick_wait", "co_tick"},
    {"co_gate_wait", NULL},
    {"co_io_transfer", NULL},
    {"co_io_wait", NULL},
    {"co_reader_wait", NULL},
    {"co_recv_wait", NULL},
    {"co_send_wait", NULL},
    {"co_sync_wait", NULL},
    {NULL, NULL},
};

/* If `name` is the type of one of the library's waits, replaces it by the call that made `wait`. */
static bool name_call(co__reader *read, const struct co__shared_wait *wait, char *name)
{
    const struct co__wait_name *known = co__wait_names;
    while (known->awaiter && strcmp(known->awaiter, name) != 0)
        known++;
    const char *call = known->call, *const * kind;
    if (known->awaiter && !call && read((void *)&kind, (const void *)&wait->kind, sizeof kind))
        read((void *)&call, (const void *)kind, sizeof call);
    if (call)
        read_text(read, call, name);
    return known->awaiter;
}

/* The same if `name` is that of a task that co_as_task made of such a wait. */
static bool name_task(co__reader *read, co_handle task, char *name)
{
    return name_call(read, &((struct co__wait_task *)task)->wait, name);
}

static void read_awaiter(co__reader *read, const char *list, unsigned point, char *name)
{
    for (unsigned at = 0; at <= point;) {
        const char *end = read_text(read, list, name);
        if (!end)
            return;
        bool is_whole = end - list < CO__TEXT_SIZE - 1;
        at += is_whole || at == point;
        list = end + is_whole;
    }
}

bool co__see_frame(co__reader *read, co_handle frame, struct co__sight *sight)
{
    struct co__type type;
    *sight = (struct co__sight){0};
    if (!read(&sight->frame, frame, sizeof *frame) || !read(&type, sight->frame.type, sizeof type))
        return false;
    read_text(read, type.name ? type.name : "a coroutine", sight->name);
    read_text(read, type.file, sight->file);
    if (type.lines && sight->frame.status != CO__RUNNING)
        read(&sight->line, type.lines + sight->frame.point, sizeof sight->line);
    if (type.lines && sight->frame.status == CO__SUSPENDED) {
        read_awaiter(read, type.awaiters, sight->frame.point, sight->awaiter);
        name_call(read, sight->frame.wait.awaiter, sight->awaiter);
    }
    if (!type.lines && name_task(read, frame, sight->name))
        memcpy(sight->awaiter, sight->name, sizeof sight->awaiter);
    return true;
}

static const char *find_name(co__reader *read, const struct co__extras *extras)
{
    const struct co__locals *locals = NULL;
    size_t count = 0;
    if (extras && read((void *)&locals, &extras->locals, sizeof(void *)) && locals)
        read(&count, &locals->count, sizeof count);
    struct co__local local;
    for (size_t i = 0; i < count && i < MOST_LOCALS; i++)
        if (read(&local, &locals->entries[i], sizeof local) && local.key == &co__name_key)
            return local.value;
    return NULL;
}

/* Another thread may write to a task that is ours, so only these members are read. */
static void see_task_name(co__reader *read, co_handle task, char name[CO__TEXT_SIZE])
{
    const struct co__type *type = NULL;
    const char *own = NULL;
    if (task && read((void *)&type, task, sizeof(void *)) && type)
        read((void *)&own, &type->name, sizeof own);
    read_text(read, own ? own : "(unnamed)", name);
    name_task(read, task, name);
}

void co__see_job_name(co__reader *read, const struct co__job *job, char name[CO__TEXT_SIZE])
{
    const struct co__extras *extras;
    co_handle task;
    uint8_t status;
    read((void *)&extras, &job->context.extras, sizeof(void *));
    const char *given = find_name(read, extras);
    if (given) {
        read_text(read, given, name);
        return;
    }
    read((void *)&task, &job->task, sizeof(void *));
    see_task_name(read, task, name);
    if (task && co__is_go_between(name) && read(&status, &task->status, sizeof status) &&
        status == CO__AWAITING && read((void *)&task, &task->wait.child, sizeof(void *)))
        see_task_name(read, task, name);
}

const struct co__job *co__name_queued(co_handle frame, char name[CO__TEXT_SIZE])
{
    const struct co__context *context = frame->status == CO__UNWINDING ? NULL : frame->context;
    while (context && co__is_nested(context))
        context = context->up.parent;
    if (context && (context->kind == CO__JOB || context->kind == CO__SCOPED_JOB)) {
        co__see_job_name(co__read_directly, (const struct co__job *)context, name);
        return (const struct co__job *)context;
    }
    const char *given = co__context_name(context), *own = frame->type->name;
    read_text(co__read_directly, given ? given : own ? own : "(unnamed)", name);
    return NULL;
}
