#include "subnetworks/task.h"

#include <math.h>
#include <stdlib.h>

#include "adanet/base/clock.h"
#include "adanet/base/random.h"
#include "subnetworks/derived/fit.h"
#include "subnetworks/derived/screen.h"
#include "subnetworks/learners/trees.h"

enum { FEWEST_SCORINGS = 8, USUAL_TRAINING_POINTS = 20, AVERAGING_INTERVAL = 8 };

/* What a task needs only while it is under way. */
struct task_training {
    struct arena arena;
    struct rows rows; /* the setup's, with its derived columns */
    struct feed feed; /* of those rows */
    struct learner *learner;
    struct batches batches;
    int64_t summary_interval, scoring_interval;
    struct training_step slice_steps[MAX_SLICE_STEPS];
    float slice_losses[MAX_SLICE_STEPS];
    uint32_t *slice_rows;
    float *scoring_logits;
};

static int64_t divide_up(int64_t amount, int64_t parts)
{
    return (amount + parts - 1) / parts;
}

int64_t summary_interval(int64_t wanted, int64_t step_count)
{
    if (wanted == 0)
        return divide_up(step_count, USUAL_TRAINING_POINTS);
    return wanted * divide_up(step_count, wanted * MAX_TRAINING_POINTS);
}

static const struct recipe *recipe_of(const struct task *task)
{
    return &task->setup.plan->spec->recipe;
}

static int logits_layer(const struct task *task)
{
    return task->setup.plan->spec->layer_count - 1;
}

static struct row_list draw_rows(const struct task *task, struct arena *arena)
{
    struct row_list all = task->setup.training;
    if (recipe_of(task)->resample == 0)
        return all;
    struct row_list drawn = {.count = recipe_sampled_rows(recipe_of(task), all.count)};
    drawn.items = ARENA_NEW(arena, uint32_t, drawn.count);
    uint64_t key = random_key(task->setup.own_key, "resample");
    for (size_t i = 0; drawn.items && i < drawn.count; i++)
        drawn.items[i] = all.items[random_below(key, i, (uint32_t)all.count)];
    return drawn;
}

static adanet_status allocate_parameters(struct task *task, adanet_error *err)
{
    task->parameters = NEW(float, task->setup.plan->parameter_span);
    return task->parameters ? ADANET_OK : fail_memory(err);
}

static void initialize_parameters(struct task *task)
{
    const struct plan *plan = task->setup.plan;
    plan_initialize(plan, random_key(task->setup.own_key, "weights"), task->parameters);
    const struct tensor *bias = plan_tensor(plan, logits_layer(task), "bias");
    if (task->setup.first_bias && !json_get(plan->spec->initial_weights, bias->name))
        memcpy(task->parameters + bias->offset, task->setup.first_bias,
               bias->columns * sizeof(float));
}

static adanet_status start_network(struct task *task, adanet_error *err)
{
    const struct task_setup *setup = &task->setup;
    struct task_training *training = task->training;
    struct row_list rows = draw_rows(task, &training->arena);
    TRY(batches_open(&training->batches, rows, recipe_of(task)->batch_size, setup->shuffle_key,
                     err));

    size_t batch = (size_t)training->batches.size;
    int64_t epochs = setup->step_count / (int64_t)(rows.count / batch);
    training->scoring_interval =
        divide_up(setup->step_count, MIN(MAX(epochs, FEWEST_SCORINGS), MAX_SCORINGS));
    training->slice_rows = ARENA_NEW(&training->arena, uint32_t, MAX_SLICE_STEPS * batch);
    if (training->arena.failed)
        return fail_memory(err);

    uint64_t key = random_key(setup->own_key, "dropout");
    return setup->spread ? learner_spread(setup->plan, setup->spread, &training->feed,
                                          task->parameters, key, &training->learner, err)
                         : learner_new(setup->plan, setup->device, &training->feed,
                                       task->parameters, key, &training->learner, err);
}

