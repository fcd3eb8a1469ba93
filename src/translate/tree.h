/* tree.h: the syntax tree, and what the passes hang on it.
 *
 * A node covers a range of tokens, and its children cover parts of that range, in order. So any
 * node can be printed by copying its tokens and printing its children in their places, and a pass
 * needs to know only the kinds that matter to it. */
#ifndef CO_TRANSLATE_TREE_H
#define CO_TRANSLATE_TREE_H

#include "translate/type.h"

typedef enum NodeKind {
    N_OTHER, /* matters only for its children */

    N_NAME,      /* symbol, or null if undeclared; also a use of a typedef */
    N_FUNC_NAME, /* __func__ and its like */
    N_CONSTANT,
    N_STRING,
    N_PARENS,  /* (a), or __extension__ a */
    N_CALL,    /* a(the later children) */
    N_MEMBER,  /* a.token, or a->token; symbol is the member */
    N_INDEX,   /* a[b], with a the array or pointer whichever way it was written */
    N_ADDRESS, /* &a */
    N_DEREF,   /* *a */
    N_PART,    /* __real__ a */
    N_STEP,    /* a++ and its like */
    N_UNARY,
    N_CAST,
    N_LITERAL, /* (a){b} */
    N_BINARY,
    N_LOGICAL,     /* a && b, a || b */
    N_CONDITIONAL, /* a ? b : c, where b may be null */
    N_ASSIGN,
    N_COMMA,
    N_SIZEOF,        /* and _Alignof, typeof, offsetof: any query of its operands' types */
    N_GENERIC,       /* _Generic(a, associations); b is the chosen expression if we know it */
    N_ASSOCIATION,   /* a: b, where a null a is default */
    N_CHOOSE,        /* __builtin_choose_expr(c, a, d); b as for N_GENERIC */
    N_SAME_TYPE,     /* __builtin_types_compatible_p(a, b) */
    N_BLOCK_VALUE,   /* ({ a }); b is the statement that gives the value, if any */
    N_LABEL_ADDRESS, /* &&label */
    N_INITIALIZERS,  /* { children } */
    N_DESIGNATION,
    /* In every kind of suspension, c is the declarator of a variably modified name in scope. */
    N_AWAIT, /* a is a task, a job or an awaiter */
    N_YIELD, /* in a generator or stream; elsewhere it resolves to an N_AWAIT */
    N_YIELD_FROM,
    N_SELF,
    N_NEXT, /* the N_CALL that co_next makes for a generator, in a function that we rewrite */

    /* Made by resolving. They cover the tokens of their only child, if they have one. */
    N_HOOK,         /* a call of `hook`: on the promise if ON_PROMISE, then on a or its address */
    N_POINTEE,      /* *a */
    N_TEMPORARY,    /* a's value, given an address that lasts */
    N_BOUND,        /* a, as the size of an array that an erased pointer leads to */
    N_TYPEDEF_NAME, /* made by lowering: a specifier that has been given the name `type_name` */

    N_TYPE_NAME,
    N_SPECIFIERS,
    N_TAG,        /* a mention or the definition of `tag` */
    N_ENUMERATOR, /* the name in its declaration */
    N_ATTRIBUTE,  /* one of a list; token is its name */
    N_ALIGNAS,
    N_DECLARATION, /* a is the specifiers; the declarators follow */
    /* a is the initializer, b the specifiers, and c the sequence if it is a co_foreach's variable;
     * token is the name or its place. */
    N_DECLARATOR,
    N_NESTED_FUNCTION,

    N_BLOCK,
    N_EXPRESSION,    /* a; */
    N_IF,            /* if (a) b else c */
    N_SWITCH,        /* switch (a) d */
    N_WHILE,         /* while (b) d */
    N_DO,            /* do d while (b) */
    N_FOR,           /* for (a; b; c) d */
    N_CASE,          /* just the label; target is its switch */
    N_LABEL,         /* just the label */
    N_GOTO,          /* also each label of an asm goto */
    N_COMPUTED_GOTO, /* goto *a */
    N_BREAK,         /* target is the loop or switch */
    N_CONTINUE,
    N_RETURN,
    N_ASM,
    N_CO_RETURN, /* b is the call of the promise's hook, if there is one */
    N_THROW,
    N_TRY,     /* co_try a co_catch (b) c, where b may be null */
    N_DEFER,   /* co_defer d */
    N_FOREACH, /* co_foreach (a, b) d */
    N_SCOPE,   /* co_scope (symbol) d */
} NodeKind;

enum NodeFlag {
    /* These three are set on every node that contains such a thing. */
    HAS_SUSPENSION = 1, /* that is evaluated */
    HAS_KEYWORD = 2,
    HAS_CLEANUP = 4,

    UNEVALUATED = 8,
    LVALUE = 16,
    ON_PROMISE = 32,
    BY_ADDRESS = 64,
    NO_BRACES = 128,      /* an N_BLOCK round a substatement that has labels or is a co_defer */
    IN_LOOP_HEADER = 256, /* a break or continue in a statement expression there */
    UNDECLARED_YET = 512, /* a name in its own initializer, which lowering moves above it */
    IN_OPENMP = 1024,     /* a statement that an OpenMP directive governs */
    FINAL = 2048,         /* the await of final_suspend */
    JOINS = 4096,         /* an await of a job */
    DISCARDED = 8192,     /* nothing uses its value */
    DEFERS_CLEANUP =
        16384,         /* a cleanup attribute that we must run as a defer, and its declarator */
    INSPECTED = 32768, /* unevaluated, yet the optimiser reasons from its value */
};

