#include "subnetworks/layers/layer.h"

#include <string.h>

#include "subnetworks/layers/keys.h"
#include "subnetworks/layers/rules.h"

static const struct layer_rules *const table[] = {
#define LAYER_KIND(kind, type) &type##_rules,
#include "subnetworks/layers/table.def"
#undef LAYER_KIND
};

const char *const layer_kind_names[] = {
#define LAYER_KIND(kind, type) #type,
#include "subnetworks/layers/table.def"
#undef LAYER_KIND
    NULL,
};

static const struct field type_key = {"type", FIELD_CHOICE, offsetof(struct layer, kind),
                                      .choices = layer_kind_names};

const struct layer_rules *rules_of(const struct layer *layer)
{
    return table[layer->kind];
}

bool layer_has_inputs(const struct layer *layer)
{
    return rules_of(layer)->arity != READS_NO_LAYER;
}

bool layer_json_is_source(const cJSON *json)
{
    int kind = word_position(layer_kind_names, json_text(json, "type", ""));
    return kind >= 0 && table[kind]->arity == READS_NO_LAYER;
}

struct layer layer_of_kind(enum layer_kind kind)
{
    struct layer layer = table[kind]->defaults;
    layer.kind = kind;
    layer.rate_multiplier = layer.decay_multiplier = 1;
    return layer;
}

adanet_status name_check(const char *name, const char *what, adanet_error *err)
{
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.");
    if (length == 0 || length > MAX_NAME_LENGTH || name[length] != '\0')
        return fail(err, ADANET_ERR_USAGE,
                    "%s '%.120s' must be 1 to %d letters, digits and _ - + . characters", what,
                    name, MAX_NAME_LENGTH);
    return ADANET_OK;
}

struct key_list {
    struct field fields[5]; /* type, name, inputs, the kind's own, and the end */
};

static struct key_list keys_of(const struct layer *layer)
{
    struct key_list list = {{type_key, {LAYER_KEY(name, TEXT)}}};
    struct field *next = list.fields + 2;
    if (layer_has_inputs(layer))
        *next++ =
            (struct field){"inputs", FIELD_TEXTS, .offset = offsetof(struct layer, input_names)};
    if (rules_of(layer)->keys)
        *next = (struct field){LAYER_KEYS(rules_of(layer)->keys)};
    return list;
}

adanet_status layer_read(const cJSON *json, const char *where, struct arena *arena,
                         struct layer *out, adanet_error *err)
{
    /* The type decides which other keys there are, so it is read first. */
    if (!json_is_given(json, "type"))
        return fail(err, ADANET_ERR_USAGE, "%s must be an object with a 'type'", where);
    TRY(field_read(&type_key, json_get(json, "type"), where, arena, out, err));
    *out = layer_of_kind(out->kind);
    struct key_list keys = keys_of(out);
    TRY(fields_read(keys.fields, json, where, arena, out, err));
    if (rules_of(out)->check)
        TRY(rules_of(out)->check(out, where, err));
    return out->name ? name_check(out->name, "the layer name", err) : ADANET_OK;
}

void layer_write(const struct layer *layer, cJSON *object)
{
    struct key_list keys = keys_of(layer);
    fields_write(keys.fields, layer, object);
}
