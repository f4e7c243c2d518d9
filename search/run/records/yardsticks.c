#include "search/run/records/yardsticks.h"

#include "adanet/base/clock.h"
#include "ensemble/model/runner/runner.h"
#include "search/run/records/facts.h"
#include "search/scoring/score.h"

enum { MOST_TIMINGS = 3 };
#define MOST_TIMING_SECONDS 0.05

/* Unlike the clock, it does not count other programs' turns. */
static double thread_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/* The fastest of a few passes of one thread over a block of rows. */
static adanet_status time_predictions(const struct problem *problem, const struct model *model,
                                      double deadline, cJSON *object, adanet_error *err)
{
    struct rows block = model_block(model, &problem->dataset->rows, 0);
    OWNED(free) float *logits = NEW(float, block.count *(size_t)problem->objective->logit_count);
    OWNED(model_runner_free) struct model_runner *runner = NULL;
    if (!logits)
        return fail_memory(err);
    TRY(model_runner_new(model, &runner, err));
    double fastest = INFINITY;
    deadline = fmin(deadline, clock_seconds() + MOST_TIMING_SECONDS);
    for (int i = 0; i < MOST_TIMINGS && clock_seconds() < deadline; i++) {
        double began = thread_seconds();
        TRY(model_runner_logits(runner, &block, ALL_FOLDS, logits, err));
        fastest = fmin(fastest, thread_seconds() - began);
    }
    json_add_number(object, "predict_seconds", fastest / (double)block.count);
    return ADANET_OK;
}

adanet_status yardsticks_measure(const struct problem *problem, const struct model *model,
                                 const struct sample *sample, const float *logits, double deadline,
                                 cJSON *object, adanet_error *err)
{
    struct predictions predictions = predictions_of(problem, sample, logits, model->thresholds);
    add_hash(object, "rows", slices_identity(problem, sample));
    TRY(slices_score_all(problem, sample, &predictions, object, err));
    return time_predictions(problem, model, deadline, object, err);
}
