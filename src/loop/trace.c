/* trace.c: writes what executors run as a JSON array of Chrome trace events.
 *
 * A run is a slice on its thread's track. Once it is over, the job may be gone or on another
 * thread, so a wait is written only when it ends: as an async slice whose id is the job's, from
 * the end of its last run. */
#include "loop/trace.h"
#include "loop/dispatch.h"
#include "loop/inspect.h"
#include <cawait/debug.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What was last at an address: a job, or a coroutine that has none. */
struct record {
    const void *address;
    unsigned long number;
    int64_t last_ran;
};

bool co__trace_is_on;

static struct {
    co_guard guard; /* for the rest */
    FILE *file;
    int error;
    long process;
    void *records;           /* a tree for tsearch */
    void *volatile forsaken; /* a parent process's, kept in sight of leak checkers */
    unsigned long count;     /* of numbers given out, in any trace */
    bool is_hooked;          /* to exit and fork */
} trace;

/* The length of the well-formed UTF-8 sequence of several bytes at `text`, or 0. */
static size_t sequence_size(const unsigned char *text)
{
    size_t size = *text < 0xC2 ? 0 : *text < 0xE0 ? 2 : *text < 0xF0 ? 3 : *text < 0xF5 ? 4 : 0;
    unsigned lowest = *text == 0xE0 ? 0xA0 : *text == 0xF0 ? 0x90 : 0x80;
    unsigned highest = *text == 0xED ? 0x9F : *text == 0xF4 ? 0x8F : 0xBF;
    for (size_t i = 1; i < size; i++, lowest = 0x80, highest = 0xBF)
        if (text[i] < lowest || text[i] > highest)
            return 0;
    return size;
}

/* As the inside of a JSON string, which must be UTF-8. */
static void put_text(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        size_t size = sequence_size(at);
        if (size)
            fwrite(at, 1, size, trace.file);
        else if (*at < ' ' || *at == '"' || *at == '\\' || *at >= 0x80)
            fprintf(trace.file, "\\u%04x", *at < 0x80 ? *at : 0xFFFDU);
        else
            putc(*at, trace.file);
        at += size ? size - 1 : 0;
    }
}

/* In microseconds. Not with %f, which the locale may give a comma. */
static void put_time(const char *key, int64_t ns)
{
    fprintf(trace.file, ",\"%s\":%" PRId64 ".%03d", key, ns / 1000, (int)(ns % 1000));
}

static void begin_event(char phase, const char *category, const char *name, int64_t time)
{
    fprintf(trace.file, ",\n{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":%ld,\"tid\":%ld,\"name\":\"",
            phase, category, trace.process, syscall(SYS_gettid));
    put_text(name);
    putc('"', trace.file);
    put_time("ts", time);
}

static void put_wait(const struct record *record, const char *job, const struct co__sight *sight,
                     int64_t now)
{
    const char *name = *sight->awaiter ? sight->awaiter : sight->name;
    begin_event('b', "wait", name, record->last_ran < now ? record->last_ran : now);
    fprintf(trace.file, ",\"id\":%lu,\"args\":{\"job\":\"", record->number);
    put_text(job);
    fputs("\",\"in\":\"", trace.file);
    put_text(sight->name);
    if (sight->line) {
        fputs("\",\"at\":\"", trace.file);
        put_text(sight->file);
        fprintf(trace.file, ":%u", sight->line);
    }
    fputs("\"}}", trace.file);
    begin_event('e', "wait", name, now);
    fprintf(trace.file, ",\"id\":%lu}", record->number);
}

static int compare(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const struct record *)a)->address,
              right = (uintptr_t)((const struct record *)b)->address;
    return (left > right) - (left < right);
}

/* Null when out of memory. */
static struct record *record_of(const void *address)
{
    struct record wanted = {.address = address}, *record;
    struct record **found = (struct record **)tfind(&wanted, &trace.records, compare);
    if (found)
        return *found;
    if ((record = malloc(sizeof *record)))
        *record = wanted;
    if (record && tsearch(record, &trace.records, compare))
        return record;
    free(record);
    trace.error = -ENOMEM;
    return NULL;
}

/* Gives the job's number, or 0 if there is no trace. */
static unsigned long begin_run(const void *address, const char *job, const struct co__sight *sight,
                               int64_t now)
{
    struct record *record = trace.file ? record_of(address) : NULL;
    if (!record)
        return 0;
    if (!record->number || sight->frame.status == CO__NEW)
        record->number = ++trace.count;
    else
        put_wait(record, job, sight, now);
    record->last_ran = now;
    return record->number;
}

