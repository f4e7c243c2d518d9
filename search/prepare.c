/* From a caller's options to a search that is ready to train. */
#include "adanet/heads/setup.h"
#include "search/search.h"

#include <math.h>
#include <stdlib.h>

#include "adanet/base/clock.h"
#include "adanet/base/files.h"
#include "adanet/base/json/parse.h"
#include "ensemble/model/file/encode.h"
#include "search/budget/forecast.h"
#include "search/config/origin.h"
#include "search/placement/placement.h"
#include "search/plugins/view/view.h"
#include "search/run/replay.h"
#include "subnetworks/gather.h"

static adanet_status read_settings(struct search *search, const adanet_search_options *options,
                                   adanet_error *err)
{
    cJSON *json;
    TRY(json_parse_options(options->config, "the config", &json, err));
    if (options->replay)
        TRY(replay_open(options->replay, &json, &search->replay, err));
    if (search->run && !options->overwrite) {
        adanet_status status = origin_read(search->run, json, &search->first_encoder, err);
        if (status != ADANET_OK) {
            cJSON_Delete(json);
            return status;
        }
    }
    TRY(config_read(json, &search->config, err));
    if (options->replay)
        return ADANET_OK;
    return generator_open(search->config.generator_name, options->generator, &search->generator,
                          err);
}

static adanet_status read_table(struct search *search, const adanet_search_options *options,
                                const adanet_table *test, adanet_error *err)
{
    struct config *config = &search->config;
    const struct metric *metric = config->judging_metric;
    struct dataset_request request = {
        .table = options->data,
        .valid = options->valid,
        .test = test,
        .options = config->data,
        .prefer_regression = metric && metric->families == METRICS_OF_VALUES,
        .encoder = search->first_encoder,
        .pool = search->pool,
        .observer = search->observer,
    };
    TRY(dataset_load(&request, &search->dataset, err));

    const struct dataset *dataset = search->dataset;
    struct rows training = dataset->rows;
    training.count = dataset->training_count;
    TRY(objective_new(dataset->encoder, &training, dataset->task, &config->objective,
                      &search->objective, err));
    search->shown_metric = metric ? metric : metric_default(search->objective);
    return ADANET_OK;
}

static adanet_status split_rows(struct search *search, adanet_error *err)
{
    struct config *config = &search->config;
    TRY(config_choose_split(config, search->dataset, err));
    TRY(folds_make(search->dataset, config->folds, config->holdout, (uint64_t)config->split_seed,
                   search->observer, &search->folds, err));
    TRY(config_fit_table(config, search->dataset, &search->folds, search->objective, err));

    enum judged_on judged_on = config->evaluator.data;
    const struct samples *samples = &search->samples;
    TRY(samples_make(search->dataset, &search->folds, search->objective->logit_count,
                     judged_on == JUDGED_ON_TRAINING, &search->samples, err));
    search->fitting = samples->held_out.part_count ? &samples->held_out
                      : samples->valid.part_count  ? &samples->valid
                                                   : &samples->training;
    search->judging = judged_on == JUDGED_ON_VALID      ? &samples->valid
                      : judged_on == JUDGED_ON_TRAINING ? &samples->training
                                                        : search->fitting;
    if (search->judging == &samples->held_out && samples->earlier.part_count &&
        samples->latest.part_count) {
        search->fitting = &samples->earlier;
        search->judging = &samples->latest;
    }
    return ADANET_OK;
}

/* Networks start from the constant and scores stand beside it, so it must not see the latest rows.
 */
static adanet_status fit_constant(struct search *search, adanet_error *err)
{
    const struct rows *rows = &search->dataset->rows;
    struct labels labels = {search->dataset->training_count, rows->targets, rows->weights};
    struct arena arena = {0};
    if (search->judging == &search->samples.latest) {
        struct row_list past = search->folds.items[search->judging->parts->fold].training;
        float *targets = ARENA_NEW(&arena, float, past.count *(size_t)rows->target_count);
        float *weights = ARENA_NEW(&arena, float, past.count);
        if (!arena.failed)
            labels = gather_labels(rows, past, targets, weights);
    }
    search->constant_logits = NEW(float, (size_t)search->objective->logit_count);
    bool has_memory = search->constant_logits && !arena.failed;
    if (has_memory)
        metric_constant(search->config.judging_metric, search->objective, &labels,
                        search->constant_logits);
    arena_free(&arena);
    return has_memory ? ADANET_OK : fail_memory(err);
}

/* Undefined for a constant, it is so for every candidate, and the first would always win. */
static adanet_status try_judging_metric(const struct search *search, adanet_error *err)
{
    if (!search->config.judging_metric)
        return ADANET_OK;
    struct score constant;
    TRY(score_constant(search, search->judging, &constant, err));
    cJSON_Delete(constant.metrics);
    if (isnan(constant.metric))
        return fail(err, ADANET_ERR_USAGE,
                    "%s is undefined on the %s, whose targets are all alike; choose another "
                    "metric, or other rows with --folds or --valid",
                    search->shown_metric->name, search->judging->description);
    return ADANET_OK;
}

adanet_status search_prepare(struct search *search, const adanet_search_options *options,
                             struct cluster *cluster, adanet_error *err)
{
    *search = (struct search){
        .observer = options->observer,
        .run = options->run,
        .reports = cJSON_CreateArray(),
        .leader = {.loss = NAN, .penalty = NAN, .metric = NAN},
        .timing = {.started = clock_seconds(), .deadline = INFINITY, .first_fraction = NAN},
    };
    if (!search->reports)
        return fail_memory(err);
    bool leads = cluster_rank(cluster) == 0;
    if (leads)
        TRY(read_settings(search, options, err));
    TRY(placement_open(search, cluster, err));
    const adanet_table *test = leads ? options->test : NULL;
    TRY(read_table(search, options, test, err));
    TRY(closing_try_test_table(search, test, err));
    TRY(split_rows(search, err));
    TRY(fit_constant(search, err));
    TRY(try_judging_metric(search, err));
    TRY(placement_settle(search, err));

    search->context.encoder = search->dataset->encoder;
    search->context.objective = search->objective;
    search->context.fold_count = search->folds.count;
    if (search->config.run.max_model_bytes > 0)
        TRY(model_base_bytes(&search->context, &search->base_bytes, err));
    TRY(cache_new(&search->context, &search->dataset->rows, search->pool, &search->cache, err));
    return view_describe_table(search, &search->table_view, err);
}

void search_close(struct search *search)
{
    store_close(search->store);
    cJSON_Delete(search->reports);
    cJSON_Delete(search->table_view);
    cJSON_Delete(search->replay);
    cJSON_Delete(search->first_encoder);
    ensemble_free(&search->leader.ensemble);
    cache_free(search->cache);
    placement_close(search);
    free(search->constant_logits);
    samples_free(&search->samples);
    folds_free(&search->folds);
    objective_free(search->objective);
    dataset_free(search->dataset);
    generator_close(search->generator);
    config_free(&search->config);
}
