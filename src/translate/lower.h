/* lower.h: turns an analysed function into plain C. */
#ifndef CO_TRANSLATE_LOWER_H
#define CO_TRANSLATE_LOWER_H

#include "translate/analyse.h"
#include "translate/code.h"

void lower_begin(const struct translate_options *options, Token *first, Token *last);

/* The functions of a file must be lowered in order, after all of them have been analysed. */
Code *lower_function(Function *function);
/* Drops the body of a function that is superseded. */
Code *lower_to_prototype(Function *function);

/* Does a directly awaited call of this function start without a frame? */
bool is_frameless(const Function *function);

#endif
