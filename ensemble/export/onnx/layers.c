#include "ensemble/export/onnx/layers.h"

#include <math.h>
#include <string.h>

#include "ensemble/export/onnx/derived.h"
#include "ensemble/export/onnx/forest.h"
#include "ensemble/export/onnx/images.h"

/* The layer being written. */
struct site {
    struct onnx *onnx;
    const struct onnx_table *table;
    const struct plan *plan;
    const float *parameters;
    int index;
    const struct layer *layer;
    const struct layer_shape *shape;
    const char **inputs; /* those that have any width */
    size_t input_count;
};

static const float *values_of(const struct site *site, const char *role)
{
    return site->parameters + plan_tensor(site->plan, site->index, role)->offset;
}

static const char *shaped(const struct site *site, const char *role, struct dims dims)
{
    return onnx_floats(site->onnx, values_of(site, role), dims);
}

static const char *matrix(const struct site *site, const char *role)
{
    const struct tensor *tensor = plan_tensor(site->plan, site->index, role);
    return shaped(site, role, DIMS(tensor->rows, tensor->columns));
}

static const char *vector(const struct site *site, const char *role)
{
    return shaped(site, role, DIMS(site->shape->width));
}

/* The layer's own features, from a matrix of all of them. */
static const char *features_of(const struct site *site, const char *all)
{
    return onnx_pick(site->onnx, all, site->shape->features, site->shape->feature_count);
}

/* ---- Layers that read the table ---- */

static const char *numeric(const struct site *site)
{
    const struct onnx_table *table = site->table;
    const struct layer_shape *shape = site->shape;
    const char *parts[2] = {
        features_of(site, site->layer->squash ? table->squashed : table->numbers)};
    if (shape->width == shape->feature_count)
        return parts[0];

    int *flagged = ARENA_NEW(site->onnx->arena, int, shape->feature_count);
    int count = 0;
    for (int i = 0; flagged && i < shape->feature_count; i++)
        if (table->encoder->numbers[shape->features[i]].has_missing)
            flagged[count++] = shape->features[i];
    parts[1] = onnx_pick(site->onnx, table->missing, flagged, count);
    return onnx_concat(site->onnx, parts, COUNT_OF(parts));
}

static const char *indicator(const struct site *site)
{
    struct onnx *onnx = site->onnx;
    const struct layer_shape *shape = site->shape;
    int *features = ARENA_NEW(onnx->arena, int, shape->width);
    int64_t *levels = ARENA_NEW(onnx->arena, int64_t, shape->width);
    for (int i = 0, column = 0; features && levels && i < shape->feature_count; i++) {
        int feature = shape->features[i];
        for (int level = 0; level < site->table->encoder->categories[feature].level_count;
             level++) {
            features[column] = feature;
            levels[column++] = level;
        }
    }
    const char *codes = onnx_pick(onnx, site->table->codes, features, shape->width);
    const char *equal = OP(onnx, "Equal", codes, onnx_integers(onnx, levels, DIMS(shape->width)));
    return onnx_cast(onnx, equal, ONNX__ELEMENT__FLOAT);
}

static const char *embedding(const struct site *site)
{
    struct onnx *onnx = site->onnx;
    int count = site->shape->feature_count;
    int64_t *starts = ARENA_NEW(onnx->arena, int64_t, count);
    for (int i = 0; starts && i < count; i++)
        starts[i] = (int64_t)site->shape->starts[i];
    const char *codes = features_of(site, site->table->codes);
    const char *rows = OP(onnx, "Add", codes, onnx_integers(onnx, starts, DIMS(count)));
    return OP(onnx, "Flatten", onnx_gather(onnx, matrix(site, "table"), rows, 0));
}

