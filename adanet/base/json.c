#include "adanet/base/json.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/memory.h"
#include "adanet/base/text.h"

/* cJSON leaves `valueint` of lists and objects unused, and copies it with them. */
enum { NOT_WHOLE = -1 };

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static adanet_status refuse_repeated_keys(const cJSON *object, adanet_status status,
                                          adanet_error *err)
{
    const char *few[32];
    size_t count = (size_t)cJSON_GetArraySize(object), next = 0;
    const char **keys = count <= COUNT_OF(few) ? few : NEW(const char *, count);
    if (!keys)
        return fail_memory(err);
    for (const cJSON *item = object->child; item; item = item->next)
        keys[next++] = item->string;
    qsort(keys, count, sizeof *keys, compare_texts);

    const char *repeated = NULL;
    for (size_t i = 1; i < count && !repeated; i++)
        repeated = strcmp(keys[i - 1], keys[i]) == 0 ? keys[i] : NULL;
    if (keys != few)
        free(keys);
    return repeated ? fail(err, status, "the key '%s' is given twice", repeated) : ADANET_OK;
}

static adanet_status check_tree(const cJSON *value, int depth, adanet_status status,
                                adanet_error *err)
{
    if (depth > JSON_MAX_DEPTH)
        return fail(err, status, "nested more than %d deep", JSON_MAX_DEPTH);
    if (cJSON_IsNumber(value) && !isfinite(value->valuedouble))
        return fail(err, status, "%s is too large", value->string ? value->string : "a number");
    if (cJSON_IsObject(value))
        TRY(refuse_repeated_keys(value, status, err));
    for (const cJSON *item = value->child; item; item = item->next)
        TRY(check_tree(item, depth + 1, status, err));
    return ADANET_OK;
}

static adanet_status fail_syntax(const char *text, const char *place, const char *name,
                                 adanet_status status, adanet_error *err)
{
    size_t line = 1, column = 1;
    for (; text < place; text++) {
        line += *text == '\n';
        column = *text == '\n' ? 1 : column + 1;
    }
    return fail(err, status, "%s, line %zu, column %zu: not valid JSON", name, line, column);
}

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

