/* channel.h: where notices go. Each type has a file of its own, which gives a notice the form that the service
 * documents.
 */
#pragma once

#include "alerts/channels/notice.h"
#include "alerts/channels/outgoing.h"

typedef enum { CHANNEL_WEBHOOK, CHANNEL_SLACK, CHANNEL_DISCORD, CHANNEL_NTFY, CHANNEL_EMAIL } channel_type;

typedef struct {
    slice id;
    bool from_config;

    slice name;
    channel_type type;
    slice url, secret, token, password; /* The secrets. */
    slice username, from;
    word_list to;
    bool tls;
} alert_channel;

/* `before` is the channel that this one replaces, or NULL. Its secrets carry over unless they, or a new address, are
 * given: no credential goes to an address that it was not entered for. The caller sets `id` and `from_config`. */
bool channel_read(const json_t *object, const mapping_reader *r, const alert_channel *before, alert_channel *out,
                  error *err);

typedef enum { CHANNEL_FOR_ANYONE, CHANNEL_FOR_ADMIN, CHANNEL_FOR_CATALOG } channel_audience;
/* The members, without the braces. Only the catalog gets the secrets. */
void channel_write(const alert_channel *c, channel_audience audience, json_writer *w);

/* Blocks as outgoing_send does. */
bool channel_deliver(const alert_channel *c, const notice *n, int64_t now_ns, const cancel *stop, retry_advice *advice,
                     error *err);

/* What each type does. */
typedef struct {
    bool (*check)(const alert_channel *c, error *err); /* Beyond the address's form. May be NULL. */
    void (*pack)(const alert_channel *c, const notice *n, int64_t now_ns, outgoing_message *out);
    reply_rules replies;
} channel_ops;

extern const channel_ops webhook_channel, slack_channel, discord_channel, ntfy_channel, email_channel;

/* Fails unless every Standard Webhooks library reads the secret. One that is stored, or is in the config file, signs
 * even so. */
bool webhook_check_secret(slice secret, error *err);
/* Logs how to write such a secret so that they do. */
void webhook_warn_of_secret(const alert_channel *c);
