/* parse_declaration.c: declarators, initializers and declarations. */
#include "translate/check.h"
#include "translate/parser.h"
#include "translate/report.h"
#include "translate/resolve.h"
#include "translate/scope.h"

/* Attributes that make a type into one that we cannot see through. */
#define OPAQUE_ATTRIBUTES "vector_size ext_vector_type neon_vector_type mode address_space"

/* A direct call or a second copy of the body would go round these. */
#define PINNING_ATTRIBUTES                                                                         \
    "weak alias ifunc noinline noipa noclone section target target_clones optimize optnone "       \
    "no_sanitize no_sanitize_address no_sanitize_thread no_sanitize_undefined overloadable "       \
    "no_instrument_function deprecated unavailable error warning nonnull format sentinel "         \
    "aligned may_alias"

/* The types that a declarator derives, from its name outwards; the last one's base is unset. */
typedef struct Derived {
    Type *first, **hole;
} Derived;

static void derive(Derived *derived, Type *type)
{
    *derived->hole = type;
    derived->hole = &type->base;
}

static void qualifiers_of(Type *type)
{
    for (;;) {
        attributes();
        if (parser.token->kind >= T_CONST && parser.token->kind <= T_OTHER_QUALIFIER)
            type->qualifiers |= qualifier_of(advance());
        else if (!take(T_STATIC))
            return;
    }
}

static Type *array_suffix(void)
{
    Type *array = new_type(TY_ARRAY, NULL), parameter = {0};
    advance();
    qualifiers_of(&parameter);
    if (at('*') && parser.token[1].kind == ']')
        array->varies = take('*');
    else if (at(']'))
        array->unsized = true;
    else
        array->varies = !is_constant(assignment()) && scope_depth();
    expect(']', "']'");
    return array;
}

static Symbol *as_parameter(Symbol *symbol)
{
    symbol->kind = S_VARIABLE;
    symbol->is_parameter = symbol->in_prototype = true;
    symbol->depth = scope_depth();
    if (symbol->type->kind == TY_ARRAY || symbol->type->kind == TY_FUNCTION)
        symbol->type = value_type(symbol->type);
    return symbol->name ? declare_symbol(symbol) : symbol;
}

static Symbol *parameter(Type *function)
{
    if (at(T_IDENTIFIER) && !starts_type(parser.token) && !function->has_prototype) {
        Symbol *symbol = NEW_IN_TREE(Symbol);
        *symbol = (Symbol){.name = parser.token->name, .token = parser.token, .type = &int_type};
        advance();
        return as_parameter(symbol);
    }
    function->has_prototype = true;
    Node *node = begin_node(N_OTHER);
    Specifiers common = specifiers();
    if (!common.node->child && common.node->first == parser.token)
        expect(T_END, "a parameter");
    Symbol *symbol = end_node(declarator(&common))->symbol;
    /* No size in a prototype is evaluated. */
    if (suspends(end_node(node)))
        node->flags |= UNEVALUATED;
    return as_parameter(symbol);
}

static Type *function_suffix(void)
{
    Type *function = new_type(TY_FUNCTION, NULL);
    advance();
    scope_open();
    for (Symbol **tail = &function->parameters; !at(')'); tail = &(*tail)->next) {
        if (take(T_ELLIPSIS)) {
            function->variadic = function->has_prototype = true;
            break;
        }
        *tail = parameter(function);
        if (!take(','))
            break;
    }
    scope_close();
    expect(')', "')'");
    if (function->parameters && function->parameters->type->kind == TY_VOID)
        function->parameters = NULL;
    return function;
}

/* Does this `(` group a declarator, rather than start the parameters of an abstract one? */
static bool at_grouping(void)
{
    Token *next = at('(') ? after_attributes(parser.token + 1) : NULL;
    return next && next->kind != ')' && next->kind != T_ELLIPSIS &&
           (!starts_type(next) || next->kind == T_OTHER_QUALIFIER);
}

static void derivations(Node *node, Derived *derived)
{
    descend();
    qualifiers_of(&(Type){0});
    if (take('*') || take('^')) {
        Type *pointer = new_type(TY_POINTER, NULL);
        qualifiers_of(pointer);
        derivations(node, derived);
        derive(derived, pointer);
        ascend();
        return;
    }
    if (at_grouping()) {
        advance();
        derivations(node, derived);
        expect(')', "')'");
    } else {
        node->token = parser.token;
        node->symbol->name = at(T_IDENTIFIER) ? advance()->name : NULL;
    }
    for (attributes(); at('[') || at('('); attributes()) {
        Token *first = parser.token;
        bool nearest = !derived->first;
        descend();
        derive(derived, at('[') ? array_suffix() : function_suffix());
        if (nearest)
            *node->shape = (Shape){.suffix_first = first, .suffix_last = parser.token - 1};
    }
    ascend();
}

static bool inherit_variability(Type *type, const Type *base)
{
    if (type != base && inherit_variability(type->base, base))
        type->varies = true;
    return type->varies;
}

/* Is one of these among the attributes of an open declarator, or of its specifiers? */
static bool has_attribute(const Node *open, const char *names)
{
    for (size_t i = open->height; i < parser.finished.count; i++) {
        Node *child = parser.finished.items[i];
        if (child->kind == N_ATTRIBUTE && is_one_of(attribute_name(child), names))
            return true;
    }
    return find_attribute(open->b, names);
}

