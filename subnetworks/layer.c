#include "subnetworks/layer.h"

#include <string.h>

static const char *const kind_names[] = {
    "numeric", "indicator",  "embedding", "piecewise",  "periodic", "link",   "dense",
    "gain",    "activation", "dropout",   "layer_norm", "add",      "concat", NULL,
};
static const char *const initializer_names[] = {"glorot", "he", "zeros", NULL};
const char *const activation_names[] = {"identity", "relu", "silu", "tanh", "selu", NULL};

#define LAYER(member, type) FIELD(struct layer, member, type)
#define KEYS(list) .type = FIELD_INLINE, .fields = list

/* Keys that several kinds share. */
static const struct field named[] = {
    {"type", FIELD_CHOICE, offsetof(struct layer, kind), .choices = kind_names},
    {LAYER(name, TEXT)},
    {0},
};
static const struct field reading_table[] = {{KEYS(named)}, {LAYER(columns, TEXTS)}, {0}};
static const struct field reading_numbers[] = {{KEYS(reading_table)}, {LAYER(without, TEXTS)}, {0}};
static const struct field reading_layers[] = {
    {KEYS(named)},
    {"inputs", FIELD_TEXTS, .offset = offsetof(struct layer, input_names)},
    {0},
};
static const struct field reading_categories[] = {
    {KEYS(reading_table)},
    {LAYER(min_levels, INT), 0, 1e9},
    {LAYER(max_levels, INT), 0, 1e9},
    {LAYER(codes, BOOL)},
    {0},
};
static const struct field trained[] = {
    {LAYER(rate_multiplier, NUMBER), 0, 1e6},
    {LAYER(decay_multiplier, NUMBER), 0, 1e6},
    {LAYER(l1, NUMBER), 0, 1e6},
    {0},
};
static const struct field sized[] = {{LAYER(units, INT), 1, MAX_UNITS}, {0}};
static const struct field spread[] = {{LAYER(spread, NUMBER), 0, 1e6}, {0}};
static const struct field dropped[] = {{LAYER(dropout, NUMBER), 0, 0.99}, {0}};
static const struct field activated[] = {
    {LAYER(activation, CHOICE), .choices = activation_names},
    {0},
};
const struct field logits_fields[] = {
    {LAYER(initializer, CHOICE), .choices = initializer_names},
    {KEYS(trained)},
    {0},
};

#define ONLY(...) ((const struct field[]){__VA_ARGS__, {0}})

static const struct field *const fields_of_kind[] = {
    [LAYER_NUMERIC] = ONLY({KEYS(reading_numbers)}, {LAYER(squash, BOOL)}),
    [LAYER_INDICATOR] = reading_categories,
    [LAYER_EMBEDDING] =
        ONLY({KEYS(reading_categories)}, {KEYS(sized)}, {KEYS(spread)}, {KEYS(trained)}),
    [LAYER_PIECEWISE] =
        ONLY({KEYS(reading_numbers)}, {LAYER(bins, INT), 1, 256}, {KEYS(sized)}, {KEYS(trained)}),
    [LAYER_PERIODIC] = ONLY({KEYS(reading_numbers)}, {LAYER(frequencies, INT), 1, 1024},
                            {KEYS(sized)}, {KEYS(spread)}, {KEYS(trained)}),
    [LAYER_LINK] = ONLY({KEYS(named)}, {LAYER(member, TEXT)}, {LAYER(layer, TEXT)}),
    [LAYER_DENSE] = ONLY({KEYS(reading_layers)}, {KEYS(sized)}, {KEYS(activated)}, {KEYS(dropped)},
                         {KEYS(logits_fields)}),
    [LAYER_GAIN] = ONLY({KEYS(reading_layers)}, {KEYS(trained)}),
    [LAYER_ACTIVATION] = ONLY({KEYS(reading_layers)}, {KEYS(activated)}),
    [LAYER_DROPOUT] = ONLY({KEYS(reading_layers)}, {KEYS(dropped)}),
    [LAYER_NORM] = ONLY({KEYS(reading_layers)}, {KEYS(trained)}),
    [LAYER_ADD] = reading_layers,
    [LAYER_CONCAT] = reading_layers,
};

const char *layer_kind_name(enum layer_kind kind)
{
    return kind_names[kind];
}

bool layer_has_inputs(const struct layer *layer)
{
    return layer->kind > LAYER_LINK;
}

struct layer layer_of_kind(enum layer_kind kind)
{
    struct layer layer = {.kind = kind, .rate_multiplier = 1, .decay_multiplier = 1};
    switch (kind) {
    case LAYER_NUMERIC:
        layer.squash = true;
        break;
    case LAYER_EMBEDDING:
        layer.units = 8;
        layer.spread = 0.1;
        break;
    case LAYER_PIECEWISE:
        layer.units = 4;
        layer.bins = 32;
        break;
    case LAYER_PERIODIC:
        layer.units = 4;
        layer.frequencies = 8;
        layer.spread = 0.3;
        break;
    case LAYER_LINK:
        layer.layer = "last_layer";
        break;
    default:
        break;
    }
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

/* The type decides which other keys there are, so it is read alone first. */
static adanet_status read_kind(const cJSON *json, const char *where, struct arena *arena,
                               struct layer *out, adanet_error *err)
{
    if (!json_is_given(json, "type"))
        return fail(err, ADANET_ERR_USAGE, "%s must be an object with a 'type'", where);
    cJSON alone = *json_get(json, "type");
    alone.next = NULL;
    TRY(fields_read(named, &(cJSON){.type = cJSON_Object, .child = &alone}, where, arena, out,
                    err));
    *out = layer_of_kind(out->kind);
    return ADANET_OK;
}

adanet_status layer_read(const cJSON *json, const char *where, struct arena *arena,
                         struct layer *out, adanet_error *err)
{
    TRY(read_kind(json, where, arena, out, err));
    TRY(fields_read(fields_of_kind[out->kind], json, where, arena, out, err));
    if (out->kind == LAYER_DENSE && out->units == 0)
        return fail(err, ADANET_ERR_USAGE, "%s is a dense layer, so it needs 'units'", where);
    if (out->kind == LAYER_LINK && !out->member)
        return fail(err, ADANET_ERR_USAGE, "%s is a link, so it needs a 'member'", where);
    return out->name ? name_check(out->name, "the layer name", err) : ADANET_OK;
}

void layer_write(const struct layer *layer, cJSON *object)
{
    fields_write(fields_of_kind[layer->kind], layer, object);
}
