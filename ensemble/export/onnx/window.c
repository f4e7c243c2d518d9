#include "ensemble/export/onnx/window.h"

#include <math.h>

static const char *fill(struct onnx *onnx, const char *x, double value)
{
    return OP(onnx, "Where", OP(onnx, "IsNaN", x), onnx_double(onnx, value), x);
}

static const char *ramp(struct onnx *onnx, int length)
{
    return OP(onnx, "Range", onnx_double(onnx, 1), onnx_double(onnx, length + 1),
              onnx_double(onnx, 1));
}

/* A matrix of the values that each mean takes. Those out of range come from a NaN past the end. */
static const char *gather_taps(struct onnx *onnx, const struct signal_node *node, const char *a,
                               int length)
{
    const struct taps *taps = &node->taps;
    int64_t *latest = ARENA_NEW(onnx->arena, int64_t, (size_t)node->length);
    for (int i = 0; latest && i < node->length; i++)
        latest[i] = taps->first + (i + taps->phase) % taps->period;
    const char *zero = onnx_integer(onnx, 0), *end = onnx_integer(onnx, length);
    const char *backs =
        OP(onnx, "Range", zero, onnx_integer(onnx, (int64_t)taps->count * taps->stride),
           onnx_integer(onnx, taps->stride));
    const char *at = OP(onnx, "Sub", onnx_integers(onnx, latest, DIMS(node->length, 1)), backs);
    at = OP(onnx, "Where", OP(onnx, "Less", at, zero), end, OP(onnx, "Min", at, end));
    const char *padded =
        onnx_concat(onnx,
                    (const char *[]){onnx_unsqueeze(onnx, a, 0),
                                     onnx_doubles(onnx, &(double){NAN}, DIMS(1, 1))},
                    2);
    return onnx_gather(onnx, onnx_gather(onnx, padded, zero, 0), at, 0);
}

static const char *take_means(struct onnx *onnx, const struct signal_node *node, const char *a,
                              int length)
{
    const struct taps *taps = &node->taps;
    const char *values = gather_taps(onnx, node, a, length);
    const char *known =
        onnx_cast(onnx, OP(onnx, "Not", OP(onnx, "IsNaN", values)), ONNX__ELEMENT__DOUBLE);
    const char *ages = OP(onnx, "Sub", ramp(onnx, taps->count), onnx_double(onnx, 1));
    const char *weights = OP(onnx, "Pow", onnx_double(onnx, taps->decay), ages);
    const char *means = OP(onnx, "Div", OP(onnx, "MatMul", fill(onnx, values, 0), weights),
                           OP(onnx, "MatMul", known, weights));
    if (taps->least == 1)
        return means;
    const char *counts = OP(onnx, "MatMul", known, OP(onnx, "Pow", onnx_double(onnx, 1), ages));
    return OP(onnx, "Where", OP(onnx, "Less", counts, onnx_double(onnx, taps->least)),
              onnx_double(onnx, NAN), means);
}

static const char *compute(struct onnx *onnx, const struct signal_node *nodes, int index,
                           const char **values)
{
    if (values[index])
        return values[index];
    const struct signal_node *node = &nodes[index];
    const char *a = node->kind >= SIGNAL_MEAN ? compute(onnx, nodes, node->a, values) : NULL;
    const char *b = node->kind > SIGNAL_MEAN ? compute(onnx, nodes, node->b, values) : NULL;
    switch (node->kind) {
    case SIGNAL_INPUT: /* which has its value already */
    case SIGNAL_CONSTANT:
        return values[index] = onnx_doubles(onnx, &node->constant, DIMS(1));
    case SIGNAL_RAMP:
        return values[index] = ramp(onnx, node->length);
    case SIGNAL_MEAN:
        return values[index] = take_means(onnx, node, a, nodes[node->a].length);
    case SIGNAL_ADD:
        return values[index] = OP(onnx, "Add", a, b);
    case SIGNAL_SUBTRACT:
        return values[index] = OP(onnx, "Sub", a, b);
    case SIGNAL_MULTIPLY:
        return values[index] = OP(onnx, "Mul", a, b);
    case SIGNAL_DIVIDE:
        return values[index] = OP(onnx, "Where", OP(onnx, "Equal", b, onnx_double(onnx, 0)),
                                  onnx_double(onnx, NAN), OP(onnx, "Div", a, b));
    case SIGNAL_POWER:
        return values[index] = OP(onnx, "Pow", a, b);
    case SIGNAL_MAX:
        return values[index] = OP(onnx, "Where", OP(onnx, "Less", a, b), b, a);
    case SIGNAL_MIN:
        return values[index] = OP(onnx, "Where", OP(onnx, "Greater", a, b), b, a);
    case SIGNAL_OR:
        return values[index] = OP(onnx, "Where", OP(onnx, "IsNaN", a), b, a);
    }
    return NULL;
}

void onnx_window(struct onnx *onnx, const struct export_window *window,
                 const struct encoder *encoder, const char **columns)
{
    const struct signal_program *program = &window->features.program;
    const char **values = ARENA_NEW(onnx->arena, const char *, program->count);
    if (!values)
        return;
    for (const struct window_input *input = window->inputs;
         input < window->inputs + window->input_count; input++) {
        onnx_vector_input(onnx, input->name,
                          input->type == COLUMN_CATEGORICAL ? ONNX__ELEMENT__STRING
                                                            : ONNX__ELEMENT__DOUBLE,
                          input->is_past ? window->layout->lookback : window->layout->horizon);
        if (input->node >= 0)
            values[input->node] = input->name;
        if (input->input >= 0)
            columns[input->input] = input->name;
    }
    const char *steps = onnx_integers(onnx, &(int64_t){window->layout->horizon}, DIMS(1));
    for (int i = 0; i < encoder->given_count; i++) {
        const struct feature *feature = features_find(&window->features, encoder->inputs[i].name);
        if (feature)
            columns[i] = OP(onnx, "Expand",
                            compute(onnx, program->nodes, feature->signal.node, values), steps);
    }
}
