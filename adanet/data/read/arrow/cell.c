#include "adanet/data/read/arrow/cell.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "adanet/base/text.h"
#include "adanet/data/values/date.h"
#include "adanet/data/values/number.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Arrow has the machine's byte order");

/* ---- Numbers ---- */

/* Buffers need not be aligned. */
#define LOAD(type, bytes) (*(type *)memcpy(&(type){0}, (bytes), sizeof(type)))

static uint64_t load_unsigned(const char *bytes, int size)
{
    return size == 1   ? LOAD(uint8_t, bytes)
           : size == 2 ? LOAD(uint16_t, bytes)
           : size == 4 ? LOAD(uint32_t, bytes)
                       : LOAD(uint64_t, bytes);
}

static int64_t load_signed(const char *bytes, int size)
{
    uint64_t sign = UINT64_C(1) << (8 * MIN(size, 8) - 1);
    return (int64_t)((load_unsigned(bytes, size) ^ sign) - sign);
}

static double load_float(const char *bytes, int size)
{
    if (size > 2)
        return size == 8 ? LOAD(double, bytes) : LOAD(float, bytes);
    int bits = LOAD(uint16_t, bytes), exponent = bits >> 10 & 31, fraction = bits & 1023;
    double value = exponent == 31  ? (fraction ? NAN : INFINITY)
                   : exponent == 0 ? ldexp(fraction, -24)
                                   : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -value : value;
}

/* digits / 10^scale */
static adanet_value scaled(bool is_negative, uint64_t digits, int scale, struct arena *texts)
{
    if (scale == 0 && (double)digits >= 1e15)
        return (adanet_value){arena_printf(texts, "%s%" PRIu64, is_negative ? "-" : "", digits),
                              NAN};
    double value = number_scale(digits, -scale);
    return (adanet_value){NULL, is_negative ? -value : value};
}

/* Two's complement, of up to four words. */
static adanet_value load_scaled(const char *bytes, const struct arrow_type *type,
                                struct arena *texts)
{
    int64_t low = load_signed(bytes, type->size);
    bool is_negative = (uint8_t)bytes[type->size - 1] >> 7;
    uint64_t flip = is_negative ? UINT64_MAX : 0;
    long double high = 0;
    for (int at = type->size - 8; at > 0; at -= 8)
        high = (high + (long double)(LOAD(uint64_t, bytes + at) ^ flip)) * 0x1p64L;
    uint64_t digits = (uint64_t)low ^ flip;
    if (high == 0 && digits < UINT64_MAX && abs(type->scale) <= EXACT_EXPONENT)
        return scaled(is_negative, digits + is_negative, type->scale, texts);
    long double value = (high + (long double)digits + is_negative) / powl(10, type->scale);
    return (adanet_value){NULL, (double)(is_negative ? -value : value)};
}

/* ---- Dates and times ---- */

static const char *moment_text(int64_t ticks, const struct arrow_type *type, struct arena *texts)
{
    const double farthest = 2.6e11; /* past the year 9999 */
    int64_t per_second = (int64_t)number_scale(1, type->scale);
    int64_t rest = ticks % per_second;
    int64_t seconds = type->kind == ARROW_DAYS ? ticks * SECONDS_PER_DAY : ticks / per_second;
    if (rest < 0)
        rest += per_second, seconds--;
    if (fabs((double)seconds) > farthest)
        return "a date out of range";

    int lead = type->zone ? zone_lead(type->zone, seconds) : 0;
    struct tm at;
    gmtime_r(&(time_t){seconds + lead}, &at);
    char day[40] = "", clock[40] = "", fraction[24] = "", zone[24] = "";
    if (type->kind != ARROW_TIME)
        (void)snprintf(day, sizeof day, "%04d-%02d-%02d", at.tm_year + 1900, at.tm_mon + 1,
                       at.tm_mday);
    if (!*day || type->zone || rest > 0 || seconds % SECONDS_PER_DAY != 0)
        (void)strftime(clock, sizeof clock, *day ? " %T" : "%T", &at);
    if (rest > 0)
        (void)snprintf(fraction, sizeof fraction, ".%0*" PRId64, type->scale, rest);
    if (type->zone)
        (void)snprintf(zone, sizeof zone, "%c%02d:%02d", lead < 0 ? '-' : '+', abs(lead / 3600),
                       abs(lead / 60 % 60));
    return arena_printf(texts, "%s%s%s%s", day, clock, fraction, zone);
}

