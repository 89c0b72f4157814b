#include "accounts/networks.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "base/text.h"

#define IPV4_OFFSET 12

static bool parse_bare(slice text, ip_address *out, unsigned *width_bits) {
    char copy[INET6_ADDRSTRLEN];
    if (text.len >= sizeof copy) return false;
    snprintf(copy, sizeof copy, "%.*s", SLICE_ARGS(text));
    *out = (ip_address){.s6_addr = {[IPV4_OFFSET - 2] = 0xFF, 0xFF}};
    if (inet_pton(AF_INET, copy, out->s6_addr + IPV4_OFFSET) == 1) {
        *width_bits = 32;
        return true;
    }
    *width_bits = 128;
    return inet_pton(AF_INET6, copy, out) == 1;
}

bool ip_address_parse(slice text, ip_address *out) {
    unsigned width_bits;
    if (parse_bare(text, out, &width_bits)) return true;
    bool bracketed = text.len && text.ptr[0] == '[';
    slice rest = slice_tail(text, bracketed), host;
    return slice_next(&rest, bracketed ? ']' : ':', &host) && parse_bare(host, out, &width_bits);
}

void ip_address_format(char text[static INET6_ADDRSTRLEN], const ip_address *address) {
    if (IN6_IS_ADDR_V4MAPPED(address)) {
        inet_ntop(AF_INET, address->s6_addr + IPV4_OFFSET, text, INET6_ADDRSTRLEN);
    } else {
        inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
    }
}

static bool add_network(networks *n, slice item, error *err) {
    if (n->count == NETWORKS_MAX) return error_fail(err, ERR_LIMIT, "there may be at most %d", NETWORKS_MAX);
    size_t slash = slice_find(item, 0, SLICE("/"));
    unsigned width_bits = 0;
    bool ok = parse_bare(slice_head(item, slash), &n->items[n->count].address, &width_bits);
    uint64_t bits = width_bits;
    if (ok && slash != SLICE_NOT_FOUND) ok = text_to_u64(slice_tail(item, slash + 1), &bits);
    if (!ok || bits > width_bits)
        return error_fail(err, ERR_INVALID, "'%.*s' is not an IP address or a network, such as 127.0.0.1 or 10.0.0.0/8",
                          SLICE_ARGS(slice_head(item, 80)));
    n->items[n->count++].bits = 128 - width_bits + (unsigned)bits;
    return true;
}

bool networks_parse(slice list, networks *out, error *err) {
    out->count = 0;
    for (slice item; slice_next(&list, ',', &item);) {
        item = slice_trim(item);
        if (item.len && !add_network(out, item, err)) return false;
    }
    return true;
}

static bool share_prefix(const uint8_t *a, const uint8_t *b, unsigned bits) {
    size_t whole = bits / 8;
    return memcmp(a, b, whole) == 0 && (bits % 8 == 0 || (a[whole] ^ b[whole]) >> (8 - bits % 8) == 0);
}

bool networks_contain(const networks *n, const ip_address *address) {
    for (size_t i = 0; i < n->count; i++) {
        if (share_prefix(n->items[i].address.s6_addr, address->s6_addr, n->items[i].bits)) return true;
    }
    return false;
}
