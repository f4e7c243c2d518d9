#include "search/budget/budget.h"

#include <math.h>

#include "adanet/base/clock.h"

enum { MAX_FAILED_ITERATIONS = 3 };

/* What a thread is assumed to do until it has been seen at work. */
#define CAUTIOUS_FLOPS_PER_SECOND 25e9
#define USUAL_FLOPS_PER_EFFORT 0.4

static double or_infinity(double limit)
{
    return limit > 0 ? limit : INFINITY;
}

/* The effort that a preset spends if it is given no other measure: it grows with the table, and
 * levels off at what two cores do in a few seconds (fast) or under a minute (default). A table too
 * large to be seen a few times within that gets more. */
static double preset_effort(const struct search *search)
{
    const struct rows *rows = &search->dataset->rows;
    double count = (double)search->dataset->training_count;
    double width = rows->number_count + rows->category_count;
    double usual = fmin(8e12, 5.5e10 * sqrt(count));
    double passes = count * 6 * 128 * (256 + 8 * width) * 40;
    switch (search->config.preset) {
    case PRESET_FAST:
        return fmax(usual, passes) / 6;
    case PRESET_DEFAULT:
        return fmax(usual, passes);
    case PRESET_BEST:
        return fmax(usual, passes) * 8;
    default:
        return INFINITY;
    }
}

/* Generators plan in flops, so that effort is exchanged at the rate of the networks so far. */
static double preset_flops(const struct search *search)
{
    const struct totals *totals = &search->totals;
    double rate =
        totals->effort > 0 ? totals->train_flops / totals->effort : USUAL_FLOPS_PER_EFFORT;
    return rate * preset_effort(search);
}

/* A count of iterations or steps, a work limit, or under `best` a time limit, takes its place. */
static bool preset_ends_search(const struct search *search)
{
    const struct run_settings *run = &search->config.run;
    return !search->replay && run->max_iterations == 0 && run->max_steps == 0 &&
           run->max_flops == 0 && !(search->config.preset == PRESET_BEST && run->time_limit > 0);
}

void budget_start(struct search *search)
{
    struct timing *timing = &search->timing;
    timing->training_started = timing->last_checkpoint = clock_seconds();
    timing->earlier_flops = search->totals.train_flops;
    timing->deadline = timing->started + or_infinity(search->config.run.time_limit);
}

/* When a step must end for `seconds` of work to follow it, with room for a wrong forecast. */
static double deadline_before(const struct search *search, double seconds)
{
    return search->timing.deadline - fmin(0.04 * search->config.run.time_limit, 3) - 1.5 * seconds;
}

static double training_seconds_left(const struct search *search)
{
    return deadline_before(search, search->timing.closing_seconds) - clock_seconds();
}

double budget_solving_deadline(const struct search *search)
{
    return deadline_before(search, search->timing.concluding_seconds);
}

bool budget_is_out_of_time(struct search *search)
{
    if (training_seconds_left(search) > 0)
        return false;
    search_stop(search, "time_limit", "the time limit of %g s was reached",
                search->config.run.time_limit);
    return true;
}

static void stop_at_counts(struct search *search)
{
    const struct run_settings *run = &search->config.run;
    const struct totals *totals = &search->totals;
    if (run->max_iterations > 0 && totals->iterations >= run->max_iterations)
        search_stop(search, "max_iterations", "the limit of %d iteration%s was reached",
                    run->max_iterations, run->max_iterations == 1 ? "" : "s");
    if (run->max_steps > 0 && totals->global_step >= run->max_steps)
        search_stop(search, "max_steps", "the limit of %lld steps was reached",
                    (long long)run->max_steps);
    if (run->max_stale_iterations > 0 && totals->stale >= run->max_stale_iterations)
        search_stop(search, "no_progress", "%d iterations in a row brought no real gain",
                    totals->stale);
    if (totals->failures >= MAX_FAILED_ITERATIONS)
        search_stop(search, "failures", "every subnetwork failed in %d iterations in a row",
                    totals->failures);
}

bool budget_is_spent(struct search *search)
{
    if (search->replay && search->totals.iterations >= cJSON_GetArraySize(search->replay))
        search_stop(search, "replayed", "every iteration of the replayed run was rebuilt");
    if (!search_has_leader(search))
        return search->stop.reason != NULL;

    stop_at_counts(search);
    if (preset_ends_search(search) && search->totals.train_flops >= 0.95 * preset_flops(search))
        search_stop(search, "work_budget", "the %s preset's work budget was spent",
                    preset_names[search->config.preset]);
    return budget_is_out_of_time(search) || search->stop.reason;
}

static double flops_per_second(const struct search *search)
{
    double done = search->totals.train_flops - search->timing.earlier_flops;
    return done > 0 ? done / (clock_seconds() - search->timing.training_started)
                    : CAUTIOUS_FLOPS_PER_SECOND * pool_threads(search->pool);
}

struct allowance budget_allowance(const struct search *search)
{
    const struct run_settings *run = &search->config.run;
    double done = search->totals.train_flops;
    struct allowance allowance = {run->max_flops > 0 ? run->max_flops : preset_flops(search),
                                  INFINITY};
    if (run->max_flops > 0 || preset_ends_search(search))
        allowance.flops_left = allowance.flops - done;
    if (run->time_limit > 0) {
        double in_time = fmax(training_seconds_left(search), 0) * flops_per_second(search);
        bool fills_time = search->config.preset == PRESET_BEST && run->max_flops == 0;
        allowance.flops = fills_time ? done + in_time : fmin(allowance.flops, done + in_time);
        allowance.flops_left = fmin(allowance.flops_left, in_time);
    }
    return allowance;
}

double budget_flops_left(const struct search *search)
{
    return or_infinity(search->config.run.max_flops) - search->totals.train_flops;
}

double budget_member_bytes(const struct search *search)
{
    return or_infinity(search->config.run.max_model_bytes) - (double)search->base_bytes;
}

double budget_cache_bytes(const struct search *search)
{
    double given = search->config.run.cache_bytes;
    return given > 0 ? given : (double)memory_limit() / 4;
}

double budget_fraction(const struct search *search, double iteration_fraction,
                       double iteration_flops)
{
    const struct run_settings *run = &search->config.run;
    const struct totals *totals = &search->totals;
    double iterations = totals->iterations + iteration_fraction;
    double last = search->replay ? cJSON_GetArraySize(search->replay) : run->max_iterations;
    double flops = preset_ends_search(search) ? preset_flops(search) : or_infinity(run->max_flops);
    double steps = (double)totals->global_step * iterations / MAX(totals->iterations, 1);

    double fraction = iterations / or_infinity(last);
    fraction = fmax(fraction, steps / or_infinity((double)run->max_steps));
    fraction = fmax(fraction, (totals->train_flops + iteration_flops) / flops);
    return fmin(fraction, 1);
}
