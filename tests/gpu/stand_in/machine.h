/* What the stand-in's parts share. One mutex guards it all: the functions here need it held. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "adanet/base/memory.h"
#include "tests/gpu/stand_in/stand_in.h"

enum { MOST_DEVICES = 8 };

/* Holds the mutex to the end of the block, and then hides device memory again. */
#define ENTER __attribute__((cleanup(machine_leave), unused)) bool entered_ = machine_enter()
bool machine_enter(void);
void machine_leave(const bool *entered);

extern _Thread_local int current_device;
size_t device_bytes(void);
bool device_is_faulty(int device);

/* Counts an allocation. NULL if it is the one to fail. */
void *object_new(size_t size);
void object_free(void *object);

/* ---- Memory ---- */

/* The device that holds all those bytes in one allocation, or -1. */
int device_holding(const void *bytes, size_t size);

/* Lets work reach one allocation, or those of one device and no other, or none. */
void memory_expose(const void *bytes);
void memory_expose_device(int device);
void memory_hide(void);

/* ---- Streams ---- */

int stream_device(cudaStream_t stream);
bool stream_is_capturing(cudaStream_t stream);
bool anything_is_capturing(void);

/* Queues `run`, or adds it to the graph being captured, with a copy of its arguments. */
cudaError_t stream_add(cudaStream_t stream, void (*run)(const void *arguments),
                       const void *arguments, size_t size);

/* Holds the stream's later work until `other` has done what it now has. */
cudaError_t stream_follow(cudaStream_t stream, cudaStream_t other);

void device_drain(int device);
