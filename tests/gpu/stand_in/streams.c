/* Streams, events and graphs: lists of work that runs as late as it can. */
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/stand_in/machine.h"

struct work {
    struct work *next;
    long number; /* in the order of queuing, over all streams */
    void (*run)(const void *arguments);
    size_t size;
    alignas(max_align_t) char arguments[];
};

struct work_list {
    struct work *first, *last;
};

struct CUgraph_st {
    struct work_list work;
    int device;
};

struct CUgraphExec_st {
    struct CUgraph_st graph;
};

struct CUstream_st {
    struct CUstream_st *next;
    long number;
    int device;
    struct work_list work;
    cudaGraph_t capture;
};

/* A stream's work up to some number. It names the stream by number, as it may outlive it. */
struct mark {
    long stream, work;
};

struct CUevent_st {
    int device;
    struct mark mark;
};

static cudaStream_t streams;
static long last_number;
static int capture_count;

/* ---- Work ---- */

static cudaError_t list_add(struct work_list *list, void (*run)(const void *arguments),
                            const void *arguments, size_t size)
{
    struct work *work = malloc(sizeof *work + size);
    if (!work)
        return cudaErrorMemoryAllocation;
    *work = (struct work){NULL, ++last_number, run, size};
    memcpy(work->arguments, arguments, size);
    *(list->first ? &list->last->next : &list->first) = work;
    list->last = work;
    return cudaSuccess;
}

static cudaError_t list_add_all(struct work_list *list, const struct work_list *more)
{
    cudaError_t error = cudaSuccess;
    for (const struct work *work = more->first; work && !error; work = work->next)
        error = list_add(list, work->run, work->arguments, work->size);
    return error;
}

static struct work *list_take(struct work_list *list)
{
    struct work *work = list->first;
    list->first = work->next;
    return work;
}

static struct mark mark_of(cudaStream_t stream)
{
    return (struct mark){stream->number, last_number};
}

static void run_to(struct mark mark)
{
    cudaStream_t stream = streams;
    while (stream && stream->number != mark.stream)
        stream = stream->next;
    while (stream && stream->work.first && stream->work.first->number <= mark.work) {
        struct work *work = list_take(&stream->work);
        work->run(work->arguments);
        free(work);
    }
}

static void run_wait(const void *mark)
{
    run_to(*(const struct mark *)mark);
}

/* ---- Streams ---- */

int stream_device(cudaStream_t stream)
{
    return stream->device;
}

bool stream_is_capturing(cudaStream_t stream)
{
    return stream->capture != NULL;
}

bool anything_is_capturing(void)
{
    return capture_count > 0;
}

cudaError_t stream_add(cudaStream_t stream, void (*run)(const void *arguments),
                       const void *arguments, size_t size)
{
    return list_add(stream->capture ? &stream->capture->work : &stream->work, run, arguments, size);
}

cudaError_t stream_follow(cudaStream_t stream, cudaStream_t other)
{
    struct mark mark = mark_of(other);
    return stream_add(stream, run_wait, &mark, sizeof mark);
}

void device_drain(int device)
{
    for (cudaStream_t stream = streams; stream; stream = stream->next)
        if (stream->device == device)
            run_to(mark_of(stream));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *out, unsigned flags)
{
    ENTER;
    if (flags != cudaStreamNonBlocking)
        return cudaErrorInvalidValue;
    cudaStream_t stream = object_new(sizeof *stream);
    if (!stream)
        return cudaErrorMemoryAllocation;
    *stream = (struct CUstream_st){streams, ++last_number, .device = current_device};
    *out = streams = stream;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    ENTER;
    run_to(mark_of(stream));
    cudaStream_t *link = &streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    object_free(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    ENTER;
    if (stream->capture)
        return cudaErrorStreamCaptureUnsupported;
    stand_in.synchronizations++;
    run_to(mark_of(stream));
    if (stand_in.hung_devices & 1U << stream->device)
        return cudaErrorNotReady;
    return stand_in.faulted_devices & 1U << stream->device ? cudaErrorLaunchFailure : cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    cudaError_t state = cudaStreamQuery(stream);
    if (state == cudaErrorNotReady) {
        fputs("the stand-in would wait for ever\n", stderr);
        abort();
    }
    return state;
}

/* ---- Events ---- */

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *out, unsigned flags)
{
    (void)flags;
    ENTER;
    cudaEvent_t event = object_new(sizeof *event);
    if (!event)
        return cudaErrorMemoryAllocation;
    event->device = current_device;
    *out = event;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    ENTER;
    object_free(event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    ENTER;
    if (event->device != stream->device)
        return cudaErrorInvalidResourceHandle;
    event->mark = mark_of(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    (void)flags;
    ENTER;
    return stream_add(stream, run_wait, &event->mark, sizeof event->mark);
}

/* ---- Graphs ---- */

static void graph_free(cudaGraph_t graph)
{
    while (graph->work.first)
        free(list_take(&graph->work));
    object_free(graph);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    (void)mode;
    ENTER;
    if (stream->capture)
        return cudaErrorStreamCaptureUnsupported;
    stream->capture = object_new(sizeof *stream->capture);
    if (!stream->capture)
        return cudaErrorMemoryAllocation;
    stream->capture->device = stream->device;
    stand_in.graph_objects++;
    capture_count++;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *out)
{
    ENTER;
    if (!stream->capture)
        return cudaErrorInvalidValue;
    *out = stream->capture;
    stream->capture = NULL;
    capture_count--;
    if (stand_in.spoiled_captures == 0)
        return cudaSuccess;
    stand_in.spoiled_captures--;
    graph_free(TAKE(*out));
    return cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    ENTER;
    graph_free(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *out, cudaGraph_t graph, unsigned long long flags)
{
    (void)flags;
    ENTER;
    cudaGraphExec_t executable = object_new(sizeof *executable);
    if (!executable)
        return cudaErrorMemoryAllocation;
    executable->graph.device = graph->device;
    stand_in.graph_objects++;
    long length = 0;
    for (const struct work *work = graph->work.first; work; work = work->next)
        length++;
    stand_in.longest_graph = MAX(stand_in.longest_graph, length);
    cudaError_t error = list_add_all(&executable->graph.work, &graph->work);
    if (error)
        graph_free(&executable->graph);
    else
        *out = executable;
    return error;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable)
{
    return cudaGraphDestroy(&executable->graph);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    ENTER;
    if (stream->device != current_device || executable->graph.device != current_device)
        return cudaErrorInvalidResourceHandle;
    stand_in.graph_launches++;
    long busy = 1;
    for (cudaStream_t other = streams; other; other = other->next)
        busy += other != stream && other->work.first;
    stand_in.most_busy = MAX(stand_in.most_busy, busy);
    stand_in.faulted_devices |= (unsigned)device_is_faulty(stream->device) << stream->device;
    return list_add_all(&stream->work, &executable->graph.work);
}
