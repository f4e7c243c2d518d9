#include "subnetworks/task/pauses.h"

#include <math.h>

#include "subnetworks/task/training.h"
#include "subnetworks/trees/forest.h"

static void add_training_point(struct task_progress *progress)
{
    if (progress->training_point_count == MAX_TRAINING_POINTS) /* an extended forest ends twice */
        return;
    struct training_point *point = &progress->training_points[progress->training_point_count++];
    int64_t since = point > progress->training_points ? point[-1].step : 0;
    *point = (struct training_point){
        progress->step, progress->loss_sum / (double)(progress->step - since), progress->seconds};
    progress->loss_sum = 0;
}

static void watch_loss(struct task_progress *progress, double loss)
{
    bool gains = progress->best_step == 0 || loss < progress->stopping_loss;
    progress->stale_scorings = gains ? 0 : progress->stale_scorings + 1;
    progress->stopping_loss = gains ? loss : progress->stopping_loss;
}

static adanet_status loss_on(struct task *task, struct row_list rows, const struct labels *labels,
                             double *loss, adanet_error *err)
{
    float *logits = task->training->scoring_logits;
    TRY(task_predict(task, rows, (struct tap){logits_layer(task), logits}, err));
    *loss = objective_loss(task->setup.plan->objective, logits, labels, NULL);
    return ADANET_OK;
}

/* Of the logits that loss_on() has just given. A mixture scales an overconfident member down, so
 * such a member should train on for as long as it learns to order the rows. */
static double criterion_of(const struct task *task, const struct labels *labels, double loss)
{
    if (!recipe_of(task)->temperature_scaling)
        return loss;
    return objective_temper(task->setup.plan->objective, labels, task->setup.first_bias,
                            task->training->scoring_logits);
}

static adanet_status keep_parameters(struct task *task, double loss, adanet_error *err)
{
    task->progress.best_loss = loss;
    task->progress.best_step = task->progress.step;
    return learner_parameters(task->training->learner, task->parameters, err);
}

static adanet_status score(struct task *task, adanet_error *err)
{
    const struct task_setup *setup = &task->setup;
    struct task_progress *progress = &task->progress;
    double loss;
    TRY(loss_on(task, setup->scoring, &setup->scoring_labels, &loss, err));
    if (progress->extended_step)
        return keep_parameters(task, loss, err);

    struct scoring_point *point = &progress->scoring_points[progress->scoring_point_count++];
    struct predictions predictions = {setup->plan->objective, .encoder = setup->encoder,
                                      task->training->scoring_logits, setup->scoring_labels, NULL};
    *point = (struct scoring_point){.step = progress->step, .loss = loss};
    for (int i = 0; i < setup->metric_count; i++)
        TRY(metric_compute(setup->metrics[i], &predictions, &point->metrics[i], err));
    point->criterion = criterion_of(task, &setup->scoring_labels, loss);

    if (setup->stopping.count > 0) {
        TRY(loss_on(task, setup->stopping, &setup->stopping_labels, &loss, err));
        watch_loss(progress, criterion_of(task, &setup->stopping_labels, loss));
    } else if (setup->awaits_step) {
        watch_loss(progress, point->criterion);
    }
    if (recipe_of(task)->early_stopping && progress->stale_scorings > 0 && !setup->awaits_step)
        return ADANET_OK;
    return keep_parameters(task, point->loss, err);
}

/* Makes `parameters` reflect the steps taken so far. */
static adanet_status read_parameters(struct task *task, adanet_error *err)
{
    struct task_progress *progress = &task->progress;
    if (task->setup.scoring.count == 0)
        return keep_parameters(task, NAN, err);
    int scored = progress->scoring_point_count;
    bool is_current = scored > 0 && progress->scoring_points[scored - 1].step == progress->step;
    return is_current ? ADANET_OK : score(task, err);
}

