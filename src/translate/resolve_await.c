/* resolve_await.c: decides what kind of coroutine a function is, and what each keyword in it calls.
 *
 *     co_await d     =>     co_await delay_co_await(&<temporary> R_await_transform_delay(promise,
 * d))
 *
 * Leaves every N_AWAIT with an operand that is a task, a job or an awaiter. A promise's co_yield,
 * initial_suspend and final_suspend become such awaits too. */
#include "translate/report.h"
#include "translate/resolve.h"
#include "translate/scope.h"
#include <string.h>

enum { MAX_CONVERSIONS = 32 };

static Type *result_of(const Symbol *function)
{
    Type *type = function->type->base;
    return type->qualifiers ? value_type(type) : type;
}

static Node *hook_call(const Symbol *hook, Node *argument, unsigned flags, Token *position)
{
    Node *call =
        argument ? wrap_node(N_HOOK, argument, NULL) : new_node(N_HOOK, position, position);
    call->type = result_of(hook);
    call->hook = hook->name->text;
    call->flags |= flags;
    return call;
}

static Node *pointee_of(Node *pointer)
{
    Node *node = wrap_node(N_POINTEE, pointer, pointer->type->base);
    node->flags |= LVALUE;
    return node;
}

/* A hook is about to get the operand's address. Is that a place that it may use? */
static bool is_usable_in_place(Node *operand, const Symbol *hook)
{
    const Symbol *self = hook->type->parameters;
    bool takes_const =
        self && self->type->kind == TY_POINTER && self->type->base->qualifiers & Q_CONST;
    return operand->flags & LVALUE && bare(operand)->kind != N_LITERAL &&
           (takes_const || !(operand->type->qualifiers & Q_CONST));
}

/* Hooks go by name, and a local typedef or a tag may have the name of some other type. */
static void check_receiver(const Symbol *hook, const Type *type, Token *needed_at)
{
    const Symbol *self = hook->type->parameters;
    if (self && self->type->kind == TY_POINTER && self->type->base->kind != TY_VOID &&
        are_compatible(self->type->base, type) == NO)
        error_at(needed_at,
                 "'%s' is a hook of another type with the same name as '%s'\nrename one of the two",
                 hook->name->text, describe_type(type));
}

static Node *apply_operator(const Symbol *operator, Node * operand)
{
    if (!is_usable_in_place(operand, operator)) {
        operand = wrap_node(N_TEMPORARY, operand, value_type(operand->type));
        operand->flags |= LVALUE;
    }
    return hook_call(operator, operand, BY_ADDRESS, NULL);
}

static Symbol *find_transform(const Promise *promise, const Type *type, Token *needed_at)
{
    const char *name, *prefix = textf("%s_await_transform_", promise->name);
    for (TypeNames names = {.type = type}; (name = next_type_name(&names));) {
        Symbol *hook = find_hook(prefix, name, needed_at);
        if (hook)
            return hook;
    }
    return NULL;
}

static Node *apply_transform(const Promise *promise, Node *operand, Token *needed_at)
{
    Symbol *hook = find_transform(promise, operand->type, needed_at);
    if (!hook && operand->type->kind == TY_POINTER &&
        (hook = find_transform(promise, operand->type->base, needed_at)))
        operand = pointee_of(operand);
    return hook ? hook_call(hook, operand, ON_PROMISE, NULL) : operand;
}

static bool has_hooks(const Type *type)
{
    const char *name;
    for (TypeNames names = {.type = type}; (name = next_type_name(&names));)
        if (find_hook(name, "_await_ready", NULL) || find_hook(name, "_co_await", NULL))
            return true;
    return false;
}

bool is_awaitable(const Type *type)
{
    return coroutine_kind(type) == CO_TASK || coroutine_kind(type) == CO_JOB || has_hooks(type);
}

