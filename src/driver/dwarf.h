/* dwarf.h: reads the entries of an object's debug information, in DWARF 2 to 5. */
#ifndef CO_DRIVER_DWARF_H
#define CO_DRIVER_DWARF_H

#include "object.h"

#include <stdint.h>

enum {
    DW_TAG_label = 0x0a,
    DW_TAG_pointer_type = 0x0f,
    DW_TAG_variable = 0x34,
    DW_TAG_volatile_type = 0x35,

    DW_AT_location = 0x02,
    DW_AT_name = 0x03,
    DW_AT_type = 0x49,
    DW_AT_description = 0x5a,

    DW_FORM_block1 = 0x0a,
    DW_FORM_ref4 = 0x13,
    DW_FORM_exprloc = 0x18,

    DW_OP_deref = 0x06,
    DW_OP_nop = 0x96
};

/* An attribute of an entry, and where its value lies in .debug_info. Absent if `form` is 0. */
struct attribute {
    size_t form, begin, end;
};

struct entry {
    size_t begin, end;
    size_t tag; /* 0 ends a list of children */
    bool has_children;
    struct attribute name, type, location;
};

/* The one compilation unit of an object. */
struct unit {
    struct section info, abbreviations, strings, string_offsets, symbols;
    Elf64_Rela **info_relocations, **offset_relocations;
    size_t first_entry;
    size_t *layouts; /* where each abbreviation is, less its code; the first is for code 1 */
    size_t layout_count;
    size_t layouts_end; /* where the zero that ends them is */
};

/* False if there is none that we can read. Close it either way. */
bool open_unit(const struct text *object, struct unit *unit);
void close_unit(struct unit *unit);

/* False at the end of the unit, or at a form that we do not know. */
bool read_entry(const struct unit *unit, size_t offset, struct entry *entry);

/* Gives "" if it has none in .debug_str. */
const char *name_of_entry(const struct unit *unit, const struct entry *entry);

/* Reads the entry that is the type of `entry`. */
bool read_type(const struct unit *unit, const struct entry *entry, struct entry *type);

/* Appends LEB128, padded to at least `size` bytes. */
void append_number(struct text *text, size_t number, size_t size);

#endif
