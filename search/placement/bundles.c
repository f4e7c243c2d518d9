/* A stage's tasks, bundled, and which of this rank's devices each bundle trains on. */
#include <math.h>

#include "search/placement/private.h"

/* A few milliseconds of work. */
#define CPU_SLICE_FLOPS 1e8
#define GPU_SLICE_FLOPS 1e10

_Static_assert((int)MAX_FOLDS <= (int)MAX_GROUP, "a trial's folds fit in one group");

static bool is_gpu(const struct device *device)
{
    return strcmp(device_name(device), "cpu") != 0;
}

/* ---- Bundles ---- */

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
    return !placement->cluster && !is_gpu(placement->devices[0]);
}

/* ---- Stages ---- */

static void add_spare_bundles(struct placement *placement)
{
    const struct iteration *iteration = placement->iteration;
    const struct stage *stage = &placement->stage;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        for (int k = 0; trial_is_live(trial) && k < stage->spare_folds; k++)
            placement->bundles[placement->bundle_count++] = (struct bundle){
                &trial->tasks[stage->end_fold + k], 1, NULL, NOBODY, NOBODY, .is_spare = true};
    }
}

/* Trial by trial, so that the first is finished early. A failed trial's other folds still run:
 * stopping them would make the work done depend on timing. Nor does a bundle depend on the number
 * of devices, as a batched product's rounding may depend on its size. */
static adanet_status make_bundles(struct placement *placement, adanet_error *err)
{
    struct iteration *iteration = placement->iteration;
    const struct stage *stage = &placement->stage;
    bool batches = placement->search->config.run.batch_folds && is_gpu(placement->devices[0]) &&
                   placement->spread.kind == SPREAD_NONE;
    size_t most = (size_t)iteration->trial_count * (size_t)placement->search->folds.count;
    placement->bundle_count = 0;
    placement->bundles = ARENA_NEW(&iteration->arena, struct bundle, most);
    if (!placement->bundles)
        return fail_memory(err);
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        for (int fold = stage->first_fold; trial_is_live(trial) && fold < stage->end_fold;) {
            const struct taps *taps = stage->taps && fold == 0 ? &stage->taps[i] : NULL;
            int count =
                batches && !taps && !trial->tasks->setup.plan->forest ? stage->end_fold - fold : 1;
            placement->bundles[placement->bundle_count++] =
                (struct bundle){&trial->tasks[fold], count, taps, NOBODY, NOBODY, false};
            fold += count;
        }
    }
    if (bundles_move_freely(placement))
        add_spare_bundles(placement);
    return ADANET_OK;
}

static void archive_stage(struct placement *placement, struct archive *archive)
{
    struct iteration *iteration = placement->iteration;
    ARCHIVE(archive, &placement->stage, 1);
    for (int i = 0; i < iteration->trial_count; i++)
        ARCHIVE(archive, &iteration->trials[i].verdict.outcome, 1);
}

adanet_status placement_stage(struct placement *placement, struct stage stage, adanet_error *err)
{
    placement->stage = stage;
    TRY(make_bundles(placement, err));
    if (!placement->cluster)
        return ADANET_OK;
    struct letter letter = {LETTER_STAGE, .rank = EVERY_WORKER};
    archive_stage(placement, &letter.archive);
    if (stage.taps)
        ARCHIVE(&letter.archive, stage.taps, (size_t)placement->iteration->trial_count);
    return letter_send(placement, &letter, ADANET_OK, err);
}

/* The letter's pointers are rank 0's, and each gives way to room of this rank's own. */
adanet_status stage_follow(struct placement *placement, struct letter *letter, adanet_error *err)
{
    struct iteration *iteration = placement->iteration;
    struct stage *stage = &placement->stage;
    archive_stage(placement, &letter->archive);
    if (stage->taps)
        stage->taps = ARENA_NEW(&iteration->arena, struct taps, (size_t)iteration->trial_count);
    for (int i = 0; stage->taps && i < iteration->trial_count; i++) {
        struct taps *taps = &stage->taps[i];
        ARCHIVE(&letter->archive, taps, 1);
        for (struct tap *tap = taps->items; tap < taps->items + taps->count; tap++) {
            size_t width = member_width(iteration->trials[i].member, tap->layer);
            tap->values = ARENA_NEW(&iteration->arena, float, width * stage->slice_rows);
        }
    }
    return iteration->arena.failed ? fail_memory(err) : make_bundles(placement, err);
}

bool placement_has_work(const struct placement *placement)
{
    for (int b = 0; b < placement->bundle_count; b++) {
        if (!placement->bundles[b].is_spare && bundle_is_running(&placement->bundles[b]))
            return true;
    }
    return false;
}
