/* parse_token.c: the parser's cursor, and how nodes are opened and closed. */
#include "translate/parser.h"

Parser parser;

void syntax_error(Token *token, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    parser.failure = arena_format(&lasting_arena, format, arguments);
    va_end(arguments);
    parser.failed_at = token;
    longjmp(*parser.recovery, 1);
}

Token *expect(int kind, const char *what)
{
    if (at(kind))
        return advance();
    Token *found = parser.token;
    bool ends_line = kind == ';' && found[-1].line != found->line;
    syntax_error(ends_line || at(T_END) ? found - 1 : found, "expected %s before '%s'", what,
                 token_text(found));
}

/* T_END if there is none. */
Token *closing_bracket(Token *opening)
{
    size_t depth = 0;
    for (Token *token = opening;; token++) {
        if (token->kind == '(' || token->kind == '[' || token->kind == '{')
            depth++;
        else if (token->kind == ')' || token->kind == ']' || token->kind == '}')
            depth--;
        if (!depth || token->kind == T_END)
            return token;
    }
}

void skip_brackets(void)
{
    for (Token *last = closing_bracket(parser.token); parser.token < last; advance())
        if (is_our_keyword(parser.token))
            syntax_error(parser.token, "'%s' cannot be used here", token_text(parser.token));
    advance();
}

static _Noreturn void fail_too_deep(void)
{
    syntax_error(parser.token,
                 "code is nested more than %d levels deep\nsplit the function or expression",
                 MAX_NESTING);
}

void descend(void)
{
    if (++parser.nesting > MAX_NESTING)
        fail_too_deep();
}

/* While a node is open, `height` holds where its children start among the finished nodes. */
Node *begin_node(NodeKind kind)
{
    Node *node = new_node(kind, parser.token, parser.token);
    node->height = (unsigned)parser.finished.count;
    return node;
}

Node *begin_after(NodeKind kind, Node *first_child)
{
    Node *node = begin_node(kind);
    node->first = first_child->first;
    node->a = first_child;
    node->height--;
    return node;
}

Node *end_node(Node *node)
{
    size_t start = node->height;
    node->height = 0;
    node->last = parser.token - 1;
    while (parser.finished.count > start) {
        Node *child = parser.finished.items[--parser.finished.count];
        child->sibling = node->child;
        node->child = child;
        node->flags |= child->flags & (HAS_KEYWORD | HAS_CLEANUP);
        if (!(child->flags & UNEVALUATED))
            node->flags |= child->flags & HAS_SUSPENSION;
        if (child->height >= node->height)
            node->height = child->height + 1;
    }
    /* A chain such as a + b + c is parsed by a loop, yet later passes recurse on it. */
    if (node->height > MAX_NESTING)
        fail_too_deep();
    PUSH(parser.finished, node);
    return node;
}
