/* Uses of ucontext, each of which prints what it sees. With no argument it lists them. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fenv.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK = 128 * 1024 };

static ucontext_t home, first, second;

static void prepare(ucontext_t *context, ucontext_t *link)
{
    static char stacks[2][STACK];
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stacks[context == &second] + 1, .ss_size = STACK - 4};
    context->uc_link = link;
}

static void make(ucontext_t *context, void (*function)(void))
{
    prepare(context, &home);
    makecontext(context, function, 0);
}

/* Asks the kernel by a way that the library does not watch. */
static void show(const char *where)
{
    static int (*ask)(int, const sigset_t *, sigset_t *);
    if (!ask)
        *(void **)&ask = dlsym(dlopen("libc.so.6", RTLD_NOW), "pthread_sigmask");
    sigset_t mask;
    ask(SIG_SETMASK, NULL, &mask);
    printf("%s: mask %lx, saved at home %lx\n", where, mask.__val[0], home.uc_sigmask.__val[0]);
}

static void show_forever(void)
{
    for (;;) {
        show("inside");
        swapcontext(&first, &home);
    }
}

static void visit(const char *where)
{
    swapcontext(&home, &first);
    show(where);
}

static void take_many(long a, char *b, int c, long d, long e, long f, long g, long h, char *i,
                      int j, long k)
{
    printf("%lx %s %d %ld %ld %ld %ld %ld %s %d %ld %.1f\n", a, b, c, d, e, f, g, h, i, j, k, 0.5);
}

static void report_alignment(void)
{
    printf("%d\n", (int)((size_t)__builtin_frame_address(0) % 16));
}

static void arguments(void)
{
    prepare(&first, &home);
    makecontext(&first, (void (*)(void))take_many, 11, 0x123456789abcL, "b", -3, 4L, 5L, 6L, 7L, 8L,
                "i", -10, 11L);
    printf("%d\n", swapcontext(&home, &first));
    for (int count = 0; count < 12; count++) {
        prepare(&first, &home);
        makecontext(&first, report_alignment, count, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
        swapcontext(&home, &first);
    }
}

static void say_hello(void) { show("hello"); }
static void say_goodbye(void) { puts("exit handlers run"); }

static void links(void)
{
    atexit(say_goodbye);
    prepare(&first, &second);
    make(&second, say_hello);
    sigaddset(&second.uc_sigmask, SIGUSR2);
    makecontext(&first, say_hello, 0);
    first.uc_link = NULL; /* too late to matter */
    visit("home");
    prepare(&first, NULL);
    makecontext(&first, say_hello, 0);
    visit("never");
    exit(1);
}

static void loops(void)
{
    static volatile int turns;
    errno = EDOM;
    int result = getcontext(&home);
    printf("%d %d %d\n", result, turns, errno);
    if (++turns < 3)
        setcontext(&home);
}

static void masks(void)
{
    make(&first, show_forever);
    sigfillset(&first.uc_sigmask);
    visit("all");
    sigemptyset(&first.uc_sigmask);
    sigaddset(&first.uc_sigmask, SIGKILL);
    sigaddset(&first.uc_sigmask, SIGSTOP);
    visit("unblockable");
    printf("%lx\n", first.uc_sigmask.__val[0]);
    sigaddset(&first.uc_sigmask, SIGRTMAX - 5);
    visit("real-time");
}

static void mask_calls(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    make(&first, show_forever);
#define THEN_VISIT(call) (visit("before"), call, visit(#call))
    THEN_VISIT(sigprocmask(SIG_BLOCK, &set, NULL));
    THEN_VISIT(sigrelse(SIGUSR1));
    THEN_VISIT(pthread_sigmask(SIG_BLOCK, &set, NULL));
    THEN_VISIT(sigsetmask(0));
    THEN_VISIT(sighold(SIGUSR2));
    THEN_VISIT(sigset(SIGUSR2, SIG_DFL));
    THEN_VISIT(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &set, NULL, 8));
    THEN_VISIT(sigsetmask(0));
    THEN_VISIT(sigblock(1));
}

static void long_jumps(void)
{
    static sigjmp_buf target;
    make(&first, show_forever);
    sighold(SIGUSR1);
    if (!sigsetjmp(target, 1)) {
        sigrelse(SIGUSR1);
        visit("before");
        siglongjmp(target, 1);
    }
    visit("after");
}

static void switch_away(int number)
{
    printf("signal %d\n", number);
    visit("in the handler");
}

static void edit_mask(int number, siginfo_t *info, void *context)
{
    switch_away(info->si_signo == number ? number : -1);
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGHUP);
}

static void interrupt(int number)
{
    visit("before");
    raise(number);
    visit("after");
}

static void handlers(void)
{
    make(&first, show_forever);
    signal(SIGUSR1, switch_away);
    interrupt(SIGUSR1);
    sigset(SIGUSR2, switch_away);
    interrupt(SIGUSR2);
    struct sigaction action = {.sa_sigaction = edit_mask, .sa_flags = SA_SIGINFO | SA_NODEFER};
    sigaction(SIGURG, &action, NULL);
    interrupt(SIGURG);
}

