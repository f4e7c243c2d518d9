/* Advances tasks from pause to pause. */
#include <math.h>

#include "adanet/base/clock.h"
#include "subnetworks/task/pauses.h"
#include "subnetworks/task/training.h"

enum { AVERAGING_INTERVAL = 8 };

/* The average forgets quickly at first, so that the random start soon leaves it. */
static float averaging_rate(const struct task *task, int64_t step)
{
    double span = recipe_of(task)->weight_averaging * (double)task->setup.step_count;
    int64_t interval = span >= 4 * AVERAGING_INTERVAL ? AVERAGING_INTERVAL : 1;
    if (span == 0 || (step + 1) % interval != 0)
        return 0;
    double updates = (double)(step + 1) / (double)interval;
    return (float)fmin(1, fmax((double)interval / span, 4 / (updates + 3)));
}

static struct training_slice next_slice(struct task *task, int count)
{
    struct task_training *training = task->training;
    if (task->setup.plan->forest)
        return (struct training_slice){.step_count = count, .losses = training->slice_losses};
    for (int i = 0; i < count; i++) {
        int64_t step = task->progress.step + i;
        double rate = optimizer_rate(&recipe_of(task)->optimizer, step, task->setup.step_count);
        training->slice_steps[i] = (struct training_step){step, training->batches.size, (float)rate,
                                                          averaging_rate(task, step)};
    }
    batches_fill(&training->batches, task->progress.step, count, training->slice_rows);
    return (struct training_slice){training->slice_steps, count, training->slice_rows,
                                   .losses = training->slice_losses};
}

static void fail_all(struct task *const *tasks, int count, adanet_status status,
                     const adanet_error *error)
{
    for (int t = 0; t < count; t++) {
        tasks[t]->error = *error;
        training_fail(tasks[t], status);
    }
}

/* As far as the next step at which any of them pauses. Taps are allowed only with one task. */
static bool send_steps(struct task *const *tasks, int count, int steps, const struct tap *taps,
                       int tap_count)
{
    for (int t = 0; t < count; t++)
        steps = (int)MIN(steps, steps_to_pause(tasks[t]));
    double now = clock_seconds();
    struct learner *learners[MAX_GROUP];
    struct training_slice slices[MAX_GROUP];
    for (int t = 0; t < count; t++) {
        tasks[t]->training->sent_steps = steps;
        tasks[t]->training->sent_at = now;
        learners[t] = tasks[t]->training->learner;
        slices[t] = next_slice(tasks[t], steps);
    }
    slices->taps = taps;
    slices->tap_count = tap_count;
    adanet_error error;
    adanet_status status = learners_send(learners, slices, count, &error);
    if (status != ADANET_OK)
        fail_all(tasks, count, status, &error);
    return status == ADANET_OK;
}

static void count_steps(struct task *task, double seconds)
{
    struct task_training *training = task->training;
    struct task_progress *progress = &task->progress;
    for (int i = 0; i < training->sent_steps && isfinite(progress->loss_sum); i++, progress->step++)
        progress->loss_sum += training->slice_losses[i];
    progress->seconds += seconds;
    training->sent_steps = 0;
}

/* Each tap is moved past the rows that it gets. */
static void receive_steps(struct task *const *tasks, int count, struct tap *taps, int tap_count)
{
    const struct task_training *first = tasks[0]->training;
    adanet_error error;
    adanet_status status = learner_wait(first->learner, &error);
    if (status != ADANET_OK) {
        fail_all(tasks, count, status, &error);
        return;
    }
    struct row_list rows = {first->slice_rows,
                            (size_t)first->sent_steps * (size_t)first->batches.size};
    for (int i = 0; i < tap_count; i++) {
        task_complete_tap(tasks[0], rows, taps[i]);
        taps[i].values += rows.count * (size_t)tasks[0]->setup.plan->shapes[taps[i].layer].width;
    }
    double seconds = (clock_seconds() - first->sent_at) / count;
    for (int t = 0; t < count; t++) {
        count_steps(tasks[t], seconds);
        status = pause_after_step(tasks[t], &tasks[t]->error);
        if (status != ADANET_OK)
            training_fail(tasks[t], status);
    }
}

