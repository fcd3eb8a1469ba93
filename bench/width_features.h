/* width_features.h: one round of each feature, at a size. width.c includes this twice: as tasks
 * that use co_await, and as ordinary functions that use co_wait. Each gives its number of
 * operations. */

/* Joins the first `count` of `jobs`, each of which must give `expected`. */
FEATURE(join_all, long count, int expected)
{
    for (long i = 0; i < count; i++)
        CHECK(WAIT(jobs[i]) == expected);
    GIVE(count);
}

FEATURE(frame, long bytes)
{
    CHECK(WAIT(bytes == 1 ? hold_1() : bytes == 1000 ? hold_1000() : hold_1000000()) == 1);
    GIVE(1);
}

FEATURE(generator, long items)
{
    long sum = 0;
    co_foreach (long item, make_counter(items))
        sum += item;
    CHECK(sum == sum_below(items));
    GIVE(items);
}

FEATURE(stream, long items)
{
    co_stream(long) stream = stream_to(items);
    long sum = 0, item = 0;
    while (WAIT(co_next(stream, &item)))
        sum += item;
    co_destroy(stream);
    CHECK(sum == sum_below(items));
    GIVE(items);
}

FEATURE(spawn, long count)
{
    for (long i = 0; i < count; i++)
        jobs[i] = co_spawn(zero());
    GIVE(CALL(join_all, count, 0));
}

FEATURE(scope, long count)
{
    WAIT(in_a_scope(count));
    GIVE(count);
}

FEATURE(all, long count)
{
    for (long i = 0; i < count; i++)
        tasks[i] = zero();
    CHECK(WAIT(co_all_of(tasks, (size_t)count, NULL, 0)) == 0);
    GIVE(count);
}

FEATURE(first, long count)
{
    for (long i = 0; i < count; i++)
        tasks[i] = i < count - 1 ? co_as_task(co_seconds(100)) : zero();
    CHECK(WAIT(co_first_of(tasks, (size_t)count, NULL, 0)) == count - 1);
    GIVE(count);
}

FEATURE(pool, long count)
{
    for (long i = 0; i < count; i++)
        jobs[i] = co_spawn_on(pool, zero());
    GIVE(CALL(join_all, count, 0));
}

FEATURE(pause, long count)
{
    for (long i = 1; i < count; i++)
        jobs[i - 1] = co_spawn(pause_often());
    for (int i = 0; i < PAUSES; i++)
        CHECK(WAIT(co_pause()) == 0);
    GIVE(PAUSES * (CALL(join_all, count - 1, 0) + 1));
}

FEATURE(timeout, long count)
{
    CHECK(WAIT(co_timeout(co_seconds(100), co_pause())) == 0);
    GIVE(count);
}

FEATURE(cancel_sleep, long count)
{
    for (long i = 0; i < count; i++)
        jobs[i] = co_spawn(co_sleep(co_ms(100000 + i * 7919 % 100000)));
    CHECK(WAIT(co_pause()) == 0);
    for (long i = 0; i < count; i++)
        co_cancel(jobs[i]);
    GIVE(CALL(join_all, count, -ECANCELED));
}

FEATURE(channel, long count)
{
    long item = -1;
    for (long i = 0; i < count; i++)
        CHECK(WAIT(co_chan_send(numbers, i)) == 0);
    for (long i = 0; i < count; i++)
        CHECK(WAIT(co_chan_recv(numbers, &item)) == 0 && item == i);
    GIVE(count);
}

PASS(1)
PASS(1000)
PASS(1000000)

FEATURE(channel_item, long bytes)
{
    GIVE(bytes == 1 ? CALL(pass_1, 1) : bytes == 1000 ? CALL(pass_1000, 1) : CALL(pass_1000000, 1));
}

FEATURE(select, long count)
{
    long item = 0;
    CHECK(co_chan_try_send(numbers, count) == 0);
    for (long i = 0; i < count; i++)
        cases[i] = co_chan_recv(i ? empty : numbers, &item);
    CHECK(WAIT(co_select_array(NULL, cases, (size_t)count)) == 0 && item == count);
    GIVE(count);
}

FEATURE(mutex, long count)
{
    CHECK(WAIT(co_mutex_lock(&mutex)) == 0);
    for (long i = 1; i < count; i++)
        jobs[i - 1] = co_spawn(pass_through_mutex());
    CHECK(count == 1 || WAIT(co_pause()) == 0);
    co_mutex_unlock(&mutex);
    GIVE(CALL(join_all, count - 1, 0) + 1);
}

FEATURE(rwlock, long count)
{
    for (long i = 0; i < count; i++)
        CHECK(WAIT(co_rwlock_read(&rwlock)) == 0);
    for (long i = 0; i < count; i++)
        co_rwlock_read_unlock(&rwlock);
    GIVE(count);
}

FEATURE(semaphore, long count)
{
    for (long i = 0; i < count; i++)
        jobs[i] = co_spawn(co_semaphore_acquire(&semaphore, 1));
    CHECK(WAIT(co_pause()) == 0);
    co_semaphore_release(&semaphore, count);
    GIVE(CALL(join_all, count, 0));
}

FEATURE(cond, long count)
{
    for (long i = 0; i < count; i++)
        jobs[i] = co_spawn(wait_for_cond());
    CHECK(WAIT(co_pause()) == 0);
    co_cond_broadcast(&cond);
    GIVE(CALL(join_all, count, 0));
}

FEATURE(event, long count)
{
    co_event_reset(&event);
    for (long i = 0; i < count; i++)
        jobs[i] = co_spawn(co_event_wait(&event));
    CHECK(WAIT(co_pause()) == 0);
    co_event_set(&event);
    GIVE(CALL(join_all, count, 0));
}

FEATURE(future, long count)
{
    co_future(int) future = co_future_new(int);
    for (long i = 0; i < count; i++)
        jobs[i] = co_spawn(co_future_get(future, NULL));
    CHECK(WAIT(co_pause()) == 0 && co_future_set(future, 1) == 0);
    CALL(join_all, count, 0);
    co_future_free(future);
    GIVE(count);
}

FEATURE(socket, long bytes)
{
    co_job(ssize_t) writer = co_spawn(co_write(sockets[0], sent, (size_t)bytes));
    for (ssize_t got, left = bytes; left > 0; left -= got)
        CHECK((got = WAIT(co_read(sockets[1], received, (size_t)left))) > 0);
    CHECK(WAIT(writer) == bytes);
    GIVE(1);
}

FEATURE(file, long bytes)
{
    CHECK(WAIT(co_write_at(file, sent, (size_t)bytes, 0)) == bytes);
    CHECK(WAIT(co_read_at(file, received, (size_t)bytes, 0)) == bytes);
    GIVE(1);
}

FEATURE(blocking, long count)
{
    for (long i = 0; i < count; i++)
        jobs[i] = co_spawn(co_blocking(do_nothing, NULL));
    GIVE(CALL(join_all, count, 0));
}
