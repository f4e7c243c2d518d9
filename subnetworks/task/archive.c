/* A task as bytes, for a checkpoint or another rank. */
#include <stdlib.h>

#include "subnetworks/task/pauses.h"
#include "subnetworks/task/training.h"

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
        TRY(task_allocate_parameters(task, err));
    ARCHIVE(archive, task->parameters, task->setup.plan->parameter_span);
    if (under_way && !task->training)
        TRY(training_start(task, err));
    if (archive->restoring && !under_way)
        task_use_lowest_point(task);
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
