/* A model file holds only the layout, so a change to a formula here or in theta.c is a change of
 * format. */
#include "adanet/data/series/windows/features.h"

#include "adanet/data/series/windows/algebra.h"
#include "adanet/data/series/windows/theta.h"

const char *const feature_kind_names[] = {"frame",  "forecast", "lag",   "relative",
                                          "change", "trait",    "known", NULL};

enum { FEWEST_RECENT = 48, FEWEST_TO_REGRESS = 128, SINGLE_LAGS = 6, CHANGES = 4, BACKFITS = 2 };

#define BOUND 20.0 /* of a feature, so that no outlier throws a line far off */
#define DAMPING 0.9

static int recent_length(const struct series_layout *layout)
{
    int fewest = FEWEST_RECENT;
    for (int c = 0; c < layout->covariate_count; c++)
        fewest = layout->covariates[c].is_known ? FEWEST_TO_REGRESS : fewest;
    return MAX(MAX(fewest, 3 * layout->horizon), SEASONS * layout->season);
}

void features_choose_lookback(struct series_layout *layout, size_t longest)
{
    int season = layout->season;
    int cycle = season % 24 == 0 ? 7 * season : season == 7 || season == 5 ? 52 * season : 0;
    layout->cycle = 3 * (size_t)cycle < 2 * longest && 2 * cycle <= MAX_LOOKBACK ? cycle : 0;
    int wanted = MAX(recent_length(layout), 2 * layout->cycle + season);
    size_t least = (size_t)MAX(layout->horizon, season) + 1;
    layout->lookback = (int)MIN(MAX(MIN((size_t)wanted, longest), least), MAX_LOOKBACK);
}

const char *calendar_name(const struct series_layout *layout, enum date_part part,
                          struct arena *arena)
{
    return arena_printf(arena, "%s.%s", layout->time, date_part_names[part]);
}

static void add_named(const struct analysis *analysis, struct feature feature)
{
    struct features *features = analysis->features;
    if (feature.kind != FEATURE_FRAME && feature.kind != FEATURE_TRAIT)
        feature.signal = clipped(feature.signal, BOUND);
    if (RESERVE(features->items, features->capacity, features->count + 1))
        features->items[features->count++] = feature;
    else
        features->arena.failed = true;
}

static void add(const struct analysis *analysis, enum feature_kind kind, const char *name,
                int reach, struct signal signal)
{
    const char *full = arena_printf(&analysis->features->arena, reach ? "%s.%s_%d" : "%s.%s",
                                    analysis->layout->target, name, reach);
    add_named(analysis, (struct feature){full, kind, reach, signal});
}

static struct signal against_offset(const struct analysis *analysis, struct signal forecast)
{
    return ratio(difference(forecast, analysis->offset), analysis->scale);
}

static void add_forecast(const struct analysis *analysis, const char *name, struct signal forecast)
{
    add(analysis, FEATURE_FORECAST, name, 0, against_offset(analysis, forecast));
}

/* ---- Other forecasts ---- */

/* Two steps of reweighted least squares come near enough. */
static struct signal near_median(const struct analysis *analysis, struct signal x)
{
    struct signal middle = mean(x), least = times(analysis->unit, 0.05);
    for (int i = 0; i < 2; i++) {
        struct signal distance = sum(magnitude(difference(x, middle)), least);
        struct signal weights = ratio(least, distance);
        middle = ratio(mean(product(x, weights)), mean(weights));
    }
    return middle;
}

