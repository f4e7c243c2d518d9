#include "ensemble/untrained.h"

#include "ensemble/member_internal.h"

/* The weights, what a device derives from them, and the model file's buffer as it grows. */
#define COPIES_OF_WEIGHTS 3.5

static adanet_status add_transforms(const struct dataset *dataset, struct member *member,
                                    adanet_error *err)
{
    for (int i = 0; i < dataset->encoder->target_count; i++) {
        struct head head = objective_head_of(member->plan->objective, i);
        if (head_rules(&head)->response != RESPONSE_IDENTITY)
            return fail(err, ADANET_ERR_USAGE,
                        "target_transform is for regression and quantiles, but '%s' is a %s target",
                        dataset->encoder->targets[i].name, head_rules(&head)->adjective);
    }
    member->transforms = NEW(struct log_transform, (size_t)dataset->encoder->target_count);
    if (!member->transforms)
        return fail_memory(err);
    transform_fit(dataset->encoder, &dataset->rows, dataset->training_count, member->transforms);
    return ADANET_OK;
}

adanet_status member_from_spec(const struct member_setting *setting, const cJSON *json,
                               struct member **out, adanet_error *err)
{
    const struct ensemble *previous = setting->previous;
    struct spec *spec;
    TRY(spec_parse(json, setting->defaults, &spec, err));
    TRY(member_new(setting->context, spec, setting->iteration, previous->members, previous->count,
                   out, err));
    struct member *member = *out;
    member->folds = setting->folds;
    member->step_limit = setting->step_limit;
    if (spec->recipe.fit == FIT_RESIDUAL && previous->count > 0)
        TRY(ensemble_select(previous, NULL, &member->offset, err));
    if (spec->recipe.target_transform == TRANSFORM_LOG)
        TRY(add_transforms(setting->dataset, member, err));
    return ADANET_OK;
}

int64_t member_step_count(const struct member *member, int fold)
{
    const struct recipe *recipe = &member->spec->recipe;
    int64_t limit = member->step_limit;
    if (limit > 0 && recipe->steps == 0 && recipe->epochs == 0)
        return limit;
    int64_t steps = recipe_step_count(recipe, member->folds->items[fold].training.count);
    return limit > 0 ? MIN(steps, limit) : steps;
}

double member_planned_flops(const struct member *member)
{
    double rows = 0;
    for (int fold = 0; fold < member->fold_count; fold++)
        rows += (double)member_step_count(member, fold) *
                plan_step_rows(member->plan, member->folds->items[fold].training.count);
    return member_start_flops(member) + rows * member->plan->train_flops;
}

double member_start_flops(const struct member *member)
{
    double flops = 0;
    for (int fold = 0; fold < member->fold_count; fold++)
        flops += plan_start_flops(member->plan, member->folds->items[fold].training.count);
    return flops;
}

void member_shorten(struct member *member, int64_t steps)
{
    for (int fold = 0; fold < member->fold_count; fold++)
        if (member_step_count(member, fold) > steps)
            member->spec->recipe.steps = steps;
}

struct member_memory member_memory(const struct member *member, size_t table_rows)
{
    const struct plan *plan = member->plan;
    double read_per_row = 0;
    for (int i = 0; i < plan->link_count; i++)
        read_per_row += (double)member_width(member->links[i].member, member->links[i].layer);
    if (member->offset.count > 0) /* the logits of each of its members, and their mixture */
        read_per_row += (member->offset.count + 1.0) * plan->objective->logit_count;
    if (plan->derived) /* the ensemble's logits */
        read_per_row += plan->objective->logit_count;
    double floats =
        COPIES_OF_WEIGHTS * (double)plan->parameter_span + read_per_row * (double)table_rows;
    double bins = plan->forest ? (double)plan->forest->column_count * (double)table_rows : 0;
    return (struct member_memory){floats * sizeof(float) * member->fold_count + bins,
                                  task_bytes(plan, table_rows)};
}

struct task_setup member_task_setup(const struct member *member, int fold, const float *prior)
{
    bool from_prior =
        member->spec->recipe.prior_bias && !member->transforms && member->offset.count == 0;
    return (struct task_setup){
        .plan = member->plan,
        .transforms = member->transforms,
        .first_bias = from_prior ? prior : NULL,
        .training = member->folds->items[fold].training,
        .step_count = member_step_count(member, fold),
    };
}

const float *member_targets(const struct member *member, const struct rows *rows,
                            struct arena *arena)
{
    if (!member->transforms)
        return rows->targets;
    float *targets =
        arena_copy(arena, rows->targets, rows->count * (size_t)rows->target_count, sizeof(float));
    if (targets)
        transform_apply(member->transforms, rows->target_count, targets, rows->count);
    return targets;
}

const struct bin_table *member_bins(const struct member *member, const struct rows *rows,
                                    struct pool *pool, struct arena *arena)
{
    return member->plan->forest ? bins_share(member->plan->forest, rows, pool, arena) : NULL;
}
