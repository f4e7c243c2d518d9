#include "search/config/table_defaults.h"

#include <math.h>
#include <string.h>

/* Beyond this, work is better spent on more passes of one network than on several networks. */
enum { MOST_ROWS_FOR_FOLDS = 150000 };
/* Beyond this, the classes are most of what a row costs. */
enum { MANY_CLASSES = 100 };
/* Below this, the rows that a fold keeps say next to nothing about those that it holds out. */
enum { FEWEST_ROWS_FOR_FOLDS = 10 };
enum { SMALL_TABLE_ROWS = 10000, FEWEST_ROWS_FOR_HOLDOUT = 50 };
enum { HURRIED_FOLDS = 3, USUAL_FOLDS = 5, MORE_FOLDS = 8, FEWEST_ROWS_PER_FOLD = 25 };

/* However many its rows, a backtest is one period, whose luck the search must not follow. */
#define BACKTEST_RIDGE 0.05
#define BACKTEST_GAIN 0.004

/* The share of the loss that a faster model may cost: to keep to a time, and without one. Seeds
 * differ by more than the second. */
#define HURRIED_THINNING 0.03
#define USUAL_THINNING 0.001
/* On fewer, folds differ so much that a hurried model loses several percent. */
enum { FEWEST_ROWS_TO_HURRY = 500 };

/* With more pixels than this in all, one long training beats a short one for each fold. */
#define MOST_PIXELS_FOR_FOLDS 5e5

static bool has_many_pixels(const struct dataset *dataset)
{
    return encoder_gives_pixels(dataset->encoder) &&
           (double)dataset->training_count * image_pixels(dataset->encoder->image) >
               MOST_PIXELS_FOR_FOLDS;
}

static bool has_valid_rows(const struct dataset *dataset)
{
    return dataset->rows.count > dataset->training_count;
}

static int most_labels(const struct encoder *encoder)
{
    int most = 0;
    for (int i = 0; i < encoder->target_count; i++)
        most = MAX(most, encoder->targets[i].label_count);
    return most;
}

static int column_count(const struct dataset *dataset)
{
    return dataset->rows.number_count + dataset->rows.category_count;
}

/* Each row that a member misses counts, and more folds make a smoother mean. So they take as much
 * of the work as the table's size leaves. */
static int preset_folds(const struct config *config, const struct dataset *dataset)
{
    const struct encoder *encoder = dataset->encoder;
    double rows = (double)dataset->training_count;
    if (config->preset == PRESET_FAST || config->preset == PRESET_CLASSIC)
        return USUAL_FOLDS;
    /* Here room or work may be short, or a fold is a period. */
    if (config->run.max_flops > 0 || config->run.max_model_bytes > 0 || encoder->bag_count > 0 ||
        encoder_gives_pixels(encoder) || dataset->times)
        return rows <= SMALL_TABLE_ROWS ? MORE_FOLDS : USUAL_FOLDS;

    static const int folds[] = {20, 12, MORE_FOLDS, USUAL_FOLDS};
    double size =
        rows * fmax(column_count(dataset) / 80.0, 1) * fmax(most_labels(encoder) / 5.0, 1);
    int tier =
        (config->preset != PRESET_BEST) + (size > SMALL_TABLE_ROWS) + (size > 3 * SMALL_TABLE_ROWS);
    return (int)fmin(folds[tier], fmax(rows / FEWEST_ROWS_PER_FOLD, MORE_FOLDS));
}

/* How many subnetworks of one fold the time limit allows. The pace is that of two cores, so that
 * the threads change no split. */
static double affordable_trainings(const struct config *config, const struct dataset *dataset)
{
    enum { CELLS_PER_SECOND = 4000000, CELLS_PER_ROW = 20, MOST_COLUMNS = 100, FEWEST_ROWS = 3000 };
    double cells = fmax((double)dataset->training_count, FEWEST_ROWS) *
                   (CELLS_PER_ROW + MIN(column_count(dataset), MOST_COLUMNS));
    return config->run.time_limit > 0 ? config->run.time_limit * CELLS_PER_SECOND / cells
                                      : INFINITY;
}

/* A second design is worth more than the usual folds, and a portfolio more than further ones. */
static int fold_count(const struct config *config, const struct dataset *dataset)
{
    enum { PORTFOLIO_DESIGNS = 8 };
    double trainings = affordable_trainings(config, dataset);
    if (dataset->training_count > SMALL_TABLE_ROWS && trainings < 2 * USUAL_FOLDS)
        return HURRIED_FOLDS;
    return (int)fmin(preset_folds(config, dataset),
                     fmax(trainings / PORTFOLIO_DESIGNS, USUAL_FOLDS));
}

