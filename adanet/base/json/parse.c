#include "adanet/base/json/parse.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "adanet/base/memory.h"

struct source {
    const char *text, *end, *name;
    adanet_status status;
    int max_depth;
};

static adanet_status locate_fault(const struct source *source, const char *place, adanet_error *err)
{
    size_t line = 1, column = 1;
    for (const char *at = source->text; at < place; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    error_prefix(err, "%s, line %zu, column %zu", source->name, line, column);
    return source->status;
}

#define fail_at(source, place, err, ...) \
    (error_write((err), __VA_ARGS__), locate_fault((source), (place), (err)))

/* ---- What cJSON lets through in the text ---- */

static const char *skip(const struct source *source, const char *at, const char *characters)
{
    while (at < source->end && *at && strchr(characters, *at))
        at++;
    return at;
}

/* Where the string that opens at `at` closes, or else its first fault. */
static const char *string_end(const struct source *source, const char *at)
{
    for (at++; at < source->end && *at != '"' && (unsigned char)*at >= ' '; at++) {
        if (source->end - at >= 6 && memcmp(at, "\\u0000", 6) == 0)
            break;
        at += *at == '\\' && at + 1 < source->end;
    }
    return at;
}

/* cJSON also takes 01, 1. and -.5. */
static bool has_sound_digits(const struct source *source, const char *number)
{
    static const char digits[] = "0123456789";
    const char *first = number + (*number == '-'), *point = skip(source, first, digits);
    return point > first && (*first != '0' || point == first + 1) &&
           (point == source->end || *point != '.' || skip(source, point + 1, digits) > point + 1);
}

static adanet_status check_text(const struct source *source, const char *end, adanet_error *err)
{
    int depth = 0;
    for (const char *at = source->text; at < end; at++) {
        if (*at == '"') {
            at = string_end(source, at);
            if (at >= end)
                break;
            if (*at != '"')
                return fail_at(source, at, err, "text may not hold a raw control code, or \\u0000");
        } else if (*at == '-' || (*at >= '0' && *at <= '9')) {
            if (!has_sound_digits(source, at))
                return fail_at(source, at, err, "a JSON number looks like 1, 0.5 or 1e-3");
            at = skip(source, at, "+-.0123456789eE") - 1;
        } else if (*at == '[' || *at == '{') {
            if (++depth > source->max_depth)
                return fail_at(source, at, err, "nested over %d deep", source->max_depth);
        } else {
            depth -= *at == ']' || *at == '}';
        }
    }
    return ADANET_OK;
}

/* ---- What it lets through in the tree ---- */

/* Where the string with this many before it opens. Keys count. */
static const char *string_start(const struct source *source, size_t before)
{
    const char *at = memchr(source->text, '"', (size_t)(source->end - source->text));
    while (before-- > 0) {
        at = string_end(source, at) + 1;
        at = memchr(at, '"', (size_t)(source->end - at));
    }
    return at;
}

struct key {
    const char *text;
    size_t strings_before;
};

static int compare_keys(const void *a, const void *b)
{
    const struct key *one = a, *other = b;
    int order = strcmp(one->text, other->text);
    return order ? order : one->strings_before < other->strings_before ? -1 : 1;
}

static adanet_status refuse_repeats(const struct source *source, struct key *keys, size_t count,
                                    adanet_error *err)
{
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < count; i++) {
        if (strcmp(keys[i - 1].text, keys[i].text) == 0)
            return fail_at(source, string_start(source, keys[i].strings_before), err,
                           "the key '%.100s' appears twice", keys[i].text);
    }
    return ADANET_OK;
}

static adanet_status check_tree(const struct source *source, const cJSON *value, size_t *strings,
                                adanet_error *err)
{
    if (cJSON_IsNumber(value) && !isfinite(value->valuedouble))
        return fail(err, source->status, "%s: %s is too large", source->name,
                    value->string ? value->string : "a number");
    *strings += (size_t)cJSON_IsString(value);

    struct key few[32];
    size_t count = cJSON_IsObject(value) ? (size_t)cJSON_GetArraySize(value) : 0, next = 0;
    OWNED(free) struct key *many = count > COUNT_OF(few) ? NEW(struct key, count) : NULL;
    struct key *keys = count > COUNT_OF(few) ? many : few;
    if (!keys)
        return fail_memory(err);
    for (const cJSON *item = value->child; item; item = item->next) {
        if (next < count)
            keys[next++] = (struct key){item->string, (*strings)++};
        TRY(check_tree(source, item, strings, err));
    }
    return next > 1 ? refuse_repeats(source, keys, next, err) : ADANET_OK;
}

/* ---- Parsing ---- */

/* Every parse writes cJSON's global error pointer, and reads the locale through a shared struct. */
static cJSON *parse_alone(const char *text, size_t size, const char **end, bool *out_of_memory)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    errno = 0;
    cJSON *value = cJSON_ParseWithLengthOpts(text, size, end, false);
    *out_of_memory = !value && errno == ENOMEM;
    pthread_mutex_unlock(&lock);
    return value;
}

/* cJSON gave up at `end`, or else its value ends there. Of several faults the first is told. */
static adanet_status check(const struct source *source, const cJSON *value, const char *end,
                           adanet_error *err)
{
    TRY(check_text(source, end, err));
    static const char blanks[] = " \t\r\n";
    const char *next = skip(source, end, blanks);
    if (value && next == source->end)
        return check_tree(source, value, &(size_t){0}, err);
    if (!value && (next == source->end || skip(source, next + 1, blanks) == source->end))
        return fail_at(source, end, err,
                       "not valid JSON, or it ends too early; look for a missing bracket or quote, "
                       "or a stray comma");
    return fail_at(source, next, err,
                   "not valid JSON; look for a missing or stray comma, quote or bracket");
}

static adanet_status parse(const struct source *source, cJSON **out, adanet_error *err)
{
    const char *end = source->text;
    bool out_of_memory;
    *out = parse_alone(source->text, (size_t)(source->end - source->text), &end, &out_of_memory);
    adanet_status status = out_of_memory ? fail_memory(err) : check(source, *out, end, err);
    if (status != ADANET_OK) {
        cJSON_Delete(*out);
        *out = NULL;
    }
    return status;
}

adanet_status json_parse(const char *text, size_t size, const char *name, adanet_status status,
                         cJSON **out, adanet_error *err)
{
    return parse(&(struct source){text, text + size, name, status, JSON_MAX_DEPTH}, out, err);
}

adanet_status json_parse_written(const char *text, size_t size, const char *name, cJSON **out,
                                 adanet_error *err)
{
    const struct source source = {text, text + size, name, ADANET_ERR_USAGE, JSON_MAX_DEPTH / 2};
    *out = NULL;
    for (const char *at = text; at < source.end;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t length =
            utf8proc_iterate((const utf8proc_uint8_t *)at, source.end - at, &code);
        if (length < 0 || code == 0)
            return fail_at(&source, at, err, "not UTF-8; save it in that encoding");
        at += length;
    }
    return parse(&source, out, err);
}

adanet_status json_parse_options(const char *text, const char *name, cJSON **out, adanet_error *err)
{
    text = text ? text : "{}";
    TRY(json_parse(text, strlen(text), name, ADANET_ERR_USAGE, out, err));
    if (cJSON_IsObject(*out))
        return ADANET_OK;
    cJSON_Delete(*out);
    *out = NULL;
    return fail(err, ADANET_ERR_USAGE, "%s must be a JSON object", name);
}
