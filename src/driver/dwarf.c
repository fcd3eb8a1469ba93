/* dwarf.c: walks .debug_info. An entry is a code, which picks an abbreviation, and then the values
 * of the attributes that the abbreviation lists. */
#include "dwarf.h"

#include <stdlib.h>
#include <string.h>

enum {
    DW_FORM_strp = 0x0e,
    DW_FORM_implicit_const = 0x21,
    DW_FORM_strx1 = 0x25,
    DW_FORM_strx4 = 0x28,
    DW_UT_compile = 1,
    OFFSET_SIZE = 4,
    STRING_OFFSETS_HEADER = 8
};

#define IS_DWARF_64 0xffffffffU /* in place of a size */

/* How each form's value is stored. A digit is its size, G is 16 bytes, n a LEB128 number and s a
 * string. The rest are blocks, after a length of one (B), two (H) or four (W) bytes or in LEB128
 * (N). */
static const char storage[] = "?8?HW248" /* 0x00: addr, block2, block4, data2 to data8 */
                              "sNB11n4n" /* 0x08: string, block, block1, data1, flag, ... */
                              "41248n?4" /* 0x10: ref_addr, ref1 to ref_udata, sec_offset */
                              "N0nn44G4" /* 0x18: exprloc, flag_present, strx, addrx, ... */
                              "80nn8123" /* 0x20: ref_sig8, implicit_const, loclistx, ... */
                              "41234";   /* 0x28: strx4, addrx1 to addrx4 */

struct cursor {
    struct section section;
    size_t at; /* past the section's size once a read has failed */
};

static size_t take_fixed(struct cursor *cursor, size_t size)
{
    size_t value = 0;
    for (size_t i = 0; i < size; i++, cursor->at++)
        if (cursor->at < cursor->section.size)
            value |= (size_t)cursor->section.bytes[cursor->at] << 8 * i;
    return value;
}

static size_t take_number(struct cursor *cursor)
{
    size_t value = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80; shift += 7) {
        byte = take_fixed(cursor, 1);
        value |= shift < 64 ? (byte & 0x7f) << shift : 0;
    }
    return value;
}

void append_number(struct text *text, size_t number, size_t size)
{
    for (size_t written = 1, more = 0x80; more; written++, number >>= 7) {
        more = number > 0x7f || written < size ? 0x80 : 0;
        append(text, &(char){(char)((number & 0x7f) | more)}, 1);
    }
}

static bool skip_value(struct cursor *cursor, size_t form)
{
    int how = form < strlen(storage) ? storage[form] : '?';
    size_t size = 0;
    switch (how) {
    case '?': return false;
    case 'n': take_number(cursor); break;
    case 's':
        while (take_fixed(cursor, 1))
            continue;
        break;
    case 'B': size = take_fixed(cursor, 1); break;
    case 'H': size = take_fixed(cursor, 2); break;
    case 'W': size = take_fixed(cursor, 4); break;
    case 'N': size = take_number(cursor); break;
    case 'G': size = 16; break;
    default: size = (size_t)(how - '0');
    }
    cursor->at += size;
    return size <= cursor->at && cursor->at <= cursor->section.size;
}

/* Reads the next attribute of an abbreviation. Gives 0 at its end. */
static size_t take_attribute(struct cursor *layout, size_t *form)
{
    size_t name = take_number(layout);
    *form = take_number(layout);
    if (*form == DW_FORM_implicit_const)
        take_number(layout);
    return name;
}

/* Both compilers number them from 1. */
static bool read_layouts(struct unit *unit)
{
    struct cursor cursor = {unit->abbreviations, 0};
    for (size_t code, form; (code = take_number(&cursor)); unit->layouts_end = cursor.at) {
        if (code != unit->layout_count + 1)
            return false;
        unit->layouts = grow(unit->layouts, unit->layout_count, sizeof *unit->layouts);
        unit->layouts[unit->layout_count++] = cursor.at;
        take_number(&cursor);
        cursor.at++;
        while (take_attribute(&cursor, &form))
            continue;
    }
    return cursor.at == cursor.section.size;
}

