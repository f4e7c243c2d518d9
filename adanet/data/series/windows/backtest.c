#include "adanet/data/series/windows/backtest.h"

#include "adanet/base/random.h"

enum {
    WANTED_ORIGINS = 4000, /* in a period, over all series */
    FEWEST_STEPS = 4,      /* that a window gives, so that it was worth computing */
    FEWEST_POINTS = 3,
    BISECTIONS = 14,
    SAMPLE_KEY = 22,
};

/* Of the rows: for the last held-out window of each series, and for the other held-out windows. */
#define LAST_SHARE 0.2
#define HELD_SHARE 0.15

struct sampler {
    const struct panel *panel;
    struct backtest_request request;
    double density; /* of the latest origins that are only trained on */
    double step_chance, last_chance, held_chance;
};

/* One series' part in the backtest. */
struct schedule {
    const struct point *first_origin, *last;
    int64_t period, reach; /* in steps; a held-out origin has `reach` of them left in its period */
};

static struct schedule schedule_of(const struct sampler *sampler, const struct series *series)
{
    const struct series_layout *layout = sampler->panel->layout;
    int64_t count = (int64_t)series->value_count, parts = sampler->request.periods + 1;
    int64_t origins = MIN(WANTED_ORIGINS / (int64_t)sampler->panel->names.count, count / 8);
    int64_t period = layout->horizon + MAX(origins, 1) - 1;
    period = MAX(MIN(period, (count - 1) / parts), 1);
    /* A few points give no scale, so windows start later where the series can afford it. */
    int64_t skipped = MIN(MAX(layout->season + 1, FEWEST_POINTS), count / (2 * parts));
    return (struct schedule){series->first + skipped, series->last_value, period,
                             MIN(period, layout->horizon)};
}

static int64_t age_of(const struct schedule *schedule, const struct point *point)
{
    return schedule->last->position - point->position;
}

/* The period that a target of this age lies in, from 1; 0 before them all. */
static int period_at(const struct sampler *sampler, const struct schedule *schedule, int64_t age)
{
    return (int)MAX(sampler->request.periods - age / schedule->period, 0);
}

static int holder_of(const struct sampler *sampler, const struct schedule *schedule, int64_t age)
{
    bool has_room = (age - 1) % schedule->period + 1 >= schedule->reach;
    int period = period_at(sampler, schedule, age - 1);
    return has_room && period > 0 ? period - 1 : NOT_HELD_OUT;
}

/* Recent origins are likelier, so a long series counts for little more than a short one. */
static double chance_at(const struct sampler *sampler, int64_t age)
{
    const struct series_layout *layout = sampler->panel->layout;
    double span = 8.0 * MAX(layout->horizon, layout->season);
    return fmin(sampler->density / (1 + (double)age / span), 1);
}

struct counts {
    double trained, held; /* rows, if every step of a sampled window gave one */
};

static struct counts count_rows(const struct sampler *sampler)
{
    struct counts counts = {0};
    const struct panel *panel = sampler->panel;
    for (const struct series *series = panel->series; series < panel->series + panel->names.count;
         series++) {
        struct schedule schedule = schedule_of(sampler, series);
        for (const struct point *origin = schedule.first_origin;
             schedule.last && origin < schedule.last; origin++) {
            int64_t age = age_of(&schedule, origin);
            if (holder_of(sampler, &schedule, age) != NOT_HELD_OUT)
                counts.held += (double)schedule.reach;
            else
                counts.trained +=
                    chance_at(sampler, age) * (double)MIN(age, panel->layout->horizon);
        }
    }
    return counts;
}

/* Windows give fewer steps first, and only then are there fewer windows. */
static void choose_chances(struct sampler *sampler)
{
    double horizon = sampler->panel->layout->horizon, most = (double)sampler->request.most_rows;
    sampler->density = INFINITY;
    struct counts all = count_rows(sampler);
    double last = fmin((double)sampler->panel->names.count * horizon, all.held);
    sampler->last_chance = fmin(LAST_SHARE * most / last, 1);
    sampler->held_chance = fmin(HELD_SHARE * most / (all.held - last), 1);
    double room = most - fmin(last, LAST_SHARE * most) - fmin(all.held - last, HELD_SHARE * most);
    /* A long window costs more to compute. */
    double steps = fmax(FEWEST_STEPS, sampler->panel->layout->lookback / 64.0);
    sampler->step_chance = fmin(fmax(room / all.trained, steps / horizon), 1);
    double low = -20, high = 20;
    for (int i = 0; i < BISECTIONS && all.trained * sampler->step_chance > room; i++) {
        sampler->density = exp((low + high) / 2);
        bool is_over = count_rows(sampler).trained * sampler->step_chance > room;
        *(is_over ? &high : &low) = (low + high) / 2;
    }
}

/* With no arrays in `out`, it only counts. */
static void sample_window(const struct sampler *sampler, const struct schedule *schedule,
                          const struct point *origin, struct backtest *out)
{
    int64_t age = age_of(schedule, origin);
    int holder = holder_of(sampler, schedule, age), horizon = sampler->panel->layout->horizon;
    double chance = chance_at(sampler, age), step_chance = sampler->step_chance;
    if (holder != NOT_HELD_OUT) {
        bool is_last = age == schedule->reach;
        chance = is_last ? sampler->last_chance : fmin(sampler->held_chance / step_chance, 1);
        step_chance = is_last ? 1 : sampler->held_chance / chance;
        horizon = (int)schedule->reach;
    }
    uint64_t key = random_bits(random_bits(SAMPLE_KEY, origin->series), (uint64_t)age);
    if (isnan(origin->value) || random_uniform(key, 0) >= chance)
        return;
    for (int step = 1; step <= MIN(horizon, age); step++) {
        const struct point *target = random_uniform(key, (uint64_t)step) < step_chance
                                         ? panel_find(sampler->panel, origin, step)
                                         : NULL;
        if (!target || isnan(target->value))
            continue;
        if (out->cuts) {
            out->cuts[out->count] = (struct cut){origin, step};
            out->learner[out->count] = (uint8_t)period_at(sampler, schedule, age - step);
            out->holder[out->count] = (uint8_t)holder;
        }
        out->count++;
    }
}

static void sample(const struct sampler *sampler, struct backtest *out)
{
    out->count = 0;
    for (size_t i = 0; i < sampler->panel->names.count; i++) {
        struct schedule schedule = schedule_of(sampler, &sampler->panel->series[i]);
        for (const struct point *origin = schedule.first_origin;
             schedule.last && origin < schedule.last; origin++)
            sample_window(sampler, &schedule, origin, out);
    }
}

adanet_status backtest_make(const struct panel *panel, struct backtest_request request,
                            struct backtest *out, adanet_error *err)
{
    struct sampler sampler = {panel, .request = request};
    *out = (struct backtest){.periods = request.periods};
    choose_chances(&sampler);
    sample(&sampler, out);
    out->cuts = NEW(struct cut, out->count);
    out->learner = NEW(uint8_t, out->count);
    out->holder = NEW(uint8_t, out->count);
    if (!out->cuts || !out->learner || !out->holder)
        return fail_memory(err);
    sample(&sampler, out);
    if (!memchr(out->learner, 0, out->count))
        return fail(err, ADANET_ERR_DATA,
                    "the series are too short to learn from, once %d period%s held out of each; "
                    "give longer series, or fewer `folds`",
                    request.periods, request.periods == 1 ? " is" : "s are");
    return ADANET_OK;
}

void backtest_free(struct backtest *backtest)
{
    free(backtest->cuts);
    free(backtest->learner);
    free(backtest->holder);
}
