#include "search/run/yardsticks.h"

#include "adanet/base/clock.h"
#include "ensemble/model/runner.h"
#include "search/run/facts.h"
#include "search/scoring/score.h"

enum { MOST_TIMINGS = 3 };
#define MOST_TIMING_SECONDS 0.05

/* The fastest of a few passes of one thread over a block of rows. */
static adanet_status time_predictions(const struct problem *problem, const struct model *model,
                                      double deadline, cJSON *object, adanet_error *err)
{
    struct rows block = model_block(&problem->dataset->rows, 0);
    OWNED(free) float *logits = NEW(float, block.count *(size_t)problem->objective->logit_count);
    OWNED(model_runner_free) struct model_runner *runner = NULL;
    if (!logits)
        return fail_memory(err);
    TRY(model_runner_new(model, &runner, err));
    double fastest = INFINITY, now = clock_seconds();
    deadline = fmin(deadline, now + MOST_TIMING_SECONDS);
    for (int i = 0; i < MOST_TIMINGS && now < deadline; i++) {
        double began = now;
        TRY(model_runner_logits(runner, &block, ALL_FOLDS, logits, err));
        now = clock_seconds();
        fastest = fmin(fastest, now - began);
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
    TRY(slices_score_all(problem, sample, &predictions, json_add_object(object, "slices"), err));
    return time_predictions(problem, model, deadline, object, err);
}
