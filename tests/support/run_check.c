/* run_check.c: runs the tests with Check. CK_FORK=no keeps them in one process, for a debugger. */
#include "runner.h"
#include <check.h>
#include <stdlib.h>

/* Only a hang reaches this, however loaded the machine is. CK_TIMEOUT_MULTIPLIER scales it. */
enum { TIMEOUT_SECONDS = 240 };

static const struct co_test *all;

static void run_nth(int nth)
{
    const struct co_test *test = all;
    while (nth--)
        test = test->next;
    _mark_point(test->file, test->line);
    test->run();
}

int co_test_run_all(const char *program, const struct co_test *tests)
{
    all = tests;
    Suite *suite = suite_create(program);
    static const TTest body = {"run", run_nth, __FILE__, __LINE__};
    for (int nth = 0; tests; tests = tests->next, nth++) {
        TCase *one = tcase_create(tests->name);
        tcase_set_timeout(one, TIMEOUT_SECONDS);
        tcase_add_loop_test(one, &body, nth, nth + 1);
        suite_add_tcase(suite, one);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed;
}

void co_test_report(const char *file, int line, const char *message)
{
    _ck_assert_failed(file, line, "", "%s", message);
    abort();
}