static adanet_status start_forest(struct task *task, adanet_error *err)
{
    const struct task_setup *setup = &task->setup;
    struct tree_data data = {
        .forest = setup->plan->forest,
        .objective = setup->plan->objective,
        .table = &task->training->rows,
        .bins = setup->bins,
        .targets = setup->feed.targets,
        .offset = setup->feed.offset,
        .owners = setup->owners,
        .training = setup->training,
        .pool = setup->pool,
        .key = random_key(setup->own_key, "trees"),
    };
    return learner_of_trees(setup->plan, &data, task->parameters, (int)task->progress.step,
                            &task->training->learner, err);
}

static adanet_status derive_columns(struct task *task, bool is_fresh, adanet_error *err)
{
    const struct task_setup *setup = &task->setup;
    struct task_training *training = task->training;
    bool is_long = derived_nanoseconds(setup->plan->derived, setup->training.count) > 2e7;
    struct fold_data data = {
        .derived = setup->plan->derived,
        .objective = setup->plan->objective,
        .table = setup->feed.rows,
        .targets = setup->feed.targets,
        .offset = setup->feed.offset,
        .ensemble = setup->ensemble_logits,
        .owners = setup->owners,
        .training = setup->training,
        .halt = is_fresh && is_long ? setup->halt : NULL,
        .key = random_key(setup->own_key, "derived"),
    };
    float *values = arena_new(&training->arena, data.table->count,
                              (size_t)data.derived->width * sizeof *values);
    if (!values)
        return fail_memory(err);
    training->rows.derived = values;
    training->rows.derived_count = data.derived->width;
    TRY(is_fresh ? derived_screen(&data, task->parameters, err)
                 : derived_check(data.derived, task->parameters, err));
    return derived_fit(&data, task->parameters, values, err);
}

/* A task that has been restored or extended has its parameters already. */
static adanet_status start(struct task *task, adanet_error *err)
{
    const struct task_setup *setup = &task->setup;
    struct task_training *training = task->training = NEW(struct task_training, 1);
    if (!training)
        return fail_memory(err);
    training->summary_interval = summary_interval(setup->summary_steps, setup->step_count);
    training->scoring_logits = ARENA_NEW(&training->arena, float,
                                         (size_t)setup->plan->objective->logit_count *MAX(
                                             setup->scoring.count, setup->stopping.count));
    if (training->arena.failed)
        return fail_memory(err);
    bool is_fresh = !task->parameters;
    if (is_fresh) {
        TRY(allocate_parameters(task, err));
        initialize_parameters(task);
    }
    training->rows = *setup->feed.rows;
    training->feed = setup->feed;
    training->feed.rows = &training->rows;
    if (setup->plan->derived)
        TRY(derive_columns(task, is_fresh, err));
    return setup->plan->forest ? start_forest(task, err) : start_network(task, err);
}

static void end_training(struct task *task, enum task_state state)
{
    task->progress.state = state;
    if (!task->training)
        return;
    learner_free(task->training->learner);
    batches_close(&task->training->batches);
    arena_free(&task->training->arena);
    free(task->training);
    task->training = NULL;
}

static void fail_training(struct task *task, adanet_status failure)
{
    task->failure = failure;
    end_training(task, TASK_FAILED);
}

static void complete_tap(const struct task *task, struct row_list rows, struct tap tap)
{
    if (tap.layer != logits_layer(task))
        return;
    const struct task_setup *setup = &task->setup;
    logits_complete(setup->plan->objective, setup->transforms, setup->feed.offset, rows,
                    tap.values);
}

