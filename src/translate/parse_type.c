/* parse_type.c: declaration specifiers, attributes, and struct, union and enum. */
#include "translate/parser.h"
#include "translate/scope.h"

static bool is_typedef_name(const Token *token)
{
    Symbol *symbol = token->kind == T_IDENTIFIER ? token->name->symbol : NULL;
    return symbol && symbol->kind == S_TYPEDEF;
}

/* Two names in a row can only be a declaration, of a type that is built into some compiler. */
static bool is_unknown_type_name(const Token *token)
{
    return token->kind == T_IDENTIFIER && !token->name->symbol && token[1].kind == T_IDENTIFIER;
}

bool starts_type(const Token *token)
{
    return (token->kind >= T_TYPEDEF && token->kind <= T_ATTRIBUTE) || is_typedef_name(token) ||
           is_unknown_type_name(token);
}

static bool starts_attributes(const Token *token)
{
    return token->kind == T_ATTRIBUTE || (token->kind == '[' && token[1].kind == '[');
}

Token *after_attributes(Token *token)
{
    while (starts_attributes(token)) {
        token = closing_bracket(token + (token->kind == T_ATTRIBUTE));
        token += token->kind != T_END;
    }
    return token;
}

static void attribute(void)
{
    Node *node = begin_node(N_ATTRIBUTE);
    if (parser.token[1].kind == ':' && parser.token[2].kind == ':')
        parser.token += 3;
    node->token = advance();
    if (!node->token->name)
        syntax_error(node->token, "expected an attribute before '%s'", token_text(node->token));
    const char *name = at('(') && parser.function ? attribute_name(node) : "";
    if (is_one_of(name, "aligned vector_size ext_vector_type cleanup assume") &&
        parser.token[1].kind != ')') {
        advance();
        node->a = type_or_assignment();
        node->a->flags |= UNEVALUATED | (is_one_of(name, "assume") ? INSPECTED : 0);
        node->flags |= is_one_of(name, "cleanup") ? HAS_CLEANUP : 0;
        expect(')', "')'");
    } else if (at('(')) {
        skip_brackets();
    }
    end_node(node);
}

void attributes(void)
{
    while (starts_attributes(parser.token)) {
        int closer = take(T_ATTRIBUTE) ? ')' : ']';
        if (parser.token[1].kind != parser.token->kind) { /* __declspec */
            skip_brackets();
            continue;
        }
        advance();
        advance();
        do {
            if (!at(',') && !at(closer))
                attribute();
        } while (take(','));
        expect(closer, "the end of the attribute list");
        expect(closer, "the end of the attribute list");
    }
}

static Tag *new_tag(Token *keyword, Name *name)
{
    Tag *tag = NEW_IN_TREE(Tag);
    *tag = (Tag){.name = name, .keyword = keyword, .depth = scope_depth()};
    if (name)
        declare_tag(tag);
    return tag;
}

static void enumerators(Tag *tag)
{
    for (Symbol **tail = &tag->members; !at('}'); tail = &(*tail)->next) {
        Node *node = begin_node(N_ENUMERATOR);
        Token *name = expect(T_IDENTIFIER, "an enumerator");
        node->symbol = *tail = NEW_IN_TREE(Symbol);
        **tail = (Symbol){.kind = S_ENUMERATOR,
                          .name = name->name,
                          .token = name,
                          .type = &some_number_type,
                          .owner = tag};
        end_node(node);
        attributes();
        if (take('='))
            conditional();
        declare_symbol(*tail);
        if (!take(','))
            break;
    }
}

static Symbol **member_declaration(Symbol **tail)
{
    Node *node = begin_node(N_OTHER);
    Specifiers common = specifiers();
    do {
        Node *member = declarator(&common);
        member->symbol->kind = S_MEMBER;
        if (take(':')) {
            member->symbol->is_bit_field = true;
            conditional();
            attributes();
        }
        *tail = end_node(member)->symbol;
        if ((*tail)->type->varies && (*tail)->name)
            note_varying(*tail);
        tail = &(*tail)->next;
    } while (take(','));
    if (!at('}'))
        expect(';', "';'");
    end_node(node);
    return tail;
}

static void members(Tag *tag)
{
    Symbol *list = NULL, **tail = &list;
    while (!at('}')) {
        if (at(T_STATIC_ASSERT))
            static_assertion();
        else if (!take(';') && !take(T_EXTENSION))
            tail = member_declaration(tail);
    }
    tag->members = list;
}

static Type *tag_specifier(void)
{
    Node *node = begin_node(N_TAG);
    Token *keyword = advance();
    attributes();
    Name *name = at(T_IDENTIFIER) ? advance()->name : NULL;
    if (keyword->kind == T_ENUM && at(':') && starts_type(parser.token + 1)) {
        advance();
        specifiers();
    }
    if (!name && !at('{'))
        expect('{', "a name or '{'");

    Tag *tag = name ? name->tag : NULL;
    bool declares = at('{') || at(';');
    if (!tag || (declares && tag->depth != scope_depth()))
        tag = new_tag(keyword, name);
    if (take('{')) {
        tag->definition = node;
        if (keyword->kind == T_ENUM)
            enumerators(tag);
        else
            members(tag);
        expect('}', "'}'");
        if (at(T_ATTRIBUTE))
            attributes();
    }
    end_node(node)->tag = tag;
    Type *type = new_type(keyword->kind == T_ENUM ? TY_NUMBER : TY_RECORD, NULL);
    type->tag = tag;
    return type;
}

