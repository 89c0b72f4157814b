/* Without libcurl nothing is sent. Channels that another build has stored still load, and say why they fail. */
#include "alerts/channels/outgoing.h"
#include "base/build.h"

bool parcel_can_send(error *err) { return build_lacks_curl(err, "send messages"); }

bool parcel_send(parcel *p, const cancel *stop, parcel_advice *advice, error *err) {
    (void)p, (void)stop;
    *advice = (parcel_advice){.refused = true};
    return parcel_can_send(err);
}

bool parcel_check_url(const char *url, bool for_mail, buffer *host, error *err) {
    (void)url, (void)for_mail, (void)host, (void)err;
    return true;
}