static int default_folds(const struct config *config, const struct dataset *dataset)
{
    size_t rows = dataset->training_count;
    double row_cost = fmax(1, (double)most_labels(dataset->encoder) / MANY_CLASSES);
    enum judged_on judged_on = config->evaluator.data;
    if (judged_on == JUDGED_ON_FOLDS)
        return config->forecasts ? 2 : fold_count(config, dataset);
    if (config->preset == PRESET_CLASSIC || !isnan(config->holdout) || config->forecasts ||
        judged_on == JUDGED_ON_HOLDOUT || config_has_matrix_weights(config) ||
        rows < FEWEST_ROWS_FOR_FOLDS || (double)rows * row_cost > MOST_ROWS_FOR_FOLDS)
        return 1;
    if (has_many_pixels(dataset) && rows >= FEWEST_ROWS_FOR_HOLDOUT)
        return 1;
    if (dataset->is_frequency_table) /* every fold would learn the same rates */
        return 1;
    return fold_count(config, dataset);
}

static double default_holdout(const struct config *config, const struct dataset *dataset)
{
    enum judged_on judged_on = config->evaluator.data;
    double rows = (double)dataset->training_count;
    bool unwanted = has_valid_rows(dataset) || rows < FEWEST_ROWS_FOR_HOLDOUT ||
                    judged_on == JUDGED_ON_TRAINING || judged_on == JUDGED_ON_MOVING_AVERAGE;
    if (config->folds > 1 || (unwanted && judged_on != JUDGED_ON_HOLDOUT))
        return 0;
    return has_many_pixels(dataset) ? fmin(0.15, fmax(0.01, 3000 / rows))
                                    : fmin(0.2, fmax(0.01, 20000 / rows));
}

struct backtest_request config_backtest(const struct config *config)
{
    static const size_t rows[] = {[PRESET_FAST] = 40000,
                                  [PRESET_DEFAULT] = 120000,
                                  [PRESET_BEST] = 500000,
                                  [PRESET_CLASSIC] = 120000};
    int periods = config->folds ? config->folds : config->evaluator.data == JUDGED_ON_FOLDS ? 2 : 1;
    return (struct backtest_request){periods, rows[config->preset]};
}

adanet_status config_choose_split(struct config *config, const struct dataset *dataset,
                                  adanet_error *err)
{
    if (config->folds > 1 && config->holdout > 0)
        return fail(err, ADANET_ERR_USAGE,
                    "folds and holdout are two ways to split the rows; give one of them");
    if (config->folds == 0)
        config->folds = default_folds(config, dataset);
    if (config->forecasts && config->holdout > 0)
        return fail(err, ADANET_ERR_USAGE,
                    "holdout: forecasts hold out a period at the end of each series; `folds` gives "
                    "more periods, and a holdout of 0 none");
    if (isnan(config->holdout) && !config->forecasts)
        config->holdout = default_holdout(config, dataset);
    return ADANET_OK;
}

static bool holds_rows_out(const struct folds *folds)
{
    return folds->items[0].held_out.count > 0;
}

static enum judged_on default_judge(const struct config *config, const struct dataset *dataset,
                                    const struct folds *folds)
{
    if (has_valid_rows(dataset))
        return JUDGED_ON_VALID;
    if (holds_rows_out(folds))
        return config->folds > 1 ? JUDGED_ON_FOLDS : JUDGED_ON_HOLDOUT;
    return config->judging_metric || config_has_weighting(config, WEIGHTS_SOLVED)
               ? JUDGED_ON_TRAINING
               : JUDGED_ON_MOVING_AVERAGE;
}

static const char *objection_to_judge(const struct config *config, const struct dataset *dataset,
                                      const struct folds *folds)
{
    switch (config->evaluator.data) {
    case JUDGED_ON_MOVING_AVERAGE:
        if (config->judging_metric)
            return "the moving average follows adanet_loss only; to judge on a metric, set "
                   "evaluator.data to training, holdout, folds or valid";
        if (config_has_weighting(config, WEIGHTS_SOLVED))
            return "solved mixture weights exist only after training, so no moving average can "
                   "judge them; set evaluator.data, or train the weights alongside";
        return NULL;
    case JUDGED_ON_HOLDOUT:
        return config->folds == 1 && holds_rows_out(folds)
                   ? NULL
                   : "evaluator.data is holdout, which needs folds of 1 and a holdout of some rows";
    case JUDGED_ON_FOLDS:
        return config->folds > 1 && holds_rows_out(folds)
                   ? NULL
                   : "evaluator.data is folds, which needs at least 2 folds";
    case JUDGED_ON_VALID:
        return has_valid_rows(dataset) ? NULL : "evaluator.data is valid, which needs `valid`";
    default:
        return NULL;
    }
}

