/* parser.c: a netstring parser ("5:hello,") that is fed packets cut anywhere, written as a
 * coroutine that awaits each byte and as a switch machine. */
#include "bench.h"
#include <cawait/core.h>

enum { INPUT_BYTES = 1 << 20, PASSES = 50, PACKET = 1460 };

typedef struct {
    long messages;
    unsigned long checksum;
} totals;

typedef struct {
    const unsigned char *next, *end;
    co_handle reader;
} input;

static bool input_await_ready(input *in) { return in->next < in->end; }
static void input_await_suspend(input *in, co_handle reader) { in->reader = reader; }
static int input_await_resume(input *in) { return *in->next++; }

static co_task(void) parse(input *in, totals *out)
{
    for (;;) {
        unsigned long size = 0, checksum = 0;
        for (int c; (c = co_await in) != ':'; size = 10 * size + (unsigned)(c - '0'))
            if (c < '0' || c > '9')
                co_throw c;
        for (; size; size--)
            checksum += (unsigned)co_await in;
        if (co_await in != ',')
            co_throw ',';
        out->messages++;
        out->checksum += checksum;
    }
}

typedef struct {
    enum { SIZE, BODY, COMMA } state;
    unsigned long size, checksum;
} machine;

__attribute__((noinline)) static bool feed(machine *saved, const unsigned char *next,
                                           const unsigned char *end, totals *out)
{
    machine m = *saved;
    while (next < end) {
        int c = *next++;
        switch (m.state) {
        case SIZE:
            if (c == ':')
                m.state = m.size ? BODY : COMMA;
            else if (c < '0' || c > '9')
                return false;
            else
                m.size = 10 * m.size + (unsigned)(c - '0');
            break;
        case BODY:
            m.checksum += (unsigned)c;
            if (!--m.size)
                m.state = COMMA;
            break;
        case COMMA:
            if (c != ',')
                return false;
            out->messages++;
            out->checksum += m.checksum;
            m = (machine){SIZE, 0, 0};
            break;
        }
    }
    *saved = m;
    return true;
}

static unsigned char bytes[INPUT_BYTES + 256];

static size_t make_input(totals *expected)
{
    size_t used = 0;
    for (unsigned seed = 1; used < INPUT_BYTES; expected->messages++) {
        unsigned size = ((seed = seed * 1103515245 + 12345) >> 16) % 120;
        used += (size_t)sprintf((char *)bytes + used, "%u:", size);
        for (; size; size--)
            expected->checksum += bytes[used++] = (unsigned char)(seed + size);
        bytes[used++] = ',';
    }
    return used;
}

static void bench(const char *name, bool by_hand, size_t packet)
{
    totals expected = {0}, seen = {0};
    size_t size = make_input(&expected);
    machine state = {SIZE, 0, 0};
    input in = {0};
    co_task(void) parser = parse(&in, &seen);
    co_resume(parser);
    long start = now_ns();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t at = 0; at < size; at += packet) {
            in.next = bytes + at;
            in.end = bytes + (at + packet < size ? at + packet : size);
            if (by_hand)
                CHECK(feed(&state, in.next, in.end, &seen));
            else
                co_resume(in.reader);
        }
    }
    report_ns(name, start, PASSES * (long)size);
    CHECK(seen.messages == PASSES * expected.messages &&
          seen.checksum == PASSES * expected.checksum);
    co_destroy(parser);
}

int main(int argc, char **argv)
{
    if (wants(argc, argv, "parser") || wants(argc, argv, "handwritten"))
        bench(argv[1], wants(argc, argv, "handwritten"), (size_t)opaque(PACKET));
    else if (wants(argc, argv, "parser_bytes") || wants(argc, argv, "handwritten_bytes"))
        bench(argv[1], wants(argc, argv, "handwritten_bytes"), (size_t)opaque(1));
    else
        return usage("parser handwritten parser_bytes handwritten_bytes");
    return 0;
}
