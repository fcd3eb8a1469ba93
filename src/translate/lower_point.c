/* lower_point.c: the two halves of a suspension point.
 *
 *         co__f->n = n; ...; return ...;
 *     co__resume_1:
 *         n = co__f->n; if (<being destroyed>) <run the defers>;
 *
 * The next step jumps to the label from the top of the function, into the user's own blocks. */
#include "translate/lowering.h"

static bool may_be_unset(const Local *local)
{
    return local->symbol && local->node && local->node->kind == N_DECLARATOR && !local->node->a &&
           !local->symbol->is_parameter;
}

void put_copy(const Local *local, bool to_frame)
{
    const char *to = to_frame ? local->slot : local->name,
               *from = to_frame ? local->name : local->slot;
    /* Reading an unset variable draws a warning from clang, and reading any bool that a goto left
     * unset is an error to UBSan. Copying their bytes is neither. */
    bool as_bytes =
        (may_be_unset(local) && to_frame) ||
        (local->type->kind == TY_NUMBER && are_compatible(local->type, &bool_type) != NO);
    put_move(to, from, as_bytes ? &unknown_type : value_type(local->type));
}

static bool never_changes(const Local *local)
{
    return local->symbol && local->symbol->is_parameter && !local->is_modified;
}

static void put_frame_on_demand(const Suspension *suspension, Code *otherwise)
{
    put("if (!co__f) { co__f = co__new_frame_outlined(&%s__co_type, sizeof *co__f, "
        "__alignof__(*co__f));",
        lowering.name);
    put("if (__builtin_expect(!co__f, 0)) {%c", otherwise);
    put_throw(code_of("-CO__ENOMEM"));
    put("}");
    for (size_t i = 0; i < suspension->saved.count; i++)
        if (never_changes(suspension->saved.items[i]))
            put_copy(suspension->saved.items[i], true);
    put("}");
}

static void put_changed_variables(const Suspension *suspension)
{
    bool unset = false;
    for (size_t i = 0; i < suspension->saved.count; i++)
        unset |= may_be_unset(suspension->saved.items[i]);
    /* gcc 12 warns even in a system header once the code is inlined into the user's. */
    if (unset && lowering.options->optimize)
        put_ignored_warnings("-Wmaybe-uninitialized -Wuninitialized", NULL);
    for (size_t i = 0; i < suspension->saved.count; i++)
        if (!never_changes(suspension->saved.items[i]))
            put_copy(suspension->saved.items[i], true);
    if (unset && lowering.options->optimize)
        put_directive("#pragma GCC diagnostic pop");
}

void put_save(const Suspension *suspension, Code *otherwise)
{
    if (lowering.frameless)
        put_frame_on_demand(suspension, otherwise);
    put_changed_variables(suspension);
    put_leaving();
}

void put_leave(const char *leaf)
{
    if (!lowering.frameless) {
        put("return %s;", leaf ? leaf : "co__pending_leaf()");
        return;
    }
    if (leaf)
        put("co__out.co__pending = co__stop(co__is_step, &co__f->co__head, %s);", leaf);
    else
        put("co__out.co__pending = co__is_step ? co__pending_leaf() : &co__f->co__head;");
    put("return co__out;");
}

void put_let_go(void) { put(lowering.frameless ? "return co__out;" : "return 0;"); }

void put_restore(const Suspension *suspension)
{
    for (size_t i = 0; i < suspension->saved.count; i++)
        put_copy(suspension->saved.items[i], false);
    put_resumed();
}

static void put_resume_label(const Suspension *suspension)
{
    put("co__resume_%u:;", suspension->point);
    put_restore(suspension);
}

void put_handover(const Suspension *suspension, Local *child)
{
    const char *exit = cleanup_exit_variable();
    put("if (%s == %u) {", exit, lowering.unwound->exit);
    put_changed_variables(suspension);
    put("co__await_child(&co__f->co__head, %u, (struct co__frame *)%v);", suspension->point, child);
    put_leave("&co__f->co__head");
    put_resume_label(suspension);
    put("%s = %u; } else", exit, lowering.unwound->exit);
}

void put_resumption(const Suspension *suspension, Code *abandon)
{
    put_resume_label(suspension);
    lowering.unwinds |= abandon || cleanup_depth();

    Code *outer = divert(new_code());
    put("if (__builtin_expect(co__f->co__head.status == CO__UNWINDING, 0)) {%c", abandon);
    put_jump(lowering.unwound);
    put("}");
    put_choice(&lowering.unwinds, divert(outer), NULL);
}
