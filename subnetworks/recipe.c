#include "subnetworks/recipe.h"

static const char *const fit_names[] = {"own", "residual", "adaptive", "born_again", NULL};
static const char *const transform_names[] = {"none", "log", NULL};

const struct field recipe_fields[] = {
    {FIELD(struct recipe, optimizer, OBJECT), .fields = optimizer_fields},
    {FIELD(struct recipe, batch_size, INT), 1, 1 << 20},
    {FIELD(struct recipe, steps, LONG), 0, MAX_STEPS},
    {FIELD(struct recipe, epochs, NUMBER), 0, 1e6},
    {FIELD(struct recipe, early_stopping, BOOL)},
    {FIELD(struct recipe, patience, INT), 0, 1e6},
    {FIELD(struct recipe, weight_averaging, NUMBER), 0, 1},
    {FIELD(struct recipe, fit, CHOICE), .choices = fit_names},
    {FIELD(struct recipe, distillation_weight, NUMBER), 0, 1e6},
    {FIELD(struct recipe, target_transform, CHOICE), .choices = transform_names},
    {FIELD(struct recipe, resample, NUMBER), 0, 10},
    {FIELD(struct recipe, prior_bias, BOOL)},
    {0},
};

struct recipe recipe_defaults(void)
{
    return (struct recipe){
        .optimizer = optimizer_defaults,
        .batch_size = 128,
        .distillation_weight = 1,
    };
}

adanet_status recipe_check(const struct recipe *recipe, adanet_error *err)
{
    if (recipe->target_transform != TRANSFORM_NONE && recipe->fit != FIT_OWN)
        return fail(err, ADANET_ERR_USAGE,
                    "target_transform cannot go with fit '%s': the ensemble's logits are not in "
                    "the transformed units",
                    fit_names[recipe->fit]);
    return optimizer_check(&recipe->optimizer, "optimizer", err);
}