/* Lists the tasks that are running, and starts those that have yet to. If that is cancelled, none
 * may go on. */
static int list_running(struct task *tasks, int count, struct task **running)
{
    int found = 0;
    for (struct task *task = tasks; task < tasks + count; task++) {
        if (task->progress.state != TASK_RUNNING)
            continue;
        adanet_status status = task->training ? ADANET_OK : training_start(task, &task->error);
        if (status == ADANET_CANCELLED) {
            task_release(task);
            return 0;
        }
        if (status == ADANET_OK)
            running[found++] = task;
        else
            training_fail(task, status);
    }
    return found;
}

static int64_t total_steps(const struct task *tasks, int count)
{
    int64_t steps = 0;
    for (int t = 0; t < count; t++)
        steps += tasks[t].progress.step;
    return steps;
}

static int advance(struct task *tasks, int count, int steps, struct tap *taps, int tap_count)
{
    int64_t before = total_steps(tasks, count);
    struct task *running[MAX_GROUP];
    for (int found; steps > 0 && (found = list_running(tasks, count, running)) > 0;) {
        if (running[0]->training->sent_steps == 0 &&
            !send_steps(running, found, steps, taps, tap_count))
            break;
        steps -= running[0]->training->sent_steps;
        receive_steps(running, found, taps, tap_count);
    }
    return (int)(total_steps(tasks, count) - before);
}

int task_advance(struct task *task, int steps, const struct tap *taps, int tap_count)
{
    struct tap next[MAX_TAPS];
    for (int i = 0; i < tap_count; i++)
        next[i] = taps[i];
    return advance(task, 1, steps, next, tap_count);
}

int tasks_advance(struct task *tasks, int count, int steps)
{
    return advance(tasks, count, steps, NULL, 0);
}

void tasks_send(struct task *tasks, int count, int steps, const struct tap *taps, int tap_count)
{
    struct task *running[MAX_GROUP];
    int found = steps > 0 ? list_running(tasks, count, running) : 0;
    if (found > 0)
        send_steps(running, found, steps, taps, tap_count);
}

int tasks_receive(struct task *tasks, int count)
{
    for (const struct task *task = tasks; task < tasks + count; task++) {
        if (task->training)
            return tasks_advance(tasks, count, task->training->sent_steps);
    }
    return 0;
}

bool task_shares_batches(const struct task *task, size_t batch)
{
    const struct recipe *recipe = recipe_of(task);
    return !task->setup.plan->forest && recipe->resample == 0 && task->setup.stopping.count == 0 &&
           (size_t)recipe_batch_rows(recipe, task->setup.training.count) == batch;
}

/* Fills the taps for the rows from `first` up to `end`. */
static void predict_shared(struct task *task, struct row_list shared, size_t first, size_t end,
                           const struct tap *taps, int tap_count)
{
    struct row_list rows = {shared.items + first, end - first};
    for (int i = 0; i < tap_count && rows.count > 0 && task_is_sound(task); i++) {
        size_t width = (size_t)task->setup.plan->shapes[taps[i].layer].width;
        struct tap tap = {taps[i].layer, taps[i].values + first * width};
        adanet_status status = task_predict(task, rows, tap, &task->error);
        if (status != ADANET_OK)
            training_fail(task, status);
    }
}

void task_follow(struct task *task, struct row_list rows, int steps, const struct tap *taps,
                 int tap_count)
{
    size_t batch = rows.count / (size_t)steps, done = 0;
    if (task_shares_batches(task, batch))
        done = batch * (size_t)task_advance(task, steps, taps, tap_count);
    /* One with batches of its own takes a step just before each shared one. */
    for (; done < rows.count && task->progress.state == TASK_RUNNING; done += batch) {
        task_advance(task, 1, NULL, 0);
        predict_shared(task, rows, done, done + batch, taps, tap_count);
    }
    predict_shared(task, rows, done, rows.count, taps, tap_count);
}
