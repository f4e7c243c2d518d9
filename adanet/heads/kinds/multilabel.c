/* Several binary targets in one head, whose loss is the mean over them. */
#include "adanet/heads/kinds/binary.h"

const struct head_rules multilabel_head = {
    .adjective = "classification",
    .target_kind = TASK_BINARY,
    .takes_several_targets = true,
    .response = RESPONSE_SIGMOID,
    .metrics = METRICS_OF_LABELS | METRICS_OF_TWO_LABELS,
    .loss = LOSS_LOGISTIC,
    .add_losses = binary_add_losses,
    .constant = binary_constant,
    .probabilities = binary_probabilities,
    .decide = binary_decide,
};
