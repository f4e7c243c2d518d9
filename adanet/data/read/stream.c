#include "adanet/data/read/stream.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "adanet/data/limits.h"
#include "adanet/data/read/formats/tfrecord_frame.h"

enum { CHUNK = 1 << 15, TELLING_BYTES = 1 << 10 };

struct decoder {
    struct input *input;
    size_t offset, unpacked; /* bytes taken from the input, and bytes that they gave */
    z_stream gzip;
    bool between_members; /* a gzip file may be several joined */
    iconv_t converter;    /* NULL if it is not text */
    bool is_utf8;
    uint8_t packed[CHUNK];
    char bytes[CHUNK];
    size_t byte_count; /* between fills, the start of a character that the chunk cut */
    struct buffer window;
};

static adanet_status read_packed(struct decoder *decoder, size_t at, adanet_error *err)
{
    size_t size = 0;
    TRY(input_read(decoder->input, decoder->offset, decoder->packed + at, CHUNK - at, &size, err));
    decoder->offset += size;
    decoder->gzip.next_in = decoder->packed;
    decoder->gzip.avail_in = (uInt)(at + size);
    return ADANET_OK;
}

/* A TFRecord may start with any two bytes, and text with zlib's, so a record's checksum decides. */
static bool is_packed(const uint8_t *start, size_t size)
{
    uint64_t length = 0;
    if (size >= TFRECORD_HEADER_SIZE && tfrecord_read_header(start, &length))
        return false;
    if (size >= 2 && start[0] == 0x1f && start[1] == 0x8b)
        return true;
    uint8_t header[TFRECORD_HEADER_SIZE] = {0};
    uLongf room = sizeof header;
    return uncompress(header, &room, start, size) == Z_OK || tfrecord_read_header(header, &length);
}

adanet_status stream_open(struct stream *stream, struct input *input, const char *encoding,
                          adanet_error *err)
{
    struct decoder *decoder = NEW(struct decoder, 1);
    *stream = (struct stream){.data = "", .decoder = decoder};
    if (!decoder)
        return fail_memory(err);
    decoder->input = input;
    if (encoding) {
        iconv_t converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)converter == -1)
            return fail_errno(err, "convert from", encoding);
        decoder->converter = converter;
        decoder->is_utf8 = strcmp(encoding, "utf-8") == 0;
    }
    for (size_t known = 1; known != decoder->offset && decoder->offset < TELLING_BYTES;) {
        known = decoder->offset;
        TRY(read_packed(decoder, known, err));
    }
    if (!is_packed(decoder->packed, decoder->offset)) {
        decoder->offset = 0;
        return ADANET_OK;
    }
    stream->is_gzip = inflateInit2(&decoder->gzip, MAX_WBITS + 32) == Z_OK; /* or zlib */
    return stream->is_gzip ? ADANET_OK : fail_memory(err);
}

