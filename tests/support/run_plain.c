/* run_plain.c: runs the tests without Check, which cross toolchains lack. */
#include "runner.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static bool passes(const struct co_test *test)
{
    pid_t child = fork();
    if (child == 0) {
        test->run();
        exit(EXIT_SUCCESS);
    }
    int status = -1;
    waitpid(child, &status, 0);
    if (child > 0 && WIFSIGNALED(status))
        fprintf(stderr, "%s:%d: killed by signal %d\n", test->file, test->line, WTERMSIG(status));
    return status == 0;
}

int co_test_run_all(const char *program, const struct co_test *tests)
{
    int failed = 0;
    for (; tests; tests = tests->next) {
        if (!passes(tests)) {
            fprintf(stderr, "%s: %s failed\n", program, tests->name);
            failed++;
        }
    }
    return failed;
}

void co_test_report(const char *file, int line, const char *message)
{
    fprintf(stderr, "%s:%d: %s\n", file, line, message);
    _exit(EXIT_FAILURE);
}
