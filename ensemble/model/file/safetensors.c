#include "ensemble/model/file/safetensors.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/json/parse.h"
#include "adanet/base/memory.h"
#include "adanet/base/storage/hash.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors files are little-endian");

/* The checksum is the first value in the header, so that it can cover all that follows it. */
#define HEADER_START "{\"__metadata__\":{\"checksum\":\""

enum {
    LENGTH_SIZE = sizeof(uint64_t),
    MAX_HEADER_SIZE = 100000000, /* the format's own limit */
    CHECKSUM_AT = LENGTH_SIZE + sizeof HEADER_START - 1,
    CHECKSUM_DIGITS = 16,
    CHECKED_FROM = CHECKSUM_AT + CHECKSUM_DIGITS,
};

static size_t header_size(const char *bytes)
{
    uint64_t size;
    memcpy(&size, bytes, sizeof size);
    return size;
}

static void checksum(const char *bytes, size_t size, char out[CHECKSUM_DIGITS + 1])
{
    uint64_t start = hash_bytes(0, bytes, CHECKSUM_AT);
    snprintf(out, CHECKSUM_DIGITS + 1, "%016" PRIx64,
             hash_bytes(start, bytes + CHECKED_FROM, size - CHECKED_FROM));
}

/* ---- Writing ---- */

struct safetensors_draft safetensors_draft_new(const char *format)
{
    struct safetensors_draft draft = {.header = cJSON_CreateObject()};
    draft.metadata = json_add_object(draft.header, "__metadata__");
    json_add_text(draft.metadata, "checksum", "0000000000000000");
    json_add_text(draft.metadata, "format", format);
    safetensors_put(&draft, "format_version", cJSON_CreateNumber(MODEL_FORMAT_VERSION));
    return draft;
}

void safetensors_put(struct safetensors_draft *draft, const char *key, cJSON *value)
{
    char *text;
    if (json_finish(value, &text, NULL) != ADANET_OK) {
        draft->failed = true;
        return;
    }
    json_add_text(draft->metadata, key, text);
    free(text);
}

void safetensors_declare(struct safetensors_draft *draft, const struct safetensors_tensor *tensor)
{
    struct buffer key = {0};
    buffer_printf(&key, "%s/%s", tensor->owner, tensor->name);
    draft->failed |= key.failed;
    cJSON *entry = key.failed ? NULL : json_add_object(draft->header, key.data);
    buffer_free(&key);

    json_add_text(entry, "dtype", "F32");
    cJSON *shape = json_add_list(entry, "shape");
    size_t size = sizeof(float);
    for (size_t i = 0; i < COUNT_OF(tensor->shape); i++) {
        json_add_number(shape, NULL, (double)tensor->shape[i]);
        size *= tensor->shape[i];
    }
    cJSON *offsets = json_add_list(entry, "data_offsets");
    json_add_number(offsets, NULL, (double)draft->data_size);
    draft->data_size += size;
    json_add_number(offsets, NULL, (double)draft->data_size);
}

adanet_status safetensors_write_header(struct safetensors_draft *draft, struct buffer *out,
                                       adanet_error *err)
{
    char *text;
    TRY(json_finish(draft->header, &text, err));
    size_t length = strlen(text);
    uint64_t padded = (length + 7) / 8 * 8;
    buffer_add(out, &padded, sizeof padded);
    buffer_add(out, text, length);
    buffer_add(out, "       ", padded - length);
    free(text);
    if (draft->failed || out->failed)
        return fail_memory(err);
    if (padded > MAX_HEADER_SIZE)
        return fail(err, ADANET_ERR_DATA,
                    "the model's description exceeds the 100 MB that a safetensors file allows; "
                    "ignore the columns with the most categories");
    return ADANET_OK;
}

void safetensors_seal(char *bytes, size_t size)
{
    if (size < CHECKED_FROM)
        return;
    char digits[CHECKSUM_DIGITS + 1];
    checksum(bytes, size, digits);
    memcpy(bytes + CHECKSUM_AT, digits, CHECKSUM_DIGITS);
}

/* ---- Reading ---- */

static adanet_status fail_truncated(adanet_error *err)
{
    return fail(err, ADANET_ERR_DATA, "the model is truncated; copy it again");
}

static adanet_status fail_altered(adanet_error *err)
{
    return fail(err, ADANET_ERR_DATA,
                "the model is damaged or has been altered (its checksum does not match); "
                "copy it again");
}

adanet_status safetensors_sniff(const char *bytes, size_t size, adanet_error *err)
{
    if (size < SAFETENSORS_SNIFF_SIZE || header_size(bytes) > MAX_HEADER_SIZE ||
        bytes[LENGTH_SIZE] != '{')
        return fail(
            err, ADANET_ERR_DATA,
            "%s not an adanet model; give the directory that a search wrote, or its model file",
            size == 0 ? "an empty file is" : "this is");
    return ADANET_OK;
}

