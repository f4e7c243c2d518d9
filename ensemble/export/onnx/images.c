#include "ensemble/export/onnx/images.h"

static const char *pixels(struct onnx *onnx, const struct layer_shape *shape, const char *bytes)
{
    struct dims channels = DIMS(shape->image.channels);
    const char *x = onnx_cast(onnx, bytes, ONNX__ELEMENT__FLOAT);
    x = OP(onnx, "Sub", x, onnx_floats(onnx, shape->center, channels));
    x = OP(onnx, "Mul", x, onnx_floats(onnx, shape->scale, channels));
    return onnx_transpose(onnx, x, DIMS(0, 3, 1, 2));
}

static const char *slide(struct onnx *onnx, const struct window *window, const char *type,
                         const char *const *inputs, size_t count)
{
    const char *value = onnx_node(onnx, type, inputs, count);
    int padding = window->padding;
    onnx_attach(onnx, "kernel_shape", DIMS(window->height, window->width));
    onnx_attach(onnx, "strides", DIMS(window->stride, window->stride));
    onnx_attach(onnx, "pads", DIMS(padding, padding, padding, padding));
    return value;
}

/* Runtimes prepare a kernel only if it is a constant as it stands, so it is turned here. */
static const char *kernel(struct onnx *onnx, const struct window *window, const float *ours)
{
    size_t taps = (size_t)window->height * window->width;
    size_t channels = (size_t)window->in.channels, units = (size_t)window->out.channels;
    OWNED(free) float *theirs = NEW(float, taps *channels *units);
    onnx->arena->failed |= !theirs;
    for (size_t i = 0; theirs && i < taps * channels * units; i++)
        theirs[i] = ours[(i % taps * channels + i / taps % channels) * units + i / taps / channels];
    return onnx_floats(onnx, theirs, DIMS(units, channels, window->height, window->width));
}

const char *onnx_image_layer(struct onnx *onnx, const struct plan *plan, const float *parameters,
                             int layer, const char *input)
{
    const struct layer *own = &plan->spec->layers[layer];
    const struct window *window = &plan->shapes[layer].window;
    if (own->kind == LAYER_IMAGE)
        return pixels(onnx, &plan->shapes[layer], input);

    /* The tensors are declared in the order in which the operators take them. */
    const char *inputs[5] = {input};
    size_t count = 1;
    for (const struct tensor *t = plan->tensors; t < plan->tensors + plan->tensor_count; t++) {
        if (t->layer == layer)
            inputs[count++] = strcmp(t->role, "kernel") == 0
                                  ? kernel(onnx, window, parameters + t->offset)
                                  : onnx_floats(onnx, parameters + t->offset, DIMS(t->columns));
    }
    if (own->kind == LAYER_BATCH_NORM)
        return onnx_node(onnx, "BatchNormalization", inputs, count);
    const char *pooling = own->method == POOL_MAX ? "MaxPool" : "AveragePool";
    return slide(onnx, window, own->kind == LAYER_CONV ? "Conv" : pooling, inputs, count);
}

const char *onnx_flat(struct onnx *onnx, const struct layer_shape *shape, const char *value)
{
    if (shape->image.channels == 0)
        return value;
    return OP(onnx, "Flatten", onnx_transpose(onnx, value, DIMS(0, 2, 3, 1)));
}
