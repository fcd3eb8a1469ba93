/* code.h: lowered code, as a list of pieces that each know their place in the user's source. */
#ifndef CO_TRANSLATE_CODE_H
#define CO_TRANSLATE_CODE_H

#include "translate/token.h"
#include "translate/translate.h"

typedef struct Code Code;

typedef enum PieceKind {
    P_TOKEN,     /* the user's own */
    P_TEXT,      /* ours, placed at `token` */
    P_DIRECTIVE, /* the user's pragma, or ours */
    P_NESTED,    /* more code, which may still grow */
    P_CHOICE,    /* decided after it was put: see put_choice */
} PieceKind;

typedef struct Choice {
    const bool *condition;
    Code *yes, *no;
} Choice;

typedef struct Piece {
    uint8_t kind;
    bool quiet; /* the compiler must not warn about it */
    bool joins; /* it continues the text before it, perhaps within a word */
    uint32_t size;
    Token *token;
    union {
        const char *text;
        Code *code;
        Choice *choice;
    };
    struct Piece *next;
} Piece;

struct Code {
    Piece *first, *last;
};

static inline Code *new_code(void) { return NEW_IN_CODE(Code); }

/* Its digits, which last until the code is emitted. */
const char *decimal(unsigned number);

/* emit.c: the text that replaces a function whose last token is `last`. */
const char *emit_code(const Code *code, const Token *last, bool readable);

/* indent.c: lays out C that has no line breaks but round its directives. */
const char *indent(const char *text);

#endif
