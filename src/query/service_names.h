/* service_names.h: tells apart services that have one name in several namespaces.
 *
 * A query groups rows by their service's id, which holds both the name and the namespace. Its answer shows a service by
 * its name alone, unless it also has another of that name; then both are shown as NAMESPACE/NAME. A filter understands
 * either form. docs/services.md describes this for users. */
#pragma once

#include "query/chart.h"
#include "query/keys.h"

/* Appends the id of the source's service. The id of a service without a namespace is its name. */
void service_id_write(buffer *out, const source *from);
/* Builds the condition that a row is of just the service with this id. */
const filter_node *service_id_build_filter(filter_builder *b, slice id);
/* These two return a part of the id. */
slice service_id_name(slice id);
slice service_id_namespace(slice id);

/* The services of one answer. Add each place in the answer that holds an id, and then call service_names_finish. */
typedef struct {
    query *query;
    table by_name;
    buffer places;
} service_names;

void service_names_init(service_names *names, query *q);
/* `*id` must stay where it is until service_names_finish, which also reports if memory ran out here. */
void service_names_add(service_names *names, slice *id);
/* Adds the ids among the labels of one group, which hold a keys_group_value for each of `keys`. */
void service_names_add_labels(service_names *names, const key_list *keys, chart_label *labels);
/* Whether a service of this name has been added, in any namespace. */
bool service_names_has(const service_names *names, slice name);
/* Replaces each id by the name to show, which lives in the query's results, and frees `names`. If the query
 * `wants_service_ids`, it only copies the ids there. */
bool service_names_finish(service_names *names, error *err);

/* Does all of that for a table whose values each hold an id, as a slice at `id_offset`. */
bool service_names_replace_in_table(query *q, const table *rows, size_t id_offset, error *err);