/* [rows, 1, terms] times [rows, terms, units]. A term beyond the table gets a value of 0. */
static const char *bag(const struct site *site)
{
    struct onnx *onnx = site->onnx;
    const struct layer_shape *shape = site->shape;
    const char *table = matrix(site, "table"), *sum = NULL;
    for (int i = 0; i < shape->feature_count; i++) {
        struct onnx_bag terms = site->table->bags[shape->features[i]];
        const char *start = onnx_integer(onnx, (int64_t)shape->starts[i]);
        const char *rows = OP(onnx, "Add", terms.indices, start);
        const char *fits =
            OP(onnx, "Less", rows, onnx_integer(onnx, (int64_t)shape->starts[i + 1]));
        const char *values = OP(onnx, "Where", fits, terms.values, onnx_float(onnx, 0));
        rows = OP(onnx, "Where", fits, rows, onnx_integer(onnx, 0));
        const char *part =
            OP(onnx, "MatMul", onnx_unsqueeze(onnx, values, 1), onnx_gather(onnx, table, rows, 0));
        sum = sum ? OP(onnx, "Add", sum, part) : part;
    }
    return OP(onnx, "Flatten", sum);
}

/* The next two layers give each feature a small dense layer of its own, as one batched product.
 * This gives [features, rows, 1]. */
static const char *by_feature(const struct site *site, const char *all)
{
    return onnx_transpose(site->onnx, onnx_unsqueeze(site->onnx, features_of(site, all), 2),
                          DIMS(1, 0, 2));
}

/* From [features, rows, size], and a kernel of [features, size, units]. */
static const char *project(const struct site *site, const char *basis, const char *kernel)
{
    struct onnx *onnx = site->onnx;
    const char *product = OP(onnx, "MatMul", basis, kernel);
    const char *flat = OP(onnx, "Flatten", onnx_transpose(onnx, product, DIMS(1, 0, 2)));
    return OP(onnx, "Add", flat, vector(site, "bias"));
}

/* Features with fewer bins than the most are padded with bins whose slopes are zero. */
static const char *piecewise(const struct site *site)
{
    struct onnx *onnx = site->onnx;
    const size_t *starts = site->shape->starts;
    size_t count = (size_t)site->shape->feature_count;
    size_t units = (size_t)site->layer->units;
    size_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = MAX(most, starts[i + 1] - starts[i]);
    size_t slots = count * most;
    size_t slope_count = slots * units;
    float *lows = ARENA_NEW(onnx->arena, float, slots);
    float *spans = ARENA_NEW(onnx->arena, float, slots);
    float *slopes = ARENA_NEW(onnx->arena, float, slope_count);
    for (size_t i = 0; lows && spans && slopes && i < count; i++) {
        const float *edges = site->shape->edges + starts[i] + i;
        size_t bins = starts[i + 1] - starts[i];
        for (size_t bin = 0; bin < most; bin++) {
            lows[i * most + bin] = bin < bins ? edges[bin] : 0;
            spans[i * most + bin] = bin < bins ? edges[bin + 1] - edges[bin] : 1;
        }
        memcpy(slopes + i * most * units, values_of(site, "slopes") + starts[i] * units,
               bins * units * sizeof *slopes);
    }
    const char *x = by_feature(site, site->table->numbers);
    x = OP(onnx, "Sub", x, onnx_floats(onnx, lows, DIMS(count, 1, most)));
    x = OP(onnx, "Div", x, onnx_floats(onnx, spans, DIMS(count, 1, most)));
    x = onnx_clip(onnx, x, 0, 1);
    return project(site, x, onnx_floats(onnx, slopes, DIMS(count, most, units)));
}

static const char *periodic(const struct site *site)
{
    struct onnx *onnx = site->onnx;
    int count = site->shape->feature_count;
    int waves = site->layer->frequencies;
    const char *x = by_feature(site, site->table->squashed);
    x = OP(onnx, "Mul", x, onnx_float(onnx, (float)(2 * M_PI)));
    x = OP(onnx, "Mul", x, shaped(site, "frequency", DIMS(count, 1, waves)));
    x = OP(onnx, "Add", x, shaped(site, "phase", DIMS(count, 1, waves)));
    x = OP(onnx, "Cos", x);
    return project(site, x, shaped(site, "kernel", DIMS(count, waves, site->layer->units)));
}

