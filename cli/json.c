#include "cli/json.h"

#include <ctype.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MAX_NESTING = 32 };

/* Walks the text beside the tree that cJSON made of it. The tree lists its strings and numbers in
 * the order of the text, so each can be given its place and spelling back. */
struct walk {
    const char *next;
    bool strict;
    const char *fault; /* what is wrong at `next` */
};

static bool stop_at(struct walk *walk, const char *place, const char *fault)
{
    walk->next = place;
    walk->fault = fault;
    return false;
}

static bool pass_string(struct walk *walk)
{
    const char *at = strchr(walk->next, '"') + 1;
    for (; *at != '"'; at += *at == '\\' ? 2 : 1) {
        if (walk->strict && ((unsigned char)*at < ' ' || strncmp(at, "\\u0000", 6) == 0))
            return stop_at(walk, at, "text may not hold a raw control code, or \\u0000");
    }
    walk->next = at + 1;
    return true;
}

/* cJSON also takes 01, 1. and -.5. */
static bool is_json_number(const char *text)
{
    const char *digits = text + (*text == '-'), *point = strchr(text, '.');
    return isdigit((unsigned char)digits[0]) &&
           !(digits[0] == '0' && isdigit((unsigned char)digits[1])) &&
           (!point || isdigit((unsigned char)point[1]));
}

static bool keep_spelling(struct walk *walk, cJSON *number)
{
    const char *start = walk->next + strcspn(walk->next, "-0123456789");
    walk->next = start + strspn(start, "+-.0123456789eE");
    number->type = cJSON_Raw;
    number->valuestring = must(strndup(start, (size_t)(walk->next - start)));
    if (!is_json_number(number->valuestring))
        return stop_at(walk, start, "a JSON number looks like 1, 0.5 or 1e-3");
    return isfinite(number->valuedouble) || stop_at(walk, start, "this number is too large");
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void leave_key(void *key)
{
    (void)key;
}

static bool pass_key(struct walk *walk, const char *key, void **seen)
{
    const char *start = strchr(walk->next, '"');
    if (walk->strict && *(const char **)must(tsearch(key, seen, compare_keys)) != key)
        return stop_at(walk, start, scratch_printf("the key '%.100s' appears twice", key));
    return pass_string(walk);
}

static bool pass_value(struct walk *walk, cJSON *value, int depth)
{
    if (cJSON_IsString(value))
        return pass_string(walk);
    if (cJSON_IsNumber(value))
        return keep_spelling(walk, value);
    if (!cJSON_IsArray(value) && !cJSON_IsObject(value))
        return true;

    walk->next = strpbrk(walk->next, "[{") + 1;
    if (walk->strict && depth == MAX_NESTING)
        return stop_at(walk, walk->next - 1, scratch_printf("nested over %d deep", MAX_NESTING));
    void *keys = NULL;
    bool sound = true;
    for (cJSON *item = value->child; item && sound; item = item->next) {
        sound = (!item->string || pass_key(walk, item->string, &keys)) &&
                pass_value(walk, item, depth + 1);
    }
    tdestroy(keys, leave_key);
    return sound;
}

static bool check_utf8(struct walk *walk)
{
    utf8proc_int32_t code;
    for (const char *at = walk->next; *at;) {
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)at, -1, &code);
        if (size < 0)
            return stop_at(walk, at, "not UTF-8; save it in that encoding");
        at += size;
    }
    return true;
}

/* cJSON tells only where it gave up, so the cause is read off the text. */
static const char *syntax_fault(const char *text, const char *place)
{
    size_t opened = 0;
    for (const char *at = text; at < place; at++)
        opened += *at == '[' || *at == '{';
    if (opened >= CJSON_NESTING_LIMIT && (*place == '[' || *place == '{'))
        return scratch_printf("nested over %d deep", MAX_NESTING);
    if (place[strspn(place, " \t\r\n")] == '\0')
        return "the JSON ends too early; look for a missing bracket or quote, or a stray comma";
    return "not valid JSON; look for a missing or stray comma, quote or bracket";
}

