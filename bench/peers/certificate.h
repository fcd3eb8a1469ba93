/* certificate.h: throwaway keys for the TLS benchmarks and tests, so that none is kept with the
 * source. */
#ifndef CERTIFICATE_H
#define CERTIFICATE_H

#include "bench.h"
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/mman.h>

typedef struct {
    char path[32];
} identity;

static inline X509 *new_certificate(EVP_PKEY *key, const char *names, long days)
{
    const long day = 24L * 60 * 60;
    X509 *certificate = X509_new();
    X509_set_version(certificate, 2);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -9 * day);
    X509_gmtime_adj(X509_getm_notAfter(certificate), days * day);
    X509_NAME *name = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_txt(name, "O", MBSTRING_ASC, (const unsigned char *)"test", -1, -1, 0);
    X509_set_issuer_name(certificate, name);
    X509_set_pubkey(certificate, key);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, names);
    CHECK(X509_add_ext(certificate, extension, -1) && X509_sign(certificate, key, EVP_sha256()));
    X509_EXTENSION_free(extension);
    return certificate;
}

/* A PEM file that holds a new key and a self-signed certificate for `names`, such as
 * "DNS:localhost", which expires `days` from now. The file lasts as long as the process. */
static inline identity new_identity(const char *names, long days)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = new_certificate(key, names, days);
    int fd = memfd_create("identity", MFD_CLOEXEC);
    FILE *file = fdopen(dup(fd), "w");
    CHECK(file && PEM_write_X509(file, certificate) &&
          PEM_write_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL) && fclose(file) == 0);
    X509_free(certificate);
    EVP_PKEY_free(key);
    identity result;
    snprintf(result.path, sizeof result.path, "/proc/self/fd/%d", fd);
    return result;
}

/* Those that the Go peer uses. A system's configuration may put a far slower group first. */
static inline void use_benchmark_algorithms(SSL_CTX *client)
{
    CHECK(SSL_CTX_set_ciphersuites(client, "TLS_AES_128_GCM_SHA256") &&
          SSL_CTX_set1_groups_list(client, "X25519"));
}

#endif
