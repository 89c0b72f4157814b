/* envelope.h: what a runtime puts around each line that a program printed.
 *
 * Docker and the journal use a JSON object (envelope.c). Kubernetes, Compose and syslog put text before the line
 * (envelope_text.c). Opening either gives the builder the envelope's time, level, service and attributes. */
#pragma once

#include "codec/lines/log_builder.h"

/* The journal's fields for the text, and for saying that Docker or the journal itself has cut it. */
#define JOURNAL_MESSAGE "MESSAGE"
#define JOURNAL_DOCKER_MARK "CONTAINER_PARTIAL_MESSAGE"
#define JOURNAL_OWN_MARK "_LINE_BREAK"

typedef struct {
    slice text;      /* The program's line. */
    uint64_t writer; /* A hash of the process and stream that printed it, or 0 if that is not known. */
    bool is_partial; /* The line was cut into fragments, and the writer's next one goes on from here. */
    bool is_missing; /* journalctl left the message out for its length. */
    /* The journal gives all that a service prints the priority info, so only another one says more than the line. */
    bool level_is_firm;
    /* The time before the line may be the program's own, so the line more likely starts a record than not. */
    bool has_timestamp;
} envelope;

/* Opens the envelope that the builder's fields are. Returns false if they are none. */
bool envelope_open_fields(log_builder *b, calendar *dates, envelope *out);
/* If the builder's fields are an envelope around an object, makes that object's members the line's own. Call it when
 * envelope_open_fields has found no envelope around text. */
void envelope_lift_object(log_builder *b, calendar *dates);
/* Opens the envelopes of text around a line. A line that is in no envelope comes back as the text, without colours. */
envelope envelope_open_text(log_builder *b, calendar *dates, slice line);

/* Reads fields that may be a journal entry. It gives the text, whether that is partial, and a writer that only the
 * fragments of one line share with it in a row. Returns false if it has no text or names no writer. */
bool envelope_read_fragment(field_list *fields, envelope *out);
/* Returns whether a field says something only of a fragment, and not of the line that it is joined into. */
bool envelope_is_fragment_mark(slice key);

/* Returns whether the fields are those of a journal entry that a container's runtime wrote. */
bool envelope_is_from_container(const field_list *fields);
