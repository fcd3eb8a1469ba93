/* lift.c: writes at file scope the types that a frame needs from inside a function.
 *
 *     enum { N = 4 };                    enum f__co_1 { f__co_N_2 = 4 };
 *     typeof(x) a[N];           =>       typedef typeof((*(f__co_x_3 *)0)) f__co_a_4[f__co_N_2];
 *
 * A local variable becomes a phantom of its type. A local struct or enum moves out under a new
 * name, and the body then uses that one too. Only what is needed is lifted, and the results are
 * put in source order, which is an order in which each has what it depends on. */
#include "translate/lowering.h"
#include "translate/report.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct Lift {
    const Token *after; /* null for one that depends on no other */
    size_t serial;
    Code *code;
} Lift;

static struct {
    VECTOR(Lift) lifts;
    const Node *current;      /* what is being lifted */
    VECTOR(Node *) in_header; /* the header's uses of the types that it defines */
    bool has_tags, mentions_function;
} state;

static void lift_tag(Tag *tag);

static bool is_defined_in_header(const Tag *tag)
{
    const Node *definition = tag->definition;
    return definition && definition->first >= lowering.function->first &&
           definition->last < lowering.function->body->first;
}

/* The frame comes before the header, so a type that is defined there has to move above both. */
static void lift_header_tags(Node *node)
{
    bool is_enumerator = node->kind == N_NAME && node->symbol && node->symbol->kind == S_ENUMERATOR;
    Tag *tag = node->kind == N_TAG ? node->tag : is_enumerator ? node->symbol->owner : NULL;
    if (tag && is_defined_in_header(tag)) {
        lift_tag(tag);
        PUSH(state.in_header, node);
        return;
    }
    each_child (child, node)
        lift_header_tags(child);
}

void lifts_begin(void)
{
    memset(&state, 0, sizeof state);
    lift_header_tags(lowering.function->declarator->b);
    lift_header_tags(lowering.function->declarator);
}

Token *put_header_token(Token *token)
{
    for (size_t i = 0; i < state.in_header.count; i++) {
        Node *node = state.in_header.items[i];
        if (node->first == token) {
            put(" %c ", in_mode(FILE_SCOPE, node));
            return node->last;
        }
    }
    put_token(token);
    return token;
}

bool lifts_mention_function(void) { return state.mentions_function; }

static const char *new_name(const Name *hint)
{
    return textf("%s__co_%s_%u", lowering.name, hint ? hint->text : "type", ++lowering.serial);
}

typedef struct Outer {
    Code *out;
    Mode mode;
    const Node *current;
} Outer;

static Outer begin_lift(const Node *node)
{
    Outer outer = {divert(new_code()), lowering.mode, state.current};
    lowering.mode = FILE_SCOPE;
    state.current = node;
    return outer;
}

static void end_lift(Outer outer, const Token *after)
{
    PUSH(state.lifts, {after, state.lifts.count, divert(outer.out)});
    lowering.mode = outer.mode;
    state.current = outer.current;
}

static int compare_lifts(const void *a, const void *b)
{
    const Lift *x = a, *y = b;
    if (x->after != y->after)
        return (uintptr_t)x->after < (uintptr_t)y->after ? -1 : 1;
    return x->serial < y->serial ? -1 : 1;
}

/* A lifted struct must be laid out under the `#pragma pack` that it was written under. */
static bool lift_packing(void)
{
    const Node *body = lowering.function->body;
    bool found = false;
    for (Directive *end, *each = directives_in(body->first, body->last, &end); each < end; each++) {
        if (strstr(each->text, "pack") && state.has_tags) {
            Outer outer = begin_lift(NULL);
            put_directive(each->text);
            end_lift(outer, each->before);
            found = true;
        }
    }
    return found;
}

Code *lifted_declarations(void)
{
    bool packs = lift_packing();
    if (state.lifts.count)
        qsort(state.lifts.items, state.lifts.count, sizeof(Lift), compare_lifts);
    Code *outer = divert(new_code());
    if (packs)
        put_directive("#pragma pack(push, co__lifted)");
    for (size_t i = 0; i < state.lifts.count; i++)
        put("%c", state.lifts.items[i].code);
    if (packs)
        put_directive("#pragma pack(pop, co__lifted)");
    return divert(outer);
}

