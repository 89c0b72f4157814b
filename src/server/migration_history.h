/* migration_history.h: the routes by which hourly summaries leave one server and reach another. */
#pragma once

#include "api/route.h"

/* A page that a server gives is about 4 MiB, unless it cannot be divided further. */
#define HISTORY_PAGE_MAX_BYTES (64 * MIB)

/* Lists the days of a range that have history, with the number of rows in each. */
bool migration_list_days(route_call *call, error *err);
/* Answers with one page of history. */
bool migration_get_history(route_call *call, error *err);
/* Stores the part of a page of history that this server lacks. */
bool migration_post_history(route_call *call, error *err);
