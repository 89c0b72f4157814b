/* issue_marks.h: which issues of a project someone has resolved or ignored, as the catalog keeps them. */
#pragma once

#include "catalog/catalog.h"
#include "query/issues/issues.h"

/* Loads a project's marks into the options of a query. They live in `memory`. */
bool issue_marks_load(catalog *c, project_id owner, arena *memory, issue_options *into, error *err);
/* Stores a mark. Marking an issue as open removes its mark. */
bool issue_marks_set(catalog *c, project_id owner, issue_mark mark, error *err);
