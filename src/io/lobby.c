/* lobby.c: a co_io whose descriptor is an epoll set of other co_ios.
 *
 * Nobody waits on a member, so its lanes' memory holds its place in the lobby. A member is taken
 * out of the set by name, since closing it would not do that while a child process has a copy. */
#include "io/stream.h"
#include <cawait/lobby.h>
#include <cawait/timers.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

/* Under the guard of its co_io. */
struct lobby {
    struct co__links *members; /* oldest first */
    uint8_t forks;
};

static co_io *member_at(struct co__links *links) { return co__holder(links, co_io, stay.links); }

static co_io *unlist(struct lobby *self, co_io *member)
{
    co__links_remove(&self->members, &member->stay.links);
    memset((void *)member->lanes, 0, sizeof member->lanes);
    return member;
}

static co_io *let_out(co_io *lobby, co_io *member)
{
    epoll_ctl(lobby->fd, EPOLL_CTL_DEL, member->fd, NULL);
    return unlist(lobby->state, member);
}

/* A child shares its parent's set, but not the co_ios that the set points to. */
static bool is_inherited(const co_io *lobby)
{
    return ((const struct lobby *)lobby->state)->forks != co__forks;
}

static int take(co_io *lobby, co_io **member)
{
    struct epoll_event event;
    if (is_inherited(lobby))
        return -EBADF;
    int count = co__answer(epoll_wait(lobby->fd, &event, 1, 0));
    if (count <= 0)
        return count ? count : -EAGAIN;
    *member = let_out(lobby, event.data.ptr);
    return 0;
}

static int64_t refuse_read(struct co__op *op, void *buffer, size_t size)
{
    (void)op, (void)buffer, (void)size;
    return -ENOTCONN;
}

static int64_t refuse_write(struct co__op *op, const void *data, size_t size)
{
    return refuse_read(op, (void *)data, size);
}

static void close_lobby(co_io *lobby)
{
    struct lobby *self = lobby->state;
    while (self->members)
        co_close(unlist(self, member_at(self->members)));
    free(self);
}

static const struct co__kind lobby_kind = {
    .read = refuse_read, .write = refuse_write, .accept = take, .close = close_lobby};

int co_lobby_open(co_io **lobby)
{
    *lobby = NULL;
    struct lobby *self = malloc(sizeof *self);
    int error = self ? co__io_wrap(lobby, epoll_create1(EPOLL_CLOEXEC), &lobby_kind) : -ENOMEM;
    if (error) {
        free(self);
        return error;
    }
    *self = (struct lobby){.forks = co__forks};
    (*lobby)->state = self;
    return 0;
}

static int check_lobby(const co_io *lobby)
{
    if (lobby && lobby->kind != &lobby_kind)
        return -EINVAL;
    return !lobby || is_inherited(lobby) ? -EBADF : 0;
}

/* Does all that could wake a reader lie with the kernel? */
static bool is_at_rest(co_io *io)
{
    co_guard_pass pass = co_guard_enter(&io->guard);
    bool is_busy = co__io_has_ops(io) || io->holds || io->leftovers || io->has_lost_bytes ||
                   (io->kind->holds_bytes && io->kind->holds_bytes(io));
    co_guard_leave(&io->guard, pass);
    return !is_busy;
}

int co_lobby_put(co_io *lobby, co_io *io)
{
    int error = io ? check_lobby(lobby) : -EBADF;
    if (error)
        return error;
    if (io->kind == &lobby_kind)
        return -EINVAL;
    if (!is_at_rest(io))
        return -EBUSY;
    int64_t now = co_now();
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = io};
    co_guard_pass pass = co_guard_enter(&lobby->guard);
    error = co__answer(epoll_ctl(lobby->fd, EPOLL_CTL_ADD, io->fd, &event));
    if (!error) {
        io->stay.since = now;
        co__links_append(&((struct lobby *)lobby->state)->members, &io->stay.links);
    }
    co_guard_leave(&lobby->guard, pass);
    return error;
}

/* Null if there is none. Those that have something to read go to the back, as if just put in. */
static co_io *take_expired(co_io *lobby, int64_t now, int64_t age)
{
    struct lobby *self = lobby->state;
    for (co_io *first_moved = NULL; self->members; self->members = self->members->next) {
        co_io *member = member_at(self->members);
        if (member == first_moved || now - member->stay.since < age)
            break;
        if (!co__is_ready(member->fd, POLLIN))
            return let_out(lobby, member);
        member->stay.since = now;
        first_moved = first_moved ? first_moved : member;
    }
    return NULL;
}

int co_lobby_expire(co_io *lobby, co_duration age)
{
    int error = check_lobby(lobby);
    if (error)
        return error;
    int64_t now = co_now();
    for (int count = 0;; count++) {
        co_guard_pass pass = co_guard_enter(&lobby->guard);
        co_io *member = take_expired(lobby, now, age.ns);
        co_guard_leave(&lobby->guard, pass);
        if (!member)
            return count;
        co_close(member);
    }
}
