/* parse_expression.c: expressions. Each gets its type as it is finished. */
#include "translate/parser.h"
#include "translate/resolve.h"
#include "translate/scope.h"
#include <string.h>

#define INSPECTING_BUILTINS                                                                        \
    "__builtin_constant_p __builtin_object_size __builtin_dynamic_object_size __builtin_assume"

static Node *cast(void);

static Node *typed(Node *node) { return give_type(end_node(node)); }

/* Starts the node of one of our keywords. */
Node *keyword(NodeKind kind)
{
    if (!parser.function || parser.in_nested_function)
        syntax_error(parser.token, "'%s' can be used only in the body of a top-level function",
                     token_text(parser.token));
    Node *node = begin_node(kind);
    node->flags = HAS_KEYWORD;
    advance();
    return node;
}

static Node *name(void)
{
    Node *node = begin_node(N_NAME);
    Name *word = advance()->name;
    node->symbol = word->symbol;
    if (node->symbol && node->symbol->kind == S_TYPEDEF)
        syntax_error(node->token, "expected an expression, but '%s' is a type", word->text);
    if (node->symbol)
        return typed(node);
    if (is_one_of(word->text, "__func__ __FUNCTION__ __PRETTY_FUNCTION__"))
        node->kind = N_FUNC_NAME;
    else if (word->in_skipped && parser.has_keywords && strncmp(word->text, "__builtin_", 10) != 0)
        syntax_error(node->token,
                     "'%s' is declared in a way that cawait cannot read, or not at all\ncheck "
                     "its declaration; if that is right, use it from a function that has no "
                     "coroutine keyword",
                     word->text);
    return typed(node);
}

static Node *block_value(void)
{
    if (!parser.function)
        syntax_error(parser.token, "a statement expression needs a function round it");
    Node *node = begin_node(N_BLOCK_VALUE);
    advance();
    node->a = block();
    expect(')', "')'");
    return typed(node);
}

static Node *parenthesized(void)
{
    Node *node = begin_node(N_PARENS);
    advance();
    node->a = expression();
    expect(')', "')'");
    return typed(node);
}

Node *type_or_assignment(void) { return starts_type(parser.token) ? type_name() : assignment(); }

static Node *generic_selection(void)
{
    Node *node = begin_node(N_GENERIC);
    advance();
    expect('(', "'('");
    node->a = type_or_assignment();
    node->a->flags |= UNEVALUATED;
    while (take(',')) {
        Node *association = begin_node(N_ASSOCIATION);
        association->a = take(T_DEFAULT) ? NULL : type_name();
        expect(':', "':'");
        association->b = assignment();
        end_node(association);
    }
    expect(')', "')'");
    return typed(node);
}

static void member_designator(void)
{
    while (!at(')') && !at(T_END)) {
        if (take('['))
            expression();
        else if (is_our_keyword(advance()))
            syntax_error(parser.token - 1, "expected a member's name");
    }
}

/* The built-in functions that take something other than values. Null if this is not one. */
static Node *special_builtin(void)
{
    const char *word = parser.token->name->text;
    if (strncmp(word, "__builtin_", 10) != 0 || parser.token[1].kind != '(' ||
        !is_one_of(word + 10, "offsetof types_compatible_p choose_expr va_arg has_attribute"))
        return NULL;
    Node *node = begin_node(N_OTHER);
    parser.token += 2;
    node->a = type_or_assignment();
    expect(',', "','");
    node->type = &some_number_type;
    if (!strcmp(word, "__builtin_offsetof")) {
        member_designator();
    } else if (!strcmp(word, "__builtin_has_attribute")) {
        node->a->flags |= UNEVALUATED;
        if (advance() && at('('))
            skip_brackets();
    } else if (!strcmp(word, "__builtin_va_arg")) {
        node->type = type_name()->type;
    } else if (!strcmp(word, "__builtin_types_compatible_p")) {
        node->kind = N_SAME_TYPE;
        node->b = type_name();
        node->a->flags |= UNEVALUATED;
        node->b->flags |= UNEVALUATED;
    } else {
        node->kind = N_CHOOSE;
        node->c = node->a;
        node->a = assignment();
        expect(',', "','");
        node->d = assignment();
    }
    expect(')', "')'");
    return typed(node);
}

static Node *self(void)
{
    Node *node = keyword(N_SELF);
    expect('(', "'('");
    expect(')', "')'");
    return typed(node);
}

static Node *primary(void)
{
    Node *node;
    switch (parser.token->kind) {
    case T_IDENTIFIER: return (node = special_builtin()) ? node : name();
    case '(': return parser.token[1].kind == '{' ? block_value() : parenthesized();
    case T_GENERIC: return generic_selection();
    case T_CO_SELF: return self();
    case T_NUMBER:
    case T_CHARACTER:
        node = begin_node(N_CONSTANT);
        advance();
        return typed(node);
    case T_STRING:
        node = begin_node(N_STRING);
        while (take(T_STRING))
            continue;
        return typed(node);
    default:
        if (at(T_CO_YIELD) || at(T_CO_YIELD_FROM))
            syntax_error(parser.token,
                         "'%s' binds as loosely as an assignment\nput parentheses round it",
                         token_text(parser.token));
        syntax_error(parser.token, "expected an expression before '%s'", token_text(parser.token));
    }
}

