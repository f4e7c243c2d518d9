/* How the inputs of new rows depart from those of training. */
#pragma once

#include "adanet/data/encode/encode.h"

/* Counts one input's cells. Zeroed, it has seen none. */
struct drift {
    size_t read, troubled, blank;
    size_t far; /* of those read: further from the training range than that is wide */
    char first_far[EXCERPT_SIZE];
};

/* Counts the binding's block, which `rows` holds encoded, and in which `troubled` cells of the
 * input were unreadable or unseen. */
void drift_add(struct drift *drift, const struct binding *binding, const struct input_column *input,
               const struct rows *rows, size_t troubled);

/* These take a drift for each input. A column that cannot be read at all is refused, since its
 * predictions would look sound and ignore it. */
adanet_status drift_check(const struct drift *drifts, const struct binding *binding,
                          adanet_error *err);
void drift_warn(const struct drift *drifts, const struct encoder *encoder,
                const adanet_observer *observer);
