#include "search/conclude.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "adanet/base/clock.h"
#include "ensemble/model/evaluate.h"
#include "ensemble/model/outputs.h"
#include "results/analysis/diagnostics.h"
#include "search/placement/importance.h"
#include "search/run/publish.h"

/* The share of the search's work that column importance may add. */
#define IMPORTANCE_SHARE 0.02
#define LEAST_IMPORTANCE_FLOPS 1e9

/* What one conclusion holds, so that it is released in one place. */
struct conclusion {
    struct arena arena;
    struct halt halt;
    struct model model;
    const struct sample *sample;
    float *logits;
    cJSON *summary, *diagnostics;
};

static void add_members(const struct ensemble *ensemble, struct arena *arena, cJSON *list)
{
    for (int i = 0; i < ensemble->count; i++) {
        const struct member *member = ensemble->members[i];
        cJSON *item = json_add_object(list, NULL);
        json_add_text(item, "name", member_name(member));
        json_add_number(item, "weight", mixture_mean_weight(ensemble->mixture, i));
        json_add_text(item, "architecture", spec_summarize(member_spec(member), arena));
        json_add_number(item, "parameters", (double)member_parameter_count(member));
    }
}

static void add_thresholds(const struct problem *problem, const struct model *model, cJSON *summary)
{
    const struct encoder *encoder = problem->dataset->encoder;
    cJSON *thresholds = NULL;
    for (int i = 0; problem->shown_metric->uses_threshold && i < encoder->target_count; i++) {
        struct head head = objective_head_of(model->context.objective, i);
        if (head_rules(&head)->response != RESPONSE_SIGMOID)
            continue;
        thresholds = thresholds ? thresholds : json_add_object(summary, "thresholds");
        json_add_number(thresholds, encoder->targets[i].name, model->thresholds[head.first_logit]);
    }
}

static adanet_status add_scores(const struct search *search, struct conclusion *end,
                                adanet_error *err)
{
    const struct problem *problem = &search->problem;
    const struct leader *leader = &search->progress.leader;
    struct score score;
    TRY(score_logits(problem, end->sample, end->logits, end->model.thresholds, &score, err));
    /* A last resort was never judged. */
    double loss = isnan(leader->loss) ? score.loss : leader->loss;
    double penalty = isnan(leader->loss) ? 0 : leader->penalty;
    json_add_number(end->summary, "adanet_loss", loss + penalty);
    json_add_number(end->summary, "loss", loss);
    json_add_number(end->summary, "complexity_regularization", penalty);
    json_add_text(end->summary, "metric", problem->shown_metric->name);
    json_add_text(end->summary, "scored_on", end->sample->description);
    json_add(end->summary, "scores", score.metrics);

    TRY(score_constant(problem, end->sample, &score, err));
    json_add(end->summary, "constant", score.metrics);
    add_thresholds(problem, &end->model, end->summary);
    return ADANET_OK;
}

static adanet_status summarize(const struct search *search, struct conclusion *end,
                               adanet_error *err)
{
    const struct progress *progress = &search->progress;
    cJSON *summary = end->summary = cJSON_CreateObject();
    struct stat file = {0};
    (void)stat(search->run.model_path, &file);
    json_add_text(summary, "run", search->run.directory);
    json_add_number(summary, "iterations", progress->totals.iterations);
    json_add_number(summary, "members", progress->leader.ensemble.count);
    json_add_number(summary, "subnetworks", progress->subnetwork_count);
    json_add_text(summary, "stop_reason", search->budget.stop.reason);
    json_add_text(summary, "stop_message", search->budget.stop.message);
    json_add_number(summary, "train_flops", progress->totals.train_flops);
    json_add_number(summary, "model_bytes", (double)file.st_size);
    placement_describe(search->placement, summary);
    json_add_text(summary, "ensemble", progress->leader.name);
    add_members(&progress->leader.ensemble, &end->arena, json_add_list(summary, "member_list"));
    return end->arena.failed ? fail_memory(err) : add_scores(search, end, err);
}

static adanet_status diagnose(const struct search *search, struct conclusion *end,
                              adanet_error *err)
{
    struct diagnostics_request request = {&end->model, end->logits, end->sample->labels};
    TRY(diagnostics_compute(&request, &end->diagnostics, err));
    TRY(halt_check(&end->halt, err));

    double flops =
        fmax(IMPORTANCE_SHARE * search->progress.totals.train_flops, LEAST_IMPORTANCE_FLOPS);
    struct importance importance;
    TRY(placement_importance(search->placement, &search->progress, end->sample, flops,
                             search->budget.deadline, &end->arena, &importance, err));
    importance_describe(&importance, search->problem.dataset->encoder, end->diagnostics);
    return ADANET_OK;
}

static adanet_status write_facts(struct store *store, const struct conclusion *end,
                                 adanet_error *err)
{
    TRY(store_put_fact(store, "diagnostics", end->diagnostics, err));
    return store_put_fact(store, "summary", end->summary, err);
}

static adanet_status conclude(struct search *search, const adanet_table *test,
                              struct conclusion *end, adanet_error *err)
{
    const struct problem *problem = &search->problem;
    const struct leader *leader = &search->progress.leader;
    end->sample = leader_sample(problem, leader, problem_reported_sample(problem));
    struct mixed mixed;
    TRY(leader_model(problem, leader, &end->arena, &end->model, err));
    TRY(mixed_fetch(problem, &leader->ensemble, end->sample, &end->arena, &mixed, err));
    end->logits = mixed_logits(leader->ensemble.mixture, mixed);
    if (!end->logits)
        return fail_memory(err);

    TRY(summarize(search, end, err));
    if (test)
        TRY(model_evaluate(&end->model, test, problem->config.data, false, problem->pool,
                           problem->observer, json_add_object(end->summary, "test"), err));
    TRY(halt_check(&end->halt, err));
    TRY(diagnose(search, end, err));
    json_add_number(end->summary, "seconds", clock_seconds() - search->budget.started);
    TRY(store_begin(search->run.store, err));
    return store_end(search->run.store, write_facts(search->run.store, end, err), err);
}

adanet_status search_conclude(struct search *search, const adanet_table *test, char **summary,
                              adanet_error *err)
{
    if (!progress_has_leader(&search->progress))
        return fail(err, ADANET_ERR_SEARCH, "no network was usable when %s",
                    search->budget.stop.message);
    struct conclusion end = {.halt = halt_for(search->problem.observer)};
    adanet_status status = conclude(search, test, &end, err);
    if (status == ADANET_OK)
        status = json_print(end.summary, summary, err);
    cJSON_Delete(end.diagnostics);
    cJSON_Delete(end.summary);
    free(end.logits);
    arena_free(&end.arena);
    return status;
}
