/* project_list.h: the projects' retention, as the server last told it to the store.
 *
 * Any thread may propose a new list. It comes into force when the sealer adopts it, between two steps of maintenance,
 * so that each step goes by one list. The sealer may therefore read the list in force without the store's lock.
 * Everything else needs the lock. */
#pragma once

#include "store/native/store_lock.h"
#include "store/retention.h"
#include "store/segment/segment.h"

typedef struct project_list project_list;

/* Borrows both arguments. Returns NULL if there is no memory. */
project_list *project_list_create(const engine_config *config, const store_lock *lock);
/* The list may be NULL. */
void project_list_destroy(project_list *p);

/* Takes over a list from retention_list_copy. It leaves any earlier proposal in its place, for the caller to free. */
void project_list_propose(project_list *p, buffer *list);
/* Whether any list has been proposed yet. Until then nobody knows what to keep, so there is no maintenance. */
bool project_list_is_known(const project_list *p);
/* Puts the latest proposal into force, and returns whether there was one. Only the sealer may. */
bool project_list_adopt(project_list *p);

/* Returns the list in force, for the functions of store/retention.h. */
const buffer *project_list_in_force(const project_list *p);
/* Returns the rule in force for the segment's project and signal. */
retention_rule project_list_rule_of(const project_list *p, const segment *listed);
