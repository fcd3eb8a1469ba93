/* type.c: builds, compares and spells types. */
#include "translate/tree.h"
#include <string.h>

/* Types can share parts, so a walk over one is cut short rather than allowed to explode. */
enum { MAX_TYPE_STEPS = 256, SMALL_MEMBERS = 4 };

Type unknown_type = {.kind = TY_UNKNOWN};
Type void_type = {.kind = TY_VOID, .spelling = "void"};
Type some_number_type = {.kind = TY_NUMBER};
Type int_type = {.kind = TY_NUMBER, .spelling = "int"};
Type bool_type = {.kind = TY_NUMBER, .spelling = "_Bool"};

static const char *const kind_names[] = {[CO_TASK] = "co_task",
                                         [CO_GENERATOR] = "co_generator",
                                         [CO_STREAM] = "co_stream",
                                         [CO_JOB] = "co_job"};

Type *new_type(TypeKind kind, Type *base)
{
    Type *type = NEW_IN_TREE(Type);
    type->kind = kind;
    type->base = base;
    type->varies = base && base->varies;
    return type;
}

Type *copy_type(const Type *type) { return memcpy(NEW_IN_TREE(Type), type, sizeof *type); }

Type *qualified(Type *type, unsigned qualifiers)
{
    if ((type->qualifiers & qualifiers) == qualifiers)
        return type;
    type = copy_type(type);
    type->qualifiers |= qualifiers;
    return type;
}

Type *value_type(Type *type)
{
    if (type->kind == TY_ARRAY)
        return new_type(TY_POINTER, qualified(type->base, type->qualifiers));
    if (type->kind == TY_FUNCTION)
        return new_type(TY_POINTER, type);
    if (type->kind == TY_UNKNOWN)
        return &unknown_type; /* it may be an array, whatever its name */
    if (!type->qualifiers)
        return type;
    type = copy_type(type);
    type->qualifiers = 0;
    while (type->alias && type->alias->type->qualifiers)
        type->alias = type->alias->type->alias;
    return type;
}

static Symbol *member_within(const Type *record, const Name *name, int *steps)
{
    if (record->kind != TY_RECORD || --*steps < 0)
        return NULL;
    for (Symbol *member = record->tag->members; member; member = member->next) {
        Symbol *found = member->name ? member : member_within(member->type, name, steps);
        if (found && found->name == name)
            return found;
    }
    return NULL;
}

Symbol *find_member(const Type *record, const Name *name)
{
    return member_within(record, name, &(int){MAX_TYPE_STEPS});
}

static Truth both(Truth a, Truth b) { return a == NO || b == NO ? NO : a == YES ? b : MAYBE; }

static Truth compare(const Type *a, const Type *b, int *steps);

static Truth compare_qualified(const Type *a, const Type *b, int *steps)
{
    Truth rest = compare(a, b, steps);
    bool sure = a->kind != TY_UNKNOWN && b->kind != TY_UNKNOWN && a->kind != TY_ARRAY &&
                !((a->qualifiers | b->qualifiers) & Q_OTHER);
    return both(rest, a->qualifiers == b->qualifiers ? YES : sure ? NO : MAYBE);
}

static Truth compare_functions(const Type *a, const Type *b, int *steps)
{
    Truth result = compare(a->base, b->base, steps);
    if (!a->has_prototype || !b->has_prototype)
        return both(result, MAYBE);
    const Symbol *x = a->parameters, *y = b->parameters;
    for (; x && y; x = x->next, y = y->next)
        result = both(result, compare(x->type, y->type, steps));
    return x || y || a->variadic != b->variadic ? NO : result;
}

static Truth compare(const Type *a, const Type *b, int *steps)
{
    if (a->alias && a->alias == b->alias)
        return YES;
    if (a->kind == TY_UNKNOWN || b->kind == TY_UNKNOWN || --*steps < 0)
        return MAYBE;
    if (a->kind != b->kind)
        return NO;
    switch (a->kind) {
    case TY_NUMBER:
        if (a->tag && b->tag)
            return a->tag == b->tag ? YES : NO;
        if (!a->spelling || !b->spelling)
            return MAYBE;
        return strcmp(a->spelling, b->spelling) ? NO : YES;
    case TY_POINTER: return compare_qualified(a->base, b->base, steps);
    case TY_ARRAY: return both(compare(a->base, b->base, steps), MAYBE);
    case TY_FUNCTION: return compare_functions(a, b, steps);
    case TY_RECORD: /* C23 lets two definitions of one tag be compatible */
        return a->tag == b->tag ? YES : a->tag->name && a->tag->name == b->tag->name ? MAYBE : NO;
    default: return YES;
    }
}

Truth are_compatible(const Type *a, const Type *b) { return compare(a, b, &(int){MAX_TYPE_STEPS}); }

static const char *pointee_tag(const Type *type)
{
    bool named = type->kind == TY_POINTER && type->base->kind == TY_RECORD && type->base->tag->name;
    return named ? type->base->tag->name->text : "";
}

