/* tables.h: prints results as Markdown tables that also line up in a terminal. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Prints each known table that has rows in `root`, without the columns that no row fills. */
void tables_print(const json_t *root, FILE *to);