adanet_status parse_strictly(const char *text, const char *origin, cJSON **out, adanet_error *err)
{
    struct walk walk = {.next = text, .strict = true};
    const char *end = text;
    *out = check_utf8(&walk) ? cJSON_ParseWithOpts(text, &end, true) : NULL;
    if (*out && pass_value(&walk, *out, 0))
        return ADANET_OK;
    if (!walk.fault)
        stop_at(&walk, end, syntax_fault(text, end));
    cJSON_Delete(*out);
    *out = NULL;

    size_t line = 1, column = 1;
    for (const char *at = text; at < walk.next; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    return misuse(err, "%s, line %zu, column %zu: %s", origin, line, column, walk.fault);
}

cJSON *parse_result(char *json)
{
    cJSON *result = must(cJSON_Parse(json));
    pass_value(&(struct walk){.next = json}, result, 0);
    adanet_free(json);
    return result;
}

const char *compact(const cJSON *value)
{
    return scratch_keep(cJSON_PrintUnformatted(value));
}

/* cJSON escapes only the codes below a space, but terminals also obey U+007F to U+009F. */
static void print_compactly(const cJSON *value)
{
    char *text = must(cJSON_PrintUnformatted(value));
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == 0x7F)
            fputs("\\u007f", stdout);
        else if (*at == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0)
            printf("\\u%04x", *++at);
        else
            putchar(*at);
    }
    free(text);
}

static bool is_flat_list(const cJSON *value)
{
    for (const cJSON *item = value->child; item; item = item->next) {
        if (item->string || item->child)
            return false;
    }
    return true;
}

static void print_indented(const cJSON *value, int indent)
{
    if (!value->child) {
        print_compactly(value);
        return;
    }
    bool flat = is_flat_list(value);
    putchar(cJSON_IsArray(value) ? '[' : '{');
    for (const cJSON *item = value->child; item; item = item->next) {
        if (!flat)
            printf("\n%*s", indent + 2, "");
        if (cJSON_IsObject(value)) {
            print_compactly(&(cJSON){.type = cJSON_String, .valuestring = item->string});
            fputs(": ", stdout);
        }
        print_indented(item, indent + 2);
        if (item->next)
            fputs(flat ? ", " : ",", stdout);
    }
    if (!flat)
        printf("\n%*s", indent, "");
    putchar(cJSON_IsArray(value) ? ']' : '}');
}

void print_json(const cJSON *value)
{
    print_indented(value, 0);
    putchar('\n');
}

void append_item(cJSON *list, cJSON *value)
{
    cJSON_AddItemToArray(list, must(value));
}

void set_item(cJSON *object, const char *key, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    if (!cJSON_AddItemToObject(object, key, must(value)))
        out_of_memory();
}

cJSON *item_at(const cJSON *object, const char *key)
{
    cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

const char *text_at(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(item_at(object, key));
    return text ? text : "";
}

double number_of(const cJSON *value)
{
    return cJSON_IsRaw(value) || cJSON_IsNumber(value) ? value->valuedouble : NAN;
}

double number_at(const cJSON *object, const char *key)
{
    return number_of(item_at(object, key));
}

bool true_at(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(item_at(object, key));
}

const char *words_of(const cJSON *value)
{
    if (!value || cJSON_IsNull(value))
        return "";
    if (cJSON_IsString(value))
        return value->valuestring;
    if (fmod(number_of(value), 1) != 0 && !isnan(number_of(value)))
        return scratch_printf("%.6g", number_of(value));
    if (!cJSON_IsArray(value) && !cJSON_IsObject(value))
        return compact(value);

    char *words = NULL;
    size_t size = 0;
    FILE *stream = must(open_memstream(&words, &size));
    for (const cJSON *item = value->child; item; item = item->next) {
        fprintf(stream, item->child ? "%s%s(%s)%s" : "%s%s%s%s", item->string ? item->string : "",
                item->string ? " " : "", words_of(item), item->next ? ", " : "");
    }
    fclose(stream);
    return scratch_keep(words);
}
