/* A forest as a model: the columns that it splits on, and how its trees lie among a plan's
 * parameters. */
#pragma once

#include <float.h>

#include "adanet/base/error.h"
#include "adanet/data/encoder.h"
#include "adanet/data/rows.h"

enum forest_method { FOREST_BOOSTING, FOREST_BAGGING };
enum tree_growth { GROWTH_SYMMETRIC, GROWTH_LEAFWISE };
enum tree_cuts { CUTS_BEST, CUTS_RANDOM };

enum { MAX_SYMMETRIC_DEPTH = 12, MAX_LEAVES = 1 << 16, MAX_TREE_BINS = 256, MAX_STATISTICS = 8 };

/* docs/specs.md explains each. */
struct forest_settings {
    enum forest_method method;
    enum tree_growth growth;
    enum tree_cuts cuts;
    int trees, depth, leaves, min_rows, bins, max_indicated;
    bool table; /* it reads the table's columns, and not only derived ones */
    double learning_rate, l2, row_share, column_share, score_noise;
};

enum forest_column_kind {
    FOREST_NUMBER,    /* an encoded number, or `fill` where it is missing */
    FOREST_LEVEL,     /* 1 if a category has this `level`, else 0 */
    FOREST_STATISTIC, /* the entry of "statistics" at `first`, plus the code times its width */
    FOREST_DERIVED,   /* one of the rows' derived columns */
};

/* Never NaN. A number that training rows lack makes two columns, with the missing values below all
 * others in the first and above them in the second, so a split needs no direction for them. */
struct forest_column {
    enum forest_column_kind kind;
    int feature; /* among the encoder's numbers or categories, or the derived columns */
    float fill;
    uint32_t level;
    size_t first;
};

#define BEYOND_NUMBERS 1e30f
#define NO_SPLIT FLT_MAX /* as a threshold */

/* The entries of a split, which sends a row right if its column is above the threshold. A symmetric
 * tree has one split for each level, which gives one bit of the leaf's index, lowest first. Only a
 * leaf-wise tree has children: a later split's index, or a leaf's index negated. */
enum { SPLIT_COLUMN, SPLIT_THRESHOLD, SPLIT_LEFT, SPLIT_RIGHT, LEAFWISE_SPLIT_WIDTH };

/* Indices are whole floats, and zeros are a valid forest of no trees. */
enum forest_tensor {
    FOREST_COUNT,      /* [1, 1]: how many of the trees are in use */
    FOREST_BIAS,       /* [1, outputs] */
    FOREST_STATISTICS, /* [levels, statistic_width]: target statistics, and last the frequency */
    FOREST_SPLITS,     /* [trees * split_count, split_width] */
    FOREST_LEAVES,     /* [trees * leaf_count, outputs] */
    FOREST_TENSOR_COUNT,
};

struct forest {
    struct forest_settings settings;
    const struct encoder *encoder;
    struct forest_column *columns; /* kind by kind */
    int column_count, outputs;
    int split_count, split_width, leaf_count; /* of one tree */
    int statistic_width;
    size_t statistic_rows;
    size_t offsets[FOREST_TENSOR_COUNT]; /* among the parameters */
};

/* Some of the encoder's numbers or categories. */
struct feature_list {
    const int *items;
    int count;
};

/* Fills in all but the offsets. `derived` counts those columns. */
adanet_status forest_shape(const struct forest_settings *settings, const struct encoder *encoder,
                           struct feature_list numbers, struct feature_list categories, int derived,
                           int outputs, struct arena *arena, struct forest *out, adanet_error *err);

static inline int forest_tree_count(const struct forest *forest, const float *parameters)
{
    return (int)parameters[forest->offsets[FOREST_COUNT]];
}

static inline bool forest_tensor_is_per_tree(enum forest_tensor tensor)
{
    return tensor == FOREST_SPLITS || tensor == FOREST_LEAVES;
}

/* Where one tree's splits and leaves start among the parameters. */
static inline size_t forest_splits_at(const struct forest *forest, int tree)
{
    return forest->offsets[FOREST_SPLITS] +
           (size_t)tree * (size_t)forest->split_count * (size_t)forest->split_width;
}

static inline size_t forest_leaves_at(const struct forest *forest, int tree)
{
    return forest->offsets[FOREST_LEAVES] +
           (size_t)tree * (size_t)forest->leaf_count * (size_t)forest->outputs;
}

/* A forest predicts its bias, plus this times the sum of the leaves of its `trees` trees. */
static inline float forest_scale(const struct forest *forest, int trees)
{
    return forest->settings.method == FOREST_BAGGING && trees > 0 ? 1 / (float)trees : 1;
}

/* Puts the first `trees` trees in use. The later ones stay as they are, and nothing reads them. */
static inline void forest_use(const struct forest *forest, float *parameters, int trees)
{
    parameters[forest->offsets[FOREST_COUNT]] = (float)trees;
}

/* ADANET_ERR_DATA unless every index in finite parameters is safe to follow. */
adanet_status forest_check(const struct forest *forest, const float *parameters, adanet_error *err);

/* Writes a column's value for each of `count` rows. */
void forest_column_values(const struct forest *forest, const float *parameters, int column,
                          const struct rows *table, const uint32_t *rows, size_t count, float *out);
