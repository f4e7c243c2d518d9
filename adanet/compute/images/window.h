/* Images as rows: pixel after pixel, line after line, with each pixel's channels side by side. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "adanet/base/memory.h"
#include "adanet/base/portable.h"

enum { MAX_COLOURS = 3, MAX_KERNEL_SIZE = 11 };

/* All zeros for what is no image. */
struct image_shape {
    int height, width, channels;
};

PORTABLE int image_pixels(struct image_shape shape)
{
    return shape.height * shape.width;
}

PORTABLE size_t image_size(struct image_shape shape)
{
    return (size_t)image_pixels(shape) * (size_t)shape.channels;
}

/* A table holds an image as bytes, and zeros up to a whole word. */
PORTABLE size_t image_words(struct image_shape shape)
{
    return (image_size(shape) + 3) / 4;
}

/* Output pixel (y, x) sees `height` by `width` taps, from pixel (y, x) * stride - padding of the
 * input. Taps outside the input are left out. */
struct window {
    struct image_shape in, out;
    int height, width, stride, padding;
};

PORTABLE int patch_size(const struct window *window)
{
    return window->height * window->width * window->in.channels;
}

/* Along one axis, `count` places from `first` on, and the tap that joins each to a given place. */
struct reach {
    int first, count, tap, tap_step;
};

PORTABLE struct reach reach_of_output(const struct window *window, int place, int taps, int inputs)
{
    int start = place * window->stride - window->padding, first = MAX(start, 0);
    return (struct reach){first, MIN(start + taps, inputs) - first, first - start, 1};
}

PORTABLE struct reach reach_of_input(const struct window *window, int place, int taps, int outputs)
{
    int padded = place + window->padding, stride = window->stride;
    int first = MAX(padded - taps + stride, 0) / stride, end = MIN(padded / stride + 1, outputs);
    return (struct reach){first, end - first, padded - first * stride, -stride};
}

/* The pixels that one pixel is made from: the inputs that an output sees or, `backward`, the
 * outputs that see an input. */
struct patch {
    struct reach down, across;
    int image_width, window_width;
};

PORTABLE struct patch patch_of(const struct window *window, bool backward, int pixel)
{
    const struct image_shape in = window->in, out = window->out;
    if (backward)
        return (struct patch){reach_of_input(window, pixel / in.width, window->height, out.height),
                              reach_of_input(window, pixel % in.width, window->width, out.width),
                              out.width, window->width};
    return (struct patch){reach_of_output(window, pixel / out.width, window->height, in.height),
                          reach_of_output(window, pixel % out.width, window->width, in.width),
                          in.width, window->width};
}

PORTABLE int patch_pixel(const struct patch *patch, int i, int j)
{
    return (patch->down.first + i) * patch->image_width + patch->across.first + j;
}

PORTABLE int patch_tap(const struct patch *patch, int i, int j)
{
    return (patch->down.tap + i * patch->down.tap_step) * patch->window_width + patch->across.tap +
           j * patch->across.tap_step;
}

/* What a mean multiplies the sum of an output's patch by. */
PORTABLE float mean_factor(const struct window *window, int pixel)
{
    struct patch patch = patch_of(window, false, pixel);
    return 1 / (float)(patch.down.count * patch.across.count);
}
