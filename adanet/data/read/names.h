/* Finds a column by the name that a user or a model has for it. */
#pragma once

#include "adanet/data/values/tally.h"

/* Whether they differ just in case and in gaps: spaces, underscores and dots. One of them may run
 * words together, but a gap before a digit counts, as q1.1 is not q11. */
bool names_are_alike(struct span a, struct span b);

/* The column of that name or, failing that, the only one whose name is alike; else -1. */
int names_find(const struct tally *names, const char *name);

/* "<table> has no column '<name>'", with the nearest name or else the first few. */
adanet_status names_fail(const struct tally *names, bool has_header, const char *table,
                         const char *name, adanet_status status, adanet_error *err);
