#include "http/tls.h"

#include <assert.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/logger.h"

/* These are the suites of TLS 1.2 that HTTP/2 allows. Those of 1.3 are all good. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"
/* The protocols for ALPN, in order of preference and each after its length. gRPC insists on h2. */
#define PROTOCOLS "\x02h2\x08http/1.1"

/* This changes when a file is written or replaced, or a link to it is pointed elsewhere. */
typedef struct {
    uint64_t inode, size, changed_seconds, changed_ns;
} file_version;

struct tls_identity {
    const char *certificate_path, *key_path;
    file_version tried[2]; /* The certificate and the key when they were last read, with or without success. */
    SSL_CTX *context;
};

/* The oldest error in OpenSSL's queue is the cause of the others. Empties the queue. */
static const char *pop_error_reason(void) {
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return reason ? reason : "no reason given";
}

/* The identity */

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *length, const unsigned char *offered,
                           unsigned offered_length, void *context) {
    (void)ssl;
    (void)context;
    int outcome = SSL_select_next_proto((unsigned char **)chosen, length, (const unsigned char *)PROTOCOLS,
                                        sizeof PROTOCOLS - 1, offered, offered_length);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

/* OpenSSL would otherwise ask at the terminal. NOLINTNEXTLINE(readability-non-const-parameter) */
static int refuse_passphrase(char *passphrase, int size, int writing, void *context) {
    (void)passphrase;
    (void)size;
    (void)writing;
    (void)context;
    return -1;
}

static bool read_files(const tls_identity *identity, SSL_CTX *context, error *err) {
    const char *certificate = identity->certificate_path, *key = identity->key_path;
    if (access(certificate, R_OK) != 0) return error_errno(err, "cannot read the certificate %s", certificate);
    if (access(key, R_OK) != 0) return error_errno(err, "cannot read the key %s", key);
    /* In this order, a key that does not match is found by the last step and not by the first. */
    if (!SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM))
        return error_fail(err, ERR_INVALID, "%s is not a PEM key without a passphrase (%s)", key, pop_error_reason());
    if (!SSL_CTX_use_certificate_chain_file(context, certificate))
        return error_fail(err, ERR_INVALID, "%s is not a usable PEM certificate (%s)", certificate, pop_error_reason());
    bool matches = SSL_CTX_check_private_key(context);
    ERR_clear_error();
    if (!matches) return error_fail(err, ERR_INVALID, "%s is not the key of the certificate %s", key, certificate);
    return true;
}

static bool load(tls_identity *identity, error *err) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context) return error_fail(err, ERR_IO, "cannot start TLS (%s)", pop_error_reason());
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, CIPHERS);
    /* HTTP has its own framing, so a client that just closes its socket cuts nothing off unnoticed. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context,
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF); /* Clients resume by ticket, which costs no memory. */
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    SSL_CTX_set_default_passwd_cb(context, refuse_passphrase);
    bool ok = read_files(identity, context, err);
    if (ok) SWAP(context, identity->context);
    SSL_CTX_free(context); /* Each session holds a reference. */
    return ok;
}

static file_version version_of(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return (file_version){0};
    return (file_version){.inode = status.st_ino,
                          .size = status.st_size,
                          .changed_seconds = status.st_ctim.tv_sec,
                          .changed_ns = status.st_ctim.tv_nsec};
}

/* Returns whether either file has changed since the last call. */
static bool files_have_changed(tls_identity *identity) {
    file_version now[] = {version_of(identity->certificate_path), version_of(identity->key_path)};
    bool changed = memcmp(now, identity->tried, sizeof now) != 0;
    memcpy(identity->tried, now, sizeof now);
    return changed;
}

/* A look at two files costs little beside a handshake, and an idle server needs no timer. */
static void reload_if_changed(tls_identity *identity) {
    error err;
    if (!files_have_changed(identity)) return;
    if (load(identity, &err)) {
        log_info("read the new certificate in %s", identity->certificate_path);
    } else {
        log_warn("%s; the earlier certificate stays in use", err.message);
    }
}

tls_identity *tls_identity_open(const char *certificate_path, const char *key_path, error *err) {
    tls_identity *identity = malloc(sizeof *identity);
    if (!identity) {
        error_set(err, ERR_BUSY, "out of memory");
        return NULL;
    }
    *identity = (tls_identity){.certificate_path = certificate_path, .key_path = key_path};
    files_have_changed(identity);
    if (load(identity, err)) return identity;
    free(identity);
    return NULL;
}

void tls_identity_close(tls_identity *identity) {
    if (identity) SSL_CTX_free(identity->context);
    free(identity);
}

/* A session, which is an SSL by another name */

static SSL *ssl_of(const tls_session *t) { return (SSL *)t; }

tls_session *tls_open(tls_identity *identity, int fd) {
    reload_if_changed(identity);
    SSL *ssl = SSL_new(identity->context);
    if (!ssl || !SSL_set_fd(ssl, fd)) {
        SSL_free(ssl);
        ERR_clear_error();
        return NULL;
    }
    SSL_set_accept_state(ssl);
    return (tls_session *)ssl;
}

void tls_close(tls_session *t) { SSL_free(ssl_of(t)); }

/* After a call that moved no bytes, returns what the system call that it stands for would, and sets errno likewise. */
static ssize_t explain_stop(SSL *ssl, error *err) {
    switch (SSL_get_error(ssl, 0)) {
    case SSL_ERROR_ZERO_RETURN: return 0;
    case SSL_ERROR_WANT_READ:
    case SSL_ERROR_WANT_WRITE: errno = EAGAIN; return -1;
    case SSL_ERROR_SSL:
        error_set(err, ERR_INVALID, "TLS failed: %s", pop_error_reason());
        errno = EPROTO;
        return -1;
    default: errno = ECONNRESET; return -1;
    }
}

ssize_t tls_read(tls_session *t, struct iovec into, error *err) {
    assert(into.iov_len >= TLS_RECORD_BYTES);
    size_t total = 0, got;
    ERR_clear_error();
    while (into.iov_len - total >= TLS_RECORD_BYTES) {
        if (SSL_read_ex(ssl_of(t), (char *)into.iov_base + total, TLS_RECORD_BYTES, &got)) {
            total += got;
            continue;
        }
        /* An end that follows data is met again by the next read. */
        ssize_t outcome = explain_stop(ssl_of(t), err);
        if (total == 0 || (outcome < 0 && errno == EPROTO)) return outcome;
        break;
    }
    return (ssize_t)total;
}

bool tls_read_needs_output(const tls_session *t) { return SSL_in_init(ssl_of(t)) && SSL_want_write(ssl_of(t)); }

ssize_t tls_write(tls_session *t, const struct iovec *parts, size_t count) {
    size_t total = 0;
    ERR_clear_error();
    for (const struct iovec *part = parts; part < parts + count; part++) {
        for (size_t at = 0, sent; at < part->iov_len; at += sent, total += sent) {
            if (SSL_write_ex(ssl_of(t), (char *)part->iov_base + at, part->iov_len - at, &sent)) continue;
            if (explain_stop(ssl_of(t), &(error){0}) == 0) errno = EPIPE;
            return total && errno == EAGAIN ? (ssize_t)total : -1;
        }
    }
    return (ssize_t)total;
}

void tls_end_output(tls_session *t) {
    if (SSL_is_init_finished(ssl_of(t))) SSL_shutdown(ssl_of(t));
    ERR_clear_error();
}