CoroutineKind coroutine_kind(const Type *type)
{
    if (type->kind != TY_POINTER || type->base->kind != TY_POINTER)
        return CO_NONE;
    const Type *function = type->base->base;
    if (function->kind != TY_FUNCTION || !function->parameters)
        return CO_NONE;
    const char *tag = pointee_tag(function->parameters->type);
    for (CoroutineKind kind = CO_TASK; kind <= CO_JOB; kind++) {
        size_t size = strlen(kind_names[kind]);
        if (!strncmp(tag, kind_names[kind], size) && !strcmp(tag + size, "_tag"))
            return kind;
    }
    return CO_NONE;
}

Type *carried_type(const Type *type)
{
    Type *carried = type->base->base->base;
    return carried->qualifiers ? value_type(carried) : carried;
}

Type *task_type(Type *carried)
{
    Type *tag = new_type(TY_RECORD, NULL), *function = new_type(TY_FUNCTION, carried);
    tag->tag = intern("co_task_tag")->file_tag;
    if (!tag->tag)
        return &unknown_type;
    function->has_prototype = true;
    function->parameters = NEW_IN_TREE(Symbol);
    function->parameters->type = new_type(TY_POINTER, tag);
    return new_type(TY_POINTER, new_type(TY_POINTER, function));
}

bool is_handle(const Type *type) { return !strcmp(pointee_tag(type), "co__frame"); }

bool is_scalar(const Type *type) { return type->kind == TY_NUMBER || type->kind == TY_POINTER; }

static bool fits(const Type *type, int *room, int *steps)
{
    if (type->qualifiers & (Q_VOLATILE | Q_ATOMIC) || --*steps < 0)
        return false;
    if (is_scalar(type))
        return --*room >= 0;
    if (type->kind != TY_RECORD || !type->tag->members)
        return false;
    for (const Symbol *member = type->tag->members; member; member = member->next)
        if (!fits(member->type, room, steps))
            return false;
    return true;
}

bool is_small(const Type *type)
{
    return fits(type, &(int){SMALL_MEMBERS}, &(int){MAX_TYPE_STEPS});
}

static bool has_const_part(const Type *type, int *steps)
{
    if (--*steps < 0)
        return true;
    if (type->kind == TY_ARRAY)
        return type->base->qualifiers & Q_CONST || has_const_part(type->base, steps);
    for (const Symbol *member = type->kind == TY_RECORD ? type->tag->members : NULL; member;
         member = member->next)
        if (member->type->qualifiers & Q_CONST || has_const_part(member->type, steps))
            return true;
    return false;
}

bool is_assignable(const Type *type)
{
    return is_scalar(type) ||
           (type->kind == TY_RECORD && !has_const_part(type, &(int){MAX_TYPE_STEPS}));
}

const char *with_qualifiers(const char *text, unsigned qualifiers)
{
    if (!text || !qualifiers)
        return text;
    return textf("%s%s%s%s%s", text, qualifiers & Q_CONST ? " const" : "",
                 qualifiers & Q_VOLATILE ? " volatile" : "",
                 qualifiers & Q_RESTRICT ? " __restrict" : "",
                 qualifiers & Q_ATOMIC ? " _Atomic" : "");
}

static const char *spell(const Type *type, bool for_user, int depth);

static const char *spell_unqualified(const Type *type, bool for_user, int depth)
{
    CoroutineKind kind = coroutine_kind(type);
    if (kind != CO_NONE || type->kind == TY_POINTER) {
        const char *base = spell(kind ? type->base->base->base : type->base, for_user, depth + 1);
        if (!base || !kind)
            return base ? textf("%s *", base) : NULL;
        if (for_user)
            return textf("%s(%s)", kind_names[kind], base);
        return textf("__typeof__(%s (**)(struct %s_tag *))", base, kind_names[kind]);
    }
    if (type->tag && type->tag->name && (for_user || !type->tag->depth))
        return textf("%s %s", type->tag->keyword->name->text, type->tag->name->text);
    if (type->spelling || !for_user)
        return type->spelling;
    return type->kind == TY_NUMBER     ? "a number"
           : type->kind == TY_ARRAY    ? "an array"
           : type->kind == TY_FUNCTION ? "a function"
           : type->kind == TY_RECORD   ? "an unnamed struct"
                                       : "...";
}

static const char *spell(const Type *type, bool for_user, int depth)
{
    if (depth > MAX_TYPE_STEPS || (type->qualifiers & Q_OTHER && !for_user))
        return for_user ? "..." : NULL;
    if (type->alias &&
        (for_user ? strncmp(type->alias->name->text, "co__", 4) != 0 : !type->alias->depth))
        return with_qualifiers(type->alias->name->text,
                               type->qualifiers & ~(unsigned)type->alias->type->qualifiers);
    if (type->alias && type->alias->is_pinned && !for_user)
        return NULL;
    return with_qualifiers(spell_unqualified(type, for_user, depth), type->qualifiers);
}

const char *spell_type(const Type *type) { return spell(type, false, 0); }
const char *describe_type(const Type *type) { return spell(type, true, 0); }
