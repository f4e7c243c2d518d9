/* Losses are taken over tiles of rows, one logit at a time, so that every inner loop runs along the
 * rows and vectorizes however few the logits are. */
#pragma once

#include "adanet/heads/objective.h"
#include "adanet/heads/vectorized.h"

enum { TILE_ROWS = 128 };

/* Some rows, seen by one head. The pointers are to the head's first column. */
struct head_tile {
    const struct head *head;
    int rows;
    size_t logit_stride, target_stride;
    const float *logits, *targets;
    struct derivatives out;
    double weight[TILE_ROWS]; /* all that multiplies the row's loss */
    double loss[TILE_ROWS];
};

/* One logit of a tile's rows, and what it loses before weighting. */
struct tile_column {
    int index; /* among the head's logits */
    float logit[TILE_ROWS], target[TILE_ROWS];
    float loss[TILE_ROWS], slope[TILE_ROWS], curvature[TILE_ROWS];
    double weight[TILE_ROWS];
};

static inline void tile_gather(const float *from, size_t stride, int rows, float shift,
                               float *restrict to)
{
    for (int r = 0; r < rows; r++)
        to[r] = from[r * stride] + shift;
}

/* Fills in the losses, slopes and curvatures. */
typedef void column_losses(const struct head *head, struct tile_column *column, int rows);

/* Adds the losses of a head in which each logit is compared with one target. */
void tile_add_columns(struct head_tile *tile, column_losses *losses);