static bool has_only_keywords(const char *spelling)
{
    for (const char *at = spelling; *at; at += strspn(at, " *")) {
        int size = (int)strcspn(at, " *");
        if (!intern(textf("%.*s", size, at))->keyword)
            return false;
        at += size;
    }
    return true;
}

/* In a body, the user's names for types may be hidden by variables. Ours never are. */
const char *name_for_spelling(const char *spelling)
{
    Name *key = intern(spelling);
    if (key->type_name)
        return key->type_name;
    if (has_only_keywords(spelling) || !strncmp(spelling, "struct co__", 11))
        return key->type_name = key->text;
    size_t size = 0;
    char *hint = textf("%.40s", spelling);
    for (const char *at = hint; *at; at++)
        if (isalnum((unsigned char)*at) || (size && hint[size - 1] != '_'))
            hint[size++] = isalnum((unsigned char)*at) ? *at : '_';
    key->type_name = textf("co__%.*s_%u", (int)size, hint, ++lowering.serial);
    Outer outer = begin_lift(NULL);
    put("typedef %s %s;", spelling, key->type_name);
    end_lift(outer, NULL);
    return key->type_name;
}

const char *lift_value_type(const Type *type, Node *node, const char *format)
{
    const char *spelling = type->kind == TY_UNKNOWN ? NULL : spell_type(type);
    if (spelling)
        return name_for_spelling(spelling);
    const char *name = new_name(NULL);
    Outer outer = begin_lift(NULL);
    put("typedef __typeof__(((void)0, %c)) %s;", code_of(format, node), name);
    end_lift(outer, node->last);
    return name;
}

static const char *name_of_tag(Tag *tag)
{
    if (!tag->lifted_name)
        tag->lifted_name = tag->name && !tag->depth ? tag->name->text : new_name(tag->name);
    return tag->lifted_name;
}

static Code *mention_of(Tag *tag)
{
    return said("%s %s", tag->keyword->name->text, name_of_tag(tag));
}

static void lift_tag(Tag *tag)
{
    if (tag->lifted || !(tag->depth || is_defined_in_header(tag)))
        return;
    tag->lifted = state.has_tags = true;
    Outer outer = begin_lift(NULL);
    if (tag->keyword->kind != T_ENUM)
        put("%s %s;", tag->keyword->name->text, name_of_tag(tag));
    end_lift(outer, NULL);
    Node *node = tag->definition;
    if (!node)
        return;
    Token *name = after_attributes(node->first + 1);
    outer = begin_lift(node);
    copy_range(node, node->first, name - 1, KEEP_ALL);
    put(" %s", name_of_tag(tag));
    copy_range(node, name + (tag->name != NULL), node->last, KEEP_ALL);
    put(";");
    end_lift(outer, tag->depth ? node->last : NULL);
}

void lift_tags_defined_in(Node *node)
{
    if (node->kind == N_TAG)
        lift_tag(node->tag->definition == node ? node->tag : &(Tag){0});
    else if (node->kind != N_BLOCK_VALUE)
        each_child (child, node)
            lift_tags_defined_in(child);
}

void put_tag(Node *node)
{
    Tag *tag = node->tag;
    bool is_member = state.current && state.current->kind == N_TAG;
    /* A struct with no tag inside another may be an anonymous member, and so must stay there. */
    bool stays = is_member && !tag->name && tag->keyword->kind != T_ENUM;
    bool has_name = tag->depth || tag->name || tag->lifted || is_defined_in_header(tag);
    if (lowering.mode == FILE_SCOPE ? stays || !has_name : !tag->depth) {
        copy_node(node);
    } else if (lowering.mode == FILE_SCOPE) {
        lift_tag(tag);
        put("%s %s", tag->keyword->name->text, name_of_tag(tag));
    } else {
        Code *outer = divert(new_code());
        copy_node(node);
        Code *as_written = divert(outer);
        put_choice(&tag->lifted, mention_of(tag), as_written);
    }
}

