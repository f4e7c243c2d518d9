#include "subnetworks/task/training.h"

#include <stdlib.h>

#include "adanet/base/random.h"
#include "subnetworks/derived/fit.h"
#include "subnetworks/derived/screen.h"
#include "subnetworks/learners/trees.h"

enum { FEWEST_SCORINGS = 8, USUAL_TRAINING_POINTS = 20 };

int64_t summary_interval(int64_t wanted, int64_t step_count)
{
    if (wanted == 0)
        return divide_up(step_count, USUAL_TRAINING_POINTS);
    return wanted * divide_up(step_count, wanted * MAX_TRAINING_POINTS);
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

adanet_status task_allocate_parameters(struct task *task, adanet_error *err)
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

adanet_status training_start(struct task *task, adanet_error *err)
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
        TRY(task_allocate_parameters(task, err));
        initialize_parameters(task);
    }
    training->rows = *setup->feed.rows;
    training->feed = setup->feed;
    training->feed.rows = &training->rows;
    if (setup->plan->derived)
        TRY(derive_columns(task, is_fresh, err));
    return setup->plan->forest ? start_forest(task, err) : start_network(task, err);
}

void training_end(struct task *task, enum task_state state)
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

void training_fail(struct task *task, adanet_status failure)
{
    task->failure = failure;
    training_end(task, TASK_FAILED);
}

void task_release(struct task *task)
{
    training_end(task, task->progress.state);
    workspace_free(task->workspace);
    network_free(task->network);
    free(task->parameters);
    task->workspace = NULL;
    task->network = NULL;
    task->parameters = NULL;
}

void task_restart(struct task *task)
{
    task_release(task);
    *task = (struct task){.setup = task->setup};
}

void task_complete_tap(const struct task *task, struct row_list rows, struct tap tap)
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
    task_complete_tap(task, rows, tap);
    return ADANET_OK;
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
