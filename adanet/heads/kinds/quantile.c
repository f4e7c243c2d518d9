/* Quantiles: a target has a logit for each level, which loses the absolute error, tilted. Nothing
 * keeps the logits in order, so predictions sort them. That never raises the loss. */
#include "adanet/heads/kinds/regression.h"
#include "adanet/heads/shared_quantile.h"

static void constant(const struct head *head, const struct target_column *column, float *logits)
{
    for (int k = 0; k < head->logit_count; k++)
        logits[k] = shared_quantile(column, head_level(head, k));
}

static void values(const struct head *head, const float *logits, float *out)
{
    float sorted[MAX_VALUES] = {0};
    for (int k = 0; k < head->logit_count; k++) {
        int at = k;
        for (; at > 0 && sorted[at - 1] > logits[k]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = logits[k];
    }
    for (int i = 0; i < head_value_count(head); i++)
        out[i] = sorted[head_value_rank(head, i)];
}

const struct head_rules quantile_head = {
    .adjective = "quantile",
    .target_kind = TASK_REGRESSION,
    .takes_several_targets = true,
    .response = RESPONSE_IDENTITY,
    .metrics = METRICS_OF_VALUES | METRICS_OF_QUANTILES,
    .has_choice_of_loss = true, /* only the solver's, which rounds the corner */
    .add_losses = regression_add_losses,
    .constant = constant,
    .values = values,
};
