/* aborts.c: CO_CHECK_ABORTS. The statement runs in a child, and the test reads its last words. */
#include "test.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns true in the child. The parent gets false, once the child has died as it should. */
bool co_test_fork_doomed(const char *message, const char *file, int line)
{
    FILE *errors = tmpfile();
    pid_t child = errors ? fork() : -1;
    if (child < 0)
        co_test_fail(file, line, "cannot start a child: %m");
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(fileno(errors), STDERR_FILENO);
        return true;
    }

    int status = 0;
    char said[1024] = "";
    waitpid(child, &status, 0);
    rewind(errors);
    said[fread(said, 1, sizeof said - 1, errors)] = '\0';
    fclose(errors);
    if (!WIFSIGNALED(status))
        co_test_fail(file, line, "did not abort; it said \"%s\"", said);
    if (!strstr(said, message))
        co_test_fail(file, line, "aborted with \"%s\", which lacks \"%s\"", said, message);
    return false;
}

void co_test_survived(void) { _exit(EXIT_SUCCESS); }
