/* What lies behind a learner: one device (solo.c), replicas (replicas.c), or its layers on several
 * devices (relay.c). */
#pragma once

#include "subnetworks/plan/binding.h"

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
};

/* The start of each kind's own struct. */
struct learner {
    const struct learner_kind *kind;
    const struct plan *plan;
};

/* The state starts as zeros. Whatever the result, *out is NULL or is to be freed. */
adanet_status solo_new(const struct plan *plan, struct device *device, const struct feed *feed,
                       uint64_t key, struct learner **out, adanet_error *err);
adanet_status replicas_new(const struct plan *plan, const struct spread *spread,
                           const struct feed *feed, uint64_t key, struct learner **out,
                           adanet_error *err);
adanet_status relay_new(const struct plan *plan, const struct spread *spread,
                        const struct feed *feed, uint64_t key, struct learner **out,
                        adanet_error *err);

/* These two take only what solo_new() made. */
const struct binding *solo_binding(const struct learner *learner);
adanet_status solos_train(struct learner *const *learners, const struct training_slice *slices,
                          int count, adanet_error *err);

static inline size_t plan_batch_size(const struct plan *plan)
{
    return (size_t)plan->spec->recipe.batch_size;
}

/* Enough both to train and to predict. */
static inline size_t learner_scratch_size(const struct binding *binding)
{
    return MAX(binding->plan->code.train_width * plan_batch_size(binding->plan),
               binding_predict_size(binding, SIZE_MAX));
}