static void add_trends(const struct analysis *analysis)
{
    struct signal x = analysis->adjusted, base = sum(analysis->level, analysis->season);
    struct signal time = signal_new(x.program, SIGNAL_RAMP, x.length);
    struct signal damping = power(signal_constant(x.program, DAMPING), analysis->step);
    struct signal damped_steps = times(minus(damping, 1), DAMPING / (DAMPING - 1));
    struct signal ahead = difference(plus(analysis->step, x.length), mean(beside(time, x)));
    struct signal changes = difference(x, delayed(x, 1));

    add_forecast(analysis, analysis->layout->season > 1 ? "naive" : "seasonal_naive",
                 sum(analysis->levels[0], analysis->season));
    add_forecast(analysis, "damped_trend",
                 sum(base, product(slope_of(x, time, 0.85), damped_steps)));
    add_forecast(analysis, "drift", sum(base, product(mean(changes), analysis->step)));
    add_forecast(analysis, "recent_drift",
                 sum(base, product(faded_mean(changes, 0.7), damped_steps)));
    add_forecast(analysis, "line",
                 sum(sum(mean(x), product(analysis->slope, ahead)), analysis->season));
    add_forecast(analysis, "smooth", sum(analysis->levels[2], analysis->season));
    add_forecast(analysis, "smoother", sum(analysis->levels[3], analysis->season));
    add_forecast(analysis, "mean", sum(mean(x), analysis->season));
    add_forecast(analysis, "median", sum(near_median(analysis, x), analysis->season));
    /* It matters only where it is near, as for counts. */
    add(analysis, FEATURE_FORECAST, "zero", 0,
        clipped(against_offset(analysis, times(analysis->offset, 0)), 3));
}

static void add_seasons(const struct analysis *analysis)
{
    struct signal x = analysis->values;
    int season = analysis->layout->season;
    struct signal naive =
        aligned(analysis, x, season, 0, (struct taps){.count = 4, .decay = LATEST});
    struct signal changes = difference(x, delayed(x, season));
    struct signal place =
        aligned(analysis, signal_new(x.program, SIGNAL_RAMP, season), season, 0, (struct taps){0});
    struct signal seasons = plus(over(difference(analysis->step, place), season), 1);
    add_forecast(analysis, "seasonal_naive", naive);
    add_forecast(analysis, "seasonal_drift", sum(naive, product(mean(changes), seasons)));
    add_forecast(analysis, "last_drift",
                 sum(naive, product(mean_back(changes, 0, season), seasons)));
    add_forecast(analysis, "shifted_season", sum(naive, faded_mean(changes, 0.5)));
    add_forecast(analysis, "seasonal_mean",
                 aligned(analysis, x, season, 0, (struct taps){.count = SEASONS}));

    struct signal rest =
        difference(analysis->adjusted, signal_mean(analysis->adjusted, x.length,
                                                   (struct taps){season / 2, .count = season | 1}));
    add(analysis, FEATURE_FORECAST, "season", 0, ratio(analysis->swing, analysis->scale));
    for (int back = 0; back < 2; back++)
        add(analysis, FEATURE_FORECAST, back ? "earlier_surprise" : "surprise", 0,
            ratio(aligned(analysis, rest, season, back * season, (struct taps){0}),
                  analysis->scale));
    add(analysis, FEATURE_CHANGE, "same_phase_change", 0,
        ratio(aligned(analysis, changes, season, 0, (struct taps){0}), analysis->unit));
    add(analysis, FEATURE_CHANGE, "seasonal_change", 0,
        ratio(mean_back(changes, 0, 1), analysis->unit));
    add(analysis, FEATURE_TRAIT, "trust", 0, analysis->trust);
    add(analysis, FEATURE_TRAIT, "unsteadiness", 0,
        ratio(mean(magnitude(difference(changes, mean(changes)))), analysis->unit));
}

static void add_cycle(const struct analysis *analysis)
{
    struct signal x = analysis->features->history;
    int season = analysis->layout->season, cycle = analysis->layout->cycle;
    struct signal changes = difference(x, delayed(x, cycle));
    struct signal last = aligned(analysis, x, cycle, 0, (struct taps){0});
    add_forecast(analysis, "last_cycle", last);
    add_forecast(analysis, "shifted_cycle", sum(last, mean_back(changes, 0, season)));
    add_forecast(analysis, "cycle_mean", aligned(analysis, x, cycle, 0, (struct taps){.count = 2}));
    struct signal error = mean_back(magnitude(changes), 0, cycle);
    add(analysis, FEATURE_TRAIT, "cycle_error", 0, ratio(error, sum(error, analysis->unit)));
}

/* ---- The past ---- */

/* The latest values one by one, and then the means of ever longer stretches. */
static void add_lags(const struct analysis *analysis)
{
    struct signal x = analysis->adjusted;
    for (int back = 0, count = 1, position = 0; back < x.length; back += count, position++) {
        count = back < SINGLE_LAGS ? 1 : back / 2;
        struct signal lag = difference(mean_back(x, back, count), analysis->level);
        add(analysis, FEATURE_LAG, "lag", back + count, ratio(lag, analysis->unit));
        if (position % 3 == 2)
            add(analysis, FEATURE_RELATIVE, "relative", back + count, ratio(lag, analysis->size));
        if (back < CHANGES)
            add(analysis, FEATURE_CHANGE, "change", back + 1,
                ratio(difference(mean_back(x, back, 1), mean_back(x, back + 1, 1)),
                      analysis->unit));
    }
}

