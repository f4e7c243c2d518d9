/* The adanet_model_* functions that work on files and JSON. */
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/json/parse.h"
#include "adanet/base/storage/output.h"
#include "adanet/base/system/locale.h"
#include "adanet/data/dataset.h"
#include "adanet/data/read/input.h"
#include "api/arguments.h"
#include "ensemble/explain/effect.h"
#include "ensemble/explain/explain.h"
#include "ensemble/export/verify.h"
#include "ensemble/forecast/scores.h"
#include "ensemble/forecast/write.h"
#include "ensemble/model/describe.h"
#include "ensemble/model/evaluate.h"
#include "ensemble/model/file/decode.h"
#include "ensemble/model/file/encode.h"
#include "ensemble/model/predict.h"
#include "ensemble/model/view.h"
#include "results/guard.h"
#include "results/held_out.h"

/* ---- Loading and saving ---- */

adanet_status adanet_model_from_bytes(const void *bytes, size_t size, adanet_model **out,
                                      adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, bytes || size == 0, out, err));
    return model_decode(bytes, size, "cpu", out, err);
}

/* Spares reading all of a large table that was named by mistake. A pipe cannot be peeked at, and
 * reading reports what cannot be opened. */
static adanet_status peek(const char *path, adanet_error *err)
{
    struct stat info;
    if (stat(path, &info) != 0 || S_ISFIFO(info.st_mode))
        return ADANET_OK;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return ADANET_OK;
    char start[SAFETENSORS_SNIFF_SIZE];
    ssize_t size = pread(descriptor, start, sizeof start, 0);
    close(descriptor);
    return size < 0 ? ADANET_OK : safetensors_sniff(start, (size_t)size, err);
}

static adanet_status load_file(const char *path, adanet_model **out, adanet_error *err)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    OWNED(model_unload) adanet_model *model = NULL;
    adanet_status status = peek(path, err);
    if (status == ADANET_OK)
        status = file_read(path, &bytes, err);
    if (status == ADANET_OK)
        status = model_decode(bytes.data, bytes.size, "cpu", &model, err);
    if (status == ADANET_ERR_DATA)
        error_prefix(err, "%s", path);
    TRY(status);
    char absolute[PATH_MAX];
    model->path = arena_text(&model->arena, realpath(path, absolute) ? absolute : path);
    if (!model->path)
        return fail_memory(err);
    *out = TAKE(model);
    return ADANET_OK;
}

adanet_status adanet_model_load(const char *path, adanet_model **out, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, path, out, err));
    if (!path_is_directory(path))
        return load_file(path, out, err);
    char file[PATH_MAX];
    TRY(path_join(file, path, MODEL_FILE_NAME, err));
    if (!path_exists(file))
        return fail(err, ADANET_ERR_IO,
                    "%s holds no " MODEL_FILE_NAME
                    ": no search wrote it, or no subnetwork has finished yet",
                    path);
    return load_file(file, out, err);
}

void adanet_model_free(adanet_model *model)
{
    model_unload(model);
}

adanet_status adanet_model_to_bytes(const adanet_model *model, void **bytes, size_t *size,
                                    adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, model && size, bytes, err));
    SCOPED(buffer_free) struct buffer file = {0};
    *size = 0;
    TRY(model_encode(&model->model, &file, err));
    *bytes = TAKE(file.data);
    *size = file.size;
    return ADANET_OK;
}

adanet_status adanet_model_save(const adanet_model *model, const char *path, adanet_error *err)
{
    USE_C_LOCALE;
    if (!model || !path)
        return fail_null(err, __func__);
    TRY(guard_output(&(struct inputs){0}, path, FILE_NAMED, err));
    SCOPED(buffer_free) struct buffer file = {0};
    TRY(model_encode(&model->model, &file, err));
    return file_write(path, &file, err);
}

static void describe_columns(const struct encoder *encoder, cJSON *list)
{
    for (int c = 0; c < encoder->column_count; c++) {
        cJSON *column = json_add_object(list, NULL);
        json_add_text(column, "name", encoder->columns[c].name);
        json_add_text(column, "role", column_role_names[encoder->columns[c].role]);
    }
}

adanet_status adanet_model_describe(const adanet_model *model, char **json, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, model, json, err));
    OWNED(cJSON_Delete) cJSON *object = cJSON_CreateObject();
    json_add_number(object, "format_version", MODEL_FORMAT_VERSION);
    json_add_number(object, "bytes", (double)model->file_size);
    json_add_text(object, "checksum", model->model.checksum);
    if (objective_has_costs(model->objective))
        json_add_numbers(object, "cost", model->objective->costs, 2);
    cJSON *outputs = json_add_list(object, "outputs");
    for (size_t i = 0; i < model->outputs.count; i++)
        json_add_text(outputs, NULL, model->outputs.columns[i].name);
    describe_columns(model->encoder, json_add_list(object, "columns"));
    TRY(model_describe(&model->model, object, err));
    return json_print(object, json, err);
}

