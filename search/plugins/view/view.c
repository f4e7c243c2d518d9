#include "search/plugins/view/view.h"

#include <math.h>

#include "adanet/data/series/history.h"
#include "ensemble/model/describe.h"
#include "search/budget/size.h"
#include "search/plugins/view/trend.h"

static double skewness(const struct dataset *dataset, int target)
{
    const float *values = dataset->rows.targets + target;
    size_t stride = (size_t)dataset->rows.target_count, count = dataset->training_count;
    double sum = 0, known = 0, squares = 0, cubes = 0;
    for (size_t i = 0; i < count; i++) {
        sum += isnan(values[i * stride]) ? 0 : values[i * stride];
        known += !isnan(values[i * stride]);
    }
    for (size_t i = 0; i < count; i++) {
        double deviation = isnan(values[i * stride]) ? 0 : values[i * stride] - sum / known;
        squares += deviation * deviation / known;
        cubes += deviation * deviation * deviation / known;
    }
    return squares > 0 ? cubes / pow(squares, 1.5) : 0;
}

static void add_window(const struct feature *feature, cJSON *number)
{
    if (!feature)
        return;
    cJSON *window = json_add_object(number, "window");
    json_add_text(window, "kind", feature_kind_names[feature->kind]);
    json_add_number(window, "reach", feature->reach);
}

static void add_features(const struct dataset *dataset, cJSON *table)
{
    const struct encoder *encoder = dataset->encoder;
    if (encoder_gives_pixels(encoder)) {
        cJSON *image = json_add_object(table, "image");
        json_add_number(image, "height", encoder->image.height);
        json_add_number(image, "width", encoder->image.width);
        json_add_number(image, "channels", encoder->image.channels);
    }
    cJSON *numbers = json_add_list(table, "numbers");
    for (int i = 0; i < encoder->number_count; i++) {
        const struct number_feature *number = &encoder->numbers[i];
        cJSON *item = json_add_object(numbers, NULL);
        json_add_text(item, "name", number->name);
        json_add_text(item, "column", encoder->inputs[number->input].name);
        json_add_number(item, "knots", number->knot_count);
        json_add_bool(item, "has_missing", number->has_missing);
        json_add_number(item, "direction", number->direction);
        json_add_bool(item, "has_trend", number_has_trend(dataset, i));
        if (dataset->history)
            add_window(features_find(&dataset->history->features, number->name), item);
    }
    cJSON *categories = json_add_list(table, "categories");
    for (int i = 0; i < encoder->category_count; i++) {
        const struct category_feature *category = &encoder->categories[i];
        cJSON *item = json_add_object(categories, NULL);
        json_add_text(item, "name", category->name);
        json_add_text(item, "column", encoder->inputs[category->input].name);
        json_add_number(item, "levels", category->level_count);
        json_add_bool(item, "from_numbers", category->from_numbers);
    }
    cJSON *bags = json_add_list(table, "bags");
    for (int i = 0; i < encoder->bag_count; i++) {
        const struct bag_feature *bag = &encoder->bags[i];
        cJSON *item = json_add_object(bags, NULL);
        json_add_text(item, "column", bag->name);
        json_add_bool(item, "is_text", bag->is_text);
        json_add_number(item, "terms", (double)bag->keys.count);
        json_add_number(item, "mean_terms", bag->mean_terms);
    }
}

static void add_targets(const struct problem *problem, cJSON *table)
{
    const struct dataset *dataset = problem->dataset;
    cJSON *targets = json_add_list(table, "targets");
    for (int i = 0; i < dataset->encoder->target_count; i++) {
        const struct target *target = &dataset->encoder->targets[i];
        cJSON *item = json_add_object(targets, NULL);
        json_add_text(item, "name", target->name);
        json_add_text(item, "kind", task_kind_names[target->kind]);
        json_add_number(item, "labels", target->label_count);
        struct head head = objective_head_of(problem->objective, i);
        if (head_rules(&head)->response == RESPONSE_IDENTITY) /* no other takes a transform */
            json_add_number(item, "skew", skewness(dataset, i));
    }
}

adanet_status view_describe_table(const struct problem *problem, cJSON **out, adanet_error *err)
{
    struct score constant;
    TRY(score_constant(problem, problem->fitting, &constant, err));
    cJSON_Delete(constant.metrics);

    cJSON *table = cJSON_CreateObject();
    json_add_number(table, "rows", (double)problem->dataset->training_count);
    json_add_number(table, "independent_rows", problem->folds.independent_rows);
    json_add_bool(table, "frequency_table", problem->dataset->is_frequency_table);
    json_add_number(table, "folds", problem->folds.count);
    json_add_text(table, "task", model_task_name(problem->objective));
    json_add_bool(table, "has_labels", objective_has_labels(problem->objective));
    json_add_number(table, "logits", problem->objective->logit_count);
    json_add_number(table, "constant_loss", constant.loss);
    if (problem->dataset->history)
        series_layout_describe(problem->dataset->encoder->series, json_add_object(table, "series"));
    add_features(problem->dataset, table);
    add_targets(problem, table);
    return json_hand_over(table, out, err);
}

