/* Designs that make different mistakes, in the order in which they are tried. They were chosen with
 * bench/portfolio/run.py. */
#pragma once

#include "subnetworks/generators/auto/design.h"

enum { MAX_IDEAS = 32 };

/* Trees learn more classes than this slowly. */
#define FEW_LOGITS 5.0

struct portfolio {
    struct idea ideas[MAX_IDEAS];
    int count;
    int first_count; /* those of the first iteration */
};

/* A plain network that suits the table's size. */
struct design portfolio_base(const struct situation *situation);

/* The design in `hparams`, which may be NULL, with plain values for the genes that it lacks. */
struct design portfolio_complete(const struct situation *situation, const adanet_json *hparams);

/* The designs that suit the table. */
struct portfolio portfolio_choose(const struct situation *situation, bool with_trees);
