/* The auto generator's search space: a few numbers that stand for a whole spec. They travel in the
 * spec's hparams, and so come back in its report. */
#pragma once

#include <stdbool.h>

#include "adanet/plugin.h"

/* All are doubles, so that one table reads and writes them. 0 turns a feature off. */
struct design {
    double width, depth;
    double bins, bin_units;     /* piecewise-linear embeddings of numbers */
    double spread, frequencies; /* periodic embeddings of numbers */
    double codes;               /* whole numbers as categories too */
    double max_indicated;       /* categories of more levels are embedded */
    double embedding_units;
    double dropout, input_dropout, decay;
    double sparsity; /* an L1 penalty on the inputs' gains */
    double gain_rate, bin_rate, embedding_rate;
    double rate, batch, steps;
    double averaging;
    double log_target, residual;
};

/* What the generator goes by: general properties of the table, and its budget. */
struct situation {
    const adanet_host *host;
    int iteration;
    double rows; /* that one network trains on */
    int numbers, categories, codes;
    int large_categories;
    bool is_regression, is_skewed;
    double flops, flops_left, model_bytes;
};

struct situation situation_read(const adanet_host *host);

/* `defaults`, with any values that `hparams` holds. */
struct design design_read(const adanet_host *host, const adanet_json *hparams,
                          struct design defaults);
bool design_is_same(const struct design *a, const struct design *b);

adanet_spec *design_propose(const struct situation *situation, const struct design *design,
                            const char *name);

/* A design with the name of the idea behind it. */
struct idea {
    const char *name;
    struct design design;
};

enum { MAX_IDEAS = 32 };

/* ---- portfolio.c ---- */

struct design portfolio_base(const struct situation *situation);

/* Diverse designs that suit the table, the most promising first. Returns their number. */
int portfolio_list(const struct situation *situation, struct idea ideas[MAX_IDEAS]);

/* ---- moves.c ---- */

/* Changes a design that worked, guided by its report and by how each kind of change has paid so
 * far.
 */
struct idea moves_mutate(const struct situation *situation, const adanet_json *parent);
