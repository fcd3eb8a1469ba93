/* What is particular to fibers on Windows: the stack's bounds in the thread's block, the vector
 * registers that calls preserve, longjmp by unwinding, and the overflow report. */
#undef NDEBUG
#include <assert.h>
#include <cawait/fiber.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static void check_bounds(void)
{
    const char *base, *limit, *frame = __builtin_frame_address(0);
    __asm__ volatile("mov %%gs:8, %0; mov %%gs:16, %1" : "=r"(base), "=r"(limit));
    assert(limit < frame && frame < base);
}

static void jump_back(void)
{
    jmp_buf target;
    if (!setjmp(target))
        longjmp(target, 1);
}

static void *sum(void *step)
{
    volatile char large[100000];
    large[0] = 0;
    double a = 0, b = 0;
    for (int i = 0; i < 10; i++) {
        a += (double)(intptr_t)step, b += a;
        co_fiber_yield(NULL);
        check_bounds();
    }
    jump_back();
    return (void *)((intptr_t)b + large[0]);
}

static DWORD WINAPI run_many(void *unused)
{
    enum { COUNT = 1500 };
    static co_fiber *fibers[COUNT];
    for (intptr_t i = 0; i < COUNT; i++)
        fibers[i] = co_fiber_new(sum, (void *)i, 0);
    for (int turn = 0; turn <= 10; turn++) {
        for (intptr_t i = 0; i < COUNT; i++) {
            intptr_t result = (intptr_t)co_fiber_resume(fibers[i], unused);
            assert(result == (turn == 10 ? 55 * i : 0));
        }
    }
    check_bounds();
    for (int i = 0; i < COUNT; i++)
        co_destroy(fibers[i]);
    return 0;
}

static volatile bool forever = true;

static void *recurse(void *arg)
{
    volatile char frame[200];
    frame[0] = 1;
    return forever ? (char *)recurse(arg) + frame[0] : NULL;
}

static void expect_overflow(const char *message)
{
    TerminateProcess(GetCurrentProcess(), !strstr(message, "stack overflow: fiber \"deep\""));
}

int main(void)
{
    co_set_platform(&(co_platform){.abort = expect_overflow});
    run_many(NULL);
    WaitForSingleObject(CreateThread(NULL, 0, run_many, NULL, 0, NULL), INFINITE);
    co_fiber_resume(co_fiber_new_with(recurse, NULL, &(co_fiber_options){.name = "deep"}), NULL);
    return 1;
}
