/* parser.h: what the files of the parser share.
 *
 * begin_node() starts a node at the current token and end_node() ends it at the one before. Every
 * node finished in between becomes its child, so no rule has to build lists. */
#ifndef CO_TRANSLATE_PARSER_H
#define CO_TRANSLATE_PARSER_H

#include "translate/parse.h"
#include <setjmp.h>

/* Where break, continue and case lead. */
typedef struct Enclosing {
    Node *loop, *breakable, *selection;
    bool in_loop_header;
} Enclosing;

typedef struct Parser {
    Token *token;
    VECTOR(Node *) finished; /* nodes whose parent is still open */
    unsigned nesting;
    jmp_buf *recovery;
    Token *failed_at;
    const char *failure;

    Function *function;
    bool has_keywords; /* the function does */
    bool in_nested_function;
    Enclosing enclosing;
} Parser;

extern Parser parser;

/* parse_token.c */
_Noreturn void syntax_error(Token *token, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
Token *expect(int kind, const char *what);
Token *closing_bracket(Token *opening);
void skip_brackets(void);
Node *begin_node(NodeKind kind);
Node *begin_after(NodeKind kind, Node *first_child);
Node *end_node(Node *node);
void descend(void);

static inline bool at(int kind) { return parser.token->kind == kind; }
static inline Token *advance(void) { return at(T_END) ? parser.token : parser.token++; }
static inline bool take(int kind) { return at(kind) && advance(); }
static inline void ascend(void) { parser.nesting--; }

/* The Q_ constants are in the order of their keywords. */
/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): only qualifiers come here */
static inline unsigned qualifier_of(const Token *token) { return 1U << (token->kind - T_CONST); }

/* parse_type.c */
typedef struct Specifiers {
    Node *node;
    Type *type;
    unsigned storage;
} Specifiers;

bool starts_type(const Token *token);
void attributes(void);
Specifiers specifiers(void);
Node *type_name(void);

/* parse_declaration.c */
/* Leaves the node open, with a symbol that is not yet in scope. */
Node *declarator(const Specifiers *specifiers);
bool starts_declaration(Token *token);
void static_assertion(void);
Node *initializer(void);
Node *declaration(void);
Node *loop_variable(void);

/* parse_expression.c */
Node *expression(void);
Node *assignment(void);
Node *type_or_assignment(void);
Node *conditional(void);
Node *keyword(NodeKind kind);

/* parse_statement.c */
Node *block(void);

/* parse_unit.c */
void function_definition(Node *declaration, Node *declarator);

#endif