/* A member must earn about what one more fitted number would gain by chance: 1 / rows of loss. */
static void scale_penalty(struct ensembler *ensembler, double rows, double least_ridge,
                          enum loss_reduction reduction)
{
    double unit = reduction == REDUCTION_SUM ? 1 : 1 / fmax(rows, FEWEST_ROWS_FOR_FOLDS);
    if (isnan(ensembler->adanet_lambda))
        ensembler->adanet_lambda = 0.1 * unit;
    if (isnan(ensembler->adanet_beta))
        ensembler->adanet_beta = 0.1 * unit;
    if (isnan(ensembler->ridge))
        ensembler->ridge = fmax(2 * unit, least_ridge);
}

/* A bias for each of many classes would fit the luck of the few rows that each has there, and the
 * solver's work would grow faster than the classes. The members have biases of their own. */
static void drop_default_biases(struct config *config, const struct encoder *encoder)
{
    bool has_many = most_labels(encoder) > MANY_CLASSES;
    for (int i = 0; has_many && i < config->ensembler_count; i++) {
        if (!json_is_given(cJSON_GetArrayItem(config->ensembler_list, i), "use_bias"))
            config->ensemblers[i].use_bias = false;
    }
}

/* Fitted so that, with reading, a row takes under twice what it takes default CatBoost, which is
 * slow to read words. Numbers that may be codes leave less, as we read them both ways. Users' own
 * designs, texts and images are not hurried. */
static double usual_microseconds(const struct config *config, const struct dataset *dataset,
                                 const struct objective *objective)
{
    const struct encoder *encoder = dataset->encoder;
    if (dataset->training_count < FEWEST_ROWS_TO_HURRY ||
        strcmp(config->generator_name, "auto") != 0 || encoder->bag_count > 0 ||
        encoder_image_input(encoder))
        return 0;
    double nanoseconds = 50 + 600.0 * objective->logit_count;
    for (int i = 0; i < encoder->input_count; i++) {
        const struct input_column *input = &encoder->inputs[i];
        nanoseconds += input->type != COLUMN_NUMERIC ? 600 : input->category < 0 ? 75 : 55;
    }
    return nanoseconds / 1000;
}

/* `fast` has few folds to spare, and a run of format 1 keeps the model that it had. */
static void settle_thinning(struct config *config, const struct dataset *dataset,
                            const struct objective *objective)
{
    struct run_settings *run = &config->run;
    bool thins = config->preset == PRESET_DEFAULT && !dataset->encoder->is_format_1;
    if (isnan(run->predict_microseconds))
        run->predict_microseconds = thins ? usual_microseconds(config, dataset, objective) : 0;
    if (isnan(run->thinning))
        run->thinning = run->predict_microseconds > 0 ? HURRIED_THINNING
                        : thins                       ? USUAL_THINNING
                                                      : 0;
}

adanet_status config_fit_table(struct config *config, const struct dataset *dataset,
                               const struct folds *folds, const struct objective *objective,
                               adanet_error *err)
{
    if (config->evaluator.data == JUDGED_ON_UNSET)
        config->evaluator.data = default_judge(config, dataset, folds);
    const char *objection = objection_to_judge(config, dataset, folds);
    if (objection)
        return fail(err, ADANET_ERR_USAGE, "%s", objection);
    if (folds->count > 1 && config_has_matrix_weights(config))
        return fail(err, ADANET_ERR_USAGE,
                    "matrix mixture weights need one network per member, as each network's last "
                    "layer means something else; they cannot go with folds or a time column");

    if (config->judging_metric)
        TRY(metric_check(config->judging_metric, objective, err));
    for (int i = 0; i < config->summary_metrics.count; i++)
        TRY(metric_check(config->tracked_metrics[i], objective, err));
    for (int i = 0; i < config->ensembler_count; i++)
        scale_penalty(&config->ensemblers[i], folds->independent_rows,
                      config->forecasts ? BACKTEST_RIDGE : 0, objective->reduction);
    drop_default_biases(config, dataset->encoder);
    config->recipe.has_bags = dataset->encoder->bag_count > 0;
    config->recipe.has_pixels = encoder_gives_pixels(dataset->encoder);
    settle_thinning(config, dataset, objective);
    /* The best of a few candidates gains about this much by chance. */
    if (isnan(config->run.min_gain))
        config->run.min_gain =
            fmin(fmax(2 / folds->independent_rows, config->forecasts ? BACKTEST_GAIN : 1e-3), 0.1);
    return ADANET_OK;
}
