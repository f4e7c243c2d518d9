#include "search/problem.h"

#include <math.h>
#include <stdlib.h>

#include "adanet/base/clock.h"
#include "adanet/base/json/parse.h"
#include "adanet/data/read/options.h"
#include "adanet/data/series/load.h"
#include "adanet/heads/setup.h"
#include "ensemble/backbone/resnet.h"
#include "ensemble/explain/background.h"
#include "ensemble/model/file/encode.h"
#include "search/config/directions.h"
#include "search/config/origin.h"
#include "search/config/table_defaults.h"
#include "search/plugins/view/view.h"
#include "search/run/replay.h"

adanet_status problem_read_settings(struct problem *problem, const adanet_search_options *options,
                                    adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *json = NULL;
    TRY(json_parse_options(options->config, "the config", &json, err));
    if (options->replay)
        TRY(replay_open(options->replay, &json, &problem->replay, err));
    if (options->run && !options->overwrite)
        TRY(origin_read(options->run, json, &problem->first_encoder, err));
    TRY(config_read(TAKE(json), &problem->config, err));
    if (options->replay)
        return ADANET_OK;
    return generator_open(problem->config.generator_name, options->generator, &problem->generator,
                          err);
}

static adanet_status read_table(struct problem *problem, const adanet_search_options *options,
                                const adanet_table *test, adanet_error *err)
{
    struct config *config = &problem->config;
    const struct metric *metric = config->judging_metric;
    const char *backbone = json_text(config->data, "backbone", NULL);
    if (backbone)
        TRY(resnet_open(backbone, (int)json_number(config->data, "image_size", BACKBONE_SIDE),
                        problem->context.device, &problem->backbone, err));
    struct dataset_request request = {
        .table = options->data,
        .valid = options->valid,
        .test = test,
        .options = config->data,
        .prefer_regression = (metric && metric->families == METRICS_OF_VALUES) ||
                             objective_options_need_numbers(&config->objective),
        .targets_are_counts = loss_is_deviance(config->objective.loss),
        .encoder = problem->first_encoder,
        .backbone = problem->backbone,
        .pool = problem->pool,
        .observer = problem->observer,
    };
    TRY(config->forecasts ? series_load(&request, config_backtest(config), &problem->dataset, err)
                          : dataset_load(&request, &problem->dataset, err));

    const struct dataset *dataset = problem->dataset;
    struct rows training = dataset->rows;
    training.count = dataset->training_count;
    TRY(objective_new(dataset->encoder, &training, dataset->task, &config->objective,
                      &problem->objective, err));
    problem->shown_metric = metric ? metric : metric_default(problem->objective);
    return directions_apply(config, problem->objective, dataset->encoder, err);
}

static adanet_status split_rows(struct problem *problem, adanet_error *err)
{
    struct config *config = &problem->config;
    TRY(config_choose_split(config, problem->dataset, err));
    TRY(folds_make(problem->dataset, config->folds, config->holdout, (uint64_t)config->split_seed,
                   problem->observer, &problem->folds, err));
    TRY(config_fit_table(config, problem->dataset, &problem->folds, problem->objective, err));

    enum judged_on judged_on = config->evaluator.data;
    const struct samples *samples = &problem->samples;
    TRY(samples_make(problem->dataset, &problem->folds, problem->objective->logit_count,
                     judged_on == JUDGED_ON_TRAINING, &problem->samples, err));
    problem->fitting = samples->held_out.part_count ? &samples->held_out
                       : samples->valid.part_count  ? &samples->valid
                                                    : &samples->training;
    problem->judging = judged_on == JUDGED_ON_VALID      ? &samples->valid
                       : judged_on == JUDGED_ON_TRAINING ? &samples->training
                                                         : problem->fitting;
    if (problem->judging == &samples->held_out && samples->earlier.part_count &&
        samples->latest.part_count) {
        problem->fitting = &samples->earlier;
        problem->judging = &samples->latest;
    }
    return ADANET_OK;
}

/* Subnetworks start from the constant and are compared with it, so it must not be fitted on the
 * latest rows, which judge them. */
static adanet_status fit_constant(struct problem *problem, adanet_error *err)
{
    const struct rows *rows = &problem->dataset->rows;
    struct labels labels = {problem->dataset->training_count, rows->targets, rows->weights,
                            rows->frames};
    SCOPED(arena_free) struct arena arena = {0};
    if (problem->judging == &problem->samples.latest)
        labels = sample_gather_labels(
            rows, problem->folds.items[problem->judging->parts->fold].training, &arena);
    problem->constant_logits = NEW(float, (size_t)problem->objective->logit_count);
    if (!problem->constant_logits || arena.failed)
        return fail_memory(err);
    metric_constant(problem->config.judging_metric, problem->objective, &labels,
                    problem->constant_logits);
    return ADANET_OK;
}

/* A metric that is undefined for a constant is so for every candidate: the first would win. */
static adanet_status judge_constant(struct problem *problem, adanet_error *err)
{
    double began = clock_seconds();
    struct score constant;
    TRY(score_constant(problem, problem->judging, &constant, err));
    cJSON_Delete(constant.metrics);
    problem->scoring_seconds = clock_seconds() - began;
    problem->constant_loss = constant.loss;
    problem->constant_metric = constant.metric;
    if (problem->config.judging_metric && isnan(constant.metric))
        return fail(err, ADANET_ERR_USAGE,
                    "%s is undefined on the %s, whose targets are all alike; choose another "
                    "metric, or other rows with `folds` or `valid`",
                    problem->shown_metric->name, problem->judging->description);
    return ADANET_OK;
}

adanet_status problem_read_rows(struct problem *problem, const adanet_search_options *options,
                                const adanet_table *test, adanet_error *err)
{
    TRY(read_table(problem, options, test, err));
    TRY(split_rows(problem, err));
    TRY(fit_constant(problem, err));
    TRY(judge_constant(problem, err));
    const struct dataset *dataset = problem->dataset;
    TRY(background_summarize(dataset->encoder, &dataset->rows, dataset->training_count,
                             &problem->background, err));

    problem->context.encoder = problem->dataset->encoder;
    problem->context.objective = problem->objective;
    problem->context.fold_count = problem->folds.count;
    TRY(model_base_bytes(&problem->context, &problem->base_bytes, err));
    problem->base_bytes += strlen(problem->background);
    return view_describe_table(problem, &problem->table_view, err);
}

void problem_free(struct problem *problem)
{
    cJSON_Delete(problem->table_view);
    cJSON_Delete(problem->replay);
    cJSON_Delete(problem->first_encoder);
    free(problem->constant_logits);
    free(problem->background);
    arena_free(&problem->samples.arena);
    folds_free(&problem->folds);
    objective_free(problem->objective);
    dataset_free(problem->dataset);
    generator_close(problem->generator);
    config_free(&problem->config);
}
