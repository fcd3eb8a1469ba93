/* timeline.h: the blocks, suspensions and mentions that the liveness walk has met so far. */
#ifndef CO_TRANSLATE_TIMELINE_H
#define CO_TRANSLATE_TIMELINE_H

#include "translate/analyse.h"

typedef struct Timeline {
    Function *function;
    Frame *frame;
    const struct translate_options *options;
    unsigned now, labels, back_labels, serial;
    Block *block;           /* the innermost */
    Block *statement_block; /* the innermost that is not an expression */
    Block *defer_block;     /* that of the defer being read, if any */
    Token *defer_start;
    unsigned statement_start;
    VECTOR(Block *) loops;
    VECTOR(Local *) pending; /* mentioned by code that has not run yet */
    unsigned postponed; /* inside a statement expression that runs after the awaits beside it */
} Timeline;

extern Timeline timeline;

Block *open_block(void);
void close_block(void);
/* Each `open` returns what its `close` needs. */
Block *open_statement_block(void);
void close_statement_block(Block *outer);
Block *open_loop(void);
void close_loop(Block *outer);

Suspension *new_suspension(Token *token);
Local *new_variable(Symbol *symbol, Node *node);
Local *new_temporary(Node *node, Type *type, const char *reason);
/* A value that lowering computes now, for the rest of the expression to use. */
Local *new_result(Node *node, Type *type);

void mention(Local *local);
/* The code that mentioned the locals pending since `mark` runs now. */
void flush(size_t mark);
void keep_through(Local *local, Block *block);

#endif
