#include "api/model/call.h"

#include <math.h>

#include "adanet/base/json/parse.h"
#include "ensemble/model/file/encode.h"
#include "results/held_out.h"

enum { MAX_THREADS = 1024 };

const struct field call_fields[] = {
    {"member", FIELD_TEXT, .offset = offsetof(struct call, view_options.member)},
    {FIELD(struct call, threads, INT), 0, MAX_THREADS},
    {FIELD(struct call, data, JSON)},
    {0},
};

const struct field scan_fields[] = {
    {.key = "call", .type = FIELD_INLINE, .fields = call_fields},
    {FIELD(struct call, strict, BOOL)},
    {FIELD(struct call, device, TEXT)},
    {0},
};

const struct field evaluate_fields[] = {
    {.key = "scan", .type = FIELD_INLINE, .fields = scan_fields},
    {FIELD(struct call, view_options, INLINE), .fields = decision_fields},
    {0},
};

const char *const call_formats[] = {"csv", "json", NULL};

static adanet_status copy_to_device(const adanet_model *model, const char *device,
                                    adanet_model **out, adanet_error *err)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    TRY(model_encode(&model->model, &bytes, err));
    return model_decode(bytes.data, bytes.size, device, out, err);
}

adanet_status call_begin(const adanet_model *model, const char *options, const struct field *fields,
                         struct call *call, adanet_error *err)
{
    *call = (struct call){.view_options.threshold = NAN};
    TRY(json_parse_options(options, "options", &call->json, err));
    TRY(fields_read(fields, call->json, "", &call->arena, call, err));
    if (call->out_of_fold && call->view_options.member)
        return fail(err, ADANET_ERR_USAGE, "a run keeps no out-of-fold predictions of one member");
    if (call->out_of_fold)
        TRY(held_out_read(model, &call->held_bytes, &call->held, err));
    if (call->device) {
        TRY(copy_to_device(model, call->device, &call->moved, err));
        model = call->moved;
    }
    return model_view_new(&model->model, &call->view_options, &call->view, err);
}

void call_end(struct call *call)
{
    model_view_free(&call->view);
    model_unload(call->moved);
    buffer_free(&call->held_bytes);
    arena_free(&call->arena);
    cJSON_Delete(call->json);
}

struct predict_request call_request(const struct call *call, const adanet_table *table,
                                    const adanet_observer *observer)
{
    return (struct predict_request){
        .model = &call->view.model,
        .scan = {.table = table,
                 .encoder = call->view.model.context.encoder,
                 .options = call->data,
                 .keep = call->keep,
                 .strict = call->strict,
                 .observer = observer},
        .style = {.logits = call->logits, .top_k = call->top_k},
        .format = call->format,
        .threads = call->threads,
        .out_of_fold = call->held,
    };
}

/* A model that came as bytes may have been read from standard input. */
struct inputs call_inputs(const adanet_model *model, const adanet_table *table)
{
    return (struct inputs){.tables = {table}, .model = model->path ? model->path : "/dev/stdin"};
}

adanet_status call_guard(const adanet_model *model, const adanet_table *table, const char *path,
                         adanet_error *err)
{
    struct inputs inputs = call_inputs(model, table);
    return guard_output(&inputs, path, FILE_NAMED, err);
}
