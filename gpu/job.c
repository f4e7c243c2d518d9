/* A job goes to the device in one copy, runs there step after step, and comes back in another. */
#include <string.h>

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "gpu/launch.h"

/* ---- Staging ---- */

/* Deals out the staging room in three runs: what goes up, what goes both ways, and what comes down.
 * Without a room it only measures them. */
enum run { RUN_UP, RUN_BOTH, RUN_DOWN, RUN_COUNT };

struct stage {
    const struct schedule *schedule;
    struct queue *queue; /* NULL while measuring */
    size_t next[RUN_COUNT];
};

/* Gives the address on the device of `size` bytes. They start as a copy of `from`, if that is
 * given, and end up at `to`, if that is. */
static void *stage_put(struct stage *stage, enum run run, const void *from, void *to, size_t size)
{
    /* Results are floats, packed so that no unwritten byte is copied down. */
    size_t unit = run == RUN_UP ? sizeof(void *) : sizeof(float);
    size_t offset = stage->next[run];
    stage->next[run] += (size + unit - 1) / unit * unit;
    struct queue *queue = stage->queue;
    if (!queue)
        return NULL;
    if (from)
        memcpy(queue->staging.bytes + offset, from, size);
    if (to)
        queue->deliveries[queue->delivery_count++] = (struct delivery){to, offset, size};
    return queue->mirror.bytes + offset;
}

/* The readouts lie one after another, each with its own values on the device. */
static const struct readout *stage_readouts(struct stage *stage, const struct lane *lane,
                                            size_t rows)
{
    size_t offset = stage->next[RUN_UP];
    const struct readout *staged =
        stage_put(stage, RUN_UP, lane->readouts, NULL, lane->readout_count * sizeof *staged);
    for (int r = 0; r < lane->readout_count; r++) {
        const struct readout *readout = &lane->readouts[r];
        float *values = stage_put(stage, RUN_DOWN, NULL, readout->values,
                                  rows * readout->columns * sizeof(float));
        if (stage->queue)
            ((struct readout *)(stage->queue->staging.bytes + offset))[r].values = values;
    }
    return staged;
}

static struct cursor stage_lane(struct stage *stage, const struct job *job, int index)
{
    const struct lane *lane = &job->lanes[index];
    size_t step_count = (size_t)job->step_count, rows = 0;
    for (size_t s = 0; s < step_count; s++)
        rows += (size_t)lane->steps[s].row_count;
    float *spaces[MAX_REGIONS];
    for (int s = 0; s < job->region_count; s++)
        spaces[s] = space_start(job, s, index);

    struct cursor cursor = {.readout_count = lane->readout_count};
    struct op_call *call = &cursor.call;
    *call = (struct op_call){
        .capacity = job->capacity,
        .row_count = lane->steps[0].row_count,
        .first_row = lane->first_row,
        .share = lane->share,
        .key = lane->key,
        .part_count = 1,
    };
    call->spaces = stage_put(stage, RUN_UP, spaces, NULL, job->region_count * sizeof *spaces);
    call->step = stage_put(stage, RUN_UP, lane->steps, NULL, step_count * sizeof *lane->steps);
    /* The last step, too, moves the cursor on, and reads a row count that nothing uses. */
    stage_put(stage, RUN_UP, NULL, NULL, sizeof *lane->steps);
    if (lane->rows)
        call->rows = stage_put(stage, RUN_UP, lane->rows, NULL, rows * sizeof *lane->rows);
    call->loss = stage_put(stage, RUN_BOTH, NULL, lane->losses, step_count * sizeof(float));
    if (stage->schedule->has_loss)
        cursor.row_losses = stage_put(stage, RUN_BOTH, NULL, NULL, job->capacity * sizeof(float));
    cursor.readouts = stage_readouts(stage, lane, rows);
    return cursor;
}

