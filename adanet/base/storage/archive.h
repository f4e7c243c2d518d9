/* Raw state on its way to or from a checkpoint. One function lists a thing's parts, for both. */
#pragma once

#include <string.h>

#include "adanet/base/text.h"

struct archive {
    bool restoring;
    struct buffer bytes;
    size_t position; /* when restoring */
    bool too_short;
    void (*pass)(struct archive *archive, void *bytes, size_t size); /* if set, replaces `bytes` */
};

static inline void archive_bytes(struct archive *archive, void *bytes, size_t size)
{
    if (archive->pass) {
        archive->pass(archive, bytes, size);
    } else if (!archive->restoring) {
        buffer_add(&archive->bytes, bytes, size);
    } else if (size > archive->bytes.size - archive->position) {
        archive->too_short = true;
    } else {
        memcpy(bytes, archive->bytes.data + archive->position, size);
        archive->position += size;
    }
}

#define ARCHIVE(archive, items, count) archive_bytes((archive), (items), (count) * sizeof *(items))
