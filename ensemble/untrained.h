/* A member before it is frozen: how a proposal becomes one, and what training it takes. */
#pragma once

#include "adanet/data/dataset.h"
#include "adanet/data/folds.h"
#include "ensemble/ensemble.h"
#include "subnetworks/task.h"

/* What a search supplies beside the spec. The context and the folds must outlive the member. */
struct member_setting {
    const struct member_context *context;
    const struct dataset *dataset;
    const struct folds *folds;
    const struct ensemble *previous; /* which it may link to, or fit the residual of */
    const struct recipe *defaults;
    int64_t step_limit; /* 0 for none */
    int iteration;
};

/* A fault in the spec is ADANET_ERR_USAGE. Release *out, which starts as NULL, even on failure. */
adanet_status member_from_spec(const struct member_setting *setting, const cJSON *json,
                               struct member **out, adanet_error *err);

/* The steps that one fold will train for, and the work that all the folds will take. */
int64_t member_step_count(const struct member *member, int fold);
double member_planned_flops(const struct member *member);

/* The part of that work that comes before the first step. */
double member_start_flops(const struct member *member);

/* Lets no fold train for longer. The spec then says so, so that a replay does the same. */
void member_shorten(struct member *member, int64_t steps);

/* What it holds until its iteration ends, and what each fold adds while that is training. */
struct member_memory {
    double lasting_bytes, learner_bytes;
};
struct member_memory member_memory(const struct member *member, size_t table_rows);

/* The part of a fold's setup that follows from the member. `prior` is the best constant logits. */
struct task_setup member_task_setup(const struct member *member, int fold, const float *prior);

/* The rows' targets as it learns them. NULL when memory runs out. */
const float *member_targets(const struct member *member, const struct rows *rows,
                            struct arena *arena);

/* The table as all the folds of a forest read it. NULL for a network, or when memory runs out. */
const struct bin_table *member_bins(const struct member *member, const struct rows *rows,
                                    struct pool *pool, struct arena *arena);
