#include "search/scoring/backtest.h"

#include "adanet/data/series/history.h"
#include "adanet/data/sharing.h"
#include "ensemble/forecast/scores.h"
#include "search/iteration.h"
#include "search/scoring/score.h"

enum { HORIZONS_PLOTTED = 3 }; /* before the origin */

/* The outputs for a sample's rows, in the order of the rows. */
static adanet_status predict(const struct problem *problem, const struct model *model,
                             const struct sample *sample, struct arena *arena,
                             struct scored_forecasts *out, adanet_error *err)
{
    const struct dataset *dataset = problem->dataset;
    struct output_layout layout;
    OWNED(free) float *logits = NULL;
    TRY(output_layout_new(model, (struct output_style){0}, arena, &layout, err));
    TRY(ensemble_logits(problem, &model->ensemble, sample, &logits, err));
    const float **places = ARENA_NEW(arena, const float *, dataset->rows.count);
    struct cut *cuts = ARENA_NEW(arena, struct cut, sample->labels.count);
    double *outputs = ARENA_NEW(arena, double, sample->labels.count *layout.count);
    if (arena->failed)
        return fail_memory(err);
    const float *next = logits;
    for (const struct fold_rows *part = sample->parts; part < sample->parts + sample->part_count;
         part++)
        for (size_t i = 0; i < part->rows.count; i++, next += problem->objective->logit_count)
            places[part->rows.items[i]] = next;
    *out = (struct scored_forecasts){model, &dataset->history->panel, cuts, outputs, 0};
    for (size_t row = 0; row < dataset->rows.count; row++) {
        if (!places[row])
            continue;
        outputs_compute(model, &layout, &dataset->rows, row, places[row],
                        outputs + out->count * layout.count);
        cuts[out->count++] = dataset->history->backtest.cuts[row];
    }
    return ADANET_OK;
}

/* ---- Plots ---- */

enum line { ACTUAL, PREDICTION, LOWER, UPPER, NAIVE, OWNERS, LINE_COUNT };
static const char *const line_names[] = {"actual", "prediction", "lower", "upper",
                                         "seasonal_naive"};

/* Sums over some series, for the steps from `before` up to the origin, and then the horizon. */
struct plot {
    double *lines[LINE_COUNT];
    int before, horizon, width; /* the last counts a row's outputs */
    size_t series;
};

/* The first row of a whole horizon that ends its series. */
static bool starts_last_window(const struct scored_forecasts *forecasts, size_t row)
{
    const struct point *origin = forecasts->cuts[row].origin;
    int horizon = forecasts->panel->layout->horizon;
    size_t last = row + (size_t)horizon - 1;
    return last < forecasts->count && forecasts->cuts[last].origin == origin &&
           forecasts->panel->series[origin->series].last_value->position ==
               origin->position + horizon;
}

static void add_window(struct plot *plot, const struct scored_forecasts *forecasts, size_t row)
{
    const struct point *origin = forecasts->cuts[row].origin;
    plot->series++;
    double value = NAN; /* it stands in at gaps, which would otherwise dent a total */
    for (int step = 1 - plot->before, at = 0; step <= plot->horizon; step++, at++) {
        const struct point *point = panel_find(forecasts->panel, origin, step);
        value = point && !isnan(point->value) ? point->value : value;
        if (isnan(value))
            continue;
        plot->lines[ACTUAL][at] += value;
        plot->lines[OWNERS][at]++;
        if (step <= 0)
            continue;
        const double *outputs = forecasts->outputs + (row + (size_t)step - 1) * (size_t)plot->width;
        plot->lines[PREDICTION][at] += *outputs;
        plot->lines[LOWER][at] += outputs[plot->width > 1];
        plot->lines[UPPER][at] += outputs[plot->width - 1];
        plot->lines[NAIVE][at] += seasonal_naive(forecasts->panel, (struct cut){origin, step});
    }
}

/* A sum is shown only at steps where every one of its series has begun. */
static void end_plot(struct plot *plot, const char *name, cJSON *list)
{
    int length = plot->before + plot->horizon;
    cJSON *item = json_add_object(list, NULL);
    json_add_text(item, "name", name);
    json_add_number(item, "series", (double)plot->series);
    for (int line = 0; line < OWNERS; line++) {
        cJSON *values = json_add_list(item, line_names[line]);
        for (int at = line == ACTUAL ? 0 : plot->before; at < length; at++)
            json_add_float(values, NULL,
                           plot->lines[OWNERS][at] == (double)plot->series
                               ? (float)plot->lines[line][at]
                               : NAN);
    }
}

static void clear_plot(struct plot *plot)
{
    plot->series = 0;
    for (int line = 0; line < LINE_COUNT; line++)
        memset(plot->lines[line], 0, (size_t)(plot->before + plot->horizon) * sizeof(double));
}

static adanet_status add_plots(const struct scored_forecasts *forecasts, int singles,
                               struct arena *arena, cJSON *list, adanet_error *err)
{
    const struct series_layout *layout = forecasts->panel->layout;
    struct head head = objective_head_of(forecasts->model->context.objective, 0);
    struct plot plot = {
        .before = MIN(HORIZONS_PLOTTED * MAX(layout->horizon, layout->season), layout->lookback),
        layout->horizon,
        head_value_count(&head)};
    for (int line = 0; line < LINE_COUNT; line++)
        plot.lines[line] = ARENA_NEW(arena, double, (size_t)(plot.before + plot.horizon));
    if (arena->failed)
        return fail_memory(err);
    for (size_t row = 0; row < forecasts->count; row++)
        if (starts_last_window(forecasts, row))
            add_window(&plot, forecasts, row);
    if (is_shared(plot.series))
        end_plot(&plot, NULL, list);
    for (size_t row = 0; row < forecasts->count && singles > 0; row++) {
        if (!starts_last_window(forecasts, row))
            continue;
        singles--;
        clear_plot(&plot);
        add_window(&plot, forecasts, row);
        end_plot(&plot, SERIES_NAME(forecasts->panel, forecasts->cuts[row].origin->series), list);
    }
    return ADANET_OK;
}

adanet_status backtest_describe(const struct problem *problem, const struct leader *leader,
                                const struct model *model, const struct sample *sample,
                                cJSON *summary, cJSON *diagnostics, adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct scored_forecasts forecasts;
    TRY(predict(problem, model, sample, &arena, &forecasts, err));
    forecast_scores_add(&forecasts, json_add_object(summary, "backtest"));

    /* The quantiles of a lone series' outcomes are its last values. */
    const struct history *history = problem->dataset->history;
    if (!is_shared(history->panel.names.count) && history->plotted_series == 0) {
        json_add_list(diagnostics, "targets");
        json_add_number(diagnostics, "target_count", 0);
    }
    cJSON *plots = json_add_list(diagnostics, "backtest_plots");
    sample = leader_sample(problem, leader, &problem->samples.held_out);
    if (sample->part_count == 0)
        return ADANET_OK;
    TRY(predict(problem, model, sample, &arena, &forecasts, err));
    return add_plots(&forecasts, history->plotted_series, &arena, plots, err);
}
