/* token.h: preprocessed C as an array of tokens that know where the user wrote them. */
#ifndef CO_TRANSLATE_TOKEN_H
#define CO_TRANSLATE_TOKEN_H

#include "translate/arena.h"
#include <stdbool.h>
#include <stdint.h>

/* A punctuator of one character, or its digraph, is that character. */
enum TokenKind {
    T_END = 0,
    T_IDENTIFIER = 128,
    T_NUMBER,
    T_STRING,
    T_CHARACTER,
    T_ARROW,
    T_STEP,     /* ++ -- */
    T_SHIFT,    /* << >> */
    T_ORDER,    /* <= >= */
    T_EQUALITY, /* == != */
    T_AND,
    T_OR,
    T_UPDATE, /* += and the like */
    T_ELLIPSIS,
    T_STRAY,

    /* Words that can start a declaration. */
    T_TYPEDEF,
    T_EXTERN,
    T_STATIC,
    T_AUTO,
    T_REGISTER,
    T_THREAD_LOCAL,
    T_CONSTEXPR,
    T_INLINE, /* and _Noreturn */
    T_CONST,
    T_VOLATILE,
    T_RESTRICT,
    T_ATOMIC,
    T_OTHER_QUALIFIER,
    T_VOID,
    T_BOOL,
    T_CHAR,
    T_SHORT,
    T_INT,
    T_LONG,
    T_FLOAT,
    T_DOUBLE,
    T_SIGNED,
    T_UNSIGNED,
    T_COMPLEX,
    T_INT128,
    T_BIT_INT,
    T_STRUCT,
    T_UNION,
    T_ENUM,
    T_TYPEOF,
    T_TYPEOF_UNQUAL,
    T_AUTO_TYPE,
    T_ALIGNAS,
    T_ATTRIBUTE,

    T_STATIC_ASSERT,
    T_EXTENSION,
    T_ASM,
    T_LABEL,
    T_SIZEOF,
    T_ALIGNOF,
    T_GENERIC,
    T_PART, /* __real__ and __imag__ */
    T_IF,
    T_ELSE,
    T_SWITCH,
    T_CASE,
    T_DEFAULT,
    T_WHILE,
    T_DO,
    T_FOR,
    T_GOTO,
    T_BREAK,
    T_CONTINUE,
    T_RETURN,

    /* Ours. */
    T_CO_AWAIT,
    T_CO_YIELD,
    T_CO_YIELD_FROM,
    T_CO_RETURN,
    T_CO_FOREACH,
    T_CO_DEFER,
    T_CO_THROW,
    T_CO_TRY,
    T_CO_CATCH,
    T_CO_SCOPE,
    T_CO_SELF
};

/* One per distinct word. The parser keeps its current meanings here, so a lookup is a load. */
typedef struct Name {
    const char *text;
    uint32_t size, hash;
    uint32_t file_number; /* if the text is a quoted path: its index among the files, plus one */
    uint8_t keyword;      /* a TokenKind */
    bool soft;            /* a keyword only in some dialects, so context decides */
    bool in_source;       /* false if only we have spelled it */
    bool in_skipped;      /* it occurs in a file-scope declaration that we could not parse */
    bool is_hook;         /* it has been found as one */
    struct Symbol *symbol, *file_symbol;
    struct Tag *tag, *file_tag;
    struct Label *label;
    struct Awaiter *awaiter;         /* the hooks of the type of this name, once it is awaited */
    struct Token *wanted_at;         /* a hook of this name was looked for here, in vain */
    const char *type_name;           /* if the text spells a type: its file-scope typedef */
    const char *without_underscores; /* if it has been used as an attribute's name */
    const struct Frame *slot_in;     /* the last frame to get a member of this name */
} Name;

typedef struct SourceFile {
    const char *quoted; /* as the line marker had it */
    const char *path;
    bool is_system;
    bool was_read;
    VECTOR(const char *) lines;
} SourceFile;

typedef struct Token {
    const char *text;
    Name *name;
    uint32_t size, line, file;
    uint16_t column; /* 0 until locate_token */
    uint8_t kind;
    bool after_space : 1;
    bool after_directive : 1;
    bool in_system_header : 1;
    bool located : 1;
    bool from_macro : 1; /* set by locate_token */
} Token;

/* A #pragma, kept beside the tokens so that the parser need not expect one everywhere. */
typedef struct Directive {
    const Token *before;
    const char *text;
    uint32_t line;
    bool emitted;
} Directive;

/* The tokens of `text`, which must outlive them, with a T_END before and after. */
Token *lex(const char *text, size_t size);
void lex_release(void);

/* Reads the token at `at`, which is not white space; sets text, size and kind, but no keyword. */
const char *scan_token(const char *at, Token *token);
/* Skips white space and comments, but no newline outside a comment. Counts those inside. */
const char *skip_blanks(const char *at, uint32_t *line);

Name *intern(const char *text);
/* Null if nothing has spelled it. */
Name *find_name(const char *text);

SourceFile *file_of(const Token *token);

/* The directives before tokens `first` to `last`, as the range [result, *end). */
Directive *directives_in(const Token *first, const Token *last, Directive **end);

/* The token as the user wrote it, for messages. */
const char *token_text(const Token *token);

static inline bool is_our_keyword(const Token *token) { return token->kind >= T_CO_AWAIT; }

static inline bool is_word_byte(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (c >= '0' && c <= '9') ||
           c == '$' || (unsigned char)c >= 0x80;
}

#endif
