/* Networks over a random table, to be timed. */
#pragma once

#include "subnetworks/learners/learner.h"

struct workload {
    const char *name;
    int numbers, categories,
        classes;                  /* two classes have one logit; no columns, grey 28x28 images */
    const char *spec;             /* JSON */
    int networks, predicted_rows; /* both 0 for training */
    int threads;
};

struct rig;

adanet_status rig_new(const struct workload *workload, struct rig **out, adanet_error *err);
void rig_free(struct rig *rig);

/* Takes `count` training steps, or predicts the rows with all the networks that many times. */
adanet_status rig_run(struct rig *rig, int count, adanet_error *err);

/* Of one step or prediction. */
double rig_flops(const struct rig *rig);
