/* adanet-golden.json holds inputs, and what tensorflow/adanet 0.9.0 (Apache-2.0) made of them. Its
 * "about" object describes the layout. */
#pragma once

#include "adanet/base/json.h"

#define GOLDEN_TOLERANCE 1e-5

/* cmocka's group set-up and tear-down. The state is the file's JSON. */
int golden_load(void **state);
int golden_unload(void **state);

/* The numbers of a value, however deeply it nests them; none for NULL. */
struct numbers {
    double values[256];
    size_t count;
};
struct numbers numbers_of(const cJSON *value);
struct numbers numbers_from(const double *values, size_t count);

/* `got` must hold the numbers of `want`, within the tolerance. `what` names them on failure. */
void assert_golden(const char *what, const struct numbers *got, const cJSON *want);
void assert_golden_number(const char *what, double got, const cJSON *want);
