#include "adanet/base/fields.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "adanet/base/text.h"

enum { PATH_SIZE = 256 };

/* A value being read into a field. */
struct slot {
    const struct field *field;
    const char *path;
    struct arena *arena;
    void *out;
};

static adanet_status refuse(const char *path, const char *wanted, const cJSON *value,
                            adanet_error *err)
{
    char number[NUMBER_TEXT_SIZE];
    if (cJSON_IsString(value))
        return fail(err, ADANET_ERR_USAGE, "%s must be %s, not '%.80s'", path, wanted,
                    value->valuestring);
    const char *given = cJSON_IsNumber(value)   ? text_of_double(value->valuedouble, number)
                        : cJSON_IsBool(value)   ? (cJSON_IsTrue(value) ? "true" : "false")
                        : cJSON_IsArray(value)  ? "a list"
                        : cJSON_IsObject(value) ? "an object"
                                                : "null";
    return fail(err, ADANET_ERR_USAGE, "%s must be %s, not %s", path, wanted, given);
}

static adanet_status read_number(const struct slot *slot, const cJSON *value, double *out,
                                 adanet_error *err)
{
    const struct field *field = slot->field;
    bool whole = field->type == FIELD_INT || field->type == FIELD_LONG;
    double number = cJSON_IsNumber(value) ? value->valuedouble : NAN;
    if (number >= field->min && number <= field->max && (!whole || number == floor(number))) {
        *out = number;
        return ADANET_OK;
    }
    char wanted[128], min[NUMBER_TEXT_SIZE], max[NUMBER_TEXT_SIZE];
    const char *kind = whole ? "a whole number" : "a number";
    if (isinf(field->min) && isinf(field->max))
        (void)snprintf(wanted, sizeof wanted, "%s", kind);
    else if (isinf(field->max))
        (void)snprintf(wanted, sizeof wanted, "%s of %s or more", kind,
                       text_of_double(field->min, min));
    else
        (void)snprintf(wanted, sizeof wanted, "%s from %s to %s", kind,
                       text_of_double(field->min, min), text_of_double(field->max, max));
    return refuse(slot->path, wanted, value, err);
}

/* Numbers and booleans count, since a column or a label may be spelled like one. */
static adanet_status read_text(const struct slot *slot, const cJSON *value, const char **out,
                               adanet_error *err)
{
    char number[NUMBER_TEXT_SIZE];
    if (cJSON_IsString(value) && !is_utf8(value->valuestring))
        return fail(err, ADANET_ERR_USAGE, "%s must be text in UTF-8", slot->path);
    if (cJSON_IsString(value))
        *out = arena_text(slot->arena, value->valuestring);
    else if (cJSON_IsNumber(value))
        *out = arena_text(slot->arena, text_of_double(value->valuedouble, number));
    else if (cJSON_IsBool(value))
        *out = cJSON_IsTrue(value) ? "true" : "false";
    else
        return refuse(slot->path, "text", value, err);
    return *out ? ADANET_OK : fail_memory(err);
}

static adanet_status read_choice(const struct slot *slot, const cJSON *value, adanet_error *err)
{
    const char *const *choices = slot->field->choices;
    struct suggestion suggestion = {.word = cJSON_IsString(value) ? value->valuestring : ""};
    int choice = cJSON_IsString(value) ? word_position(choices, value->valuestring) : -1;
    if (choice >= 0) {
        memcpy(slot->out, &choice, sizeof choice);
        return ADANET_OK;
    }
    char wanted[512];
    int length = 0;
    for (int i = 0; choices[i]; i++) {
        suggestion_offer(&suggestion, choices[i]);
        const char *joint = i == 0 ? "" : choices[i + 1] ? ", " : " or ";
        length +=
            snprintf(wanted + length, sizeof wanted - (size_t)length, "%s%s", joint, choices[i]);
        length = MIN(length, (int)sizeof wanted - 1);
    }
    adanet_status status = refuse(slot->path, wanted, value, err);
    suggestion_tell(&suggestion, NULL, err);
    return status;
}

