/* x86_64.S: saves and loads the general registers; context.c does the rest.
 * It has no property note, so no program that links it claims shadow-stack support. */
#ifdef __x86_64__
#include "ucontext/layout.h"

.macro function name
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

/* As if the call had returned. The argument registers are dead by then. */
.macro save
    mov %rbx, UC_RBX(%rdi)
    mov %rbp, UC_RBP(%rdi)
    mov %r12, UC_R12(%rdi)
    mov %r13, UC_R13(%rdi)
    mov %r14, UC_R14(%rdi)
    mov %r15, UC_R15(%rdi)
    mov (%rsp), %rax
    mov %rax, UC_RIP(%rdi)
    lea 8(%rsp), %rax
    mov %rax, UC_RSP(%rdi)
.endm

    .text
function getcontext
    endbr64
    save
    jmp co__context_saved
end getcontext

function swapcontext
    endbr64
    save
    jmp co__context_swap
end swapcontext

/* The stack pointer goes last: the context may lie below it, where a signal would land. It ends in
 * a jump, as a return here would always be mispredicted. */
    .hidden co__context_load
function co__context_load
    .cfi_undefined rip
    mov UC_RIP(%rdi), %r10
    mov UC_RSP(%rdi), %r11
    mov UC_RBX(%rdi), %rbx
    mov UC_RBP(%rdi), %rbp
    mov UC_R12(%rdi), %r12
    mov UC_R13(%rdi), %r13
    mov UC_R14(%rdi), %r14
    mov UC_R15(%rdi), %r15
    mov UC_RSI(%rdi), %rsi
    mov UC_RDX(%rdi), %rdx
    mov UC_RCX(%rdi), %rcx
    mov UC_R8(%rdi), %r8
    mov UC_R9(%rdi), %r9
    mov UC_RDI(%rdi), %rdi
    xor %eax, %eax
    mov %r11, %rsp
    notrack jmp *%r10
end co__context_load

/* Where a context's function returns to, with uc_link in rbx. An unwinder looks up the byte before
 * a return address, hence the nop. */
    .hidden co__context_return
    .globl co__context_return
    .type co__context_bottom, @function
co__context_bottom:
    .cfi_startproc
    .cfi_undefined rip
    nop
co__context_return:
    mov %rbx, %rdi
    call co__context_finish
end co__context_bottom
#endif

    .section .note.GNU-stack, "", %progbits
