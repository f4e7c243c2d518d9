#include "ensemble/backbone/pretrained.h"

#include <math.h>
#include <sys/stat.h>

#include "adanet/base/files.h"
#include "adanet/base/json/parse.h"
#include "adanet/data/images/element.h"

enum { LENGTH_SIZE = 8, LONGEST_HEADER = 1 << 22, MOST_MIB = 1024 };

adanet_status pretrained_open(const char *path, struct pretrained *out, adanet_error *err)
{
    *out = (struct pretrained){0};
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(err, "read", path);
    if (!S_ISREG(status.st_mode) || status.st_size > (off_t)MOST_MIB << 20)
        return fail(err, ADANET_ERR_DATA, "it must be a file of at most %d MiB", MOST_MIB);
    TRY(file_read(path, &out->bytes, err));
    const struct buffer *bytes = &out->bytes;
    double length = bytes->size > LENGTH_SIZE && bytes->data[LENGTH_SIZE] == '{'
                        ? element_at((struct element){'u', LENGTH_SIZE, false}, bytes->data, 0)
                        : INFINITY;
    if (length > LONGEST_HEADER || length > (double)(bytes->size - LENGTH_SIZE))
        return fail(err, ADANET_ERR_DATA, "it is not a safetensors file");
    out->data = bytes->data + LENGTH_SIZE + (size_t)length;
    out->data_size = bytes->size - LENGTH_SIZE - (size_t)length;
    return json_parse(bytes->data + LENGTH_SIZE, (size_t)length, "its header", ADANET_ERR_DATA,
                      &out->header, err);
}

void pretrained_close(struct pretrained *file)
{
    buffer_free(&file->bytes);
    cJSON_Delete(file->header);
}

/* -1 unless the list has a whole number there, of at most `most`. */
static double whole_at(const cJSON *entry, const char *key, int index, size_t most)
{
    double x = cJSON_GetNumberValue(cJSON_GetArrayItem(json_get(entry, key), index));
    return x >= 0 && x <= (double)most && x == floor(x) ? x : -1;
}

adanet_status pretrained_take(struct pretrained *file, const char *name, int rank,
                              struct pretrained_tensor *out, adanet_error *err)
{
    static const char *const types[] = {"F32", "F16", "BF16", NULL};
    OWNED(cJSON_Delete) cJSON *entry = cJSON_DetachItemFromObjectCaseSensitive(file->header, name);
    if (!entry)
        return fail(err, ADANET_ERR_DATA, "it has no tensor '%s'", name);
    int type = word_position(types, json_text(entry, "dtype", ""));
    *out = (struct pretrained_tensor){
        .element_size = type == 0 ? 4 : 2, .is_brain_float = type == 2, .rank = rank};
    bool fits = type >= 0 && cJSON_GetArraySize(json_get(entry, "shape")) == rank;
    double count = 1, start = whole_at(entry, "data_offsets", 0, file->data_size);
    for (int i = 0; fits && i < rank; i++) {
        double size = whole_at(entry, "shape", i, file->data_size);
        fits = size > 0;
        out->sizes[i] = fits ? (size_t)size : 0;
        count *= size;
    }
    if (!fits || start < 0 ||
        whole_at(entry, "data_offsets", 1, file->data_size) != start + count * out->element_size)
        return fail(err, ADANET_ERR_DATA,
                    "tensor '%s' is cut short, or is not floats in %d dimensions", name, rank);
    out->data = file->data + (size_t)start;
    out->count = (size_t)count;
    return ADANET_OK;
}

float pretrained_value(const struct pretrained_tensor *tensor, size_t position)
{
    if (tensor->element_size == 4)
        return (float)element_at((struct element){'f', 4, false}, tensor->data, position);
    /* Both short kinds are a sign, an exponent and a fraction. */
    unsigned bits = (unsigned)element_at((struct element){'u', 2, false}, tensor->data, position);
    int digits = tensor->is_brain_float ? 7 : 10, bias = tensor->is_brain_float ? 127 : 15;
    int exponent = (int)(bits & 0x7fff) >> digits;
    unsigned fraction = (bits & ((1U << digits) - 1)) | (exponent > 0) << digits;
    float size =
        exponent > 2 * bias ? NAN : ldexpf((float)fraction, MAX(exponent, 1) - bias - digits);
    return bits >> 15 ? -size : size;
}
