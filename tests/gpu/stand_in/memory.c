/* Device memory is pages that allow no access except while queued work runs. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/gpu/stand_in/machine.h"

struct allocation {
    struct allocation *next;
    int device;
    char *pages, *bytes;
    size_t span, size; /* the first leaves out the guard page */
    bool exposed;
};

static struct allocation *allocations;
static size_t bytes_used[MOST_DEVICES];
static bool reaches[MOST_DEVICES][MOST_DEVICES];

/* These spare a walk through the list where it would change nothing. */
static int exposed_device = -1;
static bool any_exposed;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static struct allocation **find(const void *bytes)
{
    struct allocation **link = &allocations;
    while (*link && (uintptr_t)bytes - (uintptr_t)(*link)->bytes > (*link)->size)
        link = &(*link)->next;
    return link;
}

int device_holding(const void *bytes, size_t size)
{
    const struct allocation *found = *find(bytes);
    return found && size <= found->size - (size_t)((const char *)bytes - found->bytes)
               ? found->device
               : -1;
}

static void set_exposed(struct allocation *allocation, bool exposed)
{
    if (allocation->exposed == exposed)
        return;
    if (mprotect(allocation->pages, allocation->span, exposed ? PROT_READ | PROT_WRITE : PROT_NONE))
        abort();
    allocation->exposed = exposed;
    any_exposed |= exposed;
    exposed_device = -1;
}

void memory_expose(const void *bytes)
{
    struct allocation *found = *find(bytes);
    if (found)
        set_exposed(found, true);
}

void memory_expose_device(int device)
{
    for (struct allocation *each = allocations; each && exposed_device != device; each = each->next)
        set_exposed(each, each->device == device);
    exposed_device = device;
}

/* Hiding takes a system call for each allocation. A mistake of the host's would be made again and
 * again, so in a long run it is enough to set the trap now and then. */
void memory_hide(void)
{
    enum { ALWAYS_FOR = 200, THEN_EVERY = 499 };
    static long chances;
    if (!any_exposed || (++chances > ALWAYS_FOR && chances % THEN_EVERY != 0))
        return;
    for (struct allocation *each = allocations; each; each = each->next)
        set_exposed(each, false);
    any_exposed = false;
}

/* ---- Allocation ---- */

cudaError_t cudaMalloc(void **out, size_t size)
{
    enum { ALIGNMENT = 16, MOST_POISONED = 1 << 20 };
    ENTER;
    if (anything_is_capturing())
        return cudaErrorStreamCaptureUnsupported;
    bool fits = size <= device_bytes() - bytes_used[current_device];
    struct allocation *made = fits ? object_new(sizeof *made) : NULL;
    if (!made)
        return cudaErrorMemoryAllocation;
    size_t span = round_up(size, page_size());
    char *pages = mmap(NULL, span + page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        object_free(made);
        return cudaErrorMemoryAllocation;
    }
    *out = pages + span - round_up(size, ALIGNMENT);
    *made = (struct allocation){allocations, current_device, pages, *out, span, size, false};
    allocations = made;
    bytes_used[current_device] += size;
    set_exposed(made, true);
    memset(*out, 0xff, MIN(size, MOST_POISONED));
    return cudaSuccess;
}

cudaError_t cudaFree(void *bytes)
{
    ENTER;
    struct allocation *found = *find(bytes);
    if (!found || found->bytes != bytes)
        return cudaErrorInvalidValue;
    if (anything_is_capturing())
        return cudaErrorStreamCaptureUnsupported;
    device_drain(found->device);
    *find(bytes) = found->next;
    bytes_used[found->device] -= found->size;
    munmap(found->pages, found->span + page_size());
    object_free(found);
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **out, size_t size)
{
    ENTER;
    if (anything_is_capturing())
        return cudaErrorStreamCaptureUnsupported;
    void *bytes = object_new(size);
    if (!bytes)
        return cudaErrorMemoryAllocation;
    *out = memset(bytes, 0xff, size);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *bytes)
{
    ENTER;
    if (anything_is_capturing())
        return cudaErrorStreamCaptureUnsupported;
    object_free(bytes);
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
    ENTER;
    *total = device_bytes();
    *available = *total - bytes_used[current_device];
    return cudaSuccess;
}

/* ---- Copies ---- */

struct copy {
    void *to;
    const void *from; /* NULL fills with `value` */
    size_t size;
    int value;
};

static void run_copy(const void *arguments)
{
    const struct copy *copy = arguments;
    memory_expose(copy->to);
    memory_expose(copy->from);
    if (copy->from)
        memcpy(copy->to, copy->from, copy->size);
    else
        memset(copy->to, copy->value, copy->size);
}

/* A device of -1 is the host. */
static cudaError_t add_copy(struct copy copy, int to_device, int from_device, cudaStream_t stream)
{
    if (device_holding(copy.to, copy.size) != to_device ||
        device_holding(copy.from, copy.size) != from_device)
        return cudaErrorInvalidValue;
    stand_in.copies++;
    return stream_add(stream, run_copy, &copy, sizeof copy);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream)
{
    ENTER;
    return add_copy((struct copy){to, NULL, size, value}, stream_device(stream), -1, stream);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    ENTER;
    struct copy copy = {to, from, size, 0};
    if (kind == cudaMemcpyDeviceToHost)
        return add_copy(copy, -1, stream_device(stream), stream);
    stand_in.bytes_uploaded += (long)size;
    return add_copy(copy, stream_device(stream), -1, stream);
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer)
{
    *can = device != peer;
    return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    (void)flags;
    ENTER;
    bool was_enabled = reaches[current_device][peer];
    reaches[current_device][peer] = true;
    return was_enabled ? cudaErrorPeerAccessAlreadyEnabled : cudaSuccess;
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                size_t size, cudaStream_t stream)
{
    ENTER;
    stand_in.peer_copies += to_device != from_device;
    stand_in.direct_copies += reaches[to_device][from_device];
    return add_copy((struct copy){to, from, size, 0}, to_device, from_device, stream);
}
