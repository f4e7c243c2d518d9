/* Queues, each a stream with a cuBLAS handle, and the transfers that take their turn in them. */
#include <stdlib.h>
#include <string.h>

#include "adanet/base/memory.h"
#include "gpu/gpu.h"

/* ---- cuBLAS ---- */

/* Many queues only ever copy, so the handles go to those that run jobs. */
static void take_idle_blas(struct queue *queue)
{
    pthread_mutex_lock(&queue->gpu->mutex);
    for (struct queue *idle = queue->gpu->idle; idle && !queue->blas.handle; idle = idle->next) {
        queue->blas = idle->blas;
        idle->blas = (struct blas){0};
    }
    pthread_mutex_unlock(&queue->gpu->mutex);
}

static adanet_status create_blas(struct queue *queue, adanet_error *err)
{
    cublasHandle_t handle = NULL;
    runtime_lock();
    cublasStatus_t code = cublasCreate(&handle);
    runtime_unlock();
    /* CUDA is running already, so this is how it says that its own memory did not fit. */
    if (code == CUBLAS_STATUS_NOT_INITIALIZED)
        code = CUBLAS_STATUS_ALLOC_FAILED;
    TRY(cublas_status(code, "cublasCreate", err));
    queue->blas.handle = handle;
    return ADANET_OK;
}

adanet_status queue_start_blas(struct queue *queue, adanet_error *err)
{
    struct blas *blas = &queue->blas;
    struct gpu *gpu = queue->gpu;
    if (blas->stream == queue->stream)
        return ADANET_OK;
    take_idle_blas(queue);
    blas->stream = NULL;
    if (!blas->handle)
        TRY(create_blas(queue, err));
    /* Setting the stream drops the workspace, so it comes first. */
    TRY(CUBLAS(cublasSetStream(blas->handle, queue->stream)));
    TRY(room_reserve(gpu, &blas->workspace, gpu->blas_workspace_size, err));
    TRY(CUBLAS(cublasSetWorkspace(blas->handle, blas->workspace.bytes, blas->workspace.size)));
    TRY(CUBLAS(cublasSetMathMode(blas->handle,
                                 gpu->tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH)));
    blas->stream = queue->stream;
    return ADANET_OK;
}

/* ---- Queues ---- */

static adanet_status start(struct queue *queue, adanet_error *err)
{
    TRY(gpu_select(queue->gpu, err));
    TRY(CUDA(cudaStreamCreateWithFlags(&queue->stream, cudaStreamNonBlocking)));
    return CUDA(cudaEventCreateWithFlags(&queue->event, cudaEventDisableTiming));
}

adanet_status gpu_queue_new(struct device *device, struct queue **out, adanet_error *err)
{
    struct gpu *gpu = (struct gpu *)device;
    pthread_mutex_lock(&gpu->mutex);
    *out = gpu->idle;
    if (*out)
        gpu->idle = gpu->idle->next;
    pthread_mutex_unlock(&gpu->mutex);
    if (*out)
        return ADANET_OK;

    struct queue *queue = NEW(struct queue, 1);
    if (!queue)
        return fail_memory(err);
    queue->gpu = gpu;
    adanet_status status = start(queue, err);
    if (status == ADANET_OK)
        *out = queue;
    else
        queue_destroy(queue);
    return status;
}

void queue_abandon(struct queue *queue)
{
    queue->delivery_count = 0;
    gpu_wait(queue, NULL);
}

void gpu_queue_free(struct queue *queue)
{
    if (!queue)
        return;
    queue_abandon(queue);
    for (int i = 0; i < KNOWN_STEPS; i++)
        if (queue->known[i].graph)
            cudaGraphExecDestroy(queue->known[i].graph);
    memset(queue->known, 0, sizeof queue->known);

    struct gpu *gpu = queue->gpu;
    pthread_mutex_lock(&gpu->mutex);
    queue->next = gpu->idle;
    gpu->idle = queue;
    pthread_mutex_unlock(&gpu->mutex);
}

void queue_destroy(struct queue *queue)
{
    gpu_select(queue->gpu, NULL);
    if (queue->blas.handle) {
        runtime_lock();
        cublasDestroy(queue->blas.handle);
        runtime_unlock();
    }
    room_free(&queue->blas.workspace);
    room_free(&queue->temporary);
    room_free(&queue->mirror);
    pinned_free(&queue->staging);
    if (queue->event)
        cudaEventDestroy(queue->event);
    if (queue->stream)
        cudaStreamDestroy(queue->stream);
    schedule_free(&queue->schedule);
    free(queue->deliveries);
    free(queue);
}

adanet_status gpu_wait(struct queue *queue, adanet_error *err)
{
    size_t count = queue->delivery_count;
    queue->delivery_count = 0;
    queue->staging_busy = false;
    TRY(gpu_select(queue->gpu, err));
    TRY(CUDA(cudaStreamSynchronize(queue->stream)));
    for (size_t i = 0; i < count; i++) {
        const struct delivery *delivery = &queue->deliveries[i];
        memcpy(delivery->to, queue->staging.bytes + delivery->offset, delivery->size);
    }
    return ADANET_OK;
}

/* ---- Transfers ---- */

static adanet_status transfer(struct queue *queue, void *to, const void *from, size_t size,
                              enum cudaMemcpyKind direction, adanet_error *err)
{
    TRY(gpu_select(queue->gpu, err));
    TRY(CUDA(cudaMemcpyAsync(to, from, size * sizeof(float), direction, queue->stream)));
    return gpu_wait(queue, err);
}

adanet_status gpu_upload(struct queue *queue, struct memory *to, size_t offset, const void *words,
                         size_t size, adanet_error *err)
{
    return transfer(queue, to->words + offset, words, size, cudaMemcpyHostToDevice, err);
}

adanet_status gpu_download(struct queue *queue, const struct memory *from, size_t offset,
                           void *words, size_t size, adanet_error *err)
{
    return transfer(queue, words, from->words + offset, size, cudaMemcpyDeviceToHost, err);
}

/* Holds the later work of `second` until `first` has done its earlier work. It leaves the device of
 * `second` current. */
static adanet_status order(struct queue *first, struct queue *second, adanet_error *err)
{
    TRY(gpu_select(first->gpu, err));
    TRY(CUDA(cudaEventRecord(first->event, first->stream)));
    TRY(gpu_select(second->gpu, err));
    return CUDA(cudaStreamWaitEvent(second->stream, first->event, 0));
}

/* Lets copies between the two bypass the host, if their link allows. Else they are only slower. */
static void reach_peer(struct gpu *gpu, const struct gpu *peer)
{
    uint64_t bit = (uint64_t)1 << peer->index % 64;
    int can = 0;
    runtime_lock();
    if (!(gpu->peers & bit) && gpu_select(gpu, NULL) == ADANET_OK &&
        cudaDeviceCanAccessPeer(&can, gpu->index, peer->index) == cudaSuccess && can)
        cuda_status(cudaDeviceEnablePeerAccess(peer->index, 0), "", NULL);
    gpu->peers |= bit;
    runtime_unlock();
}

adanet_status gpu_copy(struct place to, struct place from, size_t size, adanet_error *err)
{
    reach_peer(to.queue->gpu, from.queue->gpu);
    reach_peer(from.queue->gpu, to.queue->gpu);
    TRY(order(from.queue, to.queue, err));
    TRY(CUDA(cudaMemcpyPeerAsync(to.memory->words + to.offset, to.queue->gpu->index,
                                 from.memory->words + from.offset, from.queue->gpu->index,
                                 size * sizeof(float), to.queue->stream)));
    return order(to.queue, from.queue, err);
}