/* The cursors and the parts come first, so that they lie in the same place in every like job. */
static void stage_job(struct stage *stage, struct launch *launch)
{
    const struct job *job = launch->job;
    const struct schedule *schedule = stage->schedule;
    launch->cursors = stage_put(stage, RUN_UP, NULL, NULL, job->lane_count * sizeof(struct cursor));
    launch->parts =
        stage_put(stage, RUN_UP, schedule->parts, NULL, schedule->part_count * sizeof(struct part));
    for (int i = 0; i < job->lane_count; i++) {
        struct cursor cursor = stage_lane(stage, job, i);
        if (!stage->queue)
            continue;
        if (schedule->temporary_size > 0)
            cursor.temporary =
                (float *)stage->queue->temporary.bytes + i * schedule->temporary_size;
        ((struct cursor *)stage->queue->staging.bytes)[i] = cursor;
    }
}

/* Where each run starts, and the last one ends. */
static void measure(struct launch *launch, size_t starts[RUN_COUNT + 1])
{
    struct stage stage = {.schedule = &launch->queue->schedule};
    stage_job(&stage, launch);
    starts[0] = 0;
    for (int run = 0; run < RUN_COUNT; run++)
        starts[run + 1] = starts[run] + stage.next[run];
}

static adanet_status make_room(const struct launch *launch, size_t size, adanet_error *err)
{
    struct queue *queue = launch->queue;
    const struct job *job = launch->job;
    size_t deliveries = 0;
    for (int i = 0; i < job->lane_count; i++)
        deliveries += 1 + (size_t)job->lanes[i].readout_count;
    if (!RESERVE(queue->deliveries, queue->delivery_capacity, deliveries))
        return fail_memory(err);
    TRY(queue_start_blas(queue, err));
    TRY(pinned_reserve(&queue->staging, size, err));
    TRY(room_reserve(queue->gpu, &queue->mirror, size, err));
    return room_reserve(queue->gpu, &queue->temporary,
                        job->lane_count * queue->schedule.temporary_size * sizeof(float), err);
}

static adanet_status send(struct launch *launch, const size_t starts[RUN_COUNT + 1],
                          adanet_error *err)
{
    struct queue *queue = launch->queue;
    struct stage stage = {
        &queue->schedule, queue, {starts[RUN_UP], starts[RUN_BOTH], starts[RUN_DOWN]}};
    memset(queue->staging.bytes + starts[RUN_BOTH], 0, starts[RUN_DOWN] - starts[RUN_BOTH]);
    stage_job(&stage, launch);
    queue->staging_busy = true;
    return CUDA(cudaMemcpyAsync(queue->mirror.bytes, queue->staging.bytes, starts[RUN_DOWN],
                                cudaMemcpyHostToDevice, queue->stream));
}

/* ---- Graphs ---- */

/* Covers all that a graph of one of the job's steps would hold, but for the number of rows. */
static uint64_t job_key(const struct launch *launch)
{
    const struct job *job = launch->job;
    const uint64_t facts[] = {
        (uintptr_t)launch->queue->mirror.bytes,
        (uintptr_t)launch->queue->temporary.bytes,
        job->capacity,
        (uint64_t)job->lane_count,
    };
    const struct schedule *schedule = &launch->queue->schedule;
    uint64_t key = hash_bytes(0, facts, sizeof facts);
    key = hash_bytes(key, schedule->passes, schedule->pass_count * sizeof(struct pass));
    for (int s = 0; s < job->region_count; s++)
        key = random_bits(random_bits(key, (uintptr_t)space_start(job, s, 0)),
                          job->regions[s].stride);
    for (int p = 0; p < job->program_count; p++)
        if (job->programs[p].count > 0)
            key = hash_bytes(key, job->programs[p].ops, job->programs[p].count * sizeof(struct op));
    return key;
}

