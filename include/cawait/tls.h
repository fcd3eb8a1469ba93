/* cawait/tls.h: TLS 1.2 and 1.3 on OpenSSL. Link with -lcawait-tls.
 *
 * A handshake turns a connected stream socket into a TLS stream in place: it stays the same co_io,
 * for co_read, co_write and all the rest, and co_close ends it. What cawait/io.h says holds here.
 *
 * Errors: -EKEYREJECTED if the peer's certificate is not trusted or not for that host;
 *         -ECONNABORTED if the stream stops without the peer's closing message, and so may have
 *         been cut short; -EPROTO for any other fault in the protocol. After one of these, or a
 *         handshake that fails or is cancelled, every read and write gives an error.
 *
 * Cancel: as for a plain socket. With a send buffer too small for one record, the end of what a
 *         cancelled write counted may go out only with the next read, write or shutdown. */
#ifndef CAWAIT_TLS_H
#define CAWAIT_TLS_H

#include "io.h"

CO_BEGIN_DECLS

/* Settings, for any number of connections on any threads. */
typedef struct co_tls co_tls;

/* For clients, which trust the certificates in the PEM file `trusted`, or, if that is null, the
 * system's.
 *
 * Returns: 0, an error from opening the file, or -EINVAL if it holds no certificate. */
CO_API int co_tls_new_client(co_tls **tls, const char *trusted);

/* For servers, from PEM files: the certificate followed by its chain, and its unencrypted key.
 *
 * Returns: 0, an error from opening a file, or -EINVAL if they are malformed or do not match. */
CO_API int co_tls_new_server(co_tls **tls, const char *chain, const char *key);

/* Connections that have begun their handshake go on working. Null does nothing. */
CO_API void co_tls_free(co_tls *tls);

CO_API extern const struct co__op_type co__tls_connect_type, co__tls_accept_type;

/* The client's handshake. The server's certificate must be trusted, in date, and for `host`, which
 * is a name or an IP address.
 *
 * Returns: 0; -EINVAL without a host; -ENOTSOCK unless `io` is a plain stream socket; -EBUSY if a
 *          job is reading it. */
CO__INLINE co_io_wait co_tls_connect(co_io *io, co_tls *tls, const char *host)
{
    return co__io_wait(&co__tls_connect_type, io, host, 0, tls, 0);
}

/* The server's handshake. Await it in the connection's own job, under a timeout. */
CO__INLINE co_io_wait co_tls_accept(co_io *io, co_tls *tls)
{
    return co__io_wait(&co__tls_accept_type, io, NULL, 0, tls, 0);
}

/* Why `io` has failed, in OpenSSL's words, such as "hostname mismatch"; or null. */
CO_API const char *co_tls_error(const co_io *io);

/* OpenSSL's SSL_CTX and SSL, for ALPN, client certificates and the like. Change the first only
 * before its first handshake, and use the second only while no job waits on `io`. The second is
 * null for a co_io that is not TLS. */
CO_API struct ssl_ctx_st *co_tls_context(co_tls *tls);
CO_API struct ssl_st *co_tls_session(const co_io *io);

CO_END_DECLS

#endif
