/* tree.c: makes nodes, and answers the questions about them that several passes ask. */
#include "translate/tree.h"
#include <string.h>

Node *new_node(NodeKind kind, Token *first, Token *last)
{
    Node *node = NEW_IN_TREE(Node);
    node->kind = kind;
    node->first = node->token = first;
    node->last = last;
    node->type = &unknown_type;
    return node;
}

Node *wrap_node(NodeKind kind, Node *child, Type *type)
{
    Node *node = new_node(kind, child->first, child->last);
    node->flags = child->flags & (HAS_SUSPENSION | HAS_KEYWORD | HAS_CLEANUP);
    node->height = child->height + 1;
    node->child = node->a = child;
    node->type = type;
    child->sibling = NULL;
    return node;
}

Node *wrap_in_place(Node *node, NodeKind kind, Type *type)
{
    Node *copy = NEW_IN_TREE(Node), *sibling = node->sibling;
    *copy = *node;
    *node = *wrap_node(kind, copy, type);
    node->sibling = sibling;
    return node;
}

Node *bare(Node *node)
{
    for (;;) {
        if (node->kind == N_PARENS)
            node = node->a;
        else if ((node->kind == N_GENERIC || node->kind == N_CHOOSE) && node->b)
            node = node->b;
        else
            return node;
    }
}

Symbol *called_function(Node *node)
{
    Node *callee = (node = bare(node))->kind == N_CALL ? bare(node->a) : NULL;
    Symbol *symbol = callee && callee->kind == N_NAME ? callee->symbol : NULL;
    return symbol && symbol->kind == S_FUNCTION && !symbol->depth ? symbol : NULL;
}

const char *callee_name(Node *call)
{
    Node *callee = call->kind == N_CALL ? bare(call->a) : NULL;
    bool named =
        callee && callee->kind == N_NAME && (!callee->symbol || callee->symbol->kind == S_FUNCTION);
    return named ? callee->token->name->text : "";
}

const char *attribute_name(const Node *attribute)
{
    Name *name = attribute->token->name;
    if (name->size <= 4 || strncmp(name->text, "__", 2) != 0)
        return name->text;
    if (!name->without_underscores)
        name->without_underscores = textf("%.*s", (int)name->size - 4, name->text + 2);
    return name->without_underscores;
}

Node *find_attribute(const Node *node, const char *names)
{
    each_child (child, node)
        if (child->kind == N_ATTRIBUTE && is_one_of(attribute_name(child), names))
            return child;
    return NULL;
}

Node *declared_attribute(const Node *declarator, const char *names)
{
    Node *attribute = find_attribute(declarator, names);
    return attribute ? attribute : find_attribute(declarator->b, names);
}

bool has_specifier(const Node *declarator, int kind)
{
    for (const Token *token = declarator->b->first; token <= declarator->b->last; token++)
        if (token->kind == kind)
            return true;
    return false;
}

/* An attribute between a `*` and the name belongs to the pointer type. */
bool aligns_object(const Node *declarator, const Node *child)
{
    if (child->kind != N_ATTRIBUTE)
        return child->kind == N_ALIGNAS;
    return !strcmp(attribute_name(child), "aligned") &&
           (child->first < after_attributes(declarator->first) || child->first > declarator->token);
}

bool is_aligned(const Node *declarator)
{
    if (!declarator || declarator->kind != N_DECLARATOR)
        return false;
    for (const Node *part = declarator; part; part = part == declarator ? declarator->b : NULL)
        each_child (child, part)
            if (aligns_object(declarator, child))
                return true;
    return false;
}