void put_enumerator(Node *node)
{
    Symbol *symbol = node->symbol;
    if (!symbol->depth) {
        copy_node(node);
        return;
    }
    if (!symbol->lifted_name)
        symbol->lifted_name = new_name(symbol->name);
    if (lowering.mode == FILE_SCOPE)
        lift_tag(symbol->owner);
    Code *outer = divert(new_code());
    copy_node(node);
    Code *as_written = divert(outer);
    bool quiet = lowering.mode == FILE_SCOPE;
    put_choice(&symbol->owner->lifted, (quiet ? code_of : said)("%s", symbol->lifted_name),
               as_written);
}

void put_alignment(const Node *declarator)
{
    if (!is_aligned(declarator))
        return;
    for (const Node *part = declarator; part; part = part == declarator ? declarator->b : NULL) {
        each_child (child, part) {
            if (!aligns_object(declarator, child))
                continue;
            if (child->kind == N_ALIGNAS)
                put("%c ", in_mode(FILE_SCOPE, child));
            else if (child->a)
                put("__attribute__((__aligned__(%c))) ", in_mode(FILE_SCOPE, child->a));
            else
                put("__attribute__((__aligned__)) ");
        }
    }
}

/* The last token that its type depends on. */
static const Token *end_of_type(const Symbol *symbol)
{
    const Node *declarator = symbol->declarator,
               *source = declarator->c ? declarator->c : declarator;
    bool uses_initializer = symbol->storage & (IS_DEDUCED | IS_CONSTEXPR) || symbol->type->unsized;
    return uses_initializer ? source->last : declarator->shape->last;
}

/* As with the variable, __alignof__ sees the alignment of a member and typeof does not. */
static void put_aligned_phantom(Symbol *symbol)
{
    const char *type = lift_symbol(symbol), *holder = new_name(symbol->name);
    Outer outer = begin_lift(symbol->declarator);
    put("struct %s {", holder);
    put_alignment(symbol->declarator);
    put("%s co__object; };", type);
    end_lift(outer, end_of_type(symbol));
    put("(((struct %s *)0)->co__object)", holder);
}

void put_phantom(Node *node)
{
    Symbol *symbol = node->symbol;
    const Node *current = state.current;
    state.mentions_function |= symbol == lowering.function->symbol;
    if (!symbol->depth || (symbol->in_prototype && current && symbol->token > current->first))
        copy_node(node);
    else if (symbol->kind == S_TYPEDEF || symbol->storage & IS_CONSTEXPR)
        put("%s", lift_symbol(symbol));
    else if (symbol->kind == S_VARIABLE && is_aligned(symbol->declarator))
        put_aligned_phantom(symbol);
    else
        put("(*(%s *)0)", lift_symbol(symbol));
}

/* An initializer of the same shape that is valid at file scope, for the compiler to count. */
static void put_constant_initializer(Node *initializer)
{
    if (initializer->kind == N_INITIALIZERS) {
        put("{");
        each_child (child, initializer) {
            child->kind == N_DESIGNATION ? put_node(child) : put_constant_initializer(child);
            put(child->kind == N_DESIGNATION ? " " : ", ");
        }
        put("}");
    } else if (bare(initializer)->kind == N_STRING) {
        put_node(bare(initializer));
    } else if (is_scalar(value_type(initializer->type))) {
        put("0");
    } else {
        put("(__typeof__(((void)0, %n))){0}", initializer);
    }
}

/* Only a static object may have struct values in such an initializer, in gcc 12. */
static void put_counted_array(const char *name, Node *initializer)
{
    put("static %s_open %s_counted __attribute__((__unused__)) = ", name, name);
    put_constant_initializer(initializer);
    put("; typedef __typeof__(%s_counted) %s;", name, name);
}

typedef enum Role { AS_DECLARED, AS_PARAMETER, AS_RESULT } Role;