static void report_not_awaitable(Token *token, const Type *type)
{
    const char *name, *first = NULL;
    for (TypeNames names = {.type = type}; (name = next_type_name(&names));
         first = first ? first : name)
        if (report_late_hook(name, "_await_ready", token) ||
            report_late_hook(name, "_co_await", token))
            return;
    CoroutineKind kind = coroutine_kind(type);
    if (kind == CO_GENERATOR || kind == CO_STREAM)
        error_at(token,
                 "'%s' is a sequence, which cannot be awaited\nloop over it with co_foreach, "
                 "or take one item with co_next",
                 describe_type(type));
    else if (type->kind == TY_UNKNOWN && !first)
        error_at(token, "cannot tell the type of this operand\ncheck that all its names are "
                        "declared; if they are, assign it to a variable and await that");
    else if (type->kind == TY_RECORD && first)
        error_at(token,
                 "'%s' is not awaitable\ndeclare '%s_await_ready', '%s_await_suspend' and "
                 "'%s_await_resume', or '%s_co_await', above this function",
                 describe_type(type), first, first, first, first);
    else
        error_at(token,
                 "an operand of type '%s' is not awaitable\nawait a task, a job or an "
                 "awaiter; call an ordinary function without co_await",
                 describe_type(type));
}

static Awaiter *library_awaiter(const char *name, Token *needed_at)
{
    Awaiter *awaiter = find_awaiter(name, needed_at);
    if (!awaiter)
        error_at(needed_at, "this needs the runtime\ninclude <cawait.h>");
    return awaiter;
}

/* Makes one step towards an operand that can be awaited as it is. Returns false once it is one. */
static bool convert_operand(Node *await)
{
    Node *operand = await->a;
    const char *name;
    for (TypeNames names = {.type = operand->type}; (name = next_type_name(&names));) {
        Symbol *operator= find_hook(name, "_co_await", await->token);
        if (operator) {
            check_receiver(operator, operand->type, await->token);
            await->a = apply_operator(operator, operand);
            return true;
        }
        if ((await->awaiter = find_awaiter(name, await->token))) {
            if (await->awaiter->ready && await->awaiter->resume) {
                check_receiver(await->awaiter->ready, operand->type, await->token);
                await->type = result_of(await->awaiter->resume);
                await->flags |= is_usable_in_place(operand, await->awaiter->ready) ? BY_ADDRESS : 0;
            }
            return false;
        }
    }
    CoroutineKind kind = coroutine_kind(operand->type);
    if (kind == CO_JOB) {
        await->awaiter = library_awaiter("co_job_wait", await->token);
        await->flags |= JOINS;
    }
    if (kind == CO_TASK || kind == CO_JOB) {
        await->type = carried_type(operand->type);
    } else if (!kind && operand->type->kind == TY_POINTER &&
               (is_awaitable(operand->type->base) || operand->type->base->kind == TY_RECORD)) {
        await->a = pointee_of(operand);
        return true;
    } else {
        report_not_awaitable(await->token, operand->type);
    }
    return false;
}

static Node *resolve_operand(Node *await, Node *operand)
{
    await->kind = N_AWAIT;
    await->a = operand;
    int conversions = 0;
    while (conversions < MAX_CONVERSIONS && convert_operand(await))
        conversions++;
    if (conversions == MAX_CONVERSIONS)
        error_at(await->token,
                 "the co_await hooks of '%s' lead round in a circle\nmake one of them "
                 "return an awaiter",
                 describe_type(operand->type));
    await->child = await->a;
    await->flags |= HAS_SUSPENSION;
    return await;
}

static Node *promised_await(const Symbol *hook, Token *position)
{
    if (!hook)
        return NULL;
    Node *await = new_node(N_AWAIT, position, position);
    await->flags = DISCARDED;
    return resolve_operand(await, hook_call(hook, NULL, ON_PROMISE, position));
}

static void find_kind(Function *function, Token *keyword)
{
    Type *returned = function->declarator->type->base;
    Token *name_token = function->declarator->token;
    const char *name;
    for (TypeNames names = {.type = returned};
         !function->promise && (name = next_type_name(&names));)
        function->promise = find_promise(name, name_token);
    function->kind = function->promise ? CO_OWN : coroutine_kind(returned);
    if (function->promise) {
        function->initial = promised_await(function->promise->initial_suspend, name_token);
        function->final = promised_await(function->promise->final_suspend, name_token);
        if (function->final)
            function->final->flags |= FINAL;
    } else if (function->kind != CO_NONE && function->kind != CO_JOB) {
        function->carried = carried_type(returned);
    } else {
        name = function->symbol->name->text;
        if (!strcmp(name, "main"))
            error_at(keyword, "'main' cannot be a coroutine\nmove this into a co_task(int), and "
                              "have main return co_run of it");
        else
            error_at(keyword,
                     "'%s' makes '%s' a coroutine, but it returns '%s'\nreturn %s instead%s",
                     token_text(keyword), name, describe_type(returned),
                     keyword->kind == T_CO_YIELD || keyword->kind == T_CO_YIELD_FROM
                         ? "a co_generator(T) or co_stream(T)"
                         : textf("co_task(%s)", describe_type(returned)),
                     keyword->kind == T_CO_AWAIT ? ", or wait with co_wait" : "");
        function->kind = CO_JOB;
    }
}

