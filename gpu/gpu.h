/* The CUDA back end's devices, memory and queues, and the functions of its table. */
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <pthread.h>

#include "adanet/compute/gpu_module.h"
#include "gpu/schedule.h"

struct gpu {
    struct device device;
    int index;
    bool tf32;
    struct gpu_card card;
    char isa[sizeof(struct gpu_card)];
    size_t blas_workspace_size;
    cudaStream_t stream; /* fills new memory */
    uint64_t peers; /* a bit for each GPU that it has tried to reach; under the runtime's lock */

    pthread_mutex_t mutex; /* guards the two lists */
    struct memory *shared;
    struct queue *idle; /* kept, as a cuBLAS handle takes milliseconds to make */

    /* Released memory, the latest first. It is kept, as freeing waits for the whole device. */
    pthread_mutex_t pool_mutex;
    struct memory *pool;
};

struct memory {
    float *words;
    size_t capacity; /* in bytes */
    /* Only for shared memory: what it is a copy of, and how many hold it. */
    const void *source;
    size_t size, holders;
    struct memory *next;
};

/* Memory that grows on demand, and then loses its contents. */
struct gpu_room {
    char *bytes;
    size_t size;
};

/* Results on their way from the staging room to the caller. */
struct delivery {
    void *to;
    size_t offset, size;
};

/* A kind of step that a queue has run. */
struct known_step {
    uint64_t key, last_used, uses;
    cudaGraphExec_t graph; /* NULL until it comes a second time */
};

/* Scoring takes two or three kinds for each fold, which must not push out that of training. */
enum { KNOWN_STEPS = 64 };

/* With a workspace of its own, a handle allocates nothing inside a graph, and its results do not
 * depend on what other streams are doing. */
struct blas {
    cublasHandle_t handle;
    struct gpu_room workspace;
    cudaStream_t stream; /* the one that it is ready for, or NULL */
};

struct queue {
    struct gpu *gpu;
    struct queue *next;
    cudaStream_t stream;
    cudaEvent_t event;
    struct blas blas; /* made or taken over for its first job */
    struct schedule schedule;
    struct gpu_room temporary;

    /* A job's inputs and results, laid out alike in pinned memory and on the device. */
    struct gpu_room staging, mirror;
    bool staging_busy;
    struct delivery *deliveries;
    size_t delivery_count, delivery_capacity;

    struct known_step known[KNOWN_STEPS];
    uint64_t step_count;
};

/* ---- runtime.c ---- */

/* These turn a call's result into a status, and need `err` in scope. */
#define CUDA(call) cuda_status((call), #call, err)
#define CUBLAS(call) cublas_status((call), #call, err)
adanet_status cuda_status(cudaError_t code, const char *call, adanet_error *err);
adanet_status cublas_status(cublasStatus_t code, const char *call, adanet_error *err);
adanet_status fail_call(adanet_error *err, const char *call, const char *cause);

/* Makes it this thread's current device. */
adanet_status gpu_select(const struct gpu *gpu, adanet_error *err);

/* Some calls, such as freeing memory, wait for the whole device. One of those would spoil another
 * thread's graph capture, or deadlock with its half-launched NCCL group, so all three take turns.
 */
void runtime_lock(void);
void runtime_unlock(void);

/* ---- memory.c ---- */

/* On the current device. */
adanet_status room_reserve(struct gpu *gpu, struct gpu_room *room, size_t size, adanet_error *err);
void room_free(struct gpu_room *room);
adanet_status pinned_reserve(struct gpu_room *room, size_t size, adanet_error *err);
void pinned_free(struct gpu_room *room);

/* Frees the pool, but for the latest memory that fits in `kept` bytes. */
void pool_trim(struct gpu *gpu, size_t kept);

adanet_status gpu_allocate(struct device *device, size_t size, struct memory **out,
                           adanet_error *err);
void gpu_release(struct device *device, struct memory *memory);
adanet_status gpu_share(struct device *device, const void *words, size_t size, struct memory **out,
                        adanet_error *err);
void gpu_unshare(struct device *device, struct memory *memory);

/* ---- queue.c ---- */

adanet_status gpu_queue_new(struct device *device, struct queue **out, adanet_error *err);
void gpu_queue_free(struct queue *queue);
void queue_destroy(struct queue *queue);

/* On the current device. */
adanet_status queue_start_blas(struct queue *queue, adanet_error *err);

/* Lets the queue's work run out, and drops its results. */
void queue_abandon(struct queue *queue);

adanet_status gpu_wait(struct queue *queue, adanet_error *err);
adanet_status gpu_upload(struct queue *queue, struct memory *to, size_t offset, const void *words,
                         size_t size, adanet_error *err);
adanet_status gpu_download(struct queue *queue, const struct memory *from, size_t offset,
                           void *words, size_t size, adanet_error *err);
adanet_status gpu_copy(struct place to, struct place from, size_t size, adanet_error *err);

/* ---- job.c ---- */

adanet_status gpu_submit(struct queue *queue, const struct job *job, adanet_error *err);

/* ---- team.c ---- */

adanet_status gpu_team_new(struct device *const *devices, int count, struct team **out,
                           adanet_error *err);
void gpu_team_free(struct team *team);
adanet_status gpu_all_reduce(struct team *team, const struct place *places, size_t size,
                             adanet_error *err);
