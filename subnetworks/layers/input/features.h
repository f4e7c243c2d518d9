/* What the layers that read the table share. Any of them may find no column, and have no width.
 * In their formulas x is an encoded number with 0 for missing, and
 * squash(x) = x / sqrt(1 + (x / 3)^2). */
#pragma once

#include "subnetworks/layers/rules.h"

/* These fill the shape's features with those that the layer's keys ask for. Categories and bags
 * each get a run of rows, one for each level or term. */
adanet_status select_numbers(struct compiler *compiler, struct node *node, int min_knots,
                             adanet_error *err);
adanet_status select_categories(struct compiler *compiler, struct node *node, adanet_error *err);
adanet_status select_bags(struct compiler *compiler, struct node *node, adanet_error *err);

/* Fills the shape's starts, giving each selected feature a run of `length(feature)` rows. */
adanet_status lay_out_runs(struct compiler *compiler, struct node *node,
                           int (*length)(const struct encoder *, const struct layer *, int),
                           adanet_error *err);

/* The rows in all the runs. */
static inline size_t run_rows(const struct node *node)
{
    return node->shape->starts[node->shape->feature_count];
}

/* The width and the cost of a layer that turns each feature into `units` values. */
adanet_status set_units_per_feature(struct compiler *compiler, struct node *node,
                                    adanet_error *err);

void emit_pick(struct compiler *compiler, int count, struct operand features, enum pick_mode mode,
               struct operand out);

/* The layer's numbers, side by side in scratch. */
struct operand pick_numbers(struct compiler *compiler, const struct node *node,
                            enum pick_mode mode);

struct level_lookup selected_levels(const struct compiler *compiler, const struct node *node);

/* A word for each row of the runs, that marks it as used in a step. They lie among the gradients,
 * so that one sum over replicas merges them too. */
struct operand add_marks(struct compiler *compiler, const struct node *node);

/* Whether the layer also takes numbers as categories. */
bool reads_codes(const struct layer *layer);
