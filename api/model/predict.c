/* Predicts a table, into a file or into memory. */
#include <limits.h>
#include <string.h>

#include "adanet/data/read/input.h"
#include "api/model/call.h"

static const struct field output_fields[] = {
    {.key = "evaluate", .type = FIELD_INLINE, .fields = evaluate_fields},
    {FIELD(struct call, out_of_fold, BOOL)},
    {0},
};

static const struct field predict_fields[] = {
    {.key = "outputs", .type = FIELD_INLINE, .fields = output_fields},
    {FIELD(struct call, keep, TEXTS)},
    {FIELD(struct call, logits, BOOL)},
    {FIELD(struct call, top_k, INT), 1, INT_MAX},
    {FIELD(struct call, format, CHOICE), .choices = call_formats},
    {0},
};

static adanet_status check_style(const struct encoder *encoder, struct output_style style,
                                 adanet_error *err)
{
    if (!style.top_k)
        return ADANET_OK;
    if (style.logits)
        return fail(err, ADANET_ERR_USAGE, "ask for either logits or top_k, not both");
    for (int i = 0; i < encoder->target_count; i++)
        if (target_has_labels(&encoder->targets[i]))
            return ADANET_OK;
    return fail(err, ADANET_ERR_USAGE, "top_k needs classes, and the model predicts a number");
}

/* Rows that are files start with their paths. */
static adanet_status keep_paths(struct call *call, adanet_error *err)
{
    struct text_list kept = {ARENA_NEW(&call->arena, const char *, call->keep.count + 1), 0};
    if (!kept.items)
        return fail_memory(err);
    kept.items[kept.count++] = "path";
    for (int i = 0; i < call->keep.count; i++)
        if (strcmp(call->keep.items[i], "path") != 0)
            kept.items[kept.count++] = call->keep.items[i];
    call->keep = kept;
    return ADANET_OK;
}

adanet_status adanet_model_predict_file(const adanet_model *model, const adanet_table *table,
                                        const char *options, const char *path,
                                        const adanet_observer *observer, adanet_error *err)
{
    USE_C_LOCALE;
    if (!model || !table || !path)
        return fail_null(err, __func__);
    TRY(call_guard(model, table, path, err));
    SCOPED(call_end) struct call call;
    TRY(call_begin(model, options, predict_fields, &call, err));
    if (table_lists_images(table))
        TRY(keep_paths(&call, err));
    struct predict_request request = call_request(&call, table, observer);
    TRY(check_style(model->encoder, request.style, err));
    return model_predict_file(&request, path, err);
}

adanet_status adanet_model_predict_table(const adanet_model *model, const adanet_table *table,
                                         const char *options, const adanet_observer *observer,
                                         double **outputs, size_t *rows, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, model && table && rows, outputs, err));
    *rows = 0;
    SCOPED(call_end) struct call call;
    TRY(call_begin(model, options, output_fields, &call, err));
    struct predict_request request = call_request(&call, table, observer);
    return model_predict_memory(&request, outputs, rows, err);
}
