#include "ensemble/model/out_of_fold.h"

#include "adanet/data/encode/encode.h"

enum { FOLD_BITS = 8 }; /* the lowest of a key */

size_t out_of_fold_size(size_t count, size_t logit_count)
{
    return sizeof(struct out_of_fold) + count * (sizeof(uint64_t) + logit_count * sizeof(float));
}

uint64_t out_of_fold_key(const struct rows *rows, size_t row, size_t line, int fold)
{
    struct rows inputs = *rows;
    inputs.targets = NULL;
    inputs.target_count = 0;
    return rows_hash(&inputs, row, 1, line) << FOLD_BITS | (uint64_t)fold;
}

static adanet_status refuse(const char *how, adanet_error *err)
{
    return fail(err, ADANET_ERR_DATA,
                "out-of-fold predictions are only for the table that the run trained on, and this "
                "one %s",
                how);
}

adanet_status out_of_fold_follow(struct out_of_fold_cursor *cursor, const struct scan_batch *batch,
                                 float *logits, int *folds, adanet_error *err)
{
    const struct out_of_fold *held = cursor->held;
    size_t width = held->logit_count;
    if (batch->rows.count == 0 && cursor->found < held->count)
        return refuse("lacks some of its rows", err);
    for (size_t row = 0; row < batch->rows.count; row++) {
        const struct reader *reader = batch->binding->reader;
        uint64_t key = out_of_fold_key(&batch->rows, row, reader->block.lines[row], 0);
        uint64_t fold = cursor->found < held->count ? held->keys[cursor->found] ^ key : UINT64_MAX;
        folds[row] = fold >> FOLD_BITS ? NO_FOLD : (int)fold;
        if (folds[row] != NO_FOLD) {
            memcpy(logits + row * width, out_of_fold_logits(held, cursor->found++),
                   width * sizeof *logits);
        } else if (++cursor->passed > held->others) {
            adanet_status status = refuse("has other rows", err);
            error_prefix(err, "%s", PLACE(reader, row));
            return status;
        }
    }
    return ADANET_OK;
}
