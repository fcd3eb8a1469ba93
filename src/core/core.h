/* core.h: what the files of the core share, and what it offers the layers above. */
#ifndef CO_CORE_CORE_H
#define CO_CORE_CORE_H

#include <cawait/context.h>
#include <cawait/lowered.h>

/* Deals with what a sequence's step returned. Gives the next frame to attend to, or null. */
co_handle co__sequence_settle(struct co__sequence *sequence);

/* The frame that resuming `root` should step, or null if that is waiting for something. */
co_handle co__sequence_rewind(struct co__sequence *root);

/* The innermost frame of the chain that `frame` owns. */
static inline co_handle co__innermost(co_handle frame)
{
    while (frame->status == CO__AWAITING || frame->status == CO__DELEGATING)
        frame = frame->wait.child;
    return frame;
}

/* Most values are ints or pointers, for which a call to memcpy would be most of the cost. */
static inline void co__copy_value(void *to, const void *from, size_t size)
{
    if (size == sizeof(uint64_t))
        __builtin_memcpy(to, from, sizeof(uint64_t));
    else if (size == sizeof(uint32_t))
        __builtin_memcpy(to, from, sizeof(uint32_t));
    else
        __builtin_memcpy(to, from, size);
}

/* A program under AddressSanitizer may link a library built without it. This has the sanitizer
 * check a handle that the user gave us. */
#ifdef __linux__
CO_API __attribute__((weak)) void __asan_load1(void *address);
#define co__check_alive(frame) (co__unlikely(__asan_load1) ? __asan_load1(frame) : (void)0)
#else
#define co__check_alive(frame) ((void)0)
#endif

/* The parent that co_start gives a task. */
extern CO_API const struct co__type co__callback_type;

extern CO_API co_platform co__platform;

/* Does what a step asked for, when whoever called the step cannot pass that on. */
void co__attend_to(co_handle request);

/* What the core asks of the runtime. A context exists only if there is one. */
struct co__runtime {
    /* Calls await_suspend where the trampoline's own way will not do. */
    co_handle (*suspend)(co_handle frame);
    /* For a CO__WATCHED frame that is to be resumed or destroyed. */
    void (*unwatch)(co_handle frame);
    /* Brings one of the user's own coroutines into the running job. */
    void (*host)(co_handle frame);
    /* For a CO__QUEUED frame that has been destroyed. False: its executor will free it. */
    bool (*unqueue)(co_handle frame);
    /* Brings a chain that is already waiting into the running job, or takes it out of `owner`.
     * The first gives null, or a request to attend to once the claimant has suspended. */
    co_handle (*claim)(co_handle chain);
    void (*disown)(co_handle leaf, struct co__context *owner);
};

/* Where there is a C library. */
void co__hosted_abort(const char *message);
void *co__heap_alloc(size_t size, size_t align);
void co__heap_free(void *block);
void *co__cache_alloc(size_t size, size_t align);
void co__cache_free(void *frame, size_t size, size_t align);
void co__cache_flush(void); /* gives up this thread's cached frames */

#endif
