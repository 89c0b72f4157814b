#include "http/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

#define QUOTED_MAX 80

/* Splits HOST:PORT. Returns false if the brackets are wrong, or if an IPv6 address lacks them. `port` is left empty if
 * there is none. */
static bool split(slice text, slice *host, slice *port) {
    if (slice_starts_with(text, SLICE("["))) {
        const char *end = memchr(text.ptr, ']', text.len);
        if (!end) return false;
        *host = (slice){text.ptr + 1, (size_t)(end - text.ptr) - 1};
        text = slice_tail(text, host->len + 2);
        *port = slice_tail(text, 1);
        return text.len == 0 || text.ptr[0] == ':';
    }
    *port = text;
    return slice_next(port, ':', host) && !slice_contains(*port, SLICE(":"));
}

static bool copy_host(slice host, char text[static HTTP_HOST_MAX]) {
    if (host.len >= HTTP_HOST_MAX || slice_contains(host, SLICE("\0"))) return false;
    snprintf(text, HTTP_HOST_MAX, "%.*s", SLICE_ARGS(host));
    return true;
}

bool http_address_parse(slice text, http_address *address, error *err) {
    slice host, port;
    uint64_t number;
    if (!split(text, &host, &port) || !text_to_u64(port, &number) || number > UINT16_MAX ||
        !copy_host(host.len ? host : SLICE("0.0.0.0"), address->host)) {
        return error_fail(err, ERR_INVALID, "'%.*s' is not HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080",
                          SLICE_ARGS(slice_head(text, QUOTED_MAX)));
    }
    address->port = (uint16_t)number;
    return true;
}

const char *http_address_format(char text[static HTTP_ADDRESS_TEXT_MAX], const http_address *address) {
    snprintf(text, HTTP_ADDRESS_TEXT_MAX, strchr(address->host, ':') ? "[%s]:%u" : "%s:%u", address->host,
             address->port);
    return text;
}

static bool ipv4_is_loopback(struct in_addr ip) { return ntohl(ip.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET; }

static bool ipv6_is_loopback(const struct in6_addr *ip) {
    return IN6_IS_ADDR_LOOPBACK(ip) || (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET);
}

bool http_host_is_loopback(slice host) {
    slice name, port;
    char text[HTTP_HOST_MAX];
    if (!split(host, &name, &port) || !copy_host(name, text)) return false;
    struct in_addr ipv4;
    struct in6_addr ipv6;
    if (inet_pton(AF_INET, text, &ipv4) == 1) return ipv4_is_loopback(ipv4);
    if (inet_pton(AF_INET6, text, &ipv6) == 1) return ipv6_is_loopback(&ipv6);

    /* RFC 6761 reserves localhost and every name under it. */
    if (name.len && name.ptr[name.len - 1] == '.') name.len--;
    const char *dot = memrchr(text, '.', name.len);
    return slice_equal_nocase(dot ? slice_tail(name, (size_t)(dot - text) + 1) : name, SLICE("localhost"));
}

static bool resolve(const http_address *address, struct addrinfo **found, error *err) {
    int status = getaddrinfo(address->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, found);
    if (status != 0)
        return error_fail(err, ERR_NOT_FOUND, "cannot resolve '%s': %s", address->host, gai_strerror(status));
    return true;
}

typedef union {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
} socket_address;

static socket_address socket_address_of(const struct addrinfo *info) {
    socket_address e = {.ipv6 = {0}};
    memcpy(&e, info->ai_addr, MIN(info->ai_addrlen, sizeof e));
    return e;
}

bool http_address_is_loopback(const http_address *address, bool *loopback, error *err) {
    struct addrinfo *found;
    if (!resolve(address, &found, err)) return false;
    *loopback = true;
    for (const struct addrinfo *info = found; info; info = info->ai_next) {
        socket_address e = socket_address_of(info);
        bool is_loopback =
            info->ai_family == AF_INET ? ipv4_is_loopback(e.ipv4.sin_addr) : ipv6_is_loopback(&e.ipv6.sin6_addr);
        if (!is_loopback) *loopback = false;
    }
    freeaddrinfo(found);
    return true;
}

/* Returns 0 or an errno. */
static int add_socket(http_listener *listener, const struct addrinfo *info) {
    socket_address e = socket_address_of(info);
    in_port_t *port = info->ai_family == AF_INET ? &e.ipv4.sin_port : &e.ipv6.sin6_port;
    *port = htons(listener->address.port);
    socklen_t size = info->ai_addrlen;
    int fd = socket(info->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return errno;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 || bind(fd, &e.any, size) != 0 ||
        listen(fd, SOMAXCONN) != 0 || getsockname(fd, &e.any, &size) != 0) {
        int cause = errno;
        close(fd);
        return cause;
    }
    assert(listener->socket_count < HTTP_LISTENER_SOCKETS_MAX);
    listener->address.port = ntohs(*port);
    listener->sockets[listener->socket_count++] = fd;
    return 0;
}

/* A hosts file may list an address twice. */
static bool is_repeat(const struct addrinfo *first, const struct addrinfo *info) {
    for (; first != info; first = first->ai_next) {
        if (first->ai_addrlen == info->ai_addrlen && memcmp(first->ai_addr, info->ai_addr, info->ai_addrlen) == 0)
            return true;
    }
    return false;
}

/* Returns 0 or an errno. A name's address in a family that this machine lacks is passed over. */
static int add_sockets(http_listener *listener, const struct addrinfo *found) {
    int cause = EADDRNOTAVAIL;
    for (const struct addrinfo *info = found; info; info = info->ai_next) {
        if (listener->socket_count == HTTP_LISTENER_SOCKETS_MAX || is_repeat(found, info)) continue;
        cause = add_socket(listener, info);
        if (cause && cause != EAFNOSUPPORT && cause != EADDRNOTAVAIL) return cause;
    }
    return listener->socket_count ? 0 : cause;
}

bool http_listener_open(const http_address *address, http_listener *listener, error *err) {
    *listener = (http_listener){.address = *address};
    struct addrinfo *found;
    if (!resolve(address, &found, err)) return false;
    int cause = add_sockets(listener, found);
    freeaddrinfo(found);
    if (!cause) return true;

    http_listener_close(listener);
    char text[HTTP_ADDRESS_TEXT_MAX];
    errno = cause;
    error_set_errno(err, "cannot listen on %s", http_address_format(text, address));
    if (cause == EADDRINUSE) err->kind = ERR_BUSY;
    return false;
}

void http_listener_close(http_listener *listener) {
    while (listener->socket_count) close(listener->sockets[--listener->socket_count]);
}
