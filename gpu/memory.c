/* Memory on a device, and the copies that it holds of the host's. */
#include "adanet/base/memory.h"

#include <stdlib.h>

#include "gpu/gpu.h"

static double megabytes(size_t bytes)
{
    return (double)bytes / 1e6;
}

static void free_with(cudaError_t (*release)(void *), void *bytes)
{
    if (!bytes)
        return;
    runtime_lock();
    release(bytes);
    runtime_unlock();
}

/* ---- The pool ---- */

/* The pool holds at most this many pieces, and this share of the card's memory. */
enum { POOL_PIECES = 64, POOL_SHARE = 16 };

void pool_trim(struct gpu *gpu, size_t kept)
{
    pthread_mutex_lock(&gpu->pool_mutex);
    int count = 0;
    for (struct memory **link = &gpu->pool, *memory; (memory = *link);) {
        if (memory->capacity <= kept && count++ < POOL_PIECES) {
            kept -= memory->capacity;
            link = &memory->next;
            continue;
        }
        *link = memory->next;
        if (gpu_select(gpu, NULL) == ADANET_OK)
            free_with(cudaFree, memory->words);
        free(memory);
    }
    pthread_mutex_unlock(&gpu->pool_mutex);
}

/* The smallest piece that fits, unless most of it would be wasted. */
static struct memory *pool_take(struct gpu *gpu, size_t bytes)
{
    pthread_mutex_lock(&gpu->pool_mutex);
    struct memory **best = NULL;
    for (struct memory **link = &gpu->pool; *link; link = &(*link)->next) {
        size_t capacity = (*link)->capacity;
        if (capacity >= bytes && capacity / 2 <= bytes && (!best || capacity < (*best)->capacity))
            best = link;
    }
    struct memory *memory = best ? *best : NULL;
    if (memory)
        *best = memory->next;
    pthread_mutex_unlock(&gpu->pool_mutex);
    return memory;
}

static adanet_status try_malloc(size_t size, void **out, adanet_error *err)
{
    runtime_lock();
    adanet_status status = CUDA(cudaMalloc(out, size));
    runtime_unlock();
    return status;
}

static adanet_status device_malloc(struct gpu *gpu, size_t size, void **out, adanet_error *err)
{
    if (try_malloc(size, out, NULL) == ADANET_OK)
        return ADANET_OK;
    pool_trim(gpu, 0);
    adanet_status status = try_malloc(size, out, err);
    size_t available = 0, total = 0;
    if (status == ADANET_ERR_NOMEM && cudaMemGetInfo(&available, &total) == cudaSuccess)
        error_write(err,
                    "cuda:%d is out of memory: %.0f MB are needed, and %.0f of its %.0f are free",
                    gpu->index, MAX(1, megabytes(size)), megabytes(available), megabytes(total));
    return status;
}

/* ---- Rooms ---- */

adanet_status room_reserve(struct gpu *gpu, struct gpu_room *room, size_t size, adanet_error *err)
{
    if (size <= room->size)
        return ADANET_OK;
    room_free(room);
    void *bytes = NULL;
    TRY(device_malloc(gpu, size, &bytes, err));
    *room = (struct gpu_room){bytes, size};
    return ADANET_OK;
}

void room_free(struct gpu_room *room)
{
    free_with(cudaFree, room->bytes);
    *room = (struct gpu_room){0};
}

adanet_status pinned_reserve(struct gpu_room *room, size_t size, adanet_error *err)
{
    if (size <= room->size)
        return ADANET_OK;
    pinned_free(room);
    void *bytes = NULL;
    runtime_lock();
    adanet_status status = CUDA(cudaMallocHost(&bytes, size));
    runtime_unlock();
    if (status == ADANET_OK)
        *room = (struct gpu_room){bytes, size};
    return status == ADANET_ERR_NOMEM ? fail_memory(err) : status;
}

void pinned_free(struct gpu_room *room)
{
    free_with(cudaFreeHost, room->bytes);
    *room = (struct gpu_room){0};
}

