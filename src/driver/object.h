/* object.h: an ELF object file in memory, to be edited. Only the 64-bit little-endian kind. */
#ifndef CO_DRIVER_OBJECT_H
#define CO_DRIVER_OBJECT_H

#include "text.h"

#include <elf.h>

/* Bytes of a section. All zeros if there is no such section, or it is compressed. */
struct section {
    Elf64_Shdr *header;
    unsigned char *bytes;
    size_t size;
    Elf64_Rela *relocations;
    size_t relocation_count;
};

/* False if the file is of any other kind. */
bool read_object(const char *path, struct text *object);

struct section find_section(const struct text *object, const char *name);
/* Compressed or not. */
bool has_section(const struct text *object, const char *name);

/* For each symbol, whether it is the signature of a section group. The caller frees the array. */
bool *find_signatures(const struct text *object, struct section symbols);

/* For each offset in a section, the relocation there or null. The caller frees the array. */
Elf64_Rela **index_relocations(struct section section);

/* The offset into another section that a relocation stands for. */
size_t relocated_offset(struct section symbols, const Elf64_Rela *relocation);

/* Gives a section new contents. Every pointer into the object is then stale. */
void replace_section(struct text *object, struct section section, const struct text *contents);

#endif
