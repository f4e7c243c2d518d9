#include "adanet/data/series/windows/theta.h"

#include "adanet/data/series/windows/algebra.h"

enum { POINTS_TO_JUDGE_RATES = 48 };

#define SEASON_DECAY 0.8

/* The rates of exponential smoothing that a window chooses among. */
static const double RATES[RATE_COUNT] = {1, 0.6, 0.3, 0.1};

struct signal aligned(const struct analysis *analysis, struct signal a, int period, int back,
                      struct taps taps)
{
    taps.first = a.length - period - back;
    taps.period = taps.stride = period;
    return signal_mean(a, analysis->layout->horizon, taps);
}

/* A classical decomposition. The season grows with the series, and is trusted as far as earlier
 * seasons foretold later ones. */
static void remove_season(struct analysis *analysis)
{
    struct signal x = analysis->values;
    int season = analysis->layout->season, length = x.length, halves = 2 - season % 2;
    struct signal trend = signal_mean(
        x, length, (struct taps){season / 2, .count = season, .least = season - season / 7});
    trend = signal_mean(trend, length, (struct taps){.count = halves, .least = halves});
    struct signal size = signal_mean(magnitude(x), length, (struct taps){.count = season});
    struct signal swings = ratio(difference(x, trend), size);

    struct taps same_phase = {-season, .stride = season, .count = SEASONS, .decay = SEASON_DECAY};
    struct signal foretold = signal_mean(swings, length, same_phase);
    struct signal fit =
        ratio(mean(product(swings, foretold)), mean(beside(product(foretold, foretold), swings)));
    analysis->trust = at_most(at_least(minus(times(or_else(fit, 0.5), 1.25), 0.1), 0), 1);

    same_phase.first = length - season;
    struct signal profile = signal_mean(swings, season, same_phase);
    profile = or_else(difference(profile, mean(profile)), 0);
    struct taps repeated = {.phase = season - length % season, .period = season};
    struct signal past = signal_mean(product(profile, analysis->trust), length, repeated);
    analysis->adjusted = difference(x, product(past, size));
    analysis->swing = product(aligned(analysis, profile, season, 0, (struct taps){0}),
                              or_else(faded_mean(size, LATEST), 0));
}

struct signal blend(const struct analysis *analysis, const struct signal *values)
{
    struct signal total = analysis->weights[0], blended = product(values[0], total);
    for (int i = 1; i < RATE_COUNT; i++) {
        blended = sum(blended, product(values[i], analysis->weights[i]));
        total = sum(total, analysis->weights[i]);
    }
    return ratio(blended, total);
}

struct signal smoothed(struct signal a, int rate)
{
    return either(faded_mean(a, MAX(1 - RATES[rate], LATEST)), mean(a));
}

static void smooth(struct analysis *analysis)
{
    struct signal x = analysis->adjusted, latest = tail(x, POINTS_TO_JUDGE_RATES),
                  rates[RATE_COUNT];
    struct signal least = {0};
    for (int i = 0; i < RATE_COUNT; i++) {
        struct taps earlier = {x.length - latest.length - 1, .count = (int)(4 / RATES[i]),
                               .decay = MAX(1 - RATES[i], LATEST)};
        analysis->levels[i] = smoothed(x, i);
        analysis->errors[i] =
            mean(magnitude(difference(latest, signal_mean(x, latest.length, earlier))));
        least = i ? lesser(least, analysis->errors[i]) : analysis->errors[i];
        rates[i] = signal_constant(x.program, RATES[i]);
    }
    for (int i = 0; i < RATE_COUNT; i++)
        analysis->weights[i] = or_else(raised(ratio(least, analysis->errors[i]), 16), 1);
    analysis->level = blend(analysis, analysis->levels);
    analysis->rate = blend(analysis, rates);
}

/* The scale of MASE, unless the window is too short or too still to have one. */
static struct signal usual_change(const struct analysis *analysis)
{
    struct signal x = analysis->values;
    struct signal change = mean(magnitude(difference(x, delayed(x, analysis->layout->season))));
    change =
        greater(either(change, analysis->errors[0]), times(blend(analysis, analysis->errors), 0.5));
    change =
        product(change, unless_zero(at_least(difference(change, times(analysis->size, 1e-12)), 0)));
    struct signal still = times(product(analysis->size, unless_zero(analysis->size)), 0.02);
    return or_else(either(change, still), analysis->layout->least_unit);
}

void analyse(struct analysis *analysis)
{
    struct signal_program *program = analysis->values.program;
    int season = analysis->layout->season;
    analysis->size = mean(magnitude(analysis->values));
    analysis->adjusted = analysis->values;
    analysis->swing = analysis->trust = signal_constant(program, 0);
    if (season > 1)
        remove_season(analysis);
    smooth(analysis);
    analysis->unit = usual_change(analysis);
    analysis->slope =
        slope_of(analysis->adjusted, signal_new(program, SIGNAL_RAMP, analysis->values.length), 1);

    struct signal passed = minus(analysis->step, 1);
    struct signal drift =
        product(times(analysis->slope, 0.5), sum(passed, raised(analysis->rate, -1)));
    struct signal growth = or_else(ratio(drift, analysis->level), 0);
    analysis->season =
        product(product(analysis->swing, analysis->trust), plus(clipped(growth, 0.5), 1));
    analysis->offset = sum(sum(analysis->level, drift), analysis->season);
    struct signal variance = plus(product(raised(analysis->rate, 2), over(passed, season)), 1);
    analysis->scale = product(analysis->unit, raised(variance, 0.5));
}
