/* stream.c: a TLS connection as a kind of co_io.
 *
 * OpenSSL wants a write that would block to be repeated with the same bytes, which a cancelled wait
 * cannot promise. So its writes never block: records are made only when the socket is known to have
 * room, and whatever the socket then does not take is held here until it does.
 *
 * Once established, it receives through the loop, as a plain socket does, and OpenSSL reads from
 * the block that has arrived. */
#include "io/stream.h"
#include <cawait/tls.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/socket.h>

enum { RECORD = SSL3_RT_MAX_PLAIN_LENGTH, BULK_INTAKE = 4 * RECORD };

/* What shares one send. Four records would just overflow the kernel's largest packet. */
enum { BATCH = 2 * RECORD };

/* More than TLS adds to a batch, and than the kernel charges a socket for one small send. */
enum { OVERHEAD = 1024 };

/* Under the guard of its co_io. */
struct session {
    SSL *ssl;
    int fd;
    char *held;
    size_t held_size, held_capacity;
    size_t room; /* the socket takes at least this much more */
    char *block;
    size_t block_start, block_end;
    int error; /* for good, in both directions */
    int send_error, receive_error;
    const char *complaint;
    bool is_established;
    bool is_closing;
    uint8_t forks; /* co__forks when it last moved bytes */
};

static struct session *session_of(const struct co__op *op) { return op->call->io->state; }

/* The socket, as OpenSSL sees it */

/* Gives how many bytes are dealt with. After an error that is all of them. */
static size_t send_some(struct session *self, const char *data, size_t size)
{
    self->forks = co__forks;
    ssize_t count = self->send_error ? 0 : co__send(self->fd, data, size);
    if (count < 0 && errno != EAGAIN)
        self->send_error = -errno;
    if (self->send_error)
        return size;
    return count > 0 ? (size_t)count : 0;
}

/* True once nothing is held. */
static bool send_held(struct session *self)
{
    if (!self->held)
        return true;
    size_t count = send_some(self, self->held, self->held_size);
    self->held_size -= count;
    memmove(self->held, self->held + count, self->held_size);
    if (!self->held_size) {
        free(self->held);
        self->held = NULL;
        self->held_capacity = 0;
    }
    return !self->held;
}

static bool make_room_to_hold(struct session *self, size_t size)
{
    if (self->held && size <= self->held_capacity - self->held_size)
        return true;
    char *held = realloc(self->held, self->held_size + size);
    if (!held)
        return false;
    self->held = held;
    self->held_capacity = self->held_size + size;
    return true;
}

static int write_socket(BIO *bio, const char *data, int size)
{
    struct session *self = BIO_get_data(bio);
    size_t sent = self->held ? 0 : send_some(self, data, (size_t)size), rest = (size_t)size - sent;
    self->room -= co__at_most((size_t)size + (self->held ? 0 : OVERHEAD), self->room);
    if (rest && make_room_to_hold(self, rest)) {
        memcpy(self->held + self->held_size, data + sent, rest);
        self->held_size += rest;
    } else if (rest) {
        self->send_error = -ENOMEM;
    }
    return size;
}

static void take_in(co_io *io, char *block, int count)
{
    struct session *self = io->state;
    self->forks = co__forks;
    if (count <= 0) {
        self->receive_error = count ? count : -ECONNABORTED;
        return;
    }
    self->block = block;
    self->block_start = 0;
    self->block_end = (size_t)count;
}

static int read_block(struct session *self, char *buffer, size_t size)
{
    size_t count = co__at_most(size, self->block_end - self->block_start);
    memcpy(buffer, self->block + self->block_start, count);
    self->block_start += count;
    if (self->block_start == self->block_end) {
        free(self->block);
        self->block = NULL;
    }
    return (int)count;
}