/* The action is copied by raw calls, with a handler that the library has never been shown. */
static void raw_handlers(void)
{
    void *action[8] = {0};
    make(&first, show_forever);
    signal(SIGUSR1, exit);
    syscall(SYS_rt_sigaction, SIGUSR1, NULL, action, 8);
    action[0] = (void *)switch_away;
    syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, 8);
    interrupt(SIGUSR1);
}

static void old_handlers(void)
{
    struct sigaction action = {.sa_sigaction = edit_mask, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    printf("%d", signal(SIGUSR1, switch_away) == SIG_DFL);
    printf("%d", sysv_signal(SIGUSR1, exit) == switch_away);
    printf("%d", signal(SIGUSR1, switch_away) == exit);
    struct sigaction old;
    sigaction(SIGUSR1, &action, &old);
    printf("%d %x ", old.sa_handler == switch_away, (unsigned)old.sa_flags);
    sigaction(SIGUSR1, NULL, &old);
    printf("%d %x ", old.sa_sigaction == edit_mask, (unsigned)old.sa_flags);
    printf("%d %d", sigaction(SIGKILL, &action, NULL), sigaction(9999, &action, &old));
    printf(" %d\n", signal(-1, exit) == SIG_ERR);
}

static volatile long spins[2];
static volatile int ticks, strays;

static void preempt(int number)
{
    (void)number;
    if (++ticks == 200)
        setcontext(&home);
    swapcontext(ticks % 2 ? &first : &second, ticks % 2 ? &second : &first);
}

static void spin(int which)
{
    sigrelse(SIGALRM);
    for (ucontext_t here;; spins[which]++) {
        getcontext(&here);
        strays += sigismember(&here.uc_sigmask, SIGALRM);
    }
}

static void preemption(void)
{
    sighold(SIGALRM);
    for (int i = 0; i < 2; i++) {
        prepare(i ? &second : &first, NULL);
        makecontext(i ? &second : &first, (void (*)(void))spin, 1, i);
    }
    signal(SIGALRM, preempt);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    swapcontext(&home, &first);
    printf("%d ticks, both ran %d, %d wrong masks\n", ticks, spins[0] && spins[1], strays);
}

static void show_floats(void)
{
    static volatile long double wide = 1;
    static volatile double narrow = 1;
    int raised = fetestexcept(FE_DIVBYZERO | FE_OVERFLOW);
    printf("%d %x %La %a\n", fegetround(), (unsigned)raised, wide / 3, narrow / 3);
}

static void round_up(void)
{
    fesetround(FE_UPWARD);
    feraiseexcept(FE_OVERFLOW);
    swapcontext(&first, &home);
    show_floats();
}

static void floats(void)
{
    make(&first, round_up);
    feraiseexcept(FE_DIVBYZERO);
    for (int i = 0; i < 2; i++) {
        swapcontext(&home, &first);
        show_floats();
    }
}

static void *visit_with_own_mask(void *unused)
{
    sighold(SIGUSR2);
    visit("thread");
    return unused;
}

static void threads(void)
{
    pthread_t thread;
    make(&first, show_forever);
    visit("main");
    pthread_create(&thread, NULL, visit_with_own_mask, NULL);
    pthread_join(thread, NULL);
    visit("main");
}

static void count_frames(void)
{
    void *frames[64];
    int count = backtrace(frames, 64);
    printf("%d\n", count >= 2 && count <= 3);
}

static void backtraces(void)
{
    make(&first, count_frames);
    swapcontext(&home, &first);
}

static void bounce(void)
{
    for (;;)
        swapcontext(&first, &home);
}

/* Strict mode kills the process on any system call but read, write and exit. */
static void no_system_call(void)
{
    make(&first, bounce);
    swapcontext(&home, &first);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT); /* refused in a container that has a filter */
    for (int i = 0; i < 1000; i++)
        swapcontext(&home, &first);
    syscall(SYS_exit, write(STDOUT_FILENO, "switched\n", 9) != 9);
}

static void provider(void)
{
    Dl_info info;
    dladdr(dlsym(RTLD_DEFAULT, "swapcontext"), &info);
    puts(info.dli_fname);
}

int main(int argc, char **argv)
{
#define SCENE(name, compared)                                                                      \
    {                                                                                              \
#name, name, compared                                                                      \
    }
    static const struct {
        const char *name;
        void (*play)(void);
        int compared;
    } scenes[] = {
        SCENE(arguments, 1),  SCENE(links, 1),          SCENE(loops, 1),
        SCENE(masks, 1),      SCENE(mask_calls, 1),     SCENE(long_jumps, 1),
        SCENE(handlers, 1),   SCENE(raw_handlers, 1),   SCENE(old_handlers, 1),
        SCENE(preemption, 1), SCENE(floats, 1),         SCENE(threads, 1),
        SCENE(backtraces, 1), SCENE(no_system_call, 0), SCENE(provider, 0),
    };
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (argc < 2 && scenes[i].compared)
            puts(scenes[i].name);
        else if (argc > 1 && strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    }
}
