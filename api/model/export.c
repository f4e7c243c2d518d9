/* Writes a model as ONNX or C. */
#include <stdlib.h>
#include <string.h>

#include "api/model/call.h"
#include "ensemble/export/verify.h"

static const struct field export_fields[] = {
    {.key = "evaluate", .type = FIELD_INLINE, .fields = evaluate_fields},
    {FIELD(struct call, prefix, JSON)},
    {FIELD(struct call, runner, TEXT)},
    {0},
};

/* Verifies it first, unless `table` is NULL. */
static adanet_status export_model(const adanet_model *model, const char *format,
                                  const char *options, const char *path, const adanet_table *table,
                                  const adanet_observer *observer, char **json, adanet_error *err)
{
    SCOPED(call_end) struct call call;
    OWNED(cJSON_Delete) cJSON *settings = cJSON_CreateObject();
    SCOPED(export_free) struct export export = {0};
    OWNED(free) char *report = NULL;
    TRY(call_begin(model, options, export_fields, &call, err));
    if (call.view_options.member)
        return fail(err, ADANET_ERR_USAGE, "an export holds the ensemble, and not one member");
    if (call.prefix)
        json_add_copy(settings, "prefix", call.prefix);
    TRY(json_is_whole(settings)
            ? export_make(&call.view.model, format, settings, path, &export, err)
            : fail_memory(err));
    struct inputs inputs = call_inputs(model, table);
    for (int i = 0; i < export.file_count; i++) {
        const char *file = export.files[i].path;
        TRY(guard_output(&inputs, file, strcmp(file, path) == 0 ? FILE_NAMED : FILE_C_EXPORT, err));
    }
    struct verification verification = {call_request(&call, table, observer).scan, call.runner,
                                        call.threads};
    if (table)
        TRY(export_verify(&export, &verification, err));
    TRY(json_print(export.report, &report, err));
    TRY(export_write(&export, err));
    *json = TAKE(report);
    return ADANET_OK;
}

adanet_status adanet_model_export(const adanet_model *model, const char *format,
                                  const char *options, const char *path, char **json,
                                  adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, model && format && path, json, err));
    return export_model(model, format, options, path, NULL, NULL, json, err);
}

adanet_status adanet_model_export_verified(const adanet_model *model, const char *format,
                                           const char *options, const char *path,
                                           const adanet_table *table,
                                           const adanet_observer *observer, char **json,
                                           adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, model && format && path && table, json, err));
    return export_model(model, format, options, path, table, observer, json, err);
}
