/* The race between a wait's beginning, its cancellation and its completion, on different threads:
 * src/loop/watch.c, with the hooks of src/sync/waiter.c. The coroutine resumes exactly once, with
 * an item only if one was given, and nothing touches its frame or context once they are freed.
 *
 * Each atomic block is a section under the context's stripe or the channel's guard.
 *
 * key step SECOND_LOOK: after await_suspend, its caller looks for a cancel that came meanwhile
 * key step GONE: whoever takes the coroutine tells the thread that is still in a hook
 * key step PATIENCE: the coroutine is not resumed while await_cancel is running
 * key step WITHDRAWAL: await_cancel wakes only a wait that it took out of the queue itself
 */
mtype = { nothing, frame, suspending, cancelling, item, ecanceled };

mtype slot = nothing, result = nothing;
bool cancelled, cancel_lock, watched, queued, woken, given, resumed, freed;
bool suspender_told; /* `gone`, in the record on its stack */

/* Sets `done` unless await_cancel is running. */
inline try_unwatch() {
    atomic {
        assert(!freed);
        done = slot != cancelling;
#ifndef WITHOUT_GONE
        if :: slot == suspending -> suspender_told = true :: else fi;
#endif
        if :: done -> slot = nothing :: else fi
    }
}

inline co_wake() {
    try_unwatch();
    if :: done -> watched = false :: else fi;
    atomic { assert(!woken); woken = true }
}

/* Starts with the slot set to `cancelling`. */
inline call_cancel() {
    atomic { assert(!resumed); withdrew = queued; queued = false };
#ifdef WITHOUT_WITHDRAWAL
    withdrew = true;
#endif
    if :: withdrew -> result = ecanceled; co_wake() :: else fi;
    atomic { assert(!resumed); slot = nothing }
}

active proctype suspender() {
    bool done, withdrew, must_cancel;
    watched = true;
    slot = suspending;
    queued = true; /* await_suspend */
    atomic {
        if
        :: !suspender_told ->
            assert(!freed);
#ifndef WITHOUT_SECOND_LOOK
            must_cancel = cancelled;
#endif
            slot = (must_cancel -> cancelling : frame)
        :: else
        fi
    };
    if :: must_cancel -> call_cancel() :: else fi
}

/* A job's context cannot be freed while the cancel lock is held. */
active proctype canceller() {
    bool done, withdrew, must_cancel;
    if
    :: atomic { !freed -> cancel_lock = true };
        cancelled = true;
        atomic { must_cancel = slot == frame; slot = (must_cancel -> cancelling : slot) };
        cancel_lock = false;
        if :: must_cancel -> call_cancel() :: else fi
    :: atomic { freed }
    fi
}

/* It may never come, and then only the cancel ends the wait. */
active proctype sender() {
    bool done;
    if
    :: atomic { queued -> queued = false; given = true; result = item }; co_wake()
    :: skip
    fi
}

active proctype executor() {
    bool done;
    woken;
    if
    :: watched ->
#ifndef WITHOUT_PATIENCE
        atomic { slot != cancelling; try_unwatch() }
#else
        try_unwatch()
#endif
    :: else
    fi;
    atomic { resumed = true; assert(result == (given -> item : ecanceled)) };
    atomic { !cancel_lock -> freed = true }
}
