/* How good some logits are. Safe from many threads. */
#pragma once

#include <math.h>

#include "search/scoring/slices.h"

/* NaN where there is no score. */
struct score {
    double loss, penalty;
    double metric;  /* the one that the search shows */
    cJSON *metrics; /* all that apply; its holder deletes it */
    double part_losses[MAX_FOLDS];
    double slices[SLICE_COUNT]; /* only of a mixture: the judging metric, or else the loss */
};

#define NO_SCORE ((struct score){.loss = NAN, .penalty = NAN, .metric = NAN})

struct predictions predictions_of(const struct problem *problem, const struct sample *sample,
                                  const float *logits, const double *thresholds);

/* Scores a sample's logits, with no penalty. `thresholds` may be NULL. */
adanet_status score_logits(const struct problem *problem, const struct sample *sample,
                           const float *logits, const double *thresholds, struct score *out,
                           adanet_error *err);

adanet_status score_constant(const struct problem *problem, const struct sample *sample,
                             struct score *out, adanet_error *err);

/* The number that the evaluator judges by; and the same turned so that lower is better. */
double score_value(const struct problem *problem, const struct score *score);
double score_cost(const struct problem *problem, const struct score *score);

/* The outputs of an ensemble's members on one sample: the inputs of its mixture. */
struct mixed {
    const struct sample *sample;
    const float **inputs;
};

/* The mixture's logits for the sample; release them with free(). NULL if memory ran out. */
float *mixed_logits(const struct mixture *mixture, struct mixed mixed);

/* One threshold per logit, chosen on `fitting` if the search's metric uses them. */
adanet_status score_thresholds(const struct problem *problem, const struct mixture *mixture,
                               struct mixed fitting, double *thresholds, adanet_error *err);

/* Scores a mixture on `judged`, with thresholds from `fitting`. */
adanet_status score_mixture(const struct problem *problem, const struct mixture *mixture,
                            struct mixed fitting, struct mixed judged, struct score *out,
                            adanet_error *err);

/* Fetches an ensemble's outputs into `arena`. Only the search's own thread may call this. */
adanet_status mixed_fetch(const struct problem *problem, const struct ensemble *ensemble,
                          const struct sample *sample, struct arena *arena, struct mixed *out,
                          adanet_error *err);

/* An ensemble's logits for a sample, on that thread too. Release them with free(). */
adanet_status ensemble_logits(const struct problem *problem, const struct ensemble *ensemble,
                              const struct sample *sample, float **logits, adanet_error *err);
