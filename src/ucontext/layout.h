/* layout.h: where the assembly finds things in glibc's ucontext_t. context.c checks each offset. */
#ifndef CO_UCONTEXT_LAYOUT_H
#define CO_UCONTEXT_LAYOUT_H

#ifdef __x86_64__
#define UC_R8 40
#define UC_R9 48
#define UC_R12 72
#define UC_R13 80
#define UC_R14 88
#define UC_R15 96
#define UC_RDI 104
#define UC_RSI 112
#define UC_RBP 120
#define UC_RBX 128
#define UC_RDX 136
#define UC_RCX 152
#define UC_RSP 160
#define UC_RIP 168
#else
#define UC_X(n) (184 + 8 * (n))
#define UC_SP 432
#define UC_PC 440
#define UC_V(n) (480 + 16 * (n)) /* in the first record of __reserved */
#endif

#endif
