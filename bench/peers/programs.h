/* programs.h: two programs whose text is both cawait's C and C++20.
 *
 * Whoever includes it defines `task`, a lazy task of long; the awaitables `input`, which gives a
 * byte, and `actor`, which waits for a tick; start(task), which gives a handle to resume;
 * and resume(handle) and destroy(handle). */
#ifndef PROGRAMS_H
#define PROGRAMS_H

enum { JSON_RECORDS = 4000, JSON_PASSES = 40, JSON_CHUNK = 4096, ACTORS = 100000, TICKS = 200 };

struct tokens {
    long strings, numbers, words, containers, sum;
};

static inline bool is_digit(long c) { return c >= '0' && c <= '9'; }
static inline bool is_space(long c) { return c == ' ' || c == '\n'; }

/* Each of these is given the current byte, and returns the first that it did not use. */
static task skip_space(input *in, long c)
{
    while (is_space(c))
        c = co_await *in;
    co_return c;
}

static task json_string(input *in, struct tokens *seen)
{
    for (long c; (c = co_await *in) != '"';)
        if (c == '\\')
            co_await *in;
    seen->strings++;
    co_return co_await *in;
}

static task json_number(input *in, struct tokens *seen, long c)
{
    long value = 0;
    for (; is_digit(c); c = co_await *in)
        value = 10 * value + c - '0';
    seen->numbers++;
    seen->sum += value;
    co_return c;
}

static task json_word(input *in, struct tokens *seen, long c)
{
    while (c >= 'a' && c <= 'z')
        c = co_await *in;
    seen->words++;
    co_return c;
}

static task json_value(input *in, struct tokens *seen, long c)
{
    c = co_await skip_space(in, c);
    if (c == '"') {
        c = co_await json_string(in, seen);
    } else if (is_digit(c)) {
        c = co_await json_number(in, seen, c);
    } else if (c == '[' || c == '{') {
        seen->containers++;
        do {
            c = co_await *in;
            c = co_await json_value(in, seen, c);
        } while (c == ',' || c == ':');
        CHECK(c == ']' || c == '}');
        c = co_await *in;
    } else {
        c = co_await json_word(in, seen, c);
    }
    co_return co_await skip_space(in, c);
}

static char json_text[JSON_RECORDS * 256];

static long make_json(void)
{
    char *at = json_text + sprintf(json_text, "[");
    for (int i = 0; i < JSON_RECORDS; i++)
        at += sprintf(at,
                      "%s{\"id\": %d, \"name\": \"user \\\"%x\\\"\", \"active\": %s, \"tags\": "
                      "[\"a\", \"%.*s\"], \"home\": {\"city\": \"Springfield\", \"zip\": 7}}",
                      i ? ",\n" : "", i, i * 7919, i % 3 ? "true" : "false", i * 31 % 24,
                      "abcdefghijklmnopqrstuvwxyz");
    return at + sprintf(at, "]\n.") - json_text;
}

static void bench_json(void)
{
    long size = make_json(), start_time = now_ns();
    for (int pass = 0; pass < JSON_PASSES; pass++) {
        struct tokens seen = {0, 0, 0, 0, 0};
        input in = {NULL, NULL, NULL};
        handle parser = in.reader = start(json_value(&in, &seen, ' '));
        for (long at = 0; at < size; at += JSON_CHUNK) {
            in.next = json_text + at;
            in.end = json_text + (at + JSON_CHUNK < size ? at + JSON_CHUNK : size);
            resume(in.reader);
        }
        destroy(parser);
        CHECK(seen.strings == 11L * JSON_RECORDS && seen.words == JSON_RECORDS &&
              seen.containers == 3L * JSON_RECORDS + 1 &&
              seen.sum == sum_below(JSON_RECORDS) + 7L * JSON_RECORDS);
    }
    report_ns("json", start_time, JSON_PASSES * size);
}

static inline int roll(actor *self, unsigned sides)
{
    self->seed = self->seed * 1103515245 + 12345;
    return (int)((self->seed >> 16) % sides);
}

static task rest(actor *self, int ticks)
{
    for (; ticks > 0; ticks--)
        co_await *self;
    co_return 0;
}

static task walk_to(actor *self, int x, int y)
{
    while (self->x != x || self->y != y) {
        self->x += (x > self->x) - (x < self->x);
        self->y += (y > self->y) - (y < self->y);
        co_await *self;
    }
    co_return 0;
}

static task fight(actor *self)
{
    long damage = 0;
    for (int blows = 1 + roll(self, 3); blows > 0; blows--) {
        co_await rest(self, 2);
        damage += roll(self, 6);
    }
    co_return damage;
}

static task live(actor *self)
{
    for (;;) {
        int x = roll(self, 16), y = roll(self, 16);
        co_await walk_to(self, x, y);
        if (roll(self, 2)) {
            long damage = co_await fight(self);
            self->score += (int)damage;
        }
        co_await rest(self, roll(self, 4));
    }
}

static void bench_actors(void)
{
    static actor actors[ACTORS];
    static handle lives[ACTORS];
    for (int i = 0; i < ACTORS; i++) {
        actors[i].seed = (unsigned)i;
        lives[i] = actors[i].waiting = start(live(&actors[i]));
    }
    long start_time = now_ns(), score = 0;
    for (int tick = 0; tick < TICKS; tick++)
        for (int i = 0; i < ACTORS; i++)
            resume(actors[i].waiting);
    report_ns("actors", start_time, (long)TICKS * ACTORS);
    for (int i = 0; i < ACTORS; i++) {
        score += actors[i].score;
        destroy(lives[i]);
    }
    CHECK(score == 4369137); /* so every version plays the same game */
}

int main(int argc, char **argv)
{
    if (wants(argc, argv, "json"))
        bench_json();
    else if (wants(argc, argv, "actors"))
        bench_actors();
    else
        return usage("json actors");
    return 0;
}

#endif
