/* lower_declaration.c: declarations in a body.
 *
 *     int a = 1, b[2] = {a, 2};     =>     int a = 1;
 *                                          { int b[2] = {a, 2}; memcpy(&co__f->b, &b, sizeof b); }
 *
 * A variable that lives in the frame is still initialised by the user's own declaration, so every
 * form of initializer, and every warning about one, is the compiler's business. */
#include "translate/lowering.h"

static Local *local_of(const Node *declarator)
{
    Local *local = declarator->symbol->local;
    return local && local->node == declarator ? local : NULL;
}

static bool drops_const(const Local *local)
{
    return local && local->home == SAVED && local->type->qualifiers & Q_CONST;
}

/* Its value is a constant, but its object would not survive a suspension. */
static bool becomes_static(const Node *declarator)
{
    const Local *local = local_of(declarator);
    if (local)
        return local->is_constant;
    unsigned storage = declarator->symbol->storage;
    return lowering.function->kind != CO_NONE && storage & IS_CONSTEXPR && !(storage & IS_STATIC);
}

bool must_be_split(Node *declaration)
{
    for (Node *each = declaration->a->sibling; each; each = each->sibling) {
        Local *local = local_of(each);
        if (suspends(each) || each->flags & DEFERS_CLEANUP || drops_const(local) ||
            (local && local->home == IN_FRAME) || becomes_static(each) || each->symbol->is_erased)
            return true;
    }
    return false;
}

bool put_renamed_declarator(Node *declarator)
{
    Local *local = lowering.mode == FILE_SCOPE ? NULL : local_of(declarator);
    if (!local || !declarator->symbol->name || local->name == declarator->symbol->name->text)
        return false;
    copy_range(declarator, declarator->first, declarator->token - 1, KEEP_ALL);
    say("%s", local->name);
    copy_range(declarator, declarator->token + 1, declarator->last, KEEP_ALL);
    return true;
}

/* Saving may take a variable's address, so `register` goes, unless it names a register. */
static void put_specifiers(Node *specifiers, const Node *declarator)
{
    bool keeps_register =
        lowering.function->kind == CO_NONE || (declarator && declarator->shape->assembly);
    copy_range(specifiers, specifiers->first, specifiers->last,
               keeps_register ? KEEP_ALL : DROP_REGISTER);
    if (!keeps_register && specifiers->first == specifiers->last &&
        specifiers->first->kind == T_REGISTER)
        put("int");
}

static void put_as_written(Node *declarator, Code *value)
{
    put_specifiers(declarator->b, declarator);
    say(value ? " %n = %c;" : " %n;", declarator, value);
}

static bool is_all_zero(const Node *initializer)
{
    while (initializer->kind == N_INITIALIZERS && initializer->child &&
           !initializer->child->sibling)
        initializer = initializer->child;
    return initializer->kind == N_INITIALIZERS
               ? !initializer->child
               : initializer->kind == N_CONSTANT && initializer->token->size == 1 &&
                     initializer->token->text[0] == '0';
}

static void put_in_frame(Node *declarator, Local *local, Code *value)
{
    /* Its space may have held another type. clang would reorder the accesses to the two. */
    if (local->escapes)
        put("__atomic_signal_fence(5);");
    /* It may be too large to build on the stack first. */
    if (declarator->a && declarator->a->kind == N_INITIALIZERS && !is_small(local->type) &&
        is_all_zero(declarator->a)) {
        put("__builtin_memset((void *)&%v, 0, sizeof %v);", local, local);
    } else if (declarator->a || value) {
        put("{");
        put_as_written(declarator, value);
        put("_Static_assert(sizeof %s == sizeof %v, \"cawait cannot keep this variable's type\");",
            local->name, local);
        put("__builtin_memcpy((void *)&%v, (const void *)&%s, sizeof %v); }", local, local->name,
            local);
    }
}

