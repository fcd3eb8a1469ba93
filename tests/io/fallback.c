/* fallback.c: choosing a back end. Each test denies its own process a system call, as a container
 * or an old kernel would. */
#include "fixture.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void deny(unsigned call, unsigned error)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program))
        co_test_skip("no seccomp");
}

static void check_epoll_serves_without(unsigned call, unsigned error)
{
    unsetenv("CAWAIT_BACKEND");
    deny(call, error);
    pair ends = co_wait(make_pair(TCP));
    CO_CHECK_STR(co_io_backend(), "epoll");
    char byte;
    CO_CHECK_EQ(co_wait(co_timeout(co_us(1500), co_read(ends.far, &byte, 1))), -ETIMEDOUT);
    co_detach(co_spawn(pour(ends.near, MEBIBYTE)));
    CO_CHECK_EQ(co_wait(drain(ends.far, 0)), MEBIBYTE);
    co_close(ends.far);
}

CO_PLAIN_TEST(epoll_serves_where_uring_is_forbidden)
{
    check_epoll_serves_without(SYS_io_uring_setup, EPERM);
}

CO_PLAIN_TEST(epoll_serves_where_the_kernel_lacks_uring_and_fine_timeouts)
{
    deny(SYS_epoll_pwait2, ENOSYS);
    check_epoll_serves_without(SYS_io_uring_setup, ENOSYS);
}

CO_PLAIN_TEST(epoll_serves_where_uring_is_too_old)
{
    check_epoll_serves_without(SYS_io_uring_setup, EINVAL);
}

CO_PLAIN_TEST(epoll_serves_where_locked_memory_is_short)
{
    check_epoll_serves_without(SYS_io_uring_setup, ENOMEM);
}

CO_PLAIN_TEST(epoll_serves_where_a_ring_cannot_be_entered)
{
    check_epoll_serves_without(SYS_io_uring_enter, EPERM);
}

CO_PLAIN_TEST(an_older_kernel_raises_no_sigpipe_either)
{
    deny(SYS_pwritev2, EOPNOTSUPP);
    signal(SIGPIPE, SIG_DFL);
    pair ends = co_wait(make_pair(PIPE));
    CO_CHECK_EQ(co_wait(co_write(ends.near, "x", 1)), 1);
    co_close(ends.far);
    CO_CHECK_EQ(co_wait(co_write(ends.near, "x", 1)), -EPIPE);
    co_close(ends.near);
}

CO_PLAIN_TEST(the_environment_picks_the_back_end)
{
    const char *wanted = getenv("CAWAIT_BACKEND");
    if (!wanted || !*wanted)
        co_test_skip("CAWAIT_BACKEND is not set");
    CO_CHECK_STR(co_io_backend(), wanted);
}

CO_PLAIN_TEST(a_forced_back_end_that_cannot_work_is_reported)
{
    setenv("CAWAIT_BACKEND", "kqueue", 1);
    CO_CHECK_ABORTS("CAWAIT_BACKEND", co_io_backend());
}
