/* settings.c: co_tls, which is an SSL_CTX with safe defaults. */
#include <cawait/tls.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

/* OpenSSL would otherwise stop to ask at the terminal. */
static int no_password(char *buffer, int size, int is_for_writing, void *context)
{
    (void)is_for_writing, (void)context;
    if (size > 0)
        *buffer = '\0';
    return -1;
}

/* Without renegotiation a write never has to read, so a reader and a writer cannot starve each
 * other of events. */
static SSL_CTX *new_context(const SSL_METHOD *method)
{
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        return NULL;
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_passwd_cb(context, no_password);
    return context;
}

static int hand_out(co_tls **tls, SSL_CTX *context, bool is_whole)
{
    *tls = is_whole ? (co_tls *)context : NULL;
    unsigned long first = ERR_peek_error();
    ERR_clear_error();
    if (is_whole)
        return 0;
    SSL_CTX_free(context);
    if (ERR_GET_LIB(first) == ERR_LIB_SYS && ERR_GET_REASON(first))
        return -ERR_GET_REASON(first);
    return context ? -EINVAL : -ENOMEM;
}

int co_tls_new_client(co_tls **tls, const char *trusted)
{
    SSL_CTX *context = new_context(TLS_client_method());
    if (!context)
        return hand_out(tls, NULL, false);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    return hand_out(tls, context,
                    trusted ? SSL_CTX_load_verify_locations(context, trusted, NULL)
                            : SSL_CTX_set_default_verify_paths(context));
}

/* A client that only writes and closes never reads TLS 1.3's session tickets, and its kernel then
 * resets the connection and drops what it had not sent. So none are offered. */
int co_tls_new_server(co_tls **tls, const char *chain, const char *key)
{
    SSL_CTX *context = new_context(TLS_server_method());
    return hand_out(tls, context,
                    context && chain && key && SSL_CTX_set_num_tickets(context, 0) &&
                        SSL_CTX_use_certificate_chain_file(context, chain) &&
                        SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) &&
                        SSL_CTX_check_private_key(context));
}

void co_tls_free(co_tls *tls) { SSL_CTX_free(co_tls_context(tls)); }

SSL_CTX *co_tls_context(co_tls *tls) { return (SSL_CTX *)tls; }
