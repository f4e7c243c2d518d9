#include "adanet/base/storage/sealed_file.h"

#include <sys/stat.h>

#include "adanet/base/memory.h"
#include "adanet/base/storage/hash.h"
#include "adanet/base/storage/output.h"

static void put(struct sealed_writer *writer, const void *bytes, size_t size)
{
    if (writer->status == ADANET_OK)
        writer->status = output_write(&writer->output, bytes, size, writer->err);
}

static void put_block(struct sealed_writer *writer)
{
    writer->checksum = hash_bytes(writer->checksum, writer->block, writer->filled);
    put(writer, writer->block, writer->filled);
    writer->filled = 0;
}

static void write_through(struct archive *archive, void *bytes, size_t size)
{
    struct sealed_writer *writer = (struct sealed_writer *)archive;
    for (const char *next = bytes; size > 0;) {
        if (writer->filled == sizeof writer->block)
            put_block(writer);
        size_t part = MIN(size, sizeof writer->block - writer->filled);
        memcpy(writer->block + writer->filled, next, part);
        writer->filled += part;
        next += part;
        size -= part;
    }
}

adanet_status sealed_writer_open(struct sealed_writer *writer, const char *path, adanet_error *err)
{
    *writer = (struct sealed_writer){.archive.pass = write_through, .err = err};
    return output_open_atomic(&writer->output, path, err);
}

adanet_status sealed_writer_close(struct sealed_writer *writer, adanet_status status)
{
    if (status != ADANET_OK)
        writer->status = status;
    put_block(writer);
    put(writer, &writer->checksum, sizeof writer->checksum);
    return output_close(&writer->output, writer->status, writer->err);
}

static void read_through(struct archive *archive, void *bytes, size_t size)
{
    struct sealed_reader *reader = (struct sealed_reader *)archive;
    if (size > reader->unread || fread(bytes, 1, size, reader->file) != size)
        archive->too_short = true;
    else
        reader->unread -= size;
}

static bool matches_its_seal(FILE *file, size_t size)
{
    char block[SEALED_BLOCK_BYTES];
    uint64_t checksum = 0, seal;
    for (size_t part; size > 0; size -= part) {
        part = MIN(size, sizeof block);
        if (fread(block, 1, part, file) != part)
            return false;
        checksum = hash_bytes(checksum, block, part);
    }
    return fread(&seal, sizeof seal, 1, file) == 1 && seal == checksum;
}

adanet_status sealed_reader_open(struct sealed_reader *reader, const char *path, adanet_error *err)
{
    *reader = (struct sealed_reader){.archive = {.restoring = true, .pass = read_through}};
    reader->file = fopen(path, "re");
    if (!reader->file)
        return fail_errno(err, "open", path);
    struct stat about;
    if (fstat(fileno(reader->file), &about) == 0 && (size_t)about.st_size > sizeof(uint64_t)) {
        reader->unread = (size_t)about.st_size - sizeof(uint64_t);
        reader->is_intact =
            matches_its_seal(reader->file, reader->unread) && fseek(reader->file, 0, SEEK_SET) == 0;
    }
    return ADANET_OK;
}

bool sealed_reader_close(struct sealed_reader *reader)
{
    (void)fclose(reader->file);
    return !reader->archive.too_short && reader->unread == 0;
}
