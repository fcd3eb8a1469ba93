/* parse_statement.c: statements, ours included. */
#include "translate/parser.h"
#include "translate/report.h"
#include "translate/resolve.h"
#include "translate/scope.h"
#include <string.h>

static Node *statement(void);

static bool at_label(void)
{
    Token *token = after_attributes(parser.token);
    return token->kind == T_CASE || token->kind == T_DEFAULT ||
           (token->kind == T_IDENTIFIER && token[1].kind == ':');
}

static Label *label_here(void)
{
    if (parser.in_nested_function && parser.has_keywords)
        syntax_error(parser.token,
                     "a nested function cannot have labels or gotos beside a coroutine "
                     "keyword\nmove it to file scope");
    return label_named(expect(T_IDENTIFIER, "a label")->name);
}

static void label(void)
{
    Node *node = begin_node(N_CASE);
    attributes();
    node->token = parser.token;
    node->target = parser.enclosing.selection;
    if (take(T_CASE)) {
        do
            conditional()->flags |= UNEVALUATED;
        while (take(T_ELLIPSIS));
    } else if (!take(T_DEFAULT)) {
        node->kind = N_LABEL;
        node->label = label_here();
        node->label->token = node->token;
    }
    expect(':', "':'");
    if (node->kind == N_LABEL && at(T_ATTRIBUTE) && !starts_declaration(parser.token))
        attributes();
    end_node(node);
}

static void local_labels(void)
{
    Node *node = begin_node(N_OTHER);
    advance();
    do
        declare_local_label(expect(T_IDENTIFIER, "a label")->name);
    while (take(','));
    expect(';', "';'");
    end_node(node);
}

static void block_item(void)
{
    if (at(T_EXTENSION) && parser.token[1].kind == T_STATIC_ASSERT) {
        Node *node = begin_node(N_OTHER);
        advance();
        static_assertion();
        end_node(node);
    } else if (at(T_STATIC_ASSERT)) {
        static_assertion();
    } else if (at(T_LABEL)) {
        local_labels();
    } else if (at_label()) {
        label();
    } else if (starts_declaration(parser.token)) {
        declaration();
    } else {
        statement();
    }
}

static bool leaves_cleanup(const Node *item)
{
    bool declares = item->kind == N_DECLARATION && item->flags & HAS_CLEANUP;
    for (const Node *each = declares ? item->a->sibling : NULL; each; each = each->sibling)
        if (declared_attribute(each, "cleanup"))
            return true;
    return item->kind == N_DEFER;
}

/* A co_scope waits for its jobs before each of its own cleanups, so it suspends there. */
static void note_join(const Node *item)
{
    const Symbol *varying = leaves_cleanup(item) ? erase_varying_types() : NULL;
    if (!varying)
        return;
    error_at(item->first,
             "the co_scope waits for its jobs before this cleanup, but cannot suspend while the "
             "variable-length '%s' is in scope\nput both in a block of their own, give it a "
             "constant size, or use malloc",
             varying->name->text);
    note_at(varying->token, "it is declared here");
}

static Node *block_of(NodeKind owner)
{
    Node *node = begin_node(N_BLOCK);
    expect('{', "'{'");
    scope_open();
    while (!at('}') && !at(T_END)) {
        block_item();
        if (owner == N_SCOPE)
            note_join(TOP(parser.finished));
    }
    if (owner == N_SCOPE)
        erase_varying_types(); /* a job may have borrowed a pointer's address */
    scope_close();
    expect('}', "'}'");
    return end_node(node);
}

Node *block(void) { return block_of(N_OTHER); }

/* A substatement is a block of its own, which matters if it has labels or is a defer. */
static Node *substatement(void)
{
    if (!at_label() && !at(T_CO_DEFER))
        return statement();
    Node *node = begin_node(N_BLOCK);
    node->flags = NO_BRACES;
    while (at_label())
        label();
    statement();
    return end_node(node);
}

static Node *loop_body(Node *loop)
{
    Enclosing outer = parser.enclosing;
    parser.enclosing = (Enclosing){loop, loop, outer.selection, false};
    Node *body = substatement();
    parser.enclosing = outer;
    return body;
}

