#include "search/budget/budget.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "adanet/base/clock.h"

enum { MAX_FAILED_ITERATIONS = 3 };

/* What a thread is assumed to do until it has been seen at work. */
#define CAUTIOUS_FLOPS_PER_SECOND 25e9
#define USUAL_FLOPS_PER_EFFORT 0.4
#define USUAL_WIDTH 50.0 /* in columns */

static double or_infinity(double limit)
{
    return limit > 0 ? limit : INFINITY;
}

/* The effort that a preset spends if it is given no other measure: it grows with the table, and
 * levels off at what two cores do in a few seconds (fast) or under a minute (default). A table too
 * large to be seen a few times within that gets more. */
static double preset_effort(const struct problem *problem)
{
    const struct rows *rows = &problem->dataset->rows;
    double count = (double)problem->dataset->training_count;
    double width = rows->number_count + rows->category_count;
    double usual = fmin(1e13, 3.3e10 * pow(count * fmax(width / USUAL_WIDTH, 1), 0.6));
    double passes = count * 6 * 128 * (256 + 8 * width) * 20;
    if (problem->config.forecasts) /* windows overlap, and so teach less than as many rows */
        usual = passes = usual / 8;
    if (encoder_gives_pixels(problem->dataset->encoder)) { /* a minute or two, or three epochs */
        double pixels = count * image_pixels(problem->dataset->encoder->image);
        usual = fmax(usual, fmin(2.5e13, 1e7 * pixels));
        passes += 7.5e4 * pixels;
    }
    switch (problem->config.preset) {
    case PRESET_FAST:
        return fmax(usual / 8, passes / 6);
    case PRESET_DEFAULT:
        return fmax(usual, passes);
    case PRESET_BEST:
        return fmax(usual, passes) * 8;
    default:
        return INFINITY;
    }
}

/* Generators plan in flops, so that effort is exchanged at the rate of the networks so far. */
static double preset_flops(const struct budget *budget)
{
    const struct totals *totals = &budget->progress->totals;
    double rate =
        totals->effort > 0 ? totals->train_flops / totals->effort : USUAL_FLOPS_PER_EFFORT;
    return rate * preset_effort(budget->problem);
}

/* Networks on pixels gain from all the time that they are given. */
static bool fills_time(const struct problem *problem)
{
    enum preset preset = problem->config.preset;
    return problem->config.run.time_limit > 0 &&
           (preset == PRESET_BEST ||
            (preset == PRESET_DEFAULT && encoder_gives_pixels(problem->dataset->encoder)));
}

/* A count of iterations or steps, a work limit, or a time to fill takes its place. */
static bool preset_ends_search(const struct problem *problem)
{
    const struct run_settings *run = &problem->config.run;
    return !problem->replay && run->max_iterations == 0 && run->max_steps == 0 &&
           run->max_flops == 0 && !fills_time(problem);
}

struct budget budget_new(const struct problem *problem, const struct progress *progress)
{
    return (struct budget){problem, progress, .started = clock_seconds(), .deadline = INFINITY,
                           .first_fraction = NAN};
}

void budget_start_training(struct budget *budget)
{
    budget->training_started = clock_seconds();
    budget->earlier_flops = budget->progress->totals.train_flops;
    budget->deadline = budget->started + or_infinity(budget->problem->config.run.time_limit);
}

void budget_note_restored(struct budget *budget, double flops)
{
    budget->earlier_flops += flops;
}

void budget_stop(struct budget *budget, const char *reason, const char *format, ...)
{
    if (budget->stop.reason)
        return;
    budget->stop.reason = reason;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(budget->stop.message, sizeof budget->stop.message, format, args);
    va_end(args);
}

void budget_stop_for_generator(struct budget *budget, const char *finish_reason)
{
    budget_stop(budget, "generator_finished", "the generator finished: %s", finish_reason);
}

/* When a step must end for `seconds` of work to follow it, with room for a wrong estimate. */
static double deadline_before(const struct budget *budget, double seconds)
{
    return budget->deadline - fmin(0.04 * budget->problem->config.run.time_limit, 3) -
           1.5 * seconds;
}

double budget_training_deadline(const struct budget *budget)
{
    return deadline_before(budget, budget->reserve.finish_seconds);
}

