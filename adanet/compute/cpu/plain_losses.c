/* The definitions of the losses. */
#include "adanet/compute/plain_losses.h"
#include "adanet/compute/cpu/kernels.h"

static double softmax_row(const struct op *op, const struct loss_view *view, int r, size_t source)
{
    struct softmax softmax = softmax_start();
    double total = 0;
    for (int c = 0; c < op->columns; c++)
        softmax_add(&softmax, op, view, r, source, c);
    for (int c = 0; c < op->columns; c++)
        softmax.mass += class_mass(&softmax, op, view, source, c);
    for (int c = 0; c < op->columns; c++)
        total += class_loss(&softmax, op, view, r, source, c);
    return total;
}

static double loss_row(const struct op *op, const struct loss_view *view, int r, size_t source)
{
    if (op->loss.kind == LOSS_SOFTMAX)
        return softmax_row(op, view, r, source);
    double total = 0;
    for (int c = 0; c < op->columns; c++)
        total += logit_loss(op, view, r, source, c);
    return total;
}

void plain_loss(const struct op *op, const struct op_call *call)
{
    struct loss_view view = loss_at(call, &op->loss);
    double total = 0;
    for (int r = 0; view.truth.data && r < call->row_count; r++)
        total += loss_row(op, &view, r, table_row(call, r));
    *call->loss += (float)total;
}
