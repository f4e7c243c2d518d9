/* An archive on its way to or from a file that ends with its checksum. It passes through in blocks,
 * so that networks which just fit in memory can still be saved and restored. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "adanet/base/files.h"
#include "adanet/base/storage/archive.h"
#include "adanet/base/storage/output.h"

enum { SEALED_BLOCK_BYTES = 1 << 16 };

struct sealed_writer {
    struct archive archive;
    struct output output;
    adanet_status status;
    adanet_error *err;
    uint64_t checksum;
    size_t filled;
    char block[SEALED_BLOCK_BYTES];
};

/* The file appears at the close, and only if `status` and every write were good. */
adanet_status sealed_writer_open(struct sealed_writer *writer, const char *path, adanet_error *err);
adanet_status sealed_writer_close(struct sealed_writer *writer, adanet_status status);

struct sealed_reader {
    struct archive archive;
    FILE *file;
    bool is_intact; /* nothing else may be restored from */
    size_t unread;
};

adanet_status sealed_reader_open(struct sealed_reader *reader, const char *path, adanet_error *err);

/* Tells whether the archive took just what the file holds. */
bool sealed_reader_close(struct sealed_reader *reader);
