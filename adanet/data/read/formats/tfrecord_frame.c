#include "adanet/data/read/formats/tfrecord_frame.h"

/* The CRC-32C of each half byte. */
static const uint32_t CRC_OF_NIBBLE[16] = {
    0x00000000, 0x105ec76f, 0x20bd8ede, 0x30e349b1, 0x417b1dbc, 0x5125dad3, 0x61c69362, 0x7198540d,
    0x82f63b78, 0x92a8fc17, 0xa24bb5a6, 0xb21572c9, 0xc38d26c4, 0xd3d3e1ab, 0xe330a81a, 0xf36e6f75,
};

static uint32_t masked_crc(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        crc = (crc >> 4) ^ CRC_OF_NIBBLE[crc & 15];
        crc = (crc >> 4) ^ CRC_OF_NIBBLE[crc & 15];
    }
    crc = ~crc;
    return ((crc >> 15) | (crc << 17)) + 0xa282ead8U;
}

static void store_little_endian(uint8_t *out, uint64_t value, int size)
{
    for (int i = 0; i < size; i++)
        out[i] = (uint8_t)(value >> (8 * i));
}

static uint64_t load_little_endian(const uint8_t *bytes, int size)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

static void add_with_checksum(struct buffer *out, const void *bytes, size_t size)
{
    uint8_t checksum[TFRECORD_FOOTER_SIZE];
    store_little_endian(checksum, masked_crc(bytes, size), sizeof checksum);
    buffer_add(out, bytes, size);
    buffer_add(out, checksum, sizeof checksum);
}

void tfrecord_add(struct buffer *out, const void *record, size_t size)
{
    uint8_t length[sizeof(uint64_t)];
    store_little_endian(length, size, sizeof length);
    add_with_checksum(out, length, sizeof length);
    add_with_checksum(out, record, size);
}

bool tfrecord_is_intact(const void *record, size_t size)
{
    const uint8_t *bytes = record;
    return masked_crc(bytes, size) == load_little_endian(bytes + size, TFRECORD_FOOTER_SIZE);
}

bool tfrecord_read_header(const void *header, uint64_t *size)
{
    *size = load_little_endian(header, sizeof *size);
    return tfrecord_is_intact(header, sizeof *size);
}
