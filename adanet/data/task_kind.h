/* What is to be predicted. */
#pragma once

#include <stdbool.h>

/* Each has a head in adanet/heads, but for TASK_AUTO, which leaves the choice to the data. */
enum task_kind {
    TASK_REGRESSION,
    TASK_BINARY,
    TASK_MULTICLASS,
    TASK_MULTILABEL,
    TASK_AUTO,
    TASK_KIND_COUNT,
};

static const char *const task_kind_names[TASK_KIND_COUNT + 1] = {
    [TASK_REGRESSION] = "regression", [TASK_BINARY] = "binary", [TASK_MULTICLASS] = "multiclass",
    [TASK_MULTILABEL] = "multilabel", [TASK_AUTO] = "auto",
};

/* Whether its targets are numbers, and not labels. */
static inline bool task_takes_numbers(enum task_kind task)
{
    return task == TASK_REGRESSION;
}
