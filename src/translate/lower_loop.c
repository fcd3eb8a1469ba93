/* lower_loop.c: loops whose headers suspend, and co_foreach.
 *
 *     for (a; co_await b; c) d      =>      { a; for (; 1;) { <await b>; if (!b) break; d; c; } }
 */
#include "translate/lowering.h"

static void open_targets(Node *loop)
{
    site_of(loop)->breaks = new_target("break");
    loop->site->continues = new_target("continue");
}

static void put_body(Node *loop)
{
    Code *opening = put_gap();
    put("%n", loop->d);
    lowering.at = loop->d->last;
    if (loop->site->continues->is_used) {
        put_into(opening, "{");
        put_target(loop->site->continues);
        put("}");
    }
}

static void put_condition(Node *condition)
{
    if (!condition)
        return;
    lowering.at = condition->first;
    put("{");
    put_prelude(condition);
    say("if (%n) {} else", condition);
    put("break; }");
}

static void put_rebuilt_loop(Node *loop)
{
    loop->site->is_rebuilt = loop->kind != N_WHILE;
    put_directives(loop->first, loop->first);
    say("for (; 1;)");
    put("{");
    /* The loop's own block is what a compound literal in its header lasts for. */
    if (loop->kind != N_DO)
        put_condition(loop->b);
    put_body(loop);
    if (loop->kind == N_DO)
        put_condition(loop->b);
    if (loop->c) {
        lowering.at = loop->c->first;
        put_expression_statement(loop->c);
    }
    put("}");
}

static void put_kept_loop(Node *loop, bool init_is_done)
{
    if (init_is_done) {
        put_token(loop->first);
        say("(;");
        copy_range(loop, loop->a->last + 1, loop->d->first - 1, KEEP_ALL);
    } else if (loop->a && loop->a->kind == N_DECLARATION) {
        copy_range(loop, loop->first, loop->a->first - 1, KEEP_ALL);
        lower_declaration(loop->a, loop->last);
        copy_range(loop, loop->a->last + 1, loop->d->first - 1, KEEP_ALL);
    } else {
        copy_range(loop, loop->first, loop->d->first - 1, KEEP_ALL);
    }
    put_body(loop);
    copy_range(loop, loop->d->last + 1, loop->last, KEEP_ALL);
}

void lower_loop(Node *loop)
{
    Node *init = loop->a;
    bool rebuilds = suspends(loop->b) || suspends(loop->c);
    bool moves_init = init && (rebuilds || suspends(init) ||
                               (init->kind == N_DECLARATION && must_be_split(init)));
    size_t depth = cleanup_depth();
    Code *opening = put_gap();
    if (moves_init && init->kind == N_DECLARATION)
        lower_declaration(init, loop->last);
    else if (moves_init)
        put_node(init);
    open_targets(loop);
    lowering.at = loop->first;
    rebuilds ? put_rebuilt_loop(loop) : put_kept_loop(loop, moves_init);

    lowering.at = loop->last;
    if (moves_init || loop->site->breaks->is_used) {
        put_target(loop->site->breaks);
        Target *end = close_cleanups(depth, true);
        put("}");
        put_target(end);
        put(end ? "}" : "");
        lowering.at = loop->first;
        put_into(opening, end ? "{ {" : "{");
    }
}

/* The generator's frame is a local of ours, unless it is large, and its step is inlined: the
 * compiler can then keep the whole of it in registers. */
static void put_inlined_start(Node *loop)
{
    Site *site = loop->site;
    Node *call = bare(loop->b);
    const char *name = site->inlined->symbol->name->text;
    if (site->holder->home != IN_FRAME)
        put("%T %v;", site->holder, site->holder);
    put("(void)%n; %v = ", call->a, site->value);
    put("%s__co_in", name); /* clang would object to this static name in an inline function */
    say("(%v%s", site->holder, call->a->sibling ? ", " : "");
    copy_range(call, call->a->last + 2, call->last, KEEP_ALL);
    put(";");
    begin_cleanup();
    put("%s__co_end(%v);", name, site->value);
}

static void put_start(Node *loop)
{
    put_take_over(loop->b);
    put("%v = (void *)co__child;", loop->site->value);
    begin_cleanup();
    if (loop->site->handover)
        put_handover(loop->site->handover, loop->site->value);
    put("co__drop((struct co__frame *)%v);", loop->site->value);
}

/* Leaves the loop at the end of the sequence, and otherwise returns where the item is. */
static Code *put_advance(Node *loop)
{
    Local *sequence = loop->site->value;
    Code *holder = code_of("%v->leaf", sequence);
    if (loop->awaiter) {
        put("_Bool co__more;");
        put_wait(&(Wait){.awaiter = loop->awaiter,
                         .suspension = loop->site->suspension,
                         .operand = code_of("co__stream_next(%v, 0, 0, 0)", sequence),
                         .result = "co__more",
                         .result_type = &bool_type});
        put("if (!co__more) {");
    } else if (loop->site->inlined) {
        holder = code_of("(struct co__sequence *)%v", sequence);
        put("if (!%s__co_next(%v)) {", loop->site->inlined->symbol->name->text, sequence);
    } else {
        holder = code_of("co__holder");
        put("struct co__sequence *co__holder = co__generator_advance(%v); if (!co__holder) {",
            sequence);
    }
    put("if (co__failure((struct co__frame *)%v, &%s))", sequence, thrown_variable());
    put_rethrow();
    put("break; }");
    return holder;
}

void lower_foreach(Node *loop)
{
    Site *site = loop->site;
    size_t depth = cleanup_depth();
    put_directives(loop->first, loop->first);
    put("{ {");
    put_prelude(loop->b);
    if (site->value->home != IN_FRAME)
        put("%T %v;", site->value, site->value);
    site->inlined ? put_inlined_start(loop) : put_start(loop);
    end_cleanup(loop->b->last + 1, loop->last, NULL);
    open_targets(loop);

    put("for (;;) { {");
    Code *holder = put_advance(loop);
    const char *item = lift_value_type(carried_type(loop->b->type), loop->b, "(**(%n))(0)");
    lower_given_variable(
        loop->a,
        site->inlined ? said("%v->co__value", site->value)
                      : said("*(%s *)co__item_slot(%c, __alignof__(%s))", item, holder, item),
        loop->last);
    put("%n", loop->d);
    lowering.at = loop->last;
    Target *next = close_cleanups(depth + 1, true);
    put("}");
    put_target(next);
    put_target(site->continues);
    put("}");
    put_target(site->breaks);
    Target *end = close_cleanups(depth, true);
    put("}");
    put_target(end);
    put("}");
}
