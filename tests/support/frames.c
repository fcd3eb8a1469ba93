/* frames.c: a frame allocator that counts, and fails when told to. Any thread may use it. */
#include "test.h"
#include <cawait/types.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_long live, total, until_failure;
static atomic_bool failed;
static bool tracking;

static void *allocate(size_t size, size_t align)
{
    if (atomic_fetch_sub(&until_failure, 1) == 1) {
        failed = true;
        return NULL;
    }
    live++;
    total++;
    return aligned_alloc(align, (size + align - 1) / align * align);
}

static void release(void *frame, size_t size)
{
    (void)size;
    live--;
    free(frame);
}

void co_test_track_frames(void)
{
    tracking = true;
    co_set_platform(&(co_platform){.alloc = allocate, .free = release});
}

static void require_tracking(void)
{
    if (!tracking)
        CO_FAIL("frames are not tracked: use CO_TRACKED_TEST or call co_test_track_frames");
}

void co_test_fail_frame(long nth)
{
    require_tracking();
    failed = false;
    until_failure = nth;
}

bool co_test_frame_failed(void) { return failed; }

long co_test_live_frames(void)
{
    require_tracking();
    return live;
}

long co_test_total_frames(void)
{
    require_tracking();
    return total;
}
