#include "search/placement/bundles.h"

#include <math.h>

/* A few milliseconds of work. */
#define CPU_SLICE_FLOPS 1e8
#define GPU_SLICE_FLOPS 1e10

_Static_assert((int)MAX_FOLDS <= (int)MAX_GROUP, "a trial's folds fit in one group");

static bool is_gpu(const struct device *device)
{
    return strcmp(device_name(device), "cpu") != 0;
}

bool bundle_is_running(const struct bundle *bundle)
{
    for (int i = 0; i < bundle->count; i++) {
        if (bundle->tasks[i].progress.state == TASK_RUNNING)
            return true;
    }
    return false;
}

int bundle_advance(const struct bundle *bundle, struct slice slice)
{
    if (!bundle->taps)
        return tasks_advance(bundle->tasks, bundle->count, slice.steps);
    int64_t before = bundle->tasks->progress.step;
    task_follow(bundle->tasks, slice.rows, slice.steps, bundle->taps->items, bundle->taps->count);
    return (int)(bundle->tasks->progress.step - before);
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
            loads[placement->bundles[b].device]++;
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

struct bundle *bundle_next(const struct placement *placement)
{
    for (int b = 0; b < placement->bundle_count; b++) {
        struct bundle *bundle = &placement->bundles[b];
        if (bundle->holder == NOBODY && bundle_is_running(bundle))
            return bundle;
    }
    return NULL;
}

static double effort_left(const struct bundle *bundle)
{
    const struct task_setup *setup = &bundle->tasks->setup;
    return (double)(setup->step_count - bundle->tasks->progress.step) * plan_effort(setup->plan) *
           plan_step_rows(setup->plan, setup->training.count);
}

struct bundle *bundle_longest(const struct placement *placement)
{
    struct bundle *longest = bundle_next(placement);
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
