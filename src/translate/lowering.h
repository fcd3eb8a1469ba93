/* lowering.h: what the files of the lowering pass share.
 *
 * Lowering copies the user's tokens and replaces only what must change. In what it writes, `co__f`
 * is the frame, and every other name of ours has `co__` or `__co_` in it. */
#ifndef CO_TRANSLATE_LOWERING_H
#define CO_TRANSLATE_LOWERING_H

#include "translate/lower.h"

typedef enum Mode {
    TO_RUN,
    UNRUN,      /* in the body, but only its type matters, as under sizeof */
    FILE_SCOPE, /* the same, outside the function, where its locals do not exist */
} Mode;

/* A place that a jump may reach after running cleanups. */
typedef struct Target {
    const char *label;
    size_t depth;  /* how many cleanups are in force there */
    unsigned exit; /* what a jump to it leaves in the exit variable */
    bool is_used;
    struct Cleanup *listed_in;
} Target;

typedef struct Lowering {
    const struct translate_options *options;
    Function *function;
    Frame *frame;
    const char *name;
    bool file_packs; /* the file has a #pragma pack */
    bool frameless, in_nested_function;
    bool may_recur;    /* through direct calls */
    Code *climbs;      /* the cases of the switch that returns to a parent of its own kind */
    bool names_itself; /* it uses __func__ */
    bool unwinds; /* co_destroy has something to do; read only once the whole body is lowered */

    Code *out;
    Code *preamble;    /* at file scope, above the function and below its lifted types */
    Code *temporaries; /* at the start of the current full expression */
    Code *awaiters;    /* the members of the union that temporary awaiters move to */
    Token *at;         /* where our own text is placed */
    Mode mode;
    unsigned serial;

    Target *handler; /* of throws; null where one must abort */
    Target *returned, *threw, *unwound;
    const char *return_type; /* of an ordinary function */
} Lowering;

extern Lowering lowering;

/* code.c. In a format, %s is a string, %u an unsigned, %n a Node, %c a Code (which may be null),
 * %v a Local as an lvalue, %T its type, and %h the name of a call in lowered.h, without `co__`.
 * The compiler may warn about what we `say`, since that
 * stands for the user's code, but not about what we `put`. */
void put(const char *format, ...);
void say(const char *format, ...);
void put_into(Code *code, const char *format, ...);
Code *code_of(const char *format, ...);
Code *said(const char *format, ...);
/* Leaves a gap, to be filled later. */
Code *put_gap(void);
/* Puts `yes` or `no`, either of which may be null, by what *condition is when the code is emitted.
 */
void put_choice(const bool *condition, Code *yes, Code *no);
void put_token(Token *token);
void put_directive(const char *text);
/* Until a `#pragma GCC diagnostic pop`. Each list is of options, with spaces between. */
void put_ignored_warnings(const char *for_all, const char *for_clang);
/* The user's pragmas before these tokens, unless they have been put already. */
void put_directives(Token *first, Token *last);
/* Makes `code` the output, and returns the one that was. */
Code *divert(Code *code);
/* A string literal for the base name of the token's file, with `suffix` added. */
const char *quoted_file_name(const Token *token, const char *suffix);

/* lower_node.c */
#define TYPE_ATTRIBUTES                                                                            \
    "vector_size ext_vector_type neon_vector_type mode aligned may_alias address_space ms_abi "    \
    "sysv_abi stdcall cdecl fastcall regparm pcs"

typedef enum Filter {
    KEEP_ALL,
    DROP_REGISTER,
    KEEP_TYPE,        /* drops storage classes, and attributes that are not part of a type */
    KEEP_OBJECT_TYPE, /* the same where `aligned` is about an object or a function, not its type */
} Filter;

void put_node(Node *node);
void copy_node(Node *node);
/* Copies the part of `node` from `first` to `last`, lowering the children in it. */
void copy_range(Node *node, Token *first, Token *last, Filter filter);
Code *in_mode(Mode mode, Node *node);

/* lower_expression.c */
/* Puts the statements that run an expression's suspensions. What remains is put by put_node. */
void put_prelude(Node *node);
/* Returns false if the node needs only copying. */
bool put_expression(Node *node);
void declare_temporary(Local *local);
const char *lvalue_of(const Local *local);
/* Copies one lvalue to another of the same type. */
void put_move(const char *to, const char *from, const Type *type);
void put_assignment(const char *place, const Type *type, const char *type_name, Code *value);

/* lower_await.c */
typedef struct Wait {
    Awaiter *awaiter;
    Suspension *suspension;
    Code *operand;
    bool in_place; /* the operand is an lvalue to use where it is */
    bool is_final;
    Local *holder;      /* a temporary's own slot, if it has one */
    const char *result; /* where await_resume's value goes, if anywhere */
    const char *result_type_name;
    const Type *result_type;
} Wait;

void lower_suspension(Node *node);
void put_wait(const Wait *wait);
/* Moves the task or sequence that `operand` gives into co__child. */
void put_take_over(Node *operand);
Code *phantom_of_suspension(Node *node);

/* lower_point.c */
/* Gets a frame if there is none yet, running `otherwise` before throwing if it cannot, and saves.
 */
void put_save(const Suspension *suspension, Code *otherwise);
/* Returns from the step. `leaf` is the frame that needs attention; null if a callee has said. */
void put_leave(const char *leaf);
/* Returns from the step with nothing to attend to. */
void put_let_go(void);
void put_restore(const Suspension *suspension);
/* The label that the next step jumps to. If that is to destroy the frame, `abandon` runs first. */
void put_resumption(const Suspension *suspension, Code *abandon);
/* In a cleanup that co_destroy is running, has it destroy `child` and then go on from here. So a
 * chain of sequences that read each other is destroyed in constant stack. */