static int read_socket(BIO *bio, char *buffer, int size)
{
    struct session *self = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    if (self->block)
        return read_block(self, buffer, (size_t)size);
    if (self->receive_error)
        return -1;
    /* A session that holds bytes back has to wait for both directions, so it receives itself. */
    bool receives = self->held || self->is_closing || !self->is_established;
    ssize_t count = receives ? recv(self->fd, buffer, (size_t)size, MSG_DONTWAIT) : -1;
    if (count < 0 && (!receives || errno == EAGAIN))
        BIO_set_retry_read(bio);
    else if (count <= 0)
        self->receive_error = count ? -errno : -ECONNABORTED;
    return (int)count;
}

static long control_socket(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO *new_socket_bio(struct session *self)
{
    static co_guard guard;
    static BIO_METHOD *method;
    co_guard_pass pass = co_guard_enter(&guard);
    if (!method && (method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "cawait socket"))) {
        BIO_meth_set_write(method, write_socket);
        BIO_meth_set_read(method, read_socket);
        BIO_meth_set_ctrl(method, control_socket);
    }
    BIO *bio = method ? BIO_new(method) : NULL;
    co_guard_leave(&guard, pass);
    if (bio)
        BIO_set_data(bio, self);
    return bio;
}

/* Steps */

/* SSL_get_error would take another library's old error for ours. */
static void clear_errors(void)
{
    if (ERR_peek_error())
        ERR_clear_error();
}

/* A cipher takes far longer over a large piece than a system call does, so the job gives way
 * sooner. */
static void charge(int count)
{
    enum { BYTES_PER_COST = 256 };
    if (count > 0 && co__thread.budget > 0)
        co__thread.budget -= count / BYTES_PER_COST;
}

static int fail(struct session *self)
{
    unsigned long code = ERR_peek_error();
    ERR_clear_error();
    if (ERR_GET_LIB(code) == ERR_LIB_SSL &&
        ERR_GET_REASON(code) == SSL_R_CERTIFICATE_VERIFY_FAILED) {
        self->complaint = X509_verify_cert_error_string(SSL_get_verify_result(self->ssl));
        return self->error = -EKEYREJECTED;
    }
    self->complaint = self->receive_error == -ECONNABORTED ? "the stream was cut short"
                                                           : ERR_reason_error_string(code);
    if (self->receive_error)
        return self->error = self->receive_error;
    return self->error = ERR_GET_REASON(code) == ERR_R_MALLOC_FAILURE ? -ENOMEM : -EPROTO;
}

/* For a read or a handshake that has returned `result` and got nowhere. */
static int64_t wait_or_fail(struct co__op *op, int result)
{
    struct session *self = session_of(op);
    switch (SSL_get_error(self->ssl, result)) {
    case SSL_ERROR_WANT_READ: return co__ask_ready(op, send_held(self) ? POLLIN : POLLIN | POLLOUT);
    case SSL_ERROR_ZERO_RETURN: return self->is_established ? 0 : (self->error = -ECONNABORTED);
    default: return fail(self);
    }
}

static int check_usable(const struct session *self)
{
    if (self->error)
        return self->error == -ECANCELED ? -ENOTCONN : self->error;
    return self->is_established ? 0 : -ENOTCONN;
}

/* Has anything arrived that a read has yet to look at? */
static bool has_input(const struct session *self)
{
    return self->block || self->receive_error || SSL_has_pending(self->ssl) ||
           SSL_get_shutdown(self->ssl) & SSL_RECEIVED_SHUTDOWN;
}

static int64_t read_record(struct co__op *op, char *buffer, size_t size)
{
    struct session *self = session_of(op);
    int count;
    do /* a program may have turned off SSL_MODE_AUTO_RETRY */
        count = SSL_read(self->ssl, buffer, (int)size);
    while (count <= 0 && self->block && SSL_get_error(self->ssl, count) == SSL_ERROR_WANT_READ);
    charge(count);
    return count > 0 ? count : wait_or_fail(op, count);
}

