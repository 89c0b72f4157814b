/* service_names.h: tells apart services that have one name in several namespaces.
 *
 * A query groups rows by their service's id, which holds both. Its answer shows a service by its name alone, unless it
 * has another of that name; then both are NAMESPACE/NAME. A filter understands either. docs/services.md */
#pragma once

#include "query/chart.h"
#include "query/keys.h"

/* Appends the id. That of a service without a namespace is its name. */
void service_id_write(buffer *out, const source *from);
/* Builds the condition that a row is of just the service with this id. */
const filter_node *service_id_build_filter(filter_builder *b, slice id);
slice service_id_name(slice id);
slice service_id_namespace(slice id);

/* The services of one answer. Add each place that holds an id, and then have them all replaced by names. */
typedef struct {
    query *query;
    table by_name;
    buffer places;
} service_names;

void service_names_init(service_names *names, query *q);
/* A lack of memory shows in service_names_finish. */
void service_names_add(service_names *names, slice *id);
/* For the labels of one group, which hold a keys_group_value for each of `keys`. */
void service_names_add_labels(service_names *names, const key_list *keys, chart_label *labels);
bool service_names_has(const service_names *names, slice name);
/* Replaces each id by the name to show, which lives among the query's results, and frees `names`. */
bool service_names_finish(service_names *names, error *err);
