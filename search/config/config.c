#include "search/config/config.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "adanet/cluster/cluster.h"

const char *const preset_names[] = {"fast", "default", "best", "classic", NULL};
const char *const strategy_names[] = {"grow", "solo", "all", "prune", NULL};
const char *const placement_names[] = {"round_robin", "replicate", "layers", NULL};
static const char *const direction_names[] = {"minimize", "maximize", NULL};
static const char *const judged_on_names[] = {"moving_average", "training", "holdout",
                                              "folds",          "valid",    NULL};

enum { MAX_ENSEMBLERS = 64, CLASSIC_ITERATIONS = 5 };
#define MAX_SEED 9007199254740991.0 /* the last whole number that JSON holds exactly */

static const struct field evaluator_fields[] = {
    {FIELD(struct evaluator, metric_name, TEXT)},
    {FIELD(struct evaluator, objective, CHOICE), .choices = direction_names},
    {FIELD(struct evaluator, data, CHOICE), .choices = judged_on_names},
    {0},
};

static const struct field run_fields[] = {
    {FIELD(struct run_settings, max_iterations, INT), 1, 1e6},
    {FIELD(struct run_settings, max_steps, LONG), 1, MAX_STEPS},
    {FIELD(struct run_settings, max_flops, NUMBER), 1, INFINITY},
    {FIELD(struct run_settings, max_model_bytes, NUMBER), 1, INFINITY},
    {FIELD(struct run_settings, time_limit, NUMBER), 0.001, INFINITY},
    {FIELD(struct run_settings, max_stale_iterations, INT), 0, 1e6},
    {FIELD(struct run_settings, min_gain, NUMBER), 0, 1},
    {FIELD(struct run_settings, thinning, NUMBER), 0, 1},
    {FIELD(struct run_settings, predict_microseconds, NUMBER), 0, INFINITY},
    {FIELD(struct run_settings, threads, INT), 1, 1024},
    {FIELD(struct run_settings, device, TEXT)},
    {FIELD(struct run_settings, placement, CHOICE), .choices = placement_names},
    {FIELD(struct run_settings, split_layers, TEXTS)},
    {FIELD(struct run_settings, batch_folds, BOOL)},
    {FIELD(struct run_settings, rank_timeout, NUMBER), 1, 1e6},
    {FIELD(struct run_settings, checkpoint_seconds, NUMBER), 0, INFINITY},
    {FIELD(struct run_settings, checkpoint_steps, LONG), 1, MAX_STEPS},
    {FIELD(struct run_settings, cache_bytes, NUMBER), 1, INFINITY},
    {0},
};

static const struct field config_fields[] = {
    {FIELD(struct config, preset, CHOICE), .choices = preset_names},
    {FIELD(struct config, data, JSON)},
    {FIELD(struct config, generator, JSON)},
    {FIELD(struct config, seed, LONG), 0, MAX_SEED},
    {FIELD(struct config, split_seed, LONG), 0, MAX_SEED},
    {FIELD(struct config, folds, INT), 1, MAX_FOLDS - 1},
    {FIELD(struct config, holdout, NUMBER), 0, 0.9},
    {FIELD(struct config, objective, INLINE), .fields = objective_option_fields},
    {FIELD(struct config, increasing, TEXTS)},
    {FIELD(struct config, decreasing, TEXTS)},
    {FIELD(struct config, recipe, INLINE), .fields = recipe_fields},
    {FIELD(struct config, max_iteration_steps, LONG), 1, MAX_STEPS},
    {"ensemblers", FIELD_JSON, .offset = offsetof(struct config, ensembler_list)},
    {"strategies", FIELD_TEXTS, .offset = offsetof(struct config, strategy_list)},
    {FIELD(struct config, metric, TEXT)},
    {FIELD(struct config, evaluator, OBJECT), .fields = evaluator_fields},
    {FIELD(struct config, adanet_loss_decay, NUMBER), 0, 0.999999},
    {FIELD(struct config, force_grow, BOOL)},
    {FIELD(struct config, abandon, BOOL)},
    {FIELD(struct config, summary_steps, LONG), 1, MAX_STEPS},
    {FIELD(struct config, summary_metrics, TEXTS)},
    {FIELD(struct config, run, INLINE), .fields = run_fields},
    {0},
};

