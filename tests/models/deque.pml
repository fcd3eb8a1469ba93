/* A worker's deque, from deque.[ch] and fork.h: each fork is taken exactly once.
 *
 * The owner pushes, pops, and retracts a fork from under a newer one; two thieves take one or two
 * forks at a time. The owner's stores to `tail` wait in a store buffer while it goes on to load.
 *
 * key step MEMBARRIER: a thief flushes the owner's store buffer after moving `head`
 * key step OWNERS_LOOK: the owner looks at `head` after moving `tail`
 * key step THIEFS_LOOK: a thief looks at `tail` after moving `head`
 */
#define FORKS 4

short head, tail, owners_tail;
chan store_buffer = [3] of { short };
bool guard;
byte slots[FORKS], taken[FORKS], thieves_done;

inline flush() { atomic { do :: store_buffer ? tail :: empty(store_buffer) -> break od } }

inline set_tail(value) { atomic { nfull(store_buffer) -> owners_tail = value; store_buffer ! owners_tail } }

inline enter() { atomic { !guard -> guard = true } }

inline take(slot) { d_step { assert(!taken[slots[slot]]); taken[slots[slot]] = 1 } }

inline claim(count) {
    set_tail(owners_tail - count);
#ifdef WITHOUT_OWNERS_LOOK
    is_ours = true
#else
    if
    :: head <= owners_tail -> is_ours = true
    :: else ->
        enter();
        is_ours = head <= owners_tail;
        if :: !is_ours -> set_tail(owners_tail + count) :: else fi;
        flush(); /* leaving the guard is a release */
        guard = false
    fi
#endif
}

inline pop() { claim(1); if :: is_ours -> take(owners_tail) :: else fi }

/* It does not look first, and backs off from a clash without the guard. */
inline retract_quickly() {
    set_tail(owners_tail - 1);
    if :: head <= owners_tail -> take(owners_tail) :: else -> set_tail(owners_tail + 1) fi
}

active proctype owner() {
    byte pushed;
    bool is_ours;
    do
    :: pushed < FORKS -> slots[owners_tail] = pushed; pushed++; set_tail(owners_tail + 1)
    :: owners_tail > head -> pop()
    :: owners_tail > 0 -> retract_quickly()
    :: owners_tail - head >= 2 ->
        claim(2);
        if
        :: is_ours ->
            take(owners_tail);
            slots[owners_tail] = slots[owners_tail + 1];
            set_tail(owners_tail + 1)
        :: else
        fi
    :: pushed == FORKS && thieves_done == 2 && owners_tail <= head -> break
    od;
    assert(taken[0] + taken[1] + taken[2] + taken[3] == FORKS)
}

active [2] proctype thief() {
    short first, count, left;
    enter();
    first = head;
    if
    :: tail - first >= 1 -> count = 1
    :: tail - first >= 2 -> count = 2
    :: else -> goto leave
    fi;
    head = first + count;
#ifndef WITHOUT_MEMBARRIER
    flush();
#endif
#ifndef WITHOUT_THIEFS_LOOK
    left = tail - first;
    if :: left < count -> count = (left > 0 -> left : 0); head = first + count :: else fi;
#endif
    do :: count -> count--; take(first + count) :: else -> break od;
leave:
    atomic { guard = false; thieves_done++ }
}

active proctype memory() {
end:
    do :: store_buffer ? tail od
}
