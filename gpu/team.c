/* Sums over several GPUs, by NCCL. It comes apart from the CUDA Toolkit, so a build may lack it. */
#include <stdlib.h>

#include "adanet/base/memory.h"
#include "gpu/gpu.h"

#ifdef HAVE_NCCL
#include <nccl.h>

#define NCCL(call) nccl_status((call), #call, err)

struct team {
    int count;
    ncclComm_t communicators[];
};

static adanet_status nccl_status(ncclResult_t code, const char *call, adanet_error *err)
{
    return code == ncclSuccess ? ADANET_OK : fail_call(err, call, ncclGetErrorString(code));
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
    OWNED(free) struct team *team = memory_new(1, sizeof *team + count * sizeof(ncclComm_t));
    OWNED(free) int *indices = NEW(int, count);
    if (!team || !indices)
        return fail_memory(err);
    team->count = count;
    TRY(join(team, devices, indices, err));
    *out = TAKE(team);
    return ADANET_OK;
}

void gpu_team_free(struct team *team)
{
    if (!team)
        return;
    runtime_lock();
    for (int i = 0; i < team->count; i++)
        ncclCommDestroy(team->communicators[i]);
    runtime_unlock();
    free(team);
}

/* Outside a group, the first device's call would wait for the others' for ever. */
static adanet_status reduce(const struct team *team, const struct place *places, size_t size,
                            adanet_error *err)
{
    TRY(NCCL(ncclGroupStart()));
    adanet_status status = ADANET_OK;
    for (int i = 0; status == ADANET_OK && i < team->count; i++) {
        float *words = places[i].memory->words + places[i].offset;
        status = NCCL(ncclAllReduce(words, words, size, ncclFloat, ncclSum, team->communicators[i],
                                    places[i].queue->stream));
    }
    ncclResult_t ended = ncclGroupEnd();
    return status == ADANET_OK ? nccl_status(ended, "ncclGroupEnd", err) : status;
}

adanet_status gpu_all_reduce(struct team *team, const struct place *places, size_t size,
                             adanet_error *err)
{
    runtime_lock();
    adanet_status status = reduce(team, places, size, err);
    runtime_unlock();
    return status;
}

#else

static adanet_status fail_without_nccl(adanet_error *err)
{
    return fail(err, ADANET_ERR_USAGE,
                "summing over GPUs needs NCCL; install it, and build adanet again");
}

adanet_status gpu_team_new(struct device *const *devices, int count, struct team **out,
                           adanet_error *err)
{
    (void)devices, (void)count;
    *out = NULL;
    return fail_without_nccl(err);
}

void gpu_team_free(struct team *team)
{
    (void)team;
}

adanet_status gpu_all_reduce(struct team *team, const struct place *places, size_t size,
                             adanet_error *err)
{
    (void)team, (void)places, (void)size;
    return fail_without_nccl(err);
}

#endif