/* Returns false if it cannot be one; CO_JOB marks a function for which we have said so. */
static bool make_coroutine(Function *function, Token *keyword)
{
    if (function->kind == CO_NONE)
        find_kind(function, keyword);
    return function->kind != CO_JOB;
}

static void note_suspension(Function *function, Node *node, bool awaits)
{
    node->flags |= HAS_SUSPENSION;
    if (make_coroutine(function, node->token) && awaits && function->kind == CO_GENERATOR)
        error_at(node->token, "a generator cannot await\nmake '%s' return co_stream(%s)",
                 function->symbol->name->text, describe_type(function->carried));
    /* Whether the suspension is evaluated is known only later, so the checks pass reports this. */
    const Symbol *varying = erase_varying_types();
    node->c = varying ? varying->declarator : NULL;
}

static Node *resolve_yield(Function *function, Node *node)
{
    const char *name = function->symbol->name->text;
    CoroutineKind source = coroutine_kind(node->a->type);
    node->type = &void_type;
    if (function->kind == CO_OWN && node->kind == N_YIELD) {
        const Promise *promise = function->promise;
        if (promise->yield_value)
            return resolve_operand(node,
                                   hook_call(promise->yield_value, node->a, ON_PROMISE, NULL));
        if (!report_late_hook(promise->name, "_yield_value", node->token))
            error_at(node->token, "'%s' has no '%s_yield_value'\ndeclare it above this function",
                     promise->name, promise->name);
    } else if (function->kind == CO_OWN || function->kind == CO_TASK) {
        error_at(node->token,
                 "'%s' needs a generator or a stream\nmake '%s' return co_stream(T), or "
                 "use co_return",
                 token_text(node->token), name);
    } else if (node->kind == N_YIELD || function->kind == CO_JOB) {
        return node;
    } else if (source != CO_GENERATOR && source != CO_STREAM) {
        error_at(node->token,
                 "co_yield_from needs a generator or a stream, not '%s'\nuse co_yield "
                 "for one item",
                 describe_type(node->a->type));
    } else if (source == CO_STREAM && function->kind == CO_GENERATOR) {
        error_at(node->token, "a generator cannot pass on a stream\nmake '%s' return co_stream(%s)",
                 name, describe_type(function->carried));
    } else if (are_compatible(carried_type(node->a->type), function->carried) == NO) {
        error_at(node->token,
                 "'%s' yields '%s', so it cannot pass on '%s'\nconvert the items with "
                 "co_foreach and co_yield",
                 name, describe_type(function->carried), describe_type(node->a->type));
    }
    return node;
}

Node *resolve_suspension(Function *function, Node *node)
{
    note_suspension(function, node, node->kind == N_AWAIT);
    if (node->kind != N_AWAIT)
        return resolve_yield(function, node);
    if (function->kind == CO_JOB)
        return node;
    Node *operand = node->a;
    return resolve_operand(node, function->promise
                                     ? apply_transform(function->promise, operand, node->token)
                                     : operand);
}

static void resolve_promised_return(const Promise *promise, Node *node, bool has_value)
{
    const Symbol *hook = has_value ? promise->return_value : promise->return_void;
    const char *suffix = has_value ? "_return_value" : "_return_void";
    if (hook && has_value)
        node->child = node->a = hook_call(hook, node->a, ON_PROMISE, NULL);
    else if (hook)
        node->b = hook_call(hook, NULL, ON_PROMISE, node->token);
    else if (!report_late_hook(promise->name, suffix, node->token))
        error_at(node->token, "'%s' has no '%s%s'\ndeclare it above this function, or %s",
                 promise->name, promise->name, suffix,
                 has_value ? "return no value" : "return a value");
}

