/* Without libcurl no client opens, so the rest is never called. */
#include <stdlib.h>

#include "base/build.h"
#include "cli/client/client.h"

bool client_open(const client_config *config, client **out, error *err) {
    (void)config, (void)out;
    return build_lacks_curl(err, "talk to a server; run this command with the full build, from any machine");
}

void client_close(client *c) { (void)c; }

bool client_call(client *c, const client_request *request, slice *reply, error *err) {
    (void)c, (void)request, (void)reply, (void)err;
    abort();
}

int client_status(const client *c) {
    (void)c;
    abort();
}

const char *client_header(const client *c, const char *name) {
    (void)c, (void)name;
    abort();
}

bool client_pause(const client *c, int64_t duration_ns, error *err) {
    (void)c, (void)duration_ns, (void)err;
    abort();
}
