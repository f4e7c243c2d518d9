/* The module's tables, and finding and opening its devices. */
#include <stdio.h>
#include <stdlib.h>

#include "adanet/base/memory.h"
#include "gpu/gpu.h"

enum { OLDEST_CAPABILITY = 75 };

static void gpu_close(struct device *device)
{
    struct gpu *gpu = (struct gpu *)device;
    while (gpu->idle) {
        struct queue *queue = gpu->idle;
        gpu->idle = queue->next;
        queue_destroy(queue);
    }
    pool_trim(gpu, 0);
    if (gpu->stream && gpu_select(gpu, NULL) == ADANET_OK)
        cudaStreamDestroy(gpu->stream);
    pthread_mutex_destroy(&gpu->mutex);
    pthread_mutex_destroy(&gpu->pool_mutex);
    free(gpu);
}

static const struct backend cuda_backend = {
    .name = "cuda",
    .batch_rows = 8192,
    .batch_words = 1 << 22,
    .close = gpu_close,
    .allocate = gpu_allocate,
    .release = gpu_release,
    .share = gpu_share,
    .unshare = gpu_unshare,
    .queue_new = gpu_queue_new,
    .queue_free = gpu_queue_free,
    .upload = gpu_upload,
    .download = gpu_download,
    .submit = gpu_submit,
    .wait = gpu_wait,
    .copy = gpu_copy,
    .team_new = gpu_team_new,
    .team_free = gpu_team_free,
    .all_reduce = gpu_all_reduce,
};

static adanet_status gpu_count(int *count, adanet_error *err)
{
    *count = 0;
    cudaError_t code = cudaGetDeviceCount(count);
    if (code == cudaSuccess && *count > 0)
        return ADANET_OK;
    if (code == cudaSuccess || code == cudaErrorNoDevice)
        return fail(err, ADANET_ERR_USAGE,
                    "the NVIDIA driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (code == cudaErrorStubLibrary || (code == cudaErrorInsufficientDriver && driver == 0))
        return fail(err, ADANET_ERR_USAGE, "no NVIDIA driver is installed");
    if (code == cudaErrorInsufficientDriver)
        return fail(err, ADANET_ERR_USAGE,
                    "the NVIDIA driver runs CUDA %d.%d, and this build needs %d; update the driver",
                    driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    return fail(err, ADANET_ERR_USAGE, "CUDA cannot start: %s", cudaGetErrorString(code));
}

static adanet_status gpu_examine(int index, struct gpu_card *card, adanet_error *err)
{
    int count = 0;
    TRY(gpu_count(&count, err));
    if (index >= count)
        return fail(err, ADANET_ERR_USAGE,
                    "there is no cuda:%d; this machine's last GPU is cuda:%d", index, count - 1);
    struct cudaDeviceProp properties;
    TRY(CUDA(cudaGetDeviceProperties(&properties, index)));
    (void)snprintf(card->model, sizeof card->model, "%s", properties.name);
    card->bytes = properties.totalGlobalMem;
    card->multiprocessors = properties.multiProcessorCount;
    if (properties.major * 10 + properties.minor < OLDEST_CAPABILITY)
        return fail(err, ADANET_ERR_USAGE,
                    "cuda:%d (%s) has compute capability %d.%d, and adanet needs %d.%d or later",
                    index, card->model, properties.major, properties.minor, OLDEST_CAPABILITY / 10,
                    OLDEST_CAPABILITY % 10);
    return ADANET_OK;
}

static adanet_status start(struct gpu *gpu, adanet_error *err)
{
    TRY(gpu_examine(gpu->index, &gpu->card, err));
    gpu->device.bytes = gpu->card.bytes;
    /* cuBLAS picks its kernels by the model of card, so that decides the bits. */
    (void)snprintf(gpu->isa, sizeof gpu->isa, "%s%s", gpu->card.model, gpu->tf32 ? ", tf32" : "");
    int major = 0;
    TRY(CUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, gpu->index)));
    gpu->blas_workspace_size = (size_t)(major >= 9 ? 32 : 4) << 20; /* as cuBLAS's manual advises */
    TRY(gpu_select(gpu, err));
    return CUDA(cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking));
}

static adanet_status gpu_open(int index, bool tf32, struct device **out, adanet_error *err)
{
    struct gpu *gpu = NEW(struct gpu, 1);
    if (!gpu)
        return fail_memory(err);
    *gpu = (struct gpu){{&cuda_backend, .isa = gpu->isa},
                        index,
                        tf32,
                        .mutex = PTHREAD_MUTEX_INITIALIZER,
                        .pool_mutex = PTHREAD_MUTEX_INITIALIZER};
    adanet_status status = start(gpu, err);
    if (status == ADANET_OK)
        *out = &gpu->device;
    else
        gpu_close(&gpu->device);
    return status;
}

MODULE_EXPORT const struct gpu_module adanet_module = {
    {ADANET_VERSION, GPU_CONTRACT},
    gpu_count,
    gpu_examine,
    gpu_open,
};
