/* A few steps, a restart and a prediction, by a learner that lies over any devices. */
#pragma once

#include "tests/gpu/group.h"

enum { PREDICTED_ROWS = 20 };

struct lesson {
    struct outcome outcome;
    float predictions[PREDICTED_ROWS * LOGITS];
    float *state;
};

/* The fixture is like group_fixture(). `spread` needs only its kind and first layers. */
adanet_status lesson_take(struct lesson *lesson, struct fixture *fixture, const char *devices,
                          struct spread spread);
