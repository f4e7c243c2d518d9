#include "ensemble/forecast/scores.h"

#include "adanet/heads/objective.h"

struct mean {
    double sum, count;
};

static void mean_add(struct mean *mean, double value)
{
    mean->sum += isfinite(value) ? value : 0;
    mean->count += isfinite(value);
}

static double mean_of(struct mean mean)
{
    return mean.count > 0 ? mean.sum / mean.count : NAN;
}

struct errors {
    struct mean mase, smape;             /* over the series */
    struct mean absolute, relative;      /* over the rows of the series in hand */
    struct mean mae, pinball, size, hit; /* over all rows */
};

/* The levels of a row's outputs, of which the first is the prediction. */
struct levels {
    double values[MAX_VALUES], normal_scores[MAX_VALUES];
    int count;
};

static double normal_score(double level)
{
    double low = -10, high = 10;
    while (high - low > 1e-9)
        *(erfc(-(low + high) / 2 * M_SQRT1_2) / 2 < level ? &low : &high) = (low + high) / 2;
    return low;
}

static struct levels levels_of(const struct model *model)
{
    struct head head = objective_head_of(model->context.objective, 0);
    struct levels levels = {{0.5}, .count = head_value_count(&head)};
    for (int i = 1; i < levels.count; i++) {
        levels.values[i] = head_level(&head, head_value_rank(&head, i));
        levels.normal_scores[i] = normal_score(levels.values[i]);
    }
    return levels;
}

static void add_row(struct errors *errors, const struct levels *levels, const double *outputs,
                    double actual)
{
    double error = fabs(actual - *outputs);
    mean_add(&errors->absolute, error);
    mean_add(&errors->relative, error > 0 ? 200 * error / (fabs(actual) + fabs(*outputs)) : 0);
    mean_add(&errors->mae, error);
    mean_add(&errors->size, fabs(actual));
    for (int i = levels->count > 1; i < levels->count; i++)
        mean_add(&errors->pinball,
                 2 * (actual - outputs[i]) * (levels->values[i] - (actual < outputs[i])));
    if (levels->count > 2)
        mean_add(&errors->hit, actual >= outputs[1] && actual <= outputs[levels->count - 1]);
}

/* A series that never changed has no MASE. */
static void end_series(struct errors *errors, double scale)
{
    mean_add(&errors->mase, scale > 0 ? mean_of(errors->absolute) / scale : NAN);
    mean_add(&errors->smape, mean_of(errors->relative));
    errors->absolute = errors->relative = (struct mean){0};
}

static void describe(const struct errors *errors, cJSON *object)
{
    json_add_number(object, "mase", mean_of(errors->mase));
    json_add_number(object, "smape", mean_of(errors->smape));
    json_add_number(object, "wql", mean_of(errors->pinball) / mean_of(errors->size));
    json_add_number(object, "mae", mean_of(errors->mae));
    if (errors->hit.count > 0)
        json_add_number(object, "coverage", mean_of(errors->hit));
}

double seasonal_naive(const struct panel *panel, struct cut cut)
{
    const struct point *first = panel->series[cut.origin->series].first, *point = cut.origin;
    for (; point >= first; point--)
        if ((cut.origin->position + cut.step - point->position) % panel->layout->season == 0 &&
            !isnan(point->value))
            return point->value;
    for (point = cut.origin; point > first && isnan(point->value);)
        point--;
    return point->value;
}

/* Of the changes over one season, up to an origin. */
struct changes {
    struct mean absolute, square;
};

static struct changes changes_before(const struct panel *panel, const struct point *origin)
{
    struct changes changes = {0};
    for (const struct point *point = panel->series[origin->series].first; point <= origin;
         point++) {
        const struct point *earlier = panel_find(panel, point, -panel->layout->season);
        double change = earlier ? point->value - earlier->value : NAN;
        mean_add(&changes.absolute, fabs(change));
        mean_add(&changes.square, change * change);
    }
    return changes;
}

void forecast_scores_add(const struct scored_forecasts *forecasts, cJSON *object)
{
    const struct panel *panel = forecasts->panel;
    struct levels levels = levels_of(forecasts->model);
    struct errors own = {0}, naive = {0};
    for (size_t row = 0; row < forecasts->count;) {
        uint32_t series = forecasts->cuts[row].origin->series;
        struct changes changes = changes_before(panel, forecasts->cuts[row].origin);
        for (; row < forecasts->count && forecasts->cuts[row].origin->series == series; row++) {
            struct cut cut = forecasts->cuts[row];
            const struct point *outcome = panel_find(panel, cut.origin, cut.step);
            if (!outcome || isnan(outcome->value))
                continue;
            add_row(&own, &levels, forecasts->outputs + row * (size_t)levels.count, outcome->value);
            /* Its bands are those of a random walk from season to season. */
            int seasons = (cut.step - 1) / panel->layout->season + 1;
            double deviation = sqrt(seasons * fmax(mean_of(changes.square), 0));
            double outputs[MAX_VALUES] = {seasonal_naive(panel, cut)};
            for (int i = 1; i < levels.count; i++)
                outputs[i] = *outputs + levels.normal_scores[i] * deviation;
            add_row(&naive, &levels, outputs, outcome->value);
        }
        end_series(&own, mean_of(changes.absolute));
        end_series(&naive, mean_of(changes.absolute));
    }
    json_add_number(object, "rows", own.mae.count);
    json_add_number(object, "series", own.smape.count);
    describe(&own, object);
    describe(&naive, json_add_object(object, "seasonal_naive"));
}
