/* check_body.c: refuses what lowering could not keep the meaning of.
 *
 * A region is a stretch of tokens with something to set up on the way in or to do on the way out.
 * A jump may leave one, but never enter it. A defer's own statement may not be left either. */
#include "translate/check.h"
#include "translate/report.h"
#include <string.h>

#define STACK_BOUND                                                                                \
    "setjmp _setjmp sigsetjmp __sigsetjmp _setjmpex __builtin_setjmp getcontext vfork alloca "     \
    "_alloca __builtin_alloca __builtin_alloca_with_align __builtin_alloca_with_align_and_max "    \
    "__builtin_alloca_uninitialized __builtin_apply_args"

typedef struct Region {
    const char *what;
    Token *first, *last;
} Region;

/* What holds at one place in the body. */
typedef struct Context {
    Region *region, *defer; /* the innermost of each */
    bool catches;           /* inside a co_try that is inside that defer */
    Node *openmp;
} Context;

typedef struct Jump {
    Node *node;
    Context from;
} Jump;

static Function *function;
static VECTOR(Jump) jumps;
static VECTOR(Label *) addressed;

static Region *new_region(const char *what, Token *first, Token *last)
{
    Region *region = NEW(Region);
    *region = (Region){what, first, last};
    return region;
}

static bool holds(const Region *region, const Token *token)
{
    return !region || (token >= region->first && token <= region->last);
}

static void refuse_entry(Token *from, const Region *region)
{
    if (holds(region, from))
        return;
    error_at(from,
             "this jumps into %s\nput braces round that part, so that the jump goes past it, "
             "or move the jump inside",
             region->what);
    note_at(region->first, "it starts here");
}

static void refuse_leaving_defer(Node *jump, const Token *to, const Context *context)
{
    if (!holds(context->defer, to))
        error_at(jump->token,
                 "'%s' cannot leave a co_defer\na defer must run to its end; use an "
                 "'if' to skip the rest of it",
                 token_text(jump->token));
}

static void check_suspension(Node *node, const Context *context)
{
    const char *keyword = token_text(node->token);
    if (context->defer) {
        error_at(node->token,
                 "a co_defer cannot suspend\nmove this '%s' before the end of the block", keyword);
    } else if (context->openmp) {
        error_at(node->token, "an OpenMP region cannot suspend\nmove this '%s' out of it", keyword);
    } else if (node->c) {
        error_at(node->token,
                 "cannot suspend while the variable-length '%s' is in scope\nend its "
                 "block before this '%s', give it a constant size, or use malloc",
                 node->c->symbol->name->text, keyword);
        note_at(node->c->token, "it is declared here");
    }
}

static bool is_stack_bound(Node *call)
{
    const Symbol *callee = called_function(call);
    return is_one_of(callee_name(call), STACK_BOUND) ||
           (callee && declared_attribute(callee->declarator, "returns_twice"));
}

static void check_in_coroutine(Node *node)
{
    if (node->kind == N_RETURN)
        error_at(node->token, "'return' in a coroutine\nwrite 'co_return'");
    else if (node->kind == N_NESTED_FUNCTION)
        error_at(node->token, "a coroutine cannot have a nested function\nmove it to file scope");
    else if (node->kind == N_CALL && is_stack_bound(node))
        error_at(node->token,
                 "'%s' cannot be used in a coroutine, whose C stack does not last\ncall "
                 "it from an ordinary function%s",
                 callee_name(node), strstr(callee_name(node), "alloca") ? ", or use malloc" : "");
}

static void check_node(Node *node, const Context *context)
{
    if (function->kind != CO_NONE)
        check_in_coroutine(node);
    else if (node->kind == N_SELF || node->kind == N_TRY)
        error_at(node->token, "'%s' works only in a coroutine\n%s", token_text(node->token),
                 node->kind == N_TRY ? "ordinary code reads a thrown code with co_error"
                                     : "add a co_return to make this function one");
    if (is_suspension(node))
        check_suspension(node, context);
    switch (node->kind) {
    case N_THROW:
        if (context->catches)
            break;
        /* fall through */
    case N_RETURN:
    case N_CO_RETURN: refuse_leaving_defer(node, function->body->first, context); break;
    case N_BREAK:
    case N_CONTINUE: refuse_leaving_defer(node, node->target->first, context); break;
    case N_CASE:
        if (node->target)
            refuse_entry(node->target->token, context->region);
        break;
    case N_LABEL:
        node->label->region = context->region;
        if (node->label->address_taken)
            PUSH(addressed, node->label);
        break;
    case N_GOTO:
    case N_COMPUTED_GOTO: PUSH(jumps, {node, *context}); break;
    default: break;
    }
}