/* The declaration of `name` with the type that `declarator` gives, in the given role. */
static void put_redeclared(Node *declarator, const char *prefix, const char *name, Role role)
{
    Node *specifiers = declarator->b;
    const Shape *shape = declarator->shape;
    Token *rest = declarator->token + (declarator->symbol->name != NULL);
    Token *last = shape->assembly ? shape->assembly - 1 : shape->last;
    bool adjusts = role != AS_DECLARED && shape->suffix_first;
    bool leads = specifiers->first->kind != '[';
    Filter filter = declarator->symbol->kind == S_TYPEDEF ? KEEP_TYPE : KEEP_OBJECT_TYPE;
    Token *inside = after_attributes(declarator->first);
    put(leads ? prefix : "");
    copy_range(specifiers, specifiers->first, specifiers->last, filter);
    put(" %s", leads ? "" : prefix);
    copy_range(declarator, declarator->first, inside - 1, filter);
    copy_range(declarator, inside, declarator->token - 1, KEEP_TYPE);
    put(adjusts && role == AS_PARAMETER ? "(*%s)" : " %s", name);
    if (adjusts && (role == AS_RESULT || shape->suffix_first->kind == '[')) {
        copy_range(declarator, rest, shape->suffix_first - 1, filter);
        rest = shape->suffix_last + 1;
    }
    copy_range(declarator, rest, last, filter);
}

void put_parameter_declaration(Symbol *parameter, const char *name)
{
    put_redeclared(parameter->declarator, "", name, AS_PARAMETER);
}

void put_erased_pointer(Local *local)
{
    put("(*(");
    put_redeclared(local->node, "", "(*)", AS_DECLARED);
    put(")&%v)", local);
}

static void put_typedef(Symbol *symbol, const char *name)
{
    Node *declarator = symbol->declarator;
    const char *qualifiers = with_qualifiers("", symbol->type->qualifiers & ~(unsigned)Q_OTHER);
    if (symbol->storage & IS_DEDUCED) {
        Code *value =
            declarator->a ? code_of("%n", declarator->a) : code_of("(**(%n))(0)", declarator->c);
        put("typedef __typeof__(((void)0, %c))%s %s;", value, qualifiers, name);
    } else if (symbol->type->unsized && declarator->a) {
        put_redeclared(declarator, "typedef ", textf("%s_open", name), AS_DECLARED);
        put(";");
        put_counted_array(name, declarator->a);
    } else if (symbol->is_parameter && !declarator->shape->suffix_first) {
        put_redeclared(declarator, "typedef ", textf("%s_declared", name), AS_DECLARED);
        put("; typedef __typeof__(((void)0, *(%s_declared *)0))%s %s;", name, qualifiers, name);
    } else {
        put_redeclared(declarator, "typedef ", name,
                       symbol->is_parameter ? AS_PARAMETER : AS_DECLARED);
        put(";");
    }
}

static void put_constexpr(Symbol *symbol, const char *name)
{
    Node *declarator = symbol->declarator;
    put_redeclared(declarator,
                   symbol->storage & IS_DEDUCED ? "static constexpr auto " : "static constexpr ",
                   name, AS_DECLARED);
    put(" __attribute__((__unused__)) = %n;", declarator->a);
}

static bool can_be_spelled(const Symbol *symbol)
{
    return symbol->kind == S_VARIABLE && !(symbol->storage & IS_CONSTEXPR) &&
           symbol->type->kind != TY_UNKNOWN &&
           !(symbol->declarator && declared_attribute(symbol->declarator, TYPE_ATTRIBUTES));
}

static void mark_typedefs_lifted(const Type *type)
{
    for (; type; type = type->base)
        if (type->alias)
            type->alias->is_lifted = true;
}

