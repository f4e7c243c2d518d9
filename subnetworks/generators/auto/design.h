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
    CODES,         /* whole numbers count as categories too */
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
    STEPS,
    LOG_TARGET,
    RESIDUAL,
    STRAIGHT, /* numbers with a trend reach the logits only in a straight line */
    SCREENED, /* it reads at most this many columns, which each fold picks */
    DERIVED,  /* and this many formulas of pairs of columns */
    GENE_COUNT
};

/* The usual values of the last two, where they are on. */
enum { SCREENED_COLUMNS = 48, DERIVED_COLUMNS = 16 };

struct design {
    double genes[GENE_COUNT];
};

/* A design with the name of the idea behind it. */
struct idea {
    const char *name;
    struct design design;
};

/* What the generator goes by: general properties of the table, and its budget. */
struct situation {
    const adanet_host *host;
    double rows; /* that one network trains on */
    double folds;
    int numbers, categories, codes, logits;
    const char **trends; /* the columns that a target follows in a straight line */
    int trend_count;
    bool has_only_trends;
    bool has_pairs; /* of columns to derive others from */
    bool is_wide;   /* its columns may hide a signal that few of them hold */
    bool stops_early;
    bool is_frequency_table;
    bool is_regression;
    bool is_skewed; /* a regression with a long upper tail */
    double flops, flops_left, model_bytes;
};

struct situation situation_read(const adanet_host *host);

/* `defaults`, with any values that `hparams` holds. */
struct design design_read(const adanet_host *host, const adanet_json *hparams,
                          struct design defaults);

/* Brings each gene within its range, and rounds it. */
void design_tidy(struct design *design);

/* Adds a derived layer to the spec's inputs. */
void design_add_derived(const struct situation *situation, adanet_spec *spec, double keep,
                        double units);

adanet_spec *design_propose(const struct situation *situation, const struct design *design,
                            const char *name);