static void check(Node *node, Context context);

/* The rest of `owner` after a defer, or after a variable whose cleanup we run, is a region. */
static void open_cleanups(Node *item, const Node *owner, Context *context)
{
    if (owner->kind == N_OTHER && item->kind == N_DEFER)
        error_at(item->token, "a co_defer cannot have attributes\nremove them");
    if (item->kind == N_DEFER)
        context->region = new_region("the scope of a co_defer", item->first, owner->last);
    if (item->kind != N_DECLARATION || !(item->flags & HAS_CLEANUP) || !suspends(owner))
        return;
    for (Node *each = item->a->sibling; each; each = each->sibling) {
        Node *cleanup = is_automatic(each->symbol) ? declared_attribute(each, "cleanup") : NULL;
        if (cleanup && cleanup->a) {
            each->flags |= DEFERS_CLEANUP;
            cleanup->flags |= DEFERS_CLEANUP;
            context->region =
                new_region("the scope of a variable with a cleanup", each->token, owner->last);
        }
    }
}

static Context context_of_child(const Node *node, Node *child, Context context)
{
    if (node->kind == N_DEFER) {
        context.region = context.defer = new_region("a co_defer", child->first, child->last);
        context.catches = false;
    } else if (node->kind == N_TRY && child == node->a) {
        context.catches = true;
    } else if (node->kind == N_TRY && child == node->c) {
        context.region = new_region("a co_catch", child->first, child->last);
    } else if ((node->kind == N_FOREACH || node->kind == N_SCOPE) && child == node->d) {
        context.region = new_region(node->kind == N_SCOPE ? "a co_scope" : "a co_foreach",
                                    child->first, child->last);
    }
    return context;
}

static void check(Node *node, Context context)
{
    if (node->flags & UNEVALUATED)
        return;
    if (node->flags & IN_OPENMP)
        context.openmp = node;
    check_node(node, &context);
    if (node->kind == N_NESTED_FUNCTION)
        return;
    each_child (child, node) {
        check(child, context_of_child(node, child, context));
        if (node->kind != N_DEFER)
            open_cleanups(child, node, &context);
    }
}

static void refuse_unseen_exit(const Jump *jump, const Label *label)
{
    if (label->region != jump->from.region)
        error_at(jump->node->token,
                 "this may jump to '%s', into or out of %s\nonly a plain goto can "
                 "run cleanups; keep the jump and its labels in the same scope",
                 label->name->text,
                 holds(jump->from.region, label->token) ? label->region->what
                                                        : jump->from.region->what);
}

static void check_jump(const Jump *jump, const Label *odd_one)
{
    Node *node = jump->node;
    if (node->kind == N_COMPUTED_GOTO) {
        if (addressed.count)
            refuse_unseen_exit(jump, addressed.items[0]->region == jump->from.region
                                         ? odd_one
                                         : addressed.items[0]);
    } else if (!node->label->token) {
        error_at(node->token, "label '%s' is not defined\ndefine it in this function",
                 node->label->name->text);
    } else if (node->token->kind != T_GOTO) {
        refuse_unseen_exit(jump, node->label);
    } else {
        refuse_entry(node->token, node->label->region);
        refuse_leaving_defer(node, node->label->token, &jump->from);
    }
}

void check_body(Function *checked)
{
    function = checked;
    memset(&jumps, 0, sizeof jumps);
    memset(&addressed, 0, sizeof addressed);
    if (function->kind != CO_NONE && function->declarator->type->variadic)
        error_at(function->declarator->token,
                 "a coroutine cannot be variadic\ncollect the arguments "
                 "in an ordinary function, and have it return a call of the coroutine");
    check(function->body, (Context){0});

    /* A computed goto may reach any of these, so they must all be in its region. */
    const Label *odd_one = addressed.count ? addressed.items[0] : NULL;
    for (size_t i = 1; i < addressed.count; i++)
        if (addressed.items[i]->region != addressed.items[0]->region)
            odd_one = addressed.items[i];
    for (size_t i = 0; i < jumps.count; i++)
        check_jump(&jumps.items[i], odd_one);
}
