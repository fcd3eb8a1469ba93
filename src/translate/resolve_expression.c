/* resolve_expression.c: the types of expressions, as far as we need and can be sure of them. */
#include "translate/resolve.h"
#include <stdlib.h>
#include <string.h>

#define NUMERIC_BUILTINS                                                                           \
    "__builtin_expect __builtin_constant_p __builtin_object_size __builtin_classify_type "         \
    "__builtin_strlen __builtin_clz __builtin_ctz __builtin_popcount true false"

bool is_constant(Node *node)
{
    if (node->flags & UNEVALUATED)
        return true;
    switch (node->kind) {
    case N_NAME:
        return !node->symbol || node->symbol->kind == S_ENUMERATOR ||
               node->symbol->kind == S_TYPEDEF || node->symbol->storage & IS_CONSTEXPR;
    case N_TYPE_NAME: return !node->type->varies;
    case N_GENERIC:
    case N_CHOOSE:
        if (node->b)
            return is_constant(node->b);
        break;
    case N_AWAIT:
    case N_BLOCK_VALUE:
    case N_COMMA:
    case N_LITERAL: return false;
    default: break;
    }
    each_child (child, node)
        if (!is_constant(child))
            return false;
    return true;
}

/* What __builtin_classify_type gives, for the classes that gcc and clang agree on. */
static bool classify(Type *type, long *value)
{
    *value = type->kind == TY_POINTER ? 5 : 12;
    return type->kind == TY_POINTER ||
           (type->kind == TY_RECORD && type->tag->keyword->kind == T_STRUCT);
}

/* Works out the conditions that macros give to __builtin_choose_expr. False if it cannot. */
static bool evaluate(Node *node, long *value)
{
    long right;
    Truth same;
    switch ((node = bare(node))->kind) {
    case N_CONSTANT:
        *value = strtol(node->token->text, NULL, 10);
        return strspn(node->token->text, "0123456789") == node->token->size &&
               node->token->size < 10 && (node->token->text[0] != '0' || node->token->size == 1);
    case N_SAME_TYPE:
        same = are_compatible(node->a->type, node->b->type);
        *value = same == YES;
        return same != MAYBE &&
               !((node->a->type->qualifiers | node->b->type->qualifiers) & Q_ATOMIC);
    case N_CALL:
        return !strcmp(callee_name(node), "__builtin_classify_type") && node->a->sibling &&
               classify(node->a->sibling->type, value);
    case N_UNARY:
        if (node->token->kind != '!' || !evaluate(node->a, value))
            return false;
        *value = !*value;
        return true;
    case N_LOGICAL:
    case N_BINARY:
        if (!evaluate(node->a, value) || !evaluate(node->b, &right))
            return false;
        *value = node->token->kind == T_AND  ? *value && right
                 : node->token->kind == T_OR ? *value || right
                                             : (*value == right) == (node->token->text[0] == '=');
        return node->kind == N_LOGICAL || node->token->kind == T_EQUALITY;
    default: return false;
    }
}

/* The program is taken to be valid: if only one association can match, it does. */
static Node *chosen_association(Node *generic)
{
    bool of_type = generic->a->kind == N_TYPE_NAME;
    Type *type = value_type(generic->a->type);
    Node *fallback = NULL, *possible = NULL;
    int possible_count = 0;
    for (Node *each = generic->a->sibling; each && !of_type; each = each->sibling) {
        Truth match =
            each->a && !each->a->type->qualifiers ? are_compatible(type, each->a->type) : NO;
        if (match == YES)
            return each->b;
        if (!each->a)
            fallback = each->b;
        if (match == MAYBE) {
            possible = each->b;
            possible_count++;
        }
    }
    return possible_count == 0 ? fallback : possible_count == 1 && !fallback ? possible : NULL;
}

static Type *agreed_type(Type *a, Type *b)
{
    if (are_compatible(a, b) == YES && a->qualifiers == b->qualifiers)
        return a;
    return a->kind == TY_NUMBER && b->kind == TY_NUMBER ? &some_number_type : &unknown_type;
}

static Type *same_as(Node *node, const Node *operand)
{
    node->flags |= operand->flags & LVALUE;
    return operand->type;
}

static Type *generic_type(Node *node)
{
    if ((node->b = chosen_association(node)))
        return same_as(node, node->b);
    Type *type = NULL;
    unsigned lvalue = LVALUE;
    for (Node *each = node->a->sibling; each; each = each->sibling) {
        type = type ? agreed_type(type, each->b->type) : each->b->type;
        lvalue &= each->b->flags;
    }
    node->flags |= lvalue;
    return type ? type : &unknown_type;
}

static Type *choice_type(Node *node)
{
    long condition;
    if (evaluate(node->c, &condition))
        return same_as(node, node->b = condition ? node->a : node->d);
    node->flags |= node->a->flags & node->d->flags & LVALUE;
    return agreed_type(node->a->type, node->d->type);
}

static Type *pointee(Node *node, Type *pointer)
{
    node->flags |= LVALUE;
    pointer = value_type(pointer);
    return pointer->kind == TY_POINTER ? pointer->base : &unknown_type;
}

