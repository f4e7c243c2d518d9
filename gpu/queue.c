/* Queues, each a stream with a cuBLAS handle, and the transfers that take their turn in them. */
#include <stdlib.h>
#include <string.h>

#include "adanet/base/memory.h"
#include "gpu/gpu.h"

/* With a workspace of its own, a handle allocates nothing inside a graph, and its results do not
 * depend on what other streams are doing. */
enum { BLAS_WORKSPACE_BYTES = 4 << 20 };

static adanet_status start_blas(struct queue *queue, adanet_error *err)
{
    cublasHandle_t blas = NULL;
    runtime_lock();
    adanet_status status = CUBLAS(cublasCreate(&blas));
    runtime_unlock();
    TRY(status);
    queue->blas = blas;

    /* Setting the stream drops the workspace, so it comes first. */
    TRY(CUBLAS(cublasSetStream(blas, queue->stream)));
    TRY(room_reserve(queue->gpu, &queue->blas_workspace, BLAS_WORKSPACE_BYTES, err));
    TRY(CUBLAS(cublasSetWorkspace(blas, queue->blas_workspace.bytes, BLAS_WORKSPACE_BYTES)));
    cublasMath_t mode = queue->gpu->tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH;
    return CUBLAS(cublasSetMathMode(blas, mode));
}

static adanet_status start(struct queue *queue, adanet_error *err)
{
    TRY(gpu_select(queue->gpu, err));
    TRY(CUDA(cudaStreamCreateWithFlags(&queue->stream, cudaStreamNonBlocking)));
    TRY(CUDA(cudaEventCreateWithFlags(&queue->event, cudaEventDisableTiming)));
    return start_blas(queue, err);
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
    if (queue->blas) {
        runtime_lock();
        cublasDestroy(queue->blas);
        runtime_unlock();
    }
    room_free(&queue->blas_workspace);
    room_free(&queue->temporary);
    room_free(&queue->mirror);
    pinned_free(&queue->staging);
    if (queue->event)
        cudaEventDestroy(queue->event);
    if (queue->stream)
        cudaStreamDestroy(queue->stream);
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

adanet_status gpu_copy(struct place to, struct place from, size_t size, adanet_error *err)
{
    TRY(order(from.queue, to.queue, err));
    TRY(CUDA(cudaMemcpyPeerAsync(to.memory->words + to.offset, to.queue->gpu->index,
                                 from.memory->words + from.offset, from.queue->gpu->index,
                                 size * sizeof(float), to.queue->stream)));
    return order(to.queue, from.queue, err);
}