void put_handover(const Suspension *suspension, Local *child);
void put_copy(const Local *local, bool to_frame);

/* lower_statement.c */
bool put_statement(Node *node);
void put_expression_statement(Node *expression);
/* Puts what is between a block's braces. Returns whether control may reach their end. */
bool put_items(Node *block, const Node *gives_value, Local *value);
/* `value` takes the value of the block's statement `gives_value`, if there is one. */
void lower_block(Node *block, const Node *gives_value, Local *value);

/* lower_loop.c */
void lower_loop(Node *loop);
void lower_foreach(Node *loop);

/* lower_declaration.c */
void lower_declaration(Node *declaration, Token *scope_end);
/* Must it become several statements? */
bool must_be_split(Node *declaration);
bool put_renamed_declarator(Node *declarator);
/* Declares the variable of a co_foreach or co_catch, with a value of ours. */
void lower_given_variable(Node *declaration, Code *value, Token *scope_end);

/* lower_exit.c */
void exits_begin(void);
Code *exit_variables(bool in_frame);
const char *thrown_variable(void);
/* That of the cleanup whose statement is being lowered. */
const char *cleanup_exit_variable(void);
size_t cleanup_depth(void);
Target *new_target(const char *name);
void put_target(Target *target);
void put_jump(Target *target);
/* Returns false if the goto crosses no cleanup, and so can stay as it is. */
bool put_goto(Label *label);
/* Throws what is in the thrown variable, or `code` from here. */
void put_rethrow(void);
void put_throw(Code *code);
/* A cleanup's statement goes between these two. It is then in force up to the token `last`. */
void begin_cleanup(void);
void end_cleanup(Token *first, Token *last, Suspension *join);
/* Ends the cleanups past `depth`. If control can get here, they run and jump to the result. */
Target *close_cleanups(size_t depth, bool reachable);
/* While a sequence is suspended at a yield, its reader is not in its co_scope blocks. */
void put_scopes_paused(void);
void put_scopes_continued(void);
void lower_scope(Node *scope);

/* lower_debug.c. These put nothing in optimised code. */
void views_begin(void);
/* Lets a debugger see a variable that lives in the frame, until the views are closed. */
void put_view(Local *local);
size_t view_depth(void);
void close_views(size_t depth);
/* Before a step suspends, before it finishes, and after it has jumped to its point. */
void put_leaving(void);
void put_ending(void);
void put_resumed(void);
/* Places what follows on no line, so no debugger stops there. Returns the place that was. */
Token *leave_lines(void);

/* lift.c */
void lifts_begin(void);
/* The file-scope declarations that the function has come to need. */
Code *lifted_declarations(void);
bool lifts_mention_function(void);
const char *type_name_of(Local *local);
/* The same without qualifiers. */
const char *slot_type_name_of(Local *local);
const char *name_for_spelling(const char *spelling);
/* A name for `type`, which is that of the value that `format` makes of `node`. */
const char *lift_value_type(const Type *type, Node *node, const char *format);
const char *lift_symbol(Symbol *symbol);
const char *lift_return_type(Node *declarator);
const char *lift_literal_type(Node *literal);
const char *lift_carried_type(Node *declarator);
void lift_tags_defined_in(Node *node);
/* Puts a local tag or enumerator, under whichever name it ends up with. */
void put_tag(Node *node);
void put_enumerator(Node *node);
void put_phantom(Node *name);
/* The specifiers that give a member the alignment that `declarator` asks for, if any. */
void put_alignment(const Node *declarator);
/* Puts a token of the function's header, or what stands for a type that starts there. Returns the
 * last token that this covers. */
Token *put_header_token(Token *token);
void put_parameter_declaration(Symbol *parameter, const char *name);
/* An lvalue of its own type, for a variable that is kept as a void pointer. */
void put_erased_pointer(Local *local);

/* layout.c */
/* Gives each local its slot, and returns the members of the frame for them. */
Code *lay_out(Frame *frame);

/* lower_frame.c */
#define INLINED "__inline__ __attribute__((__always_inline__, __unused__)) "
#define HELPER "static " INLINED
#define EACH_PARAMETER(name)                                                                       \
    for (Symbol *name = lowering.function->parameters; name; name = name->next)

/* A parameter that the body never uses is not stored, so the compiler can say that it is unused. */
typedef enum Which { ALL_OF_THEM, STORED_ONES } Which;

/* The function's own, in parentheses, after `first` if that is not null. */
void put_parameters(const char *first, Which which);
void put_arguments(const char *first, Which which);
void put_stores(void);
const char *value_type_of(Symbol *function);
/* Round a struct that the library or another file must lay out as we do. */
void begin_natural_packing(void);
void end_natural_packing(void);
void put_frame_and_constructor(Code *members);
void put_ramp(void);
void put_header(void);
void put_body_header(void);

/* lower_direct.c */
bool can_call_directly(const Symbol *callee, const Node *call);
void declare_direct_call(Symbol *callee);
/* Declares it too. */
void note_direct_call(Symbol *callee);
void put_frameless_entries(void);

/* lower_recursion.c */
/* Does a direct call of `callee` stay inside this step, when it can? */
bool is_recursion(const Symbol *callee, const Node *call);
void put_recursive_call(Node *call);
/* These go after the child is linked, and after its result is taken into `value`. */
void put_descent(void);
void put_arrival(const Suspension *suspension, const char *value, const Type *type);
/* Where the body has finished, and has a frame. */
void put_climb(void);
void put_recursion_entry(void);

/* lower_in_place.c */
void put_in_place_entries(void);

#endif
