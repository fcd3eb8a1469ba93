/* How a pool's workers sleep and wake, from src/sched/{pool,worker}.c: no job is stranded.
 *
 * A thread outside submits two jobs. The first to run may fork a third, whose store waits in a store
 * buffer, and then blocks its worker until all the others have run. So a lost wake-up is a deadlock.
 *
 * key step LAST_LOOK: a worker looks for work again after counting itself asleep
 * key step MEMBARRIER: before that look, it flushes the forkers' store buffers
 * key step PASSING_ON: a searcher that finds a job wakes another worker to search
 */
#define WORKERS 3

byte searchers, sleepers; /* the two halves of pool->idle */
bool guard, asleep[WORKERS], fork_is_buffered, has_blocker;
byte incoming, forks, jobs_left = 2;

#define NEEDS_WAKING (sleepers && !searchers)

inline flush() { atomic { forks = forks + fork_is_buffered; fork_is_buffered = false } }

inline enter() { atomic { !guard -> guard = true } }

inline rouse(who) { atomic { sleepers--; searchers++ }; asleep[who] = false }

inline wake_one() {
    if
    :: NEEDS_WAKING ->
        enter();
        if
        :: NEEDS_WAKING ->
            if :: asleep[0] -> rouse(0) :: asleep[1] -> rouse(1) :: asleep[2] -> rouse(2) fi
        :: else
        fi;
        guard = false
    :: else
    fi
}

/* The two queues are not looked at in one step. */
inline look() {
    atomic { found = forks > 0; forks = forks - found };
    atomic { if :: !found && incoming -> incoming--; found = true :: else fi }
}

inline run_job() {
    atomic { blocks = !has_blocker; has_blocker = true };
    if
    :: blocks ->
        if :: atomic { jobs_left++; fork_is_buffered = true }; wake_one() :: skip fi;
        jobs_left == 1
    :: else
    fi;
    atomic { jobs_left--; blocks = false }
}

inline sleep() {
    enter();
    asleep[_pid] = true;
    atomic { searchers--; sleepers++ };
    guard = false;
#ifndef WITHOUT_MEMBARRIER
    flush();
#endif
#ifndef WITHOUT_LAST_LOOK
    found = forks > 0;
    if
    :: found || incoming ->
        enter();
        if :: asleep[_pid] -> rouse(_pid) :: else fi;
        guard = false
    :: else
    fi;
#endif
end_asleep:
    !asleep[_pid]
}

active [WORKERS] proctype worker() {
    bool found, blocks;
    do
    :: look();
        if
        :: !found ->
            searchers++;
            do :: look(); if :: found -> break :: else -> sleep() fi od;
            searchers--;
#ifndef WITHOUT_PASSING_ON
            wake_one()
#endif
        :: else
        fi;
        run_job()
    od
}

active proctype submitter() {
    incoming++;
    wake_one();
    incoming++;
    wake_one();
    jobs_left == 0
}

active proctype memory() {
end:
    do :: atomic { fork_is_buffered -> flush() } od
}