static Node *loop_header_part(int closer)
{
    bool outer = parser.enclosing.in_loop_header;
    parser.enclosing.in_loop_header = true;
    Node *node = at(closer) ? NULL : expression();
    parser.enclosing.in_loop_header = outer;
    expect(closer, closer == ';' ? "';'" : "')'");
    return node;
}

static Node *loop_condition(void)
{
    expect('(', "'('");
    if (at(')'))
        expression();
    return loop_header_part(')');
}

static Node *condition(void)
{
    expect('(', "'('");
    Node *node = expression();
    expect(')', "')'");
    return node;
}

static Node *expression_statement(void)
{
    Node *node = begin_node(N_EXPRESSION);
    node->a = at(';') ? NULL : expression();
    expect(';', "';'");
    return end_node(node);
}

static void for_statement(Node *node)
{
    expect('(', "'('");
    scope_open();
    node->a = starts_declaration(parser.token) ? declaration() : expression_statement();
    node->b = loop_header_part(';');
    node->c = loop_header_part(')');
    node->d = loop_body(node);
    scope_close();
}

static void switch_statement(Node *node)
{
    node->a = condition();
    Enclosing outer = parser.enclosing;
    parser.enclosing.breakable = parser.enclosing.selection = node;
    node->d = substatement();
    parser.enclosing = outer;
}

static void jump_to_label(Node *node)
{
    node->label = label_here();
    node->label->jumped_back_to |= node->label->token != NULL;
}

static void goto_statement(Node *node)
{
    if (take('*')) {
        node->kind = N_COMPUTED_GOTO;
        node->a = expression();
    } else {
        jump_to_label(node);
    }
    expect(';', "';'");
}

static void break_or_continue(Node *node)
{
    node->target = node->kind == N_BREAK ? parser.enclosing.breakable : parser.enclosing.loop;
    if (!node->target)
        syntax_error(node->token, "'%s' is not inside a loop%s", token_text(node->token),
                     node->kind == N_BREAK ? " or switch" : "");
    node->flags |= parser.enclosing.in_loop_header ? IN_LOOP_HEADER : 0;
    expect(';', "';'");
}

static void asm_statement(void)
{
    while (!at('(') && !at(T_END))
        advance();
    expect('(', "'('");
    for (int section = 0; !at(')') && !at(T_END);) {
        if (at('(')) {
            condition();
        } else if (section == 4 && at(T_IDENTIFIER)) {
            Node *target = begin_node(N_GOTO);
            jump_to_label(target);
            end_node(target);
        } else {
            section += advance()->kind == ':';
        }
    }
    expect(')', "')'");
    expect(';', "';'");
}

static void optional_operand(Node *node)
{
    node->a = at(';') ? NULL : expression();
    expect(';', "';'");
}

static void declare_loop_variable(Node *declaration, Type *deduced)
{
    Symbol *symbol = declaration->b->symbol;
    if (symbol->storage & IS_DEDUCED)
        symbol->type = qualified(deduced, symbol->type->qualifiers);
    if (symbol->name)
        declare_symbol(symbol);
}

static Node *try_statement(void)
{
    Node *node = keyword(N_TRY);
    node->a = block();
    expect(T_CO_CATCH, "'co_catch (int code) { ... }'");
    expect('(', "'('");
    scope_open();
    if (!take(T_ELLIPSIS)) {
        node->b = loop_variable();
        declare_loop_variable(node->b, &int_type);
        TypeKind kind = node->b->b->symbol->type->kind;
        if (kind != TY_NUMBER && kind != TY_UNKNOWN)
            syntax_error(node->b->first, "only an int can be caught\nwrite 'co_catch (int code)'");
    }
    expect(')', "')'");
    node->c = block();
    scope_close();
    return end_node(node);
}

static Node *foreach_statement(void)
{
    Node *node = keyword(N_FOREACH);
    node->flags |= HAS_CLEANUP;
    expect('(', "'('");
    scope_open();
    node->a = loop_variable();
    if (!node->a->b->symbol->name)
        expect(T_IDENTIFIER, "a name");
    expect(',', "','");
    node->b = assignment();
    expect(')', "')'");
    node->a->b->c = node->b;
    declare_loop_variable(node->a, resolve_foreach(parser.function, node));
    node->d = loop_body(node);
    scope_close();
    return end_node(node);
}

