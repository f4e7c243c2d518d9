/* Sums over several GPUs, by NCCL. It comes apart from the CUDA Toolkit and is large, so it is
 * loaded only for a team, and the build needs nothing of it. */
#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>

#include "adanet/base/memory.h"
#include "gpu/gpu.h"

#ifndef NCCL_LIBRARY
#define NCCL_LIBRARY "libnccl.so.2"
#endif

/* What we use of NCCL 2's interface. Its functions give 0 for success. */
struct ncclComm;
enum { NCCL_SUM = 0, NCCL_FLOAT = 7 };

struct team {
    const char *(*ncclGetErrorString)(int code);
    int (*ncclCommInitAll)(struct ncclComm **out, int count, const int *devices);
    int (*ncclCommGetAsyncError)(struct ncclComm *communicator, int *code);
    int (*ncclCommDestroy)(struct ncclComm *communicator);
    int (*ncclCommAbort)(struct ncclComm *communicator);
    int (*ncclGroupStart)(void);
    int (*ncclGroupEnd)(void);
    int (*ncclAllReduce)(const void *from, void *to, size_t count, int type, int operation,
                         struct ncclComm *communicator, cudaStream_t stream);

    int count;
    bool is_broken; /* and so without communicators; under the runtime's lock */
    struct ncclComm *communicators[];
};

#define NCCL(call) nccl_status(team, team->call, #call, err)
#define FIND(name) (team->name = (__typeof__(team->name))dlsym(library, #name))

static adanet_status nccl_status(const struct team *team, int code, const char *call,
                                 adanet_error *err)
{
    return code == 0 ? ADANET_OK : fail_call(err, call, team->ncclGetErrorString(code));
}

/* ---- Teams ---- */

static adanet_status load_nccl(struct team *team, adanet_error *err)
{
    void *library = dlopen(NCCL_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    bool found = library && FIND(ncclGetErrorString) && FIND(ncclCommInitAll) &&
                 FIND(ncclCommGetAsyncError) && FIND(ncclCommDestroy) && FIND(ncclCommAbort) &&
                 FIND(ncclGroupStart) && FIND(ncclGroupEnd) && FIND(ncclAllReduce);
    adanet_status status =
        found ? ADANET_OK
              : fail(err, ADANET_ERR_USAGE,
                     "summing over GPUs needs NCCL; install it, or add its directory to "
                     "LD_LIBRARY_PATH (%s)",
                     dlerror());
    if (library)
        dlclose(library);
    return status;
}

static adanet_status join(struct team *team, struct device *const *devices, int *indices,
                          adanet_error *err)
{
    for (int i = 0; i < team->count; i++) {
        indices[i] = ((const struct gpu *)devices[i])->index;
        for (int k = 0; k < i; k++)
            if (indices[k] == indices[i])
                return fail(err, ADANET_ERR_USAGE, "cuda:%d cannot be in a sum twice", indices[i]);
    }
    runtime_lock();
    adanet_status status = NCCL(ncclCommInitAll(team->communicators, team->count, indices));
    runtime_unlock();
    return status;
}

adanet_status gpu_team_new(struct device *const *devices, int count, struct team **out,
                           adanet_error *err)
{
    *out = NULL;
    OWNED(free) struct team *team = memory_new(1, sizeof *team + count * sizeof(void *));
    OWNED(free) int *indices = NEW(int, count);
    if (!team || !indices)
        return fail_memory(err);
    team->count = count;
    TRY(load_nccl(team, err));
    TRY(join(team, devices, indices, err));
    *out = TAKE(team);
    return ADANET_OK;
}

void gpu_team_free(struct team *team)
{
    runtime_lock();
    for (int i = 0; team && !team->is_broken && i < team->count; i++)
        team->ncclCommDestroy(team->communicators[i]);
    runtime_unlock();
    free(team);
}

/* ---- Sums ---- */

/* Outside a group, the first device's call would wait for the others' for ever. */
static adanet_status start_sum(const struct team *team, const struct place *places, size_t size,
                               adanet_error *err)
{
    TRY(NCCL(ncclGroupStart()));
    adanet_status status = ADANET_OK;
    for (int i = 0; status == ADANET_OK && i < team->count; i++) {
        float *words = places[i].memory->words + places[i].offset;
        status = NCCL(ncclAllReduce(words, words, size, NCCL_FLOAT, NCCL_SUM,
                                    team->communicators[i], places[i].queue->stream));
    }
    int ended = team->ncclGroupEnd();
    return status == ADANET_OK ? nccl_status(team, ended, "ncclGroupEnd", err) : status;
}

/* Asks every device, as one that has faulted leaves the others waiting for it. */
static adanet_status poll_sum(const struct team *team, const struct place *places, bool *is_done,
                              adanet_error *err)
{
    *is_done = true;
    for (int i = 0; i < team->count; i++) {
        int code = 0;
        TRY(NCCL(ncclCommGetAsyncError(team->communicators[i], &code)));
        TRY(nccl_status(team, code, "ncclAllReduce", err));
        TRY(gpu_select(places[i].queue->gpu, err));
        cudaError_t state = cudaStreamQuery(places[i].queue->stream);
        if (state == cudaErrorNotReady)
            *is_done = false;
        else
            TRY(cuda_status(state, "ncclAllReduce", err));
    }
    return ADANET_OK;
}

/* Frees the devices that wait in a sum. */
static void break_up(struct team *team)
{
    for (int i = 0; !team->is_broken && i < team->count; i++)
        team->ncclCommAbort(team->communicators[i]);
    team->is_broken = true;
}

adanet_status gpu_all_reduce(struct team *team, const struct place *places, size_t size,
                             adanet_error *err)
{
    adanet_status status = ADANET_OK;
    for (bool has_started = false, is_done = false; status == ADANET_OK && !is_done;
         has_started = true) {
        runtime_lock();
        status = team->is_broken ? fail_call(err, "ncclAllReduce", "an earlier sum failed")
                 : has_started   ? poll_sum(team, places, &is_done, err)
                                 : start_sum(team, places, size, err);
        if (status != ADANET_OK)
            break_up(team);
        runtime_unlock();
        sched_yield();
    }
    return status;
}
