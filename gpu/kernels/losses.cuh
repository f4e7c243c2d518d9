/* Each head adds its loss to the row's, and the step's last kernel adds up the rows. */
#pragma once

#include "adanet/compute/plain_losses.h"
#include "gpu/kernels/rows.cuh"

DEVICE struct log_sum warp_log_sum(struct log_sum own, int width)
{
    float largest = warp_max(own.largest, width);
    float sum = own.sum == 0 ? 0 : own.sum * expf(own.largest - largest);
    return (struct log_sum){largest, warp_sum(sum, 1, width)};
}

/* This and the next write the lane's share of the row's gradient, and give that of its loss. */
DEVICE float softmax_share(const struct op *op, const struct loss_view *view, int r, size_t source)
{
    int width = tile_width(op->columns);
    struct softmax softmax = softmax_start();
    ACROSS (c, op->columns)
        softmax_add(&softmax, op, view, r, source, c);
    softmax.own = warp_log_sum(softmax.own, width);
    if (op->loss.distill)
        softmax.teacher = warp_log_sum(softmax.teacher, width);
    ACROSS (c, op->columns)
        softmax.mass += class_mass(&softmax, op, view, source, c);
    softmax.mass = warp_sum(softmax.mass, 1, width);
    float total = 0;
    ACROSS (c, op->columns)
        total += class_loss(&softmax, op, view, r, source, c);
    return total;
}

DEVICE float separate_share(const struct op *op, const struct loss_view *view, int r, size_t source)
{
    float total = 0;
    ACROSS (c, op->columns)
        total += logit_loss(op, view, r, source, c);
    return total;
}

ROUTINE(loss)
{
    struct loss_view view = loss_at(call, &op->loss);
    EACH_ROW (r) {
        size_t source = table_row(call, r);
        float share = op->loss.kind == LOSS_SOFTMAX ? softmax_share(op, &view, r, source)
                                                    : separate_share(op, &view, r, source);
        float total = warp_sum(share, 1, tile_width(op->columns));
        if (lane() == 0)
            crew.cursor->row_losses[r] += total;
    }
}

/* For one warp. */
DEVICE void add_losses(const struct cursor *cursor)
{
    double sum = 0;
    ACROSS (r, cursor->call.row_count) {
        sum += cursor->row_losses[r];
        cursor->row_losses[r] = 0;
    }
    float total = warp_sum((float)sum, 1, WARP_THREADS);
    if (lane() == 0)
        *cursor->call.loss = total;
}
