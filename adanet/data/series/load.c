#include "adanet/data/series/load.h"

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "adanet/data/copies/owners.h"
#include "adanet/data/fit/schema.h"
#include "adanet/data/series/history.h"

enum { USUAL_WIDTH = 100 }; /* in columns; wider rows are fewer */

OWNABLE(dataset_free)

static const char *objection_to(const struct dataset_request *request, const struct survey *survey)
{
    const struct data_options *options = &survey->options;
    if (survey->target_count != 1 || survey->time < 0)
        return "needs one `data.target`, and `data.time`";
    if (request->valid || request->test)
        return "cannot go with `valid` or `test`: the end of each series is held out, and "
               "adanet_model_evaluate() scores later points, given with their history";
    if (options->group || options->weight)
        return "cannot go with `data.group` or `data.weight`; `data.series` tells the series apart";
    if (options_give_frames(options) || request->targets_are_counts)
        return "cannot go with an exposure, offset or scale, or a loss for counts: each window has "
               "an offset and a scale of its own";
    if (options->task != TASK_AUTO && options->task != TASK_REGRESSION)
        return "forecasts numbers, so `data.task` must be regression";
    for (int c = 0; c < survey->column_count; c++)
        if (survey->columns[c].role != ROLE_NONE && column_is_only_bag(&survey->columns[c]))
            return "cannot go with `data.text` or a sparse column; leave it out with `data.ignore`";
    return NULL;
}

static adanet_status read_history(const struct dataset_request *request, struct history **out,
                                  cJSON **description, adanet_error *err)
{
    SCOPED(survey_free) struct survey survey = {0};
    TRY(schema_open(request, &survey, err));
    const char *objection = objection_to(request, &survey);
    if (objection)
        return fail(err, ADANET_ERR_USAGE, "`data.horizon` %s", objection);
    return history_read(&survey, out, description, err);
}

static adanet_status load_windows(const struct dataset_request *request,
                                  const struct history *history, struct dataset **out,
                                  adanet_error *err)
{
    const struct window_request windows = {
        &history->panel,      &history->features, history->backtest.cuts, history->backtest.count,
        .with_targets = true, request->pool,      request->observer};
    SCOPED(window_table_free) adanet_table table = {0};
    TRY(window_table_make(&windows, &table, err));
    OWNED(cJSON_Delete) cJSON *options = window_table_options(&table, &history->features);
    if (!json_is_whole(options))
        return fail_memory(err);
    return dataset_load(&(struct dataset_request){&table, .options = options, .are_windows = true,
                                                  .pool = request->pool},
                        out, err);
}

/* Rows whose targets lie within a horizon of one another share their luck, and so are a group. A
 * row's time counts up to the end of its series, as the periods do. */
static adanet_status place_rows(const struct history *history, struct dataset *dataset,
                                adanet_error *err)
{
    const struct backtest *backtest = &history->backtest;
    const struct panel *panel = &history->panel;
    OWNED(free) uint32_t *groups = NEW(uint32_t, panel->point_count); /* from 1, by first point */
    dataset->groups = NEW(uint32_t, backtest->count);
    dataset->times = NEW(double, backtest->count);
    if (!groups || !dataset->groups || !dataset->times)
        return fail_memory(err);
    uint32_t count = 0;
    for (size_t row = 0; row < backtest->count; row++) {
        struct cut cut = backtest->cuts[row];
        const struct series *series = &panel->series[cut.origin->series];
        ptrdiff_t place = panel_find(panel, cut.origin, cut.step) - series->first;
        uint32_t *group =
            &groups[series->first - panel->points + place - place % panel->layout->horizon];
        *group = *group ? *group : ++count;
        dataset->groups[row] = *group - 1;
        dataset->times[row] = (double)(cut.origin->position - series->last_value->position);
    }
    TRY(blur_owned_numbers(dataset, err));
    return pool_owned_levels(dataset, dataset->groups, err);
}

/* The encoder gets a copy of the layout, by way of the JSON that a model holds. */
static adanet_status describe_windows(const struct history *history, struct dataset *dataset,
                                      adanet_error *err)
{
    struct encoder *encoder = dataset->encoder;
    OWNED(cJSON_Delete) cJSON *json = cJSON_CreateObject();
    OWNED(free) char *text = NULL;
    series_layout_write(&history->layout, json);
    TRY(json_print(json, &text, err));
    TRY(series_layout_read(json, &encoder->arena, &encoder->series, err));
    dataset->fingerprint = hash_bytes(random_key(dataset->fingerprint, text),
                                      history->backtest.holder, history->backtest.count);
    for (size_t i = 0; i < history->panel.point_count; i++)
        encoder->targets->never_negative &= !(history->panel.points[i].value < 0);
    return ADANET_OK;
}

adanet_status series_load(const struct dataset_request *request, struct backtest_request backtest,
                          struct dataset **out, adanet_error *err)
{
    OWNED(history_free) struct history *history = NULL;
    OWNED(cJSON_Delete) cJSON *description = NULL;
    OWNED(dataset_free) struct dataset *dataset = NULL;
    *out = NULL;
    TRY(read_history(request, &history, &description, err));
    size_t width = history->features.count + (size_t)history->layout.covariate_count;
    backtest.most_rows = backtest.most_rows * USUAL_WIDTH / MAX(width, USUAL_WIDTH);
    TRY(backtest_make(&history->panel, backtest, &history->backtest, err));
    TRY(load_windows(request, history, &dataset, err));
    TRY(place_rows(history, dataset, err));
    TRY(describe_windows(history, dataset, err));
    free(TAKE(dataset->origins));
    cJSON_Delete(dataset->description);
    dataset->description = TAKE(description);
    dataset->history = TAKE(history);
    *out = TAKE(dataset);
    return ADANET_OK;
}