struct recipe preset_recipe(enum preset preset)
{
    struct recipe recipe = recipe_defaults();
    recipe.optimizer.learning_rate = 0.003;
    if (preset == PRESET_CLASSIC)
        return recipe;
    recipe.early_stopping = true;
    recipe.prior_bias = true;
    recipe.mixed_precision = true;
    recipe.optimizer.name = OPTIMIZER_ADAMW;
    recipe.optimizer.schedule.name = SCHEDULE_COSINE;
    return recipe;
}

static void apply_preset(struct config *config)
{
    static const char *grow_and_all[] = {"grow", "all"};
    bool classic = config->preset == PRESET_CLASSIC;
    config->holdout = NAN;
    config->recipe = preset_recipe(config->preset);
    config->strategy_list = (struct text_list){grow_and_all, classic ? 1 : 2};
    config->evaluator = (struct evaluator){NULL, DIRECTION_UNSET, JUDGED_ON_UNSET};
    config->adanet_loss_decay = 0.9;
    config->run = (struct run_settings){
        .min_gain = NAN,
        .thinning = NAN,
        .predict_microseconds = NAN,
        .device = "cpu",
        .batch_folds = true,
        .rank_timeout = DEFAULT_RANK_TIMEOUT,
        .checkpoint_seconds = 60,
    };
    config->generator_name = classic ? "simple_dnn" : "auto";

    /* A count of iterations or steps is what the user wants, so no default stop comes before it. */
    bool counted = json_is_given(config->source, "max_iterations") ||
                   json_is_given(config->source, "max_steps");
    if (classic) {
        config->run.max_iterations = counted ? 0 : CLASSIC_ITERATIONS;
        return;
    }
    config->abandon = true;
    if (!counted && config->preset == PRESET_BEST)
        config->run.time_limit = json_is_given(config->source, "max_flops") ? 0 : 3600;
    static const int patience[] = {[PRESET_FAST] = 2, [PRESET_DEFAULT] = 3, [PRESET_BEST] = 12};
    config->run.max_stale_iterations = counted ? 0 : patience[config->preset];
}

/* Stricter than for a spec, which may inherit keys that its own choices leave idle. */
static adanet_status check_recipe(const struct recipe *recipe, adanet_error *err)
{
    if (recipe->steps > 0 && recipe->epochs > 0)
        return fail(err, ADANET_ERR_USAGE,
                    "steps and epochs are two ways to say how long to train; give one of them");
    const char *idle = optimizer_idle_key(&recipe->optimizer);
    if (idle)
        return fail(err, ADANET_ERR_USAGE,
                    "optimizer.%s would have no effect; remove it, or set the 'name' beside it "
                    "to one that uses it",
                    idle);
    return recipe_check(recipe, err);
}

static adanet_status read_generator(struct config *config, adanet_error *err)
{
    cJSON *given = json_get(config->source, "generator");
    if (cJSON_IsString(given))
        config->generator_name = arena_text(&config->arena, given->valuestring);
    else if (json_is_given(config->source, "generator") && !cJSON_IsObject(given))
        return fail(err, ADANET_ERR_USAGE, "generator must be a name, or an object with a 'name'");
    else if (json_is_given(given, "name") && !json_text(given, "name", NULL))
        return fail(err, ADANET_ERR_USAGE, "generator.name must be text");

    cJSON *options = cJSON_IsObject(given) ? given : json_add_object(config->source, "generator");
    if (!json_is_given(options, "name"))
        json_add_text(options, "name", config->generator_name);
    config->generator = options;
    config->generator_name = json_text(options, "name", NULL);
    return config->generator_name ? ADANET_OK : fail_memory(err);
}

static struct ensembler default_ensembler(const struct config *config)
{
    bool classic = config->preset == PRESET_CLASSIC;
    bool fixed = cJSON_IsFalse(json_get(config->generator, "learn_mixture_weights"));
    struct ensembler ensembler = {
        .mixture_weights = fixed     ? WEIGHTS_FIXED
                           : classic ? WEIGHTS_TRAINED
                                     : WEIGHTS_SOLVED,
        .adanet_lambda = NAN,
        .adanet_beta = NAN,
        .ridge = NAN,
        .mixture_weight_initializer = NAN,
        .use_bias = !classic && !config->forecasts, /* it would learn one period's luck */
        .warm_start_mixture_weights = !classic,
        .non_negative = !classic,
        .optimizer = config->recipe.optimizer,
    };
    ensembler.optimizer.weight_decay = 0; /* the complexity penalty takes its place */
    return ensembler;
}

