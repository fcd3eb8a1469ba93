/* names.c: makes debuggers, profilers and sanitizers see a coroutine as it was written.
 *
 * C cannot give two functions one name, nor say that a local lies in a frame. DWARF can, so this
 * edits the compiled object. It touches only local symbols' names and debug sections.
 *
 *     fib__co_step, fib__co_body     become   fib
 *     x__co_2, a shadowed local      becomes  x
 *     T *volatile x__co_at3, a view  becomes  T x, which lies where the view points
 *     co__leaf and our other locals  lose their names, and so are not listed
 *
 * Entries refer to each other by offset, so each is rewritten in the bytes that it had. */
#include "names.h"
#include "dwarf.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char mark[] = "__co_";

static bool is_number(const char *text) { return *text && !text[strspn(text, "0123456789")]; }

/* What follows the last mark in a name, or "". */
static const char *role_of(const char *name)
{
    const char *role = name + strlen(name);
    for (const char *at = name; *at && (at = strstr(at + 1, mark));)
        role = at + strlen(mark);
    return role;
}

static bool is_view(const char *role) { return starts_with(role, "at") && is_number(role + 2); }

static void cut_before(const char *role) { *(char *)(role - strlen(mark)) = '\0'; }

/* The section also holds paths, and with -g3 the text of macros. */
static bool is_identifier(const char *text) { return !strpbrk(text, " /.("); }

static void shorten_debug_names(struct section strings)
{
    for (size_t at = 0, size; at < strings.size; at += size + 1) {
        const char *name = (const char *)strings.bytes + at, *role = role_of(name);
        size = strlen(name);
        if ((listed(role, "step body") || is_number(role)) && is_identifier(name))
            cut_before(role);
    }
}

/* A compiler adds such endings as .cold to the parts that it splits off.
 *
 * The new names go after the old, which are never changed: one string may also be the tail of a
 * section's name or another symbol's. A group's signature is left alone, or two could become equal
 * and the linker drop one. */
static void shorten_symbols(struct text *object)
{
    struct section symbols = find_section(object, ".symtab"), old = find_section(object, ".strtab");
    bool *signs_group = find_signatures(object, symbols);
    struct text names = {0};
    append(&names, (const char *)old.bytes, old.size);
    Elf64_Sym *all = (void *)symbols.bytes;
    for (size_t i = 0; i < symbols.size / sizeof *all; i++) {
        if (all[i].st_info != ELF64_ST_INFO(STB_LOCAL, STT_FUNC) || all[i].st_name >= old.size)
            continue;
        const char *name = (const char *)old.bytes + all[i].st_name, *role = role_of(name);
        if (signs_group[i] || !listed(role, "step body call step.* body.* call.*"))
            continue;
        all[i].st_name = (Elf64_Word)names.size;
        append_range(&names, name, role - strlen(mark));
        append(&names, "", 1);
    }
    if (names.size > old.size)
        replace_section(object, old, &names);
    release(&names);
    free(signs_group);
}

struct editor {
    struct unit unit;
    struct text abbreviations; /* the unit's and then ours, with no zero at the end */
    struct words added;        /* ours, less their codes */
};

/* `layout` is a variable's pairs of attribute and form, each of one byte. */
static size_t code_for(struct editor *editor, const char *layout)
{
    size_t index = 0;
    while (index < editor->added.count && !equal(editor->added.items[index], layout))
        index++;
    size_t code = editor->unit.layout_count + 1 + index;
    if (index == editor->added.count) {
        add_word(&editor->added, format("%s", layout));
        append_number(&editor->abbreviations, code, 0);
        append(&editor->abbreviations, (char[]){DW_TAG_variable, false /* children */}, 2);
        append(&editor->abbreviations, layout, strlen(layout));
        append(&editor->abbreviations, (char[]){0, 0}, 2);
    }
    return code;
}

static void append_value(struct text *text, const struct unit *unit, struct attribute attribute)
{
    append(text, (const char *)unit->info.bytes + attribute.begin, attribute.end - attribute.begin);
}

static size_t count_relocations(const struct unit *unit, size_t begin, size_t end)
{
    size_t count = 0;
    while (begin < end)
        count += unit->info_relocations[begin++] != NULL;
    return count;
}

/* Makes a variable's entry hold `values`, if they fit: first its name, and last a block, which is
 * padded to fill the entry. `block` is where in `values` that block's one-byte size is. */
