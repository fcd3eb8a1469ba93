/* hooks.c: C has no methods, so `A_await_ready` is A's. A misspelled, misdeclared or late hook
 * would otherwise be passed over in silence, so each is an error. */
#include "translate/hooks.h"
#include "translate/report.h"
#include <stddef.h>
#include <string.h>

/* In a signature: s points to the awaiter or promise, h is a handle, b bool, i int, n any number,
 * p any pointer, v void, S what await_suspend may give, * any value, and ? that or void. */
typedef struct HookKind {
    const char *suffix;
    char result;
    const char *parameters;
    const char *form; /* each @ is the type's name */
    size_t offset;
    bool required;
} HookKind;

#define IN_AWAITER(member) offsetof(Awaiter, member)
#define IN_PROMISE(member) offsetof(Promise, member)

static const HookKind awaiter_hooks[] = {
    {"_await_ready", 'b', "s", "bool @_await_ready(@ *)", IN_AWAITER(ready), true},
    {"_await_suspend", 'S', "sh", "void, bool or co_handle @_await_suspend(@ *, co_handle)",
     IN_AWAITER(suspend), true},
    {"_await_resume", '?', "s", "T @_await_resume(@ *)", IN_AWAITER(resume), true},
    {"_await_error", 'i', "s", "int @_await_error(@ *)", IN_AWAITER(error), false},
    {"_await_cancel", 'v', "s", "void @_await_cancel(@ *)", IN_AWAITER(cancel), false},
    {"_await_abandon", 'v', "s", "void @_await_abandon(@ *)", IN_AWAITER(abandon), false},
    {"_await_discard", 'v', "s", "void @_await_discard(@ *)", IN_AWAITER(discard), false},
    {"_await_again", 'b', "s", "bool @_await_again(@ *)", IN_AWAITER(again), false},
    {0},
};

static const HookKind operator_hooks[] = {
    {"_co_await", '*', "s", "Awaitable @_co_await(@ *)", 0, false},
    {0},
};

static const HookKind transform_hook = {
    "_await_transform_", '*', "s*", "Awaitable @_await_transform_A(@_promise *, A)", 0, false};

static const HookKind promise_hooks[] = {
    {"_get_return_object", '*', "s", "@ @_get_return_object(@_promise *)",
     IN_PROMISE(get_return_object), true},
    {"_initial_suspend", '*', "s", "Awaitable @_initial_suspend(@_promise *)",
     IN_PROMISE(initial_suspend), true},
    {"_final_suspend", '*', "s", "Awaitable @_final_suspend(@_promise *)",
     IN_PROMISE(final_suspend), true},
    {"_return_value", 'v', "s*", "void @_return_value(@_promise *, T)", IN_PROMISE(return_value),
     false},
    {"_return_void", 'v', "s", "void @_return_void(@_promise *)", IN_PROMISE(return_void), false},
    {"_yield_value", '*', "s*", "Awaitable @_yield_value(@_promise *, T)", IN_PROMISE(yield_value),
     false},
    {"_unhandled_exception", 'v', "si", "void @_unhandled_exception(@_promise *, int)",
     IN_PROMISE(unhandled_exception), false},
    {"_promise_destroy", 'v', "s", "void @_promise_destroy(@_promise *)", IN_PROMISE(destroy),
     false},
    {"_frame_alloc", 'p', "nn", "void *@_frame_alloc(size_t size, size_t align)", IN_PROMISE(alloc),
     false},
    {"_frame_free", 'v', "pn", "void @_frame_free(void *, size_t size)", IN_PROMISE(free), false},
    {"_alloc_failed", '*', "", "@ @_alloc_failed(void)", IN_PROMISE(alloc_failed), false},
    {0},
};

static VECTOR(Symbol *) functions;

const char *next_type_name(TypeNames *names)
{
    const Symbol *alias = names->started ? names->alias : names->type ? names->type->alias : NULL;
    names->started = true;
    if (alias) {
        names->alias = alias->type->alias;
        return alias->name->text;
    }
    const Tag *tag = names->type ? names->type->tag : NULL;
    names->type = NULL;
    return tag && tag->name ? tag->name->text : NULL;
}

Symbol *find_hook(const char *prefix, const char *suffix, Token *needed_at)
{
    Name *name = find_name(textf("%s%s", prefix, suffix));
    if (name && name->file_symbol && name->file_symbol->kind == S_FUNCTION) {
        name->is_hook = true;
        return name->file_symbol;
    }
    if (name && !name->wanted_at)
        name->wanted_at = needed_at;
    return NULL;
}