static Type *member_type(Node *node)
{
    bool arrow = node->token[-1].kind == T_ARROW;
    Type *record = arrow ? pointee(node, node->a->type) : same_as(node, node->a);
    node->symbol = find_member(record, node->token->name);
    if (!node->symbol)
        return &unknown_type;
    Type *type = node->symbol->is_bit_field ? &some_number_type : node->symbol->type;
    return qualified(type, record->qualifiers);
}

static Type *element_type(Node *node)
{
    if (node->a->type->kind == TY_NUMBER) {
        Node *index = node->a;
        node->a = node->b;
        node->b = index;
    }
    return pointee(node, node->a->type);
}

static Type *returned_type(Node *call)
{
    Type *callee = value_type(call->a->type);
    if (callee->kind != TY_POINTER || callee->base->kind != TY_FUNCTION)
        return is_one_of(callee_name(call), NUMERIC_BUILTINS) ? &some_number_type : &unknown_type;
    Type *type = callee->base->base;
    return type->qualifiers ? value_type(type) : type;
}

static Type *binary_type(const Node *node)
{
    Type *left = value_type(node->a->type), *right = value_type(node->b->type);
    int operator= node->token->kind;
    if (!is_scalar(left) || !is_scalar(right))
        return &unknown_type;
    if (operator== '<' || operator== '>' || operator== T_ORDER || operator== T_EQUALITY ||
        node->kind == N_LOGICAL)
        return &int_type;
    if (left->kind == right->kind)
        return &some_number_type;
    return left->kind == TY_POINTER ? left : right;
}

static bool is_null_constant(Node *node)
{
    long value;
    node = bare(node);
    if (node->kind == N_NAME && !node->symbol && !strcmp(node->token->name->text, "nullptr"))
        return true;
    if (node->kind == N_CAST && node->type->kind == TY_POINTER &&
        node->type->base->kind == TY_VOID && !node->type->base->qualifiers)
        node = node->a;
    return evaluate(node, &value) && value == 0;
}

static Type *conditional_type(Node *node)
{
    Node *yes = node->b ? node->b : node->a, *no = node->c;
    Type *a = value_type(yes->type), *b = value_type(no->type);
    if (a->kind == TY_VOID || b->kind == TY_VOID)
        return &void_type;
    if (a->kind == TY_RECORD || b->kind == TY_RECORD)
        return a->kind == TY_RECORD ? a : b;
    if (a->kind != TY_POINTER && b->kind != TY_POINTER)
        return a->kind == TY_NUMBER && b->kind == TY_NUMBER ? &some_number_type : &unknown_type;
    if (a->kind == TY_POINTER && (is_null_constant(no) || are_compatible(a, b) == YES))
        return a;
    if (b->kind == TY_POINTER && is_null_constant(yes))
        return b;
    bool same_kind = coroutine_kind(a) && coroutine_kind(a) == coroutine_kind(b);
    return same_kind ? a : new_type(TY_POINTER, &unknown_type);
}

static Type *block_value_type(Node *node)
{
    each_child (statement, node->a)
        if (statement->kind != N_EXPRESSION || statement->a)
            node->b = statement->kind == N_EXPRESSION ? statement : NULL;
    return node->b ? value_type(node->b->a->type) : &void_type;
}

static Type *name_type(Node *node)
{
    if (!node->symbol)
        return is_one_of(node->token->name->text, NUMERIC_BUILTINS) ? &some_number_type
                                                                    : &unknown_type;
    node->flags |= node->symbol->kind == S_VARIABLE ? LVALUE : 0;
    return node->symbol->type;
}

static Type *handle_type(void)
{
    const Symbol *handle = intern("co_handle")->file_symbol;
    return handle ? handle->type : &unknown_type;
}

static Type *type_of(Node *node)
{
    long value;
    switch (node->kind) {
    case N_NAME: return name_type(node);
    case N_CONSTANT: return evaluate(node, &value) ? &int_type : &some_number_type;
    case N_STRING:
    case N_FUNC_NAME: return new_type(TY_ARRAY, &some_number_type);
    case N_PARENS: return same_as(node, node->a);
    case N_CALL:
    case N_NEXT: return returned_type(node);
    case N_MEMBER: return member_type(node);
    case N_INDEX: return element_type(node);
    case N_ADDRESS: return new_type(TY_POINTER, node->a->type);
    case N_DEREF: return pointee(node, node->a->type);
    case N_PART: same_as(node, node->a); return &some_number_type;
    case N_UNARY: return node->a->type->kind == TY_UNKNOWN ? &unknown_type : &some_number_type;
    case N_STEP:
    case N_ASSIGN: return value_type(node->a->type);
    case N_CAST: return value_type(node->b->type);
    case N_LITERAL: node->flags |= LVALUE; return node->a->type;
    case N_BINARY:
    case N_LOGICAL: return binary_type(node);
    case N_CONDITIONAL: return conditional_type(node);
    case N_COMMA: return value_type(node->b->type);
    case N_SIZEOF:
    case N_SAME_TYPE: return &some_number_type;
    case N_GENERIC: return generic_type(node);
    case N_CHOOSE: return choice_type(node);
    case N_BLOCK_VALUE: return block_value_type(node);
    case N_LABEL_ADDRESS: return new_type(TY_POINTER, &void_type);
    case N_SELF: return handle_type();
    default: return node->type;
    }
}

Node *give_type(Node *node)
{
    node->type = type_of(node);
    return node;
}
