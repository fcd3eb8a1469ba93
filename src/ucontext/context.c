/* context.c: getcontext, setcontext, swapcontext and makecontext, on glibc's own ucontext_t.
 * The assembly files save and load the registers, and come here for everything else. */
#include "interpose/next.h"
#include "ucontext/layout.h"
#include "ucontext/mask.h"
#include <stdarg.h>
#include <stddef.h>
#include <ucontext.h>

#define CHECK_OFFSET(member, offset)                                                               \
    _Static_assert(offsetof(ucontext_t, member) == (offset), #member)

/* Between this file and the assembly. co__context_load does not return to its caller. */
int co__context_saved(ucontext_t *context);
int co__context_swap(ucontext_t *saved, const ucontext_t *next);
_Noreturn void co__context_finish(const ucontext_t *link);
__attribute__((visibility("hidden"))) int co__context_load(const ucontext_t *context);
__attribute__((visibility("hidden"))) void co__context_return(void);

#ifdef __x86_64__

CHECK_OFFSET(uc_mcontext.gregs[REG_R8], UC_R8);
CHECK_OFFSET(uc_mcontext.gregs[REG_RIP], UC_RIP);

enum { ARGUMENT_REGISTERS = 6, X87_EXCEPTIONS = 0xff, X87_ALL_EMPTY = 0xffff };

/* What glibc keeps in __fpregs_mem: the image that fnstenv writes, its last word replaced. */
struct __attribute__((may_alias)) float_state {
    uint16_t control, reserved;
    uint32_t status, tags, unused[3], mxcsr;
};

/* The processor's state, read the quick way: fnstenv and fldenv take longer than all the rest. */
struct floats {
    uint32_t control, status, mxcsr;
};

/* Straight into `state`: given locals, clang stalls on one wide load and makes no tail call. */
static inline struct floats read_floats_into(struct float_state *state)
{
    struct floats now;
    __asm__ volatile("stmxcsr %2; fnstcw %0; fnstsw %%ax; movzwl %%ax, %1"
                     : "=m"(state->control), "=a"(now.status), "=m"(state->mxcsr));
    now.control = state->control;
    now.mxcsr = state->mxcsr;
    return now;
}

static inline struct floats read_floats(void) { return read_floats_into(&(struct float_state){0}); }

static inline struct floats save_floats(ucontext_t *context)
{
    context->uc_mcontext.fpregs = &context->__fpregs_mem;
    struct float_state *state = (struct float_state *)&context->__fpregs_mem;
    struct floats now = read_floats_into(state);
    state->status = now.status;
    state->tags = X87_ALL_EMPTY;
    return now;
}

static inline void load_floats(const ucontext_t *context, struct floats now)
{
    const struct float_state *x87 = (const struct float_state *)context->uc_mcontext.fpregs;
    if (x87->control != now.control || ((x87->status ^ now.status) & X87_EXCEPTIONS))
        __asm__ volatile("fldenv %0" : : "m"(*x87));
    const uint32_t *mxcsr = &((const struct float_state *)&context->__fpregs_mem)->mxcsr;
    if (*mxcsr != now.mxcsr)
        __asm__ volatile("ldmxcsr %0" : : "m"(*mxcsr));
}

static greg_t *argument_register(ucontext_t *context, int index)
{
    static const int order[] = {REG_RDI, REG_RSI, REG_RDX, REG_RCX, REG_R8, REG_R9};
    return &context->uc_mcontext.gregs[order[index]];
}

/* `arguments` are those that go on the stack. */
static void aim(ucontext_t *context, void (*function)(void), greg_t *arguments)
{
    arguments[-1] = (greg_t)co__context_return;
    context->uc_mcontext.gregs[REG_RSP] = (greg_t)&arguments[-1];
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)function;
    context->uc_mcontext.gregs[REG_RBX] = (greg_t)context->uc_link;
}

#else

CHECK_OFFSET(uc_mcontext.regs, UC_X(0));
CHECK_OFFSET(uc_mcontext.sp, UC_SP);
CHECK_OFFSET(uc_mcontext.pc, UC_PC);
CHECK_OFFSET(uc_mcontext.__reserved[offsetof(struct fpsimd_context, vregs)], UC_V(0));