static adanet_status read_texts(const struct slot *slot, const cJSON *value, adanet_error *err)
{
    struct text_list *list = slot->out;
    bool several = cJSON_IsArray(value);
    list->count = several ? cJSON_GetArraySize(value) : 1;
    list->items = ARENA_NEW(slot->arena, const char *, (size_t)list->count);
    if (!list->items)
        return fail_memory(err);
    const cJSON *item = several ? value->child : value;
    for (int i = 0; i < list->count; i++, item = item->next)
        TRY(read_text(slot, item, &list->items[i], err));
    return ADANET_OK;
}

static adanet_status read_numbers(const struct slot *slot, const cJSON *value, adanet_error *err)
{
    if (!cJSON_IsArray(value))
        return refuse(slot->path, "a list of numbers", value, err);
    struct number_list *list = slot->out;
    list->count = cJSON_GetArraySize(value);
    list->items = ARENA_NEW(slot->arena, double, (size_t)list->count);
    if (!list->items)
        return fail_memory(err);
    double *next = list->items;
    for (const cJSON *item = value->child; item; item = item->next)
        TRY(read_number(slot, item, next++, err));
    return ADANET_OK;
}

static adanet_status read_object(const struct slot *slot, const cJSON *value, adanet_error *err)
{
    const struct field *fields = slot->field->fields;
    if (!cJSON_IsString(value))
        return fields_read(fields, value, slot->path, slot->arena, slot->out, err);
    OWNED(cJSON_Delete) cJSON *named = cJSON_CreateObject();
    json_add_text(named, "name", value->valuestring);
    if (!json_is_whole(named))
        return fail_memory(err);
    return fields_read(fields, named, slot->path, slot->arena, slot->out, err);
}

static adanet_status read_value(const struct slot *slot, const cJSON *value, adanet_error *err)
{
    double number = 0;
    switch (slot->field->type) {
    case FIELD_BOOL:
        if (!cJSON_IsBool(value))
            return refuse(slot->path, "true or false", value, err);
        *(bool *)slot->out = cJSON_IsTrue(value);
        break;
    case FIELD_INT:
        TRY(read_number(slot, value, &number, err));
        *(int *)slot->out = (int)number;
        break;
    case FIELD_LONG:
        TRY(read_number(slot, value, &number, err));
        *(int64_t *)slot->out = (int64_t)number;
        break;
    case FIELD_NUMBER:
        return read_number(slot, value, slot->out, err);
    case FIELD_TEXT:
        return read_text(slot, value, slot->out, err);
    case FIELD_CHOICE:
        return read_choice(slot, value, err);
    case FIELD_TEXTS:
        return read_texts(slot, value, err);
    case FIELD_NUMBERS:
        return read_numbers(slot, value, err);
    case FIELD_OBJECT:
        return read_object(slot, value, err);
    case FIELD_JSON:
        *(const cJSON **)slot->out = value;
        break;
    case FIELD_INLINE:
    case FIELD_END:
        break;
    }
    return ADANET_OK;
}

/* Points `slot` at the field of that key, below `base`. */
static bool find_field(const struct field *fields, char *base, const char *key, struct slot *slot)
{
    for (const struct field *field = fields; field->type != FIELD_END; field++) {
        if (field->type == FIELD_INLINE) {
            if (find_field(field->fields, base + field->offset, key, slot))
                return true;
        } else if (strcmp(field->key, key) == 0) {
            slot->field = field;
            slot->out = base + field->offset;
            return true;
        }
    }
    return false;
}

static void offer_keys(const struct field *fields, struct suggestion *suggestion)
{
    for (const struct field *field = fields; field->type != FIELD_END; field++) {
        if (field->type == FIELD_INLINE)
            offer_keys(field->fields, suggestion);
        else
            suggestion_offer(suggestion, field->key);
    }
}

