/* object.c: finds and replaces the sections of an ELF object. */
#include "object.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const Elf64_Ehdr *header_of(const struct text *object) { return (const void *)object->data; }

static Elf64_Shdr *sections_of(const struct text *object)
{
    return (void *)(object->data + header_of(object)->e_shoff);
}

static bool holds(const struct text *object, size_t offset, size_t size)
{
    return offset <= object->size && size <= object->size - offset;
}

static bool is_whole(const struct text *object)
{
    const Elf64_Ehdr *header = header_of(object);
    if (header->e_shstrndx >= header->e_shnum ||
        !holds(object, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return false;
    const Elf64_Shdr *all = sections_of(object);
    for (const Elf64_Shdr *each = all; each < all + header->e_shnum; each++)
        if (each->sh_name >= all[header->e_shstrndx].sh_size ||
            (each->sh_type != SHT_NOBITS && !holds(object, each->sh_offset, each->sh_size)))
            return false;
    return true;
}

bool read_object(const char *path, struct text *object)
{
    static const char start[] = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB};
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && read_file(path, object) &&
           holds(object, 0, sizeof(Elf64_Ehdr)) && memcmp(object->data, start, sizeof start) == 0 &&
           header_of(object)->e_type == ET_REL && is_whole(object);
}

static bool is_named(const struct text *object, const Elf64_Shdr *section, const char *name)
{
    const Elf64_Shdr *names = &sections_of(object)[header_of(object)->e_shstrndx];
    return equal(object->data + names->sh_offset + section->sh_name, name);
}

bool has_section(const struct text *object, const char *name)
{
    for (size_t i = 0; i < header_of(object)->e_shnum; i++)
        if (is_named(object, &sections_of(object)[i], name))
            return true;
    return false;
}

struct section find_section(const struct text *object, const char *name)
{
    Elf64_Shdr *all = sections_of(object), *end = all + header_of(object)->e_shnum;
    struct section found = {0};
    for (Elf64_Shdr *each = all; each < end && !found.header; each++)
        if (is_named(object, each, name) && each->sh_type != SHT_NOBITS &&
            !(each->sh_flags & (SHF_COMPRESSED | SHF_GROUP)))
            found = (struct section){.header = each,
                                     .bytes = (unsigned char *)object->data + each->sh_offset,
                                     .size = each->sh_size};
    for (Elf64_Shdr *each = all; each < end && found.header; each++) {
        if (each->sh_type == SHT_RELA && each->sh_info == found.header - all) {
            found.relocations = (void *)(object->data + each->sh_offset);
            found.relocation_count = each->sh_size / sizeof(Elf64_Rela);
        }
    }
    return found;
}

static void *zeroed(size_t size) { return memset(checked_realloc(NULL, size), 0, size); }

bool *find_signatures(const struct text *object, struct section symbols)
{
    size_t count = symbols.size / sizeof(Elf64_Sym);
    bool *signs = zeroed((count + 1) * sizeof *signs);
    const Elf64_Shdr *all = sections_of(object);
    for (const Elf64_Shdr *each = all; each < all + header_of(object)->e_shnum; each++)
        if (each->sh_type == SHT_GROUP && each->sh_info < count)
            signs[each->sh_info] = true;
    return signs;
}

Elf64_Rela **index_relocations(struct section section)
{
    Elf64_Rela **index = (Elf64_Rela **)zeroed((section.size + 1) * sizeof(Elf64_Rela *));
    for (size_t i = 0; i < section.relocation_count; i++)
        if (section.relocations[i].r_offset < section.size)
            index[section.relocations[i].r_offset] = &section.relocations[i];
    return index;
}

size_t relocated_offset(struct section symbols, const Elf64_Rela *relocation)
{
    size_t index = relocation ? ELF64_R_SYM(relocation->r_info) : SIZE_MAX;
    if (index >= symbols.size / sizeof(Elf64_Sym))
        return SIZE_MAX;
    return ((const Elf64_Sym *)symbols.bytes)[index].st_value + (size_t)relocation->r_addend;
}

void replace_section(struct text *object, struct section section, const struct text *contents)
{
    section.header->sh_offset = object->size;
    section.header->sh_size = contents->size;
    append(object, contents->data, contents->size);
}