adanet_status json_parse(const char *text, size_t size, const char *name, adanet_status status,
                         cJSON **out, adanet_error *err)
{
    *out = NULL;
    const char *end = text;
    bool out_of_memory;
    cJSON *value = parse_alone(text, size, &end, &out_of_memory);
    if (out_of_memory)
        return fail_memory(err);
    while (value && end < text + size && *end && strchr(" \t\r\n", *end))
        end++;

    adanet_status result;
    if (!value || end != text + size)
        result = fail_syntax(text, end, name, status, err);
    else if ((result = check_tree(value, 0, status, err)) != ADANET_OK)
        error_prefix(err, "%s", name);

    if (result == ADANET_OK)
        *out = value;
    else
        cJSON_Delete(value);
    return result;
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

void json_quote(struct buffer *out, const char *text)
{
    buffer_add_text(out, "\"");
    while (*text) {
        size_t plain = 0;
        while ((unsigned char)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\')
            plain++;
        buffer_add(out, text, plain);
        text += plain;
        if (*text == '"' || *text == '\\')
            buffer_printf(out, "\\%c", *text++);
        else if (*text)
            buffer_printf(out, "\\u%04x", (unsigned)*text++);
    }
    buffer_add_text(out, "\"");
}

/* cJSON's own printer drops the last digits of a double. */
static void print_value(struct buffer *out, const cJSON *value)
{
    char number[NUMBER_TEXT_SIZE];
    if (cJSON_IsObject(value) || cJSON_IsArray(value)) {
        bool keyed = cJSON_IsObject(value);
        buffer_add_text(out, keyed ? "{" : "[");
        for (const cJSON *item = value->child; item; item = item->next) {
            if (keyed) {
                json_quote(out, item->string);
                buffer_add_text(out, ":");
            }
            print_value(out, item);
            buffer_add_text(out, item->next ? "," : "");
        }
        buffer_add_text(out, keyed ? "}" : "]");
    } else if (cJSON_IsString(value)) {
        json_quote(out, value->valuestring);
    } else if (cJSON_IsNumber(value) && isfinite(value->valuedouble)) {
        buffer_add_text(out, text_of_double(value->valuedouble, number));
    } else if (cJSON_IsBool(value)) {
        buffer_add_text(out, cJSON_IsTrue(value) ? "true" : "false");
    } else {
        buffer_add_text(out, "null");
    }
}

adanet_status json_print(const cJSON *value, char **out, adanet_error *err)
{
    *out = NULL;
    if (!json_is_whole(value))
        return fail_memory(err);
    struct buffer text = {0};
    print_value(&text, value);
    if (text.failed) {
        buffer_free(&text);
        return fail_memory(err);
    }
    *out = text.data;
    return ADANET_OK;
}

adanet_status json_finish(cJSON *value, char **out, adanet_error *err)
{
    adanet_status status = json_print(value, out, err);
    cJSON_Delete(value);
    return status;
}

/* Not cJSON's replacement, which leaves a value without a key when memory runs out. */
static bool put(cJSON *object, const char *key, cJSON *value)
{
    cJSON *old = json_get(object, key);
    if (!cJSON_AddItemToObject(object, key, value))
        return false;
    if (old)
        cJSON_ReplaceItemViaPointer(object, old, cJSON_DetachItemViaPointer(object, value));
    return true;
}

cJSON *json_add(cJSON *parent, const char *key, cJSON *value)
{
    if (parent && value && (key ? put(parent, key, value) : cJSON_AddItemToArray(parent, value)))
        return value;
    if (parent)
        parent->valueint = NOT_WHOLE;
    cJSON_Delete(value);
    return NULL;
}

cJSON *json_add_object(cJSON *parent, const char *key)
{
    return json_add(parent, key, cJSON_CreateObject());
}

cJSON *json_add_list(cJSON *parent, const char *key)
{
    return json_add(parent, key, cJSON_CreateArray());
}

void json_add_number(cJSON *parent, const char *key, double value)
{
    json_add(parent, key, isfinite(value) ? cJSON_CreateNumber(value) : cJSON_CreateNull());
}

void json_add_float(cJSON *parent, const char *key, float value)
{
    json_add_number(parent, key, shortest_decimal(value));
}

void json_add_bool(cJSON *parent, const char *key, bool value)
{
    json_add(parent, key, cJSON_CreateBool(value));
}

void json_add_text(cJSON *parent, const char *key, const char *text)
{
    json_add(parent, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void json_add_copy(cJSON *parent, const char *key, const cJSON *value)
{
    json_add(parent, key, value ? cJSON_Duplicate(value, true) : cJSON_CreateNull());
}

bool json_is_whole(const cJSON *value)
{
    if (!value || ((cJSON_IsObject(value) || cJSON_IsArray(value)) && value->valueint == NOT_WHOLE))
        return false;
    if (value->type & cJSON_IsReference) /* its owner has checked it, and it may be long */
        return true;
    for (const cJSON *item = value->child; item; item = item->next) {
        if (!json_is_whole(item))
            return false;
    }
    return true;
}

adanet_status json_hand_over(cJSON *value, cJSON **out, adanet_error *err)
{
    *out = json_is_whole(value) ? value : NULL;
    if (*out)
        return ADANET_OK;
    cJSON_Delete(value);
    return fail_memory(err);
}

void json_merge(cJSON *object, const cJSON *overrides)
{
    if (!object || !cJSON_IsObject(overrides))
        return;
    if (overrides->valueint == NOT_WHOLE)
        object->valueint = NOT_WHOLE;
    for (const cJSON *item = overrides->child; item; item = item->next) {
        cJSON *own = json_get(object, item->string);
        if (cJSON_IsObject(own) && cJSON_IsObject(item))
            json_merge(own, item);
        else
            json_add_copy(object, item->string, item);
    }
}

cJSON *json_get(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

double json_number(const cJSON *object, const char *key, double otherwise)
{
    const cJSON *value = json_get(object, key);
    return value && cJSON_IsNumber(value) ? value->valuedouble : otherwise;
}

const char *json_text(const cJSON *object, const char *key, const char *otherwise)
{
    const cJSON *value = json_get(object, key);
    return value && cJSON_IsString(value) ? value->valuestring : otherwise;
}

bool json_is_true(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(json_get(object, key));
}

bool json_is_given(const cJSON *object, const char *key)
{
    const cJSON *value = json_get(object, key);
    return value && !cJSON_IsNull(value);
}