/* Anything that we misread would show here, before a byte has been changed. */
static bool is_one_tree(const struct unit *unit)
{
    struct entry entry = {.end = unit->first_entry};
    int depth = 0;
    do {
        if (!read_entry(unit, entry.end, &entry))
            return false;
        depth += entry.tag ? entry.has_children : -1;
    } while (depth > 0);
    return depth == 0 && entry.end == unit->info.size;
}

bool open_unit(const struct text *object, struct unit *unit)
{
    *unit = (struct unit){.info = find_section(object, ".debug_info"),
                          .abbreviations = find_section(object, ".debug_abbrev"),
                          .strings = find_section(object, ".debug_str"),
                          .string_offsets = find_section(object, ".debug_str_offsets"),
                          .symbols = find_section(object, ".symtab")};
    unit->info_relocations = index_relocations(unit->info);
    unit->offset_relocations = index_relocations(unit->string_offsets);
    struct cursor cursor = {unit->info, 0};
    size_t size = take_fixed(&cursor, OFFSET_SIZE), version = take_fixed(&cursor, 2);
    bool is_whole = version < 5 || take_fixed(&cursor, 1) == DW_UT_compile; /* not a skeleton */
    unit->first_entry = version == 5 ? 12 : 11;
    return size != IS_DWARF_64 && version >= 2 && version <= 5 && is_whole && read_layouts(unit) &&
           is_one_tree(unit);
}

void close_unit(struct unit *unit)
{
    free((void *)unit->info_relocations);
    free((void *)unit->offset_relocations);
    free(unit->layouts);
}

bool read_entry(const struct unit *unit, size_t offset, struct entry *entry)
{
    struct cursor cursor = {unit->info, offset};
    size_t code = take_number(&cursor);
    *entry = (struct entry){.begin = offset, .end = cursor.at};
    if (!code || code > unit->layout_count)
        return !code && cursor.at <= unit->info.size;
    struct cursor layout = {unit->abbreviations, unit->layouts[code - 1]};
    entry->tag = take_number(&layout);
    entry->has_children = take_fixed(&layout, 1);
    for (size_t name, form; (name = take_attribute(&layout, &form)); entry->end = cursor.at) {
        if (!skip_value(&cursor, form))
            return false;
        struct attribute attribute = {form, entry->end, cursor.at};
        if (name == DW_AT_name)
            entry->name = attribute;
        else if (name == DW_AT_type)
            entry->type = attribute;
        else if (name == DW_AT_location)
            entry->location = attribute;
    }
    return true;
}

static size_t value_of(const struct unit *unit, struct attribute attribute)
{
    return take_fixed(&(struct cursor){unit->info, attribute.begin},
                      attribute.end - attribute.begin);
}

const char *name_of_entry(const struct unit *unit, const struct entry *entry)
{
    const Elf64_Rela *relocation = NULL;
    if (entry->name.form == DW_FORM_strp) {
        relocation = unit->info_relocations[entry->name.begin];
    } else if (entry->name.form >= DW_FORM_strx1 && entry->name.form <= DW_FORM_strx4) {
        size_t slot = STRING_OFFSETS_HEADER + OFFSET_SIZE * value_of(unit, entry->name);
        relocation = slot < unit->string_offsets.size ? unit->offset_relocations[slot] : NULL;
    }
    size_t offset = relocated_offset(unit->symbols, relocation);
    return offset < unit->strings.size ? (const char *)unit->strings.bytes + offset : "";
}

bool read_type(const struct unit *unit, const struct entry *entry, struct entry *type)
{
    return entry->type.form == DW_FORM_ref4 && read_entry(unit, value_of(unit, entry->type), type);
}
