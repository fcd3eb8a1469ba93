/* cawait/frame.h: the frame layout, the one thing that the translator and the library share.
 *
 * Nothing here is for users. It is public only because inline calls and translated code read it.
 * Any change to a layout or a status in this file needs a new number in CO__VERSIONED. */
#ifndef CAWAIT_FRAME_H
#define CAWAIT_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every object that depends on the layout refers to such a name, so a stale one fails to link. */
#define CO__VERSIONED(name) co__##name##_needs_cawait_frame_layout_2
#define co__thread CO__VERSIONED(thread)
#define co__resume CO__VERSIONED(resume)
#define co__destroy CO__VERSIONED(destroy)

#ifdef _WIN32
#define CO_API
#else
#define CO_API __attribute__((__visibility__("default")))
#endif

#define CO__INLINE static __inline__ __attribute__((__always_inline__, __unused__))
#define CO__FATAL CO_API __attribute__((__noreturn__, __cold__))
#define co__likely(condition) __builtin_expect(!!(condition), 1)
#define co__unlikely(condition) __builtin_expect(!!(condition), 0)

#if defined(CO_NO_THREADS) || (!__STDC_HOSTED__ && !defined(__linux__)) ||                         \
    (defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M')
#define CO__THREAD_LOCAL
#elif defined(__gnu_linux__)
#define CO__THREAD_LOCAL __thread __attribute__((__tls_model__("initial-exec")))
#else
#define CO__THREAD_LOCAL __thread
#endif

#ifdef __cplusplus
#define CO_BEGIN_DECLS extern "C" {
#define CO_END_DECLS }
#else
#define CO_BEGIN_DECLS
#define CO_END_DECLS
#endif

CO_BEGIN_DECLS

typedef struct co__frame *co_handle;

enum co__status {
    CO__RUNNING,
    CO__DONE,      /* at its final suspension point */
    CO__NEW,       /* a task that has not started */
    CO__SUSPENDED, /* on an awaiter, whose await_suspend has been called */
    CO__AWAITING,  /* for the task in `wait.child`, which it owns */
    CO__UNWINDING, /* co_destroy is running its defers */
    CO__NOOP,

    /* Requests. A step returns a frame in one of these states for the trampoline to attend to. */
    CO__READY,      /* the C stack was too deep to run it: run it now */
    CO__SUSPENDING, /* call its await_suspend */
    CO__FINISHING,  /* the same, at the final suspension point */

    /* Only sequences are in these states. */
    CO__YIELDED,    /* may be stepped; returned by a step, it has a new item */
    CO__HOLDING,    /* has an item that nobody has taken */
    CO__DELEGATING, /* passes on the items of `wait.child`, which it owns */
    CO__ENDING      /* returned by its last step */
};

enum co__flag {
    CO__WATCHED = 1,   /* its context will call its awaiter's await_cancel */
    CO__QUEUED = 2,    /* an executor holds it through `link.next` */
    CO__UNHOOKED = 4,  /* destroyed before await_suspend ran, so there is nothing to abandon */
    CO__DISMISSED = 8, /* woken while it was being destroyed */
    CO__DEAD = 16,     /* destroyed while queued, so whoever dequeues it frees it */
    CO__LATCHED = 32,  /* a thread is reading or changing which context it waits in */
    CO__STRANDED = 64  /* only the loop of a thread that has exited could end its wait */
};

/* What all frames of one coroutine have in common. Jobs and fibers write theirs by hand. */
struct co__type {
    /* Runs from `point` until it can go no further. Returns the innermost frame that it reached,
     * which is `frame` itself once that is done, or null if there is nothing to attend to. */
    co_handle (*step)(co_handle frame);
    /* Called, as CO__UNWINDING, on a frame destroyed before its end. Null: nothing to clean up. */
    co_handle (*unwind)(co_handle frame);
    /* Frees the frame. Null: it came from co__frame_alloc(size, align). */
    void (*release)(co_handle frame);
    size_t size, align;
    uint8_t list;     /* optional: 1 + its size class, if it has one and `release` is null */
    bool has_promise; /* one of the user's own coroutine types */
    const char *name, *file;
    const unsigned *lines; /* the source line of each point, or null */
    const char *awaiters;  /* with `lines`: a string for each point, its awaiter's type or "" */
};

/* The hooks of one awaiter type that the library calls. */
struct co__awaiter {
    /* Returns the handle to transfer to, or null. */
    co_handle (*suspend)(void *awaiter, co_handle frame);
    void (*cancel)(void *awaiter); /* may be null */
    bool never_transfers; /* true promises that `suspend` gives only null or its own frame */
};

/* Only the thread that runs a frame, or holds the right to resume it, may touch it. */
struct co__frame {
    const struct co__type *type;
    int error;      /* what it threw, or 0 */
    uint16_t point; /* where the next step starts */
    uint8_t status, flags;
    /* Stepped when this frame is done. Set only once this frame outlives the call that started it.
     * The trampoline touches just the fields above in a parent, so one may end here. */
    co_handle parent;
    /* Its job, cancellation and executor. Kept only in the innermost frame of a chain, while that
     * is suspended; a running chain's is co__thread.context. */
    struct co__context *context;
    union {
        co_handle child;
        void *awaiter;
        const char *thrown_at; /* once done with an error */
    } wait;
    union {
        const struct co__awaiter *hooks; /* until await_suspend is called */
        co_handle next;                  /* from then on, for whoever queues the frame */
    } link;
    /* The result or the promise follows, at its own alignment. */
};

struct co__sequence {
    struct co__frame frame;
    struct co__sequence *leaf; /* in the outermost sequence: the one that yields next */
    struct co__sequence *root; /* in that leaf: the outermost */
    /* The item follows, at its own alignment. */
};

enum {
    CO__GRAIN = 16,
    CO__CLASSES = 32,
    CO__STACK_BUDGET = sizeof(void *) > 4 ? 8192 : 512, /* bytes of nested calls in one step */
    CO__ENOMEM = 12
};

/* A free frame. Counting here, and not in the thread, spares each allocation a store. */
struct __attribute__((__may_alias__)) co__block {
    struct co__block *next;
    size_t room; /* how many more the list takes on top of this one */
};

/* Where code that has left its stack for another goes on. */
struct co__place {
    void *sp, *pc, *fp, *bp;
};

/* All of a thread's state hangs off this, so that copies of the library in one process agree. */
struct co__thread_state {
    uintptr_t stack_base;             /* of the innermost trampoline */
    struct co__context *context;      /* of the running chain */
    struct co__context *root_context; /* for coroutines that belong to no job */
    co_handle leaf;        /* from a frameless call that suspended to its outermost step */
    const char *thrown_at; /* from a frameless call that threw to its caller */
    int error;
    co_handle orphans;               /* arguments that co_destroy has yet to destroy */
    void *pool;                      /* the rest of the frame allocator's state */
    void *loop, *fibers;             /* for the layers above */
    struct co_fiber *fiber;          /* the innermost one that is running */
    struct co__place place;          /* of the thread's own stack, while there is one */
    struct co__fiber_job *fiber_job; /* set only while its fiber could be suspended */
    uintptr_t serial; /* unlike its address, never reused; 0 before its first fiber */
    struct co__exceptions *exceptions; /* the C++ runtime's; set with `serial` */
    void *worker, *cancelling;         /* a pool's worker; the cancellation that is under way */
    int budget;                        /* what the running job may do before it gives way */
    bool dispatching;                  /* an executor is running a job on this thread */
    bool in_hook; /* inside the await_suspend of a wait that can be cancelled */
    struct co__block *cached[CO__CLASSES]; /* by size class */
};
CO_API extern CO__THREAD_LOCAL struct co__thread_state co__thread;

CO_API void *co__frame_alloc_slow(size_t size, size_t align);
CO_API void co__frame_free_slow(void *frame, size_t size, size_t align);

/* Aborts through the platform's handler. */
CO__FATAL void co__fatal(const char *message);
CO__FATAL void co__fatal_thrown(int code, const char *thrown_at);

CO__INLINE bool co__has_class(size_t size, size_t align)
{
    return size <= (size_t)CO__GRAIN * CO__CLASSES && align <= CO__GRAIN;
}

/* The list must not be empty. */
CO__INLINE void *co__take_cached(size_t index)
{
    struct co__block *block = co__thread.cached[index];
    co__thread.cached[index] = block->next;
    return block;
}

/* Null when out of memory. Any thread may free the block, giving the same size and alignment. */
CO__INLINE void *co__frame_alloc(size_t size, size_t align)
{
    size_t index = (size - 1) / CO__GRAIN;
    if (co__unlikely(!co__has_class(size, align) || !co__thread.cached[index]))
        return co__frame_alloc_slow(size, align);
    return co__take_cached(index);
}

/* False if the list is full, or empty. */
CO__INLINE bool co__add_to_cached(size_t index, void *frame)
{
    struct co__block *block = (struct co__block *)frame, *next = co__thread.cached[index];
    if (co__unlikely(!next || !next->room))
        return false;
    block->room = next->room - 1;
    block->next = next;
    co__thread.cached[index] = block;
    return true;
}

CO__INLINE void co__frame_free(void *frame, size_t size, size_t align)
{
    if (co__unlikely(!co__has_class(size, align) ||
                     !co__add_to_cached((size - 1) / CO__GRAIN, frame)))
        co__frame_free_slow(frame, size, align);
}

CO__INLINE void co__frame_init(co_handle frame, const struct co__type *type, enum co__status status)
{
    /* `error` to `flags` as one word. Else clang 19 zeroes `flags` together with the pointers, in
     * stores that a load of one of those would straddle. */
    uint64_t state = (uint64_t)status << (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 8 : 48);
    frame->type = type;
    __builtin_memcpy((char *)frame + offsetof(struct co__frame, error), &state, sizeof state);
    frame->parent = NULL;
    frame->context = NULL;
}

/* The members of a co__type whose frames are this struct, and have no `release`. */
#define CO__FRAMES_ARE(frame)                                                                      \
    .size = sizeof(frame), .align = _Alignof(frame),                                               \
    .list = sizeof(frame) <= (size_t)CO__GRAIN * CO__CLASSES && _Alignof(frame) <= CO__GRAIN       \
                ? (sizeof(frame) - 1) / CO__GRAIN + 1                                              \
                : 0

CO_API void co__release_by_size(co_handle frame);

/* co__release, or false if that needs a call. Bare metal caches no frames. */
CO__INLINE bool co__release_quickly(co_handle frame)
{
    size_t list = frame->type->list;
    return __STDC_HOSTED__ && co__likely(list) && co__add_to_cached(list - 1, frame);
}

/* Frees a frame that has nothing left to clean up. */
CO__INLINE void co__release(co_handle frame)
{
    const struct co__type *type = frame->type;
    if (!co__release_quickly(frame))
        (type->release ? type->release : co__release_by_size)(frame);
}

/* Where a value of the given alignment follows a header. */
CO__INLINE size_t co__offset_after(size_t header, size_t align)
{
    return (header + align - 1) & ~(align - 1);
}

CO__INLINE void *co__result_slot(co_handle frame, size_t align)
{
    return (char *)frame + co__offset_after(sizeof(struct co__frame), align);
}

CO__INLINE void *co__item_slot(struct co__sequence *sequence, size_t align)
{
    return (char *)sequence + co__offset_after(sizeof(struct co__sequence), align);
}

/* Has this step used up its share of the C stack? Also true on another stack, which is safe. */
CO__INLINE bool co__too_deep(void)
{
    return co__thread.stack_base - (uintptr_t)__builtin_frame_address(0) > CO__STACK_BUDGET;
}

/* The context of fiber code that is in no task's step: that of the scheduled fiber above it. */
CO__INLINE struct co__context *co__fiber_context(void)
{
    co_handle job = (co_handle)(void *)co__thread.fiber_job;
    return job ? job->context : NULL;
}

/* After a resume, given what the thread had before it. If a step yielded the fiber that it ran on,
 * another job may have taken that fiber up since. */
CO__INLINE struct co__context *co__context_to_restore(struct co__context *context, uintptr_t base)
{
    return co__unlikely(co__thread.fiber) && !base ? co__fiber_context() : context;
}

/* What a `suspend` hook returns when await_suspend said false. */
CO__INLINE co_handle co__not_suspended(co_handle frame)
{
    frame->status = CO__SUSPENDED;
    return frame;
}

/* Stands in for a coroutine that could not get a frame: done, with -ENOMEM. Never written to. */
CO_API extern struct co__sequence co__no_memory;

CO_END_DECLS

#endif