static adanet_status read_ensembler(struct config *config, const cJSON *json, adanet_error *err)
{
    char where[32];
    (void)snprintf(where, sizeof where, "ensemblers.%d", config->ensembler_count);
    struct ensembler *ensembler = &config->ensemblers[config->ensembler_count++];
    *ensembler = default_ensembler(config);
    TRY(ensembler_read(json, where, &config->arena, ensembler, err));
    for (const struct ensembler *other = config->ensemblers; other < ensembler; other++) {
        if (strcmp(other->label, ensembler->label) == 0)
            return fail(err, ADANET_ERR_USAGE,
                        "two ensemblers are called '%s'; give %s a 'label' of its own",
                        ensembler->label, where);
    }
    return name_check(ensembler->label, "an ensembler's label", err);
}

static adanet_status read_ensemblers(struct config *config, adanet_error *err)
{
    const cJSON *list = config->ensembler_list;
    int count = list ? cJSON_GetArraySize(list) : 1;
    if (list && (!cJSON_IsArray(list) || count < 1 || count > MAX_ENSEMBLERS))
        return fail(err, ADANET_ERR_USAGE, "ensemblers must be a list of 1 to %d ensemblers",
                    MAX_ENSEMBLERS);
    config->ensemblers = ARENA_NEW(&config->arena, struct ensembler, (size_t)count);
    if (!config->ensemblers)
        return fail_memory(err);
    if (!list)
        return read_ensembler(config, NULL, err);
    for (const cJSON *item = list->child; item; item = item->next)
        TRY(read_ensembler(config, item, err));
    return ADANET_OK;
}

static adanet_status read_strategies(struct config *config, adanet_error *err)
{
    bool seen[STRATEGY_COUNT] = {0};
    for (int i = 0; i < config->strategy_list.count; i++) {
        const char *name = config->strategy_list.items[i];
        int strategy = word_position(strategy_names, name);
        if (strategy < 0)
            return fail(err, ADANET_ERR_USAGE,
                        "strategies.%d must be grow, solo, all or prune, not '%.80s'", i, name);
        if (seen[strategy])
            return fail(err, ADANET_ERR_USAGE, "strategies names '%s' twice", name);
        seen[strategy] = true;
        config->strategies[config->strategy_count++] = (enum strategy)strategy;
    }
    return config->strategy_count > 0
               ? ADANET_OK
               : fail(err, ADANET_ERR_USAGE, "strategies must name at least one strategy");
}

static adanet_status read_metrics(struct config *config, adanet_error *err)
{
    struct evaluator *evaluator = &config->evaluator;
    if (config->metric && evaluator->metric_name &&
        strcmp(config->metric, evaluator->metric_name) != 0)
        return fail(err, ADANET_ERR_USAGE,
                    "metric is '%s' but evaluator.metric_name is '%s'; give one of them",
                    config->metric, evaluator->metric_name);
    if (!evaluator->metric_name)
        evaluator->metric_name = config->metric ? config->metric : "adanet_loss";
    config->metric = NULL;
    if (strcmp(evaluator->metric_name, "adanet_loss") != 0)
        TRY(metric_find(evaluator->metric_name, &config->judging_metric, err));
    if (evaluator->objective == DIRECTION_UNSET)
        evaluator->objective = config->judging_metric && config->judging_metric->maximized
                                   ? DIRECTION_MAXIMIZE
                                   : DIRECTION_MINIMIZE;
    if (config->judging_metric && config->judging_metric->has_loss &&
        !json_is_given(config->source, "loss")) {
        config->objective.loss = config->judging_metric->loss;
        config->objective.loss_is_implied = true;
    }
    static double usual_levels[] = {0.1, 0.5, 0.9};
    if (config->forecasts && config->objective.quantiles.count == 0 &&
        !json_is_given(config->source, "loss"))
        config->objective.quantiles = (struct number_list){usual_levels, COUNT_OF(usual_levels)};
    if (config->objective.quantiles.count > 0 && !json_is_given(config->source, "loss"))
        config->objective.loss = LOSS_ABSOLUTE; /* which each level tilts */

    if (config->objective.cost.count > 0 && config->judging_metric &&
        config->judging_metric->uses_threshold)
        return fail(err, ADANET_ERR_USAGE,
                    "cost and the metric %s would each choose the threshold; give one of them",
                    config->judging_metric->name);

    if (config->summary_metrics.count > MAX_TRACKED_METRICS)
        return fail(err, ADANET_ERR_USAGE, "summary_metrics may name at most %d metrics",
                    MAX_TRACKED_METRICS);
    for (int i = 0; i < config->summary_metrics.count; i++)
        TRY(metric_find(config->summary_metrics.items[i], &config->tracked_metrics[i], err));

    /* Whoever sets the average's decay means the average to be used. */
    if (evaluator->data == JUDGED_ON_UNSET && !config->judging_metric &&
        json_is_given(config->source, "adanet_loss_decay"))
        evaluator->data = JUDGED_ON_MOVING_AVERAGE;
    return ADANET_OK;
}

