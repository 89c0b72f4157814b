/* group_replies.h: what the routes that group spans, logs, endpoints and tasks have in common. */
#pragma once

#include "api/read_request.h"
#include "query/scan/groups.h"

#define PARAMS_OF_ORDER (PARAM_BIT(PARAM_SORT) | PARAM_BIT(PARAM_ORDER))
#define PARAMS_OF_GROUPS (PARAMS_OF_ORDER | PARAM_BIT(PARAM_BY) | PARAM_BIT(PARAM_STAT) | PARAM_BIT(PARAM_EXTRACT))
#define PARAMS_OF_GROUP_CHARTS (PARAMS_OF_GROUPS | PARAM_BIT(PARAM_REST))

/* Gives the question's order the direction of the parameter `order`, if that is there. */
bool group_replies_read_order(const read_request *r, group_question *asked, error *err);

/* Writes the member "values" of a group, with the question's first `count` statistics, and "approximate" if due. */
void group_replies_put_values(json_writer *w, const group_question *asked, size_t count, const figure *figures);

/* Charts the question's first `count` statistics, and writes the members "step", "series" and "next_cursor". */
bool group_replies_put_chart(read_request *r, const group_question *asked, size_t count, query_page *page,
                             uint64_t *rows, error *err);
