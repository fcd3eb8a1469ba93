/* key_value.c: enough of Redis for `redis-benchmark -t set,get`, beside peers/go_key_value. */
#include "server.h"

enum { MAX_WORDS = 3, MAX_WORD = 256, BUCKETS = 1 << 18, REPLY_BYTES = 4096 };

struct word {
    size_t size;
    char bytes[MAX_WORD + 2];
};

struct entry {
    struct entry *next;
    size_t key_size, value_size;
    char bytes[];
};

static struct entry *buckets[BUCKETS];

static struct entry **find(const struct word *key)
{
    unsigned hash = 2166136261U;
    for (size_t i = 0; i < key->size; i++)
        hash = (hash ^ (unsigned char)key->bytes[i]) * 16777619U;
    struct entry **place = &buckets[hash % BUCKETS];
    while (*place &&
           ((*place)->key_size != key->size || memcmp((*place)->bytes, key->bytes, key->size) != 0))
        place = &(*place)->next;
    return place;
}

static void set(const struct word *key, const struct word *value)
{
    struct entry **place = find(key), *next = *place ? (*place)->next : NULL;
    struct entry *entry = *place = realloc(*place, sizeof *entry + key->size + value->size);
    CHECK(entry);
    *entry = (struct entry){next, key->size, value->size};
    memcpy(mempcpy(entry->bytes, key->bytes, key->size), value->bytes, value->size);
}

static char *answer(char *out, const struct word *words, long count)
{
    if (count == 3 && words[0].size == 3 && !memcmp(words[0].bytes, "SET", 3)) {
        set(&words[1], &words[2]);
        return stpcpy(out, "+OK\r\n");
    }
    if (count != 2 || words[0].size != 3 || memcmp(words[0].bytes, "GET", 3) != 0)
        return stpcpy(out, "-ERR unknown command\r\n");
    const struct entry *entry = *find(&words[1]);
    if (!entry)
        return stpcpy(out, "$-1\r\n");
    out += sprintf(out, "$%zu\r\n", entry->value_size);
    return stpcpy(mempcpy(out, entry->bytes + entry->key_size, entry->value_size), "\r\n");
}

/* Reads a line such as "*3" or "$5". Gives -1 unless its number is from 0 to `most`. */
static co_task(long) read_count(co_reader *reader, char mark, long most)
{
    const char *line;
    ssize_t size = co_await co_read_line(reader, &line, 16);
    if (size < 4 || line[0] != mark || line[size - 1] != '\n')
        co_return -1;
    long count = strtol(line + 1, NULL, 10);
    co_return count <= most ? count : -1;
}

static co_task(void) serve_client(co_io *client)
{
    co_defer co_close(client);
    co_reader reader = {.io = client};
    co_defer co_reader_free(&reader);
    struct word words[MAX_WORDS];
    char replies[REPLY_BYTES + 2 * MAX_WORD], *end = replies;
    for (long count; (count = co_await read_count(&reader, '*', MAX_WORDS)) > 0;) {
        for (long i = 0; i < count; i++) {
            long size = co_await read_count(&reader, '$', MAX_WORD);
            if (size < 0 ||
                co_await co_read_exactly(&reader, words[i].bytes, (size_t)size + 2) <= 0)
                co_return;
            words[i].size = (size_t)size;
        }
        end = answer(end, words, count);
        if (co_reader_buffered(&reader) && end - replies < REPLY_BYTES)
            continue;
        if (co_await co_write(client, replies, (size_t)(end - replies)) != end - replies)
            break;
        end = replies;
    }
}

int main(int argc, char **argv)
{
    if (argc != 3 || !wants(argc, argv, "serve"))
        return usage("'serve PORT'");
    return serve(argv[2], serve_client, co_current_executor());
}
