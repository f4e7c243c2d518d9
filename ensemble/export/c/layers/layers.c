#include "ensemble/export/c/layers/layers.h"

#include "ensemble/export/c/layers/derived.h"
#include "ensemble/export/c/layers/forest.h"
#include "ensemble/export/c/layers/images.h"
#include "ensemble/export/c/literals.h"

/* A layer's code runs once for each of its inputs, or once if it has none, and fills `out`, which
 * starts as WIDTH zeros. It may use:
 *
 *   in, INPUTS, AT            that input, its width, and the widths of those before it
 *   its tensors, by role      kernel, bias, ...
 *   features, FEATURES, starts, edges   as in struct layer_shape
 *   UNITS, WAVES, SQUASH      the layer's units, frequencies and squash */
static const char *layer_code(const struct layer *layer)
{
    switch (layer->kind) {
    case LAYER_NUMERIC:
        return "for (int i = 0, flag = FEATURES; i < FEATURES; i++) {\n"
               "    out[i] = (SQUASH ? row->squashed : row->numbers)[features[i]];\n"
               "    if (flag < WIDTH && numbers[features[i]].has_missing)\n"
               "        out[flag++] = row->missing[features[i]];\n"
               "}";
    case LAYER_INDICATOR:
        return "for (int i = 0; i < FEATURES; i++)\n"
               "    out[starts[i] + row->codes[features[i]]] = 1;";
    case LAYER_EMBEDDING:
        return "for (int i = 0; i < FEATURES; i++)\n"
               "    for (int j = 0; j < UNITS; j++)\n"
               "        out[i * UNITS + j] = table[(starts[i] + row->codes[features[i]]) * UNITS + "
               "j];";
    case LAYER_BAG:
        return "for (int i = 0; i < FEATURES; i++)\n"
               "    add_bag(&bags[features[i]], row->texts[features[i]], table + starts[i] * "
               "UNITS,\n"
               "            starts[i + 1] - starts[i], UNITS, out);";
    case LAYER_PIECEWISE:
        return "memcpy(out, bias, WIDTH * sizeof *out);\n"
               "for (int i = 0; i < FEATURES; i++) {\n"
               "    float x = row->numbers[features[i]];\n"
               "    for (long bin = starts[i]; bin < starts[i + 1] && x > edges[bin + i]; bin++) "
               "{\n"
               "        const float *edge = edges + bin + i;\n"
               "        float share = x < edge[1] ? (x - edge[0]) / (edge[1] - edge[0]) : 1;\n"
               "        for (int j = 0; j < UNITS; j++)\n"
               "            out[i * UNITS + j] += share * slopes[bin * UNITS + j];\n"
               "    }\n"
               "}";
    case LAYER_PERIODIC:
        return "memcpy(out, bias, WIDTH * sizeof *out);\n"
               "for (int i = 0; i < FEATURES; i++) {\n"
               "    float angle = 6.2831855f * row->squashed[features[i]];\n"
               "    for (long wave = i * WAVES; wave < (i + 1) * WAVES; wave++) {\n"
               "        float height = cosf(angle * frequency[wave] + phase[wave]);\n"
               "        for (int j = 0; j < UNITS; j++)\n"
               "            out[i * UNITS + j] += height * kernel[wave * UNITS + j];\n"
               "    }\n"
               "}";
    case LAYER_DENSE:
        return "memcpy(out, bias, WIDTH * sizeof *out);\n"
               "for (long i = 0; i < INPUTS; i++)\n"
               "    for (int j = 0; j < WIDTH; j++)\n"
               "        out[j] += in[i] * kernel[i * WIDTH + j];";
    case LAYER_GAIN:
        return "for (int j = 0; j < WIDTH; j++)\n"
               "    out[j] = in[j] * gain[j];";
    case LAYER_NORM:
        return "float mean = 0, variance = 0;\n"
               "for (int j = 0; j < WIDTH; j++)\n"
               "    mean += in[j];\n"
               "mean /= WIDTH;\n"
               "for (int j = 0; j < WIDTH; j++)\n"
               "    variance += (in[j] - mean) * (in[j] - mean);\n"
               "float scale = 1 / sqrtf(variance / WIDTH + 1e-5f);\n"
               "for (int j = 0; j < WIDTH; j++)\n"
               "    out[j] = (in[j] - mean) * scale * gain[j] + bias[j];";
    case LAYER_ADD:
        return "for (int j = 0; j < WIDTH; j++)\n"
               "    out[j] += in[j];";
    case LAYER_BATCH_NORM:
    case LAYER_IMAGE:
    case LAYER_CONV:
    case LAYER_POOL:
    case LAYER_GLOBAL_POOL:
        return c_image_code(layer);
    case LAYER_DERIVED: /* this and the next have files of their own */
    case LAYER_FOREST:
    case LAYER_LINK:
    case LAYER_ACTIVATION:
    case LAYER_DROPOUT:
    case LAYER_CONCAT:
        break;
    }
    return "memcpy(out + AT, in, INPUTS * sizeof *out);";
}