bool report_late_hook(const char *prefix, const char *suffix, Token *needed_at)
{
    Name *name = find_name(textf("%s%s", prefix, suffix));
    if (!name || !name->in_source || name->file_symbol)
        return false;
    error_at(needed_at,
             "'%s' is needed here, but is not declared until later\nmove it, or a "
             "prototype of it, to file scope above this function",
             name->text);
    name->wanted_at = NULL;
    return true;
}

/* The C for the file-scope type of this name, or null. */
static const char *type_spelling(const char *text)
{
    Name *name = find_name(text);
    if (name && name->file_symbol && name->file_symbol->kind == S_TYPEDEF)
        return name->text;
    return name && name->file_tag ? textf("%s %s", name->file_tag->keyword->name->text, text)
                                  : NULL;
}

static const char *expected_form(const HookKind *kind, const char *name)
{
    const char *text = "";
    for (const char *at = kind->form; *at; at++)
        text = *at == '@' ? textf("%s%s", text, name) : textf("%s%c", text, *at);
    return text;
}

/* Fills in the members that `kinds` describe. Returns whether all the required ones exist. */
static bool find_hooks(void *set, const HookKind *kinds, const char *name, Token *needed_at)
{
    bool complete = true;
    for (const HookKind *kind = kinds; kind->suffix; kind++) {
        Symbol *hook = find_hook(name, kind->suffix, needed_at);
        *(Symbol **)((char *)set + kind->offset) = hook;
        if (hook || !kind->required)
            continue;
        if (complete && !report_late_hook(name, kind->suffix, needed_at))
            error_at(needed_at, "'%s' has no '%s%s'\ndeclare '%s' above this function", name, name,
                     kind->suffix, expected_form(kind, name));
        complete = false;
    }
    return complete;
}

static bool has_any_hook(const HookKind *kinds, const char *name, Token *needed_at)
{
    bool found = false;
    for (const HookKind *kind = kinds; kind->suffix; kind++)
        found |= find_hook(name, kind->suffix, needed_at) != NULL;
    return found;
}

Awaiter *find_awaiter(const char *text, Token *needed_at)
{
    Name *name = intern(text);
    if (name->awaiter || !has_any_hook(awaiter_hooks, text, needed_at))
        return name->awaiter;
    Awaiter *awaiter = NEW(Awaiter);
    awaiter->name = name->text;
    if (!find_hooks(awaiter, awaiter_hooks, text, needed_at))
        return awaiter;
    /* The name may be both a typedef and another type's tag; the hook knows which it means. */
    const Symbol *self = awaiter->ready->type->parameters;
    awaiter->type = self && self->type->kind == TY_POINTER ? self->type->base : &unknown_type;
    if (awaiter->type->qualifiers)
        awaiter->type = value_type(self->type->base);
    awaiter->spelling = spell_type(awaiter->type);
    if (!awaiter->spelling)
        awaiter->spelling = type_spelling(text);
    return name->awaiter = awaiter;
}

Promise *find_promise(const char *name, Token *needed_at)
{
    const char *spelling = type_spelling(textf("%s_promise", name));
    if (!spelling)
        return NULL;
    Promise *promise = NEW(Promise);
    *promise = (Promise){.name = name, .spelling = spelling};
    find_hooks(promise, promise_hooks, name, needed_at);
    if (!promise->alloc != !promise->free)
        error_at(needed_at,
                 "'%s' has only one of '%s_frame_alloc' and '%s_frame_free'\ndeclare "
                 "both above this function",
                 name, name, name);
    return promise;
}

void note_function(Symbol *function)
{
    Name *name = function->name;
    if (name->wanted_at) {
        error_at(function->token,
                 "'%s' is declared after code that needed it\nmove it, or a "
                 "prototype of it, above that code",
                 name->text);
        note_at(name->wanted_at, "it was needed here");
    }
    if (!function->token->in_system_header)
        PUSH(functions, function);
}

static bool points_to(const Type *pointer, const char *text)
{
    if (pointer->kind != TY_POINTER)
        return false;
    const Name *name = find_name(text);
    const Symbol *alias = name->file_symbol;
    if (alias && alias->kind == S_TYPEDEF && are_compatible(pointer->base, alias->type) != NO)
        return true;
    return name->file_tag && name->file_tag == pointer->base->tag;
}

