/* explain.c: sizes are given as C expressions, since only the user's compiler knows them. */
#include "translate/explain.h"
#include <string.h>

typedef VECTOR(struct translate_slot) Slots;

static void add_slot(Slots *slots, const Function *function, const char *member,
                     struct translate_slot slot)
{
    slot.size =
        textf("sizeof(((struct %s__co_frame *)0)->%s)", function->symbol->name->text, member);
    PUSH(*slots, slot);
}

static const char *label_of(const Local *local)
{
    return local->symbol && local->symbol->name ? local->symbol->name->text : "(temporary)";
}

static Slots slots_of(const Function *function)
{
    Slots slots = {0};
    unsigned line = function->declarator->token->line;
    add_slot(
        &slots, function,
        function->kind == CO_TASK || function->promise ? "co__head" : "co__sequence",
        (struct translate_slot){.name = "(header)", .reason = "every frame has one", .line = line});
    if (function->promise)
        add_slot(&slots, function, "co__promise",
                 (struct translate_slot){
                     .name = "(promise)", .reason = "its type has one", .line = line});
    else if (function->carried->kind != TY_VOID)
        add_slot(&slots, function, "co__value",
                 (struct translate_slot){
                     .name = "(value)", .reason = "its result or item", .line = line});
    for (size_t i = 0; i < function->frame->locals.count; i++) {
        const Local *local = function->frame->locals.items[i];
        if (local->home != IN_PLACE)
            add_slot(
                &slots, function, local->slot + strlen("co__f->"),
                (struct translate_slot){
                    .name = label_of(local),
                    .reason = local->reason,
                    .line = (local->symbol ? local->symbol->token : local->node->token)->line});
    }
    if (function->frame->moves_awaiters)
        add_slot(&slots, function, "co__awaiters",
                 (struct translate_slot){
                     .name = "(awaiter)", .reason = "the largest that it waits on", .line = line});
    return slots;
}

static struct translate_point explain_point(const Suspension *suspension)
{
    const char *saves = "";
    for (size_t i = 0; i < suspension->saved.count; i++)
        saves = textf("%s%s%s", saves, i ? ", " : "", label_of(suspension->saved.items[i]));
    return (struct translate_point){.what = suspension->purpose ? suspension->purpose
                                            : is_our_keyword(suspension->token)
                                                ? token_text(suspension->token)
                                            : suspension->point == 1 ? "initial_suspend"
                                                                     : "final_suspend",
                                    .saves = saves,
                                    .line = suspension->token->line};
}

static const char *entry_note(const Function *function)
{
    if (function->frame->is_inlined)
        return "co_foreach runs it in place, and allocates nothing";
    if (function->kind != CO_TASK)
        return "each call makes a frame";
    if (is_frameless(function))
        return "awaited directly, it makes a frame only if it must wait";
    return textf("each call makes a frame: %s", function->frame->needs_frame
                                                    ? function->frame->needs_frame
                                                    : "nothing in this file awaits it directly");
}

struct translate_frame explain_frame(const Function *function)
{
    const Frame *frame = function->frame;
    const Token *name = function->declarator->token;
    struct translate_point *points = NEW_ARRAY(struct translate_point, frame->points.count);
    for (size_t i = 0; i < frame->points.count; i++)
        points[i] = explain_point(frame->points.items[i]);
    Slots slots = slots_of(function);
    return (struct translate_frame){.name = name->name->text,
                                    .file = file_of(name)->path,
                                    .size = textf("sizeof(struct %s__co_frame)", name->name->text),
                                    .note = entry_note(function),
                                    .line = name->line,
                                    .slots = slots.items,
                                    .slot_count = slots.count,
                                    .points = points,
                                    .point_count = frame->points.count};
}
