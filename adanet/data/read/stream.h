/* A window that moves over an input's contents: unpacked if compressed, and made UTF-8 if text. */
#pragma once

#include "adanet/data/read/input.h"

struct stream {
    const char *data; /* the window; a NUL follows it */
    size_t size;
    bool ended; /* nothing follows the window */
    bool is_gzip;
    bool is_garbled; /* the text ends early, in a zero byte that stands for an invalid one */
    struct decoder *decoder;
};

/* Starts with an empty window at the input's first byte. A NULL `encoding` is no text. Close it
 * even after a failure. */
adanet_status stream_open(struct stream *stream, struct input *input, const char *encoding,
                          adanet_error *err);

/* Grows the window to at least `size` bytes, or to the end. This may move it. */
adanet_status stream_fill(struct stream *stream, size_t size, adanet_error *err);

/* Drops bytes from the front of the window; they stay readable until the next fill. */
void stream_consume(struct stream *stream, size_t size);

/* Accepts a zeroed stream. */
void stream_close(struct stream *stream);
