/* The devices, and the count of what lives on them. */
#include "tests/gpu/stand_in/machine.h"

#include <pthread.h>
#include <stdlib.h>

struct stand_in stand_in;
_Thread_local int current_device;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

bool machine_enter(void)
{
    pthread_mutex_lock(&mutex);
    return true;
}

void machine_leave(const bool *entered)
{
    (void)entered;
    memory_hide();
    pthread_mutex_unlock(&mutex);
}

void *object_new(size_t size)
{
    long since = ++stand_in.allocations - stand_in.failing_allocation;
    bool fails = stand_in.failing_allocation > 0 && since >= 0 && since <= stand_in.failing_count;
    void *object = fails ? NULL : calloc(1, size);
    stand_in.alive += object != NULL;
    return object;
}

void object_free(void *object)
{
    stand_in.alive--;
    free(object);
}

static int setting(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static bool device_exists(int device)
{
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess && device >= 0 && device < count;
}

size_t device_bytes(void)
{
    return (size_t)setting("STAND_IN_MEGABYTES", 1000) * 1000000;
}

bool device_is_faulty(int device)
{
    return device == setting("STAND_IN_FAULTY", -1);
}

const char *stand_in_nccl_library(void)
{
    return setting("STAND_IN_NCCL", 1) ? "libadanet-cuda.so" : "libstand-in-without-nccl.so";
}

cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
    switch (error) {
    case cudaErrorInvalidConfiguration:
        return "the stand-in refuses that grid";
    case cudaErrorInvalidResourceHandle:
        return "the stand-in found another device current";
    case cudaErrorLaunchFailure:
        return "the stand-in's device has faulted";
    case cudaErrorStreamCaptureUnsupported:
        return "the stand-in refuses that during a capture";
    default:
        return "the stand-in refuses an argument";
    }
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = setting("STAND_IN_DRIVER", CUDART_VERSION);
    return cudaSuccess;
}

/* Like CUDA's, it leaves the count unwritten when it fails. */
cudaError_t cudaGetDeviceCount(int *count)
{
    int driver = 0, devices = setting("STAND_IN_DEVICES", 3);
    cudaDriverGetVersion(&driver);
    if (driver < CUDART_VERSION)
        return cudaErrorInsufficientDriver;
    if (devices < 1)
        return cudaErrorNoDevice;
    *count = MIN(devices, MOST_DEVICES);
    return cudaSuccess;
}

/* With one multiprocessor, threads take several items each even in small tests. */
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    int capability = setting("STAND_IN_CAPABILITY", 75);
    *properties = (struct cudaDeviceProp){"test stand-in, not a GPU", device_bytes(),
                                          capability / 10, capability % 10, 1};
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    (void)attribute;
    *value = setting("STAND_IN_CAPABILITY", 75) / 10;
    return device_exists(device) ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaSetDevice(int device)
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    current_device = device;
    return cudaSuccess;
}
