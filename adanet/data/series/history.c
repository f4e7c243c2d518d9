#include "adanet/data/series/history.h"

#include "adanet/data/fit/describe.h"
#include "adanet/data/fit/schema.h"
#include "adanet/data/fit/targets.h"
#include "adanet/data/read/names.h"
#include "adanet/data/series/read.h"
#include "adanet/data/series/season.h"
#include "adanet/data/sharing.h"

enum { MOST_SUCCESSIONS = 100000 };

/* ---- Columns ---- */

static adanet_status claim_column(struct survey *survey, const char *name, const char *key,
                                  struct column **out, adanet_error *err)
{
    const struct source *source = &survey->source;
    int found = names_find(&source->names, name);
    if (found < 0)
        return names_fail(&source->names, source->readers->has_header, source->name, name,
                          ADANET_ERR_USAGE, err);
    *out = &survey->columns[found];
    if ((*out)->role != ROLE_INPUT)
        return fail(err, ADANET_ERR_USAGE,
                    "column '%s' is given to %s and has another role too; drop one", SHOWN(*out),
                    key);
    return ADANET_OK;
}

static adanet_status name_columns(struct survey *survey, struct history *history, adanet_error *err)
{
    const struct data_options *options = &survey->options;
    struct series_layout *layout = &history->layout;
    struct column *column = &survey->columns[*survey->targets];
    column->type = COLUMN_NUMERIC;
    column->type_given = true;
    column_explain(column, "the values to forecast");
    layout->target = arena_text(&history->arena, column->name);
    layout->time = arena_text(&history->arena, survey->columns[survey->time].name);
    layout->keys.items = ARENA_NEW(&history->arena, const char *, (size_t)options->series.count);
    for (int i = 0; i < options->series.count && layout->keys.items; i++) {
        TRY(claim_column(survey, options->series.items[i], "`data.series`", &column, err));
        column->role = ROLE_GROUP;
        column->type = COLUMN_CATEGORICAL;
        column->type_given = true;
        column_explain(column, "the series' names");
        layout->keys.items[layout->keys.count++] = arena_text(&history->arena, column->name);
    }
    for (int i = 0; i < options->known.count; i++)
        TRY(claim_column(survey, options->known.items[i], "`data.known`", &column, err));
    return history->arena.failed ? fail_memory(err) : ADANET_OK;
}

static bool is_known(const struct survey *survey, int column)
{
    for (int i = 0; i < survey->options.known.count; i++)
        if (names_find(&survey->source.names, survey->options.known.items[i]) == column)
            return true;
    return false;
}

/* Until its cells have been read, any column that is not known may be static. */
static adanet_status list_covariates(const struct survey *survey, struct history *history,
                                     adanet_error *err)
{
    struct series_layout *layout = &history->layout;
    layout->covariates = ARENA_NEW(&history->arena, struct covariate, (size_t)survey->column_count);
    for (int c = 0; c < survey->column_count && layout->covariates; c++) {
        const struct column *column = &survey->columns[c];
        if (column->role == ROLE_INPUT && covariate_may_be(column->type))
            layout->covariates[layout->covariate_count++] = (struct covariate){
                arena_text(&history->arena, column->name), column->type, is_known(survey, c),
                column_missing(column) + column_strays(column) > 0};
    }
    if (layout->covariate_count > MAX_COVARIATES)
        return fail(err, ADANET_ERR_DATA,
                    "%s has %d columns beside its series, and forecasts take at most %d; leave "
                    "some out with `data.ignore`",
                    survey->source.name, layout->covariate_count, MAX_COVARIATES);
    return history->arena.failed ? fail_memory(err) : ADANET_OK;
}

/* Such as 201803, or 20180304 in a file that declares it a number. Counted as they stand, they
 * would leap at the end of each year or month. */
static bool spells_dates_in_digits(const struct column *time)
{
    enum { TELLING_COUNT = 8, YEARS_LEAP = 201901 - 201812 };
    const struct summary *values = time->found.parts;
    if (time->type_given || !values || values->share_count < TELLING_COUNT || values->least < 1e5)
        return false;
    for (size_t i = 0; i < values->share_count; i++)
        if (isnan(date_of_number(values->shares[i].value)))
            return false;
    return values->least >= 1e7 || values->greatest - values->least >= YEARS_LEAP;
}

static void note_spellings(const struct survey *survey, struct history *history)
{
    struct series_layout *layout = &history->layout;
    const struct column *time = &survey->columns[survey->time];
    bool has_dates = time->type == COLUMN_DATETIME || spells_dates_in_digits(time);
    layout->frequency = (struct frequency){has_dates ? TIME_DAYS : TIME_NUMBERS, 1};
    layout->date_order = time->conventions.order;
    layout->decimal_comma = survey->columns[*survey->targets].conventions.decimal == ',';
    layout->missing = missing_values_join(survey->options.conventions.missing.texts,
                                          (struct text_list){0}, &history->arena)
                          .texts;
}

