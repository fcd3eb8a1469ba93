/* Plain threads use channels, locks and futures with no translator. This is both C and C++. */
#include <cawait/sync.h>
#include <pthread.h>

typedef struct request {
    co_future(long) reply;
    long numbers[8];
} request;

static co_chan(request) requests;
static co_mutex mutex;
static long served;

static void *serve(void *unused)
{
    request next;
    while (co_wait(co_chan_recv(requests, &next)) == 0 && co_wait(co_mutex_lock(&mutex)) == 0) {
        served++;
        co_mutex_unlock(&mutex);
        co_future_set(next.reply, next.numbers[7]);
        co_future_free(next.reply);
    }
    return unused;
}

int main(void)
{
    enum { REQUESTS = 300 };
    pthread_t servers[2];
    requests = co_chan_new(request, 0);
    for (int i = 0; i < 2; i++)
        pthread_create(&servers[i], NULL, serve, NULL);
    for (long i = 0, answer = -1; i < REQUESTS; i++) {
        co_future(long) reply = co_future_new(long);
        request next = {co_future_share(reply), {0, 0, 0, 0, 0, 0, 0, i}};
        co_sync_wait cases[] = {co_after(co_forever()), co_chan_send(requests, next)};
        if (co_wait(co_select_array(NULL, cases, 2)) != 1 ||
            co_wait(co_future_get(reply, &answer)) != 0 || answer != i)
            return 1;
        co_future_free(reply);
    }
    co_chan_close(requests);
    for (int i = 0; i < 2; i++)
        pthread_join(servers[i], NULL);
    co_chan_free(requests);
    return served != REQUESTS;
}
