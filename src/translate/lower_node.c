/* lower_node.c: the walk that every node goes through. Most are simply copied. */
#include "translate/lowering.h"

static bool keeps_token(const Token *token, Filter filter)
{
    if (filter >= KEEP_TYPE)
        return (token->kind < T_TYPEDEF || token->kind > T_INLINE) && token->kind != T_EXTENSION;
    return filter == KEEP_ALL || token->kind != T_REGISTER;
}

static bool keeps_child(const Node *child, Filter filter)
{
    if (child->kind == N_ATTRIBUTE && filter >= KEEP_TYPE)
        return is_one_of(attribute_name(child), TYPE_ATTRIBUTES) &&
               (filter == KEEP_TYPE || !is_one_of(attribute_name(child), "aligned"));
    if (child->kind == N_ATTRIBUTE)
        return !(child->flags & DEFERS_CLEANUP);
    return child->kind != N_ALIGNAS || filter < KEEP_TYPE;
}

static void copy_tokens(Token *first, const Token *end, Filter filter)
{
    for (Token *token = first; token < end; token++)
        if (keeps_token(token, filter))
            put_token(token);
}

void copy_range(Node *node, Token *first, Token *last, Filter filter)
{
    each_child (child, node) {
        if (child->first < first || child->last > last || child->last < child->first)
            continue;
        copy_tokens(first, child->first, filter);
        if (keeps_child(child, filter))
            put_node(child);
        first = child->last + 1;
    }
    copy_tokens(first, last + 1, filter);
}

void copy_node(Node *node) { copy_range(node, node->first, node->last, KEEP_ALL); }

Code *in_mode(Mode mode, Node *node)
{
    Mode outer = lowering.mode;
    lowering.mode = mode > outer ? mode : outer;
    Code *code = code_of("%n", node);
    lowering.mode = outer;
    return code;
}

void put_node(Node *node)
{
    if (lowering.mode == TO_RUN && node->flags & UNEVALUATED) {
        lowering.mode = UNRUN;
        put_node(node);
        lowering.mode = TO_RUN;
        return;
    }
    Token *outer = lowering.at;
    size_t views = view_depth();
    lowering.at = node->kind == N_BLOCK || node->kind == N_FOR ? node->first : node->token;
    if (node->kind == N_TAG)
        put_tag(node);
    else if (node->kind == N_ENUMERATOR)
        put_enumerator(node);
    else if (!(node->kind < N_TYPE_NAME ? put_expression(node) : put_statement(node)))
        copy_node(node);
    close_views(views);
    lowering.at = outer;
}