/* NULL if the covariate could tell series apart, and else why it is of no use. */
static const char *objection_to_static(const struct panel *panel, int covariate)
{
    double of_first = NAN;
    bool differs = false;
    for (size_t i = 0; i < panel->names.count; i++) {
        double own = NAN;
        for (const struct point *point = panel->series[i].first; point < panel->series[i].end;
             point++) {
            double cell = *panel_cell(panel, point, covariate);
            if (!isnan(own) && !isnan(cell) && cell != own)
                return "it changes with time; if its future will be known, name it in `data.known`";
            own = isnan(cell) ? own : cell;
        }
        of_first = i ? of_first : own;
        differs |= own != of_first && !(isnan(own) && isnan(of_first));
    }
    return differs ? NULL : "it is the same for every series";
}

static void keep_statics(struct survey *survey, struct history *history)
{
    struct series_layout *layout = &history->layout;
    struct panel *panel = &history->panel;
    int kept[MAX_COVARIATES], count = 0;
    for (int c = 0; c < layout->covariate_count; c++) {
        const struct covariate *covariate = &layout->covariates[c];
        const char *objection = covariate->is_known ? NULL : objection_to_static(panel, c);
        struct column *column =
            &survey->columns[names_find(&survey->source.names, covariate->name)];
        if (objection) {
            column->role = ROLE_NONE;
            column_explain(column, "%s", objection);
            observer_tell(survey->observer, ADANET_NOTE, "column '%s' is ignored: %s",
                          SHOWN(column), objection);
        } else {
            kept[count++] = c;
        }
    }
    double *to = panel->cells;
    for (size_t row = 0; row < panel->point_count; row++)
        for (int i = 0; i < count; i++)
            *to++ = panel->cells[row * (size_t)layout->covariate_count + (size_t)kept[i]];
    for (int i = 0; i < count; i++)
        layout->covariates[i] = layout->covariates[kept[i]];
    layout->covariate_count = count;
}

/* A static level that only one series has names that series, and so is left out of the model. */
static adanet_status blank_lone_levels(struct panel *panel, int covariate, adanet_error *err)
{
    OWNED(free) size_t *owners = NEW(size_t, panel->texts.count);
    if (!owners)
        return fail_memory(err);
    for (size_t i = 0; i < panel->names.count; i++) {
        double cell = *panel_cell(panel, panel->series[i].first, covariate);
        if (!isnan(cell))
            owners[(size_t)cell]++;
    }
    for (size_t i = 0; i < panel->point_count; i++) {
        double *cell = panel_cell(panel, &panel->points[i], covariate);
        *cell = isnan(*cell) || is_shared(owners[(size_t)*cell]) ? *cell : NAN;
    }
    return ADANET_OK;
}

/* ---- Time ---- */

static const struct series *longest_series(const struct panel *panel)
{
    const struct series *longest = panel->series;
    for (size_t i = 1; i < panel->names.count; i++)
        longest = panel->series[i].value_count > longest->value_count ? &panel->series[i] : longest;
    return longest;
}

static adanet_status check_horizon(const struct panel *panel, adanet_error *err)
{
    const struct series *longest = longest_series(panel);
    if (longest->value_count > (size_t)panel->layout->horizon)
        return ADANET_OK;
    return fail(
        err, ADANET_ERR_DATA,
        "the horizon of %d is too long for every series: the longest, %s, has %zu value%s, "
        "and learning needs more than the horizon; lower `data.horizon`, or check `data.series`",
        panel->layout->horizon, SERIES_NAME(panel, longest->first->series), longest->value_count,
        longest->value_count == 1 ? "" : "s");
}

static adanet_status infer_frequency(struct history *history, adanet_error *err)
{
    const struct panel *panel = &history->panel;
    struct frequency *frequency = &history->layout.frequency;
    size_t all = panel->point_count - panel->names.count, most = MIN(all, MOST_SUCCESSIONS);
    OWNED(free) struct succession *successions = NEW(struct succession, most);
    if (!successions)
        return fail_memory(err);
    size_t count = 0, seen = 0;
    for (const struct point *point = panel->points + 1; point < panel->points + panel->point_count;
         point++)
        if (point->series == point[-1].series && ++seen * most / all > count)
            successions[count++] = (struct succession){point[-1].time, point->time};
    *frequency = frequency_infer(successions, count, frequency->unit != TIME_NUMBERS);
    return ADANET_OK;
}

/* A part of the date is an input if it changes from step to step, and has come round again. */
static int choose_calendar(const struct panel *panel)
{
    const struct series *longest = longest_series(panel);
    struct frequency frequency = panel->layout->frequency;
    if (frequency.unit == TIME_NUMBERS)
        return 0;
    double days = (longest->end[-1].time.clock - longest->first->time.clock) / SECONDS_PER_DAY;
    bool is_daily =
        frequency.unit == TIME_SECONDS || (frequency.unit != TIME_MONTHS && frequency.step < 7);
    return (days > 700) << PART_MONTH | (frequency.unit != TIME_MONTHS && days > 180) << PART_DAY |
           (is_daily && days > 14) << PART_WEEKDAY |
           (frequency.unit == TIME_SECONDS && days > 2) << PART_HOUR;
}

