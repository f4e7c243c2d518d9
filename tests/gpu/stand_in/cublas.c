/* cuBLAS's rules, checked here, over the column-major products of a real BLAS. */
#include <cblas.h>
#include <cublas_v2.h>
#include <stdint.h>

#include "tests/gpu/stand_in/machine.h"

struct cublasContext {
    int device;
    cudaStream_t stream;
    bool has_workspace, tf32;
};

const char *cublasGetStatusString(cublasStatus_t status)
{
    return status == CUBLAS_STATUS_INVALID_VALUE ? "the stand-in refuses an argument"
                                                 : "the stand-in refuses the handle as it is";
}

cublasStatus_t cublasCreate(cublasHandle_t *out)
{
    ENTER;
    if (anything_is_capturing())
        return CUBLAS_STATUS_EXECUTION_FAILED;
    cublasHandle_t handle = object_new(sizeof *handle);
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED; /* as the real one is reported to */
    openblas_set_num_threads(1);              /* TSan cannot see how its threads take turns */
    stand_in.handles++;
    handle->device = current_device;
    *out = handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    ENTER;
    if (anything_is_capturing() || handle->device != current_device)
        return CUBLAS_STATUS_EXECUTION_FAILED;
    object_free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    handle->has_workspace = false;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t size)
{
    ENTER;
    if ((uintptr_t)workspace % 256 || device_holding(workspace, size) != handle->device)
        return CUBLAS_STATUS_INVALID_VALUE;
    handle->has_workspace = true;
    stand_in.workspace_bytes = (long)size;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    handle->tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
    return CUBLAS_STATUS_SUCCESS;
}

/* ---- Products ---- */

/* Column-major matrices whose rows and columns, after any turn, are those given. */
struct batch {
    const float *first;
    bool turned;
    int rows, columns, leading;
    long long stride;
};

struct products {
    struct batch a, b, c;
    float alpha, beta;
    int count, device;
    bool tf32;
};

static bool is_valid(struct batch batch, const struct products *products)
{
    long long height = batch.turned ? batch.columns : batch.rows;
    long long width = batch.turned ? batch.rows : batch.columns;
    long long words = (products->count - 1) * batch.stride + (width - 1) * batch.leading + height;
    return height > 0 && width > 0 && batch.leading >= height &&
           device_holding(batch.first, (size_t)words * sizeof(float)) == products->device;
}

static void run_products(const void *arguments)
{
    const struct products *p = arguments;
    memory_expose_device(p->device);
    stand_in.products++;
    stand_in.gradient_products += p->b.turned;
    stand_in.batched_products += p->count > 1;
    stand_in.multiplying_devices |= 1U << p->device;
    stand_in.tf32_products += p->tf32;
    for (int i = p->count - 1; i >= 0; i--)
        cblas_sgemm(CblasColMajor, p->a.turned ? CblasTrans : CblasNoTrans,
                    p->b.turned ? CblasTrans : CblasNoTrans, p->c.rows, p->c.columns, p->a.columns,
                    p->alpha, p->a.first + i * p->a.stride, p->a.leading,
                    p->b.first + i * p->b.stride, p->b.leading, p->beta,
                    (float *)p->c.first + i * p->c.stride, p->c.leading);
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t turn_a,
                                         cublasOperation_t turn_b, int m, int n, int k,
                                         const float *alpha, const float *a, int lda,
                                         long long stride_a, const float *b, int ldb,
                                         long long stride_b, const float *beta, float *c, int ldc,
                                         long long stride_c, int count)
{
    ENTER;
    if (!handle->stream || handle->device != current_device ||
        stream_device(handle->stream) != current_device ||
        (stream_is_capturing(handle->stream) && !handle->has_workspace))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    struct products products = {
        .a = {a, turn_a == CUBLAS_OP_T, m, k, lda, stride_a},
        .b = {b, turn_b == CUBLAS_OP_T, k, n, ldb, stride_b},
        .c = {c, false, m, n, ldc, stride_c},
        .alpha = *alpha,
        .beta = *beta,
        .count = count,
        .device = handle->device,
        .tf32 = handle->tf32,
    };
    bool overlap = count > 1 && stride_c < m;
    if (count < 1 || overlap || !is_valid(products.a, &products) ||
        !is_valid(products.b, &products) || !is_valid(products.c, &products))
        return CUBLAS_STATUS_INVALID_VALUE;
    return stream_add(handle->stream, run_products, &products, sizeof products) == cudaSuccess
               ? CUBLAS_STATUS_SUCCESS
               : CUBLAS_STATUS_ALLOC_FAILED;
}
