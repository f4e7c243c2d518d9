/* A subnetwork with a set of weights for each fold. */
#pragma once

#include "ensemble/mixture/mixture.h"
#include "subnetworks/learners/network.h"

/* What every member of one search or model has in common. It must outlive them. */
struct member_context {
    const struct encoder *encoder;
    const struct objective *objective;
    struct device *device;
    int fold_count; /* a thinned model's members have fewer */
};

/* Counted references keep a member alive while anything reads it; one thread does the counting. */
struct member;

struct member *member_retain(struct member *member);
void member_release(struct member *member);
OWNABLE(member_release)

/* "t<iteration>_<spec's name>" */
const char *member_name(const struct member *member);
int member_iteration(const struct member *member);
int member_fold_count(const struct member *member);

/* What its generator proposed. */
const struct spec *member_spec(const struct member *member);

/* The position of the member with this name, or -1. */
int member_find(struct member *const *members, int count, const char *name);

/* Likewise for the member itself. */
int member_position(struct member *const *members, int count, const struct member *member);

/* The layer that a mixture of this type reads: "logits", or the last layer. */
int member_output_layer(const struct member *member, enum mixture_type type);

/* The values that a layer gives per row. */
size_t member_width(const struct member *member, int layer);

/* Of all its folds. */
int64_t member_parameter_count(const struct member *member);

/* Per row and fold. */
struct member_cost {
    double predict_flops, train_flops;
    double predict_nanoseconds, train_effort; /* these allow for the work around the products */
};
struct member_cost member_cost(const struct member *member);

struct member_link {
    struct member *member;
    int layer;
};

/* What it reads of other members. Fold k of a member reads only fold k of those. */
struct member_sources {
    const struct member_link *links;
    int link_count;
    const struct ensemble *offset; /* whose logits are added to its own; may be empty */
};
struct member_sources member_sources(const struct member *member);
bool member_reads_others(const struct member *member);

/* Gives one fold its weights: a copy of those that its task has trained. */
adanet_status member_freeze(const struct member_context *context, struct member *member, int fold,
                            const float *parameters, adanet_error *err);

/* A copy with the folds for which `kept` is true, of a frozen member that reads no other. */
adanet_status member_select_folds(const struct member_context *context, const struct member *member,
                                  const bool *kept, struct member **out, adanet_error *err);

/* Runs rows through one frozen fold; a tap of "logits" gets the member's whole logits. `feed` holds
 * the values of its sources. */
adanet_status member_run(const struct member *member, int fold, struct workspace *workspace,
                         const struct feed *feed, struct row_list rows, const struct tap *taps,
                         int tap_count, adanet_error *err);
