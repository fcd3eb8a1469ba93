/* parse_unit.c: the top level of a file: function definitions, and getting past what we cannot
 * read. */
#include "translate/parser.h"
#include "translate/report.h"
#include "translate/resolve.h"
#include "translate/scope.h"
#include <string.h>

/* Keywords in some compilers and dialects, typedefs or plain names in others. */
static const struct {
    const char *names;
    Type *type;
} builtin_types[] = {
    {"bool", &bool_type},
    {"_Float16 _Float32 _Float64 _Float128 _Float32x _Float64x _Float128x __float80 __float128 "
     "__ibm128 __fp16 __bf16 _Decimal32 _Decimal64 _Decimal128 __int128_t __uint128_t",
     &some_number_type},
    {"__builtin_va_list __builtin_ms_va_list __builtin_sysv_va_list", &unknown_type},
};

static Arena before_body;
static Function *completed;
static bool is_strict;
static bool pins_all;

/* These give functions attributes that no declaration shows. */
static bool has_pinning_pragma(Token *first)
{
    Token *last = first;
    while (last->kind != T_END)
        last++;
    for (Directive *end, *each = directives_in(first, last, &end); each < end; each++)
        if (!each->before->in_system_header &&
            (strstr(each->text, "target") || strstr(each->text, "weak")))
            return true;
    return false;
}

void parse_begin(Token *tokens, bool strict)
{
    is_strict = strict;
    pins_all = has_pinning_pragma(tokens);
    parser = (Parser){.token = tokens};
    scope_reset();
    for (size_t i = 0; i < COUNT_OF(builtin_types); i++) {
        for (const char *at = builtin_types[i].names; *at; at += *at == ' ') {
            int size = (int)strcspn(at, " ");
            Symbol *symbol = NEW_IN_TREE(Symbol);
            *symbol = (Symbol){.kind = S_TYPEDEF,
                               .name = intern(textf("%.*s", size, at)),
                               .type = builtin_types[i].type};
            declare_symbol(symbol);
            at += size;
        }
    }
}

static Token *find_keyword(Token *first, const Token *last)
{
    for (Token *token = first; token <= last; token++)
        if (is_our_keyword(token))
            return token;
    return NULL;
}

/* The declarations between the `)` and the `{` of an old-style definition. */
static void parameter_declarations(Symbol *parameters)
{
    while (!at('{')) {
        Specifiers common = specifiers();
        do {
            Symbol *declared = end_node(declarator(&common))->symbol;
            Symbol *parameter = parameters;
            while (parameter && parameter->name != declared->name)
                parameter = parameter->next;
            if (!parameter)
                syntax_error(declared->token, "expected a parameter's declaration or '{'");
            bool decays = declared->type->kind == TY_ARRAY || declared->type->kind == TY_FUNCTION;
            parameter->type = decays ? value_type(declared->type) : declared->type;
            parameter->declarator = declared->declarator;
        } while (take(','));
        expect(';', "';'");
    }
}

/* The tags and enumerators that a parameter list defines are in scope in the body too. */
static void declare_types_in(const Node *node)
{
    if (node->kind == N_TAG && node->tag->definition == node && node->tag->name &&
        node->tag->depth == scope_depth())
        declare_tag(node->tag);
    if (node->kind == N_ENUMERATOR && node->symbol->depth == scope_depth())
        declare_symbol(node->symbol);
    each_child (child, node)
        declare_types_in(child);
}

static void open_parameters(const Node *declarator)
{
    Symbol *parameters = declarator->type->parameters;
    scope_open();
    each_child (child, declarator)
        if (child->last < declarator->shape->suffix_last)
            declare_types_in(child);
    for (Symbol *parameter = parameters; parameter; parameter = parameter->next) {
        parameter->in_prototype = false;
        if (parameter->name)
            declare_symbol(parameter);
    }
    parameter_declarations(parameters);
}

static void nested_function(Node *declaration, Node *declarator)
{
    declaration->kind = N_NESTED_FUNCTION;
    declaration->token = declarator->token;
    Parser outer = parser;
    parser.in_nested_function = true;
    parser.enclosing = (Enclosing){0};
    open_parameters(declarator);
    block();
    scope_close();
    parser.in_nested_function = outer.in_nested_function;
    parser.enclosing = outer.enclosing;
}

void function_definition(Node *declaration, Node *declarator)
{
    if (parser.function) {
        nested_function(declaration, declarator);
        return;
    }
    open_parameters(declarator);
    Token *last = closing_bracket(parser.token);
    parser.has_keywords = find_keyword(parser.token, last);
    if (!parser.has_keywords && !is_strict && parser.token->in_system_header &&
        last->in_system_header && declarator->token->in_system_header) {
        parser.token = last + (last->kind != T_END);
        scope_close();
        return;
    }
    declarator->symbol->is_pinned |= pins_all;
    before_body = tree_arena;
    Function *function = parser.function = NEW_IN_TREE(Function);
    *function = (Function){.symbol = declarator->symbol,
                           .declarator = declarator,
                           .first = declaration->first,
                           .parameters = declarator->type->parameters,
                           .must_rewrite = parser.has_keywords};
    function->body = block();
    scope_close();
    completed = function;
}

static void external_declaration(void)
{
    if (take(';'))
        return;
    if (at(T_EXTENSION) && !starts_declaration(parser.token)) {
        advance();
    } else if (at(T_STATIC_ASSERT)) {
        static_assertion();
    } else if (take(T_ASM)) {
        skip_brackets();
    } else {
        declaration();
    }
}

/* Guesses where a declaration that we could not read ends. */
static Token *end_of_declaration(Token *token)
{
    for (; token->kind != T_END && token->kind != ';'; token++) {
        if (token->kind != '{' && token->kind != '(' && token->kind != '[')
            continue;
        Token *opening = token;
        token = closing_bracket(opening);
        bool is_body = opening->kind == '{' && opening[-1].kind == ')';
        if (is_body || token->kind == T_END)
            break;
    }
    return token;
}

static void recover(Token *first)
{
    Token *last = end_of_declaration(first);
    if (is_strict || find_keyword(first, last))
        error_at(parser.failed_at, "%s", parser.failure);
    for (Token *token = first; token <= last && !parser.function; token++)
        if (token->name)
            token->name->in_skipped = true;
    while (scope_depth())
        scope_close();
    parser.token = last + (last->kind != T_END);
}

static Function *try_external_declaration(void)
{
    jmp_buf recovery;
    Token *volatile first = parser.token;
    completed = NULL;
    parser = (Parser){.token = first,
                      .finished = {parser.finished.items, 0, parser.finished.capacity},
                      .recovery = &recovery};
    if (setjmp(recovery))
        recover(first);
    else
        external_declaration();
    forget_function_labels();
    parser.recovery = NULL;
    return completed;
}

static void parse_adapters(Function *function)
{
    Token *resume_at = parser.token;
    for (size_t i = 0; i < function->adapter_sources.count; i++) {
        const char *source = function->adapter_sources.items[i];
        parser.token = lex(source, strlen(source));
        Function *adapter = try_external_declaration();
        if (adapter)
            PUSH(function->adapters, adapter);
    }
    parser.token = resume_at;
}

Function *parse_next_function(void)
{
    while (!at(T_END)) {
        Function *function = try_external_declaration();
        if (function) {
            parse_adapters(function);
            return function;
        }
    }
    return NULL;
}

void parse_drop_function(void) { arena_rewind(&tree_arena, before_body); }