/* ---- Text ---- */

static adanet_status find_string(const struct ArrowArray *array, int size, int64_t at,
                                 struct span *out, adanet_error *err)
{
    const char *offsets = array->buffers[1], *letters = array->buffers[2];
    int64_t start = load_signed(offsets + at * size, size);
    int64_t end = load_signed(offsets + (at + 1) * size, size);
    int64_t last = load_signed(offsets + (array->offset + array->length) * size, size);
    if (start < 0 || end < start || end > last || (end > start && !letters))
        return fail_malformed(err, "a string lies outside its buffer");
    *out = (struct span){end > start ? letters + start : "", (size_t)(end - start)};
    return ADANET_OK;
}

/* A short string lies in its view. The last buffer holds the sizes of those that hold the rest. */
static adanet_status find_viewed(const struct ArrowArray *array, const char *view, struct span *out,
                                 adanet_error *err)
{
    enum { LONGEST_INLINE = 12 };
    int64_t size = LOAD(int32_t, view);
    *out = (struct span){view + 4, (size_t)size};
    if (size >= 0 && size <= LONGEST_INLINE)
        return ADANET_OK;
    int64_t buffer = LOAD(int32_t, view + 8), start = LOAD(int32_t, view + 12);
    const char *sizes = array->buffers[array->n_buffers - 1];
    if (size < 0 || start < 0 || buffer < 0 || buffer >= array->n_buffers - 3 || !sizes ||
        !array->buffers[2 + buffer] || start + size > LOAD(int64_t, sizes + 8 * buffer))
        return fail_malformed(err, "a string lies outside its buffer");
    out->text = (const char *)array->buffers[2 + buffer] + start;
    return ADANET_OK;
}

static adanet_status copy_text(struct span text, struct arena *texts, adanet_value *out,
                               adanet_error *err)
{
    char *copy = ARENA_NEW(texts, char, text.size + 1);
    if (!copy)
        return fail_memory(err);
    out->text = memcpy(copy, text.text, text.size);
    if (strlen(copy) < text.size || !is_utf8(copy))
        return fail(err, ADANET_ERR_DATA, "the text has a zero byte, or is not UTF-8");
    return ADANET_OK;
}

/* ---- Any type ---- */

static adanet_status read_value(const struct ArrowArray *array, const struct arrow_type *type,
                                int64_t position, struct arena *texts, adanet_value *out,
                                adanet_error *err)
{
    if (type->kind == ARROW_NULL || arrow_is_null(array, position))
        return ADANET_OK;
    int64_t at = array->offset + position;
    const char *bytes = (const char *)array->buffers[1] + at * type->size;
    struct span text;
    switch (type->kind) {
    case ARROW_FLOAT:
        out->number = load_float(bytes, type->size);
        break;
    case ARROW_UNSIGNED:
        *out = scaled(false, load_unsigned(bytes, type->size), 0, texts);
        break;
    case ARROW_BOOLEAN:
        out->text = (uint8_t)bytes[at / 8] >> at % 8 & 1 ? "true" : "false";
        break;
    case ARROW_DAYS:
    case ARROW_TIMESTAMP:
    case ARROW_TIME:
        out->text = moment_text(load_signed(bytes, type->size), type, texts);
        break;
    case ARROW_STRING:
        TRY(find_string(array, type->size, at, &text, err));
        return copy_text(text, texts, out, err);
    case ARROW_STRING_VIEW:
        TRY(find_viewed(array, bytes, &text, err));
        return copy_text(text, texts, out, err);
    default:
        *out = load_scaled(bytes, type, texts);
    }
    return texts->failed ? fail_memory(err) : ADANET_OK;
}

adanet_status arrow_cell(const struct ArrowArray *array, const struct arrow_type *type,
                         int64_t position, struct arena *texts, adanet_value *out,
                         adanet_error *err)
{
    if (type->dictionary) {
        if (arrow_is_null(array, position))
            return ADANET_OK;
        const char *bytes =
            (const char *)array->buffers[1] + (array->offset + position) * type->size;
        position = type->kind == ARROW_SIGNED ? load_signed(bytes, type->size)
                                              : (int64_t)load_unsigned(bytes, type->size);
        array = array->dictionary;
        type = type->dictionary;
        if (position < 0 || position >= array->length)
            return fail_malformed(err, "a value is not in its dictionary");
    }
    return read_value(array, type, position, texts, out, err);
}