void task_use_lowest_point(struct task *task)
{
    const struct scoring_point *lowest = task_lowest_point(&task->progress);
    if (task->setup.awaits_step && lowest)
        forest_use(task->setup.plan->forest, task->parameters, (int)lowest->step);
}

static void conclude(struct task *task)
{
    bool finite = !isinf(task->progress.best_loss);
    for (size_t i = 0; i < task->setup.plan->parameter_span; i++)
        finite &= isfinite(task->parameters[i]) != 0;
    task_use_lowest_point(task);
    training_end(task, finite ? TASK_FINISHED : TASK_DIVERGED);
}

static int64_t final_step(const struct task *task)
{
    if (task->progress.extended_step)
        return task->progress.extended_step;
    if (task->setup.awaits_step && task->setup.scoring.count == 0)
        return 1;
    return task->last_step ? task->last_step : task->setup.step_count;
}

int64_t forest_scoring_step(int64_t step_count, int64_t step)
{
    int64_t next = 0;
    for (int64_t i = 1; i <= MAX_SCORINGS && next <= step; i++)
        next = divide_up(step_count * i * i, (int64_t)MAX_SCORINGS * MAX_SCORINGS);
    return next;
}

static int64_t next_scoring(const struct task *task, int64_t step)
{
    int64_t interval = task->training->scoring_interval;
    return task->setup.plan->forest ? forest_scoring_step(task->setup.step_count, step)
                                    : step + interval - step % interval;
}

const struct scoring_point *task_lowest_point(const struct task_progress *progress)
{
    const struct scoring_point *lowest = NULL;
    for (int i = 0; i < progress->scoring_point_count; i++) {
        if (!lowest || progress->scoring_points[i].criterion < lowest->criterion)
            lowest = &progress->scoring_points[i];
    }
    return lowest;
}

adanet_status pause_after_step(struct task *task, adanet_error *err)
{
    struct task_progress *progress = &task->progress;
    if (!isfinite(progress->loss_sum)) {
        training_end(task, TASK_DIVERGED);
        return ADANET_OK;
    }
    bool at_end = progress->step >= final_step(task);
    if (at_end || progress->step % task->training->summary_interval == 0)
        add_training_point(progress);
    if (at_end || progress->step == next_scoring(task, progress->step - 1))
        TRY(read_parameters(task, err));

    int patience = progress->extended_step ? 0 : recipe_of(task)->patience;
    if (at_end || (patience > 0 && progress->stale_scorings >= patience))
        conclude(task);
    return ADANET_OK;
}

int64_t steps_to_pause(const struct task *task)
{
    const struct task_training *training = task->training;
    int64_t step = task->progress.step;
    return MIN(final_step(task) - step,
               MIN(training->summary_interval - step % training->summary_interval,
                   next_scoring(task, step) - step));
}

void task_stop_at(struct task *task, int64_t step)
{
    const struct task_progress *progress = &task->progress;
    if (progress->step > step || (progress->step == step && progress->state != TASK_FINISHED))
        task_restart(task);
    task->last_step = step;
}

void task_extend(struct task *task, int64_t step)
{
    if (task->progress.state != TASK_FINISHED || task->progress.step >= step)
        return;
    task->progress.extended_step = step;
    task->progress.state = TASK_RUNNING;
}

void task_use_step(struct task *task, int64_t step)
{
    struct task_progress *progress = &task->progress;
    progress->best_step = MIN(step, progress->step);
    forest_use(task->setup.plan->forest, task->parameters, (int)progress->best_step);
    for (int i = 0; i < progress->scoring_point_count; i++)
        if (progress->scoring_points[i].step == progress->best_step)
            progress->best_loss = progress->scoring_points[i].loss;
}

void task_finish_now(struct task *task)
{
    if (task->progress.state != TASK_RUNNING)
        return;
    adanet_status status = task->training ? read_parameters(task, &task->error) : ADANET_OK;
    if (status == ADANET_OK)
        conclude(task);
    else
        training_fail(task, status);
}