static bool fits(char wanted, const Type *type, const char *self)
{
    if (type->kind == TY_UNKNOWN)
        return true;
    switch (wanted) {
    case 's': return points_to(type, self);
    case 'h': return is_handle(type);
    case 'b': return are_compatible(type, &bool_type) != NO;
    case 'i': return are_compatible(type, &int_type) != NO;
    case 'n': return type->kind == TY_NUMBER;
    case 'p': return type->kind == TY_POINTER;
    case 'v': return type->kind == TY_VOID;
    case 'S': return fits('v', type, self) || fits('b', type, self) || fits('h', type, self);
    case '*': return type->kind != TY_VOID;
    default: return true;
    }
}

static void check_signature(const Symbol *hook, const HookKind *kind, const char *name,
                            const char *self)
{
    bool right = fits(kind->result, hook->type->base, self) && !hook->type->variadic;
    const Symbol *parameter = hook->type->parameters;
    const char *wanted = kind->parameters;
    for (; *wanted && parameter; wanted++, parameter = parameter->next)
        right &= fits(*wanted, parameter->type, self);
    if (!right || *wanted || parameter)
        error_at(hook->token, "'%s' has the wrong signature for a hook\ndeclare it as '%s'",
                 hook->name->text, expected_form(kind, name));
}

static size_t edit_distance(const char *a, const char *b, size_t limit)
{
    while (*a && *a == *b)
        a++, b++;
    if (!*a || !*b || !limit)
        return strlen(a) > strlen(b) ? strlen(a) : strlen(b);
    size_t best = edit_distance(a + 1, b + 1, limit - 1), other;
    if ((other = edit_distance(a + 1, b, limit - 1)) < best)
        best = other;
    if ((other = edit_distance(a, b + 1, limit - 1)) < best)
        best = other;
    return best + 1;
}

/* The hook that `suffix` is, or else within `tolerance` edits of. */
static const HookKind *nearest_hook(const HookKind *kinds, const char *suffix, size_t tolerance)
{
    for (size_t limit = 0; limit <= tolerance; limit++)
        for (const HookKind *kind = kinds; kind->suffix; kind++)
            if (edit_distance(suffix, kind->suffix, limit) <= limit)
                return kind;
    return NULL;
}

static void report_unknown(const Symbol *function, const char *name, const HookKind *near)
{
    error_at(function->token, "'%s' is not the name of a hook\n%s", function->name->text,
             near ? textf("did you mean '%s%s'?", name, near->suffix)
                  : "an awaiter's hooks end in await_ready, await_suspend, await_resume, "
                    "await_error, await_cancel, await_abandon, await_discard and await_again; "
                    "rename any other function");
}

static bool check_as_promise_hook(const Symbol *function, const char *name, const char *suffix)
{
    const char *self = textf("%s_promise", name);
    if (!type_spelling(self) || !find_hook(name, "_get_return_object", NULL))
        return false;
    const HookKind *kind = nearest_hook(promise_hooks, suffix, 2);
    const Symbol *first = function->type->parameters;
    size_t size = strlen(transform_hook.suffix);
    if (!strncmp(suffix, transform_hook.suffix, size - 1)) {
        if (suffix[size - 1] && type_spelling(suffix + size))
            check_signature(function, &transform_hook, name, self);
        else
            error_at(function->token,
                     "'%s' does not end in the name of a type\ndeclare it as '%s', "
                     "where A is a typedef or a tag",
                     function->name->text, expected_form(&transform_hook, name));
    } else if (kind && !strcmp(kind->suffix, suffix)) {
        check_signature(function, kind, name, self);
    } else if (kind && first && points_to(first->type, self) &&
               !find_hook(name, kind->suffix, NULL)) {
        report_unknown(function, name, kind);
    } else {
        return false;
    }
    return true;
}

static bool check_as_awaiter_hook(const Symbol *function, const char *name, const char *suffix)
{
    const HookKind *kind = nearest_hook(awaiter_hooks, suffix, 0);
    if (kind || (kind = nearest_hook(operator_hooks, suffix, 0)))
        check_signature(function, kind, name, name);
    else if (!strncmp(suffix, "_await_", 7) && has_any_hook(awaiter_hooks, name, NULL))
        report_unknown(function, name, nearest_hook(awaiter_hooks, suffix, 3));
    else
        return false;
    return true;
}

static void check_function_name(const Symbol *function)
{
    const char *text = function->name->text;
    for (const char *suffix = text; (suffix = strchr(suffix + 1, '_'));) {
        const char *name = textf("%.*s", (int)(suffix - text), text);
        if (type_spelling(name) && (check_as_promise_hook(function, name, suffix) ||
                                    check_as_awaiter_hook(function, name, suffix)))
            return;
    }
}

void check_hooks(void)
{
    for (size_t i = 0; i < functions.count; i++)
        check_function_name(functions.items[i]);
    memset(&functions, 0, sizeof functions);
}
