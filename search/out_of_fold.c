#include "search/out_of_fold.h"

#include <stdlib.h>

#include "ensemble/model/outputs.h"
#include "search/run/publish.h"
#include "search/scoring/score.h"

static adanet_status predict(const struct problem *problem, const struct leader *leader,
                             size_t table_rows, struct arena *arena, double **out,
                             adanet_error *err)
{
    struct model model;
    struct output_layout layout;
    TRY(leader_model(problem, leader, arena, &model, err));
    TRY(output_layout_new(&model, (struct output_style){0}, arena, &layout, err));
    double *outputs = *out = NEW(double, table_rows *layout.count);
    if (!outputs)
        return fail_memory(err);
    for (size_t i = 0; i < table_rows * layout.count; i++)
        outputs[i] = NAN;

    const struct sample *sample = leader_sample(problem, leader, &problem->samples.held_out);
    const size_t *origins = problem->dataset->origins;
    if (!origins || sample->part_count == 0)
        return ADANET_OK;
    struct mixed mixed;
    TRY(mixed_fetch(problem, &leader->ensemble, sample, arena, &mixed, err));
    float *logits = mixed_logits(leader->ensemble.mixture, mixed);
    if (!logits)
        return fail_memory(err);
    const float *next = logits;
    for (int part = 0; part < sample->part_count; part++) {
        struct row_list rows = sample->parts[part].rows;
        for (size_t i = 0; i < rows.count; i++, next += problem->objective->logit_count)
            outputs_compute(&model, &layout, next, outputs + origins[rows.items[i]] * layout.count);
    }
    free(logits);
    return ADANET_OK;
}

adanet_status out_of_fold_outputs(const struct problem *problem, const struct leader *leader,
                                  size_t table_rows, double **out, adanet_error *err)
{
    struct arena arena = {0};
    double *outputs = NULL;
    adanet_status status = predict(problem, leader, table_rows, &arena, &outputs, err);
    if (status == ADANET_OK)
        *out = outputs;
    else
        free(outputs);
    arena_free(&arena);
    return status;
}
