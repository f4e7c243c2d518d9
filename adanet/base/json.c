#include "adanet/base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static bool is_flat(const cJSON *value)
{
    for (const cJSON *item = value->child; item; item = item->next) {
        if (cJSON_IsObject(value) || item->child)
            return false;
    }
    return true;
}

static void write_items(struct buffer *out, const cJSON *parent, int indent)
{
    bool spaced = indent != JSON_COMPACT, in_lines = spaced && !is_flat(parent);
    for (const cJSON *item = parent->child; item; item = item->next) {
        if (in_lines)
            buffer_printf(out, "\n%*s", indent + 2, "");
        if (cJSON_IsObject(parent)) {
            json_quote(out, item->string);
            buffer_add_text(out, spaced ? ": " : ":");
        }
        json_write(out, item, spaced ? indent + 2 : indent);
        if (item->next)
            buffer_add_text(out, spaced && !in_lines ? ", " : ",");
    }
    if (in_lines)
        buffer_printf(out, "\n%*s", indent, "");
}

/* cJSON's own printer drops the last digits of a double. */
void json_write(struct buffer *out, const cJSON *value, int indent)
{
    char number[NUMBER_TEXT_SIZE];
    if (!value || cJSON_IsInvalid(value)) {
        out->failed = true;
    } else if (cJSON_IsObject(value) || cJSON_IsArray(value)) {
        buffer_add_text(out, cJSON_IsObject(value) ? "{" : "[");
        write_items(out, value, indent);
        buffer_add_text(out, cJSON_IsObject(value) ? "}" : "]");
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
    SCOPED(buffer_free) struct buffer text = {0};
    json_write(&text, value, JSON_COMPACT);
    *out = text.failed ? NULL : TAKE(text.data);
    return *out ? ADANET_OK : fail_memory(err);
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
        parent->type = cJSON_Invalid;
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

void json_add_numbers(cJSON *parent, const char *key, const double *values, int count)
{
    cJSON *list = json_add_list(parent, key);
    for (int i = 0; i < count; i++)
        json_add_number(list, NULL, values[i]);
}

void json_add_texts(cJSON *parent, const char *key, const char *const *texts, int count)
{
    cJSON *list = json_add_list(parent, key);
    for (int i = 0; i < count; i++)
        json_add_text(list, NULL, texts[i]);
}

bool json_is_whole(const cJSON *value)
{
    if (!value || cJSON_IsInvalid(value))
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
    if (object && cJSON_IsInvalid(overrides))
        object->type = cJSON_Invalid;
    if (!object || !cJSON_IsObject(overrides))
        return;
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
    return cJSON_IsArray(object) ? NULL : cJSON_GetObjectItemCaseSensitive(object, key);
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
