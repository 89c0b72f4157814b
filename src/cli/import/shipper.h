/* shipper.h: batches what has been read into OTLP requests, and sends those. It knows the line of each part, so that
 * what the server refuses can be reported by its place in the file. */
#pragma once

#include "cli/client/client.h"
#include "cli/client/report.h"

typedef struct {
    client *server;        /* If NULL, the requests go to standard output as OTLP/JSON. */
    bool outlasts_outages; /* If the server is away, keep trying until the client is told to stop. */
    transfer_report *report;
} shipper_config;

typedef struct shipper shipper;

bool shipper_open(const shipper_config *config, shipper **out, error *err);
/* Frees the shipper, which may be NULL. What was not flushed is lost. */
void shipper_close(shipper *s);

/* Adds a copy of one log. `resource` is a Resource message, and `item` one of ScopeLogs. A failure to add shows in the
 * next flush. */
void shipper_add_log(shipper *s, uint64_t line, slice resource, slice item);
/* Adds an export request's protobuf, and reports the rows that a server would refuse. Fails if it cannot be decoded. */
bool shipper_add_request(shipper *s, uint64_t line, signal_kind signal, slice request, error *err);

bool shipper_is_empty(const shipper *s);
/* Returns whether a batch has built up, so that it is time to flush. */
bool shipper_is_full(const shipper *s);
/* Returns once the server has stored, or for good refused, all that was added. An error says from which line on that
 * is not known. */
bool shipper_flush(shipper *s, error *err);
