/* check_traps.c: three warnings. Each speaks only when it is sure of what it sees, since people
 * build with -Werror and a warning on correct code would stop them. */
#include "translate/check.h"
#include "translate/report.h"
#include <string.h>

enum { MAX_LOCKS = 8, MAX_LOANS = 64 };

static const struct {
    const char *calls, *instead;
} blocking[] = {
    {"sleep usleep nanosleep clock_nanosleep thrd_sleep pause", "await co_sleep instead"},
    {"getaddrinfo gethostbyname gethostbyname2 gethostbyaddr",
     "co_connect looks names up without blocking"},
    {"pthread_cond_wait pthread_cond_timedwait pthread_barrier_wait sem_wait sem_timedwait "
     "cnd_wait",
     "await one of cawait's own locks or channels instead"},
    {"system wait sigwait getchar scanf", "await cawait's own wait for it, or move it to a thread"},
};

/* The locks that are held on every path to a place. */
typedef struct Held {
    Node *calls[MAX_LOCKS];
    size_t count;
    bool unreachable;
} Held;

static Function *function;

static void check_blocking_call(Node *call)
{
    const Symbol *callee = called_function(call);
    if (!callee || !callee->token->in_system_header)
        return;
    for (size_t i = 0; i < COUNT_OF(blocking); i++)
        if (is_one_of(callee->name->text, blocking[i].calls))
            warning_at(TRANSLATE_WARN_BLOCKING, call->token,
                       "'%s' blocks the thread, and with it every other job there\n%s",
                       callee->name->text, blocking[i].instead);
}

static Held on_both_paths(const Held *a, const Held *b)
{
    if (a->unreachable || b->unreachable)
        return a->unreachable ? *b : *a;
    Held both = {0};
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b->count; j++)
            if (a->calls[i] == b->calls[j])
                both.calls[both.count++] = a->calls[i];
    return both;
}

static bool same_first_argument(const Node *a, const Node *b)
{
    const Node *x = a->a->sibling, *y = b->a->sibling;
    if (!x || !y || x->last - x->first != y->last - y->first)
        return false;
    for (const Token *s = x->first, *t = y->first; s <= x->last; s++, t++)
        if (s->size != t->size || memcmp(s->text, t->text, s->size) != 0)
            return false;
    return true;
}

/* An unlock that we cannot match with its lock may release any of them. */
static void track_call(Node *call, Held *held)
{
    const char *name = callee_name(call);
    if (is_one_of(name, "pthread_mutex_lock pthread_rwlock_rdlock pthread_rwlock_wrlock "
                        "pthread_spin_lock mtx_lock")) {
        if (held->count < MAX_LOCKS)
            held->calls[held->count++] = call;
    } else if (strcasestr(name, "unlock") || strcasestr(name, "release")) {
        size_t i = held->count;
        while (i && !same_first_argument(held->calls[i - 1], call))
            i--;
        if (i)
            held->calls[i - 1] = held->calls[held->count - 1];
        held->count = i ? held->count - 1 : 0;
    }
}

static void track(Node *node, Held *held);

static void track_block(Node *block, Held *held)
{
    each_child (item, block)
        if (item->kind != N_DEFER)
            track(item, held);
    each_child (item, block) {
        if (item->kind == N_DEFER)
            track(item->d, held);
        else if (item->kind == N_DECLARATION && item->flags & HAS_CLEANUP)
            held->count = 0; /* it may be a lock's guard */
    }
}

static void track_alternatives(Node *test, Node *yes, Node *no, Held *held)
{
    track(test, held);
    Held other = *held;
    track(yes, held);
    track(no, &other);
    *held = on_both_paths(held, &other);
}

static void track_children(Node *node, Held *held)
{
    Held before = *held;
    each_child (child, node)
        track(child, held);
    if (is_loop(node) || node->kind == N_SWITCH || node->kind == N_TRY)
        *held = held->unreachable ? (Held){0} : on_both_paths(held, &before);
}

