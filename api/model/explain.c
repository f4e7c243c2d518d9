/* Shapley values and effects. */
#include "api/model/call.h"
#include "ensemble/explain/effect.h"

static const struct field explain_fields[] = {
    {.key = "scan", .type = FIELD_INLINE, .fields = scan_fields},
    {FIELD(struct call, explain, INLINE), .fields = explain_option_fields},
    {0},
};

static const struct field explain_file_fields[] = {
    {.key = "explain", .type = FIELD_INLINE, .fields = explain_fields},
    {FIELD(struct call, keep, TEXTS)},
    {FIELD(struct call, format, CHOICE), .choices = call_formats},
    {0},
};

adanet_status adanet_model_explain_file(const adanet_model *model, const adanet_table *table,
                                        const char *options, const char *path,
                                        const adanet_observer *observer, adanet_error *err)
{
    USE_C_LOCALE;
    if (!model || !table || !path)
        return fail_null(err, __func__);
    TRY(call_guard(model, table, path, err));
    SCOPED(call_end) struct call call;
    TRY(call_begin(model, options, explain_file_fields, &call, err));
    struct predict_request request = call_request(&call, table, observer);
    return model_explain_file(&request, call.explain, path, err);
}

adanet_status adanet_model_explain_table(const adanet_model *model, const adanet_table *table,
                                         const char *options, const adanet_observer *observer,
                                         double **values, size_t *rows, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, model && table && rows, values, err));
    *rows = 0;
    SCOPED(call_end) struct call call;
    TRY(call_begin(model, options, explain_fields, &call, err));
    struct predict_request request = call_request(&call, table, observer);
    return model_explain_memory(&request, call.explain, values, rows, err);
}

adanet_status adanet_model_effect(const adanet_model *model, const adanet_table *table,
                                  const char *column, const char *options,
                                  const adanet_observer *observer, char **json, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, model && table && column, json, err));
    SCOPED(call_end) struct call call;
    OWNED(cJSON_Delete) cJSON *records = cJSON_CreateArray();
    TRY(call_begin(model, options, scan_fields, &call, err));
    struct predict_request request = call_request(&call, table, observer);
    TRY(effect_of_table(&request, column, records, err));
    return json_print(records, json, err);
}