const char *lift_symbol(Symbol *symbol)
{
    if (symbol->lifted_name)
        return symbol->lifted_name;
    symbol->is_lifted = true;
    mark_typedefs_lifted(symbol->type);
    const char *spelling = can_be_spelled(symbol) ? spell_type(symbol->type) : NULL;
    if (spelling)
        return symbol->lifted_name = name_for_spelling(spelling);
    Node *declarator = symbol->declarator;
    if (symbol->type->varies ||
        (symbol->storage & IS_DEDUCED && !declarator->a && !declarator->c)) {
        error_at(symbol->token,
                 "the frame needs the type of '%s', which cannot be written outside "
                 "the function\ngive it a plain type, or copy it to a variable that "
                 "has one",
                 symbol->name ? symbol->name->text : "a parameter");
        return symbol->lifted_name = "int";
    }
    const char *name = symbol->lifted_name = new_name(symbol->name);
    Outer outer = begin_lift(declarator);
    symbol->storage &IS_CONSTEXPR ? put_constexpr(symbol, name) : put_typedef(symbol, name);
    end_lift(outer, end_of_type(symbol));
    return name;
}

static bool defines_nameless_tag(const Node *node)
{
    if (node->kind == N_TAG)
        return !node->tag->name && !node->tag->lifted;
    each_child (child, node)
        if (defines_nameless_tag(child))
            return true;
    return false;
}

/* A copy of such a type would be another type, so only a call can stand for it. */
static void put_type_of_call(const Node *declarator, const char *name)
{
    put("typedef __typeof__(%s(", declarator->symbol->name->text);
    for (Symbol *each = declarator->type->parameters; each; each = each->next) {
        if (is_scalar(each->type))
            put("0");
        else
            put("*(%s *)0", lift_symbol(each));
        put(each->next ? ", " : "");
    }
    put(")) %s;", name);
}

const char *lift_return_type(Node *declarator)
{
    Type *type = declarator->type->base;
    const char *spelling = spell_type(type->qualifiers ? value_type(type) : type);
    if (spelling)
        return name_for_spelling(spelling);
    const char *name = new_name(NULL);
    Outer outer = begin_lift(declarator);
    if (defines_nameless_tag(declarator->b)) {
        put_type_of_call(declarator, name);
    } else {
        put_redeclared(declarator, "typedef ", textf("%s_declared", name), AS_RESULT);
        put("; typedef __typeof__(((%s_declared (*)(void))0)()) %s;", name, name);
    }
    end_lift(outer, declarator->shape->last);
    return name;
}

const char *lift_carried_type(Node *declarator)
{
    const char *spelling = spell_type(carried_type(declarator->type->base));
    if (spelling)
        return name_for_spelling(spelling);
    const char *returned = lift_return_type(declarator), *name = new_name(NULL);
    Outer outer = begin_lift(declarator);
    put("typedef __typeof__((**(%s)0)(0)) %s;", returned, name);
    end_lift(outer, declarator->shape->last);
    return name;
}

const char *lift_literal_type(Node *literal)
{
    const char *name = new_name(NULL);
    Outer outer = begin_lift(NULL);
    put("typedef __typeof__(%n) %s%s;", literal->a, name, literal->type->unsized ? "_open" : "");
    if (literal->type->unsized)
        put_counted_array(name, literal->b);
    end_lift(outer, literal->last);
    return name;
}

const char *type_name_of(Local *local)
{
    Node *node = local->node;
    if (local->type_name)
        return local->type_name;
    if (local->symbol)
        return local->type_name = lift_symbol(local->symbol);
    if (node->kind == N_LITERAL && node->site && node->site->value == local)
        return local->type_name = lift_literal_type(node);
    /* The first operand of `?:` may be a bit-field, whose type has no name until it is promoted. */
    bool promotes =
        local->type->kind == TY_NUMBER && node->kind != N_AWAIT && node->kind != N_BLOCK_VALUE;
    return local->type_name = lift_value_type(local->type, node,
                                              promotes && !local->type->spelling ? "+(%n)" : "%n");
}

const char *slot_type_name_of(Local *local)
{
    if (local->home != SAVED || !(local->type->qualifiers & Q_CONST) || local->type->varies)
        return type_name_of(local);
    return textf("__typeof__(((void)0, *(%s *)0))", type_name_of(local));
}
