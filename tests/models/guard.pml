/* The biased guard of src/loop/guard.c: no two threads are ever inside at once.
 *
 * The one reordering that matters is modelled: a thread's store to `busy` may sit in its store
 * buffer while it goes on to load. A bias may be earned at any entry, which covers every streak,
 * and a loan may be taken and recalled at any time.
 *
 * key step MEMBARRIER: the revoker flushes every thread's store buffer
 * key step RECHECK: the biased thread looks again after setting `busy`
 * key step COMING_BACK: nobody earns a bias until the revoked thread has come back
 * key step RECALL_MEMBARRIER: so does the recaller of a loan flush the store buffers
 * key step RECALL_FLAG: the borrower looks for a recall after setting `busy`
 * key step LOAN_RECHECK: and then looks again whether the loan is still its own
 * key step ONE_RECALLER: only one thread recalls at a time
 */
#define THREADS 3
#define NOBODY THREADS

mtype = { earning, biased, revoked, borrowing };
byte thread = NOBODY;
mtype tag = earning;
bool locked, busy, recalling, buffered[THREADS];
byte inside;

inline flush(who) { if :: buffered[who] -> busy = true; buffered[who] = false :: else fi }

inline membarrier() { d_step { flush(0); flush(1); flush(2) } }

inline critical_section() { inside++; assert(inside == 1); inside-- }

inline leave_biased() { atomic { flush(_pid); busy = false } }

inline revoke() {
    tag = revoked;
#ifndef WITHOUT_MEMBARRIER
    membarrier();
#endif
    !busy
}

#define IS_MY_LOAN (thread == _pid && tag == borrowing)

inline take_up_loan() {
    buffered[_pid] = true;
#ifndef WITHOUT_RECALL_FLAG
    holds = !recalling;
#else
    holds = true;
#endif
#ifndef WITHOUT_LOAN_RECHECK
    holds = holds && IS_MY_LOAN;
#endif
    if :: holds -> atomic { flush(_pid); thread = _pid; tag = earning } :: else fi;
    leave_biased()
}

inline recall_loan() {
#ifndef WITHOUT_ONE_RECALLER
    atomic { !recalling -> recalling = true };
#else
    recalling = true;
#endif
#ifndef WITHOUT_RECALL_MEMBARRIER
    membarrier();
#endif
    !busy;
    if :: tag == borrowing -> atomic { tag = revoked; holds = true } :: else fi;
    recalling = false
}

inline enter_locked() {
    if :: IS_MY_LOAN -> take_up_loan() :: else fi;
    do
    :: atomic { holds -> holds = false }; break
    :: atomic { !holds && !locked -> locked = true }; break
    :: !holds && tag == borrowing -> recall_loan()
    od;
    if
    :: tag == biased -> revoke()
    :: tag == earning && thread == _pid -> if :: tag = biased :: skip fi
#ifndef WITHOUT_COMING_BACK
    :: tag == revoked && thread != _pid -> skip
#endif
    :: else -> atomic { thread = _pid; tag = earning }
    fi;
    critical_section();
    if :: thread == _pid && tag == earning -> tag = borrowing :: locked = false fi
}

#define IS_MINE (thread == _pid && tag == biased)

active [THREADS] proctype user() {
    bool holds;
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
    :: atomic { buffered[2] -> flush(2) }
    od
}
