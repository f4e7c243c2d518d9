#include "ensemble/export/export.h"

#include <string.h>

#include "adanet/base/files.h"
#include "adanet/base/storage/output.h"
#include "ensemble/export/c/c.h"
#include "ensemble/export/onnx/onnx.h"

static const struct {
    const char *type, *left_to_caller;
} input_types[] = {
    [COLUMN_NUMERIC] = {"number", "Parse numbers, and pass NaN for a missing one."},
    [COLUMN_CATEGORICAL] =
        {"text",
         "Spell categories as in training, or as strict prediction accepts; pass \"\" if missing."},
    [COLUMN_IMAGE] = {"image", "Pass an image upright, stretched to its input's height and width, "
                               "as bytes: line after line, with each pixel's channels together."},
    [COLUMN_DATETIME] = {"seconds",
                         "Parse dates into seconds since 1970 on the clock as written, with any "
                         "zone left off (a time alone: since midnight), or NaN."},
    [COLUMN_TEXT] = {"text", "Pass text as UTF-8, or \"\" if missing."},
    [COLUMN_SPARSE] = {"text", "Spell a sparse vector as index:value pairs, with spaces between."},
};

#define FORMAT_1_DATES \
    "Parse dates into seconds since 1970 UTC (a time alone: since midnight), or NaN."

/* NULL unless the input is numeric and its training cells carried one. */
static const char *unit_of(const struct encoder *encoder, const struct input_column *input)
{
    const struct table_column *column = &encoder->columns[input->column];
    if (input->type != COLUMN_NUMERIC)
        return NULL;
    if (*column->conventions.unit)
        return column->conventions.unit;
    return column->has_percentages ? "%" : NULL;
}

static void report_inputs(const struct encoder *encoder, cJSON *report)
{
    bool present[COUNT_OF(input_types)] = {0}, has_units = false;
    cJSON *inputs = json_add_list(report, "inputs");
    for (int i = 0; i < encoder->given_count; i++) {
        const struct input_column *input = &encoder->inputs[i];
        const char *unit = unit_of(encoder, input);
        cJSON *item = json_add_object(inputs, NULL);
        json_add_text(item, "name", input->name);
        json_add_text(item, "type", input_types[input->type].type);
        if (input->bag >= 0)
            json_add_bool(item, "hashed", true);
        if (input->type == COLUMN_IMAGE) {
            const struct image_shape shape = encoder->image;
            json_add_numbers(item, "shape", (double[]){shape.height, shape.width, shape.channels},
                             3);
            json_add_numbers(item, "range",
                             (double[]){encoder->pixel_range.low, encoder->pixel_range.high}, 2);
        }
        if (unit)
            json_add_text(item, "unit", unit);
        present[input->type] = true;
        has_units |= unit != NULL;
    }
    cJSON *duties = json_add_list(report, "left_to_caller");
    for (size_t type = 0; type < COUNT_OF(input_types); type++) {
        bool is_utc = type == COLUMN_DATETIME && encoder->is_format_1;
        if (present[type])
            json_add_text(duties, NULL, is_utc ? FORMAT_1_DATES : input_types[type].left_to_caller);
    }
    if (encoder->bag_count > 0)
        json_add_text(duties, NULL,
                      "For ONNX, pass what adanet_model_hash() gives for a text or sparse input as "
                      "NAME.indices and NAME.values.");
    if (has_units)
        json_add_text(duties, NULL, "Where an input has a unit, pass a number of it: 24 for 24%.");
}

adanet_status export_make(const struct model *model, const char *format, const cJSON *options,
                          const char *path, struct export *out, adanet_error *err)
{
    *out = (struct export){.model = model, .report = cJSON_CreateObject()};
    bool onnx = strcmp(format, "onnx") == 0;
    if (!onnx && strcmp(format, "c") != 0)
        return fail(err, ADANET_ERR_USAGE, "a model exports as 'onnx' or 'c', not '%s'", format);
    if (model->interval > 0)
        return fail(err, ADANET_ERR_USAGE,
                    "an export gives no interval; search with `quantiles`, which exports do give");
    TRY(graph_new(&model->ensemble, &out->arena, &out->graph, err));

    json_add_text(out->report, "format", format);
    json_add_text(out->report, "checksum", model->checksum);
    cJSON *paths = json_add_list(out->report, "files");
    TRY(export_window_make(model->context.encoder, &out->window, err));
    if (out->window.layout)
        export_window_report(&out->window, out->report);
    else
        report_inputs(model->context.encoder, out->report);
    if (!json_is_whole(out->report))
        return fail_memory(err);
    TRY(onnx ? export_onnx(out, options, path, err) : export_c(out, options, path, err));

    bool failed = out->arena.failed;
    for (int i = 0; i < out->file_count; i++) {
        json_add_text(paths, NULL, out->files[i].path);
        failed |= out->files[i].contents.failed;
    }
    return failed ? fail_memory(err) : ADANET_OK;
}

adanet_status export_write(const struct export *export, adanet_error *err)
{
    struct output outputs[COUNT_OF(export->files)];
    adanet_status status = ADANET_OK;
    int opened = 0;
    while (status == ADANET_OK && opened < export->file_count) {
        const struct export_file *file = &export->files[opened];
        status = output_open(&outputs[opened], file->path, err);
        if (status == ADANET_OK)
            status =
                output_write(&outputs[opened++], file->contents.data, file->contents.size, err);
    }
    for (int i = 0; i < opened && status == ADANET_OK; i++)
        status = output_sync(&outputs[i], err);
    for (int i = 0; i < opened; i++)
        status = output_close(&outputs[i], status, err);
    return status;
}

void export_free(struct export *export)
{
    for (int i = 0; i < export->file_count; i++)
        buffer_free(&export->files[i].contents);
    features_free(&export->window.features);
    cJSON_Delete(export->report);
    arena_free(&export->arena);
}