/* NULL if that fails, as it does when another thread of the program waits for the whole device. */
static cudaGraphExec_t make_graph(const struct launch *launch)
{
    cudaStream_t stream = launch->queue->stream;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    runtime_lock();
    if (cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal) == cudaSuccess) {
        bool is_whole = launch_step(launch, NULL) == ADANET_OK;
        if (cudaStreamEndCapture(stream, &graph) != cudaSuccess || !is_whole ||
            cudaGraphInstantiate(&executable, graph, 0) != cudaSuccess)
            executable = NULL;
    }
    runtime_unlock();
    if (graph)
        cudaGraphDestroy(graph);
    cudaGetLastError(); /* or the program's next check of its own would find it */
    return executable;
}

/* The step with that key, or else the one that has gone unused for longest. */
static struct known_step *find_step(struct queue *queue, uint64_t key)
{
    struct known_step *oldest = queue->known;
    for (struct known_step *step = queue->known; step < queue->known + KNOWN_STEPS; step++) {
        if (step->key == key)
            return step;
        if (step->last_used < oldest->last_used)
            oldest = step;
    }
    return oldest;
}

/* A new kind of step is launched piece by piece. That spares a graph for what runs once, and lets
 * CUDA and cuBLAS load their kernels outside a capture. A capture that fails is tried less and less
 * often. */
static adanet_status run_step(const struct launch *launch, uint64_t key, adanet_error *err)
{
    struct queue *queue = launch->queue;
    struct known_step *step = find_step(queue, key);
    if (step->key != key) {
        if (step->graph)
            cudaGraphExecDestroy(step->graph);
        *step = (struct known_step){.key = key};
    }
    step->last_used = ++queue->step_count;
    if (!step->graph && __builtin_popcountll(step->uses++) == 1)
        step->graph = make_graph(launch);
    return step->graph ? CUDA(cudaGraphLaunch(step->graph, queue->stream))
                       : launch_step(launch, err);
}

static adanet_status run_steps(struct launch *launch, adanet_error *err)
{
    const struct job *job = launch->job;
    uint64_t key = job_key(launch);
    for (launch->step = 0; launch->step < job->step_count; launch->step++) {
        int fewest = INT_MAX;
        launch->rows = 0;
        for (int i = 0; i < job->lane_count; i++) {
            int rows = job->lanes[i].steps[launch->step].row_count;
            fewest = MIN(fewest, rows);
            launch->rows = MAX(launch->rows, rows);
        }
        launch->ragged = fewest < launch->rows;
        if (launch->ragged)
            TRY(launch_step(launch, err));
        else
            TRY(run_step(launch, random_bits(key, (uint64_t)launch->rows), err));
    }
    return ADANET_OK;
}

/* ---- Jobs ---- */

static adanet_status run_job(struct queue *queue, const struct job *job, adanet_error *err)
{
    enum { BLOCKS_PER_MULTIPROCESSOR = 2048 / BLOCK_THREADS };
    size_t most_blocks = (size_t)queue->gpu->card.multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    TRY(schedule_make(&queue->schedule, job, most_blocks, err));
    struct launch launch = {.queue = queue, .job = job};
    size_t starts[RUN_COUNT + 1];
    measure(&launch, starts);

    TRY(gpu_select(queue->gpu, err));
    TRY(make_room(&launch, starts[RUN_COUNT], err));
    TRY(send(&launch, starts, err));
    TRY(run_steps(&launch, err));
    if (queue->delivery_count == 0)
        return ADANET_OK;
    size_t first = starts[RUN_BOTH];
    return CUDA(cudaMemcpyAsync(queue->staging.bytes + first, queue->mirror.bytes + first,
                                starts[RUN_COUNT] - first, cudaMemcpyDeviceToHost, queue->stream));
}

adanet_status gpu_submit(struct queue *queue, const struct job *job, adanet_error *err)
{
    if (job->lane_count == 0 || job->step_count == 0)
        return ADANET_OK;
    if (queue->staging_busy)
        TRY(gpu_wait(queue, err));
    adanet_status status = run_job(queue, job, err);
    if (status != ADANET_OK)
        queue_abandon(queue);
    return status;
}
