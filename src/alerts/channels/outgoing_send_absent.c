/* Without libcurl nothing is sent. Channels that another build has stored still load, and say why they fail. */
#include "alerts/channels/outgoing.h"
#include "base/build.h"

bool outgoing_can_send(error *err) { return build_lacks_curl(err, "send messages"); }

bool outgoing_send(outgoing_message *p, const cancel *stop, retry_advice *advice, error *err) {
    (void)p, (void)stop;
    *advice = (retry_advice){.refused = true};
    return outgoing_can_send(err);
}

bool outgoing_check_url(const char *url, bool for_mail, buffer *host, error *err) {
    (void)url, (void)for_mail, (void)host, (void)err;
    return true;
}
