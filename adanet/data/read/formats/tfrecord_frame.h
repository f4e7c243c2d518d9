/* TFRecord framing, which TensorBoard's event files share: a 64-bit length, its checksum, the
 * record, and its checksum. */
#pragma once

#include <stdint.h>

#include "adanet/base/text.h"

enum { TFRECORD_HEADER_SIZE = 12, TFRECORD_FOOTER_SIZE = 4 };

/* Adds one framed record. */
void tfrecord_add(struct buffer *out, const void *record, size_t size);

/* Reads the record's size from a header; false if the header's checksum is wrong. */
bool tfrecord_read_header(const void *header, uint64_t *size);

/* Whether the footer that follows these bytes holds their checksum. */
bool tfrecord_is_intact(const void *record, size_t size);
