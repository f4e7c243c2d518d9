#include "subnetworks/recipe.h"

#include <math.h>

#include "subnetworks/batches.h"

static const char *const fit_names[] = {"own", "residual", "adaptive", "born_again", NULL};
static const char *const transform_names[] = {"none", "log", NULL};

const struct field recipe_fields[] = {
    {FIELD(struct recipe, optimizer, OBJECT), .fields = optimizer_fields},
    {FIELD(struct recipe, batch_size, INT), 1, 1 << 20},
    {FIELD(struct recipe, steps, LONG), 0, MAX_STEPS},
    {FIELD(struct recipe, epochs, NUMBER), 0, 1e6},
    {FIELD(struct recipe, early_stopping, BOOL)},
    {FIELD(struct recipe, patience, INT), 0, 1e6},
    {FIELD(struct recipe, temperature_scaling, BOOL)},
    {FIELD(struct recipe, weight_averaging, NUMBER), 0, 1},
    {FIELD(struct recipe, fit, CHOICE), .choices = fit_names},
    {FIELD(struct recipe, distillation_weight, NUMBER), 0, 1e6},
    {FIELD(struct recipe, target_transform, CHOICE), .choices = transform_names},
    {FIELD(struct recipe, resample, NUMBER), 0, 10},
    {FIELD(struct recipe, prior_bias, BOOL)},
    {FIELD(struct recipe, mixed_precision, BOOL)},
    {0},
};

const struct field forest_recipe_fields[] = {
    {FIELD(struct recipe, steps, LONG), 0, MAX_STEPS},
    {FIELD(struct recipe, early_stopping, BOOL)},
    {FIELD(struct recipe, patience, INT), 0, 1e6},
    {FIELD(struct recipe, temperature_scaling, BOOL)},
    {FIELD(struct recipe, fit, CHOICE), .choices = fit_names},
    {FIELD(struct recipe, target_transform, CHOICE), .choices = transform_names},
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

size_t recipe_sampled_rows(const struct recipe *recipe, size_t training_rows)
{
    return recipe->resample > 0 ? (size_t)ceil(recipe->resample * (double)training_rows)
                                : training_rows;
}

int recipe_batch_rows(const struct recipe *recipe, size_t training_rows)
{
    return batch_size_for(recipe->batch_size, recipe_sampled_rows(recipe, training_rows));
}

int64_t recipe_step_count(const struct recipe *recipe, size_t training_rows)
{
    if (recipe->steps > 0)
        return recipe->steps;
    size_t batches = recipe_sampled_rows(recipe, training_rows) /
                     (size_t)recipe_batch_rows(recipe, training_rows);
    double per_epoch = (double)batches;
    if (recipe->epochs > 0)
        return (int64_t)ceil(recipe->epochs * per_epoch);
    /* Enough steps for an optimizer to settle, and enough passes for a large table to count. */
    return (int64_t)fmax(fmin(2000, 500 * per_epoch), 5 * per_epoch);
}
