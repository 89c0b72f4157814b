/* networks.h: IP addresses, and lists of the networks that they may be in. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"
#include "base/slice.h"

#define NETWORKS_MAX 64

/* An IPv4 address is held in its IPv6 form, ::ffff:a.b.c.d. */
typedef struct in6_addr ip_address;

/* Reads an address. It may have a port after it and brackets around it, as some proxies write them. */
bool ip_address_parse(slice text, ip_address *out);
void ip_address_format(char text[static INET6_ADDRSTRLEN], const ip_address *address);

typedef struct {
    struct {
        ip_address address;
        unsigned bits;
    } items[NETWORKS_MAX];
    size_t count;
} networks;

/* Reads a list such as "127.0.0.1, 10.0.0.0/8, fd00::/8". */
bool networks_parse(slice list, networks *out, error *err);
bool networks_contain(const networks *n, const ip_address *address);
