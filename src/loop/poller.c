/* poller.c: chooses a back end, and holds what the two have in common. */
#include "loop/poller.h"
#include "loop/threads.h"
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A shared poller that slept straight after handing out this much work would be woken by the next
 * packet, and would keep taking the core from a worker that shares it. */
enum { WORTH_GIVING_WAY = 4 };

/* Less than it costs to sleep and be woken from another core. */
enum { LOOK_OUT_NS = 10000 };

static const struct co__backend *const backends[] = {
#ifdef CO_HAVE_URING
    &co__uring,
#endif
    &co__epoll,
};

static int open_backend(const struct co__backend *backend, bool is_forced, struct co__poller **out)
{
    struct co__poller *poller = calloc(1, backend->size);
    if (!poller)
        return -ENOMEM;
    poller->backend = backend;
    poller->is_forced = is_forced;
    poller->thread = &co__thread;
    poller->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int error = poller->doorbell < 0 ? -errno : backend->open(poller);
    if (error) {
        if (poller->doorbell >= 0)
            close(poller->doorbell);
        free(poller);
        return error;
    }
    *out = poller;
    return 0;
}

/* Valgrind 3.19 cannot see what a ring writes, and hangs on one that waits for another thread. */
static const char *wanted_backend(void)
{
    const char *name = getenv("CAWAIT_BACKEND"), *preloaded = getenv("LD_PRELOAD");
    if (name && *name)
        return name;
    return preloaded && strstr(preloaded, "/vgpreload_") ? co__epoll.name : NULL;
}

int co__poller_open(struct co__poller **poller)
{
    const char *wanted = wanted_backend();
    int error = -ENOSYS;
    for (size_t i = 0; error && i < sizeof backends / sizeof(void *); i++)
        if (!wanted || strcmp(wanted, backends[i]->name) == 0)
            error = open_backend(backends[i], wanted, poller);
    if (wanted && error && error != -ENOMEM && error != -EMFILE && error != -ENFILE)
        co__fatal("CAWAIT_BACKEND names no back end that works here; unset it, or try 'epoll'");
    return error;
}

/* Waits that outlive their thread still point at the poller, so then its memory has to stay. */
void co__poller_close(struct co__poller *poller)
{
    poller->backend->close(poller);
    close(poller->doorbell);
    poller->doorbell = -1;
    if (poller->pending)
        __atomic_store_n(&poller->backend, NULL, __ATOMIC_RELEASE);
    else
        free(poller);
}

void co__poller_count_down_closed(struct co__poller *poller)
{
    if (__atomic_sub_fetch(&poller->pending, 1, __ATOMIC_ACQ_REL) == 0)
        free(poller);
}

void co__poller_forget(struct co__poller *poller)
{
    poller->guard = (co_guard){0}; /* the thread inside it, if any, is gone */
    co__poller_close(poller);
}

static struct co__links *take_mail(struct co__poller *poller)
{
    co_guard_pass pass = co_guard_enter(&poller->guard);
    struct co__links *mail = co__links_take(&poller->mail);
    co_guard_leave(&poller->guard, pass);
    return mail;
}

static void deliver_mail(struct co__poller *poller)
{
    poller->rung = false;
    for (struct co__links *links; (links = take_mail(poller));) {
        struct co__mail *mail = co__holder(links, struct co__mail, links);
        mail->deliver(mail);
    }
}

/* Withdrawing a request can bring in news of others. */
static bool has_news(const struct co__poller *poller) { return poller->answered || poller->rung; }

static void set_looking(struct co__poller *poller, bool is_looking)
{
    co_guard_pass pass = co_guard_enter(&poller->guard);
    poller->rung |= poller->mail != NULL;
    __atomic_store_n(&poller->is_looking, is_looking && !poller->mail, __ATOMIC_RELAXED);
    co_guard_leave(&poller->guard, pass);
}

static void look_out_for_mail(struct co__poller *poller)
{
    poller->expects_mail = false;
    set_looking(poller, true);
    int64_t end = co__real_now() + LOOK_OUT_NS;
    while (__atomic_load_n(&poller->is_looking, __ATOMIC_RELAXED) && co__real_now() < end)
        co__relax();
    set_looking(poller, false);
}

void co__poller_poll(struct co__poller *poller, int64_t timeout_ns)
{
    if (co__unlikely(poller->expects_mail) && (timeout_ns < 0 || timeout_ns > LOOK_OUT_NS) &&
        !has_news(poller))
        look_out_for_mail(poller);
    poller->backend->wait(poller, has_news(poller) ? 0 : timeout_ns);
    unsigned count = 0;
    for (struct co__links *links; (links = co__links_take(&poller->answered)); count++) {
        struct co__request *request = co__holder(links, struct co__request, links);
        request->done(request, request->answer);
    }
    poller->last_answers = count;
    if (co__unlikely(poller->rung))
        deliver_mail(poller);
    if (co__unlikely(poller->is_shared) && count >= WORTH_GIVING_WAY)
        sched_yield();
}

void co__poller_wake(struct co__poller *poller) { eventfd_write(poller->doorbell, 1); }

/* Getting ready to be watched may answer requests, and the host may have flushed already. */
int co__poller_fd(struct co__poller *poller)
{
    int fd = poller->backend->descriptor(poller);
    co__poller_flush(poller);
    return fd;
}

void co__poller_flush(struct co__poller *poller)
{
    if (has_news(poller))
        co__poller_wake(poller);
}

int co__poller_withdraw(struct co__poller *poller, struct co__request *request)
{
    if (co__poller_is_closed(poller))
        return request->answer == CO__PENDING ? -ECANCELED : request->answer;
    if (request->answer == CO__PENDING)
        poller->backend->withdraw(poller, request);
    co__links_remove(&poller->answered, &request->links);
    return request->answer;
}

/* The doorbell is rung under the guard, because once the mail is delivered the poller may close. */
void co__poller_post(struct co__poller *poller, struct co__mail *mail)
{
    co_guard_pass pass = co_guard_enter(&poller->guard);
    if (__atomic_load_n(&poller->is_looking, __ATOMIC_RELAXED))
        __atomic_store_n(&poller->is_looking, false, __ATOMIC_RELAXED);
    else if (!poller->mail)
        co__poller_wake(poller);
    if (!mail->links.next)
        co__links_append(&poller->mail, &mail->links);
    co_guard_leave(&poller->guard, pass);
}

void co__poller_recall(struct co__poller *poller, struct co__mail *mail)
{
    co_guard_pass pass = co_guard_enter(&poller->guard);
    if (mail->links.next)
        co__links_remove(&poller->mail, &mail->links);
    co_guard_leave(&poller->guard, pass);
}

int co__request_receive_anew(struct co__request *request)
{
    void *block = malloc(request->size);
    int answer = block ? co__receive(request, block) : -ENOMEM;
    if (answer > 0)
        request->data = block;
    else
        free(block);
    return answer;
}
