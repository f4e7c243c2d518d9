#include "search/placement/bundles.h"

#include <math.h>

#include "adanet/compute/backend.h"
#include "search/steps/training/stopping.h"

/* A few milliseconds of work. */
#define CPU_SLICE_FLOPS 1e8
#define GPU_SLICE_FLOPS 1e10

/* CUDA feeds a GPU through at most this many queues. */
enum { BUNDLES_PER_GPU = 32 };

_Static_assert((int)MAX_FOLDS <= (int)MAX_GROUP, "a trial's folds fit in one group");

static bool is_gpu(const struct device *device)
{
    return strcmp(device_name(device), "cpu") != 0;
}

/* Its first tasks, which do not trail. */
static int leading_count(const struct bundle *bundle)
{
    const struct trial *trial = bundle->guided;
    return trial ? (int)(trial->tasks + trial->guide_count - bundle->tasks) : bundle->count;
}

bool bundle_is_running(const struct bundle *bundle)
{
    for (int i = 0; i < leading_count(bundle); i++) {
        if (bundle->tasks[i].progress.state == TASK_RUNNING)
            return true;
    }
    return false;
}

int bundle_advance(const struct bundle *bundle, struct slice slice)
{
    if (!bundle->taps)
        return tasks_advance(bundle->tasks, leading_count(bundle), slice.steps);
    int64_t before = bundle->tasks->progress.step;
    task_follow(bundle->tasks, slice.rows, slice.steps, bundle->taps->items, bundle->taps->count);
    return (int)(bundle->tasks->progress.step - before);
}

void bundle_send(const struct bundle *bundle, struct slice slice)
{
    const struct tap_list *taps = bundle->taps;
    int leading = leading_count(bundle);
    if (!taps)
        tasks_send(bundle->tasks, leading, slice.steps, NULL, 0);
    else if (task_shares_batches(bundle->tasks, slice.rows.count / (size_t)slice.steps))
        tasks_send(bundle->tasks, 1, slice.steps, taps->items, taps->count);
    if (bundle->may_trail && bundle_is_running(bundle))
        tasks_send(bundle->tasks + leading, bundle->count - leading,
                   stopping_sure_steps(bundle->guided, slice.steps), NULL, 0);
}

int bundle_receive(const struct bundle *bundle)
{
    int leading = leading_count(bundle), steps = tasks_receive(bundle->tasks, leading);
    return steps + tasks_receive(bundle->tasks + leading, bundle->count - leading);
}

adanet_status bundle_check(const struct bundle *bundle, adanet_error *err)
{
    for (const struct task *task = bundle->tasks; task < bundle->tasks + bundle->count; task++) {
        if (task->failure == ADANET_ERR_IO)
            return fail(err, ADANET_ERR_IO,
                        "cannot train %s: %.800s\nfinished work is saved; run the search again to "
                        "go on",
                        task->setup.plan->spec->name, task->error.message);
    }
    return ADANET_OK;
}

int bundle_slice_steps(const struct bundle *bundle)
{
    const struct task_setup *setup = &bundle->tasks->setup;
    double step_flops = setup->plan->train_flops * bundle->count *
                        plan_step_rows(setup->plan, setup->training.count);
    double flops =
        is_gpu(setup->device) && !setup->plan->forest ? GPU_SLICE_FLOPS : CPU_SLICE_FLOPS;
    return (int)fmax(1, fmin(flops / step_flops, MAX_SLICE_STEPS));
}

/* Where it is under way already, or else the device with the fewest bundles. */
static int choose_device(const struct placement *placement, const struct bundle *bundle)
{
    int loads[MAX_DEVICES] = {0}, best = 0;
    for (int b = 0; b < placement->bundle_count; b++) {
        if (placement->bundles[b].device != NOBODY)
            loads[placement->bundles[b].device] += placement->bundles[b].overlaps;
    }
    for (int d = 0; d < placement->device_count; d++) {
        for (const struct task *task = bundle->tasks; task < bundle->tasks + bundle->count;
             task++) {
            if (task->training && task->setup.device == placement->devices[d])
                return d;
        }
        best = loads[d] < loads[best] ? d : best;
    }
    return best;
}

void bundle_hold(struct placement *placement, struct bundle *bundle)
{
    bundle->holder = own_rank(placement);
    if (placement->spread.kind != SPREAD_NONE)
        return;
    bundle->device = choose_device(placement, bundle);
    for (struct task *task = bundle->tasks; task < bundle->tasks + bundle->count; task++) {
        if (task->progress.state == TASK_RUNNING)
            task->setup.device = placement->devices[bundle->device];
    }
}

void bundle_drop(struct bundle *bundle)
{
    bundle->holder = bundle->device = NOBODY;
}

/* What a rank holds. */
struct load {
    int on_threads, on_gpus;
    double gpu_bytes;
};

static struct load load_with(struct load load, const struct bundle *bundle)
{
    if (!bundle->overlaps) {
        load.on_threads++;
        return load;
    }
    const struct task_setup *setup = &bundle->tasks->setup;
    double scoring_bytes = (double)(setup->device->backend->batch_words * sizeof(float));
    load.on_gpus++;
    load.gpu_bytes +=
        bundle->count * (task_bytes(setup->plan, setup->feed.rows->count) + scoring_bytes);
    return load;
}

/* However large, one bundle may try its luck on each GPU. */
static bool bears(const struct placement *placement, int rank, struct load load)
{
    int gpus = placement->device_count;
    return load.on_threads <= rank_threads(placement, rank) &&
           (load.on_gpus <= gpus ||
            (load.on_gpus <= gpus * BUNDLES_PER_GPU && load.gpu_bytes <= placement->gpu_room));
}

struct bundle *bundle_next(const struct placement *placement, int rank)
{
    struct load load = {0};
    for (int b = 0; rank != NOBODY && b < placement->bundle_count; b++) {
        if (placement->bundles[b].holder == rank)
            load = load_with(load, &placement->bundles[b]);
    }
    for (int b = 0; b < placement->bundle_count; b++) {
        struct bundle *bundle = &placement->bundles[b];
        if (bundle->holder == NOBODY && bundle_is_running(bundle) &&
            (rank == NOBODY || bears(placement, rank, load_with(load, bundle))))
            return bundle;
    }
    return NULL;
}

bool bundles_fit_together(const struct placement *placement)
{
    struct load load = {0};
    for (int b = 0; b < placement->bundle_count; b++)
        load = load_with(load, &placement->bundles[b]);
    return load.gpu_bytes <= placement->gpu_room;
}

static double effort_left(const struct bundle *bundle)
{
    const struct task_setup *setup = &bundle->tasks->setup;
    return (double)(setup->step_count - bundle->tasks->progress.step) * plan_effort(setup->plan) *
           plan_step_rows(setup->plan, setup->training.count);
}

struct bundle *bundle_longest(const struct placement *placement)
{
    struct bundle *longest = bundle_next(placement, NOBODY);
    for (int b = 0; longest && b < placement->bundle_count; b++) {
        struct bundle *bundle = &placement->bundles[b];
        if (bundle->holder == NOBODY && !bundle->is_spare && bundle_is_running(bundle) &&
            effort_left(bundle) > effort_left(longest))
            longest = bundle;
    }
    return longest;
}

bool bundles_move_freely(const struct placement *placement)
{
    return !placement->cluster && !placement_has_gpus(placement);
}

bool placement_has_gpus(const struct placement *placement)
{
    return is_gpu(placement->devices[0]);
}
