/* channel.h: where notices go. Each type of channel has a file of its own, which formats a notice as that service
 * documents it. */
#pragma once

#include "alerts/channels/notice.h"
#include "alerts/channels/outgoing.h"

typedef enum { CHANNEL_WEBHOOK, CHANNEL_SLACK, CHANNEL_DISCORD, CHANNEL_NTFY, CHANNEL_EMAIL } channel_type;

typedef struct {
    slice id;
    bool from_config;

    slice name;
    channel_type type;
    slice url, secret, token, password; /* These four are secrets. */
    slice username, from;
    word_list to;
    bool tls;
} alert_channel;

/* Reads and checks a channel. `before` is the channel that it replaces, or NULL. That one's secrets carry over unless
 * they, or a new address, are given: no credential goes to an address that it was not entered for. The caller sets `id`
 * and `from_config`. */
bool channel_read(const json_t *object, const mapping_reader *r, const alert_channel *before, alert_channel *out,
                  error *err);

typedef enum { CHANNEL_FOR_ANYONE, CHANNEL_FOR_ADMIN, CHANNEL_FOR_CATALOG } channel_audience;
/* Writes the members, without the braces. Only the catalog gets the secrets. */
void channel_write(const alert_channel *c, channel_audience audience, json_writer *w);

/* Formats a notice and sends it. It blocks as outgoing_send does. */
bool channel_deliver(const alert_channel *c, const notice *n, int64_t now_ns, const cancel *stop, retry_advice *advice,
                     error *err);

/* What makes one type of channel differ from the others. */
typedef struct {
    bool (*check)(const alert_channel *c, error *err); /* Checks more than the URL's syntax. It may be NULL. */
    void (*format_message)(const alert_channel *c, const notice *n, int64_t now_ns, outgoing_message *out);
    reply_rules replies;
} channel_ops;

extern const channel_ops webhook_channel, slack_channel, discord_channel, ntfy_channel, email_channel;

/* Fails unless every Standard Webhooks library can read the secret. Only the API insists on this: a secret that is
 * already stored, or is in the config file, is used for signing even so. */
bool webhook_check_secret(slice secret, error *err);
/* If the libraries may misread the channel's secret, logs how to write it so that they do not. */
void webhook_warn_of_secret(const alert_channel *c);
