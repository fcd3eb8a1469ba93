/* cawait/jump.h: the switch from one stack to another, for each architecture. Not for users.
 *
 * co__jump stores four registers and tells the compiler that it destroys all the others. Inlined,
 * it therefore spills only what is live, and has no call or return to upset the processor's return
 * predictor. The base pointer is among the four because clang ignores a clobber of it in a function
 * that both realigns its stack and calls alloca.
 *
 * CO__HAVE_JUMP says that there is one. CO__JUMP_INLINE is an expression: may this code use it? */
#ifndef CAWAIT_JUMP_H
#define CAWAIT_JUMP_H

#include "frame.h"

#if defined(__x86_64__) && defined(__SSE2__) && !defined(__ILP32__)
#define CO__HAVE_JUMP 1

#if defined(__CET__) && (__CET__ & 1)
#define CO__LANDING "endbr64"
#else
#define CO__LANDING ""
#endif

#if defined(__AVX512F__) || defined(__clang__)
#define CO__AVX512_REGISTERS                                                                       \
    "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",      \
        "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5",  \
        "k6", "k7",
#define CO__ALL_REGISTERS_NAMED true
#else
/* gcc refuses those names unless the function has AVX-512, which a target attribute or link-time
 * inlining can give it unseen by the preprocessor. Such a function must call the library. */
#define CO__AVX512_REGISTERS
#ifdef __AVX2__
#define CO__ALL_REGISTERS_NAMED (!__builtin_cpu_supports("avx512f"))
#else
#define CO__ALL_REGISTERS_NAMED co__function_lacks_avx2()
CO__INLINE bool co__function_lacks_avx2(void)
{
    /* After inlining, gcc prints %~ as i where AVX2 is on, and as f elsewhere. */
    __asm__ __inline__ goto(".ifc %~,i\n\tjmp %l0\n\t.endif" : : : : has_avx2);
    return true;
has_avx2:
    return false;
}
#endif
#endif

#ifdef __APX_F__
#define CO__APX_REGISTERS                                                                          \
    "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27", "r28",     \
        "r29", "r30", "r31",
#else
#define CO__APX_REGISTERS
#endif

CO__INLINE void *co__jump(struct co__place *save, struct co__place to, void *value)
{
    register void *bp __asm__("r8") = to.bp;
    __asm__ __volatile__("{lea 1f(%%rip), %%r9|lea r9, [rip + 1f]}\n\t"
                         "{mov %%rsp, (%%rdi)|mov [rdi], rsp}\n\t"
                         "{mov %%r9, 8(%%rdi)|mov [rdi + 8], r9}\n\t"
                         "{mov %%rbp, 16(%%rdi)|mov [rdi + 16], rbp}\n\t"
                         "{mov %%rbx, 24(%%rdi)|mov [rdi + 24], rbx}\n\t"
                         "{mov %%r8, %%rbx|mov rbx, r8}\n\t"
                         "{mov %%rcx, %%rbp|mov rbp, rcx}\n\t"
                         "{mov %%rsi, %%rsp|mov rsp, rsi}\n\t"
                         "{jmp *%%rdx|jmp rdx}\n"
                         "1:\t" CO__LANDING
                         : "+a"(value), "+D"(save), "+S"(to.sp), "+d"(to.pc), "+c"(to.fp), "+r"(bp)
                         :
                         : "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1", "xmm2",
                           "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                           "xmm12", "xmm13", "xmm14", "xmm15", "st", "st(1)", "st(2)", "st(3)",
                           "st(4)", "st(5)", "st(6)", "st(7)", "mm0", "mm1", "mm2", "mm3", "mm4",
                           "mm5", "mm6", "mm7", CO__AVX512_REGISTERS CO__APX_REGISTERS "cc",
                           "memory");
    return value;
}

#elif defined(__aarch64__) && defined(__gnu_linux__) && defined(__ARM_FP) && !defined(__ILP32__)
#define CO__HAVE_JUMP 1
#define CO__ALL_REGISTERS_NAMED true

/* A branch through x16 may land on a function's entry too. A new fiber returns to address 0. */
CO__INLINE void *co__jump(struct co__place *save, struct co__place to, void *value)
{
    register void *x0 __asm__("x0") = value;
    register void *x1 __asm__("x1") = save;
    register void *x2 __asm__("x2") = to.sp;
    register void *x3 __asm__("x3") = to.fp;
    register void *x4 __asm__("x4") = to.bp;
    register void *x16 __asm__("x16") = to.pc;
    __asm__ __volatile__("mov x5, sp\n\t"
                         "adr x6, 1f\n\t"
                         "stp x5, x6, [x1]\n\t"
                         "stp x29, x19, [x1, #16]\n\t"
                         "mov x19, x4\n\t"
                         "mov x29, x3\n\t"
                         "mov x30, xzr\n\t"
                         "mov sp, x2\n\t"
                         "br x16\n"
                         "1:\thint #36" /* bti j */
                         : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3), "+r"(x4), "+r"(x16)
                         :
                         : "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
                           "x17", "x18", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27",
                           "x28", "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9",
                           "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19",
                           "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29",
                           "v30", "v31", "p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9",
                           "p10", "p11", "p12", "p13", "p14", "p15",
#ifndef __clang__
                           "ffr",
#endif
                           "cc", "memory");
    return x0;
}

#elif defined(__riscv) && __riscv_xlen == 64 && defined(__riscv_flen)
#define CO__HAVE_JUMP 1
/* Compilers differ on naming the vector registers. No call preserves them, so always make one. */
#define CO__ALL_REGISTERS_NAMED false

CO__INLINE void *co__jump(struct co__place *save, struct co__place to, void *value)
{
    register void *a0 __asm__("a0") = value;
    register void *a1 __asm__("a1") = save;
    register void *a2 __asm__("a2") = to.sp;
    register void *a3 __asm__("a3") = to.fp;
    register void *a4 __asm__("a4") = to.bp;
    register void *t2 __asm__("t2") = to.pc;
    __asm__ __volatile__("lla a5, 1f\n\t"
                         "sd sp, 0(a1)\n\t"
                         "sd a5, 8(a1)\n\t"
                         "sd s0, 16(a1)\n\t"
                         "sd s1, 24(a1)\n\t"
                         "mv s1, a4\n\t"
                         "mv s0, a3\n\t"
                         "li ra, 0\n\t"
                         "mv sp, a2\n\t"
                         "jr t2\n"
                         "1:"
                         : "+r"(a0), "+r"(a1), "+r"(a2), "+r"(a3), "+r"(a4), "+r"(t2)
                         :
                         : "ra", "a5", "a6", "a7", "t0", "t1", "t3", "t4", "t5", "t6", "s2", "s3",
                           "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "f0", "f1", "f2", "f3",
                           "f4", "f5", "f6", "f7", "f8", "f9", "f10", "f11", "f12", "f13", "f14",
                           "f15", "f16", "f17", "f18", "f19", "f20", "f21", "f22", "f23", "f24",
                           "f25", "f26", "f27", "f28", "f29", "f30", "f31", "memory");
    return a0;
}

#else
#define CO__HAVE_JUMP 0
#endif

#if CO__HAVE_JUMP && defined(__OPTIMIZE__) && defined(__ELF__)
#define CO__JUMP_INLINE CO__ALL_REGISTERS_NAMED
#endif

#endif
