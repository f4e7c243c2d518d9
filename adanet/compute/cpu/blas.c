/* Products by OpenBLAS, for CPUs that our own kernels do not cover. */
#include <cblas.h>

#include "adanet/compute/cpu/kernels.h"

/* The output may be an operand of its own finish, so sums pass through a block on the stack. */
enum { BLOCK_ROWS = 128, BLOCK_COLUMNS = 128 };

static void product(const struct op *op, const struct call *call)
{
    const struct product_op *operands = &op->product;
    struct factors f = factors_at(call, op);
    struct finisher finisher = finisher_at(call, &operands->finish);
    float sums[BLOCK_ROWS * BLOCK_COLUMNS];
    for (int i = 0; i < f.rows; i += BLOCK_ROWS) {
        for (int j = 0; j < f.columns; j += BLOCK_COLUMNS) {
            struct block block = {i, MIN(BLOCK_ROWS, f.rows - i), j,
                                  MIN(BLOCK_COLUMNS, f.columns - j)};
            cblas_sgemm(CblasRowMajor, operands->form == PRODUCT_ATB ? CblasTrans : CblasNoTrans,
                        operands->form == PRODUCT_ABT ? CblasTrans : CblasNoTrans, block.rows,
                        block.columns, f.depth, 1, f.a + i * f.a_row, (blasint)operands->a.stride,
                        f.b + j * f.b_column, (blasint)operands->b.stride, 0, sums, BLOCK_COLUMNS);
            plain_finish(&finisher, (struct matrix){sums, BLOCK_COLUMNS}, block);
        }
    }
}

void install_blas(struct kernels *kernels)
{
    /* Our threads each run a network, and OpenBLAS's own would queue them on one lock. */
    openblas_set_num_threads(1);
    kernels->run[OP_PRODUCT] = product;
}
