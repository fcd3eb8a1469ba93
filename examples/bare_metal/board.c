/* board.c: a Cortex-M3 from reset, as on QEMU's mps2-an385: the vector table, a timer interrupt,
 * and output through the debugger (semihosting). */
#include "board.h"

enum { CYCLES_PER_TICK = 25000 }; /* a millisecond at 25 MHz */
enum { SYSTICK_ENABLE = 1, SYSTICK_INTERRUPT = 2, SYSTICK_CPU_CLOCK = 4 };
enum { HOST_WRITE = 0x04, HOST_EXIT = 0x18, EXIT_CLEAN = 0x20026, EXIT_FAULT = 0x20023 };

static volatile struct {
    uint32_t control, reload, current;
} *const systick = (void *)0xE000E010;

static volatile uint32_t ticks;

static void on_tick(void) { ticks++; }

void board_wait_for_tick(uint32_t count)
{
    /* With interrupts masked, one that comes after the test still ends the wfi. */
    __asm__ volatile("cpsid i");
    while ((int32_t)(ticks - count) < 0)
        __asm__ volatile("wfi; cpsie i; isb; cpsid i");
    __asm__ volatile("cpsie i");
}

static void call_host(uint32_t operation, uintptr_t argument)
{
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text) { call_host(HOST_WRITE, (uintptr_t)text); }

void board_halt(int status)
{
    for (;;)
        call_host(HOST_EXIT, status ? EXIT_FAULT : EXIT_CLEAN);
}

/* From board.ld. */
extern char data_in_flash[], data_start[], data_end[], bss_end[], stack_top[];

int main(void);

static void on_reset(void)
{
    __builtin_memcpy(data_start, data_in_flash, data_end - data_start);
    __builtin_memset(data_end, 0, bss_end - data_end);
    systick->reload = CYCLES_PER_TICK - 1;
    systick->current = 0;
    systick->control = SYSTICK_ENABLE | SYSTICK_INTERRUPT | SYSTICK_CPU_CLOCK;
    board_halt(main());
}

static void on_fault(void) { board_halt(1); }

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void), (*unused[11])(void), (*tick)(void);
} vectors = {stack_top, on_reset, on_fault, on_fault, {0}, on_tick};
