/* fatal.c: reports misuse through the platform's abort handler. */
#include "core/core.h"

enum { MESSAGE_SIZE = 256 };

void co__fatal(const char *message)
{
    if (co__platform.abort)
        co__platform.abort(message);
    __builtin_trap();
}

static char *append(char *at, const char *end, const char *text)
{
    while (*text && at < end)
        *at++ = *text++;
    *at = '\0';
    return at;
}

/* The core is freestanding, so it has no snprintf. */
void co__fatal_thrown(int code, const char *thrown_at)
{
    char digits[16] = {0}, *first = &digits[sizeof digits - 1];
    for (unsigned rest = code < 0 ? 0 - (unsigned)code : (unsigned)code; rest; rest /= 10)
        *--first = (char)('0' + rest % 10);
    if (code < 0)
        *--first = '-';

    char message[MESSAGE_SIZE], *end = &message[MESSAGE_SIZE - 1];
    char *at = append(append(message, end, "nothing caught code "), end, first);
    append(append(at, end, ", thrown at "), end, thrown_at ? thrown_at : "an unknown place");
    co__fatal(message);
}