adanet_status task_predict(struct task *task, struct row_list rows, struct tap tap,
                           adanet_error *err)
{
    const struct task_setup *setup = &task->setup;
    if (task->training) {
        TRY(learner_run(task->training->learner, rows, tap, err));
    } else {
        if (!task->network)
            TRY(network_new(setup->plan, setup->device, task->parameters, &task->network, err));
        if (!task->workspace)
            TRY(workspace_new(setup->device, &task->workspace, err));
        TRY(network_run(task->network, task->workspace, &setup->feed, rows, &tap, 1, err));
    }
    complete_tap(task, rows, tap);
    return ADANET_OK;
}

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

/* Taps are allowed only with one task. Each is moved past the rows that it gets. */
static adanet_status train(struct task *const *tasks, int task_count, int count, struct tap *taps,
                           int tap_count, adanet_error *err)
{
    double began = clock_seconds();
    struct learner *learners[MAX_GROUP];
    struct training_slice slices[MAX_GROUP];
    for (int t = 0; t < task_count; t++) {
        learners[t] = tasks[t]->training->learner;
        slices[t] = next_slice(tasks[t], count);
    }
    slices->taps = taps;
    slices->tap_count = tap_count;
    TRY(learners_train(learners, slices, task_count, err));

    const struct task_training *first = tasks[0]->training;
    struct row_list rows = {first->slice_rows, (size_t)count * (size_t)first->batches.size};
    for (int i = 0; i < tap_count; i++) {
        complete_tap(tasks[0], rows, taps[i]);
        taps[i].values += rows.count * (size_t)tasks[0]->setup.plan->shapes[taps[i].layer].width;
    }
    double seconds = (clock_seconds() - began) / task_count;
    for (int t = 0; t < task_count; t++) {
        struct task_progress *progress = &tasks[t]->progress;
        for (int i = 0; i < count && isfinite(progress->loss_sum); i++, progress->step++)
            progress->loss_sum += slices[t].losses[i];
        progress->seconds += seconds;
    }
    return ADANET_OK;
}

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

/* Until it is told, a forest uses the trees that suit its own scoring rows. */
static void use_lowest_point(struct task *task)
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
    use_lowest_point(task);
    end_training(task, finite ? TASK_FINISHED : TASK_DIVERGED);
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

