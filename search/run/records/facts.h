/* What a run records of its search's settings and data, and whether another search is the same. */
#pragma once

#include "search/problem.h"
#include "search/run/run.h"

#define HOW_TO_START_AFRESH "use `overwrite` to start afresh, or another `run`"

/* Adds each fact to the object `facts`, under the key that the store has for it. */
adanet_status facts_gather(const struct problem *problem, cJSON *facts, adanet_error *err);

/* Refuses to go on from the `stored` facts, naming the first difference, unless they are this
 * search's. It brings their settings up to date with this release. */
adanet_status facts_check_same(const struct problem *problem, const struct run *run, cJSON *stored,
                               adanet_error *err);

/* Mixes the value's text into `hash`. */
adanet_status hash_json(const cJSON *json, uint64_t *hash, adanet_error *err);

/* Adds it as hexadecimal text. */
void add_hash(cJSON *object, const char *key, uint64_t hash);
