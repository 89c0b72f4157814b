/* envelope.h: what a runtime puts around each line that a program printed.
 *
 * Docker and the journal use a JSON object (envelope.c). Kubernetes, Compose and syslog put text before the line
 * (envelope_text.c). Opening either gives the entry the envelope's time, level, service and attributes. */
#pragma once

#include "codec/lines/log_builder.h"

/* The journal's fields for the text, and for saying that Docker or the journal itself has cut it. */
#define JOURNAL_MESSAGE "MESSAGE"
#define JOURNAL_DOCKER_MARK "CONTAINER_PARTIAL_MESSAGE"
#define JOURNAL_OWN_MARK "_LINE_BREAK"

typedef struct {
    slice text;      /* The program's line. */
    uint64_t writer; /* A hash of the process and stream that printed it, or 0 if that is not known. */
    bool is_partial; /* The line was cut into pieces, and the writer's next one goes on from here. */
    bool is_missing; /* journalctl left the message out for its length. */
    /* The journal gives all that a service prints the priority info, so only another one says more than the line. */
    bool level_is_firm;
    /* The time before the line may be the program's own, so the line more likely starts a record than not. */
    bool has_timestamp;
} envelope;

/* False unless the entry's fields are an envelope. */
bool envelope_open_fields(log_builder *e, calendar *dates, envelope *out);
/* For fields that are no envelope around text: if they are one around an object, its members become the line's own. */
void envelope_lift_object(log_builder *e, calendar *dates);
/* A line that is in no envelope comes back as the text, without colours. */
envelope envelope_open_text(log_builder *e, calendar *dates, slice line);

/* For fields that may be a journal entry: gives its text, whether that is partial, and a writer that only the pieces of
 * one line share with it in a row. False if it has no text or names no writer. */
bool envelope_read_fragment(field_list *fields, envelope *out);
/* Whether a field says something only of a piece, and not of the line that it is joined into. */
bool envelope_is_fragment_mark(slice key);

/* Whether the fields are those of a journal entry that a container's runtime wrote. */
bool envelope_is_from_container(const field_list *fields);
