/* selftest.c: tests of which selftest.py knows the verdict, to show that the harness can fail. */
#include "test.h"
#include <cawait/types.h>
#include <stdlib.h>

CO_PLAIN_TEST(passes_true_checks)
{
    CO_CHECK(1 < 2);
    CO_CHECK_EQ(-1, -1);
    CO_CHECK_STR("a", "a");
    CO_CHECK_ABORTS("null handle", co_resume((co_handle)NULL));
}

CO_PLAIN_TEST(passes_a_skip) { co_test_skip("on purpose"); }

CO_PLAIN_TEST(passes_when_only_the_chosen_frame_fails)
{
    co_test_track_frames();
    co_test_fail_frame(2);
    void *first = co__frame_alloc(64, 8);
    CO_CHECK(first && !co_test_frame_failed());
    CO_CHECK(!co__frame_alloc(64, 8) && co_test_frame_failed());
    void *third = co__frame_alloc(64, 8);
    CO_CHECK_EQ(co_test_live_frames(), 2);
    co__frame_free(first, 64, 8);
    co__frame_free(third, 64, 8);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

CO_PLAIN_TEST(fails_a_false_check) { CO_CHECK(2 < 1); }
CO_PLAIN_TEST(fails_unequal_numbers) { CO_CHECK_EQ(1 + 1, 3); }
CO_PLAIN_TEST(fails_unequal_strings) { CO_CHECK_STR("a", "b"); }
CO_PLAIN_TEST(fails_a_crash) { abort(); }
CO_PLAIN_TEST(fails_a_missing_abort) { CO_CHECK_ABORTS("", (void)0); }
CO_PLAIN_TEST(fails_the_wrong_abort) { CO_CHECK_ABORTS("other", co_resume((co_handle)NULL)); }