/* An error or the end comes again on the next call, so what was read before it is given first. */
static int64_t read_tls(struct co__op *op, void *buffer, size_t size)
{
    struct session *self = session_of(op);
    int64_t count = check_usable(self);
    if (count)
        return count;
    count = CO__ASKED;
    size_t total = 0;
    if (self->held || has_input(self)) {
        clear_errors();
        do
            count = read_record(op, (char *)buffer + total, size - total);
        while (count > 0 && (total += (size_t)count) < size && self->block);
    }
    if (total) {
        op->asked = CO__NOTHING;
        return (int64_t)total;
    }
    if (count != CO__ASKED || self->held)
        return count;
    return co__ask_intake(op, (size > RECORD ? BULK_INTAKE : RECORD) + OVERHEAD);
}

static int64_t flush_tls(struct co__op *op)
{
    return send_held(session_of(op)) ? session_of(op)->send_error : co__ask_ready(op, POLLOUT);
}

/* A socket that polls as writable has at least a third of its send buffer free. */
static bool find_room(struct session *self, size_t size)
{
    if (self->room >= size + OVERHEAD)
        return true;
    if (!co__is_ready(self->fd, POLLOUT))
        return false;
    int buffer_size = 0;
    getsockopt(self->fd, SOL_SOCKET, SO_SNDBUF, &buffer_size, &(socklen_t){sizeof buffer_size});
    self->room = (size_t)buffer_size / 4;
    return true;
}

/* Gives how much to write now. Records gather behind `held`, so that starts a batch. */
static size_t begin_batch(struct session *self, size_t size)
{
    size = co__at_most(size, self->room / RECORD * RECORD);
    return size > RECORD && make_room_to_hold(self, size + OVERHEAD) ? size : RECORD;
}

static int64_t write_tls(struct co__op *op, const void *data, size_t size)
{
    struct session *self = session_of(op);
    int64_t error = check_usable(self);
    if (error || (error = flush_tls(op)))
        return error;
    if (SSL_get_shutdown(self->ssl) & SSL_SENT_SHUTDOWN)
        return -EPIPE;
    size = co__at_most(size, BATCH);
    if (!find_room(self, size))
        return co__ask_ready(op, POLLOUT);
    clear_errors();
    int count = SSL_write(self->ssl, data, (int)co__at_most(size, begin_batch(self, size)));
    send_held(self);
    charge(count);
    if (count <= 0)
        return fail(self);
    return self->send_error ? self->send_error : count;
}

/* Small pieces share a record. */
static int64_t writev_tls(struct co__op *op, const struct iovec *pieces, size_t count)
{
    if (pieces->iov_len >= RECORD)
        return write_tls(op, pieces->iov_base, pieces->iov_len);
    char record[RECORD];
    size_t size = co__join_pieces(record, sizeof record, pieces, count);
    return size ? write_tls(op, record, size) : 0;
}

static void say_goodbye(struct session *self)
{
    if (!(SSL_get_shutdown(self->ssl) & SSL_SENT_SHUTDOWN))
        SSL_shutdown(self->ssl);
    ERR_clear_error();
}

static int64_t shut_down_tls(struct co__op *op)
{
    int64_t error = check_usable(session_of(op));
    if (error)
        return error;
    say_goodbye(session_of(op));
    error = flush_tls(op);
    return error ? error : co__socket_kind.shutdown(op);
}

/* Peeking takes in any session tickets, which would make the kernel reset the connection if they
 * were left unread. */
static void end_session(struct session *self)
{
    if (!check_usable(self)) {
        say_goodbye(self);
        self->is_closing = true;
        SSL_peek(self->ssl, &(char){0}, 1);
        ERR_clear_error();
    }
    send_held(self);
}

/* Until the child of a fork uses a session, that is still its parent's. */
static void close_tls(co_io *io)
{
    struct session *self = io->state;
    if (self->forks == co__forks)
        end_session(self);
    SSL_free(self->ssl);
    free(self->held);
    free(self->block);
    free(self);
}