/* Records, scores or finishes the task, if the step just reached calls for it. */
static adanet_status pause_after_step(struct task *task, adanet_error *err)
{
    struct task_progress *progress = &task->progress;
    if (!isfinite(progress->loss_sum)) {
        end_training(task, TASK_DIVERGED);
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

static int64_t steps_to_pause(const struct task *task)
{
    const struct task_training *training = task->training;
    int64_t step = task->progress.step;
    return MIN(final_step(task) - step,
               MIN(training->summary_interval - step % training->summary_interval,
                   next_scoring(task, step) - step));
}

/* Lists the tasks that are running, and starts those that have yet to. If that is cancelled, none
 * may go on. */
static int list_running(struct task *tasks, int count, struct task **running)
{
    int found = 0;
    for (struct task *task = tasks; task < tasks + count; task++) {
        if (task->progress.state != TASK_RUNNING)
            continue;
        adanet_status status = task->training ? ADANET_OK : start(task, &task->error);
        if (status == ADANET_CANCELLED) {
            task_release(task);
            return 0;
        }
        if (status == ADANET_OK)
            running[found++] = task;
        else
            fail_training(task, status);
    }
    return found;
}

/* Goes up to the next step at which any of them pauses, and returns how far that was. */
static int advance_to_pause(struct task *const *tasks, int count, int steps, struct tap *taps,
                            int tap_count)
{
    for (int t = 0; t < count; t++)
        steps = (int)MIN(steps, steps_to_pause(tasks[t]));
    adanet_error error;
    adanet_status trained = train(tasks, count, steps, taps, tap_count, &error);
    for (int t = 0; t < count; t++) {
        adanet_status status = trained;
        if (trained == ADANET_OK)
            status = pause_after_step(tasks[t], &tasks[t]->error);
        else
            tasks[t]->error = error;
        if (status != ADANET_OK)
            fail_training(tasks[t], status);
    }
    return steps;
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
    for (int found; steps > 0 && (found = list_running(tasks, count, running)) > 0;)
        steps -= advance_to_pause(running, found, steps, taps, tap_count);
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
            fail_training(task, status);
    }
}

void task_follow(struct task *task, struct row_list rows, int steps, const struct tap *taps,
                 int tap_count)
{
    size_t batch = rows.count / (size_t)steps, done = 0;
    const struct recipe *recipe = recipe_of(task);
    if (!task->setup.plan->forest && recipe->resample == 0 && task->setup.stopping.count == 0 &&
        (size_t)recipe_batch_rows(recipe, task->setup.training.count) == batch)
        done = batch * (size_t)task_advance(task, steps, taps, tap_count);
    /* One with batches of its own takes a step just before each shared one. */
    for (; done < rows.count && task->progress.state == TASK_RUNNING; done += batch) {
        task_advance(task, 1, NULL, 0);
        predict_shared(task, rows, done, done + batch, taps, tap_count);
    }
    predict_shared(task, rows, done, rows.count, taps, tap_count);
}

void task_restart(struct task *task)
{
    task_release(task);
    *task = (struct task){.setup = task->setup};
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
        fail_training(task, status);
}

double task_flops(const struct task *task)
{
    const struct plan *plan = task->setup.plan;
    size_t rows = task->setup.training.count;
    return (task->progress.step > 0 ? plan_start_flops(plan, rows) : 0) +
           (double)task->progress.step * plan_step_rows(plan, rows) * plan->train_flops;
}

double task_bytes(const struct plan *plan, size_t rows)
{
    double derived = plan->derived ? derived_bytes(plan->derived, rows) : 0;
    return learner_bytes(plan) + derived +
           (plan->forest ? tree_learner_bytes(plan->forest, rows) : 0);
}

static adanet_status archive_learner(struct task *task, struct archive *archive, adanet_error *err)
{
    struct learner *learner = task->training->learner;
    size_t size = learner_state_size(task->setup.plan);
    OWNED(free) float *state = NEW(float, size);
    if (!state)
        return fail_memory(err);
    if (!archive->restoring)
        TRY(learner_save(learner, state, err));
    ARCHIVE(archive, state, size);
    return archive->restoring ? learner_restore(learner, state, err) : ADANET_OK;
}

adanet_status task_archive(struct task *task, struct archive *archive, adanet_error *err)
{
    struct task_progress *progress = &task->progress;
    ARCHIVE(archive, progress, 1);
    if (progress->state == TASK_FAILED && archive->restoring)
        *progress = (struct task_progress){0}; /* there may be memory enough this time */

    bool under_way = progress->state == TASK_RUNNING && progress->step > 0;
    if (!under_way && progress->state != TASK_FINISHED)
        return ADANET_OK;
    if (!task->parameters)
        TRY(allocate_parameters(task, err));
    ARCHIVE(archive, task->parameters, task->setup.plan->parameter_span);
    if (under_way && !task->training)
        TRY(start(task, err));
    if (archive->restoring && !under_way)
        use_lowest_point(task);
    return under_way ? archive_learner(task, archive, err) : ADANET_OK;
}

adanet_status task_transfer(struct task *task, struct archive *archive, adanet_error *err)
{
    bool failed = task->progress.state == TASK_FAILED;
    ARCHIVE(archive, &failed, 1);
    ARCHIVE(archive, &task->last_step, 1);
    if (!failed)
        return task_archive(task, archive, err);
    ARCHIVE(archive, &task->progress, 1);
    ARCHIVE(archive, &task->error, 1);
    return ADANET_OK;
}

void task_release(struct task *task)
{
    end_training(task, task->progress.state);
    workspace_free(task->workspace);
    network_free(task->network);
    free(task->parameters);
    task->workspace = NULL;
    task->network = NULL;
    task->parameters = NULL;
}
