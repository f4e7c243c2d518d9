#include "search/budget/forecast.h"

#include <math.h>

#include "adanet/base/clock.h"
#include "adanet/data/scan.h"

/* Of the time after loading. A forecast may be wrong, and must leave training its turn. */
#define LARGEST_FORECAST_SHARE 0.45

/* The work of solving a candidate's weights, and of the summary and diagnostics, in scorings. */
enum { SCORINGS_PER_SOLVE = 2, SCORINGS_TO_CONCLUDE = 4 };

static adanet_status count_test_rows(struct search *search, struct scan *scan, adanet_error *err)
{
    struct scan_batch batch;
    do {
        if (observer_stops(search->observer))
            return fail(err, ADANET_CANCELLED, "the search was interrupted before it began");
        TRY(scan_next(scan, &batch, err));
        search->timing.test_rows += batch.rows.count;
    } while (batch.rows.count > 0);
    return ADANET_OK;
}

/* The test rows are scored at the very end, which is a bad time to find a column missing. */
adanet_status closing_try_test_table(struct search *search, const adanet_table *test,
                                     adanet_error *err)
{
    if (!test || !table_can_be_read_again(test))
        return ADANET_OK;
    double began = clock_seconds();
    struct scan_request request = {test, search->dataset->encoder, search->config.data,
                                   .with_targets = true};
    struct scan *scan;
    TRY(scan_open(&request, &scan, err));
    adanet_status status =
        search->config.run.time_limit > 0 ? count_test_rows(search, scan, err) : ADANET_OK;
    scan_close(scan);
    search->timing.closing_seconds = search->timing.test_reading_seconds = clock_seconds() - began;
    return status;
}

adanet_status closing_time_scoring(struct search *search, adanet_error *err)
{
    if (search->config.run.time_limit == 0)
        return ADANET_OK;
    double began = clock_seconds();
    struct score constant;
    TRY(score_constant(search, search->judging, &constant, err));
    cJSON_Delete(constant.metrics);
    search->timing.scoring_seconds = clock_seconds() - began;
    return ADANET_OK;
}

/* How many rows pass through a member's networks when it predicts the sample. */
static double sample_passes(const struct search *search, const struct sample *sample)
{
    double passes = 0;
    for (int i = 0; i < sample->part_count; i++)
        passes += (double)sample->parts[i].rows.count *
                  (sample->parts[i].fold == ALL_FOLDS ? search->folds.count : 1);
    return passes;
}

/* A network that is cut short is scored once more. */
static double judging_flops(const struct search *search, const struct trial *trial)
{
    double passes = sample_passes(search, search->fitting);
    if (search->judging != search->fitting)
        passes += sample_passes(search, search->judging);
    for (int fold = 0; fold < search->folds.count; fold++)
        passes += trial->tasks[fold].training ? (double)trial->tasks[fold].setup.scoring.count : 0;
    return passes * member_cost(trial->member).predict_flops;
}

/* Predicting is taken to go as fast as this invocation has trained. */
void closing_foresee(struct search *search, const struct iteration *iteration)
{
    struct timing *timing = &search->timing;
    double judging = 0, per_row = 0, scorings = 0;
    for (int i = 0; i < search->leader.ensemble.count; i++)
        per_row += member_cost(search->leader.ensemble.members[i]).predict_flops;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        if (trial_is_live(trial) && trial_steps(search, trial) > 0) {
            judging += judging_flops(search, trial);
            if (trial_is_finished(search, trial)) /* itself, and about one candidate */
                scorings += 2 + SCORINGS_PER_SOLVE;
            per_row += member_cost(trial->member).predict_flops;
        }
    }
    double testing = (double)timing->test_rows * search->folds.count * per_row;

    double done =
        search->totals.train_flops + iteration_flops(search, iteration) - timing->earlier_flops;
    double pace = done > 0 ? (clock_seconds() - timing->training_started) / done : 0;
    /* The test rows are scored for the model and for a constant. */
    double test_scorings = 2 * (double)timing->test_rows / (double)search->judging->labels.count;
    double concluding = pace * testing + timing->test_reading_seconds +
                        (SCORINGS_TO_CONCLUDE + test_scorings) * timing->scoring_seconds;
    double forecast = concluding + fmax(timing->judging_seconds,
                                        pace * judging + scorings * timing->scoring_seconds);
    double most = LARGEST_FORECAST_SHARE * (timing->deadline - timing->training_started);
    timing->closing_seconds = fmax(timing->judging_seconds, fmin(forecast, most));
    timing->concluding_seconds =
        fmin(concluding + iteration->candidate_count * timing->scoring_seconds, most / 2);
}

void closing_learn(struct search *search, const struct iteration *iteration)
{
    search->timing.judging_seconds = clock_seconds() - iteration->trained;
    closing_foresee(search, &(struct iteration){0});
}
