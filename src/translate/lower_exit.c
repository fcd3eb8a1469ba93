/* lower_exit.c: defers, and every jump that must run them.
 *
 *     co_defer f();          if (0) { co__defer_1: f(); switch (co__exit) { case 2: goto done; ...
 * } }
 *     ...              =>    ...
 *     goto done;             { co__exit = 2; goto co__defer_1; }
 *
 * Each cleanup is written once, where it stands, so its names mean what they meant. A jump records
 * where it is going and enters the innermost one; each passes control to the next one out, or to
 * the target. Returns, throws and co_destroy are all such jumps. */
#include "translate/lowering.h"
#include <string.h>

typedef struct Cleanup {
    unsigned serial;
    const char *exit;
    Token *first, *last; /* where it is in force */
    Code *tail;
    VECTOR(Target *) stops; /* the targets just outside it */
    size_t lowest;          /* the depth of the outermost target of a jump through it */
    /* If it is a co_scope's own, the wait for the jobs comes first, except on these exits. */
    Local *scope;
    Code *stays_in_scope;
    size_t scope_depth;
} Cleanup;

typedef struct Unfinished {
    Cleanup *cleanup;
    Target *handler;
} Unfinished;

static struct {
    VECTOR(Cleanup *) cleanups;
    VECTOR(Unfinished) unfinished; /* those whose statements are being lowered */
    size_t levels;
    VECTOR(Local *) scopes; /* the state of each enclosing co_scope */
    size_t scope_depth;     /* the cleanups outside the innermost */
} state;

void exits_begin(void) { memset(&state, 0, sizeof state); }

size_t cleanup_depth(void) { return state.cleanups.count; }

/* A cleanup's statement may have jumps of its own, so each level of them has its own variables.
 * A co_scope suspends in the middle of a jump, so with one the outermost are in the frame. */
static const char *variable(const char *name)
{
    size_t level = state.unfinished.count;
    if (level > state.levels)
        state.levels = level;
    if (level)
        return textf("%s_%zu", name, level);
    return lowering.frame->has_scope ? textf("co__f->%s", name) : name;
}

const char *thrown_variable(void) { return variable("co__thrown"); }

const char *cleanup_exit_variable(void) { return TOP(state.unfinished).cleanup->exit; }

Code *exit_variables(bool in_frame)
{
    if (in_frame)
        return lowering.frame->has_scope ? code_of("int co__exit; struct co__thrown co__thrown;")
                                         : NULL;
    Code *code = new_code();
    for (size_t level = lowering.frame->has_scope; level <= state.levels; level++) {
        const char *suffix = level ? textf("_%zu", level) : "";
        put_into(code, "int co__exit%s = 0; struct co__thrown co__thrown%s = {0, 0};", suffix,
                 suffix);
    }
    return code;
}

Target *new_target(const char *name)
{
    Target *target = NEW(Target);
    target->exit = ++lowering.serial;
    target->label = textf("co__%s_%u", name, target->exit);
    target->depth = cleanup_depth();
    return target;
}

void put_target(Target *target)
{
    if (target && target->is_used)
        put("%s:;", target->label);
}

static const char *entry_of(const Cleanup *cleanup)
{
    return textf("co__%s_%u", cleanup->scope ? "join" : "defer", cleanup->serial);
}

/* Tells the cleanups between here and the target that a jump to it will pass through them. */
static void route_to(Target *target)
{
    Cleanup *innermost = TOP(state.cleanups), *outermost = state.cleanups.items[target->depth];
    target->is_used = true;
    if (target->depth < innermost->lowest)
        innermost->lowest = target->depth;
    if (target->listed_in == outermost)
        return;
    target->listed_in = outermost;
    PUSH(outermost->stops, target);
}

void put_jump(Target *target)
{
    target->is_used = true;
    if (target->depth == cleanup_depth()) {
        put("goto %s;", target->label);
        return;
    }
    route_to(target);
    for (size_t i = target->depth; state.scopes.count && i < cleanup_depth(); i++) {
        Cleanup *crossed = state.cleanups.items[i];
        if (crossed->scope && target->depth > crossed->scope_depth)
            put_into(crossed->stays_in_scope, " && %s != %u", crossed->exit, target->exit);
    }
    put("{ %s = %u; goto %s; }", variable("co__exit"), target->exit, entry_of(TOP(state.cleanups)));
}

