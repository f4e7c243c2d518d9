#include "adanet/data/read/stream.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>
#include <zlib.h>

#include "adanet/data/limits.h"

enum { CHUNK = 1 << 15, LONGEST_CHARACTER = 4, REPLACEMENT = 0xfffd };

struct decoder {
    struct input *input;
    enum encoding encoding;
    size_t offset, unpacked; /* bytes taken from the input, and bytes that they gave */
    z_stream gzip;
    bool between_members; /* a gzip file may be several joined */
    uint8_t packed[CHUNK];
    uint8_t bytes[CHUNK];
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

adanet_status stream_open(struct stream *stream, struct input *input, enum encoding encoding,
                          adanet_error *err)
{
    struct decoder *decoder = NEW(struct decoder, 1);
    *stream = (struct stream){.data = "", .decoder = decoder};
    if (!decoder)
        return fail_memory(err);
    decoder->input = input;
    decoder->encoding = encoding;
    TRY(read_packed(decoder, 0, err));
    if (decoder->offset == 1)
        TRY(read_packed(decoder, 1, err));
    if (decoder->packed[0] != 0x1f || decoder->packed[1] != 0x8b || decoder->packed[2] > 8) {
        decoder->offset = 0;
        return ADANET_OK;
    }
    stream->is_gzip = inflateInit2(&decoder->gzip, MAX_WBITS + 16) == Z_OK;
    return stream->is_gzip ? ADANET_OK : fail_memory(err);
}

static adanet_status unpack(struct decoder *decoder, uint8_t *out, size_t room, size_t *size,
                            adanet_error *err)
{
    const char *name = decoder->input->name;
    z_stream *gzip = &decoder->gzip;
    gzip->next_out = out;
    gzip->avail_out = (uInt)room;
    while (gzip->avail_out == room) {
        if (gzip->avail_in == 0)
            TRY(read_packed(decoder, 0, err));
        if (decoder->between_members && (gzip->avail_in == 0 || *gzip->next_in == 0))
            break;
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

static void add_character(struct buffer *window, int32_t character)
{
    uint8_t bytes[LONGEST_CHARACTER];
    buffer_add(window, bytes, (size_t)utf8proc_encode_char(character, bytes));
}

static int32_t from_windows_1252(uint8_t byte)
{
    /* Outside this range it agrees with Unicode. */
    static const uint16_t from_0x80[32] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
    return byte >= 0x80 && byte < 0xa0 ? from_0x80[byte - 0x80] : byte;
}

static size_t count_ascii(const uint8_t *bytes, size_t size)
{
    size_t count = 0;
    for (uint64_t words[4]; count + sizeof words <= size; count += sizeof words) {
        memcpy(words, bytes + count, sizeof words);
        if ((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080U)
            break;
    }
    while (count < size && bytes[count] < 0x80)
        count++;
    return count;
}

/* Each decoder reads the characters that start before `limit`, and gives the bytes that it used. */
static size_t decode_bytes(struct stream *stream, size_t limit)
{
    struct decoder *decoder = stream->decoder;
    const uint8_t *bytes = decoder->bytes;
    size_t copied = 0;
    size_t at = count_ascii(bytes, limit);
    while (at < limit) {
        int32_t character = 0;
        utf8proc_ssize_t size =
            utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(decoder->byte_count - at), &character);
        if (size > 0 && decoder->encoding != ENCODING_WINDOWS_1252) {
            at += (size_t)size;
        } else {
            buffer_add(&decoder->window, bytes + copied, at - copied);
            add_character(&decoder->window, from_windows_1252(bytes[at]));
            stream->saw_windows_1252 = true;
            copied = ++at;
        }
        at += at < limit ? count_ascii(bytes + at, limit - at) : 0;
    }
    buffer_add(&decoder->window, bytes + copied, at - copied);
    return at;
}

static int32_t utf16_unit(const struct decoder *decoder, size_t at)
{
    if (at + 2 > decoder->byte_count)
        return REPLACEMENT;
    bool big = decoder->encoding == ENCODING_UTF16BE;
    return decoder->bytes[at + big] | decoder->bytes[at + !big] << 8;
}

static size_t decode_utf16(struct decoder *decoder, size_t limit)
{
    size_t at = 0;
    for (; at < limit; at += 2) {
        int32_t character = utf16_unit(decoder, at);
        if (character >> 10 == 0x36 && utf16_unit(decoder, at + 2) >> 10 == 0x37) {
            at += 2;
            character = 0x10000 + ((character & 0x3ff) << 10 | (utf16_unit(decoder, at) & 0x3ff));
        }
        add_character(&decoder->window, character >> 11 == 0x1b ? REPLACEMENT : character);
    }
    return MIN(at, decoder->byte_count);
}

static void decode(struct stream *stream)
{
    struct decoder *decoder = stream->decoder;
    size_t used = decoder->byte_count;
    size_t limit = stream->ended ? used : used - MIN(used, LONGEST_CHARACTER - 1);
    if (decoder->encoding == ENCODING_BINARY)
        buffer_add(&decoder->window, decoder->bytes, used);
    else if (decoder->encoding == ENCODING_UTF16LE || decoder->encoding == ENCODING_UTF16BE)
        used = decode_utf16(decoder, limit);
    else
        used = decode_bytes(stream, limit);
    decoder->byte_count -= used;
    memmove(decoder->bytes, decoder->bytes + used, decoder->byte_count);
}

static adanet_status add_chunk(struct stream *stream, adanet_error *err)
{
    struct decoder *decoder = stream->decoder;
    uint8_t *out = decoder->bytes + decoder->byte_count;
    size_t room = CHUNK - decoder->byte_count;
    size_t size = 0;
    if (stream->is_gzip) {
        TRY(unpack(decoder, out, room, &size, err));
    } else {
        TRY(input_read(decoder->input, decoder->offset, out, room, &size, err));
        decoder->offset += size;
    }
    decoder->byte_count += size;
    stream->ended = size == 0;
    decode(stream);
    if (decoder->encoding == ENCODING_UTF8 && stream->saw_windows_1252)
        return fail(err, ADANET_ERR_DATA, "%s is not valid UTF-8; try --encoding windows-1252",
                    decoder->input->name);
    return decoder->window.failed ? fail_memory(err) : ADANET_OK;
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
    stream->data = window->data ? window->data : "";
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
    buffer_free(&stream->decoder->window);
    free(stream->decoder);
    stream->decoder = NULL;
}

enum encoding encoding_guess(struct span start)
{
    if (span_take(&start, "\xff\xfe"))
        return ENCODING_UTF16LE;
    if (span_take(&start, "\xfe\xff"))
        return ENCODING_UTF16BE;
    /* Without a mark, UTF-16 shows by the zero half of each ASCII character. */
    size_t zeros[2] = {0};
    for (size_t i = 0; i < start.size; i++)
        zeros[i % 2] += start.text[i] == 0;
    if (zeros[1] > start.size / 4 && zeros[0] < zeros[1] / 8 + 1)
        return ENCODING_UTF16LE;
    if (zeros[0] > start.size / 4 && zeros[1] < zeros[0] / 8 + 1)
        return ENCODING_UTF16BE;
    return ENCODING_AUTO;
}
