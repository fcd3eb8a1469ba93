/* runner.h: what the harness's main asks of whatever runs the tests. */
#ifndef CO_TESTS_RUNNER_H
#define CO_TESTS_RUNNER_H

#include "test.h"

/* Runs each test of a list in a process of its own. Returns how many failed. */
int co_test_run_all(const char *program, const struct co_test *tests);

/* Ends the current test as a failure. */
_Noreturn void co_test_report(const char *file, int line, const char *message);

#endif
