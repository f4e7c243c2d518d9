/* Derived columns as a model: how those that a fold has chosen lie among a plan's parameters, and
 * their values. They are made on the CPU, and networks and forests read them like the table. */
#pragma once

#include "subnetworks/derived/formula.h"
#include "subnetworks/trees/forest.h"

enum gradient_source { GRADIENTS_ENSEMBLE, GRADIENTS_OWN };

/* docs/specs.md explains each. */
struct derived_settings {
    int keep, cells;
    enum gradient_source gradients;
    double budget;
};

/* Gradients are summed into sketches. Each logit has its own, unless they are more than this. Then
 * several share one, each with a random sign. */
enum { MAX_DERIVED_SKETCHES = 4 };

struct derived {
    struct derived_settings settings;
    const struct encoder *encoder;
    struct feature_list numbers, categories; /* that it may choose from */
    int width;                               /* the columns that it keeps, and its units */
    float fill;                              /* stands for a missing value */
    int sketch_count;
    size_t statistic_count;
    size_t columns_offset, statistics_offset; /* among the parameters */
};

/* With z = (the formula's value - center) * gain, the column is z / (1 + |z| / DERIVED_LIMIT),
 * rounded to a multiple of 1 / DERIVED_STEPS so that the noise of encoding parts no ties. A column
 * of FORMULA_NONE is 0. */
struct derived_column {
    struct formula formula;
    size_t first_statistic;
    float center, gain;
};

#define DERIVED_LIMIT 3.0f
#define DERIVED_STEPS 65536.0f

/* The floats that store a column. Indices are whole, and zeros are a column of FORMULA_NONE. */
enum { DERIVED_ENTRIES = 7 };

/* ADANET_ERR_DATA unless every index in finite parameters is safe to follow. */
adanet_status derived_check(const struct derived *derived, const float *parameters,
                            adanet_error *err);

struct derived_column derived_column_at(const struct derived *derived, const float *parameters,
                                        int index);
void derived_column_store(const struct derived *derived, float *parameters, int index,
                          struct derived_column column);

/* Turns values of the column's formula into the column's own, in place. */
void derived_scale(const struct derived *derived, struct derived_column column, float *values,
                   size_t count);

/* Writes `width` finite values for each row. `rows.items` picks the rows, or is NULL for the first
 * `rows.count`. */
void derived_values(const struct derived *derived, const float *parameters,
                    const struct rows *table, struct row_list rows, float *out);