static adanet_status unpack(struct decoder *decoder, void *out, size_t room, size_t *size,
                            adanet_error *err)
{
    const char *name = decoder->input->name;
    z_stream *gzip = &decoder->gzip;
    gzip->next_out = out;
    gzip->avail_out = (uInt)room;
    while (gzip->avail_out == room) {
        if (gzip->avail_in == 0)
            TRY(read_packed(decoder, 0, err));
        if (decoder->between_members && gzip->avail_in == 0)
            break;
        if (decoder->between_members && *gzip->next_in == 0) { /* padding */
            gzip->next_in++;
            gzip->avail_in--;
            continue;
        }
        int result = inflate(gzip, Z_NO_FLUSH);
        decoder->between_members = result == Z_STREAM_END;
        if (decoder->between_members)
            result = inflateReset(gzip);
        if (result == Z_MEM_ERROR)
            return fail_memory(err);
        if (result != Z_OK)
            return fail(err, ADANET_ERR_DATA, "%s: the gzip data is %s; get the file again", name,
                        result == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    *size = room - gzip->avail_out;
    decoder->unpacked += *size;
    if (decoder->unpacked >> 20 >= FREE_EXPANSION_MIB &&
        decoder->unpacked / MAX_EXPANSION > decoder->offset)
        return fail(err, ADANET_ERR_DATA,
                    "%s expands to over %d times its size, which is the limit; if it really is a "
                    "table, unpack it with gunzip first",
                    name, MAX_EXPANSION);
    return ADANET_OK;
}

static bool is_ascii(const char *bytes, size_t size)
{
    uint64_t bits = 0;
    size_t at = 0;
    for (uint64_t words[8]; at + sizeof words <= size; at += sizeof words) {
        memcpy(words, bytes + at, sizeof words);
        bits |=
            words[0] | words[1] | words[2] | words[3] | words[4] | words[5] | words[6] | words[7];
    }
    while (at < size)
        bits |= (uint8_t)bytes[at++];
    return !(bits & 0x8080808080808080U);
}

/* How much of iconv's output is Unicode: glibc's UTF-8 goes on beyond U+10FFFF. */
static size_t count_unicode(const uint8_t *text, size_t size)
{
    size_t at = 0;
    while (at < size && (text[at] < 0xf4 || (text[at] == 0xf4 && text[at + 1] < 0x90)))
        at++;
    return at;
}

/* Moves the whole characters among the bytes to the window. False means an invalid one. */
static bool convert(struct decoder *decoder, bool is_last)
{
    char *in = decoder->bytes;
    bool is_flush = is_last && decoder->byte_count == 0; /* a letter may await its accent */
    int error = 0;
    do {
        char text[CHUNK];
        char *out = text;
        size_t room = sizeof text;
        size_t result =
            iconv(decoder->converter, is_flush ? NULL : &in, &decoder->byte_count, &out, &room);
        error = result == SIZE_MAX ? errno : 0;
        size_t size = count_unicode((const uint8_t *)text, sizeof text - room);
        buffer_add(&decoder->window, text, size);
        if (text + size < out)
            return false;
    } while (error == E2BIG);
    memmove(decoder->bytes, in, decoder->byte_count);
    return error == 0 || (error == EINVAL && !is_last);
}

static adanet_status add_chunk(struct stream *stream, adanet_error *err)
{
    struct decoder *decoder = stream->decoder;
    struct buffer *window = &decoder->window;
    if (!RESERVE(window->data, window->capacity, window->size + CHUNK + 1))
        return fail_memory(err);
    char *out = window->data + window->size;
    size_t room = CHUNK - decoder->byte_count;
    size_t size = 0;
    if (stream->is_gzip) {
        TRY(unpack(decoder, out, room, &size, err));
    } else {
        TRY(input_read(decoder->input, decoder->offset, out, room, &size, err));
        decoder->offset += size;
    }
    stream->ended = size == 0;
    /* ASCII is UTF-8 already, and converting it would take longer than parsing it. */
    if (!decoder->converter || (decoder->is_utf8 && !decoder->byte_count && is_ascii(out, size))) {
        window->size += size;
        out[size] = '\0';
        return ADANET_OK;
    }
    memcpy(decoder->bytes + decoder->byte_count, out, size);
    decoder->byte_count += size;
    if (!convert(decoder, stream->ended)) {
        /* The format refuses this byte when it gets there, and knows the line. */
        buffer_add(window, "", 1);
        stream->is_garbled = stream->ended = true;
    }
    return window->failed ? fail_memory(err) : ADANET_OK;
}

adanet_status stream_fill(struct stream *stream, size_t size, adanet_error *err)
{
    struct buffer *window = &stream->decoder->window;
    if (stream->size >= size || stream->ended)
        return ADANET_OK;
    TRY(input_poll(stream->decoder->input, err));
    if (window->data)
        memmove(window->data, stream->data, stream->size + 1);
    window->size = stream->size;
    while (window->size < size && !stream->ended)
        TRY(add_chunk(stream, err));
    stream->data = window->data;
    stream->size = window->size;
    return ADANET_OK;
}

void stream_consume(struct stream *stream, size_t size)
{
    stream->data += size;
    stream->size -= size;
}

void stream_close(struct stream *stream)
{
    if (!stream->decoder)
        return;
    if (stream->is_gzip)
        (void)inflateEnd(&stream->decoder->gzip);
    if (stream->decoder->converter)
        (void)iconv_close(stream->decoder->converter);
    buffer_free(&stream->decoder->window);
    free(stream->decoder);
    stream->decoder = NULL;
}
