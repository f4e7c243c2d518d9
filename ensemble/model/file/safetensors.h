/* The safetensors container of models and lone members, with a version and a checksum. */
#pragma once

#include "adanet/base/json.h"
#include "adanet/base/text.h"

enum { MODEL_FORMAT_VERSION = 2 };

/* A tensor of floats, named "<owner>/<name>". */
struct safetensors_tensor {
    const char *owner, *name;
    size_t shape[3];
};

/* ---- Writing: describe the contents, write the header, add the tensors' bytes, and seal ---- */

struct safetensors_draft {
    cJSON *header, *metadata;
    size_t data_size;
    bool failed;
};

struct safetensors_draft safetensors_draft_new(const char *format);

/* Takes over `value`. */
void safetensors_put(struct safetensors_draft *draft, const char *key, cJSON *value);
void safetensors_declare(struct safetensors_draft *draft, const struct safetensors_tensor *tensor);

/* Ends the draft, even on failure. */
adanet_status safetensors_write_header(struct safetensors_draft *draft, struct buffer *out,
                                       adanet_error *err);

/* Writes the checksum of a whole file into its place. */
void safetensors_seal(char *bytes, size_t size);

/* ---- Reading: every fault is ADANET_ERR_DATA ---- */

struct safetensors {
    cJSON *header;
    const cJSON *metadata, *next_tensor;
    const char *data;
    size_t data_size, data_taken;
};

/* Refuses a file of another kind, from as few as its first SAFETENSORS_SNIFF_SIZE bytes. */
enum { SAFETENSORS_SNIFF_SIZE = 9 };
adanet_status safetensors_sniff(const char *bytes, size_t size, adanet_error *err);

/* Borrows `bytes`. Close the file even on failure. */
adanet_status safetensors_open(const char *bytes, size_t size, const char *format,
                               struct safetensors *out, adanet_error *err);
void safetensors_close(struct safetensors *file);

/* The caller deletes *out. */
adanet_status safetensors_get(const struct safetensors *file, const char *key, cJSON **out,
                              adanet_error *err);

/* Where the next tensor's bytes start, perhaps unaligned. Those of later tensors follow them. */
const char *safetensors_position(const struct safetensors *file);

/* Moves past the next tensor, which must be the one described, and wholly present. */
adanet_status safetensors_take(struct safetensors *file, const struct safetensors_tensor *tensor,
                               adanet_error *err);

/* Refuses tensors or bytes that were not taken. */
adanet_status safetensors_finish(const struct safetensors *file, adanet_error *err);
