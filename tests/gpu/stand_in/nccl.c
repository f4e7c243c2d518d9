/* All-reduces that one thread starts for all the devices. What would hang is refused. */
#include <nccl.h>

#include "tests/gpu/stand_in/machine.h"

struct ncclComm {
    long clique;
    int rank, size, device;
};

struct sum {
    long clique;
    int size, joined;
    unsigned devices;
    size_t count;
    const float *from[MOST_DEVICES];
    float *to[MOST_DEVICES];
    cudaStream_t streams[MOST_DEVICES];
};

static _Thread_local bool grouping;
static _Thread_local struct sum group;

const char *ncclGetErrorString(ncclResult_t result)
{
    return result == ncclUnhandledCudaError ? "the stand-in is out of memory"
                                            : "the stand-in refuses the call";
}

ncclResult_t ncclCommInitAll(ncclComm_t *out, int count, const int *devices)
{
    ENTER;
    unsigned seen = 0;
    for (int i = 0; i < count; i++)
        seen |= 1U << devices[i];
    if (__builtin_popcount(seen) != count)
        return ncclInvalidUsage;
    long clique = stand_in.allocations;
    for (int i = 0; i < count; i++) {
        out[i] = object_new(sizeof *out[i]);
        if (!out[i]) {
            while (i-- > 0)
                object_free(out[i]);
            return ncclUnhandledCudaError;
        }
        *out[i] = (struct ncclComm){clique, i, count, devices[i]};
    }
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t communicator)
{
    ENTER;
    object_free(communicator);
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t communicator)
{
    ENTER;
    stand_in.hung_devices &= ~(1U << communicator->device);
    object_free(communicator);
    return ncclSuccess;
}

/* It knows of the network's faults, and not of a device's. */
ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t *result)
{
    (void)communicator;
    *result = ncclSuccess;
    return ncclSuccess;
}

ncclResult_t ncclGroupStart(void)
{
    grouping = true;
    group = (struct sum){0};
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream)
{
    (void)type, (void)operation;
    ENTER;
    int device = communicator->device, rank = communicator->rank;
    if (stream_device(stream) != device || device_holding(from, count * sizeof(float)) != device ||
        device_holding(to, count * sizeof(float)) != device)
        return ncclInvalidArgument;
    if (!grouping || group.streams[rank] ||
        (group.joined > 0 && (group.clique != communicator->clique || group.count != count)))
        return ncclInvalidUsage;
    group.clique = communicator->clique;
    group.size = communicator->size;
    group.count = count;
    group.from[rank] = from;
    group.to[rank] = to;
    group.streams[rank] = stream;
    group.devices |= 1U << device;
    group.joined++;
    return ncclSuccess;
}

static void run_sum(const void *arguments)
{
    const struct sum *sum = arguments;
    stand_in.sums++;
    if (sum->devices & stand_in.faulted_devices)
        stand_in.hung_devices |= sum->devices & ~stand_in.faulted_devices;
    for (int rank = 0; rank < sum->size; rank++) {
        memory_expose(sum->from[rank]);
        memory_expose(sum->to[rank]);
    }
    for (size_t i = 0; i < sum->count; i++) {
        float total = 0;
        for (int rank = 0; rank < sum->size; rank++)
            total += sum->from[rank][i];
        for (int rank = 0; rank < sum->size; rank++)
            sum->to[rank][i] = total;
    }
}

/* The first stream waits for the others and adds, and then they wait for it. */
ncclResult_t ncclGroupEnd(void)
{
    ENTER;
    grouping = false;
    if (group.joined == 0 || group.joined != group.size)
        return group.joined == 0 ? ncclSuccess : ncclInvalidUsage;
    bool failed = false;
    for (int rank = 1; rank < group.size; rank++)
        failed |= stream_follow(group.streams[0], group.streams[rank]) != cudaSuccess;
    failed |= stream_add(group.streams[0], run_sum, &group, sizeof group) != cudaSuccess;
    for (int rank = 1; rank < group.size; rank++)
        failed |= stream_follow(group.streams[rank], group.streams[0]) != cudaSuccess;
    return failed ? ncclUnhandledCudaError : ncclSuccess;
}
