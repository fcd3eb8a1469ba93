/* hiredis is a blocking client. With the hooks linked, two hundred of its half-second requests
 * share one thread and take half a second in all.
 *
 *     cawait gcc blocking_redis.c -lcawait-hook -lhiredis
 *     redis-server --port 0 --unixsocket /tmp/redis.sock &
 *     ./a.out /tmp/redis.sock */
#include <cawait.h>
#include <hiredis/hiredis.h>
#include <stdio.h>

enum { CLIENTS = 200 };

static int answered;

/* Ordinary blocking code. */
static void *ask(void *path)
{
    redisContext *redis = redisConnectUnix(path);
    redisReply *reply = redis ? redisCommand(redis, "BLPOP an-empty-list 0.5") : NULL;
    answered += reply != NULL;
    freeReplyObject(reply);
    redisFree(redis);
    return NULL;
}

static co_task(void) ask_all(char *path)
{
    co_scope (clients) {
        for (int i = 0; i < CLIENTS; i++)
            co_spawn_in(clients, co_fiber_task(ask, path, NULL));
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s SOCKET\n", argv[0]);
        return 2;
    }
    int64_t start = co_now();
    co_run(ask_all(argv[1]));
    printf("%d of %d answered in %.2f s\n", answered, CLIENTS, (double)(co_now() - start) / 1e9);
    return answered != CLIENTS;
}
