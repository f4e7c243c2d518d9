#include "search/budget/reserve.h"

#include <math.h>

#include "adanet/base/clock.h"
#include "adanet/data/scan.h"

/* Of the time after loading. An estimate may be wrong, and must leave training its turn. */
#define LARGEST_RESERVED_SHARE 0.45

/* The work of solving a candidate's weights, and of the summary and diagnostics, in scorings. */
enum { SCORINGS_PER_SOLVE = 2, SCORINGS_TO_CONCLUDE = 4 };

/* The test rows are scored at the very end, which is a bad time to find a column missing. */
adanet_status reserve_try_test_table(struct budget *budget, const adanet_table *test,
                                     adanet_error *err)
{
    if (!test || !table_can_be_read_again(test))
        return ADANET_OK;
    double began = clock_seconds();
    struct scan_request request = {test, budget->problem->dataset->encoder,
                                   budget->problem->config.data, .with_targets = true,
                                   .pool = budget->problem->pool};
    OWNED(scan_close) struct scan *scan = NULL;
    TRY(scan_open(&request, &scan, err));
    for (bool counts = budget->problem->config.run.time_limit > 0; counts;) {
        if (observer_stops(budget->problem->observer))
            return fail(err, ADANET_CANCELLED, "the search was interrupted before it began");
        struct scan_batch batch;
        TRY(scan_next(scan, &batch, err));
        budget->reserve.test_rows += batch.rows.count;
        counts = batch.rows.count > 0;
    }
    budget->reserve.finish_seconds = budget->reserve.test_reading_seconds = clock_seconds() - began;
    return ADANET_OK;
}

/* How many rows pass through a member's networks when it predicts the sample. */
static double sample_passes(const struct problem *problem, const struct sample *sample)
{
    double passes = 0;
    for (int i = 0; i < sample->part_count; i++)
        passes += (double)sample->parts[i].rows.count *
                  (sample->parts[i].fold == ALL_FOLDS ? problem->folds.count : 1);
    return passes;
}

/* A task that is cut short is scored once more. */
static double judging_flops(const struct problem *problem, const struct trial *trial)
{
    double passes = sample_passes(problem, problem->fitting);
    if (problem->judging != problem->fitting)
        passes += sample_passes(problem, problem->judging);
    for (int fold = 0; fold < problem->folds.count; fold++)
        passes += trial->tasks[fold].training ? (double)trial->tasks[fold].setup.scoring.count : 0;
    return passes * member_cost(trial->member).predict_flops;
}

/* Predicting is taken to go as fast as this invocation has trained. */
void reserve_update(struct budget *budget, const struct iteration *iteration)
{
    struct reserve *reserve = &budget->reserve;
    double judging = 0, per_row = 0, scorings = 0;
    for (int i = 0; i < budget->progress->leader.ensemble.count; i++)
        per_row += member_cost(budget->progress->leader.ensemble.members[i]).predict_flops;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        if (trial_is_live(trial) && trial_work(trial).steps > 0) {
            judging += judging_flops(budget->problem, trial);
            if (trial_is_finished(trial)) /* scoring it, and about one candidate */
                scorings += 2 + SCORINGS_PER_SOLVE;
            per_row += member_cost(trial->member).predict_flops;
        }
    }
    double testing = (double)reserve->test_rows * budget->problem->folds.count * per_row;

    double done = budget->progress->totals.train_flops + iteration_work(iteration).flops -
                  budget->earlier_flops;
    double pace = done > 0 ? (clock_seconds() - budget->training_started) / done : 0;
    /* The test rows are scored for the model and for a constant. */
    double test_scorings =
        2 * (double)reserve->test_rows / (double)budget->problem->judging->labels.count;
    double concluding = pace * testing + reserve->test_reading_seconds +
                        (SCORINGS_TO_CONCLUDE + test_scorings) * budget->problem->scoring_seconds;
    double finish = concluding + fmax(reserve->judging_seconds,
                                      pace * judging + scorings * budget->problem->scoring_seconds);
    double most = LARGEST_RESERVED_SHARE * (budget->deadline - budget->training_started);
    reserve->finish_seconds = fmax(reserve->judging_seconds, fmin(finish, most));
    reserve->concluding_seconds =
        fmin(concluding + iteration->candidate_count * budget->problem->scoring_seconds, most / 2);
}

void reserve_learn(struct budget *budget, const struct iteration *iteration)
{
    budget->reserve.judging_seconds = clock_seconds() - iteration->trained;
    reserve_update(budget, &(struct iteration){0});
}
