/* A few steps, a restart and a prediction, by a learner that lies over any devices. */
#pragma once

#include "tests/gpu/group.h"

enum { PREDICTED_ROWS = 20 };

struct short_training {
    struct outcome outcome;
    float predictions[PREDICTED_ROWS * LOGITS];
    float *state;
};

/* The fixture is like group_fixture(). `spread` needs only its kind and first layers. If it has a
 * count of devices, the one named is opened that often. */
adanet_status train_briefly(struct short_training *training, struct fixture *fixture,
                            const char *devices, struct spread spread);
