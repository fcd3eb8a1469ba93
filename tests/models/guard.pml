/* The biased guard of src/loop/guard.c: no two threads are ever inside at once.
 *
 * The one reordering that matters is modelled: a thread's store to `busy` may sit in its store
 * buffer while it goes on to load. A bias may be earned at any entry, which covers every streak.
 *
 * key step MEMBARRIER: the revoker flushes every thread's store buffer
 * key step RECHECK: the biased thread looks again after setting `busy`
 * key step COMING_BACK: nobody earns a bias until the revoked thread has come back
 */
#define THREADS 2
#define NOBODY THREADS

mtype = { earning, biased, revoked };
byte thread = NOBODY;
mtype tag = earning;
bool locked, busy, buffered[THREADS];
byte inside;

inline flush(who) { if :: buffered[who] -> busy = true; buffered[who] = false :: else fi }

inline critical_section() { inside++; assert(inside == 1); inside-- }

inline leave_biased() { atomic { flush(_pid); busy = false } }

inline revoke() {
    tag = revoked;
#ifndef WITHOUT_MEMBARRIER
    atomic { flush(0); flush(1) }
#endif
    !busy
}

inline enter_locked() {
    atomic { !locked -> locked = true }
    if
    :: tag == biased -> revoke()
    :: tag == earning && thread == _pid -> if :: tag = biased :: skip fi
#ifndef WITHOUT_COMING_BACK
    :: tag == revoked && thread != _pid -> skip
#endif
    :: else -> atomic { thread = _pid; tag = earning }
    fi;
    critical_section();
    locked = false
}

#define IS_MINE (thread == _pid && tag == biased)

active [THREADS] proctype user() {
    do
    :: IS_MINE ->
        buffered[_pid] = true;
        if
#ifdef WITHOUT_RECHECK
        :: critical_section(); leave_biased()
#else
        :: IS_MINE -> critical_section(); leave_biased()
        :: else -> leave_biased(); enter_locked()
#endif
        fi
    :: else -> enter_locked()
    od
}

active proctype memory() {
end:
    do
    :: atomic { buffered[0] -> flush(0) }
    :: atomic { buffered[1] -> flush(1) }
    od
}
