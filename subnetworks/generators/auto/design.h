/* The auto generator's search space: a few numbers that stand for a whole spec. They travel in the
 * spec's hparams, and so come back in its report. */
#pragma once

#include <stdbool.h>

#include "adanet/plugin.h"

/* 0 turns a feature off. */
enum gene {
    WIDTH,
    DEPTH,
    BINS,          /* of piecewise-linear embeddings of numbers */
    SPREAD,        /* of the frequencies of periodic ones */
    NUMBER_UNITS,  /* the width of either */
    MAX_INDICATED, /* categories of more levels are embedded */
    EMBEDDING_UNITS,
    DROPOUT,
    INPUT_DROPOUT,
    DECAY,
    SPARSITY, /* an L1 penalty on a learned gain per input */
    FLATNESS, /* one on the bins' slopes, which leaves a few steps and plateaus */
    RATE,
    BIN_RATE, /* this and the next multiply the rate */
    EMBEDDING_RATE,
    AVERAGING,
    BATCH,
    SELU,      /* in place of SiLU */
    STOPS,     /* early, where its first folds did best */
    BAG_UNITS, /* of the sum over text and sparse columns, which only such designs read */
    BAG_TERMS,
    BAG_DROPOUT,
    STRAIGHT, /* numbers with a trend reach the logits only in a straight line */

    /* From here to TREE_DEPTH, forests have them too. */
    STEPS,
    CODES, /* whole numbers count as categories too */
    LOG_TARGET,
    SCREENED, /* it reads at most this many columns, which each fold picks */
    DERIVED,  /* and this many formulas of pairs of columns */

    TREE_DEPTH, /* 0 for a network. For a leaf-wise tree, log2 of its leaves */
    LEAFWISE,
    RANDOM_CUTS,
    BAGGED,
    MIN_ROWS,
    TREE_BINS,
    TREE_RATE,
    L2,
    COLUMN_SHARE,
    GENE_COUNT
};

/* The usual values of SCREENED and DERIVED, where they are on. */
enum { SCREENED_COLUMNS = 48, DERIVED_COLUMNS = 16 };

struct design {
    double genes[GENE_COUNT];
};

static inline bool design_is_forest(const struct design *design)
{
    return design->genes[TREE_DEPTH] > 0;
}

/* A design with the name of the idea behind it. */
struct idea {
    const char *name;
    struct design design;
};

/* What the generator goes by: general properties of the table, and its budget. */
struct situation {
    const adanet_host *host;
    double rows; /* that one network trains on */
    double folds, independent_rows;
    double most_terms; /* that one bag knows */
    int numbers, categories, codes, bags, logits;
    const char **trends; /* the columns that a target follows in a straight line */
    int trend_count;
    const char **directed; /* the columns that are increasing or decreasing */
    int directed_count;
    bool has_only_trends, has_only_bags;
    bool has_pairs; /* of columns to derive others from */
    bool is_wide;   /* its columns may hide a signal that few of them hold */
    bool is_frequency_table;
    bool is_regression;
    bool is_skewed;   /* a regression with a long upper tail */
    bool is_thorough; /* under the preset `best` */
    double flops, flops_left, model_bytes;
    double bag_bytes_left;              /* which each proposal takes from */
    double copied_bytes;                /* of the rows, by this iteration's proposals */
    double forest_weight, forest_bytes; /* in the ensemble; the first is a share */
};

struct situation situation_read(const adanet_host *host);

/* `defaults`, with any values that `hparams` holds. */
struct design design_read(const adanet_host *host, const adanet_json *hparams,
                          struct design defaults);

/* Brings each gene within its range, and rounds it. */
void design_tidy(struct design *design);

/* Starts a spec with all that networks and forests have in common, a derived layer included. */
adanet_spec *design_propose(const struct situation *situation, const struct idea *idea,
                            const char *name);