static Node *call(Node *callee)
{
    Node *node = begin_after(N_CALL, callee);
    node->token = callee->kind == N_NAME ? callee->token : callee->first;
    const char *word = callee_name(node);
    bool is_builtin = !strncmp(word, "__builtin_", 10);
    advance();
    for (bool more = !at(')'); more; more = take(',')) {
        Node *argument = is_builtin ? type_or_assignment() : assignment();
        if (is_builtin && is_one_of(word, INSPECTING_BUILTINS))
            argument->flags |= UNEVALUATED | INSPECTED;
        else if (is_builtin && !strcmp(word, "__builtin_classify_type"))
            argument->flags |= UNEVALUATED;
    }
    expect(')', "')'");
    if (!strcmp(word, "__builtin_FUNCTION"))
        node->kind = N_FUNC_NAME;
    else if (parser.has_keywords && !strcmp(word, "co__generator_next"))
        node->kind = N_NEXT;
    return typed(node);
}

static Node *postfix(Node *node)
{
    for (;;) {
        if (at('(')) {
            node = call(node);
        } else if (at('[')) {
            node = begin_after(N_INDEX, node);
            advance();
            node->b = expression();
            expect(']', "']'");
            typed(node);
        } else if (at('.') || at(T_ARROW)) {
            node = begin_after(N_MEMBER, node);
            advance();
            node->token = expect(T_IDENTIFIER, "a member's name");
            typed(node);
        } else if (at(T_STEP)) {
            node = begin_after(N_STEP, node);
            advance();
            typed(node);
        } else {
            return node;
        }
    }
}

static Node *prefixed(NodeKind kind)
{
    Node *node = begin_node(kind);
    advance();
    node->a = cast();
    return typed(node);
}

static bool at_parenthesized_type(void) { return at('(') && starts_type(parser.token + 1); }

static Node *size_query(void)
{
    Node *node = begin_node(N_SIZEOF);
    advance();
    Token *closing = at_parenthesized_type() ? closing_bracket(parser.token) : NULL;
    if (closing && (closing->kind == T_END || closing[1].kind != '{')) {
        advance();
        node->a = type_name();
        expect(')', "')'");
    } else {
        node->a = cast();
    }
    if (!node->a->type->varies || node->a->type->kind != TY_ARRAY || node->token->kind == T_ALIGNOF)
        node->a->flags |= UNEVALUATED;
    return typed(node);
}

static Node *label_address(void)
{
    Node *node = begin_node(N_LABEL_ADDRESS);
    advance();
    Name *word = expect(T_IDENTIFIER, "a label")->name;
    if (!parser.function)
        syntax_error(node->token, "a label's address needs a function round it");
    node->label = label_named(word);
    node->label->address_taken = true;
    return typed(node);
}

static Node *await(void)
{
    Node *node = keyword(N_AWAIT);
    node->a = cast();
    return resolve_suspension(parser.function, end_node(node));
}

static Node *unary(void)
{
    switch (parser.token->kind) {
    case T_STEP: return prefixed(N_STEP);
    case '&': return prefixed(N_ADDRESS);
    case '*': return prefixed(N_DEREF);
    case '+':
    case '-':
    case '~':
    case '!': return prefixed(N_UNARY);
    case T_EXTENSION: return prefixed(N_PARENS);
    case T_PART: return prefixed(N_PART);
    case T_SIZEOF:
    case T_ALIGNOF: return size_query();
    case T_AND: return label_address();
    case T_CO_AWAIT: return await();
    default: return postfix(primary());
    }
}

static Node *cast_or_literal(void)
{
    Node *node = begin_node(N_CAST);
    advance();
    Node *type = type_name();
    expect(')', "')'");
    if (!at('{')) {
        node->b = type;
        node->a = cast();
        return typed(node);
    }
    node->kind = N_LITERAL;
    node->a = type;
    node->b = initializer();
    return postfix(typed(node));
}

static Node *cast(void)
{
    descend();
    Node *node = at_parenthesized_type() ? cast_or_literal() : unary();
    ascend();
    return node;
}

static int precedence(const Token *token)
{
    switch (token->kind) {
    case T_OR: return 1;
    case T_AND: return 2;
    case '|': return 3;
    case '^': return 4;
    case '&': return 5;
    case T_EQUALITY: return 6;
    case '<':
    case '>':
    case T_ORDER: return 7;
    case T_SHIFT: return 8;
    case '+':
    case '-': return 9;
    case '*':
    case '/':
    case '%': return 10;
    default: return 0;
    }
}

static Node *binary(int weakest)
{
    Node *node = cast();
    for (int level; (level = precedence(parser.token)) >= weakest;) {
        node = begin_after(at(T_AND) || at(T_OR) ? N_LOGICAL : N_BINARY, node);
        advance();
        node->b = binary(level + 1);
        typed(node);
    }
    return node;
}

Node *conditional(void)
{
    Node *node = binary(1);
    if (!at('?'))
        return node;
    descend();
    node = begin_after(N_CONDITIONAL, node);
    advance();
    node->b = at(':') ? NULL : expression();
    expect(':', "':'");
    node->c = at(T_CO_YIELD) || at(T_CO_YIELD_FROM) ? assignment() : conditional();
    ascend();
    return typed(node);
}

static Node *yield(void)
{
    Node *node = keyword(at(T_CO_YIELD) ? N_YIELD : N_YIELD_FROM);
    node->a = assignment();
    return resolve_suspension(parser.function, end_node(node));
}

Node *assignment(void)
{
    bool yields = at(T_CO_YIELD) || at(T_CO_YIELD_FROM);
    Node *node = yields ? NULL : conditional();
    if (!yields && !at('=') && !at(T_UPDATE))
        return node;
    descend();
    if (yields) {
        node = yield();
    } else {
        node = begin_after(N_ASSIGN, node);
        advance();
        node->b = assignment();
        typed(node);
    }
    ascend();
    return node;
}

Node *expression(void)
{
    Node *node = assignment();
    while (at(',')) {
        node = begin_after(N_COMMA, node);
        advance();
        node->b = assignment();
        typed(node);
    }
    return node;
}
