/* A thousand blocking hiredis clients, as fibers or as threads, against a private redis-server.
 * It reports the time and the processor time of a request, and the memory of a client. A thread's
 * kernel stack is not counted. */
#include "bench.h"
#include <cawait.h>
#include <hiredis/hiredis.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { CLIENTS = 1000, REQUESTS = 100 };

static char folder[] = "/tmp/cawait-XXXXXX", path[64];
static long finished, peak_bytes;

static bool is_up(void)
{
    redisContext *redis = redisConnectUnix(path);
    bool up = !redis->err;
    redisFree(redis);
    return up;
}

static pid_t start_server(void)
{
    CHECK(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/redis", folder);
    pid_t server = fork();
    if (server == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execlp("redis-server", "redis-server", "--port", "0", "--unixsocket", path, "--save", "",
               "--dir", folder, "--logfile", "/dev/null", "--tcp-backlog", "4096", NULL);
        _exit(1);
    }
    while (!is_up()) {
        CHECK(waitpid(server, NULL, WNOHANG) == 0);
        usleep(1000);
    }
    return server;
}

static void *make_requests(void *redis)
{
    for (long i = 1; i <= REQUESTS; i++) {
        redisReply *reply = redisCommand(redis, "INCR counter:%d", ((redisContext *)redis)->fd);
        CHECK(reply && reply->integer == i);
        freeReplyObject(reply);
    }
    if (__atomic_fetch_add(&finished, 1, __ATOMIC_RELAXED) == 0)
        peak_bytes = resident_bytes();
    return NULL;
}

static void run_fibers(redisContext **clients)
{
    static co_job(void *) jobs[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        jobs[i] = co_spawn_fiber(make_requests, clients[i], 0);
    for (int i = 0; i < CLIENTS; i++)
        co_wait(jobs[i]);
}

static pthread_barrier_t all_started;

static void *start_together(void *redis)
{
    pthread_barrier_wait(&all_started);
    return make_requests(redis);
}

static void run_threads(redisContext **clients)
{
    static pthread_t threads[CLIENTS];
    pthread_barrier_init(&all_started, NULL, CLIENTS);
    for (int i = 0; i < CLIENTS; i++)
        CHECK(pthread_create(&threads[i], NULL, start_together, clients[i]) == 0);
    for (int i = 0; i < CLIENTS; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    if (!wants(argc, argv, "fibers") && !wants(argc, argv, "threads"))
        return usage("fibers threads");
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    pid_t server = start_server();
    static redisContext *clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        CHECK(!(clients[i] = redisConnectUnix(path))->err);

    long bytes = resident_bytes(), cpu = clock(), start = now_ns();
    (wants(argc, argv, "fibers") ? run_fibers : run_threads)(clients);
    report_ns("request", start, (long)CLIENTS * REQUESTS);
    report("request_cpu", (clock() - cpu) * 1000, (long)CLIENTS * REQUESTS, "ns");
    report("client", peak_bytes - bytes, CLIENTS, "bytes");

    kill(server, SIGKILL);
    waitpid(server, NULL, 0);
    unlink(path);
    rmdir(folder);
}
