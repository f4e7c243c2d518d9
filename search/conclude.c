#include "search/conclude.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "adanet/base/clock.h"
#include "adanet/data/table.h"
#include "ensemble/explain/effect.h"
#include "ensemble/model/evaluate.h"
#include "results/analysis/diagnostics.h"
#include "search/placement/importance.h"
#include "search/run/publish.h"
#include "search/run/records/held_out.h"
#include "search/run/records/yardsticks.h"
#include "search/scoring/backtest.h"
#include "search/thinning/thin.h"

/* The share of the search's work that column importance may add. */
#define IMPORTANCE_SHARE 0.02
#define LEAST_IMPORTANCE_FLOPS 1e9

static void add_members(const struct ensemble *ensemble, struct arena *arena, cJSON *list)
{
    for (int i = 0; i < ensemble->count; i++) {
        const struct member *member = ensemble->members[i];
        cJSON *item = json_add_object(list, NULL);
        json_add_text(item, "name", member_name(member));
        json_add_number(item, "weight", mixture_mean_weight(ensemble->mixture, i));
        json_add_text(item, "architecture", spec_summarize(member_spec(member), arena));
        json_add_number(item, "folds", member_fold_count(member));
        json_add_number(item, "parameters", (double)member_parameter_count(member));
    }
}

static void add_thresholds(const struct problem *problem, const struct model *model, cJSON *summary)
{
    const struct encoder *encoder = problem->dataset->encoder;
    cJSON *thresholds = NULL;
    bool are_chosen =
        problem->shown_metric->uses_threshold || objective_has_costs(problem->objective);
    for (int i = 0; are_chosen && i < encoder->target_count; i++) {
        struct head head = objective_head_of(model->context.objective, i);
        if (head_rules(&head)->response != RESPONSE_SIGMOID)
            continue;
        thresholds = thresholds ? thresholds : json_add_object(summary, "thresholds");
        json_add_number(thresholds, encoder->targets[i].name, model->thresholds[head.first_logit]);
    }
}

static adanet_status add_scores(const struct search *search, const struct model *model,
                                const struct sample *sample, const float *logits, cJSON *summary,
                                adanet_error *err)
{
    const struct problem *problem = &search->problem;
    const struct leader *leader = &search->progress.leader;
    struct score score;
    TRY(score_logits(problem, sample, logits, model->thresholds, &score, err));
    /* A last resort was never judged. */
    double loss = isnan(leader->loss) ? score.loss : leader->loss;
    double penalty = isnan(leader->loss) ? 0 : leader->penalty;
    json_add_number(summary, "adanet_loss", loss + penalty);
    json_add_number(summary, "loss", loss);
    json_add_number(summary, "complexity_regularization", penalty);
    json_add_text(summary, "metric", problem->shown_metric->name);
    json_add_text(summary, "scored_on", sample->description);
    json_add(summary, "scores", score.metrics);

    TRY(score_constant(problem, sample, &score, err));
    json_add(summary, "constant", score.metrics);
    add_thresholds(problem, model, summary);
    if (objective_has_costs(problem->objective))
        json_add_numbers(summary, "cost", problem->objective->costs, 2);
    return ADANET_OK;
}

static void summarize(const struct search *search, const struct model *model, struct arena *arena,
                      cJSON *summary)
{
    const struct progress *progress = &search->progress;
    struct stat file = {0};
    (void)stat(search->run.model_path, &file);
    json_add_text(summary, "run", search->run.directory);
    json_add_number(summary, "iterations", progress->totals.iterations);
    json_add_number(summary, "members", progress->leader.ensemble.count);
    json_add_number(summary, "folds", model->context.fold_count);
    json_add_number(summary, "subnetworks", cJSON_GetArraySize(progress->reports));
    json_add_text(summary, "stop_reason", search->budget.stop.reason);
    json_add_text(summary, "stop_message", search->budget.stop.message);
    json_add_number(summary, "train_flops", progress->totals.train_flops);
    json_add_number(summary, "model_bytes", (double)file.st_size);
    placement_describe(search->placement, summary);
    json_add_text(summary, "ensemble", progress->leader.name);
    add_members(&model->ensemble, arena, json_add_list(summary, "member_list"));
}

