/* The terms that an ONNX export takes in place of text. */
#include "adanet/base/system/locale.h"
#include "api/arguments.h"
#include "ensemble/model/file/decode.h"

static const struct bag_feature *find_bag(const struct encoder *encoder, const char *name)
{
    for (int b = 0; b < encoder->bag_count; b++)
        if (strcmp(encoder->bags[b].name, name) == 0)
            return &encoder->bags[b];
    return NULL;
}

adanet_status adanet_model_hash(const adanet_model *model, const char *name,
                                const char *const *texts, size_t rows, int64_t **indices,
                                float **values, size_t *width, adanet_error *err)
{
    USE_C_LOCALE;
    if (!model || !name || (!texts && rows > 0) || !indices || !values || !width)
        return fail_null(err, __func__);
    *indices = NULL;
    *values = NULL;
    const struct bag_feature *feature = find_bag(model->encoder, name);
    if (!feature)
        return fail(err, ADANET_ERR_USAGE, "the model has no text or sparse column '%s'", name);
    SCOPED(rows_free) struct rows table = {.bag_count = 1};
    if (!rows_reserve(&table, rows, false))
        return fail_memory(err);
    size_t most = 1; /* runtimes handle empty tensors unevenly */
    for (size_t row = 0; row < rows; row++) {
        bool is_clean = true;
        if (!bag_encode(feature, &(adanet_value){texts[row], NAN}, &table, &table.bags[row],
                        &is_clean))
            return fail_memory(err);
        most = MAX(most, table.bags[row].count);
    }
    OWNED(free) int64_t *own_indices = memory_new(rows, most * sizeof *own_indices);
    OWNED(free) float *own_values = memory_new(rows, most * sizeof *own_values);
    if (!own_indices || !own_values)
        return fail_memory(err);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < table.bags[row].count; i++) {
            own_indices[row * most + i] = table.terms[table.bags[row].first + i].index;
            own_values[row * most + i] = table.terms[table.bags[row].first + i].value;
        }
    }
    *indices = TAKE(own_indices);
    *values = TAKE(own_values);
    *width = most;
    return ADANET_OK;
}