static size_t depth_at(const Token *token)
{
    size_t low = 0, high = cleanup_depth();
    while (low < high) {
        size_t middle = (low + high) / 2;
        const Cleanup *cleanup = state.cleanups.items[middle];
        if (token >= cleanup->first && token <= cleanup->last)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool put_goto(Label *label)
{
    size_t depth = depth_at(label->token);
    if (depth == cleanup_depth())
        return false;
    if (!label->target) {
        label->target = new_target("goto");
        label->target->label = label->name->text;
        label->target->depth = depth;
    }
    put_jump(label->target);
    return true;
}

void put_rethrow(void)
{
    if (lowering.handler)
        put_jump(lowering.handler);
    else
        put("co__fatal_thrown(%s.code, %s.at);", thrown_variable(), thrown_variable());
}

void put_throw(Code *code)
{
    put("{ %h(&%s, %c, %s);", "throw", thrown_variable(), code,
        quoted_file_name(lowering.at, textf(":%u", lowering.at->line)));
    put_rethrow();
    put("}");
}

void begin_cleanup(void)
{
    Cleanup *cleanup = NEW(Cleanup);
    *cleanup =
        (Cleanup){.serial = ++lowering.serial, .exit = variable("co__exit"), .lowest = SIZE_MAX};
    PUSH(state.unfinished, {cleanup, lowering.handler});
    lowering.handler = NULL;
    put("if (0) { co__defer_%u:;", cleanup->serial);
}

static void put_join(Cleanup *cleanup, Suspension *join)
{
    Local *scope = cleanup->scope = TOP(state.scopes);
    cleanup->scope_depth = state.scope_depth;
    const char *thrown = thrown_variable();
    put("%s:; if (co__f->co__head.status == CO__UNWINDING) co__scope_abandon(&%v); else if (1",
        entry_of(cleanup), scope);
    cleanup->stays_in_scope = put_gap();
    put(") {");
    put_wait(
        &(Wait){.awaiter = intern("co_scope_wait")->awaiter,
                .suspension = join,
                .operand = code_of("co__scope_wait(&%v, %s.code, %s.at)", scope, thrown, thrown),
                .result = textf("%s.code", thrown),
                .result_type = &int_type});
    put("if (%s.code) { %s.at = %v.thrown_at; %s = %u; } }", thrown, thrown, scope, cleanup->exit,
        lowering.handler->exit);
    route_to(lowering.handler);
    put("goto co__defer_%u;", cleanup->serial);
}

void end_cleanup(Token *first, Token *last, Suspension *join)
{
    Unfinished unfinished = state.unfinished.items[--state.unfinished.count];
    Cleanup *cleanup = unfinished.cleanup;
    lowering.handler = unfinished.handler;
    cleanup->first = first;
    cleanup->last = last;
    cleanup->tail = put_gap();
    PUSH(state.cleanups, cleanup);
    if (join)
        put_join(cleanup, join);
    put("}");
}

static void pop_cleanup(void)
{
    Cleanup *cleanup = state.cleanups.items[--state.cleanups.count];
    Cleanup *next = cleanup->lowest < cleanup_depth() ? TOP(state.cleanups) : NULL;
    size_t count = cleanup->stops.count;
    const char *otherwise = NULL;
    if (next) {
        next->lowest = cleanup->lowest < next->lowest ? cleanup->lowest : next->lowest;
        bool has_joined = cleanup->scope && cleanup->scope == next->scope;
        otherwise = has_joined ? textf("co__defer_%u", next->serial) : entry_of(next);
    } else if (count) {
        otherwise = cleanup->stops.items[--count]->label;
    }
    for (size_t i = 0; i < count; i++)
        put_into(cleanup->tail, "if (%s == %u) goto %s;", cleanup->exit,
                 cleanup->stops.items[i]->exit, cleanup->stops.items[i]->label);
    if (otherwise)
        put_into(cleanup->tail, "goto %s;", otherwise);
    else
        put_into(cleanup->tail, "__builtin_unreachable();");
}

Target *close_cleanups(size_t depth, bool reachable)
{
    Target *end = NULL;
    if (reachable && cleanup_depth() > depth) {
        end = new_target("end");
        end->depth = depth;
        put_jump(end);
    }
    while (cleanup_depth() > depth)
        pop_cleanup();
    return end;
}

void put_scopes_paused(void)
{
    for (size_t i = state.scopes.count; i-- > 0;)
        put("co__scope_pause(&%v);", state.scopes.items[i]);
}

void put_scopes_continued(void)
{
    for (size_t i = 0; i < state.scopes.count; i++)
        put("co__scope_continue(&%v);", state.scopes.items[i]);
}

void lower_scope(Node *node)
{
    Local *scope = node->site->holder, *name = node->symbol->local;
    size_t outer_depth = state.scope_depth, depth = cleanup_depth();
    PUSH(state.scopes, scope);
    state.scope_depth = depth;
    put("{ { co__scope_open(&%v);", scope);
    begin_cleanup();
    end_cleanup(node->d->first, node->d->last, node->site->suspension);
    put(name->home == IN_FRAME ? "%v = &%v;" : "struct co_scope_state *%v = &%v;", name, scope);
    put_view(name);
    put("{"); /* the user's block may have to start with __label__ or a pragma */
    Target *end = close_cleanups(depth, put_items(node->d, NULL, NULL));
    put("} }");
    put_target(end);
    put("}");
    state.scopes.count--;
    state.scope_depth = outer_depth;
}
