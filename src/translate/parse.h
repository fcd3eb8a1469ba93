/* parse.h: the parser as the other passes see it. Names and types are resolved as it reads, since
 * C cannot be parsed without them. */
#ifndef CO_TRANSLATE_PARSE_H
#define CO_TRANSLATE_PARSE_H

#include "translate/tree.h"

/* Deeper nesting of expressions, statements or declarators is refused. */
enum { MAX_NESTING = 20000 };

/* If `strict`, nothing is skipped: not a system header's bodies, nor what cannot be read. */
void parse_begin(Token *tokens, bool strict);

/* Reads on to the end of the next function that is the user's or has a keyword. Null at the end.
 * What cannot be read is skipped, and is an error only if it has a keyword. */
Function *parse_next_function(void);

/* Frees the body of the function just read. */
void parse_drop_function(void);

#endif