static bool rewrite(struct editor *editor, const struct entry *entry, const char *layout,
                    const struct text *values, size_t block)
{
    struct unit *unit = &editor->unit;
    Elf64_Rela *name = unit->info_relocations[entry->name.begin];
    struct text bytes = {0};
    append_number(&bytes, code_for(editor, layout), 0);
    size_t start = bytes.size, room = entry->end - entry->begin;
    append(&bytes, values->data, values->size);
    while (bytes.size < room)
        append(&bytes, &(char){(char)DW_OP_nop}, 1);
    size_t block_size = room - (start + block + 1);
    bool fits = bytes.size == room && block_size <= INT8_MAX &&
                count_relocations(unit, entry->begin, entry->end) == (name != NULL);
    if (fits) {
        bytes.data[start + block] = (char)block_size;
        memcpy(unit->info.bytes + entry->begin, bytes.data, room);
        if (name)
            name->r_offset = entry->begin + start;
    }
    release(&bytes);
    return fits;
}

static bool is_block(size_t form) { return form == DW_FORM_exprloc || form == DW_FORM_block1; }

/* It gives up its line and column to make room. If that fails, the user sees the pointer, under
 * a name that says so. */
static void look_through_view(struct editor *editor, const struct entry *view)
{
    const struct unit *unit = &editor->unit;
    struct entry qualifier, pointer;
    size_t form = view->location.form;
    if (!is_block(form) || !read_type(unit, view, &qualifier) ||
        qualifier.tag != DW_TAG_volatile_type || !read_type(unit, &qualifier, &pointer) ||
        pointer.tag != DW_TAG_pointer_type || pointer.type.form != DW_FORM_ref4)
        return;
    struct text values = {0};
    append_value(&values, unit, view->name);
    append_value(&values, unit, pointer.type);
    size_t block = values.size;
    append_value(&values, unit, view->location);
    append(&values, &(char){DW_OP_deref}, 1);
    const char layout[] = {
        DW_AT_name, (char)view->name.form, DW_AT_type, DW_FORM_ref4, DW_AT_location, (char)form, 0};
    const char *role = role_of(name_of_entry(unit, view));
    if (rewrite(editor, view, layout, &values, block))
        cut_before(role);
    release(&values);
}

/* Not one that has a list of locations, since tools complain of a list that nothing uses. */
static void hide(struct editor *editor, const struct entry *variable)
{
    if (variable->location.form && !is_block(variable->location.form))
        return;
    struct text values = {0};
    append_value(&values, &editor->unit, variable->name);
    append_number(&values, 0, 0);
    const char layout[] = {DW_AT_description, (char)variable->name.form, DW_AT_location,
                           DW_FORM_block1, 0};
    rewrite(editor, variable, layout, &values, values.size - 1);
    release(&values);
}

static void edit_locals(struct editor *editor)
{
    struct entry entry = {.end = editor->unit.first_entry};
    for (int depth = 0; read_entry(&editor->unit, entry.end, &entry);) {
        depth += entry.tag ? entry.has_children : -1;
        /* gdb lists a label that has no code as a variable. */
        if ((entry.tag != DW_TAG_variable && entry.tag != DW_TAG_label) || entry.has_children ||
            depth < 2)
            continue;
        const char *name = name_of_entry(&editor->unit, &entry);
        if (is_view(role_of(name)))
            look_through_view(editor, &entry);
        else if (starts_with(name, "co__") && !equal(name, "co__f"))
            hide(editor, &entry);
    }
}

static void edit_debug_information(struct text *object)
{
    struct editor editor = {0};
    if (open_unit(object, &editor.unit)) {
        append(&editor.abbreviations, (const char *)editor.unit.abbreviations.bytes,
               editor.unit.layouts_end);
        edit_locals(&editor);
        append_number(&editor.abbreviations, 0, 0);
    }
    if (editor.added.count)
        replace_section(object, editor.unit.abbreviations, &editor.abbreviations);
    close_unit(&editor.unit);
    release(&editor.abbreviations);
}

void restore_names(const char *path)
{
    struct text object = {0};
    if (path && read_object(path, &object)) {
        /* An index holds the hashes of the names, and so would no longer match them. */
        if (!has_section(&object, ".debug_names")) {
            edit_debug_information(&object);
            shorten_debug_names(find_section(&object, ".debug_str"));
            shorten_debug_names(find_section(&object, ".gnu.debuglto_.debug_str"));
        }
        shorten_symbols(&object);
        unlink(path); /* ccache may have made it a link to its own copy */
        write_file(path, &object);
    }
    release(&object);
}