Node *declarator(const Specifiers *common)
{
    Node *node = begin_node(N_DECLARATOR);
    Symbol *symbol = node->symbol = NEW_IN_TREE(Symbol);
    node->shape = NEW_IN_TREE(Shape);
    node->b = common->node;

    Derived derived = {.hole = &derived.first};
    unsigned nesting = parser.nesting;
    derivations(node, &derived);
    parser.nesting = nesting;
    if (at(T_ASM)) {
        node->shape->assembly = advance();
        skip_brackets();
    }
    attributes();
    node->shape->last = parser.token - 1;

    Type *base = has_attribute(node, OPAQUE_ATTRIBUTES) ? &unknown_type : common->type;
    *derived.hole = base;
    inherit_variability(derived.first, base);
    symbol->type = derived.first;
    symbol->storage = common->storage;
    symbol->token = node->token;
    symbol->declarator = node;
    symbol->kind = common->storage & IS_TYPEDEF        ? S_TYPEDEF
                   : symbol->type->kind == TY_FUNCTION ? S_FUNCTION
                                                       : S_VARIABLE;
    bool may_be_coroutine = symbol->kind == S_FUNCTION && coroutine_kind(symbol->type->base);
    symbol->is_pinned = (!node->first->in_system_header || may_be_coroutine) &&
                        has_attribute(node, PINNING_ATTRIBUTES);
    return node;
}

static void designation(void)
{
    Node *node = begin_node(N_DESIGNATION);
    if (at(T_IDENTIFIER)) {
        parser.token += 2;
    } else {
        while (at('.') || at('[')) {
            if (take('.')) {
                expect(T_IDENTIFIER, "a member's name");
                continue;
            }
            advance();
            do
                conditional();
            while (take(T_ELLIPSIS));
            expect(']', "']'");
        }
        take('=');
    }
    end_node(node);
}

Node *initializer(void)
{
    if (!at('{'))
        return assignment();
    descend();
    Node *node = begin_node(N_INITIALIZERS);
    for (advance(); !at('}');) {
        if (at('.') || at('[') || (at(T_IDENTIFIER) && parser.token[1].kind == ':'))
            designation();
        initializer();
        if (!take(','))
            break;
    }
    expect('}', "'}'");
    ascend();
    return end_node(node);
}

void static_assertion(void)
{
    Node *node = begin_node(N_OTHER);
    advance();
    expect('(', "'('");
    do
        conditional()->flags |= UNEVALUATED;
    while (take(','));
    expect(')', "')'");
    expect(';', "';'");
    end_node(node);
}

bool starts_declaration(Token *token)
{
    while (token->kind == T_EXTENSION)
        token++;
    token = after_attributes(token);
    return starts_type(token) && !(token->kind == T_IDENTIFIER && token[1].kind == ':');
}

/* The compiler cannot say so, since lowering may rename or remove either declaration. */
static void refuse_redeclaration(const Symbol *symbol)
{
    const Symbol *old = symbol->name->symbol;
    if (old && is_automatic(old) && old->depth + old->is_parameter == scope_depth()) {
        error_at(symbol->token, "'%s' is already declared in this scope\nrename one of the two",
                 symbol->name->text);
        note_at(old->token, "the first is here");
    }
}

static void declare(Node *node)
{
    Symbol *symbol = node->symbol;
    if (!symbol->name)
        syntax_error(node->token, "expected a name before '%s'", token_text(node->token));
    if (parser.has_keywords)
        refuse_redeclaration(symbol);
    Symbol *bound = declare_symbol(symbol);
    if (bound == symbol && symbol->kind == S_FUNCTION && !symbol->depth)
        note_function(symbol);
    node->symbol = bound;
}

static void initialize(Node *node)
{
    node->a = initializer();
    Symbol *symbol = node->symbol;
    if (!parser.function)
        check_initializer(node);
    if (!(symbol->storage & IS_DEDUCED))
        return;
    if (parser.function)
        adapt_awaitable(parser.function, symbol, node->a);
    symbol->type = qualified(value_type(node->a->type), symbol->type->qualifiers);
    if (symbol->type->varies)
        declare_symbol(symbol);
}

static bool at_function_body(const Node *node)
{
    const Type *type = node->symbol->type;
    if (node->symbol->kind != S_FUNCTION || !node->shape->suffix_first)
        return false;
    return at('{') || (!type->has_prototype && type->parameters && starts_type(parser.token));
}

Node *declaration(void)
{
    Node *node = begin_node(N_DECLARATION);
    Specifiers common = specifiers();
    node->a = common.node;
    while (!at(';')) {
        Node *item = declarator(&common);
        bool defines = at_function_body(item);
        item->type = item->symbol->type;
        declare(item);
        if (defines) {
            function_definition(node, end_node(item));
            return end_node(node);
        }
        if (take('='))
            initialize(item);
        end_node(item);
        if (!take(','))
            break;
    }
    expect(';', "';'");
    return end_node(node);
}

/* The `T v` of co_foreach and co_catch. It is not in scope until the caller declares it. */
Node *loop_variable(void)
{
    if (!starts_declaration(parser.token))
        syntax_error(parser.token,
                     "expected a declaration before '%s'\ngive the variable a type, as in "
                     "'co_foreach (int item, sequence)' or 'co_catch (int code)'",
                     token_text(parser.token));
    Node *node = begin_node(N_DECLARATION);
    Specifiers common = specifiers();
    node->a = common.node;
    node->b = end_node(declarator(&common));
    if (node->b->symbol->kind != S_VARIABLE ||
        common.storage & ~(unsigned)(IS_DEDUCED | IS_REGISTER))
        syntax_error(node->first, "expected the declaration of an automatic variable");
    return end_node(node);
}
