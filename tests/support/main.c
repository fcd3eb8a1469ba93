/* main.c: collects the tests, picks those asked for, and skips a back end that cannot run here. */
#include "runner.h"
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { EXIT_SKIPPED = 77 };

static struct co_test *tests, **tail = &tests;

void co_test_register(struct co_test *test)
{
    *tail = test;
    tail = &test->next;
}

void co_test_fail(const char *file, int line, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    co_test_report(file, line, message);
}

void co_test_skip(const char *reason)
{
    printf("skipped a test: %s\n", reason);
    fflush(stdout);
    _exit(EXIT_SUCCESS);
}

void co_test_skip_if_emulated(const char *reason)
{
    if (getenv("CAWAIT_TEST_EMULATED"))
        co_test_skip(reason);
}

static bool uring_is_usable(void)
{
#ifdef CO_HAVE_URING
    /* A kernel that lets us use io_uring gets as far as reading the parameters. */
    return syscall(SYS_io_uring_setup, 1, NULL) < 0 && errno == EFAULT;
#else
    return false;
#endif
}

static void keep_matching(const char *word)
{
    for (struct co_test **link = &tests; *link;) {
        if (strstr((*link)->name, word))
            link = &(*link)->next;
        else
            *link = (*link)->next;
    }
}

int main(int argc, char **argv)
{
    const char *backend = getenv("CAWAIT_BACKEND");
    if (backend && strcmp(backend, "uring") == 0 && !uring_is_usable()) {
        puts("skipped: io_uring is not available");
        return EXIT_SKIPPED;
    }
    if (argc > 1)
        keep_matching(argv[1]);
    if (!tests) {
        fputs("no test to run\n", stderr);
        return EXIT_FAILURE;
    }
    return co_test_run_all(argv[0], tests) ? EXIT_FAILURE : EXIT_SUCCESS;
}
