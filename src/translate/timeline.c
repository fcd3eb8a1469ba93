/* timeline.c: keeps the lifetimes of locals as the liveness walk reports them.
 *
 * A lifetime is one interval, from first mention to last. It is widened over any loop that mentions
 * the local, to the end of the block of any defer that does, and over its whole scope if a goto can
 * go backwards there. That may keep a value too long, but never too briefly. */
#include "translate/timeline.h"
#include "translate/report.h"

Timeline timeline;

Block *open_block(void)
{
    Block *block = NEW(Block);
    *block = (Block){.outer = timeline.block,
                     .depth = timeline.block ? timeline.block->depth + 1 : 0,
                     .start = timeline.now,
                     .back_labels_before = timeline.back_labels};
    return timeline.block = block;
}

void close_block(void)
{
    Block *block = timeline.block;
    block->end = timeline.now;
    block->labels_by_end = timeline.labels;
    block->back_labels_by_end = timeline.back_labels;
    block->closed = true;
    timeline.block = block->outer;
}

Block *open_statement_block(void)
{
    Block *outer = timeline.statement_block;
    timeline.statement_block = open_block();
    return outer;
}

void close_statement_block(Block *outer)
{
    close_block();
    timeline.statement_block = outer;
}

static Local *new_local(Node *node, Type *type, Block *block)
{
    Local *local = NEW(Local);
    *local = (Local){.node = node,
                     .type = type,
                     .block = block,
                     .declared = timeline.now,
                     .first = timeline.now,
                     .loops_outside = (unsigned)timeline.loops.count,
                     .labels_before = timeline.labels,
                     .back_labels_before = timeline.back_labels};
    PUSH(timeline.frame->locals, local);
    return local;
}

Local *new_variable(Symbol *symbol, Node *node)
{
    Local *local = symbol->local = new_local(node, symbol->type, timeline.statement_block);
    local->symbol = symbol;
    local->name = symbol->name ? symbol->name->text : textf("co__%u", ++timeline.serial);
    local->type_name = symbol->is_erased ? "void *" : NULL;
    return local;
}

Local *new_temporary(Node *node, Type *type, const char *reason)
{
    Local *local = new_local(node, type, timeline.block);
    local->name = textf("co__%u", ++timeline.serial);
    local->is_used = local->is_read = local->is_modified = true;
    local->reason = reason;
    return local;
}

Local *new_result(Node *node, Type *type)
{
    Local *local = new_temporary(node, type, "part of an expression that awaits again");
    PUSH(timeline.pending, local);
    return local;
}

void keep_through(Local *local, Block *block)
{
    Block *old = local->lasts_through;
    if (!old || old->closed || block->depth < old->depth)
        local->lasts_through = block;
}

void mention(Local *local)
{
    if (!local->is_used)
        local->first = timeline.now;
    local->is_used = true;
    if (timeline.loops.count > local->loops_outside) {
        Block *loop = timeline.loops.items[local->loops_outside];
        if (loop->start < local->first)
            local->first = loop->start;
        keep_through(local, loop);
    }
    if (timeline.defer_block && (!local->symbol || local->symbol->token < timeline.defer_start))
        keep_through(local, timeline.defer_block);
    PUSH(timeline.pending, local);
}

void flush(size_t mark)
{
    while (!timeline.postponed && timeline.pending.count > mark) {
        Local *local = timeline.pending.items[--timeline.pending.count];
        if (!local->block->closed)
            local->last = timeline.now;
    }
}

Suspension *new_suspension(Token *token)
{
    Suspension *suspension = NEW(Suspension);
    *suspension = (Suspension){.point = ++timeline.now, .token = token};
    PUSH(timeline.frame->points, suspension);
    if (timeline.now == MAX_POINTS + 1)
        error_at(token, "a coroutine may have at most %d suspension points\nsplit it", MAX_POINTS);
    return suspension;
}

Block *open_loop(void)
{
    Block *outer = open_statement_block();
    PUSH(timeline.loops, timeline.block);
    return outer;
}

void close_loop(Block *outer)
{
    timeline.loops.count--;
    close_statement_block(outer);
}
