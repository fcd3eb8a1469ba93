/* layout.c: the members of a frame.
 *
 * A block's slots are members of a struct, and its inner blocks share a union, since only one of
 * them is alive at a time. The compiler works out the offsets. */
#include "translate/lowering.h"

/* Compilers search anonymous members one by one, so large unions get names. */
enum { MAX_ANONYMOUS = 16 };

static void put_slot(Local *local, const char *path)
{
    Name *name = intern(local->name);
    const char *member = name->slot_in == lowering.frame
                             ? textf("%s__slot%u", name->text, ++lowering.serial)
                             : name->text;
    name->slot_in = lowering.frame;
    local->slot = textf("%s%s", path, member);
    if (local->symbol)
        put_alignment(local->node);
    put("%T %s;", local, member);
}

static void put_block(const Block *block, const char *path)
{
    for (size_t i = 0; i < block->slots.count; i++)
        put_slot(block->slots.items[i], path);
    if (block->inner.count == 1)
        put_block(block->inner.items[0], path);
    if (block->inner.count <= 1)
        return;
    bool named = block->inner.count > MAX_ANONYMOUS;
    const char *shared = named ? textf("co__shared_%u", ++lowering.serial) : "";
    put("union {");
    for (size_t i = 0; i < block->inner.count; i++) {
        const char *part = named ? textf("in_%zu", i) : "";
        put("struct {");
        put_block(block->inner.items[i], named ? textf("%s%s.%s.", path, shared, part) : path);
        put("} %s;", part);
    }
    put("} %s;", shared);
}

Code *lay_out(Frame *frame)
{
    Code *outer = divert(new_code());
    put_block(frame->outermost, "co__f->");
    frame->is_laid_out = true;
    return divert(outer);
}
