/* What every call into CUDA needs. */
#include <string.h>

#include "gpu/gpu.h"

/* One for the process, like the CUDA contexts that it guards. */
static pthread_mutex_t runtime_mutex = PTHREAD_MUTEX_INITIALIZER;

void runtime_lock(void)
{
    pthread_mutex_lock(&runtime_mutex);
}

void runtime_unlock(void)
{
    pthread_mutex_unlock(&runtime_mutex);
}

adanet_status fail_call(adanet_error *err, const char *call, const char *cause)
{
    return fail(err, ADANET_ERR_IO, "the GPU failed in %.*s: %s", (int)strcspn(call, "("), call,
                cause);
}

static adanet_status fail_full(adanet_error *err)
{
    return fail(err, ADANET_ERR_NOMEM, "the GPU is out of memory");
}

adanet_status cuda_status(cudaError_t code, const char *call, adanet_error *err)
{
    if (code == cudaSuccess)
        return ADANET_OK;
    cudaGetLastError(); /* or the program's next check of its own would find it */
    return code == cudaErrorMemoryAllocation ? fail_full(err)
                                             : fail_call(err, call, cudaGetErrorString(code));
}

adanet_status cublas_status(cublasStatus_t code, const char *call, adanet_error *err)
{
    if (code == CUBLAS_STATUS_SUCCESS)
        return ADANET_OK;
    return code == CUBLAS_STATUS_ALLOC_FAILED ? fail_full(err)
                                              : fail_call(err, call, cublasGetStatusString(code));
}

adanet_status gpu_select(const struct gpu *gpu, adanet_error *err)
{
    return CUDA(cudaSetDevice(gpu->index));
}
