/* address.h: HOST:PORT as people write it, and the sockets that listen there. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#define HTTP_HOST_MAX 256
#define HTTP_ADDRESS_TEXT_MAX (HTTP_HOST_MAX + 8)
/* A name may stand for several addresses, as localhost does for one of each family. */
#define HTTP_LISTENER_SOCKETS_MAX 8

typedef struct {
    char host[HTTP_HOST_MAX]; /* A name or an IP address, without brackets. */
    uint16_t port;            /* 0 lets the system pick. */
} http_address;

/* Parses "127.0.0.1:80", "[::1]:80", "localhost:80", or ":80" for every IPv4 interface. */
bool http_address_parse(slice text, http_address *address, error *err);
/* Writes the address as http_address_parse reads it, and returns `text`. */
const char *http_address_format(char text[static HTTP_ADDRESS_TEXT_MAX], const http_address *address);
/* Resolves the host, which may block, and says whether every address that it has is this machine's loopback. */
bool http_address_is_loopback(const http_address *address, bool *loopback, error *err);

/* Returns whether a Host header, with or without its port, means loopback whatever DNS says. */
bool http_host_is_loopback(slice host);

typedef struct {
    http_address address; /* With the port that was bound. */
    int sockets[HTTP_LISTENER_SOCKETS_MAX];
    size_t socket_count;
} http_listener;

/* Binds and listens. From here on clients can connect, and they wait until http_server_accept takes over the sockets.
 * Fails with ERR_BUSY if the port is in use. */
bool http_listener_open(const http_address *address, http_listener *listener, error *err);
/* Closes the sockets. It does nothing to a listener that is zeroed, is closed, or has been taken over by a server. */
void http_listener_close(http_listener *listener);