enum { ARGUMENT_REGISTERS = 8 };

struct floats {
    uint64_t status, control;
};

static inline struct floats read_floats(void)
{
    struct floats now;
    __asm__ volatile("mrs %0, fpsr; mrs %1, fpcr" : "=r"(now.status), "=r"(now.control));
    return now;
}

static inline struct floats save_floats(ucontext_t *context)
{
    struct floats now = read_floats();
    struct fpsimd_context *record = (void *)context->uc_mcontext.__reserved;
    record->head = (struct _aarch64_ctx){FPSIMD_MAGIC, sizeof *record};
    record->fpsr = (uint32_t)now.status;
    record->fpcr = (uint32_t)now.control;
    record[1].head = (struct _aarch64_ctx){0, 0}; /* ends the records */
    context->uc_mcontext.pstate = 0;
    return now;
}

static inline void load_floats(const ucontext_t *context, struct floats now)
{
    const struct fpsimd_context *record = (const void *)context->uc_mcontext.__reserved;
    if (record->fpsr != now.status)
        __asm__ volatile("msr fpsr, %0" : : "r"((uint64_t)record->fpsr));
    if (record->fpcr != now.control)
        __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)record->fpcr));
}

static greg_t *argument_register(ucontext_t *context, int index)
{
    return (greg_t *)&context->uc_mcontext.regs[index];
}

/* `arguments` are those that go on the stack. */
static void aim(ucontext_t *context, void (*function)(void), greg_t *arguments)
{
    context->uc_mcontext.sp = (uintptr_t)arguments;
    context->uc_mcontext.pc = (uintptr_t)function;
    context->uc_mcontext.regs[19] = (uintptr_t)context->uc_link;
    context->uc_mcontext.regs[29] = 0;
    context->uc_mcontext.regs[30] = (uintptr_t)co__context_return;
}

#endif

int co__context_saved(ucontext_t *context)
{
    save_floats(context);
    uint64_t mask = co__mask_recall();
    if (!(mask & CO__MASK_KNOWN))
        return co__mask_exchange(NULL, &context->uc_sigmask);
    context->uc_sigmask.__val[0] = mask & ~CO__MASK_KNOWN;
    return 0;
}

__attribute__((noinline)) static int load_with_mask(const ucontext_t *next, sigset_t *old)
{
    if (co__mask_exchange(&next->uc_sigmask, old) != 0)
        return -1;
    load_floats(next, read_floats());
    return co__context_load(next);
}

int co__context_swap(ucontext_t *saved, const ucontext_t *next)
{
    struct floats now = save_floats(saved);
    uint64_t mask = co__mask_recall();
    if (mask != co__mask_as_known(&next->uc_sigmask))
        return load_with_mask(next, &saved->uc_sigmask);
    saved->uc_sigmask.__val[0] = mask & ~CO__MASK_KNOWN;
    load_floats(next, now);
    return co__context_load(next);
}

static int set(const ucontext_t *next)
{
    if (co__mask_recall() != co__mask_as_known(&next->uc_sigmask))
        return load_with_mask(next, NULL);
    load_floats(next, read_floats());
    return co__context_load(next);
}

CO__EXPORT int setcontext(const ucontext_t *next) { return set(next); }

void co__context_finish(const ucontext_t *link) { exit(link ? set(link) : EXIT_SUCCESS); }

/* Like glibc, it reads each argument as a whole register, so pointers pass. */
CO__EXPORT void makecontext(ucontext_t *context, void (*function)(void), int count, ...)
{
    size_t spilled = count > ARGUMENT_REGISTERS ? (size_t)(count - ARGUMENT_REGISTERS) : 0;
    char *top = (char *)context->uc_stack.ss_sp + context->uc_stack.ss_size;
    top -= spilled * sizeof(greg_t);
    greg_t *on_stack = (greg_t *)(top - (uintptr_t)top % 16);
    aim(context, function, on_stack);

    va_list list;
    va_start(list, count);
    for (int i = 0; i < count; i++)
        *(i < ARGUMENT_REGISTERS ? argument_register(context, i) : on_stack++) =
            va_arg(list, greg_t);
    va_end(list);
}
