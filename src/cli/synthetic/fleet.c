#include "cli/synthetic/fleet.h"

#include <math.h>

#include "base/text.h"
#include "cli/synthetic/writer.h"

const char *const FLEET_SERVICE_NAMES[FLEET_SERVICES] = {
    [FLEET_GATEWAY] = "gateway",   [FLEET_ACCOUNTS] = "accounts", [FLEET_CATALOG] = "catalog",
    [FLEET_CART] = "cart",         [FLEET_CHECKOUT] = "checkout", [FLEET_PAYMENTS] = "payments",
    [FLEET_SHIPPING] = "shipping", [FLEET_SEARCH] = "search",     [FLEET_REVIEWS] = "reviews",
    [FLEET_NOTIFIER] = "notifier",
};

void fleet_put_id(uint64_t id, buffer *out) { text_put_hex(out, slice_head(SLICE_OF_OBJECT(id), 6)); }

static void put_address(rng *r, buffer *out) {
    buffer_append(out, SLICE("10.0."));
    synth_put_number(rng_below(r, 64), out);
    buffer_byte(out, '.');
    synth_put_number(1 + rng_below(r, 254), out);
}

void fleet_put_template(const char *text, uint64_t detail, buffer *out) {
    rng r = {detail};
    for (const char *hole = strchr(text, '{'); hole; hole = strchr(text, '{')) {
        buffer_write(out, text, (size_t)(hole - text));
        if (hole[1] == 'n') {
            synth_put_number(rng_below(&r, 2000), out);
        } else if (hole[2] == 'p') {
            put_address(&r, out);
        } else {
            fleet_put_id(fleet_id(detail), out);
        }
        text = strchr(hole, '}') + 1;
    }
    buffer_text(out, text);
}

void fleet_put_frames(uint64_t seed, int count, buffer *out) {
    static const char *const FRAMES[] = {
        "com.shop.store.Repository.load(Repository.java:",
        "com.shop.core.UnitOfWork.commit(UnitOfWork.java:",
        "com.shop.core.Retry.call(Retry.java:",
        "com.shop.web.Controller.handle(Controller.java:",
        "com.shop.web.AuthFilter.doFilter(AuthFilter.java:",
        "org.eclipse.jetty.server.Server.handle(Server.java:",
        "java.base/java.lang.Thread.run(Thread.java:",
    };
    rng r = {seed};
    for (int frame = 0; frame < count; frame++) {
        buffer_text(out, "\n\tat ");
        buffer_text(out, FRAMES[rng_below(&r, COUNT(FRAMES))]);
        synth_put_number(20 + rng_below(&r, 400), out);
        buffer_byte(out, ')');
    }
}

/* The sum of four uniform numbers is close enough to normal, and has no absurd tail. */
int64_t fleet_log_normal(rng *r, double median, double spread) {
    uint64_t bits = rng_next(r);
    uint64_t sum = (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48);
    double normal = ((double)sum / 0x10000 - 2) * sqrt(3);
    return (int64_t)(median * exp(spread * normal));
}
