/* report.h: errors and warnings, in the form that compilers print them. */
#ifndef CO_TRANSLATE_REPORT_H
#define CO_TRANSLATE_REPORT_H

#include "translate/token.h"
#include "translate/translate.h"

void report_begin(const struct translate_options *options);
unsigned report_error_count(void);

/* A newline in the message starts the way out, which is printed as a note. */
void error_at(Token *token, const char *format, ...) __attribute__((format(printf, 2, 3)));
void warning_at(enum translate_warning warning, Token *token, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Points at a second place, after an error. */
void note_at(Token *token, const char *message);

#endif