/* typeof(...), _Atomic(...), _Alignas(...) and _BitInt(...). */
static Type *parenthesized_specifier(NodeKind kind)
{
    Node *node = begin_node(kind);
    advance();
    expect('(', "'('");
    node->a = starts_type(parser.token) ? type_name() : expression();
    if (!node->a->type->varies)
        node->a->flags |= UNEVALUATED;
    expect(')', "')'");
    return end_node(node)->a->type;
}

static Type *typedef_name(void)
{
    Node *node = begin_node(N_NAME);
    Symbol *symbol = node->symbol = advance()->name->symbol;
    end_node(node);
    if (!symbol)
        return &unknown_type;
    Type *type = copy_type(symbol->type);
    type->alias = symbol;
    return type;
}

/* How often each of the words from `void` to `__int128` was seen. */
typedef struct Words {
    uint8_t count[T_INT128 - T_VOID + 1];
    bool any;
} Words;

static const char *spell_number(const Words *words)
{
#define SEEN(kind) words->count[(kind)-T_VOID]
    if (SEEN(T_COMPLEX))
        return NULL;
    if (SEEN(T_BOOL) || SEEN(T_FLOAT) || SEEN(T_DOUBLE))
        return SEEN(T_BOOL)    ? "_Bool"
               : SEEN(T_FLOAT) ? "float"
               : SEEN(T_LONG)  ? "long double"
                               : "double";
    bool is_unsigned = SEEN(T_UNSIGNED);
    if (SEEN(T_CHAR))
        return is_unsigned ? "unsigned char" : SEEN(T_SIGNED) ? "signed char" : "char";
    const char *spelling = SEEN(T_INT128)     ? "unsigned __int128"
                           : SEEN(T_SHORT)    ? "unsigned short"
                           : SEEN(T_LONG) > 1 ? "unsigned long long"
                           : SEEN(T_LONG)     ? "unsigned long"
                                              : "unsigned int";
    return is_unsigned ? spelling : spelling + sizeof "unsigned";
#undef SEEN
}

static Type *combine(const Words *words, Type *named)
{
    if (named)
        return words->any ? &some_number_type : named;
    if (words->count[0])
        return &void_type;
    Type *type = new_type(TY_NUMBER, NULL);
    type->spelling = spell_number(words);
    return type;
}

static Type *without_qualifiers(Type *type)
{
    return type->kind == TY_ARRAY ? &unknown_type : type->qualifiers ? value_type(type) : type;
}

/* Reads a specifier that names a whole type, if one is next. */
static Type *named_type(unsigned *qualifiers, unsigned *storage)
{
    switch (parser.token->kind) {
    case T_STRUCT:
    case T_UNION:
    case T_ENUM: return tag_specifier();
    case T_TYPEOF: return parenthesized_specifier(N_SIZEOF);
    case T_TYPEOF_UNQUAL: return without_qualifiers(parenthesized_specifier(N_SIZEOF));
    case T_BIT_INT: parenthesized_specifier(N_OTHER); return &some_number_type;
    case T_AUTO_TYPE:
        advance();
        *storage |= IS_DEDUCED;
        return &unknown_type;
    case T_ATOMIC:
        if (parser.token[1].kind != '(')
            return NULL;
        *qualifiers |= Q_ATOMIC;
        return parenthesized_specifier(N_OTHER);
    default: return NULL;
    }
}

static unsigned storage_of(int kind)
{
    switch (kind) {
    case T_TYPEDEF: return IS_TYPEDEF;
    case T_EXTERN: return IS_EXTERN;
    case T_STATIC:
    case T_THREAD_LOCAL: return IS_STATIC;
    case T_REGISTER: return IS_REGISTER;
    case T_CONSTEXPR: return IS_CONSTEXPR;
    default: return 0;
    }
}

Specifiers specifiers(void)
{
    descend();
    Specifiers result = {.node = begin_node(N_SPECIFIERS)};
    Words words = {0};
    Type *named = NULL, *found;
    unsigned qualifiers = 0;
    bool is_auto = false;
    for (;;) {
        int kind = parser.token->kind;
        if (starts_attributes(parser.token)) {
            attributes();
        } else if (kind == T_ALIGNAS) {
            parenthesized_specifier(N_ALIGNAS);
        } else if ((found = named_type(&qualifiers, &result.storage))) {
            named = found;
        } else if (kind >= T_VOID && kind <= T_INT128) {
            words.count[advance()->kind - T_VOID]++;
            words.any |= kind != T_COMPLEX;
        } else if (kind >= T_CONST && kind <= T_OTHER_QUALIFIER) {
            qualifiers |= qualifier_of(advance());
        } else if ((kind >= T_TYPEDEF && kind <= T_INLINE) || kind == T_EXTENSION) {
            result.storage |= storage_of(advance()->kind);
            is_auto |= kind == T_AUTO;
        } else if (!named && !words.any && starts_type(parser.token)) {
            named = typedef_name();
        } else {
            break;
        }
    }
    if (is_auto && !named && !words.any)
        result.storage |= IS_DEDUCED;
    words.any |= words.count[T_COMPLEX - T_VOID];
    result.type = qualified(combine(&words, named), qualifiers);
    end_node(result.node)->type = result.type;
    ascend();
    return result;
}

Node *type_name(void)
{
    Node *node = begin_node(N_TYPE_NAME);
    Specifiers common = specifiers();
    node->a = end_node(declarator(&common));
    if (node->a->symbol->name)
        syntax_error(node->a->token, "expected ')' before '%s'", token_text(node->a->token));
    node->type = node->a->symbol->type;
    return end_node(node);
}
