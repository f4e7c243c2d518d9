/* The safetensors container of models and lone members, with a version and a checksum. */
#pragma once

#include "adanet/base/json.h"
#include "adanet/base/text.h"

enum { ARCHIVE_VERSION = 2 };

/* A tensor of floats, named "<owner>/<name>". */
struct archive_tensor {
    const char *owner, *name;
    size_t shape[3];
};

/* ---- Writing: describe the contents, write the header, add the tensors' bytes, and seal ---- */

struct archive_draft {
    cJSON *header, *metadata;
    size_t data_size;
    bool failed;
};

struct archive_draft archive_draft_new(const char *format);

/* Takes over `value`. */
void archive_put(struct archive_draft *draft, const char *key, cJSON *value);
void archive_declare(struct archive_draft *draft, const struct archive_tensor *tensor);

/* Ends the draft, even on failure. */
adanet_status archive_write_header(struct archive_draft *draft, struct buffer *out,
                                   adanet_error *err);

/* Writes the checksum of a whole archive into its place. */
void archive_seal(char *bytes, size_t size);

/* ---- Reading: every fault is ADANET_ERR_DATA ---- */

struct archive {
    cJSON *header;
    const cJSON *metadata, *next_tensor;
    const char *data;
    size_t data_size, data_taken;
};

/* Refuses a file that cannot be an archive, from as few as its first ARCHIVE_SNIFF_SIZE bytes. */
enum { ARCHIVE_SNIFF_SIZE = 9 };
adanet_status archive_sniff(const char *bytes, size_t size, adanet_error *err);

/* Borrows `bytes`. Close the archive even on failure. */
adanet_status archive_open(const char *bytes, size_t size, const char *format, struct archive *out,
                           adanet_error *err);
void archive_close(struct archive *archive);

/* The caller deletes *out. */
adanet_status archive_get(const struct archive *archive, const char *key, cJSON **out,
                          adanet_error *err);

/* Where the next tensor's bytes start, perhaps unaligned. Those of later tensors follow them. */
const char *archive_position(const struct archive *archive);

/* Moves past the next tensor, which must be the one described, and wholly present. */
adanet_status archive_take(struct archive *archive, const struct archive_tensor *tensor,
                           adanet_error *err);

/* Refuses tensors or bytes that were not taken. */
adanet_status archive_finish(const struct archive *archive, adanet_error *err);
