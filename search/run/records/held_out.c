#include "search/run/records/held_out.h"

#include "ensemble/model/out_of_fold.h"
#include "ensemble/model/outputs.h"
#include "search/scoring/score.h"

/* Where a training row lies in the sample. */
struct place {
    const float *logits; /* NULL if it does not */
    int fold;
};

static void find_places(const struct sample *sample, const float *logits, size_t width,
                        struct place *places)
{
    for (int part = 0; part < sample->part_count; part++) {
        struct fold_rows own = sample->parts[part];
        for (size_t i = 0; i < own.rows.count; i++, logits += width)
            places[own.rows.items[i]] = (struct place){logits, own.fold};
    }
}

static adanet_status write_rows(const struct dataset *dataset, const struct place *places,
                                size_t count, size_t width, struct buffer *bytes, adanet_error *err)
{
    bytes->size = bytes->capacity = out_of_fold_size(count, width);
    struct out_of_fold *held = memory_new(bytes->size, 1);
    if (!(bytes->data = (char *)held))
        return fail_memory(err);
    held->count = count;
    held->logit_count = width;
    /* Nothing has counted the rows of weight 0. */
    held->others = dataset->rows.weights
                       ? UINT64_MAX
                       : (uint64_t)json_number(dataset->description, "rows", 0) - count;
    for (size_t row = 0, at = 0; row < dataset->training_count; row++) {
        if (!places[row].logits)
            continue;
        held->keys[at] =
            out_of_fold_key(&dataset->rows, row, dataset->origins[row] + 1, places[row].fold);
        memcpy(out_of_fold_logits(held, at++), places[row].logits, width * sizeof(float));
    }
    return ADANET_OK;
}

static adanet_status write_outputs(const struct dataset *dataset, const struct place *places,
                                   const struct model *model, size_t table_rows, double **out,
                                   adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct output_layout layout;
    TRY(output_layout_new(model, (struct output_style){0}, &arena, &layout, err));
    double *outputs = *out = memory_new(table_rows * layout.count, sizeof *outputs);
    if (!outputs)
        return fail_memory(err);
    for (size_t i = 0; i < table_rows * layout.count; i++)
        outputs[i] = NAN;
    for (size_t row = 0; dataset->origins && row < dataset->training_count; row++)
        if (places[row].logits)
            outputs_compute(model, &layout, &dataset->rows, row, places[row].logits,
                            outputs + dataset->origins[row] * layout.count);
    return ADANET_OK;
}

adanet_status held_out_gather(const struct problem *problem, const struct leader *leader,
                              const struct model *model, struct buffer *bytes, size_t table_rows,
                              double **outputs, adanet_error *err)
{
    const struct dataset *dataset = problem->dataset;
    const struct sample *sample = leader_sample(problem, leader, &problem->samples.held_out);
    size_t width = (size_t)problem->objective->logit_count;
    OWNED(free) struct place *places = NEW(struct place, dataset->training_count);
    OWNED(free) float *logits = NULL;
    if (!places)
        return fail_memory(err);
    if (dataset->origins && sample->part_count > 0) {
        TRY(ensemble_logits(problem, &model->ensemble, sample, &logits, err));
        find_places(sample, logits, width, places);
        TRY(write_rows(dataset, places, sample->labels.count, width, bytes, err));
    }
    return outputs ? write_outputs(dataset, places, model, table_rows, outputs, err) : ADANET_OK;
}
