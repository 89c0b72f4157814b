/* declared_types.h: keeps in the catalog the types of the Prometheus metrics whose names suggest another type.
 *
 * Samples that arrive before their metadata are stored with a guessed type, so the stored rows alone cannot say what
 * they are after a restart. The types of a project are one document, so CATALOG_DOCUMENT_MAX_BYTES bounds them at about
 * 5,000 names.
 */
#pragma once

#include "catalog/catalog.h"
#include "codec/prometheus/families.h"

/* Gives `known` what was saved for every project. It logs a failure, since senders declare their types again. */
void declared_types_load(catalog *c, families *known);

/* Saves what senders have declared since the last call. It waits for the disk only if the catalog changes, and logs a
 * failure, since the samples can be stored all the same. */
void declared_types_save(catalog *c, families *known, project_id owner);