adanet_status config_read(cJSON *json, struct config *config, adanet_error *err)
{
    *config = (struct config){.source = json, .preset = PRESET_DEFAULT};
    if (!json_is_whole(json))
        return fail_memory(err);
    /* Twice: the first reading finds the preset, whose values the second overrides. */
    TRY(fields_read(config_fields, json, "", &config->arena, config, err));
    apply_preset(config);
    TRY(fields_read(config_fields, json, "", &config->arena, config, err));

    if (config->run.split_layers.count > 0 && config->run.placement != PLACEMENT_LAYERS)
        return fail(err, ADANET_ERR_USAGE,
                    "split_layers would have no effect; remove it, or set placement to layers");
    TRY(dataset_check_options(config->data, err));
    TRY(check_recipe(&config->recipe, err));
    TRY(read_generator(config, err));
    config->forecasts = json_is_given(config->data, "horizon");
    TRY(read_ensemblers(config, err));
    /* One member that wins one period alone has mostly been lucky. */
    static const char *all_alone[] = {"all"};
    if (config->forecasts && config->preset != PRESET_CLASSIC &&
        !json_is_given(config->source, "strategies"))
        config->strategy_list = (struct text_list){all_alone, 1};
    TRY(read_strategies(config, err));
    return read_metrics(config, err);
}

void config_free(struct config *config)
{
    cJSON_Delete(config->source);
    arena_free(&config->arena);
    *config = (struct config){0};
}

bool config_has_weighting(const struct config *config, enum weighting weighting)
{
    for (int i = 0; i < config->ensembler_count; i++) {
        if (config->ensemblers[i].mixture_weights == weighting)
            return true;
    }
    return false;
}

bool config_runs_in_lockstep(const struct config *config)
{
    return config->evaluator.data == JUDGED_ON_MOVING_AVERAGE ||
           config_has_weighting(config, WEIGHTS_TRAINED);
}

bool config_has_matrix_weights(const struct config *config)
{
    for (int i = 0; i < config->ensembler_count; i++) {
        if (config->ensemblers[i].mixture_weight_type == MIXTURE_MATRIX)
            return true;
    }
    return false;
}

/* A limit of none is written by leaving it out, as it is given. */
static void remove_unset(const struct field *fields, cJSON *json)
{
    for (const struct field *field = fields; field->type != FIELD_END; field++) {
        if (field->type == FIELD_INLINE)
            remove_unset(field->fields, json);
        else if (field->min > 0 && json_number(json, field->key, NAN) == 0)
            cJSON_DeleteItemFromObjectCaseSensitive(json, field->key);
    }
}

cJSON *config_to_json(const struct config *config)
{
    cJSON *json = cJSON_CreateObject();
    fields_write(config_fields, config, json);
    remove_unset(config_fields, json);
    cJSON *ensemblers = json_add_list(json, "ensemblers");
    for (int i = 0; i < config->ensembler_count; i++)
        json_add(ensemblers, NULL, ensembler_to_json(&config->ensemblers[i]));
    return json;
}

void config_remove_run_settings(cJSON *json)
{
    for (const struct field *field = run_fields; field->type != FIELD_END; field++)
        cJSON_DeleteItemFromObjectCaseSensitive(json, field->key);
}
