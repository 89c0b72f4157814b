#include "alerts/runtime/runtime.h"

#include "base/logger.h"

static bool load_with_defaults(alerts *a, int64_t now_ns, alert_settings **out, error *err) {
    catalog *c = a->options.catalog;
    bool added;
    if (!settings_load(&a->options.config, c, now_ns, out, err)) return false;
    if (!settings_add_defaults(*out, c, &added, err)) log_error("cannot add the default rules: %s", err->message);
    if (!added) return true;
    settings_release(*out);
    return settings_load(&a->options.config, c, now_ns, out, err);
}

bool alerts_reload(alerts *a, int64_t now_ns, error *err) {
    assert(catalog_is_locked(a->options.catalog));
    alert_settings *settings;
    if (!load_with_defaults(a, now_ns, &settings, err)) return false;
    alert_store_lock(a->store);
    alert_store_swap_settings(a->store, &settings);
    evaluator_wake(a->evaluator);
    dispatcher_wake(a->dispatcher);
    alert_store_unlock(a->store);
    settings_release(settings);
    return true;
}