static bool holds_bytes(const co_io *io)
{
    const struct session *self = io->state;
    return self->held || (self->ssl && has_input(self));
}

static const struct co__kind tls_kind = {.read = read_tls,
                                         .write = write_tls,
                                         .writev = writev_tls,
                                         .flush = flush_tls,
                                         .take_in = take_in,
                                         .holds_bytes = holds_bytes,
                                         .shutdown = shut_down_tls,
                                         .close = close_tls};

/* Handshakes */

static bool expect_host(SSL *ssl, const char *host)
{
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host))
        return true;
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return SSL_set1_host(ssl, host) && SSL_set_tlsext_host_name(ssl, host);
}

/* To OpenSSL, an empty host means any, and one that starts with a dot any below it. */
static bool is_host(const char *host)
{
    return host && *host && *host != '.' && strlen(host) <= TLSEXT_MAXLEN_host_name;
}

static int set_up(struct session *self, const struct co__io_call *call, bool is_client)
{
    if (!call->other || (is_client && !is_host(call->data)))
        return -EINVAL;
    self->ssl = SSL_new(co_tls_context(call->other));
    BIO *bio = self->ssl ? new_socket_bio(self) : NULL;
    if (!bio)
        return -ENOMEM;
    SSL_set_bio(self->ssl, bio, bio);
    if (!is_client) {
        SSL_set_accept_state(self->ssl);
        return 0;
    }
    /* A server's settings verify nobody, so they must not be used to connect. */
    if (SSL_is_server(self->ssl))
        return -EINVAL;
    SSL_set_connect_state(self->ssl);
    return expect_host(self->ssl, call->data) ? 0 : -ENOMEM;
}

/* The co_io stops being plain even if this fails, so that no secret is written in the clear. */
static int begin(const struct co__io_call *call, bool is_client)
{
    co_io *io = call->io;
    if (io->kind != &co__socket_kind)
        return -ENOTSOCK;
    if (io->lanes[CO__READING] || io->leftovers)
        return -EBUSY;
    struct session *self = calloc(1, sizeof *self);
    if (!self)
        return -ENOMEM;
    self->fd = io->fd;
    io->kind = &tls_kind;
    io->state = self;
    self->error = set_up(self, call, is_client);
    ERR_clear_error();
    return self->error;
}

static int64_t shake_hands(struct co__op *op, int answer, bool is_client)
{
    if (answer < 0)
        return op->asked ? (session_of(op)->error = answer) : answer;
    int64_t error = op->asked ? 0 : begin(op->call, is_client);
    if (error)
        return error;
    struct session *self = session_of(op);
    clear_errors();
    int result = SSL_do_handshake(self->ssl);
    if (result != 1)
        return wait_or_fail(op, result);
    error = flush_tls(op);
    self->is_established = error != CO__ASKED;
    return error == CO__ASKED ? error : 0;
}

static int64_t step_connect(struct co__op *op, int answer) { return shake_hands(op, answer, true); }
static int64_t step_accept(struct co__op *op, int answer) { return shake_hands(op, answer, false); }

const struct co__op_type co__tls_connect_type = {.name = "co_tls_connect",
                                                 .lane = CO__WRITING,
                                                 .size = sizeof(struct co__op),
                                                 .step = step_connect};
const struct co__op_type co__tls_accept_type = {.name = "co_tls_accept",
                                                .lane = CO__WRITING,
                                                .size = sizeof(struct co__op),
                                                .step = step_accept};

const char *co_tls_error(const co_io *io)
{
    return io && io->kind == &tls_kind ? ((const struct session *)io->state)->complaint : NULL;
}

SSL *co_tls_session(const co_io *io)
{
    return io && io->kind == &tls_kind ? ((const struct session *)io->state)->ssl : NULL;
}
