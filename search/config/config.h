/* A search's settings. docs/config.md describes each key. */
#pragma once

#include "adanet/data/folds.h"
#include "adanet/heads/metrics/metrics.h"
#include "adanet/heads/setup.h"
#include "ensemble/mixture/ensembler.h"
#include "subnetworks/task.h"

enum preset { PRESET_FAST, PRESET_DEFAULT, PRESET_BEST, PRESET_CLASSIC };
extern const char *const preset_names[];
struct recipe preset_recipe(enum preset preset);

enum strategy { STRATEGY_GROW, STRATEGY_SOLO, STRATEGY_ALL, STRATEGY_PRUNE, STRATEGY_COUNT };
extern const char *const strategy_names[];

enum judged_on {
    JUDGED_ON_UNSET = -1,
    JUDGED_ON_MOVING_AVERAGE,
    JUDGED_ON_TRAINING,
    JUDGED_ON_HOLDOUT,
    JUDGED_ON_FOLDS,
    JUDGED_ON_VALID,
};

enum direction { DIRECTION_UNSET = -1, DIRECTION_MINIMIZE, DIRECTION_MAXIMIZE };

struct evaluator {
    const char *metric_name;
    enum direction objective;
    enum judged_on data;
};

enum placement_kind { PLACEMENT_ROUND_ROBIN, PLACEMENT_REPLICATE, PLACEMENT_LAYERS };
extern const char *const placement_names[];

/* These may change when a search is run again. For each limit, 0 is none. */
struct run_settings {
    int max_iterations, max_stale_iterations;
    int64_t max_steps;
    double min_gain, thinning, predict_microseconds, max_flops, max_model_bytes, time_limit;
    int threads;
    const char *device;
    enum placement_kind placement;
    struct text_list split_layers;
    bool batch_folds;
    double rank_timeout;
    double checkpoint_seconds, cache_bytes;
    int64_t checkpoint_steps;
};

struct config {
    struct arena arena;
    cJSON *source; /* as given; the JSON members point into it */

    enum preset preset;
    const cJSON *data, *generator;
    int64_t seed, split_seed;
    int folds;
    double holdout;
    struct objective_options objective;
    struct text_list increasing, decreasing;
    struct recipe recipe;
    int64_t max_iteration_steps;
    const cJSON *ensembler_list;
    struct text_list strategy_list;
    const char *metric;
    struct evaluator evaluator;
    double adanet_loss_decay;
    bool force_grow, abandon;
    int64_t summary_steps;
    struct text_list summary_metrics;
    struct run_settings run;

    /* Worked out from the above. */
    bool forecasts; /* its data has a horizon */
    const char *generator_name;
    struct ensembler *ensemblers;
    enum strategy strategies[STRATEGY_COUNT];
    const struct metric *judging_metric; /* NULL for adanet_loss */
    const struct metric *tracked_metrics[MAX_TRACKED_METRICS];
    int ensembler_count, strategy_count;
};

/* Takes over `json`, even on failure; config_free() is due either way. */
adanet_status config_read(cJSON *json, struct config *config, adanet_error *err);
void config_free(struct config *config);

/* Whether any ensembler finds its weights in this way. */
bool config_has_weighting(const struct config *config, enum weighting weighting);

/* Whether mixtures follow the subnetworks' batches, and whether any reads last layers. */
bool config_runs_in_lockstep(const struct config *config);
bool config_has_matrix_weights(const struct config *config);

/* Every setting in force, so that searching with it repeats the run. */
cJSON *config_to_json(const struct config *config);

/* Removes from such a config the keys of struct run_settings. */
void config_remove_run_settings(cJSON *json);
