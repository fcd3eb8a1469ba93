/* names.h: gives a compiled object the user's own names back. */
#ifndef CO_DRIVER_NAMES_H
#define CO_DRIVER_NAMES_H

/* Edits the object file at `path`, which may be null. Any other kind of file is left alone. */
void restore_names(const char *path);

#endif