static double training_seconds_left(const struct budget *budget)
{
    return budget_training_deadline(budget) - clock_seconds();
}

double budget_solving_deadline(const struct budget *budget)
{
    return deadline_before(budget, budget->reserve.concluding_seconds);
}

bool budget_is_out_of_time(struct budget *budget)
{
    if (training_seconds_left(budget) > 0)
        return false;
    budget_stop(budget, "time_limit", "the time limit of %g s was reached",
                budget->problem->config.run.time_limit);
    return true;
}

static void stop_at_counts(struct budget *budget)
{
    const struct run_settings *run = &budget->problem->config.run;
    const struct totals *totals = &budget->progress->totals;
    if (run->max_iterations > 0 && totals->iterations >= run->max_iterations)
        budget_stop(budget, "max_iterations", "the limit of %d iteration%s was reached",
                    run->max_iterations, run->max_iterations == 1 ? "" : "s");
    if (run->max_steps > 0 && totals->global_step >= run->max_steps)
        budget_stop(budget, "max_steps", "the limit of %lld steps was reached",
                    (long long)run->max_steps);
    if (run->max_stale_iterations > 0 && totals->stale >= run->max_stale_iterations)
        budget_stop(budget, "no_progress", "%d iterations in a row brought no real gain",
                    totals->stale);
    if (totals->failures >= MAX_FAILED_ITERATIONS)
        budget_stop(budget, "failures", "every subnetwork failed in %d iterations in a row",
                    totals->failures);
}

bool budget_is_spent(struct budget *budget)
{
    if (budget->progress->generator_finished)
        budget_stop_for_generator(budget, budget->progress->finish_reason);
    if (budget->problem->replay &&
        budget->progress->totals.iterations >= cJSON_GetArraySize(budget->problem->replay))
        budget_stop(budget, "replayed", "every iteration of the replayed run was rebuilt");
    if (!progress_has_leader(budget->progress))
        return budget->stop.reason != NULL;

    stop_at_counts(budget);
    if (preset_ends_search(budget->problem) &&
        budget->progress->totals.train_flops >= 0.95 * preset_flops(budget))
        budget_stop(budget, "work_budget", "the %s preset's work budget was spent",
                    preset_names[budget->problem->config.preset]);
    return budget_is_out_of_time(budget) || budget->stop.reason;
}

static double flops_per_second(const struct budget *budget)
{
    double done = budget->progress->totals.train_flops - budget->earlier_flops;
    return done > 0 ? done / (clock_seconds() - budget->training_started)
                    : CAUTIOUS_FLOPS_PER_SECOND * pool_threads(budget->problem->pool);
}

struct allowance budget_allowance(const struct budget *budget)
{
    const struct run_settings *run = &budget->problem->config.run;
    double done = budget->progress->totals.train_flops;
    struct allowance allowance = {run->max_flops > 0 ? run->max_flops : preset_flops(budget),
                                  INFINITY};
    if (run->max_flops > 0 || preset_ends_search(budget->problem))
        allowance.flops_left = allowance.flops - done;
    if (run->time_limit > 0) {
        double in_time = fmax(training_seconds_left(budget), 0) * flops_per_second(budget);
        bool fills = fills_time(budget->problem) && run->max_flops == 0;
        allowance.flops = fills ? done + in_time : fmin(allowance.flops, done + in_time);
        allowance.flops_left = fmin(allowance.flops_left, in_time);
    }
    return allowance;
}

double budget_fraction(const struct budget *budget, double iteration_fraction,
                       double iteration_flops)
{
    const struct run_settings *run = &budget->problem->config.run;
    const struct totals *totals = &budget->progress->totals;
    double iterations = totals->iterations + iteration_fraction;
    double last =
        budget->problem->replay ? cJSON_GetArraySize(budget->problem->replay) : run->max_iterations;
    double flops =
        preset_ends_search(budget->problem) ? preset_flops(budget) : or_infinity(run->max_flops);
    double steps = (double)totals->global_step * iterations / MAX(totals->iterations, 1);

    double fraction = iterations / or_infinity(last);
    fraction = fmax(fraction, steps / or_infinity((double)run->max_steps));
    fraction = fmax(fraction, (totals->train_flops + iteration_flops) / flops);
    return fmin(fraction, 1);
}