/* ---- Calls on tables ---- */

enum { MAX_THREADS = 1024 };

/* One call's options, and what they need while it lasts. */
struct call {
    struct view_options view_options;
    bool strict, logits, out_of_fold;
    int threads, top_k;
    const char *device, *by, *runner;
    const cJSON *prefix;
    const cJSON *data;
    struct text_list keep;
    enum predict_format format;
    struct explain_options explain;

    cJSON *json;
    struct arena arena;
    adanet_model *moved; /* a copy of the model on `device` */
    struct model_view view;
    struct buffer held_bytes;
    const struct out_of_fold *held;
};

static const struct field evaluate_fields[] = {
    {FIELD(struct call, view_options, INLINE), .fields = view_option_fields},
    {FIELD(struct call, strict, BOOL)},
    {FIELD(struct call, threads, INT), 0, MAX_THREADS},
    {FIELD(struct call, device, TEXT)},
    {FIELD(struct call, data, JSON)},
    {0},
};

static const struct field segment_fields[] = {
    {.key = "evaluate", .type = FIELD_INLINE, .fields = evaluate_fields},
    {FIELD(struct call, by, TEXT)},
    {0},
};

static const char *const format_names[] = {"csv", "json", NULL};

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
    {FIELD(struct call, format, CHOICE), .choices = format_names},
    {0},
};

static adanet_status copy_to_device(const adanet_model *model, const char *device,
                                    adanet_model **out, adanet_error *err)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    TRY(model_encode(&model->model, &bytes, err));
    return model_decode(bytes.data, bytes.size, device, out, err);
}

/* End the call even on failure. */
static adanet_status call_begin(const adanet_model *model, const char *options,
                                const struct field *fields, struct call *call, adanet_error *err)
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

static void call_end(struct call *call)
{
    model_view_free(&call->view);
    model_unload(call->moved);
    buffer_free(&call->held_bytes);
    arena_free(&call->arena);
    cJSON_Delete(call->json);
}

static adanet_status evaluate_forecasts(const struct call *call, const adanet_table *table,
                                        const adanet_observer *observer, char **json,
                                        adanet_error *err)
{
    const struct forecast_request request = {&call->view.model, .history = table,
                                             .options = call->data, call->threads, observer};
    SCOPED(forecasts_free) struct forecasts past;
    TRY(forecast_past(&request, &past, err));
    cJSON *scores = cJSON_CreateObject();
    forecast_scores_add(
        &(struct scored_forecasts){request.model, &past.panel, past.cuts, past.outputs, past.count},
        scores);
    return json_finish(scores, json, err);
}

adanet_status adanet_model_evaluate(const adanet_model *model, const adanet_table *table,
                                    const char *options, const adanet_observer *observer,
                                    char **json, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, model && table, json, err));
    SCOPED(call_end) struct call call;
    OWNED(pool_free) struct pool *pool = NULL;
    OWNED(cJSON_Delete) cJSON *scores = cJSON_CreateObject();
    TRY(call_begin(model, options, segment_fields, &call, err));
    struct scan_request request = {table,
                                   model->encoder,
                                   call.data,
                                   {&call.by, call.by != NULL},
                                   .strict = call.strict,
                                   .observer = observer};
    if (model->encoder->series && !call.strict && !call.by && !call.view_options.interval)
        return evaluate_forecasts(&call, table, observer, json, err);
    TRY(pool_new(call.threads, &pool, err));
    TRY(model_evaluate(&call.view.model, request, NULL, pool, scores, err));
    return json_print(scores, json, err);
}

/* A model that came as bytes may have been read from standard input. */
static struct inputs inputs_of(const adanet_model *model, const adanet_table *table)
{
    return (struct inputs){.tables = {table}, .model = model->path ? model->path : "/dev/stdin"};
}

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

static struct predict_request request_of(const struct call *call, const adanet_table *table,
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
    struct inputs inputs = inputs_of(model, table);
    TRY(guard_output(&inputs, path, FILE_NAMED, err));
    SCOPED(call_end) struct call call;
    TRY(call_begin(model, options, predict_fields, &call, err));
    if (table_lists_images(table))
        TRY(keep_paths(&call, err));
    struct predict_request request = request_of(&call, table, observer);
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
    struct predict_request request = request_of(&call, table, observer);
    return model_predict_memory(&request, outputs, rows, err);
}

