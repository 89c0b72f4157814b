/* message_masker.h: a thread that masks the messages in the table `exceptions`, once their rows have been dropped.
 *
 * The rules for masking are in C. So the thread reads a partition's distinct messages, and has a mutation replace each
 * with its masked form, some thousands at a time. It goes by what is stored, so it may be cut short anywhere, and also
 * masks what an earlier release has left. Mutations may wait behind merges, which is why this is not the writer's job.
 */
#pragma once

#include "store/clickhouse/db/link.h"

typedef struct ch_message_masker ch_message_masker;

/* Starts the thread, which does nothing until it is asked to. It borrows `link`. */
bool ch_message_masker_open(ch_link *link, ch_message_masker **out, error *err);

/* Cancels the statement that is running, and waits for the thread to end. */
void ch_message_masker_close(ch_message_masker *m);

/* Asks for a pass over all nodes, and returns at once. A pass that fails is tried again a minute later. */
void ch_message_masker_request(ch_message_masker *m);

/* Whether a pass is running or has been asked for. */
bool ch_message_masker_is_busy(ch_message_masker *m);