/* Gives how it was found. A calendar's season counts once a series has gone through it twice. */
static const char *choose_season(struct history *history, int given)
{
    int season = frequency_season(history->layout.frequency);
    bool is_seen = season > 0 && 2 * (size_t)season <= longest_series(&history->panel)->value_count;
    history->layout.season = given ? given : is_seen ? season : season_detect(&history->panel);
    return given     ? "as given"
           : is_seen ? "by the calendar"
                     : "found in the values; `data.season` sets it";
}

/* The mean change of a series that changes little, to a power of two. */
static double choose_least_unit(const struct panel *panel)
{
    enum { LOWEST = -500, HIGHEST = 500 };
    size_t counts[HIGHEST - LOWEST + 1] = {0}, total = 0;
    for (const struct series *series = panel->series; series < panel->series + panel->names.count;
         series++) {
        double changes = 0;
        for (const struct point *point = series->first + 1; point < series->end; point++)
            changes += fmax(fabs(point->value - point[-1].value), 0);
        if (changes > 0) {
            counts[MIN(MAX(ilogb(changes / (double)series->value_count), LOWEST), HIGHEST) -
                   LOWEST]++;
            total++;
        }
    }
    for (size_t i = 0, below = 0; i < COUNT_OF(counts); i++)
        if (10 * (below += counts[i]) > total)
            return ldexp(1, (int)i + LOWEST);
    return 1;
}

static void tell_layout(const struct history *history, const char *season_source,
                        const adanet_observer *observer)
{
    const struct series_layout *layout = &history->layout;
    const struct panel *panel = &history->panel;
    observer_tell(
        observer, ADANET_NOTE,
        "forecasting '%s' %d step%s ahead, for %zu series with points %s; the season is %d (%s)",
        EXCERPT(layout->target), layout->horizon, layout->horizon == 1 ? "" : "s",
        panel->names.count, FREQUENCY_TEXT(layout->frequency), layout->season, season_source);
    double missing = 0;
    for (const struct series *series = panel->series; series < panel->series + panel->names.count;
         series++)
        if (series->last_value)
            missing += (double)series->last_value->position + 1 - (double)series->value_count;
    if (missing > 0)
        observer_tell(observer, ADANET_NOTE,
                      "%.0f of the series' times have no value, and count as missing; if they mean "
                      "zero, add rows that say so",
                      missing);
}

static adanet_status arrange(struct survey *survey, struct history *history, adanet_error *err)
{
    struct series_layout *layout = &history->layout;
    struct panel *panel = &history->panel;
    TRY(panel_sort(panel, err));
    TRY(check_horizon(panel, err));
    keep_statics(survey, history);
    TRY(infer_frequency(history, err));
    TRY(panel_align(panel, err));
    for (int c = 0; c < layout->covariate_count; c++)
        if (!layout->covariates[c].is_known && layout->covariates[c].type == COLUMN_CATEGORICAL)
            TRY(blank_lone_levels(panel, c, err));
    const char *season_source = choose_season(history, survey->options.season);
    features_choose_lookback(layout, (size_t)longest_series(panel)->last_value->position + 1);
    layout->calendar = choose_calendar(panel);
    layout->least_unit = choose_least_unit(panel);
    tell_layout(history, season_source, survey->observer);
    return features_make(layout, &history->features, err);
}

adanet_status history_read(struct survey *survey, struct history **out, cJSON **description,
                           adanet_error *err)
{
    OWNED(history_free) struct history *history = NEW(struct history, 1);
    if (!history)
        return fail_memory(err);
    history->layout.horizon = survey->options.horizon;
    history->plotted_series = survey->options.plot_series;
    history->panel.layout = &history->layout;
    TRY(name_columns(survey, history, err));
    TRY(schema_infer(survey, err));
    note_spellings(survey, history);
    TRY(list_covariates(survey, history, err));
    TRY(panel_add_survey(&history->panel, survey, PANEL_HISTORY, err));
    TRY(arrange(survey, history, err));

    struct target *target = NULL;
    survey->observer = NULL; /* series differ in size, so far values are no cause for warning */
    TRY(fit_targets(survey, true, &survey->arena, &target, err));
    TRY(describe_table(survey, target, description, err));
    series_layout_describe(&history->layout, json_add_object(*description, "series"));
    json_add_number(json_get(*description, "series"), "count", (double)history->panel.names.count);
    *out = TAKE(history);
    return json_is_whole(*description) ? ADANET_OK : fail_memory(err);
}

void history_free(struct history *history)
{
    if (!history)
        return;
    backtest_free(&history->backtest);
    features_free(&history->features);
    panel_free(&history->panel);
    arena_free(&history->arena);
    free(history);
}