/* ---- Explanations ---- */

static const struct field explain_fields[] = {
    {.key = "evaluate", .type = FIELD_INLINE, .fields = evaluate_fields},
    {FIELD(struct call, explain, INLINE), .fields = explain_option_fields},
    {0},
};

static const struct field explain_file_fields[] = {
    {.key = "explain", .type = FIELD_INLINE, .fields = explain_fields},
    {FIELD(struct call, keep, TEXTS)},
    {FIELD(struct call, format, CHOICE), .choices = format_names},
    {0},
};

adanet_status adanet_model_explain_file(const adanet_model *model, const adanet_table *table,
                                        const char *options, const char *path,
                                        const adanet_observer *observer, adanet_error *err)
{
    USE_C_LOCALE;
    if (!model || !table || !path)
        return fail_null(err, __func__);
    struct inputs inputs = inputs_of(model, table);
    TRY(guard_output(&inputs, path, FILE_NAMED, err));
    SCOPED(call_end) struct call call;
    TRY(call_begin(model, options, explain_file_fields, &call, err));
    struct predict_request request = request_of(&call, table, observer);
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
    struct predict_request request = request_of(&call, table, observer);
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
    TRY(call_begin(model, options, evaluate_fields, &call, err));
    struct predict_request request = request_of(&call, table, observer);
    TRY(effect_of_table(&request, column, records, err));
    return json_print(records, json, err);
}

/* ---- Forecasts ---- */

static const struct field forecast_fields[] = {
    {"member", FIELD_TEXT, .offset = offsetof(struct call, view_options.member)},
    {FIELD(struct call, threads, INT), 0, MAX_THREADS},
    {FIELD(struct call, data, JSON)},
    {FIELD(struct call, format, CHOICE), .choices = format_names},
    {0},
};

static adanet_status guard_forecasts(const adanet_model *model,
                                     const adanet_forecast_options *options, adanet_error *err)
{
    const char *path = options->path, *state_path = options->state_path;
    struct inputs inputs = inputs_of(model, options->history);
    inputs.tables[1] = options->future;
    if (state_path)
        TRY(guard_output(&inputs, state_path, FILE_NAMED, err));
    inputs.tables[2] = options->state;
    if (path)
        TRY(guard_output(&inputs, path, FILE_NAMED, err));
    if (path && state_path && (strcmp(path, state_path) == 0 || path_same_file(path, state_path)))
        return fail(err, ADANET_ERR_USAGE, "the forecasts and the state cannot both go to %s",
                    path);
    return ADANET_OK;
}

adanet_status adanet_model_forecast(const adanet_model *model,
                                    const adanet_forecast_options *options, adanet_error *err)
{
    USE_C_LOCALE;
    if (!model || !options || options->size < sizeof *options)
        return fail(err, ADANET_ERR_USAGE, "%s: needs a model, and options with their size",
                    __func__);
    char *unwanted = NULL;
    char **text = options->text ? options->text : &unwanted;
    char **state_text = options->state_text ? options->state_text : &unwanted;
    *text = *state_text = NULL;
    TRY(guard_forecasts(model, options, err));
    SCOPED(call_end) struct call call;
    TRY(call_begin(model, options->options, forecast_fields, &call, err));
    const struct forecast_request request = {&call.view.model, options->state, options->history,
                                             options->future,  call.data,      call.threads,
                                             options->observer};
    SCOPED(forecasts_free) struct forecasts forecasts;
    SCOPED(buffer_free) struct buffer rows = {0}, state = {0};
    bool wants_rows = options->path || options->text;
    TRY((wants_rows ? forecast_future : forecast_nothing)(&request, &forecasts, err));
    if (wants_rows)
        TRY(forecasts_write(&forecasts, call.format, &rows, err));
    if (options->state_path || options->state_text)
        TRY(state_write(&forecasts.panel, &state, err));
    /* The state moves on last, so that a call that failed can be made again. */
    if (options->path)
        TRY(file_write(options->path, &rows, err));
    if (options->state_path)
        TRY(file_write(options->state_path, &state, err));
    *text = options->text ? TAKE(rows.data) : NULL;
    *state_text = options->state_text ? TAKE(state.data) : NULL;
    return ADANET_OK;
}

/* ---- Exports ---- */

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
    struct inputs inputs = inputs_of(model, table);
    for (int i = 0; i < export.file_count; i++) {
        const char *file = export.files[i].path;
        TRY(guard_output(&inputs, file, strcmp(file, path) == 0 ? FILE_NAMED : FILE_C_EXPORT, err));
    }
    struct verification verification = {request_of(&call, table, observer).scan, call.runner,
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
