#include "ensemble/forecast/forecast.h"

#include "adanet/data/series/read.h"
#include "ensemble/model/predict.h"

enum { ROWS_AT_ONCE = 1 << 15 };

void forecasts_free(struct forecasts *forecasts)
{
    panel_free(&forecasts->panel);
    arena_free(&forecasts->arena);
}

static adanet_status read_panel(const struct forecast_request *request, struct pool *pool,
                                struct panel *panel, adanet_error *err)
{
    const adanet_table *tables[] = {[PANEL_STATE] = request->state,
                                    [PANEL_HISTORY] = request->history,
                                    [PANEL_FUTURE] = request->future};
    for (enum panel_part part = PANEL_STATE; part <= PANEL_FUTURE; part++) {
        struct panel_source source = {tables[part], part, request->options, pool,
                                      request->observer};
        TRY(panel_add_table(panel, &source, err));
    }
    TRY(panel_sort(panel, err));
    return panel_align(panel, err);
}

/* ---- Origins ---- */

/* Gives NULL to leave a series out. */
typedef adanet_status origin_rule(const struct panel *panel, const struct series *series,
                                  const struct point **out, adanet_error *err);

static adanet_status check_future(const struct panel *panel, const struct point *origin, int step,
                                  adanet_error *err)
{
    const struct series_layout *layout = panel->layout;
    const struct point *point = panel_find(panel, origin, step);
    for (int c = 0; c < layout->covariate_count; c++) {
        const struct covariate *covariate = &layout->covariates[c];
        double cell = point ? *panel_cell(panel, point, c) : ABSENT_CELL;
        if (!covariate->is_known || isfinite(cell) || (isnan(cell) && covariate->has_blanks))
            continue;
        return fail(err, ADANET_ERR_DATA,
                    "%s is missing the known column '%s' at the future time %s; give `future` a "
                    "table with %s",
                    SERIES_NAME(panel, origin->series), SHOWN(covariate),
                    MOMENT_TEXT(layout->frequency, panel_time(panel, origin, step)),
                    !point        ? "a row for each series and time to be forecast"
                    : isnan(cell) ? "a value there, as every training row had"
                                  : "that column");
    }
    return ADANET_OK;
}

/* A few blank rows at the end are missing values, but a whole horizon of them is the future. */
static adanet_status latest_origin(const struct panel *panel, const struct series *series,
                                   const struct point **out, adanet_error *err)
{
    if (!series->last_value)
        return fail(err, ADANET_ERR_DATA, "%s has no value of '%s' to forecast from; leave it out",
                    SERIES_NAME(panel, series->first->series), EXCERPT(panel->layout->target));
    const struct point *origin = series->end - 1;
    while (origin->part == PANEL_FUTURE)
        origin--;
    if (origin->position - series->last_value->position >= panel->layout->horizon)
        origin = series->last_value;
    for (int step = 1; step <= panel->layout->horizon; step++)
        TRY(check_future(panel, origin, step, err));
    *out = origin;
    return ADANET_OK;
}

static adanet_status earlier_origin(const struct panel *panel, const struct series *series,
                                    const struct point **out, adanet_error *err)
{
    (void)err;
    for (const struct point *point = series->first; point < series->end; point++)
        if (!isnan(point->value) &&
            series->last_value->position - point->position >= panel->layout->horizon)
            *out = point;
    return ADANET_OK;
}

static adanet_status choose_cuts(origin_rule *rule, struct forecasts *forecasts, adanet_error *err)
{
    const struct panel *panel = &forecasts->panel;
    int horizon = panel->layout->horizon;
    forecasts->cuts =
        ARENA_NEW(&forecasts->arena, struct cut, panel->names.count * (size_t)horizon);
    if (!forecasts->cuts)
        return fail_memory(err);
    for (size_t i = 0; i < panel->names.count; i++) {
        const struct point *origin = NULL;
        TRY(rule(panel, &panel->series[i], &origin, err));
        for (int step = 1; origin && step <= horizon; step++)
            forecasts->cuts[forecasts->count++] = (struct cut){origin, step};
    }
    if (forecasts->count > 0)
        return ADANET_OK;
    return fail(err, ADANET_ERR_DATA,
                "the horizon of %d is too long for %s%s: the last points of each are forecast from "
                "those before, so give the history too",
                horizon, SERIES_NAME(panel, 0), panel->names.count > 1 ? " and every other" : "");
}

/* ---- Predicting ---- */

static adanet_status predict_cuts(const struct forecast_request *request,
                                  const struct window_request *windows, size_t width,
                                  double *outputs, adanet_error *err)
{
    SCOPED(window_table_free) adanet_table table = {0};
    TRY(window_table_make(windows, &table, err));
    const struct predict_request prediction = {
        .model = request->model,
        .scan = {&table, request->model->context.encoder, .are_windows = true},
        .threads = request->threads,
    };
    OWNED(free) double *values = NULL;
    size_t rows = 0;
    TRY(model_predict_memory(&prediction, &values, &rows, err));
    memcpy(outputs, values, rows * width * sizeof *values);
    return ADANET_OK;
}

static adanet_status forecast(const struct forecast_request *request, origin_rule *rule,
                              struct forecasts *out, adanet_error *err)
{
    *out = (struct forecasts){.panel.layout = request->model->context.encoder->series};
    if (!out->panel.layout)
        return fail(
            err, ADANET_ERR_USAGE,
            "the model was searched without `data.horizon`, so it predicts rows and not series; "
            "use adanet_model_predict_table()");
    OWNED(pool_free) struct pool *pool = NULL;
    SCOPED(features_free) struct features features = {0};
    TRY(pool_new(request->threads, &pool, err));
    TRY(read_panel(request, pool, &out->panel, err));
    if (!rule)
        return ADANET_OK;
    TRY(choose_cuts(rule, out, err));
    TRY(features_make(out->panel.layout, &features, err));
    TRY(output_layout_new(request->model, (struct output_style){0}, &out->arena, &out->layout,
                          err));
    size_t width = out->layout.count;
    out->outputs = ARENA_NEW(&out->arena, double, out->count *width);
    if (!out->outputs)
        return fail_memory(err);
    for (size_t first = 0; first < out->count; first += ROWS_AT_ONCE) {
        const struct window_request windows = {
            &out->panel,       &features,
            out->cuts + first, MIN(out->count - first, ROWS_AT_ONCE),
            .pool = pool,      .observer = request->observer};
        TRY(predict_cuts(request, &windows, width, out->outputs + first * width, err));
    }
    return ADANET_OK;
}

adanet_status forecast_nothing(const struct forecast_request *request, struct forecasts *out,
                               adanet_error *err)
{
    return forecast(request, NULL, out, err);
}

adanet_status forecast_future(const struct forecast_request *request, struct forecasts *out,
                              adanet_error *err)
{
    return forecast(request, latest_origin, out, err);
}

adanet_status forecast_past(const struct forecast_request *request, struct forecasts *out,
                            adanet_error *err)
{
    return forecast(request, earlier_origin, out, err);
}
