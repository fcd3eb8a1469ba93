/* frames.c: the frame allocator. */
#include "test.h"
#include <cawait/types.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MANY = 400000, SIZE = 208, MEGABYTE = 1 << 20 };

static void *blocks[MANY];

static long resident(void)
{
    char text[128], *rest;
    FILE *file = fopen("/proc/self/statm", "r");
    CO_CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    (void)strtol(text, &rest, 10);
    return strtol(rest, NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void skip_unless_pooled(void)
{
    co__frame_free(co__frame_alloc(SIZE, 8), SIZE, 8);
    if (!co__thread.pool)
        co_test_skip("frames are not pooled under a memory checker");
    memset((void *)blocks, 0, sizeof blocks);
}

static void *fill(void *count)
{
    for (size_t i = 0; i < (size_t)count; i++)
        blocks[i] = memset(co__frame_alloc(SIZE, 8), 1, SIZE);
    return NULL;
}

static void *empty(void *count)
{
    for (size_t i = 0; i < (size_t)count; i++)
        co__frame_free(blocks[i * 7919 % (size_t)count], SIZE, 8);
    return NULL;
}

static void on_a_thread(void *(*function)(void *), size_t count)
{
    pthread_t thread;
    CO_CHECK_EQ(pthread_create(&thread, NULL, function, (void *)count), 0);
    pthread_join(thread, NULL);
}

CO_PLAIN_TEST(live_frames_are_aligned_and_never_overlap)
{
    enum { LIVE = 3000 };
    static struct {
        unsigned char *at;
        size_t size, align;
    } live[LIVE];
    unsigned seed = 1;
    for (int i = 0; i < 20 * LIVE; i++) {
        int n = i < 19 * LIVE ? rand_r(&seed) % LIVE : i % LIVE;
        for (size_t j = 0; live[n].at && j < live[n].size; j += 7)
            CO_CHECK_EQ(live[n].at[j], n & 255);
        if (live[n].at)
            co__frame_free(live[n].at, live[n].size, live[n].align);
        if (i >= 19 * LIVE)
            continue;
        live[n].size = 48 + (size_t)rand_r(&seed) % (i % 8 ? 500 : 5000);
        live[n].align = (size_t)8 << (i % 16 ? i % 2 : 4);
        live[n].at = memset(co__frame_alloc(live[n].size, live[n].align), n, live[n].size);
        CO_CHECK_EQ((uintptr_t)live[n].at % live[n].align, 0);
    }
}

CO_PLAIN_TEST(a_burst_goes_back_to_the_system_in_whatever_order_it_ends)
{
    skip_unless_pooled();
    long before = resident();
    fill((void *)MANY);
    long peak = resident() - before;
    CO_CHECK(peak > (long)MANY * SIZE * 9 / 10 && peak < (long)MANY * SIZE * 11 / 10);
    empty((void *)MANY);
    CO_CHECK(resident() - before < peak / 3);
}

CO_PLAIN_TEST(frames_freed_by_other_threads_are_used_again)
{
    co_test_skip_if_emulated("qemu keeps memory for each thread that has ended");
    skip_unless_pooled();
    long before = resident();
    for (int round = 0; round < 200; round++) {
        on_a_thread(fill, 1000);
        on_a_thread(empty, 1000);
    }
    CO_CHECK(resident() - before < 8 * MEGABYTE);
}

CO_PLAIN_TEST(a_new_platform_gets_every_frame_even_after_some_were_cached)
{
    fill((void *)10);
    empty((void *)10);
    co_test_track_frames();
    fill((void *)10);
    CO_CHECK_EQ(co_test_live_frames(), 10);
    empty((void *)10);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}