/* The key of an object among `fields` that itself takes `key`, or NULL. */
static const char *holder_of(const struct field *fields, const char *key)
{
    const char *holder = NULL;
    for (const struct field *field = fields; field->type != FIELD_END && !holder; field++) {
        if (field->type == FIELD_INLINE)
            holder = holder_of(field->fields, key);
        if (field->type != FIELD_OBJECT)
            continue;
        struct suggestion inner = {.word = key};
        offer_keys(field->fields, &inner);
        if (inner.best && strcmp(inner.best, key) == 0)
            holder = field->key;
    }
    return holder;
}

static adanet_status refuse_key(const struct field *fields, const char *key, const char *path,
                                adanet_error *err)
{
    struct suggestion suggestion = {.word = key};
    offer_keys(fields, &suggestion);
    const char *holder = holder_of(fields, key);
    if (!suggestion.best && holder)
        return fail(err, ADANET_ERR_USAGE, "unknown key '%s'; did you mean '%s.%s'?", path, holder,
                    key);
    return fail_suggesting(err, &suggestion, NULL, "unknown key '%s'", path);
}

static void join_path(char path[PATH_SIZE], const char *where, const char *key)
{
    (void)snprintf(path, PATH_SIZE, "%s%s%.80s", where, *where ? "." : "", key);
}

adanet_status field_read(const struct field *field, const cJSON *value, const char *where,
                         struct arena *arena, void *out, adanet_error *err)
{
    char path[PATH_SIZE];
    join_path(path, where, field->key);
    struct slot slot = {
        .field = field, .out = (char *)out + field->offset, .path = path, .arena = arena};
    return read_value(&slot, value, err);
}

adanet_status fields_read(const struct field *fields, const cJSON *object, const char *where,
                          struct arena *arena, void *out, adanet_error *err)
{
    if (!object || cJSON_IsNull(object))
        return ADANET_OK;
    if (!cJSON_IsObject(object))
        return refuse(*where ? where : "the value", "an object", object, err);

    for (const cJSON *value = object->child; value; value = value->next) {
        char path[PATH_SIZE];
        join_path(path, where, value->string);
        struct slot slot = {.path = path, .arena = arena};
        if (!find_field(fields, out, value->string, &slot))
            return refuse_key(fields, value->string, path, err);
        if (!cJSON_IsNull(value))
            TRY(read_value(&slot, value, err));
    }
    return ADANET_OK;
}

static void write_value(const struct field *field, const void *in, cJSON *object)
{
    const char *key = field->key;
    const struct text_list *texts = in;
    const struct number_list *numbers = in;
    int choice;
    switch (field->type) {
    case FIELD_BOOL:
        json_add_bool(object, key, *(const bool *)in);
        break;
    case FIELD_INT:
        json_add_number(object, key, *(const int *)in);
        break;
    case FIELD_LONG:
        json_add_number(object, key, (double)*(const int64_t *)in);
        break;
    case FIELD_NUMBER:
        if (!isnan(*(const double *)in))
            json_add_number(object, key, *(const double *)in);
        break;
    case FIELD_TEXT:
        if (*(const char *const *)in)
            json_add_text(object, key, *(const char *const *)in);
        break;
    case FIELD_CHOICE:
        memcpy(&choice, in, sizeof choice);
        if (choice >= 0)
            json_add_text(object, key, field->choices[choice]);
        break;
    case FIELD_TEXTS:
        if (texts->count)
            json_add_texts(object, key, texts->items, texts->count);
        break;
    case FIELD_NUMBERS:
        if (numbers->count)
            json_add_numbers(object, key, numbers->items, numbers->count);
        break;
    case FIELD_OBJECT:
        fields_write(field->fields, in, json_add_object(object, key));
        break;
    case FIELD_JSON:
        if (*(const cJSON *const *)in)
            json_add_copy(object, key, *(const cJSON *const *)in);
        break;
    case FIELD_INLINE:
        fields_write(field->fields, in, object);
        break;
    case FIELD_END:
        break;
    }
}

void fields_write(const struct field *fields, const void *in, cJSON *object)
{
    for (const struct field *field = fields; field->type != FIELD_END; field++)
        write_value(field, (const char *)in + field->offset, object);
}