static adanet_status check_format(const cJSON *metadata, const char *format, adanet_error *err)
{
    if (strcmp(json_text(metadata, "format", ""), format) != 0)
        return fail(err, ADANET_ERR_DATA, "this safetensors file is not an adanet model");
    long version = strtol(json_text(metadata, "format_version", ""), NULL, 10);
    if (version > MODEL_FORMAT_VERSION)
        return fail(err, ADANET_ERR_DATA,
                    "the model is of a newer format (version %ld; this adanet reads up to %d); "
                    "upgrade adanet",
                    version, MODEL_FORMAT_VERSION);
    if (version < 1)
        return fail(err, ADANET_ERR_DATA, "the model is damaged: it has no format version");
    return ADANET_OK;
}

/* NaN unless the list has a number there. */
static double number_at(const cJSON *object, const char *key, int index)
{
    return cJSON_GetNumberValue(cJSON_GetArrayItem(json_get(object, key), index));
}

static bool is_cut_short(const struct safetensors *file)
{
    const cJSON *entry;
    cJSON_ArrayForEach (entry, file->header)
        if (number_at(entry, "data_offsets", 1) > (double)file->data_size)
            return true;
    return false;
}

static bool is_sealed(const char *bytes, size_t size)
{
    if (size < CHECKED_FROM)
        return false;
    char digits[CHECKSUM_DIGITS + 1];
    checksum(bytes, size, digits);
    return memcmp(bytes + CHECKSUM_AT, digits, CHECKSUM_DIGITS) == 0;
}

adanet_status safetensors_open(const char *bytes, size_t size, const char *format,
                               struct safetensors *out, adanet_error *err)
{
    *out = (struct safetensors){0};
    TRY(safetensors_sniff(bytes, size, err));
    size_t length = header_size(bytes);
    if (length > size - LENGTH_SIZE)
        return fail_truncated(err);
    TRY(json_parse(bytes + LENGTH_SIZE, length, "the model is damaged: its header", ADANET_ERR_DATA,
                   &out->header, err));
    out->metadata = json_get(out->header, "__metadata__");
    out->data = bytes + LENGTH_SIZE + length;
    out->data_size = size - LENGTH_SIZE - length;

    /* The version first: a later format may have another checksum. */
    TRY(check_format(out->metadata, format, err));
    if (is_cut_short(out))
        return fail_truncated(err);
    const cJSON *first = out->header->child;
    if (!first || first != out->metadata || !is_sealed(bytes, size))
        return fail_altered(err);
    out->next_tensor = first->next;
    return ADANET_OK;
}

void safetensors_close(struct safetensors *file)
{
    cJSON_Delete(file->header);
}

adanet_status safetensors_get(const struct safetensors *file, const char *key, cJSON **out,
                              adanet_error *err)
{
    *out = NULL;
    const char *text = json_text(file->metadata, key, NULL);
    if (!text)
        return fail(err, ADANET_ERR_DATA, "it has no '%s'", key);
    return json_parse(text, strlen(text), key, ADANET_ERR_DATA, out, err);
}

const char *safetensors_position(const struct safetensors *file)
{
    return file->data + file->data_taken;
}

static bool is_named(const cJSON *entry, const struct safetensors_tensor *tensor)
{
    size_t length = strlen(tensor->owner);
    return strncmp(entry->string, tensor->owner, length) == 0 && entry->string[length] == '/' &&
           strcmp(entry->string + length + 1, tensor->name) == 0;
}

adanet_status safetensors_take(struct safetensors *file, const struct safetensors_tensor *tensor,
                               adanet_error *err)
{
    const cJSON *entry = file->next_tensor;
    if (!entry || !is_named(entry, tensor))
        return fail(err, ADANET_ERR_DATA, "tensor '%s/%s' is missing", tensor->owner, tensor->name);

    bool fits = strcmp(json_text(entry, "dtype", ""), "F32") == 0 &&
                cJSON_GetArraySize(json_get(entry, "shape")) == COUNT_OF(tensor->shape);
    size_t size = sizeof(float);
    for (int i = 0; fits && i < (int)COUNT_OF(tensor->shape); i++)
        fits = number_at(entry, "shape", i) == (double)tensor->shape[i] &&
               !__builtin_mul_overflow(size, tensor->shape[i], &size);
    size_t start = file->data_taken;
    if (!fits || size > file->data_size - start ||
        number_at(entry, "data_offsets", 0) != (double)start ||
        number_at(entry, "data_offsets", 1) != (double)(start + size))
        return fail(err, ADANET_ERR_DATA, "tensor '%s' is not %zu x %zu x %zu floats",
                    entry->string, tensor->shape[0], tensor->shape[1], tensor->shape[2]);

    file->data_taken += size;
    file->next_tensor = entry->next;
    return ADANET_OK;
}

adanet_status safetensors_finish(const struct safetensors *file, adanet_error *err)
{
    if (file->next_tensor || file->data_taken != file->data_size)
        return fail(err, ADANET_ERR_DATA, "it holds weights that no member uses");
    return ADANET_OK;
}
