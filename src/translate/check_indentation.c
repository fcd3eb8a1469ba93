/* check_indentation.c: tells whether a body may draw gcc's -Wmisleading-indentation.
 *
 * gcc gives that warning up in a file with line markers, so the driver asks for it in a separate
 * run. This only spares it that run, and so may say yes too often: all the warning needs is a
 * statement without braces, and another after it that is not back at the indentation of its guard.
 */
#include "translate/check.h"
#include "translate/source.h"
#include <string.h>

static bool is_indented_past(const Token *token, const Token *guard)
{
    const char *line = source_line(token), *guard_line = source_line(guard);
    return !line || !guard_line || strncmp(line, guard_line, strspn(line, " \t")) != 0;
}

static bool seems_guarded(const Token *guard, const Node *body)
{
    const Token *next = body->last + 1;
    if (body->first->kind == '{' || next->kind == '}' || next->kind == T_ELSE ||
        guard->in_system_header)
        return false;
    return body->first->kind == ';' || next->line == body->last->line ||
           is_indented_past(next, guard);
}

bool may_be_misindented(const Node *node)
{
    if (node->kind == N_IF && (node->c ? seems_guarded(node->c->first - 1, node->c)
                                       : seems_guarded(node->first, node->b)))
        return true;
    if ((node->kind == N_WHILE || node->kind == N_FOR) && seems_guarded(node->first, node->d))
        return true;
    each_child (child, node)
        if (may_be_misindented(child))
            return true;
    return false;
}
