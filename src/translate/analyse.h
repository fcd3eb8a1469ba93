/* analyse.h: what must outlive each suspension, and where it is kept.
 *
 * Time is counted in suspensions, in the order that they are written: suspension k is point k of
 * the coroutine, and takes the time from k - 1 to k. Point 0 is the start. */
#ifndef CO_TRANSLATE_ANALYSE_H
#define CO_TRANSLATE_ANALYSE_H

#include "translate/translate.h"
#include "translate/tree.h"

enum { MAX_POINTS = 65535 };

typedef enum Home {
    IN_PLACE, /* an ordinary C local */
    SAVED,    /* a C local, copied to its slot at each suspension that it is live across */
    IN_FRAME, /* only ever in its slot */
} Home;

/* A block, a loop, or a full expression that suspends. Siblings share their frame space. */
typedef struct Block {
    struct Block *outer;
    unsigned depth, start, end;
    unsigned back_labels_before, labels_by_end, back_labels_by_end;
    bool closed;
    Token *scope; /* the co_scope whose block it is: it ends in a suspension */
    VECTOR(struct Local *) slots;
    VECTOR(struct Block *) inner; /* those with slots somewhere inside */
} Block;

/* An automatic variable, a compound literal, or a value that lowering must keep. */
typedef struct Local {
    Symbol *symbol; /* null for the others */
    Node *node;     /* its declarator, or the expression whose value it holds */
    Type *type;
    Block *block;
    const char *name;
    const char *type_name; /* C for its type, once known */
    const char *slot;      /* an lvalue, once the frame is laid out */
    const char *reason;    /* why it has one */
    Home home;

    unsigned declared, first, last; /* it is live across point k if first < k <= last */
    unsigned loops_outside, labels_before, back_labels_before;
    Block *lasts_through;    /* the loop or defer that keeps it live longest */
    struct Suspension *join; /* as in Site, for a variable with a cleanup */
    bool is_used, is_read, is_modified, escapes, is_initializing;
    bool is_constant; /* it becomes static, and so needs no slot */
} Local;

typedef struct Suspension {
    unsigned point;
    Token *token;
    const char *awaiter; /* its type's name, if it waits on one; known once it is lowered */
    const char *purpose; /* if its token does not say */
    VECTOR(Local *) saved;
} Suspension;

/* What is kept for one node. */
typedef struct Site {
    Suspension *suspension; /* for a defer in a co_scope: the join that precedes it */
    Suspension *handover;   /* where a co_foreach has co_destroy end its sequence */
    Local *value;           /* its value, condition, object or sequence */
    Local *holder;          /* its temporary awaiter, inlined generator or scope state */
    Function *inlined;      /* the generator that a co_foreach runs in place */
    struct Target *breaks, *continues;
    bool is_rebuilt; /* a loop whose continue has code to run first */
} Site;

typedef struct Frame {
    Block *outermost;
    VECTOR(Local *) locals;
    VECTOR(Suspension *) points;
    size_t weight;     /* tokens, with what is inlined */
    bool has_one_body; /* labels or assembly that a copy would break */
    bool has_label_addresses, has_scope, has_varying_parameter, uses_self, delegates, is_inlined;
    bool moves_awaiters;
    bool is_laid_out;
    const char *needs_frame; /* why it cannot start without one, or null */
} Frame;

/* liveness.c: finds each local's lifetime, and whether its address gets out. */
void find_lifetimes(Function *function, const struct translate_options *options);

/* storage.c: gives each local a home, and each suspension its list to save. */
void choose_storage(Function *function, const struct translate_options *options);

/* Bodies up to this weight are worth having twice. */
enum { INLINE_WEIGHT = 1500 };
/* A body with more points is compiled for size, or its build time would grow faster than it does.
 */
enum { MAX_INLINED_POINTS = 64 };

static inline bool is_large(const Frame *frame) { return frame->points.count > MAX_INLINED_POINTS; }

static inline Site *site_of(Node *node)
{
    return node->site ? node->site : (node->site = NEW(Site));
}

static inline bool is_owned(const Symbol *parameter)
{
    CoroutineKind kind = coroutine_kind(parameter->type);
    return kind != CO_NONE && kind != CO_JOB;
}

#endif
