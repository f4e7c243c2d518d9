#include "search/conclude.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "adanet/base/clock.h"
#include "ensemble/model/evaluate.h"
#include "ensemble/model/outputs.h"
#include "results/analysis/diagnostics.h"
#include "search/placement/placement.h"
#include "search/plugins/view/view.h"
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

static void add_thresholds(const struct search *search, const struct model *model, cJSON *summary)
{
    const struct encoder *encoder = search->dataset->encoder;
    cJSON *thresholds = NULL;
    for (int i = 0; search->shown_metric->uses_threshold && i < encoder->target_count; i++) {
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
    const struct leader *leader = &search->leader;
    struct score score;
    TRY(score_logits(search, end->sample, end->logits, end->model.thresholds, &score, err));
    /* A last resort was never judged. */
    double loss = isnan(leader->loss) ? score.loss : leader->loss;
    double penalty = isnan(leader->loss) ? 0 : leader->penalty;
    json_add_number(end->summary, "adanet_loss", loss + penalty);
    json_add_number(end->summary, "loss", loss);
    json_add_number(end->summary, "complexity_regularization", penalty);
    json_add_text(end->summary, "metric", search->shown_metric->name);
    json_add_text(end->summary, "scored_on", end->sample->description);
    json_add(end->summary, "scores", score.metrics);

    TRY(score_constant(search, end->sample, &score, err));
    json_add(end->summary, "constant", score.metrics);
    add_thresholds(search, &end->model, end->summary);
    return ADANET_OK;
}

static adanet_status summarize(const struct search *search, struct conclusion *end,
                               adanet_error *err)
{
    cJSON *summary = end->summary = cJSON_CreateObject();
    struct stat file = {0};
    (void)stat(search->model_path, &file);
    json_add_text(summary, "run", search->run);
    json_add_number(summary, "iterations", search->totals.iterations);
    json_add_number(summary, "members", search->leader.ensemble.count);
    json_add_number(summary, "subnetworks", cJSON_GetArraySize(search->reports));
    json_add_text(summary, "stop_reason", search->stop.reason);
    json_add_text(summary, "stop_message", search->stop.message);
    json_add_number(summary, "train_flops", search->totals.train_flops);
    json_add_number(summary, "model_bytes", (double)file.st_size);
    placement_describe(search->placement, summary);
    json_add_text(summary, "ensemble", search->leader.name);
    add_members(&search->leader.ensemble, &end->arena, json_add_list(summary, "member_list"));
    return end->arena.failed ? fail_memory(err) : add_scores(search, end, err);
}

static adanet_status diagnose(const struct search *search, struct conclusion *end,
                              adanet_error *err)
{
    struct diagnostics_request request = {&end->model, end->logits, end->sample->labels};
    TRY(diagnostics_compute(&request, &end->diagnostics, err));
    TRY(halt_check(&end->halt, err));

    double flops = fmax(IMPORTANCE_SHARE * search->totals.train_flops, LEAST_IMPORTANCE_FLOPS);
    struct importance importance;
    TRY(placement_importance(search->placement, flops, &end->arena, &importance, err));
    importance_describe(&importance, search->dataset->encoder, end->diagnostics);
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
    end->sample = search_reported_sample(search);
    struct mixed mixed;
    TRY(leader_model(search, &end->arena, &end->model, err));
    TRY(mixed_fetch(search, &search->leader.ensemble, end->sample, &end->arena, &mixed, err));
    end->logits = mixed_logits(search->leader.ensemble.mixture, mixed);
    if (!end->logits)
        return fail_memory(err);

    TRY(summarize(search, end, err));
    if (test)
        TRY(model_evaluate(&end->model, test, search->config.data, false, search->pool,
                           search->observer, json_add_object(end->summary, "test"), err));
    TRY(halt_check(&end->halt, err));
    TRY(diagnose(search, end, err));
    json_add_number(end->summary, "seconds", clock_seconds() - search->timing.started);
    TRY(store_begin(search->store, err));
    return store_end(search->store, write_facts(search->store, end, err), err);
}

adanet_status search_conclude(struct search *search, const adanet_table *test, char **summary,
                              adanet_error *err)
{
    if (!search_has_leader(search))
        return fail(err, ADANET_ERR_SEARCH, "no network was usable when %s", search->stop.message);
    struct conclusion end = {.halt = halt_for(search->observer)};
    adanet_status status = conclude(search, test, &end, err);
    if (status == ADANET_OK)
        status = json_print(end.summary, summary, err);
    cJSON_Delete(end.diagnostics);
    cJSON_Delete(end.summary);
    free(end.logits);
    arena_free(&end.arena);
    return status;
}
