/* type.h: enough of C's types to name an operand and to tell what may hold an address.
 *
 * Sizes, layout and most checking are left to the user's compiler. A type may be partly or wholly
 * unknown, and every pass must then take the safe course. What is known is exact. */
#ifndef CO_TRANSLATE_TYPE_H
#define CO_TRANSLATE_TYPE_H

#include "translate/token.h"

typedef struct Node Node;
typedef struct Symbol Symbol;

typedef enum TypeKind {
    TY_UNKNOWN,
    TY_VOID,
    TY_NUMBER,
    TY_POINTER,
    TY_ARRAY,
    TY_FUNCTION,
    TY_RECORD,
} TypeKind;

enum { Q_CONST = 1, Q_VOLATILE = 2, Q_RESTRICT = 4, Q_ATOMIC = 8, Q_OTHER = 16 };

typedef struct Type {
    TypeKind kind;
    uint8_t qualifiers;
    bool varies : 1; /* variably modified */
    bool unsized : 1, variadic : 1, has_prototype : 1;
    const char *spelling; /* of a number, canonical; null for an enum, or if not known */
    struct Type *base;    /* what it points to, holds or returns */
    struct Tag *tag;      /* of a struct, union or enum */
    Symbol *alias;        /* the typedef that it was named by; that one's type may have another */
    Symbol *parameters;   /* linked by `next` */
} Type;

typedef struct Tag {
    Name *name;
    Token *keyword;
    Node *definition;
    Symbol *members; /* or enumerators; linked by `next` */
    unsigned depth;  /* of its scope; 0 is the file's */
    bool lifted;     /* moved to file scope, as `lifted_name` */
    const char *lifted_name;
} Tag;

typedef enum CoroutineKind {
    CO_NONE,
    CO_TASK,
    CO_GENERATOR,
    CO_STREAM,
    CO_JOB,
    CO_OWN
} CoroutineKind;

typedef enum Truth { NO, YES, MAYBE } Truth;

extern Type unknown_type, void_type, some_number_type, int_type, bool_type;

Type *new_type(TypeKind kind, Type *base);
Type *copy_type(const Type *type);
Type *qualified(Type *type, unsigned qualifiers);

/* The type of an expression's value: arrays and functions decay, and qualifiers go. */
Type *value_type(Type *type);

/* Null if there is none. Looks inside anonymous members too. */
Symbol *find_member(const Type *record, const Name *name);

/* Are the two compatible, leaving aside their own qualifiers? */
Truth are_compatible(const Type *a, const Type *b);

/* Which of co_task(T) and its like this is, and its T. */
CoroutineKind coroutine_kind(const Type *type);
Type *carried_type(const Type *type);
Type *task_type(Type *carried);

bool is_handle(const Type *type);
bool is_scalar(const Type *type);
/* A scalar, or a struct of a few that is as cheap to copy. */
bool is_small(const Type *type);

/* False if it may have a const member, or be an array. */
bool is_assignable(const Type *type);

/* C for the type that is valid at file scope and can precede a name; null if we cannot write it. */
const char *spell_type(const Type *type);
/* `text` with those qualifiers after it. */
const char *with_qualifiers(const char *text, unsigned qualifiers);
/* The type in the user's terms, for messages. */
const char *describe_type(const Type *type);

#endif
