/* Loads, saves and describes a model. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/storage/output.h"
#include "adanet/base/system/locale.h"
#include "api/arguments.h"
#include "ensemble/model/describe.h"
#include "ensemble/model/file/decode.h"
#include "ensemble/model/file/encode.h"
#include "results/guard.h"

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