static void put_erased(Node *declarator, Local *local, Code *value)
{
    if (local->home != IN_FRAME)
        put("%T %v = 0;", local, local);
    each_child (child, declarator) {
        if (child->kind != N_BOUND)
            continue;
        Local *bound = child->site->value;
        put_prelude(child->a);
        if (bound->home != IN_FRAME)
            put("%T %v;", bound, bound);
        put("%v = (%T)(%n);", bound, bound, child->a);
    }
    put_prelude(declarator->a);
    if (!value && !declarator->a)
        return;
    put("{ __typeof__(");
    put_erased_pointer(local);
    say(") co__pointer = %c;", value ? value : code_of("%n", declarator->a));
    put("%v = (void *)co__pointer; }", local);
}

static void put_cleanup(Node *declarator, Local *local, Token *scope_end)
{
    begin_cleanup();
    say("%n((%s *)&%v);", declared_attribute(declarator, "cleanup")->a, type_name_of(local), local);
    end_cleanup(declarator->last + 1, scope_end, local->join);
}

/* Splitting repeats the specifiers, but a size in them must be worked out only once. */
static void name_varying_specifier(Node *specifiers)
{
    each_child (child, specifiers) {
        if ((child->kind != N_SIZEOF && child->kind != N_OTHER) || !child->a->type->varies)
            continue;
        const char *name = textf("co__varying_%u", ++lowering.serial);
        put("typedef %n %s;", child, name);
        child->kind = N_TYPEDEF_NAME;
        child->type_name = name;
    }
}

static void put_one(Node *declarator, Code *value, Token *scope_end)
{
    Local *local = local_of(declarator);
    lowering.at = declarator->token;
    bool is_erased = local && local->symbol->is_erased;
    put_prelude(is_erased ? NULL : declarator);
    if (declarator->sibling)
        name_varying_specifier(declarator->b);
    if (is_erased) {
        put_erased(declarator, local, value);
    } else if (local && local->home == IN_FRAME) {
        put_in_frame(declarator, local, value);
        put_view(local);
    } else if (drops_const(local)) {
        say("%T %v", local, local);
        copy_range(declarator, declarator->shape->last + 1, declarator->last, KEEP_ALL);
        say(value ? " = %c;" : ";", value);
    } else {
        put(becomes_static(declarator) ? "static " : "");
        put_as_written(declarator, value);
    }
    if (declarator->flags & DEFERS_CLEANUP)
        put_cleanup(declarator, local, scope_end);
}

/* `struct s { ... };` has nothing left to say once the type is at file scope. */
static bool put_tag_declaration(Node *declaration)
{
    each_child (child, declaration->a) {
        if (child->kind == N_TAG && child->tag->depth && !declaration->a->sibling) {
            put_choice(&child->tag->lifted, NULL, said("%n;", declaration->a));
            return true;
        }
    }
    return false;
}

void lower_declaration(Node *declaration, Token *scope_end)
{
    Token *outer = lowering.at;
    Node *specifiers = declaration->a, *first = specifiers->sibling;
    lowering.at = declaration->first;
    put_directives(declaration->first, declaration->first);
    put_prelude(specifiers);
    if (must_be_split(declaration)) {
        lift_tags_defined_in(specifiers);
        for (Node *each = first; each; each = each->sibling)
            put_one(each, NULL, scope_end);
    } else if (!put_tag_declaration(declaration)) {
        put_specifiers(specifiers, first);
        /* Its only use may have moved to the frame. */
        if (first && first->symbol->kind == S_TYPEDEF)
            put_choice(&first->symbol->is_lifted, code_of(" __attribute__((__unused__))"), NULL);
        copy_range(declaration, specifiers->last + 1, declaration->last, KEEP_ALL);
    }
    lowering.at = outer;
}

Code *lower_to_prototype(Function *function)
{
    lowering.out = new_code();
    lowering.at = function->declarator->token;
    lowering.mode = FILE_SCOPE;
    for (Token *token = function->first; token <= function->declarator->last; token++)
        put_token(token);
    put(";");
    put_directives(function->first + 1, function->body->last);
    return lowering.out;
}

void lower_given_variable(Node *declaration, Code *value, Token *scope_end)
{
    Token *outer = lowering.at;
    put_prelude(declaration->a);
    if (declaration->b->symbol->name)
        put_one(declaration->b, value, scope_end);
    lowering.at = outer;
}