static void add_traits(const struct analysis *analysis)
{
    struct signal x = analysis->values, unit = analysis->unit;
    struct signal changes =
        magnitude(difference(analysis->adjusted, delayed(analysis->adjusted, 1)));
    struct signal nonzero = beside(or_else(unless_zero(x), 0), x);
    add(analysis, FEATURE_TRAIT, "step", 0, raised(analysis->step, 0.5));
    add(analysis, FEATURE_TRAIT, "rate", 0, analysis->rate);
    add(analysis, FEATURE_TRAIT, "length", 0, raised(mean(or_else(plus(times(x, 0), 1), 0)), 0.5));
    add(analysis, FEATURE_TRAIT, "noise", 0, raised(ratio(unit, sum(unit, analysis->size)), 0.25));
    add(analysis, FEATURE_TRAIT, "error", 0, at_most(ratio(analysis->errors[0], unit), BOUND));
    add(analysis, FEATURE_TRAIT, "smooth_error", 0,
        ratio(analysis->errors[2], sum(analysis->errors[0], analysis->errors[2])));
    add(analysis, FEATURE_TRAIT, "recent_error", 0,
        at_most(ratio(faded_mean(changes, 0.8), unit), BOUND));
    add(analysis, FEATURE_TRAIT, "slope", 0, clipped(ratio(analysis->slope, unit), BOUND));
    add(analysis, FEATURE_TRAIT, "nonzero", 0, mean(nonzero));
    add(analysis, FEATURE_TRAIT, "recent_nonzero", 0, faded_mean(nonzero, 0.8));
}

/* ---- Known numbers ---- */

static void add_known_feature(const struct analysis *analysis, const struct known_signals *known,
                              enum feature_kind kind, const char *name, struct signal signal)
{
    const char *full = arena_printf(&analysis->features->arena, "%s.%s",
                                    analysis->layout->covariates[known->covariate].name, name);
    add_named(analysis, (struct feature){full, kind, 0, signal});
}

/* Missing unless it has varied. */
static struct signal spread_of(struct signal past)
{
    struct signal centre = mean(past), spread = mean(magnitude(difference(past, centre)));
    return beside(spread,
                  unless_zero(at_least(difference(spread, times(magnitude(centre), 1e-9)), 0)));
}

/* The number against its own past, and what its changes have done to this series. */
static void add_known(const struct analysis *analysis, const struct known_signals *known)
{
    struct signal x = analysis->adjusted, past = tail(known->past, x.length), levels[RATE_COUNT];
    struct signal centre = mean(past), spread = spread_of(past);
    struct signal before = either(delayed(known->future, 1), faded_mean(past, LATEST));
    for (int i = 0; i < RATE_COUNT; i++)
        levels[i] = smoothed(beside(past, x), i);
    struct signal change = difference(known->future, blend(analysis, levels));
    struct signal effect =
        slope_of(difference(x, delayed(x, 1)), difference(past, delayed(past, 1)), 1);
    add_known_feature(analysis, known, FEATURE_KNOWN, "deviation",
                      ratio(difference(known->future, centre), spread));
    add_known_feature(analysis, known, FEATURE_KNOWN, "before",
                      ratio(difference(before, centre), spread));
    add_known_feature(analysis, known, FEATURE_KNOWN, "change", ratio(change, spread));
    add_known_feature(analysis, known, FEATURE_FORECAST, "effect",
                      beside(ratio(product(effect, change), analysis->scale), spread));
}

/* The series' own regression on all the known numbers, by backfitting. A slope is shrunk as far as
 * it could be chance. `rest` starts as the values, and ends as what the numbers leave of them. */