/* An expression in x, or NULL for none. */
static const char *activation_code(enum activation activation)
{
    switch (activation) {
    case ACTIVATION_RELU:
        return "x > 0 ? x : 0";
    case ACTIVATION_SILU:
        return "x / (1 + expf(-x))";
    case ACTIVATION_TANH:
        return "tanhf(x)";
    case ACTIVATION_SELU:
        return "1.050701f * (x > 0 ? x : 1.6732632f * expm1f(x))";
    case ACTIVATION_IDENTITY:
        break;
    }
    return NULL;
}

enum { BODY = 8 }; /* the indent of a layer's code */

void c_layer_weights(struct buffer *out, const struct member *member, int node, int layer)
{
    const struct plan *plan = member->plan;
    if (member->spec->layers[layer].kind == LAYER_DERIVED)
        return;
    if (plan->forest) {
        c_forest_weights(out, member, node);
        return;
    }
    for (int i = 0; plan->shapes[layer].width > 0 && i < plan->tensor_count; i++) {
        const struct tensor *tensor = &plan->tensors[i];
        if (tensor->layer != layer)
            continue;
        buffer_printf(out, "static const float %s_%d_%d", tensor->role, node, layer);
        c_folds(out, member->parameters, member->fold_count, tensor->offset,
                tensor->rows * tensor->columns);
    }
}

static void declare_features(struct buffer *out, const struct layer *layer,
                             const struct layer_shape *shape)
{
    enum { PER_LINE = 12 };
    size_t count = (size_t)shape->feature_count;
    buffer_printf(out, "        enum { FEATURES = %zu, UNITS = %d, WAVES = %d, SQUASH = %d };\n",
                  count, layer->units, layer->frequencies, layer->squash);
    buffer_add_text(out, "        static const int features[] = {");
    for (size_t i = 0; i < count; i++) {
        c_next_item(out, i, PER_LINE, BODY + 4);
        buffer_printf(out, "%d", shape->features[i]);
    }
    if (shape->starts) {
        buffer_add_text(out, "};\n        static const long starts[] = {");
        for (size_t i = 0; i <= count; i++) {
            c_next_item(out, i, PER_LINE, BODY + 4);
            buffer_printf(out, "%zu", shape->starts[i]);
        }
    }
    buffer_add_text(out, "};\n");
    if (shape->starts && shape->edges) {
        buffer_add_text(out, "        static const float edges[] = ");
        c_floats(out, shape->edges, shape->starts[count] + count, BODY + 4);
        buffer_add_text(out, ";\n");
    }
}

/* Where one run of a layer's code reads from. */
struct source {
    const char *array; /* "<array>_<index>"; NULL for the table */
    int index, width, at;
};

static void add_block(struct buffer *out, const struct member *member, int node, int layer,
                      struct source source)
{
    const struct plan *plan = member->plan;
    buffer_printf(out, "    {\n        enum { WIDTH = %d, INPUTS = %d, AT = %d };\n",
                  plan->shapes[layer].width, source.width, source.at);
    if (source.array)
        buffer_printf(out, "        const float *in = %s_%d;\n", source.array, source.index);
    else if (plan->shapes[layer].image.channels == 0)
        declare_features(out, &member->spec->layers[layer], &plan->shapes[layer]);
    c_image_constants(out, &member->spec->layers[layer], &plan->shapes[layer]);
    for (int i = 0; i < plan->tensor_count; i++) {
        const char *role = plan->tensors[i].role;
        if (plan->tensors[i].layer == layer)
            buffer_printf(out, "        const float *%s = %s_%d_%d[fold];\n", role, role, node,
                          layer);
    }
    buffer_printf(out, "        float *out = layer_%d;\n", layer);
    c_lines(out, layer_code(&member->spec->layers[layer]), BODY);
    buffer_add_text(out, "    }\n");
}

void c_layer(struct buffer *out, const struct graph *graph, int node, int layer)
{
    const struct member *member = graph->nodes[node].member;
    const struct layer *spec = &member->spec->layers[layer];
    const struct layer_shape *shapes = member->plan->shapes;
    int width = shapes[layer].width;
    buffer_printf(out, "\n    float layer_%d[%d] = {0}; /* %s ", layer, MAX(width, 1),
                  layer_kind_names[spec->kind]);
    c_text(out, spec->name);
    buffer_add_text(out, " */\n");
    if (width == 0)
        return;

    if (spec->kind == LAYER_FOREST) {
        c_forest(out, member, node);
        return;
    }
    if (spec->kind == LAYER_DERIVED) {
        c_derived(out, member, layer);
    } else if (spec->kind == LAYER_LINK) {
        int value = graph->nodes[node].links[shapes[layer].link];
        add_block(out, member, node, layer, (struct source){"values->value", value, width, 0});
    } else if (spec->input_count == 0) {
        add_block(out, member, node, layer, (struct source){0});
    }
    for (int i = 0, at = 0; i < spec->input_count; i++) {
        int input = spec->inputs[i];
        add_block(out, member, node, layer,
                  (struct source){"layer", input, shapes[input].width, at});
        at += shapes[input].width;
    }

    const char *activation = activation_code(spec->activation);
    if (activation)
        buffer_printf(out,
                      "    for (int j = 0; j < %d; j++) {\n"
                      "        float x = layer_%d[j];\n"
                      "        layer_%d[j] = %s;\n"
                      "    }\n",
                      width, layer, layer, activation);
}
