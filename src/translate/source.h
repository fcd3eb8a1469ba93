/* source.h: looks back at the files that the user wrote, for what preprocessing loses. */
#ifndef CO_TRANSLATE_SOURCE_H
#define CO_TRANSLATE_SOURCE_H

#include "translate/token.h"

/* The line that `token` is on, without its ending, or null if the file cannot be read. */
const char *source_line(const Token *token);

/* Fills in the token's `column` and `from_macro`. What a macro made gets the macro's column. */
void locate_token(Token *token);

/* Does a comment between this token and the one before say that control falls through? */
bool follows_fall_through_comment(const Token *token);

#endif