static void end_run(const void *address, const char *job, unsigned long number, int64_t start,
                    int64_t end)
{
    struct record *record = trace.file && number ? record_of(address) : NULL;
    if (!record)
        return;
    if (record->number == number && record->last_ran < end)
        record->last_ran = end;
    begin_event('X', "run", job, start);
    put_time("dur", end - start);
    fprintf(trace.file, ",\"args\":{\"id\":%lu}}", number);
    if (ferror(trace.file) && !trace.error)
        trace.error = -errno;
}

/* A frame that is being destroyed is no job's, and another thread may be at work on it. */
void co__dispatch_traced(co_handle frame)
{
    if (__atomic_load_n(&frame->status, __ATOMIC_RELAXED) == CO__UNWINDING) {
        co__dispatch(frame);
        return;
    }
    char name[CO__TEXT_SIZE];
    struct co__sight sight;
    const void *job = co__name_queued(frame, name), *address = job ? job : frame;
    co__see_frame(co__read_directly, frame, &sight);
    struct co__held held = co__hold(&trace.guard);
    int64_t start = co__real_now();
    unsigned long number = begin_run(address, name, &sight, start);
    co__let_go(held);
    co__dispatch(frame);
    int64_t end = co__real_now();
    held = co__hold(&trace.guard);
    end_run(address, name, number, start, end);
    co__let_go(held);
}

static void set_file(FILE *file)
{
    trace.file = file;
    __atomic_store_n(&co__trace_is_on, file != NULL, __ATOMIC_RELAXED);
}

int co_trace_stop(void)
{
    struct co__held held = co__hold(&trace.guard);
    FILE *file = trace.file;
    int error = trace.error;
    tdestroy(trace.records, free);
    trace.records = NULL;
    trace.error = 0;
    set_file(NULL);
    co__let_go(held);
    if (!file)
        return 0;
    fputs("\n]\n", file);
    return fclose(file) == 0 || error ? error : -errno;
}

static void stop_at_exit(void)
{
    int error = co_trace_stop();
    if (error)
        fprintf(stderr, "cawait: the trace is incomplete: %s\n", strerror(-error));
}

/* The parent will write what is buffered. Another of its threads may have been changing the tree.
 */
static void forget_in_child(void)
{
    if (trace.file) {
        __fpurge(trace.file);
        fclose(trace.file);
    }
    trace.guard = (co_guard){0};
    if (trace.records)
        trace.forsaken = trace.records;
    trace.records = NULL;
    set_file(NULL);
}

/* A program that this one starts inherits CAWAIT_TRACE. The lock keeps it from the same file. */
static int open_alone(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;
    int error = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? -EBUSY : 0;
    if (!error && ftruncate(fd, 0) != 0 && errno != EINVAL) /* which a pipe gives */
        error = -errno;
    if (!error && !(trace.file = fdopen(fd, "w")))
        error = -errno;
    if (error)
        close(fd);
    return error;
}

static int start(const char *path)
{
    if (!trace.is_hooked && (atexit(stop_at_exit) || pthread_atfork(NULL, NULL, forget_in_child)))
        return -ENOMEM;
    trace.is_hooked = true;
    int error = trace.file ? -EBUSY : open_alone(path);
    if (error)
        return error;
    trace.process = getpid();
    fprintf(trace.file,
            "[\n{\"ph\":\"M\",\"pid\":%ld,\"name\":\"process_name\",\"args\":{\"name\":\"",
            trace.process);
    put_text(program_invocation_short_name);
    fputs("\"}}", trace.file);
    set_file(trace.file);
    return 0;
}

int co_trace_start(const char *path)
{
    struct co__held held = co__hold(&trace.guard);
    int error = start(path);
    co__let_go(held);
    return error;
}

/* A process may hold a second copy of the library, whose calls the first overrides. */
__attribute__((constructor)) static void start_if_asked(void)
{
    const char *path = secure_getenv("CAWAIT_TRACE");
    int error = path && *path ? co_trace_start(path) : 0;
    if (error && error != -EBUSY)
        fprintf(stderr, "cawait: cannot trace to %s: %s\n", path, strerror(-error));
}
