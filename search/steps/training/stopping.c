#include "search/steps/training/stopping.h"

#include "adanet/base/random.h"

#define STOPPING_SHARE 0.1

/* The mean of several networks overfits later than each, if their overconfidence is mended. */
#define OVERSHOOT 1.4

/* Fewer rows say nothing of where to stop, and more say no more. */
enum { FEWEST_STOPPING_ROWS = 10, MOST_STOPPING_ROWS = 10000 };

static bool stops_early(const struct task_setup *setup)
{
    const struct recipe *recipe = &setup->plan->spec->recipe;
    return (recipe->early_stopping || recipe->patience > 0) && !setup->awaits_step;
}

/* No fold can wait for another in lockstep, and folds in time differ too much in size. */
int stopping_guide_count(const struct problem *problem)
{
    if (config_runs_in_lockstep(&problem->config))
        return problem->folds.count;
    int scored = MAX(problem->samples.held_out.part_count, 1);
    return problem->dataset->times ? scored : (scored + 4) / 5;
}

static bool is_set_aside(const struct dataset *dataset, uint32_t row, uint64_t key, double share)
{
    return random_uniform(key, dataset->groups ? dataset->groups[row] : row) < share;
}

static void prepare_fold(const struct problem *problem, int fold, struct arena *arena,
                         struct task_setup *setup)
{
    setup->awaits_step = setup->plan->forest && setup->plan->spec->recipe.early_stopping &&
                         problem->samples.held_out.part_count > 1 &&
                         !config_runs_in_lockstep(&problem->config);
    if (!stops_early(setup) || fold >= stopping_guide_count(problem) || setup->scoring.count == 0)
        return;
    struct row_list all = setup->training;
    struct row_list kept = {ARENA_NEW(arena, uint32_t, all.count), 0};
    if (arena->failed)
        return;

    const struct dataset *dataset = problem->dataset;
    size_t most = sample_rows_to_watch(problem->objective->logit_count, MOST_STOPPING_ROWS);
    double share = fmin(STOPPING_SHARE, (double)most / (double)all.count);
    uint64_t key = random_key(setup->own_key, "stopping");
    for (size_t i = 0; i < all.count; i++)
        if (!is_set_aside(dataset, all.items[i], key, share))
            kept.items[kept.count++] = all.items[i];
    struct row_list aside = {kept.items + kept.count, 0};
    for (size_t i = 0; i < all.count; i++)
        if (is_set_aside(dataset, all.items[i], key, share))
            aside.items[aside.count++] = all.items[i];
    if (aside.count < FEWEST_STOPPING_ROWS || aside.count > kept.count)
        return;

    setup->training = kept;
    setup->stopping = aside;
    setup->stopping_labels = sample_gather_labels(&dataset->rows, aside, arena);
}

void stopping_prepare(const struct problem *problem, struct trial *trial, struct arena *arena)
{
    for (int fold = 0; fold < trial->task_count; fold++)
        prepare_fold(problem, fold, arena, &trial->tasks[fold].setup);
    int guides = stopping_guide_count(problem);
    trial->guide_count =
        guides < trial->task_count && stops_early(&trial->tasks->setup) ? guides : 0;
    /* Of folds in time, only the latest is of a like size. */
    trial->first_guide = problem->dataset->times ? guides - 1 : 0;
    bool is_tempered = member_spec(trial->member)->recipe.temperature_scaling;
    trial->overshoot = is_tempered && !problem->dataset->times ? OVERSHOOT : 1;
}

/* It never falls while the guide trains on. */
static double best_share(const struct task *guide)
{
    const struct scoring_point *lowest = task_lowest_point(&guide->progress);
    bool goes_back = lowest && guide->setup.plan->spec->recipe.early_stopping;
    return (double)(goes_back ? lowest->step : guide->progress.step) /
           (double)guide->setup.step_count;
}

static int64_t guided_step(const struct trial *trial, const struct task *task)
{
    double sum = 0;
    for (int fold = trial->first_guide; fold < trial->guide_count; fold++)
        sum += best_share(&trial->tasks[fold]);
    double share = fmin(trial->overshoot * sum / (trial->guide_count - trial->first_guide), 1);
    return MAX(llround(share * (double)task->setup.step_count), 1);
}

/* A task must know that a step is its last before it takes it. */
int stopping_sure_steps(const struct trial *trial, int most)
{
    int64_t steps = most;
    for (int fold = trial->guide_count; fold < trial->task_count; fold++) {
        const struct task *task = &trial->tasks[fold];
        steps = MIN(steps, guided_step(trial, task) - 1 - task->progress.step);
    }
    return (int)MAX(steps, 0);
}

void stopping_follow_guides(struct trial *trial)
{
    if (!trial_awaits_guides(trial))
        return;
    for (int fold = trial->guide_count; fold < trial->task_count; fold++)
        task_stop_at(&trial->tasks[fold], guided_step(trial, &trial->tasks[fold]));
}

/* ---- Forests ---- */

/* Beyond its last point, a curve goes on rising as it has since its lowest. */
static double loss_at(const struct task_progress *progress, int64_t step)
{
    const struct scoring_point *point = progress->scoring_points;
    const struct scoring_point *last = point + progress->scoring_point_count - 1;
    const struct scoring_point *lowest = task_lowest_point(progress);
    while (point < last && point->step < step)
        point++;
    if (point->step >= step || lowest == last)
        return point->criterion;
    return last->criterion + (last->criterion - lowest->criterion) * (double)(step - last->step) /
                                 (double)(last->step - lowest->step);
}

static int64_t step_by_other_folds(const struct problem *problem, const struct trial *trial,
                                   int fold)
{
    int64_t step_count = trial->tasks[fold].setup.step_count, step = 0, best_step = 1;
    double best_loss = INFINITY;
    while (step < step_count) {
        step = forest_scoring_step(step_count, step);
        double loss = 0;
        for (int other = 0; other < problem->samples.held_out.part_count; other++) {
            const struct task *task = &trial->tasks[other];
            if (other != fold && task->progress.scoring_point_count > 0)
                loss += (double)task->setup.scoring.count * loss_at(&task->progress, step);
        }
        best_step = loss < best_loss ? step : best_step;
        best_loss = fmin(loss, best_loss);
    }
    return best_step;
}

void stopping_tell_forests(struct iteration *iteration, void (*tell)(struct task *, int64_t step))
{
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        if (!trial_is_live(trial) || !trial->tasks->setup.awaits_step)
            continue;
        for (int fold = 0; fold < trial->task_count; fold++)
            tell(&trial->tasks[fold], step_by_other_folds(iteration->problem, trial, fold));
    }
}
