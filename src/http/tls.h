/* tls.h: a server's certificate, and the encryption of one socket with it. It belongs to the loop's thread. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include "base/error.h"

/* The most that one TLS record holds. */
#define TLS_RECORD_BYTES (16 * KIB)

typedef struct tls_identity tls_identity;
typedef struct tls_session tls_session;

/* Reads two PEM files, which may be the same: the certificate followed by its chain, and the key. It borrows the paths,
 * and returns NULL if it fails. */
tls_identity *tls_identity_open(const char *certificate_path, const char *key_path, error *err);
/* Frees the identity, which may be NULL. Its sessions may outlive it. */
void tls_identity_close(tls_identity *identity);

/* Starts a session on a socket that does not block. If the files have changed they are read again first; while they
 * make no sense, as in the middle of a renewal, the last good pair serves. Returns NULL if there is no memory. */
tls_session *tls_open(tls_identity *identity, int fd);
/* Frees the session, which may be NULL, and leaves the socket open. */
void tls_close(tls_session *t);

/* Reads as read(2) does, into a buffer of at least TLS_RECORD_BYTES. It takes whole records only, so that whatever it
 * leaves is still in the socket, where polling finds it. A client that breaks the protocol gives EPROTO, and then `err`
 * says how. */
ssize_t tls_read(tls_session *t, struct iovec into, error *err);
/* Returns whether the last read waits for the socket to take part of the handshake. */
bool tls_read_needs_output(const tls_session *t);
/* Writes as writev(2) does. What it did not take must be offered again, though it may have moved. */
ssize_t tls_write(tls_session *t, const struct iovec *parts, size_t count);
/* Tells the client that nothing was cut off, if the socket can take that now. */
void tls_end_output(tls_session *t);
