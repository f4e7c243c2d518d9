/* The definitions of the losses. */
#include "adanet/compute/plain_losses.h"
#include "adanet/compute/cpu/kernels.h"

static void loss(const struct op *op, const struct op_call *call)
{
    struct loss_view view = loss_at(call, &op->loss);
    double total = 0;
    for (int r = 0; view.truth.data && r < call->row_count; r++)
        total += loss_row(op, call, &view, r);
    *call->loss += (float)total;
}

void install_plain_losses(struct kernels *kernels)
{
    kernels->run[OP_REGRESSION_LOSS] = loss;
    kernels->run[OP_LOGISTIC_LOSS] = loss;
    kernels->run[OP_SOFTMAX_LOSS] = loss;
}
