/* Without libcurl there is no engine that servers can share, so --primary is refused before it comes to this. */
#include <stdlib.h>

#include "server/cluster/link.h"

primary_link *link_create(const char *url, const char *secret) {
    (void)url, (void)secret;
    abort();
}

void link_destroy(primary_link *l) { (void)l; }
void link_wake(primary_link *l) { (void)l; }

bool link_call(primary_link *l, const link_request *request, link_reply *reply, error *err) {
    (void)l, (void)request, (void)reply, (void)err;
    abort();
}

const char *link_reply_header(const primary_link *l, const char *name) {
    (void)l, (void)name;
    abort();
}
