/* The definitions of the losses. */
#include "adanet/compute/plain_losses.h"
#include "adanet/compute/cpu/kernels.h"

void plain_loss(const struct op *op, const struct op_call *call)
{
    struct loss_view view = loss_at(call, &op->loss);
    double total = 0;
    for (int r = 0; view.truth.data && r < call->row_count; r++)
        total += loss_row(op, call, &view, r);
    *call->loss += (float)total;
}
