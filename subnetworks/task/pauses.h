/* The steps at which a task pauses: to record its loss, to be scored, and to finish. */
#pragma once

#include "subnetworks/task.h"

int64_t steps_to_pause(const struct task *task);

/* Records, scores or finishes the task, if the step just reached calls for it. */
adanet_status pause_after_step(struct task *task, adanet_error *err);

/* Until it is told, a forest uses the trees that suit its own scoring rows. */
void task_use_lowest_point(struct task *task);
