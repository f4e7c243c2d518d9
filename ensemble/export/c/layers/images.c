#include "ensemble/export/c/layers/images.h"

#include "ensemble/export/c/literals.h"

enum { MOST_STACK_MB = 4 };

/* Opens a loop over the taps of each pixel's window that lie within the input. */
#define EACH_TAP                                                          \
    "for (int pixel = 0; pixel < WIDTH / CHANNELS; pixel++) {\n"          \
    "    float *to = out + pixel * CHANNELS;\n"                           \
    "    for (int tap = 0, seen = 0; tap < DOWN * ACROSS; tap++) {\n"     \
    "        int y = pixel / LINE * STRIDE - PADDING + tap / ACROSS;\n"   \
    "        int x = pixel % LINE * STRIDE - PADDING + tap % ACROSS;\n"   \
    "        if (y < 0 || y >= IN_HEIGHT || x < 0 || x >= IN_LINE)\n"     \
    "            continue;\n"                                             \
    "        const float *from = in + (y * IN_LINE + x) * IN_CHANNELS;\n" \
    "        seen++;\n"
#define END_TAPS "    }\n}"

#define CONVOLVE                                                                               \
    EACH_TAP "        (void)seen;\n"                                                           \
             "        for (long i = 0; i < IN_CHANNELS; i++)\n"                                \
             "            for (int j = 0; j < CHANNELS; j++)\n"                                \
             "                to[j] += from[i] * kernel[(tap * IN_CHANNELS + i) * CHANNELS + " \
             "j];\n" END_TAPS

const char *c_image_code(const struct layer *layer)
{
    if (layer->kind == LAYER_IMAGE)
        return "for (int j = 0; j < WIDTH; j++)\n"
               "    out[j] = (row->pixels[j] - center[j % CHANNELS]) * scale[j % CHANNELS];";
    if (layer->kind == LAYER_BATCH_NORM)
        return "for (int c = 0; c < CHANNELS; c++) {\n"
               "    float scale = gain[c] / sqrtf(variance[c] + 1e-5f);\n"
               "    for (int j = c; j < WIDTH; j += CHANNELS)\n"
               "        out[j] = (in[j] - mean[c]) * scale + bias[c];\n"
               "}";
    if (layer->kind == LAYER_CONV)
        return layer->bias ? "for (int j = 0; j < WIDTH; j++)\n"
                             "    out[j] = bias[j % CHANNELS];\n" CONVOLVE
                           : CONVOLVE;
    if (layer->method == POOL_MAX)
        return EACH_TAP
            "        for (int j = 0; j < CHANNELS; j++)\n"
            "            to[j] = seen == 1 || to[j] < from[j] ? from[j] : to[j];\n" END_TAPS;
    return EACH_TAP "        for (int j = 0; j < CHANNELS; j++)\n"
                    "            to[j] += (from[j] - to[j]) / (float)seen;\n" END_TAPS;
}

void c_image_constants(struct buffer *out, const struct layer *layer,
                       const struct layer_shape *shape)
{
    const struct window *window = &shape->window;
    int channels = shape->image.channels;
    if (channels > 0 || layer->kind == LAYER_BATCH_NORM)
        buffer_printf(out, "        enum { CHANNELS = %d };\n", channels ? channels : shape->width);
    if (window->stride > 0)
        buffer_printf(
            out,
            "        enum { DOWN = %d, ACROSS = %d, STRIDE = %d, PADDING = %d };\n"
            "        enum { LINE = %d, IN_HEIGHT = %d, IN_LINE = %d, IN_CHANNELS = %d };\n",
            window->height, window->width, window->stride, window->padding, window->out.width,
            window->in.height, window->in.width, window->in.channels);
    if (layer->kind != LAYER_IMAGE)
        return;
    buffer_add_text(out, "        static const float center[] = ");
    c_floats(out, shape->center, (size_t)channels, 12);
    buffer_add_text(out, ", scale[] = ");
    c_floats(out, shape->scale, (size_t)channels, 12);
    buffer_add_text(out, ";\n");
}

adanet_status c_check_images(const struct export *export, adanet_error *err)
{
    const struct graph *graph = &export->graph;
    if (export->model->context.encoder->backbone)
        return fail(err, ADANET_ERR_USAGE,
                    "a backbone is too large for C source; export it as onnx");
    for (int i = 0; i < graph->node_count; i++) {
        const struct member *member = graph->nodes[i].member;
        double megabytes = 0;
        for (int layer = 0; layer < member->spec->layer_count; layer++)
            megabytes += (double)image_size(member->plan->shapes[layer].image) * 4 / (1 << 20);
        if (megabytes > MOST_STACK_MB)
            return fail(err, ADANET_ERR_USAGE,
                        "as C, the images of member '%s' would take %.0f MB of stack, and the most "
                        "is %d; export it as onnx",
                        member->name, megabytes, MOST_STACK_MB);
    }
    return ADANET_OK;
}
