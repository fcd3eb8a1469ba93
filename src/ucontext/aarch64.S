/* aarch64.S: saves and loads the general and vector registers; context.c does the rest. */
#ifdef __aarch64__
#include "ucontext/layout.h"

.macro function name
    .globl \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

/* As if the call had returned 0. */
.macro save
    str xzr, [x0, UC_X(0)]
    stp x18, x19, [x0, UC_X(18)]
    stp x20, x21, [x0, UC_X(20)]
    stp x22, x23, [x0, UC_X(22)]
    stp x24, x25, [x0, UC_X(24)]
    stp x26, x27, [x0, UC_X(26)]
    stp x28, x29, [x0, UC_X(28)]
    str x30, [x0, UC_X(30)]
    mov x2, sp
    stp x2, x30, [x0, UC_SP]
    stp q8, q9, [x0, UC_V(8)]
    stp q10, q11, [x0, UC_V(10)]
    stp q12, q13, [x0, UC_V(12)]
    stp q14, q15, [x0, UC_V(14)]
.endm

    .text
function getcontext
    save
    b co__context_saved
end getcontext

function swapcontext
    save
    b co__context_swap
end swapcontext

/* The stack pointer goes last: the context may lie below it, where a signal would land. It ends in
 * a return, which needs no landing pad. */
    .hidden co__context_load
function co__context_load
    .cfi_undefined x30
    ldp x16, x17, [x0, UC_SP]
    ldp x18, x19, [x0, UC_X(18)]
    ldp x20, x21, [x0, UC_X(20)]
    ldp x22, x23, [x0, UC_X(22)]
    ldp x24, x25, [x0, UC_X(24)]
    ldp x26, x27, [x0, UC_X(26)]
    ldp x28, x29, [x0, UC_X(28)]
    ldr x30, [x0, UC_X(30)]
    ldp q8, q9, [x0, UC_V(8)]
    ldp q10, q11, [x0, UC_V(10)]
    ldp q12, q13, [x0, UC_V(12)]
    ldp q14, q15, [x0, UC_V(14)]
    ldp x2, x3, [x0, UC_X(2)]
    ldp x4, x5, [x0, UC_X(4)]
    ldp x6, x7, [x0, UC_X(6)]
    ldp x0, x1, [x0, UC_X(0)]
    mov sp, x16
    ret x17
end co__context_load

/* Where a context's function returns to, with uc_link in x19. An unwinder looks up the instruction
 * before a return address, hence the nop. */
    .hidden co__context_return
    .globl co__context_return
    .type co__context_bottom, %function
co__context_bottom:
    .cfi_startproc
    .cfi_undefined x30
    nop
co__context_return:
    mov x0, x19
    bl co__context_finish
end co__context_bottom
#endif

    .section .note.GNU-stack, "", %progbits
