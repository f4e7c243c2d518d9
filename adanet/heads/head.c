#include "adanet/heads/head.h"

extern const struct head_rules regression_head, binary_head, multiclass_head, multilabel_head;

const struct head_rules *const head_table[TASK_KIND_COUNT] = {
    [TASK_REGRESSION] = &regression_head,
    [TASK_BINARY] = &binary_head,
    [TASK_MULTICLASS] = &multiclass_head,
    [TASK_MULTILABEL] = &multilabel_head,
};
