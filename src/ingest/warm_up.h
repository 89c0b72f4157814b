/* warm_up.h: after a start, reads back from the stored rows what ingest keeps only in memory: which series are active,
 * the types of Prometheus' metrics, and the latest requests, whose outer spans may still come. That is done for each
 * project when it first sends that signal. */
#pragma once

#include "base/mutex.h"
#include "base/table.h"
#include "model/signal.h"
#include "server/server.h"

typedef struct {
    mutex lock;
    pthread_cond_t finished;
    table is_done; /* A bool by project and subject, which is false while its recall runs. */
} recall_state;

typedef enum { RECALL_SERIES, RECALL_FAMILIES, RECALL_REQUESTS } recall_subject;

void recall_init(recall_state *r);
void recall_free(recall_state *r);

/* From a decode worker. A project's first calls for a subject block for at most a few seconds, and what is not read by
 * then is learnt anew. */
void recall_once(server *s, project_id owner, recall_subject subject);
