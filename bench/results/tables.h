/* tables.h: prints results as Markdown tables that also line up in a terminal. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Each table that `root` has. */
void tables_print(const json_t *root, FILE *to);
