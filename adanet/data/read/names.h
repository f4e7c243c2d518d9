/* Finds a column by the name that a user or a model has for it. */
#pragma once

#include "adanet/data/values/tally.h"

/* The column of that name or, failing that, the only one that differs from it just in case, spaces,
 * underscores and dots. -1 if there is none. */
int names_find(const struct tally *names, const char *name);

/* "<table> has no column '<name>'", with the nearest name or else the first few. */
adanet_status names_fail(const struct tally *names, bool has_header, const char *table,
                         const char *name, adanet_status status, adanet_error *err);