Node *resolve_exit(Function *function, Node *node)
{
    if (!make_coroutine(function, node->token))
        return node;
    bool has_value = node->a && node->a->type->kind != TY_VOID;
    bool owes_value = function->kind == CO_TASK && function->carried->kind != TY_VOID;
    const char *name = function->symbol->name->text;
    if (node->kind == N_THROW) {
        if (!has_value || (node->a->type->kind != TY_NUMBER && node->a->type->kind != TY_UNKNOWN))
            error_at(node->token,
                     "co_throw needs a non-zero int\nto throw again in a co_catch, name "
                     "the code that it caught");
    } else if (function->promise) {
        resolve_promised_return(function->promise, node, has_value);
    } else if (owes_value && !has_value) {
        error_at(node->token, "'%s' must return a value of type '%s'\nwrite 'co_return value;'",
                 name, describe_type(function->carried));
    } else if (!owes_value && has_value && node->a->type->kind != TY_UNKNOWN) {
        error_at(node->token, "'%s' returns no value\nwrite 'co_return;'%s", name,
                 function->kind == CO_TASK ? ", or give the task a result type"
                                           : ", after a co_yield of the last item");
    }
    return node;
}

Type *resolve_foreach(Function *function, Node *node)
{
    CoroutineKind kind = coroutine_kind(node->b->type);
    if (kind != CO_GENERATOR && kind != CO_STREAM) {
        error_at(node->b->first,
                 "co_foreach needs a generator or a stream, not '%s'\nuse a for loop, "
                 "or co_await for a task",
                 describe_type(node->b->type));
        return &unknown_type;
    }
    if (kind == CO_STREAM) {
        note_suspension(function, node, true);
        node->awaiter = library_awaiter("co_next_wait", node->token);
    }
    return carried_type(node->b->type);
}

void resolve_scope(Function *function, Node *node)
{
    note_suspension(function, node, true);
    library_awaiter("co_scope_wait", node->token);
    Type *state = new_type(TY_RECORD, NULL);
    state->tag = intern("co_scope_state")->file_tag;
    node->symbol->type = state->tag ? new_type(TY_POINTER, state) : &unknown_type;
}

static bool is_library_wait(const Type *type)
{
    CoroutineKind kind = coroutine_kind(type);
    return kind == CO_TASK || kind == CO_JOB || type->kind == TY_UNKNOWN ||
           find_member(type, intern("as_task")) || !strcmp(describe_type(type), "co_duration");
}

void adapt_awaitable(Function *function, const Symbol *variable, Node *value)
{
    if (strcmp(variable->name->text, "co__awaitable") != 0 ||
        is_library_wait(value_type(value->type)))
        return;
    bool in_place = value->flags & LVALUE && bare(value)->kind != N_LITERAL &&
                    value->type->kind != TY_POINTER && !(value->type->qualifiers & Q_CONST);
    Type *passed = in_place ? new_type(TY_POINTER, value->type) : value_type(value->type);

    Node operand = *value, await = {.token = value->first, .type = &unknown_type};
    unsigned errors = report_error_count();
    resolve_operand(&await, &operand);
    const char *result = spell_type(await.type), *parameter = spell_type(passed);
    if (report_error_count() == errors && (!result || !parameter))
        error_at(value->first, "cannot name the type that this awaiter gives\ngive it a typedef at "
                               "file scope");
    if (report_error_count() != errors)
        return;

    const char *name =
        textf("%s__co_adapter_%zu", function->symbol->name->text, function->adapter_sources.count);
    PUSH(function->adapter_sources,
         textf("# %u %s 3\nstatic __typeof__(%s (**)(struct co_task_tag *)) %s(%s co__awaiter) "
               "{ __co_return __co_await co__awaiter; }\n",
               value->first->line, file_of(value->first)->quoted, result, name, parameter));
    function->must_rewrite = true;
    wrap_in_place(value, N_HOOK, task_type(await.type))->hook = name;
    value->flags |= in_place ? BY_ADDRESS : 0;
}
