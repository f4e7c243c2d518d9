/* What the files of a task share: its state while it is under way, and how that begins and ends. */
#pragma once

#include "subnetworks/task.h"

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
    int sent_steps; /* that the device may still be taking */
    double sent_at;
    float *scoring_logits;
};

static inline int64_t divide_up(int64_t amount, int64_t parts)
{
    return (amount + parts - 1) / parts;
}

static inline const struct recipe *recipe_of(const struct task *task)
{
    return &task->setup.plan->spec->recipe;
}

static inline int logits_layer(const struct task *task)
{
    return task->setup.plan->spec->layer_count - 1;
}

adanet_status task_allocate_parameters(struct task *task, adanet_error *err);

/* A task that has been restored or extended has its parameters already. */
adanet_status training_start(struct task *task, adanet_error *err);
void training_end(struct task *task, enum task_state state);
void training_fail(struct task *task, adanet_status failure);

/* Makes a tap of the logits a member's: undoes the transform, and adds the offset. */
void task_complete_tap(const struct task *task, struct row_list rows, struct tap tap);