static Node *scope_statement(void)
{
    Node *node = keyword(N_SCOPE);
    node->flags |= HAS_CLEANUP;
    expect('(', "'('");
    Token *name = expect(T_IDENTIFIER, "a name for the scope");
    expect(')', "')'");
    scope_open();
    node->symbol = NEW_IN_TREE(Symbol);
    *node->symbol = (Symbol){.name = name->name, .token = name};
    resolve_scope(parser.function, node);
    declare_symbol(node->symbol);
    node->d = block_of(N_SCOPE);
    node->d->flags |= HAS_SUSPENSION; /* it ends by waiting */
    scope_close();
    return end_node(node);
}

static Node *our_statement(void)
{
    Node *node;
    switch (parser.token->kind) {
    case T_CO_TRY: return try_statement();
    case T_CO_FOREACH: return foreach_statement();
    case T_CO_SCOPE: return scope_statement();
    case T_CO_DEFER:
        node = keyword(N_DEFER);
        node->flags |= HAS_CLEANUP;
        node->d = substatement();
        return end_node(node);
    case T_CO_RETURN:
    case T_CO_THROW:
        node = keyword(at(T_CO_THROW) ? N_THROW : N_CO_RETURN);
        optional_operand(node);
        return resolve_exit(parser.function, end_node(node));
    default: return expression_statement();
    }
}

static NodeKind statement_kind(void)
{
    switch (parser.token->kind) {
    case T_IF: return N_IF;
    case T_SWITCH: return N_SWITCH;
    case T_WHILE: return N_WHILE;
    case T_DO: return N_DO;
    case T_FOR: return N_FOR;
    case T_GOTO: return N_GOTO;
    case T_BREAK: return N_BREAK;
    case T_CONTINUE: return N_CONTINUE;
    case T_RETURN: return N_RETURN;
    case T_ASM: return N_ASM;
    default: return N_OTHER;
    }
}

static Node *c_statement(NodeKind kind)
{
    Node *node = begin_node(kind);
    advance();
    switch (kind) {
    case N_IF:
        node->a = condition();
        node->b = substatement();
        node->c = take(T_ELSE) ? substatement() : NULL;
        break;
    case N_WHILE:
        node->b = loop_condition();
        node->d = loop_body(node);
        break;
    case N_DO:
        node->d = loop_body(node);
        expect(T_WHILE, "'while'");
        node->b = loop_condition();
        expect(';', "';'");
        break;
    case N_FOR: for_statement(node); break;
    case N_SWITCH: switch_statement(node); break;
    case N_GOTO: goto_statement(node); break;
    case N_RETURN: optional_operand(node); break;
    case N_ASM: asm_statement(); break;
    default: break_or_continue(node); break;
    }
    return end_node(node);
}

static Node *attributed_statement(void)
{
    Node *node = begin_node(N_OTHER);
    attributes();
    if (!take(';'))
        node->d = substatement();
    return end_node(node);
}

/* Notes the variables that OpenMP directives name. Does one of them govern the next statement? */
static bool read_openmp_directives(void)
{
    bool governs = false;
    for (Directive *end, *each = directives_in(parser.token, parser.token, &end); each < end;
         each++) {
        uint32_t line = 0;
        const char *words[3] = {"", "", ""};
        size_t count = 0;
        for (const char *at = each->text + 1; *(at = skip_blanks(at, &line)); count++) {
            Token token;
            at = scan_token(at, &token);
            Name *name = intern(textf("%.*s", (int)token.size, token.text));
            if (count < COUNT_OF(words))
                words[count] = name->text;
            else if (name->symbol && is_one_of(words[1], "omp acc"))
                name->symbol->in_pragma = true;
        }
        governs |= is_one_of(words[1], "omp acc") &&
                   !is_one_of(words[2], "barrier taskwait taskyield flush cancel cancellation");
    }
    return governs;
}

static Node *statement(void)
{
    descend();
    bool in_openmp =
        parser.token->after_directive && parser.has_keywords && read_openmp_directives();
    NodeKind kind = statement_kind();
    Node *node = kind != N_OTHER                                  ? c_statement(kind)
                 : at('{')                                        ? block()
                 : after_attributes(parser.token) != parser.token ? attributed_statement()
                                                                  : our_statement();
    node->flags |= in_openmp ? IN_OPENMP : 0;
    ascend();
    return node;
}
