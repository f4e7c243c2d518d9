#include "adanet/heads/tile.h"

static void scatter(const float *restrict from, const double *factors, int rows, float *to,
                    size_t stride)
{
    for (int r = 0; r < rows; r++)
        to[r * stride] = (float)(from[r] * factors[r]);
}

/* A row without this target weighs nothing here. */
VECTORIZED static void weigh_column(const struct head_tile *tile,
                                    struct tile_column *restrict column)
{
    const struct head head = *tile->head;
    for (int r = 0; r < tile->rows; r++) {
        int32_t counts = head_can_learn(&head, column->target[r]);
        column->weight[r] = tile->weight[r] * counts;
        column->target[r] = float_of_bits(bits_of_float(column->target[r]) & -counts);
    }
}

void tile_add_columns(struct head_tile *tile, column_losses *losses)
{
    const struct head *head = tile->head;
    int rows = tile->rows;
    float shift = head_class_shift(head, 1) - head_class_shift(head, 0);
    struct tile_column column;

    for (int k = 0; k < head->logit_count; k++) {
        column.index = k;
        tile_gather(tile->logits + k, tile->logit_stride, rows, shift, column.logit);
        tile_gather(tile->targets + head_target_of(head, k), tile->target_stride, rows, 0,
                    column.target);
        weigh_column(tile, &column);
        losses(head, &column, rows);

        for (int r = 0; r < rows; r++)
            tile->loss[r] += column.weight[r] * column.loss[r];
        if (tile->out.gradient)
            scatter(column.slope, column.weight, rows, tile->out.gradient + k, tile->logit_stride);
        if (tile->out.curvature)
            scatter(column.curvature, column.weight, rows, tile->out.curvature + k,
                    tile->logit_stride);
    }
}