static struct signal regress(const struct analysis *analysis, struct signal *rest)
{
    const struct features *features = analysis->features;
    struct signal effects = times(analysis->step, 0);
    struct signal count = times(mean(or_else(plus(times(*rest, 0), 1), 0)), rest->length);
    for (size_t i = 0; i < BACKFITS * features->known_count; i++) {
        const struct known_signals *known = &features->known[i % features->known_count];
        struct signal past = tail(known->past, rest->length), centre = mean(past);
        struct signal slope = slope_of(*rest, past, 1);
        struct signal evidence = product(product(slope, slope_of(past, *rest, 1)), count);
        slope = beside(product(slope, ratio(evidence, plus(evidence, 1))), spread_of(past));
        *rest = difference(*rest, or_else(product(slope, difference(past, centre)), 0));
        effects = sum(effects, or_else(product(slope, difference(known->future, centre)), 0));
    }
    return effects;
}

static struct signal from_root(const struct analysis *analysis, struct signal root)
{
    return sum(product(raised(at_most(at_least(root, 0), 2), 10), analysis->size),
               analysis->season);
}

/* Effects that add, and effects that multiply, for which a tenth root stands for the logarithm. */
static void add_regressions(const struct analysis *analysis)
{
    struct signal rest = analysis->adjusted, size = analysis->size;
    struct signal effects = regress(analysis, &rest);
    add_forecast(analysis, "regression", sum(sum(smoothed(rest, 2), effects), analysis->season));

    rest = raised(at_least(ratio(analysis->adjusted, size), 0.02), 0.1);
    effects = regress(analysis, &rest);
    struct signal factors = from_root(analysis, sum(mean(rest), effects));
    add_forecast(analysis, "factors", factors);
    add_forecast(analysis, "recent_factors", from_root(analysis, sum(smoothed(rest, 2), effects)));

    /* With these a line can mend each factor, by what it learns from all the series. */
    struct signal shift =
        ratio(difference(factors, from_root(analysis, mean(rest))), analysis->scale);
    add(analysis, FEATURE_FORECAST, "factors_effect", 0, shift);
    for (size_t i = 0; i < analysis->features->known_count; i++) {
        const struct known_signals *known = &analysis->features->known[i];
        struct signal past = tail(known->past, rest.length);
        struct signal deviation = ratio(difference(known->future, mean(past)), spread_of(past));
        add_known_feature(analysis, known, FEATURE_FORECAST, "factor",
                          product(clipped(deviation, 3),
                                  ratio(factors, greater(analysis->scale, times(size, 0.2)))));
    }
}

/* ---- All of them ---- */

adanet_status features_make(const struct series_layout *layout, struct features *out,
                            adanet_error *err)
{
    *out = (struct features){0};
    struct signal_program *program = &out->program;
    out->history = signal_new(program, SIGNAL_INPUT, layout->lookback);
    out->known = ARENA_NEW(&out->arena, struct known_signals, (size_t)layout->covariate_count);
    struct analysis analysis = {layout, out, .values = tail(out->history, recent_length(layout))};
    analysis.step = signal_new(program, SIGNAL_RAMP, layout->horizon);
    analyse(&analysis);
    add(&analysis, FEATURE_FRAME, "offset", 0, or_else(analysis.offset, 0));
    add(&analysis, FEATURE_FRAME, "scale", 0, or_else(analysis.scale, layout->least_unit));
    add_trends(&analysis);
    if (layout->season > 1)
        add_seasons(&analysis);
    if (layout->cycle > 0)
        add_cycle(&analysis);
    add_lags(&analysis);
    add_traits(&analysis);
    for (int c = 0; out->known && c < layout->covariate_count; c++) {
        if (!layout->covariates[c].is_known || layout->covariates[c].type != COLUMN_NUMERIC)
            continue;
        struct known_signals *known = &out->known[out->known_count++];
        known->covariate = c;
        known->past = signal_new(program, SIGNAL_INPUT, layout->lookback);
        known->future = signal_new(program, SIGNAL_INPUT, layout->horizon);
        add_known(&analysis, known);
    }
    if (out->known_count > 0)
        add_regressions(&analysis);
    return out->arena.failed || program->failed ? fail_memory(err) : ADANET_OK;
}

void features_free(struct features *features)
{
    signal_program_free(&features->program);
    free(features->items);
    arena_free(&features->arena);
}

const struct feature *features_find(const struct features *features, const char *name)
{
    for (size_t i = 0; i < features->count; i++)
        if (strcmp(features->items[i].name, name) == 0)
            return &features->items[i];
    return NULL;
}