static void add_weights(const struct mixture *mixture, int term, cJSON *list)
{
    for (size_t i = 0; i < mixture->terms[term].count; i++)
        json_add_number(list, NULL, mixture->values[mixture->terms[term].first + i]);
}

static void add_ensemble(const struct iteration *iteration, cJSON *object)
{
    const struct leader *leader = &iteration->progress->leader;
    json_add_text(object, "name", progress_has_leader(iteration->progress) ? leader->name : NULL);
    json_add_number(object, "adanet_loss", leader->loss + leader->penalty);
    json_add_number(object, "loss", leader->loss);
    cJSON *members = json_add_list(object, "members");
    for (int i = 0; i < leader->ensemble.count; i++) {
        const struct member *member = leader->ensemble.members[i];
        cJSON *item = json_add_object(members, NULL);
        json_add_text(item, "name", member_name(member));
        json_add_number(item, "iteration", member_iteration(member));
        json_add_number(item, "weight", mixture_mean_weight(leader->ensemble.mixture, i));
        add_weights(leader->ensemble.mixture, i, json_add_list(item, "weights"));
        json_add_number(item, "complexity", member_spec(member)->complexity);
        json_add_number(item, "parameters", (double)member_parameter_count(member));
        json_add(item, "spec", spec_to_json(member_spec(member)));
        json_add(item, "layers", member_layers_json(member));
    }
}

static void add_budget(const struct iteration *iteration, cJSON *object)
{
    double bytes = size_room(iteration->problem), used = 0;
    for (int i = 0; isfinite(bytes) && i < iteration->progress->leader.ensemble.count; i++)
        used += (double)size_of_member(iteration->problem,
                                       iteration->progress->leader.ensemble.members[i]);
    json_add_number(object, "flops", iteration->allowance.flops);
    json_add_number(object, "flops_left", iteration->allowance.flops_left);
    json_add_number(object, "model_bytes", bytes);
    json_add_number(object, "model_bytes_left", bytes - used);
}

adanet_status view_make(const struct iteration *iteration, cJSON **out, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    cJSON *view = cJSON_CreateObject();
    json_add_copy(view, "options", problem->config.generator);
    json_add_text(view, "preset", preset_names[problem->config.preset]);
    json_add_number(view, "iteration", iteration->number);
    cJSON *metric = json_add_object(view, "metric");
    json_add_text(metric, "name", problem->shown_metric->name);
    json_add_bool(metric, "maximized", problem->shown_metric->maximized);
    json_add(view, "table", cJSON_CreateObjectReference(problem->table_view->child));
    add_budget(iteration, json_add_object(view, "budget"));
    add_ensemble(iteration, json_add_object(view, "ensemble"));
    json_add(view, "reports", cJSON_CreateArrayReference(iteration->progress->reports->child));
    return json_hand_over(view, out, err);
}

/* ---- Reports ---- */

/* The best of the candidates in which it is the only new member, or else of any that hold it. */
static double best_adanet_loss(const struct iteration *iteration, const struct trial *trial)
{
    double alone = NAN, shared = NAN;
    for (int i = 0; i < iteration->candidate_count; i++) {
        const struct candidate *candidate = &iteration->candidates[i];
        double *best = candidate->strategy == STRATEGY_ALL ? &shared : &alone;
        if (candidate_is_live(candidate) && candidate_holds(candidate, trial))
            *best = fmin(*best, candidate->score.loss + candidate->score.penalty);
    }
    return isnan(alone) ? shared : alone;
}

static void add_folds(const struct trial *trial, cJSON *list)
{
    for (int fold = 0; fold < trial->task_count; fold++) {
        const struct task_progress *progress = &trial->tasks[fold].progress;
        cJSON *item = json_add_object(list, NULL);
        json_add_number(item, "loss", progress->best_step > 0 ? progress->best_loss : NAN);
        json_add_number(item, "steps", (double)progress->step);
        json_add_number(item, "best_step", (double)progress->best_step);
        const struct scoring_point *lowest = task_lowest_point(progress);
        json_add_number(item, "lowest_step", (double)(lowest ? lowest->step : progress->step));
    }
}

cJSON *report_trial(const struct iteration *iteration, const struct trial *trial)
{
    const struct member *member = trial->member;
    cJSON *report = cJSON_CreateObject();
    json_add_text(report, "name", member_name(member));
    json_add_number(report, "iteration", member_iteration(member));
    json_add_text(report, "status", outcome_names[trial->verdict.outcome]);
    json_add_text(report, "reason", trial->verdict.reason);
    json_add_bool(report, "selected", candidate_holds(iteration->winner, trial));
    json_add_number(report, "loss", trial->score.loss);
    json_add_number(report, "metric", trial->score.metric);
    json_add_copy(report, "metrics", trial->score.metrics);
    json_add_number(report, "adanet_loss", best_adanet_loss(iteration, trial));
    json_add_number(report, "parameters", (double)member_parameter_count(member));
    json_add_number(report, "train_flops", trial_work(trial).flops);
    add_folds(trial, json_add_list(report, "folds"));
    json_add_copy(report, "hparams", member_spec(member)->hparams);
    json_add_copy(report, "attributes", member_spec(member)->attributes);
    json_add(report, "spec", spec_to_json(member_spec(member)));
    return report;
}
