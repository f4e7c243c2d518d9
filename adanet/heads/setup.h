/* Making the heads from a config, and carrying them in a model. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/heads/objective.h"

/* The config keys that shape the heads. Zeroed means the defaults. */
struct objective_options {
    enum loss_kind loss;
    bool loss_is_implied; /* by the metric, and so is no setting that must find a use */
    double huber_delta;   /* 0 means 1 */
    double tweedie_power; /* 0 means 1.5 */
    struct number_list quantiles, cost;
    enum loss_reduction loss_reduction;
    const cJSON *class_weights; /* "balanced", or {label: weight} */
    const cJSON *heads;         /* {target: {"weight", "loss", "huber_delta", "class_weights"}} */
};
extern const struct field objective_option_fields[];

/* Whether they make sense only if the targets are numbers, however few their values. */
static inline bool objective_options_need_numbers(const struct objective_options *options)
{
    return options->quantiles.count > 0 || loss_is_deviance(options->loss);
}

/* Neighbouring regression targets without settings of their own share one head, as do all targets
 * under TASK_MULTILABEL; every other target is a head. `training` gives the labels' shares. */
adanet_status objective_new(const struct encoder *encoder, const struct rows *training,
                            enum task_kind task, const struct objective_options *options,
                            struct objective **out, adanet_error *err);
cJSON *objective_to_json(const struct objective *objective);
adanet_status objective_from_json(const cJSON *json, const struct encoder *encoder,
                                  struct objective **out, adanet_error *err);