/* ---- Layers that read others ---- */

static const char *dense(const struct site *site)
{
    const char *product = site->input_count
                              ? OP(site->onnx, "MatMul", site->inputs[0], matrix(site, "kernel"))
                              : site->table->zeros;
    return OP(site->onnx, "Add", product, vector(site, "bias"));
}

static const char *gain(const struct site *site)
{
    return OP(site->onnx, "Mul", site->inputs[0], vector(site, "gain"));
}

/* The operator's defaults are ours: the last axis, and an epsilon of 1e-5. */
static const char *layer_norm(const struct site *site)
{
    const char *gains = vector(site, "gain");
    return OP(site->onnx, "LayerNormalization", site->inputs[0], gains, vector(site, "bias"));
}

static const char *before_activation(const struct site *site)
{
    switch (site->layer->kind) {
    case LAYER_NUMERIC:
        return numeric(site);
    case LAYER_INDICATOR:
        return indicator(site);
    case LAYER_EMBEDDING:
        return embedding(site);
    case LAYER_BAG:
        return bag(site);
    case LAYER_PIECEWISE:
        return piecewise(site);
    case LAYER_PERIODIC:
        return periodic(site);
    case LAYER_DERIVED:
        return onnx_derived(site->onnx, site->table, site->plan->derived, site->parameters);
    case LAYER_FOREST:
        return onnx_forest(site->onnx, site->table, site->input_count ? site->inputs[0] : NULL,
                           site->plan->forest, site->parameters);
    case LAYER_DENSE:
        return dense(site);
    case LAYER_GAIN:
        return gain(site);
    case LAYER_NORM:
        return layer_norm(site);
    case LAYER_ADD:
        return onnx_node(site->onnx, "Sum", site->inputs, site->input_count);
    case LAYER_CONCAT:
        return onnx_concat(site->onnx, site->inputs, site->input_count);
    case LAYER_BATCH_NORM:
    case LAYER_IMAGE:
    case LAYER_CONV:
    case LAYER_POOL:
    case LAYER_GLOBAL_POOL:
        return onnx_image_layer(site->onnx, site->plan, site->parameters, site->index,
                                site->input_count ? site->inputs[0] : site->table->pixels);
    case LAYER_LINK:
    case LAYER_ACTIVATION:
    case LAYER_DROPOUT:
        break;
    }
    return site->inputs[0];
}

static const char *activate(struct onnx *onnx, enum activation activation, const char *x)
{
    switch (activation) {
    case ACTIVATION_RELU:
        return OP(onnx, "Relu", x);
    case ACTIVATION_SILU:
        return OP(onnx, "Mul", x, OP(onnx, "Sigmoid", x));
    case ACTIVATION_TANH:
        return OP(onnx, "Tanh", x);
    case ACTIVATION_SELU:
        return OP(onnx, "Selu", x);
    case ACTIVATION_IDENTITY:
        break;
    }
    return x;
}

const char *onnx_layer(struct onnx *onnx, const struct onnx_table *table,
                       const struct member *member, int fold, int layer, const char *const *earlier)
{
    struct site site = {
        .onnx = onnx,
        .table = table,
        .plan = member->plan,
        .parameters = member->parameters[fold],
        .index = layer,
        .layer = &member->spec->layers[layer],
        .shape = &member->plan->shapes[layer],
        .inputs = ARENA_NEW(onnx->arena, const char *, member->spec->layers[layer].input_count),
    };
    if (site.shape->width == 0 || onnx->arena->failed)
        return NULL;
    for (int i = 0; i < site.layer->input_count; i++) {
        int input = site.layer->inputs[i];
        if (earlier[input])
            site.inputs[site.input_count++] =
                site.shape->image.channels
                    ? earlier[input]
                    : onnx_flat(onnx, &site.plan->shapes[input], earlier[input]);
    }
    return activate(onnx, site.layer->activation, before_activation(&site));
}