static adanet_status diagnose(const struct search *search, const struct model *model,
                              const struct sample *sample, const float *logits, cJSON *facts,
                              adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct halt halt = halt_for(search->problem.observer);
    struct diagnostics_request request = {model, logits, sample->labels};
    cJSON *diagnostics;
    TRY(halt_check(&halt, err));
    TRY(diagnostics_compute(&request, &diagnostics, err));
    diagnostics = json_add(facts, "diagnostics", diagnostics);
    TRY(halt_check(&halt, err));

    double flops =
        fmax(IMPORTANCE_SHARE * search->progress.totals.train_flops, LEAST_IMPORTANCE_FLOPS);
    struct importance importance;
    TRY(placement_importance(search->placement, &search->progress, sample, flops,
                             search->budget.deadline, &arena, &importance, err));
    importance_describe(&importance, search->problem.dataset->encoder, diagnostics);
    if (search->problem.config.forecasts) /* its effects would be in each window's own units */
        return ADANET_OK;
    halt.deadline = search->budget.deadline;
    return effects_describe(model, &importance, &halt, diagnostics, err);
}

adanet_status search_conclude(struct search *search, const adanet_search_options *options,
                              char **text, adanet_error *err)
{
    if (!progress_has_leader(&search->progress))
        return fail(err, ADANET_ERR_SEARCH, "no subnetwork was usable when %s",
                    search->budget.stop.message);
    const struct problem *problem = &search->problem;
    const struct leader *leader = &search->progress.leader;
    const struct sample *sample = leader_sample(problem, leader, problem_reported_sample(problem));
    SCOPED(arena_free) struct arena arena = {0};
    OWNED(free) float *logits = NULL;
    SCOPED(ensemble_free) struct ensemble thinned = {0};
    struct model whole;
    TRY(leader_model(problem, leader, &arena, &whole, err));
    TRY(ensemble_logits(problem, &whole.ensemble, sample, &logits, err));
    struct model model = whole;
    TRY(leader_thin(problem, leader, sample, logits, search->budget.deadline, &thinned, err));
    if (thinned.count > 0) {
        TRY(publish_thinned(&search->run, problem, leader, &thinned, err));
        model.ensemble = thinned;
    }

    OWNED(cJSON_Delete) cJSON *facts = cJSON_CreateObject();
    cJSON *summary = json_add_object(facts, "summary");
    summarize(search, &model, &arena, summary);
    TRY(arena.failed ? fail_memory(err) : add_scores(search, &model, sample, logits, summary, err));
    if (options->test) {
        /* A table that can be read twice was compared with the training rows at the start. */
        const struct dataset *unchecked =
            table_can_be_read_again(options->test) ? NULL : problem->dataset;
        struct scan_request test = {options->test, model.context.encoder, problem->config.data,
                                    .observer = problem->observer};
        TRY(model_evaluate(&model, test, unchecked, problem->pool, json_add_object(summary, "test"),
                           err));
    }
    SCOPED(buffer_free) struct buffer held_out = {0};
    TRY(held_out_gather(problem, leader, &whole, &held_out, options->data->rows,
                        options->out_of_fold, err));
    TRY(yardsticks_measure(problem, &model, sample, logits, search->budget.deadline,
                           json_add_object(facts, "yardsticks"), err));
    TRY(diagnose(search, &model, sample, logits, facts, err));
    if (problem->dataset->history)
        TRY(backtest_describe(problem, leader, &whole, sample, summary,
                              json_get(facts, "diagnostics"), err));
    json_add_number(summary, "seconds", clock_seconds() - search->budget.started);
    TRY(run_write_ending(&search->run, facts, &held_out, err));
    return json_print(summary, text, err);
}