/* ---- The back end's memory ---- */

static adanet_status memory_find(struct gpu *gpu, size_t bytes, struct memory **out,
                                 adanet_error *err)
{
    *out = pool_take(gpu, bytes);
    if (*out)
        return ADANET_OK;
    OWNED(free) struct memory *memory = NEW(struct memory, 1);
    void *words = NULL;
    if (!memory)
        return fail_memory(err);
    TRY(device_malloc(gpu, bytes, &words, err));
    *memory = (struct memory){words, .capacity = bytes};
    *out = TAKE(memory);
    return ADANET_OK;
}

/* Copies `source`, or gives zeros if that is NULL. Even a plain cudaMemcpy() or cudaMemset() may
 * return early, and the queues' streams would not wait for it. */
static adanet_status fill(const struct gpu *gpu, struct memory *memory, adanet_error *err)
{
    size_t bytes = memory->size * sizeof(float);
    if (memory->source)
        TRY(CUDA(cudaMemcpyAsync(memory->words, memory->source, bytes, cudaMemcpyHostToDevice,
                                 gpu->stream)));
    else
        TRY(CUDA(cudaMemsetAsync(memory->words, 0, bytes, gpu->stream)));
    return CUDA(cudaStreamSynchronize(gpu->stream));
}

static adanet_status memory_make(struct device *device, const void *source, size_t size,
                                 struct memory **out, adanet_error *err)
{
    struct gpu *gpu = (struct gpu *)device;
    struct memory *memory = *out = NULL;
    if (size > SIZE_MAX / sizeof(float))
        return fail_memory(err);
    TRY(gpu_select(gpu, err));
    TRY(memory_find(gpu, MAX(size, 1) * sizeof(float), &memory, err));
    *memory = (struct memory){memory->words, memory->capacity, source, .size = size};
    adanet_status status = fill(gpu, memory, err);
    if (status == ADANET_OK)
        *out = memory;
    else
        gpu_release(device, memory);
    return status;
}

adanet_status gpu_allocate(struct device *device, size_t size, struct memory **out,
                           adanet_error *err)
{
    return memory_make(device, NULL, size, out, err);
}

void gpu_release(struct device *device, struct memory *memory)
{
    if (!memory)
        return;
    struct gpu *gpu = (struct gpu *)device;
    pthread_mutex_lock(&gpu->pool_mutex);
    memory->next = gpu->pool;
    gpu->pool = memory;
    pthread_mutex_unlock(&gpu->pool_mutex);
    pool_trim(gpu, gpu->card.bytes / POOL_SHARE);
}

/* The link in the list that leads to the copy, or else the one at its end. */
static struct memory **find_shared(struct gpu *gpu, const void *source, size_t size)
{
    struct memory **link = &gpu->shared;
    while (*link && ((*link)->source != source || (*link)->size != size))
        link = &(*link)->next;
    return link;
}

/* Shared words do not change, so all who share the same ones can hold one copy. */
adanet_status gpu_share(struct device *device, const void *words, size_t size, struct memory **out,
                        adanet_error *err)
{
    struct gpu *gpu = (struct gpu *)device;
    pthread_mutex_lock(&gpu->mutex);
    struct memory **link = find_shared(gpu, words, size);
    adanet_status status = *link ? ADANET_OK : memory_make(device, words, size, link, err);
    *out = *link;
    if (*link)
        (*link)->holders++;
    pthread_mutex_unlock(&gpu->mutex);
    return status;
}

void gpu_unshare(struct device *device, struct memory *memory)
{
    if (!memory)
        return;
    struct gpu *gpu = (struct gpu *)device;
    pthread_mutex_lock(&gpu->mutex);
    bool last = --memory->holders == 0;
    if (last)
        *find_shared(gpu, memory->source, memory->size) = memory->next;
    pthread_mutex_unlock(&gpu->mutex);
    if (last)
        gpu_release(device, memory);
}
