/* The end of a search: each held-out row's prediction by networks that did not train on it. */
#pragma once

#include "ensemble/model/model.h"
#include "search/progress.h"

/* Fills `bytes` with a struct out_of_fold, or leaves it empty if no row was held out. Unless
 * `outputs` is NULL, it also gets those of `table_rows` rows, NaN for one that was not held out;
 * release them whatever the result. */
adanet_status held_out_gather(const struct problem *problem, const struct leader *leader,
                              const struct model *model, struct buffer *bytes, size_t table_rows,
                              double **outputs, adanet_error *err);
