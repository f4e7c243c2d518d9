/* The model loader's fuzz target. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ensemble/export/export.h"
#include "ensemble/model/file/decode.h"
#include "ensemble/model/file/safetensors.h"
#include "tests/fuzz/targets.h"

/* Mends the header's size and the checksum, so that a mutation reaches the checks behind them. */
static void mend(char *bytes, size_t size)
{
    const char *tensors = memmem(bytes, size, "data_offsets", strlen("data_offsets"));
    const char *end = tensors ? memmem(tensors, (size_t)(bytes + size - tensors), "]}}", 3) : NULL;
    if (end) {
        for (end += 3; end < bytes + size && *end == ' ';)
            end++;
        uint64_t length = (uint64_t)(end - bytes) - sizeof length;
        memcpy(bytes, &length, sizeof length);
    }
    safetensors_seal(bytes, size);
}

static void check_prediction(const adanet_model *model)
{
    static const adanet_value cells[] = {{NULL, NAN}, {"a", 0}, {NULL, 3}, {"2001-02-03", 0}};
    size_t count = COUNT_OF(cells) * adanet_model_input_count(model);
    adanet_value *values = NEW(adanet_value, count);
    double *outputs = NEW(double, COUNT_OF(cells) * adanet_model_output_count(model));
    for (size_t i = 0; i < count; i++)
        values[i] = cells[i / adanet_model_input_count(model)];
    adanet_predictor *predictor;
    REQUIRE(adanet_predictor_new(model, NULL, &predictor, NULL) == ADANET_OK);
    REQUIRE(adanet_predict(predictor, values, COUNT_OF(cells), outputs, NULL) == ADANET_OK);
    adanet_predictor_free(predictor);
    free(values);
    free(outputs);
}

static void check_export(const adanet_model *model, const char *format)
{
    cJSON *options = cJSON_CreateObject();
    struct export export;
    REQUIRE(export_make(&model->model, format, options, "unwritten", &export, NULL) == ADANET_OK);
    export_free(&export);
    cJSON_Delete(options);
}

/* A model that loads must also describe itself, predict and export. */
bool fuzz_model(const uint8_t *data, size_t size)
{
    char *bytes = NEW(char, size);
    memcpy(bytes, data, size);
    mend(bytes, size);
    adanet_model *model;
    adanet_status status = adanet_model_from_bytes(bytes, size, &model, NULL);
    free(bytes);
    if (status != ADANET_OK) {
        REQUIRE(status == ADANET_ERR_DATA);
        return false;
    }
    char *description;
    REQUIRE(adanet_model_describe(model, &description, NULL) == ADANET_OK);
    adanet_free(description);
    check_prediction(model);
    check_export(model, "onnx");
    check_export(model, "c");
    adanet_model_free(model);
    return true;
}