static void track(Node *node, Held *held)
{
    if (!node || node->flags & UNEVALUATED)
        return;
    if (node->kind == N_BLOCK)
        track_block(node, held);
    else if (node->kind == N_IF || node->kind == N_CONDITIONAL)
        track_alternatives(node->a, node->b, node->c, held);
    else if (node->kind == N_LOGICAL)
        track_alternatives(node->a, node->b, NULL, held);
    else
        track_children(node, held);

    switch (node->kind) {
    case N_CALL:
        check_blocking_call(node);
        track_call(node, held);
        break;
    case N_AWAIT:
        /* An awaiter that is given the lock may release it, as a condition variable does. */
        if (held->count && !held->unreachable &&
            !(bare(node->a)->kind == N_CALL &&
              same_first_argument(held->calls[held->count - 1], bare(node->a)))) {
            warning_at(
                TRANSLATE_WARN_LOCK, node->token,
                "the lock taken by '%s' on line %u is held across this await\nanother job on "
                "this thread could deadlock on it; unlock first, or use a co_mutex",
                callee_name(held->calls[0]), held->calls[0]->token->line);
            held->count = 0;
        }
        break;
    case N_LABEL:
    case N_CASE: *held = (Held){0}; break;
    case N_GOTO:
    case N_BREAK:
    case N_CONTINUE:
    case N_CO_RETURN:
    case N_THROW: held->unreachable = true; break;
    default: break;
    }
}

/* A local's address, given to the task of a job that nobody has waited for since. */
typedef struct Loan {
    Node *address;
    Symbol *variable;
} Loan;

static Loan loans[MAX_LOANS];
static size_t loan_count;
static const Token *last_wait;

static Symbol *lent_variable(Node *argument)
{
    Node *place = bare(argument);
    while (place->kind == N_CAST)
        place = bare(place->a);
    if (place->kind == N_ADDRESS)
        place = bare(place->a);
    else if (place->type->kind != TY_ARRAY)
        return NULL;
    while ((place->kind == N_MEMBER && place->token[-1].kind == '.') ||
           (place->kind == N_INDEX && place->a->type->kind == TY_ARRAY))
        place = bare(place->a);
    return place->kind == N_NAME && place->symbol && is_automatic(place->symbol) ? place->symbol
                                                                                 : NULL;
}

static void note_loans(Node *call, const Node *job)
{
    for (Node *argument = call->a->sibling; argument; argument = argument->sibling) {
        Symbol *variable = lent_variable(argument);
        if (variable && variable->token < job->first && loan_count < MAX_LOANS)
            loans[loan_count++] = (Loan){argument, variable};
    }
}

static bool is_given_a_job(const Node *call)
{
    for (const Node *argument = call->a->sibling; argument; argument = argument->sibling) {
        const Type *type = argument->type;
        if (coroutine_kind(type) == CO_JOB || (type->base && coroutine_kind(type->base) == CO_JOB))
            return true;
    }
    return false;
}

static bool is_wait(Node *node)
{
    const char *name = callee_name(node);
    if (node->kind == N_CALL && strncmp(name, "co_", 3) != 0 && strncmp(name, "__", 2) != 0)
        return is_given_a_job(node);
    return is_suspension(node) || (!strncmp(name, "co_", 3) &&
                                   (strstr(name, "run") || strstr(name, "wait") ||
                                    strstr(name, "step") || strstr(name, "pool_free")) &&
                                   !coroutine_kind(node->type) && node->type->kind != TY_RECORD);
}

/* Settles the loans of variables that were declared in `node`, or that a loop goes on to wait for.
 */
static void close_loans(const Node *node)
{
    size_t kept = 0;
    for (size_t i = 0; i < loan_count; i++) {
        Loan loan = loans[i];
        if (loan.variable->token >= node->first || node == function->body)
            warning_at(TRANSLATE_WARN_DANGLING, loan.address->first,
                       "the address of '%s' is lent to a job that may outlive it\nawait the job, "
                       "spawn it in a co_scope, or pass it a copy",
                       loan.variable->name->text);
        else if (!is_loop(node) || !last_wait || last_wait < node->first)
            loans[kept++] = loan;
    }
    loan_count = kept;
}

static void find_loans(Node *node, const Node *job)
{
    if (node->flags & UNEVALUATED)
        return;
    if (!job && coroutine_kind(node->type) == CO_JOB && node->kind != N_DECLARATOR)
        job = node;
    if (job && node->kind == N_CALL && coroutine_kind(node->type) == CO_TASK)
        note_loans(node, job);
    each_child (child, node)
        find_loans(child, job);
    if (is_wait(node)) {
        last_wait = node->first;
        loan_count = 0;
    }
    if (node->kind == N_BLOCK || is_loop(node))
        close_loans(node);
}

void check_traps(Function *checked)
{
    function = checked;
    if (function->kind != CO_NONE && function->kind != CO_GENERATOR)
        track(function->body, &(Held){0});
    loan_count = 0;
    last_wait = NULL;
    find_loans(function->body, NULL);
}