struct Node {
    NodeKind kind : 8;
    unsigned flags : 24;
    unsigned height;
    Token *first, *last;
    Token *token; /* the operator or name; where messages point */
    Node *child, *sibling;
    Node *a, *b, *c, *d;
    Type *type;
    union {
        Symbol *symbol;
        Tag *tag;
        struct Label *label;
        Node *target;
        struct Awaiter *awaiter;
        const char *hook, *type_name;
    };
    union {
        struct Site *site; /* what analysis and lowering keep for this node */
        /* Of a declarator: its last token before any `=`, and the brackets nearest to its name. */
        struct Shape *shape;
    };
};

typedef struct Shape {
    Token *last, *suffix_first, *suffix_last;
    Token *assembly; /* its asm label, if it has one */
} Shape;

#define each_child(name, node) for (Node *name = (node)->child; name; name = name->sibling)

typedef enum SymbolKind { S_VARIABLE, S_FUNCTION, S_TYPEDEF, S_ENUMERATOR, S_MEMBER } SymbolKind;

enum Storage {
    IS_TYPEDEF = 1,
    IS_EXTERN = 2,
    IS_STATIC = 4,
    IS_REGISTER = 8,
    IS_CONSTEXPR = 16,
    IS_DEDUCED = 32, /* __auto_type, or C23's auto */
};

struct Symbol {
    SymbolKind kind;
    unsigned storage, depth;
    bool is_parameter : 1;
    bool in_prototype : 1; /* of a function that is not being defined */
    bool is_bit_field : 1;
    bool is_shadowed : 1;
    bool is_pinned : 1;  /* its attributes forbid bypassing it: a function's or a typedef's */
    bool in_pragma : 1;  /* an OpenMP directive names it */
    bool is_erased : 1;  /* a pointer to a variable-length array, in scope at a suspension */
    bool is_awaited : 1; /* a function whose call is the operand of some co_await */
    bool is_lifted, call_is_declared;
    Name *name;
    Token *token;
    Type *type;
    Node *declarator; /* of a function: its first with a parameter list */
    Symbol *next;
    Tag *owner; /* of an enumerator */
    struct Local *local;
    struct Function *definition;
    const char *value_type;  /* of a coroutine: C for its result or item, once known */
    const char *lifted_name; /* its file-scope stand-in: a typedef for a variable's type */
};

typedef struct Label {
    Name *name;
    Token *token; /* null until it is defined */
    bool address_taken, jumped_back_to;
    struct Region *region;
    struct Target *target;
} Label;

/* The hooks of an awaiter type. */
typedef struct Awaiter {
    const char *name, *spelling;
    const Type *type;
    Symbol *ready, *suspend, *resume, *error, *cancel, *abandon, *discard, *again;
    const char *table;                  /* its struct co__awaiter, once emitted */
    const struct Function *in_frame_of; /* the last one that got a slot for it */
} Awaiter;

typedef struct Promise {
    const char *name, *spelling; /* R, and the C for R_promise */
    Symbol *get_return_object, *initial_suspend, *final_suspend, *return_value, *return_void,
        *yield_value, *unhandled_exception, *destroy, *alloc, *free, *alloc_failed;
} Promise;

/* A function definition that needs rewriting. */
typedef struct Function {
    Symbol *symbol;
    Node *declarator, *body;
    Token *first;
    Symbol *parameters;
    CoroutineKind kind; /* CO_NONE for an ordinary function */
    Type *carried;
    Promise *promise;
    Node *initial, *final; /* the promise's two awaits */
    bool must_rewrite;
    bool is_superseded; /* by a later definition, which GNU C allows after an extern inline one */
    /* Coroutines that we write for it, to wrap its awaiters as tasks; they are emitted before it.
     */
    VECTOR(const char *) adapter_sources;
    VECTOR(struct Function *) adapters;
    struct Frame *frame;
} Function;

/* The first token from here on that is not part of an attribute list. */
Token *after_attributes(Token *token);

Node *new_node(NodeKind kind, Token *first, Token *last);

/* A node of `kind` over the same tokens, with `child` as its only child and its `a`. */
Node *wrap_node(NodeKind kind, Node *child, Type *type);

/* Turns `node` into such a wrapper round a copy of itself, so that its parent need not change. */
Node *wrap_in_place(Node *node, NodeKind kind, Type *type);

/* Looks through parentheses, and through _Generic where the choice is known. */
Node *bare(Node *node);

/* The file-scope function that an expression calls by name, or null. */
Symbol *called_function(Node *node);

/* The name of the function that a call names, or "". */
const char *callee_name(Node *call);

/* The attribute among a node's own children, with or without underscores round its name. */
Node *find_attribute(const Node *node, const char *names);
const char *attribute_name(const Node *attribute);
/* The same, in a declarator or its specifiers. */
Node *declared_attribute(const Node *declarator, const char *names);
/* Is a keyword of this kind among a declarator's specifiers? */
bool has_specifier(const Node *declarator, int kind);

/* Is this child of a declarator, or of its specifiers, about the alignment of the object alone? */
bool aligns_object(const Node *declarator, const Node *child);
bool is_aligned(const Node *declarator);

static inline bool is_automatic(const Symbol *symbol)
{
    return symbol->kind == S_VARIABLE && symbol->depth > 0 && !symbol->in_prototype &&
           !(symbol->storage & (IS_EXTERN | IS_STATIC | IS_CONSTEXPR));
}

static inline bool is_loop(const Node *node)
{
    return node->kind == N_WHILE || node->kind == N_DO || node->kind == N_FOR ||
           node->kind == N_FOREACH;
}

static inline bool is_suspension(const Node *node)
{
    return node->kind == N_AWAIT || node->kind == N_YIELD || node->kind == N_YIELD_FROM ||
           node->kind == N_SCOPE || (node->kind == N_FOREACH && node->awaiter);
}

static inline bool suspends(const Node *node) { return node && node->flags & HAS_SUSPENSION; }

#endif
