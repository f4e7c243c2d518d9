#include "search/plugins/view/report.h"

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

cJSON *report_folds(const struct trial *trial)
{
    cJSON *list = cJSON_CreateArray();
    for (int fold = 0; fold < trial->task_count; fold++) {
        const struct task_progress *progress = &trial->tasks[fold].progress;
        cJSON *item = json_add_object(list, NULL);
        json_add_number(item, "loss", progress->best_step > 0 ? progress->best_loss : NAN);
        json_add_number(item, "steps", (double)progress->step);
        json_add_number(item, "best_step", (double)progress->best_step);
        const struct scoring_point *lowest = task_lowest_point(progress);
        json_add_number(item, "lowest_step", (double)(lowest ? lowest->step : progress->step));
    }
    return list;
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
    json_add_number(report, "train_flops", trial_flops(trial));
    json_add(report, "folds", report_folds(trial));
    json_add_copy(report, "hparams", member_spec(member)->hparams);
    json_add_copy(report, "attributes", member_spec(member)->attributes);
    json_add(report, "spec", spec_to_json(member_spec(member)));
    return report;
}
