#include "cli/json.h"

#include <math.h>

cJSON *parse_result(char *json)
{
    cJSON *result = must(cJSON_Parse(json));
    adanet_free(json);
    return result;
}

static const char *written(const cJSON *value, int indent)
{
    struct buffer text = {0};
    json_write(&text, value, indent);
    return scratch_buffer(&text);
}

const char *compact(const cJSON *value)
{
    return written(value, JSON_COMPACT);
}

/* JSON escapes only the codes below a space, but terminals also obey U+007F to U+009F. */
void print_json(const cJSON *value)
{
    for (const unsigned char *at = (const unsigned char *)written(value, 0); *at; at++) {
        if (*at == 0x7F)
            fputs("\\u007f", stdout);
        else if (*at == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0)
            printf("\\u%04x", *++at);
        else
            putchar(*at);
    }
    putchar('\n');
}

cJSON *item_at(const cJSON *object, const char *key)
{
    cJSON *item = json_get(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

const char *text_at(const cJSON *object, const char *key)
{
    return json_text(object, key, "");
}

double number_of(const cJSON *value)
{
    return cJSON_IsNumber(value) ? value->valuedouble : NAN;
}

double number_at(const cJSON *object, const char *key)
{
    return json_number(object, key, NAN);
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

    struct buffer words = {0};
    for (const cJSON *item = value->child; item; item = item->next) {
        buffer_printf(&words, item->child ? "%s%s(%s)%s" : "%s%s%s%s",
                      item->string ? item->string : "", item->string ? " " : "", words_of(item),
                      item->next ? ", " : "");
    }
    return scratch_buffer(&words);
}
