/* Row weights. Only their ratios count, and a row of weight 0 is absent. */
#pragma once

#include "adanet/data/read/reader.h"

/* Takes the rows of weight 0 out of the reader's block, and counts them. */
static inline size_t weights_drop_zeros(struct reader *reader, int position,
                                        const struct conventions *conventions)
{
    struct cells cells = reader_column(reader, position);
    size_t rows = reader->block.rows, kept = 0;
    for (size_t row = 0; row < rows; row++) {
        struct reading weight = cell_read(cell_at(cells, row), conventions);
        if (weight.kind != CELL_NUMBER || weight.value != 0)
            reader_move_row(reader, row, kept++);
    }
    reader->block.rows = kept;
    return rows - kept;
}
