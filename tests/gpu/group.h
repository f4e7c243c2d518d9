/* Networks of one shape, trained by one job on any device. */
#pragma once

#include "subnetworks/learners/binding.h"
#include "tests/adanet/compute/fixture.h"

enum { LANES = 3, STEPS = 5, BATCH = 12, LOGITS = 4, HIDDEN = 9 };

/* What one network's steps give back. */
struct outcome {
    float losses[STEPS];
    float logits[STEPS * BATCH * LOGITS], hidden[STEPS * BATCH * HIDDEN];
};

struct group {
    struct fixture *fixture; /* with every kind of layer and loss */
    struct plan_binding binding;
    struct region regions[MAX_REGIONS];
    struct training_step steps[LANES][STEPS];
    struct outcome outcomes[LANES];
    float *states; /* a network's after another's */
};

/* Compares floats. */
void assert_all_near(const void *got, const void *want, size_t bytes, double tolerance);

struct fixture *group_fixture(void);

/* Close it even after a failure. */
adanet_status group_open(struct group *group, struct fixture *fixture, struct device *device);
void group_close(struct group *group);

/* Submits the steps from `first` up to `end`, and does not wait. */
adanet_status group_submit(struct group *group, int first, int end);

/* Waits, and fetches the states. */
adanet_status group_finish(struct group *group);
