/* floats.h: the floating-point control state, such as the rounding mode, as one word.
 * The exception flags are not part of it; they stay with the thread. */
#ifndef CO_FIBER_FLOATS_H
#define CO_FIBER_FLOATS_H

#include <stdint.h>

#if defined(__x86_64__)

enum { CO__MXCSR_FLAGS = 0x3f };

static inline uint64_t co__float_control(void)
{
    uint32_t sse;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
    return (uint64_t)x87 << 32 | (sse & ~(uint32_t)CO__MXCSR_FLAGS);
}

static inline void co__set_float_control(uint64_t control)
{
    uint32_t sse = (uint32_t)control | (__builtin_ia32_stmxcsr() & CO__MXCSR_FLAGS);
    uint16_t x87 = (uint16_t)(control >> 32);
    __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(sse), "m"(x87));
}

#elif defined(__aarch64__)

static inline uint64_t co__float_control(void)
{
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
}

static inline void co__set_float_control(uint64_t control)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(control));
}

#else

#include <fenv.h>

static inline uint64_t co__float_control(void) { return (uint64_t)fegetround(); }
static inline void co__set_float_control(uint64_t control) { fesetround((int)control); }

#endif

#endif
