/* Predicting from memory. */
#include <math.h>
#include <stdlib.h>

#include "adanet/base/json/parse.h"
#include "adanet/base/system/locale.h"
#include "adanet/data/scan.h"
#include "api/arguments.h"
#include "ensemble/model/file/decode.h"
#include "ensemble/model/runner/runner.h"
#include "ensemble/model/view.h"

size_t adanet_model_input_count(const adanet_model *model)
{
    return model ? (size_t)model->encoder->given_count : 0;
}

const char *adanet_model_input_name(const adanet_model *model, size_t input)
{
    return input < adanet_model_input_count(model) ? model->encoder->inputs[input].name : NULL;
}

size_t adanet_model_output_count(const adanet_model *model)
{
    return model ? model->outputs.count : 0;
}

const char *adanet_model_output_name(const adanet_model *model, size_t output)
{
    return output < adanet_model_output_count(model) ? model->outputs.columns[output].name : NULL;
}

const char *adanet_model_label(const adanet_model *model, size_t output, double value)
{
    if (output >= adanet_model_output_count(model))
        return NULL;
    const struct output_column *column = &model->outputs.columns[output];
    bool is_index = value >= 0 && value < column->target->label_count && value == floor(value);
    return column->kind == OUTPUT_LABEL && is_index ? column->target->labels[(int)value] : NULL;
}

struct adanet_predictor {
    struct view_options view_options;
    bool strict;

    struct arena arena;
    struct output_layout outputs;
    struct model_view view;
    struct model_runner *runner;
    struct rows block;
    float *logits; /* the block's */
};

static const struct field predictor_fields[] = {
    {"member", FIELD_TEXT, .offset = offsetof(struct adanet_predictor, view_options.member)},
    {FIELD(struct adanet_predictor, view_options, INLINE), .fields = decision_fields},
    {FIELD(struct adanet_predictor, strict, BOOL)},
    {0},
};

OWNABLE(adanet_predictor_free)

adanet_status adanet_predictor_new(const adanet_model *model, const char *options,
                                   adanet_predictor **out, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, model, out, err));
    OWNED(cJSON_Delete) cJSON *json = NULL;
    TRY(json_parse_options(options, "options", &json, err));
    OWNED(adanet_predictor_free) adanet_predictor *predictor = NEW(adanet_predictor, 1);
    if (!predictor)
        return fail_memory(err);
    struct arena *arena = &predictor->arena;
    predictor->view_options.threshold = NAN;
    TRY(fields_read(predictor_fields, json, "", arena, predictor, err));
    TRY(model_view_new(&model->model, &predictor->view_options, &predictor->view, err));

    const struct encoder *encoder = model->encoder;
    size_t rows = MODEL_BLOCK_ROWS;
    TRY(output_layout_new(&predictor->view.model, (struct output_style){0}, arena,
                          &predictor->outputs, err));
    predictor->block = encoder_empty_rows(encoder, false);
    predictor->logits = ARENA_NEW(arena, float, rows * model->objective->logit_count);
    if (arena->failed || !rows_reserve(&predictor->block, rows, false))
        return fail_memory(err);
    TRY(model_runner_new(&predictor->view.model, &predictor->runner, err));
    *out = TAKE(predictor);
    return ADANET_OK;
}

static adanet_status predict_block(adanet_predictor *predictor, const adanet_value *values,
                                   size_t rows, double *outputs, adanet_error *err)
{
    const struct model *model = &predictor->view.model;
    struct rows *block = &predictor->block;
    block->count = rows;
    TRY(encode_values(model->context.encoder, values, rows, predictor->strict, block, err));
    TRY(model_runner_logits(predictor->runner, block, ALL_FOLDS, predictor->logits, err));
    size_t width = (size_t)model->context.objective->logit_count;
    for (size_t row = 0; row < rows; row++)
        outputs_compute(model, &predictor->outputs, block, row, predictor->logits + row * width,
                        outputs + row * predictor->outputs.count);
    return ADANET_OK;
}

adanet_status adanet_predict(adanet_predictor *predictor, const adanet_value *values, size_t rows,
                             double *outputs, adanet_error *err)
{
    USE_C_LOCALE;
    if (!predictor || (rows > 0 && (!values || !outputs)))
        return fail_null(err, __func__);
    size_t input_count = (size_t)predictor->view.model.context.encoder->given_count;
    for (size_t first = 0; first < rows; first += MODEL_BLOCK_ROWS) {
        adanet_status status = predict_block(predictor, values + first * input_count,
                                             MIN(rows - first, (size_t)MODEL_BLOCK_ROWS),
                                             outputs + first * predictor->outputs.count, err);
        if (status == ADANET_OK)
            continue;
        if (first > 0)
            error_prefix(err, "after the first %zu rows", first);
        return status;
    }
    return ADANET_OK;
}

void adanet_predictor_free(adanet_predictor *predictor)
{
    if (!predictor)
        return;
    model_runner_free(predictor->runner);
    model_view_free(&predictor->view);
    rows_free(&predictor->block);
    arena_free(&predictor->arena);
    free(predictor);
}
