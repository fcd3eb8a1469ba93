/* windows.c: memory, the lock, thread exit and overflow reports, on Windows.
 *
 * Windows delivers an exception on the stack that caused it. So a guard's top page faults only
 * once, and the next few work, which gives the handler room to report. Windows compilers probe each
 * page of a large frame in turn, so none can step over that page. */
#ifdef _WIN32
#include "fiber/system.h"
#include <windows.h>

enum { PAGE = 4096, REPORT_ROOM = 32 * 1024 };

static SRWLOCK lock = SRWLOCK_INIT;
static DWORD exit_slot = FLS_OUT_OF_INDEXES;

void co__fibers_lock(void) { AcquireSRWLockExclusive(&lock); }
void co__fibers_unlock(void) { ReleaseSRWLockExclusive(&lock); }

size_t co__page_size(void) { return PAGE; }

char *co__pages_reserve(size_t size)
{
    return VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_NOACCESS);
}

void co__pages_release(char *pages, size_t size, unsigned mappings)
{
    (void)size, (void)mappings;
    VirtualFree(pages, 0, MEM_RELEASE);
}

bool co__pages_guard(char *guard, size_t usable, unsigned *mappings)
{
    (void)mappings;
    char *low = guard + CO__GUARD_SIZE;
    DWORD before;
    return VirtualAlloc(low - REPORT_ROOM, REPORT_ROOM + usable, MEM_COMMIT, PAGE_READWRITE) &&
           VirtualProtect(low - PAGE, PAGE, PAGE_READWRITE | PAGE_GUARD, &before);
}

void co__pages_discard(char *pages, size_t size)
{
    VirtualFree(pages, size, MEM_DECOMMIT);
    if (!VirtualAlloc(pages, size, MEM_COMMIT, PAGE_READWRITE))
        co__fatal("no memory to keep a fiber's stack");
}

uint64_t co__page_faults(void) { return 0; }

static LONG WINAPI on_exception(EXCEPTION_POINTERS *exception)
{
    const EXCEPTION_RECORD *record = exception->ExceptionRecord;
    if (record->ExceptionCode == EXCEPTION_GUARD_PAGE ||
        record->ExceptionCode == EXCEPTION_STACK_OVERFLOW ||
        record->ExceptionCode == EXCEPTION_ACCESS_VIOLATION) {
        uintptr_t address = record->ExceptionInformation[1];
        co_fiber *fiber =
            address ? co__fiber_overflowed(address, exception->ContextRecord->Rsp) : NULL;
        if (fiber)
            co__fiber_fatal(fiber, "stack overflow");
    }
    return EXCEPTION_CONTINUE_SEARCH;
}

/* A thread that ends on a fiber still needs its stacks. */
static void WINAPI on_thread_exit(void *thread)
{
    if (thread && !co__thread.fiber)
        co__fiber_thread_free(thread);
}

static BOOL WINAPI set_up(INIT_ONCE *once, void *parameter, void **result)
{
    (void)once, (void)parameter, (void)result;
    exit_slot = FlsAlloc(on_thread_exit);
    return exit_slot != FLS_OUT_OF_INDEXES && AddVectoredExceptionHandler(1, on_exception);
}

bool co__overflow_watch(struct co__fiber_thread *thread)
{
    (void)thread;
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    return InitOnceExecuteOnce(&once, set_up, NULL, NULL);
}

void co__overflow_unwatch(struct co__fiber_thread *thread) { (void)thread; }

bool co__fibers_free_at_exit(struct co__fiber_thread *thread)
{
    return FlsSetValue(exit_slot, thread);
}
#endif
