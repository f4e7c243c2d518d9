#include "search/scoring/score.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/heads/metrics/thresholds.h"

struct predictions predictions_of(const struct problem *problem, const struct sample *sample,
                                  const float *logits, const double *thresholds)
{
    return (struct predictions){problem->objective, problem->dataset->encoder, .logits = logits,
                                sample->labels, thresholds};
}

adanet_status score_logits(const struct problem *problem, const struct sample *sample,
                           const float *logits, const double *thresholds, struct score *out,
                           adanet_error *err)
{
    const struct objective *objective = problem->objective;
    OWNED(cJSON_Delete) cJSON *metrics = cJSON_CreateObject();
    OWNED(free) double *untuned = NEW(double, (size_t)objective->logit_count);
    if (!untuned)
        return fail_memory(err);
    thresholds_of_constant(NULL, objective, untuned);
    struct predictions predictions =
        predictions_of(problem, sample, logits, thresholds ? thresholds : untuned);
    TRY(metrics_compute_all(&predictions, metrics, err));
    *out = (struct score){.metric = json_number(metrics, problem->shown_metric->name, NAN)};
    for (int i = 0; i < sample->part_count; i++) {
        size_t start = sample_part_start(sample, i), first = start * (size_t)objective->logit_count;
        struct labels labels =
            labels_slice(objective, &sample->labels, start, sample->parts[i].rows.count);
        double share = (double)labels.count / (double)sample->labels.count;
        out->part_losses[i] = objective_loss(objective, logits + first, &labels, NULL);
        out->loss += out->part_losses[i] * (objective->reduction == REDUCTION_MEAN ? share : 1);
    }
    return json_hand_over(TAKE(metrics), &out->metrics, err);
}

adanet_status score_constant(const struct problem *problem, const struct sample *sample,
                             struct score *out, adanet_error *err)
{
    size_t width = (size_t)problem->objective->logit_count;
    size_t size = sample->labels.count * width;
    OWNED(free) float *logits = NEW(float, size);
    OWNED(free) double *thresholds = NEW(double, width);
    if (!logits || !thresholds)
        return fail_memory(err);
    for (size_t i = 0; i < sample->labels.count; i++)
        memcpy(logits + i * width, problem->constant_logits, width * sizeof *logits);
    thresholds_of_constant(problem->shown_metric, problem->objective, thresholds);
    return score_logits(problem, sample, logits, thresholds, out, err);
}

adanet_status mixed_fetch(const struct problem *problem, const struct ensemble *ensemble,
                          const struct sample *sample, struct arena *arena, struct mixed *out,
                          adanet_error *err)
{
    *out = (struct mixed){sample, ARENA_NEW(arena, const float *, (size_t)ensemble->count)};
    if (!out->inputs)
        return fail_memory(err);
    for (int i = 0; i < ensemble->count; i++)
        TRY(cache_sample(problem->cache, ensemble->members[i], sample, ensemble->mixture->type,
                         &out->inputs[i], err));
    return ADANET_OK;
}

float *mixed_logits(const struct mixture *mixture, struct mixed mixed)
{
    size_t rows = mixed.sample->labels.count;
    size_t size = rows * (size_t)mixture->objective->logit_count;
    float *logits = NEW(float, size);
    if (logits)
        mixture_apply(mixture, mixed.inputs, rows, logits);
    return logits;
}

adanet_status ensemble_logits(const struct problem *problem, const struct ensemble *ensemble,
                              const struct sample *sample, float **logits, adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct mixed mixed;
    TRY(mixed_fetch(problem, ensemble, sample, &arena, &mixed, err));
    *logits = mixed_logits(ensemble->mixture, mixed);
    return *logits ? ADANET_OK : fail_memory(err);
}

adanet_status score_thresholds(const struct problem *problem, const struct mixture *mixture,
                               struct mixed fitting, double *thresholds, adanet_error *err)
{
    thresholds_of_constant(NULL, problem->objective, thresholds);
    if (!problem->shown_metric->uses_threshold)
        return ADANET_OK;
    OWNED(free) float *logits = mixed_logits(mixture, fitting);
    if (!logits)
        return fail_memory(err);
    struct predictions predictions = predictions_of(problem, fitting.sample, logits, NULL);
    return thresholds_choose(problem->shown_metric, &predictions, thresholds, err);
}

adanet_status score_mixture(const struct problem *problem, const struct mixture *mixture,
                            struct mixed fitting, struct mixed judged, struct score *out,
                            adanet_error *err)
{
    OWNED(free) double *thresholds = NEW(double, (size_t)problem->objective->logit_count);
    OWNED(free) float *logits = mixed_logits(mixture, judged);
    TRY(thresholds && logits ? score_thresholds(problem, mixture, fitting, thresholds, err)
                             : fail_memory(err));
    TRY(score_logits(problem, judged.sample, logits, thresholds, out, err));
    struct predictions predictions = predictions_of(problem, judged.sample, logits, thresholds);
    return slices_score(problem, judged.sample, &predictions, problem->config.judging_metric,
                        out->slices, err);
}

double score_value(const struct problem *problem, const struct score *score)
{
    return problem->config.judging_metric ? score->metric : score->loss + score->penalty;
}

double score_cost(const struct problem *problem, const struct score *score)
{
    double value = score_value(problem, score);
    if (isnan(value))
        return INFINITY;
    return problem->config.evaluator.objective == DIRECTION_MAXIMIZE ? -value : value;
}
