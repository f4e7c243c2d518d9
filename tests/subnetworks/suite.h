/* What the tests of plans and learners share. */
#pragma once

#include "tests/adanet/compute/fixture.h"

int run_compile_tests(void);
int run_gradient_tests(void);
int run_learner_tests(void);
int run_update_tests(void);

/* Counts every allocation. The one whose number is `failing_allocation` fails. */
extern _Atomic long allocations;
extern long failing_allocation;

struct learner *new_learner(struct fixture *fixture, struct device *device);

/* Gives the step's loss. */
float take_step(struct learner *learner, struct training_step step, const uint32_t *rows);

/* The learner's state, in the fixture's memory. */
float *saved_state(struct fixture *fixture, struct learner *learner);

/* A layer's values for those rows of the table, in the fixture's memory. */
float *run_layer(struct fixture *fixture, struct device *device, const float *parameters,
                 const char *layer, struct row_list rows);

const struct tensor *tensor_named(const struct fixture *fixture, const char *layer,
                                  const char *role);
