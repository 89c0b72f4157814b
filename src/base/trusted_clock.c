#include "base/trusted_clock.h"

#include <stdlib.h>

#include "base/logger.h"
#include "base/mutex.h"
#include "base/units.h"

/* A difference this small is ignored, since the two clocks are not read at the same instant. */
#define NOISE_NS SECOND_NS
/* When the wall clock jumps ahead, the gap is believed only after it has lasted this many times its size. Believing it
 * then takes at most a tenth off any row's time. The longest wait is the default retention, by when all rows from
 * before the gap are due anyway. */
#define PATIENCE_FACTOR 10
#define PATIENCE_MAX_NS (30 * DAY_NS)
/* A jump backwards is believed after this long. That deletes nothing, and is time enough for NTP to mend a clock after
 * a boot. */
#define PATIENCE_BEHIND_NS HOUR_NS
/* How long senders may hold their rows. */
#define SENDER_DELAY_NS (5 * MINUTE_NS)
/* A smaller change of the gap is not logged, since every reboot leaves a gap of about this size. */
#define LOGGED_GAP_NS (10 * MINUTE_NS)

static int64_t patience_ns(int64_t gap_ns) {
    if (gap_ns < 0) return PATIENCE_BEHIND_NS;
    return MIN(gap_ns, PATIENCE_MAX_NS / PATIENCE_FACTOR) * PATIENCE_FACTOR;
}

static void begin_doubt(measured_time *m, int64_t gap_ns) {
    m->gap_ns = gap_ns;
    m->lasted_ns = 0;
    m->confirmed = false;
}

void measured_time_advance(measured_time *m, int64_t wall_ns, int64_t uptime_ns) {
    int64_t elapsed_ns = MAX(uptime_ns - m->uptime_ns, 0);
    m->uptime_ns = uptime_ns;
    m->time_ns += elapsed_ns;
    m->lasted_ns += elapsed_ns;

    int64_t gap_ns = wall_ns - m->time_ns;
    if (COMPARE(gap_ns, 0) != COMPARE(m->gap_ns, 0)) begin_doubt(m, gap_ns);
    if (llabs(gap_ns) < llabs(m->gap_ns)) m->gap_ns = gap_ns;
    if (m->confirmed && m->lasted_ns >= patience_ns(m->gap_ns)) {
        m->time_ns += m->gap_ns;
        begin_doubt(m, wall_ns - m->time_ns);
    }
    if (llabs(wall_ns - m->time_ns) <= NOISE_NS) {
        m->time_ns = wall_ns;
        begin_doubt(m, 0);
    }
}

void measured_time_witness(measured_time *m, int64_t wall_ns, int64_t sent_ns) {
    int64_t halfway_ns = llabs(wall_ns - m->time_ns) / 2;
    if (m->gap_ns && llabs(sent_ns - wall_ns) <= MAX(halfway_ns, SENDER_DELAY_NS)) m->confirmed = true;
}

static struct {
    mutex lock;
    bool is_set;
    measured_time measured;
    int64_t logged_gap_ns;
} process = {.lock = MUTEX_INITIALIZER};

static void log_gap(int64_t gap_ns) {
    char gap[UNITS_TEXT_MAX], patience[UNITS_TEXT_MAX];
    int64_t size_ns = llabs(gap_ns), unit_ns = MINUTE_NS;
    if (size_ns >= 2 * HOUR_NS) unit_ns = HOUR_NS;
    if (size_ns >= 2 * DAY_NS) unit_ns = DAY_NS;
    int64_t rounded_ns = (size_ns + unit_ns / 2) / unit_ns * unit_ns;
    units_format_duration(gap, rounded_ns);
    if (rounded_ns < LOGGED_GAP_NS) {
        log_info("retention goes by the machine's clock again");
    } else if (gap_ns < 0) {
        log_warn("the machine's clock has gone back by %s", gap);
    } else {
        log_warn("the machine's clock is %s ahead of the time that Pintail has measured: it was set, or the machine "
                 "was off. Retention stays that far behind until the gap has lasted %s and a sender agrees with the "
                 "clock. If it is right, \"Apply retention\" on the Status page ends the wait",
                 gap, units_format_duration(patience, patience_ns(rounded_ns)));
    }
}

/* Brings the measured time up to date and copies it to `*out`. Returns the wall time that it was compared with. */
static int64_t measure(measured_time *out) {
    mutex_lock(&process.lock);
    int64_t uptime_ns = clock_uptime_ns(), wall_ns = clock_wall_ns();
    if (!process.is_set) process.measured = (measured_time){.time_ns = wall_ns, .uptime_ns = uptime_ns};
    measured_time_advance(&process.measured, wall_ns, uptime_ns);
    *out = process.measured;
    int64_t gap_ns = wall_ns - out->time_ns;
    bool is_notable = llabs(gap_ns - process.logged_gap_ns) >= LOGGED_GAP_NS;
    if (is_notable) process.logged_gap_ns = gap_ns;
    mutex_unlock(&process.lock);
    if (is_notable) log_gap(gap_ns);
    return wall_ns;
}

void trusted_clock_set(measured_time from) {
    mutex_lock(&process.lock);
    process.measured = from;
    process.is_set = true;
    mutex_unlock(&process.lock);
}

measured_time trusted_clock_measure(void) {
    measured_time now;
    measure(&now);
    return now;
}

void trusted_clock_witness(int64_t wall_ns, int64_t sent_ns) {
    mutex_lock(&process.lock);
    measured_time_witness(&process.measured, wall_ns, sent_ns);
    mutex_unlock(&process.lock);
}

int64_t trusted_clock_ns(void) {
    measured_time now;
    int64_t wall_ns = measure(&now);
    return MIN(wall_ns, now.time_ns);
}

int64_t trusted_clock_lag_ns(void) {
    measured_time now;
    int64_t wall_ns = measure(&now);
    return MAX(wall_ns - now.time_ns, 0);
}
