/* What each kind of learner implements. A kind's constructor leaves the state as zeros, and
 * whatever its result, *out is NULL or is to be freed. */
#pragma once

#include "subnetworks/learners/binding.h"
#include "subnetworks/learners/learner.h"

/* `offset` and `size` are within the plan's state, and cover whole copies of the parameters. */
struct learner_kind {
    adanet_status (*train)(struct learner *learner, const struct training_slice *slice,
                           adanet_error *err);
    adanet_status (*run)(struct learner *learner, struct row_list rows, struct tap tap,
                         adanet_error *err);
    adanet_status (*read)(struct learner *learner, size_t offset, float *words, size_t size,
                          adanet_error *err);
    adanet_status (*write)(struct learner *learner, size_t offset, const float *words, size_t size,
                           adanet_error *err);
    void (*free)(struct learner *learner);

    /* NULL unless train() may return before its steps are taken. */
    adanet_status (*wait)(struct learner *learner, adanet_error *err);
};

/* The start of each kind's own struct. */
struct learner {
    const struct learner_kind *kind;
    const struct plan *plan;
};

static inline size_t plan_batch_size(const struct plan *plan)
{
    return (size_t)plan->spec->recipe.batch_size;
}

/* Enough both to train and to predict. */
static inline size_t learner_scratch_size(const struct plan_binding *binding)
{
    return MAX(binding->plan->code.train_width * plan_batch_size(binding->plan),
               binding_predict_size(binding, SIZE_MAX));
}
