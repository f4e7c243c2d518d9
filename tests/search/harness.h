/* Small made-up tables, searches on them, and questions to their databases. */
#pragma once

#include <stdint.h>

#include "adanet/base/json.h"

/* A CSV file of the columns a, b (numbers), colour, group, day and y, written once per kind. */
enum toy {
    TOY_BINARY,     /* y is whether a and b differ in sign, with some noise */
    TOY_CLASSES,    /* three classes */
    TOY_REGRESSION, /* positive and skewed */
    TOY_NOISE,      /* two classes that nothing predicts */
};
const char *toy_file(enum toy toy, int rows, uint64_t seed);

/* Config keys, for quoted(): a pool of a linear model and a small network, briefly trained. */
#define SMALL_POOL                                                                           \
    "'generator': {'name': 'pool', 'candidates': [{'name': 'linear'},"                       \
    " {'name': 'dnn', 'hidden_units': [16]}]}, 'batch_size': 32, 'max_iteration_steps': 60," \
    " 'optimizer': {'learning_rate': 0.05}"

struct attempt {
    const char *run;  /* a name in the scratch folder */
    const char *data; /* by default 300 rows of TOY_BINARY */
    const char *valid, *test, *replay;
    const struct adanet_generator *generator;
    const adanet_observer *observer;
    bool resumes; /* otherwise it overwrites */
};

/* `keys` are the config's, with ' for "; the target is y.
 * The summary lasts until the next search. */
adanet_status try_search(struct attempt attempt, const char *keys, ...) PRINTF_LIKE(2, 3);
const cJSON *last_summary(void);
double summary_number(const char *key);
double summary_score(const char *section, const char *metric);
const char *stop_reason(void);

/* The first column of the first row. NULL is NaN. */
double query_number(const char *run, const char *sql, ...) PRINTF_LIKE(2, 3);
const char *query_text(const char *run, const char *sql, ...) PRINTF_LIKE(2, 3);

const char *model_file(const char *run);
uint64_t model_hash(const char *run);

/* What the run's model file scores on a table. */
double model_score(const char *run, const char *data, const char *metric);
