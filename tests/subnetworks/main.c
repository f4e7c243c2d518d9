#include <errno.h>

#include "tests/subnetworks/suite.h"
#include "tests/support/check.h"

_Atomic long allocations;
long failing_allocation = -1;

#define WRAP(type, name, failure, parameters, arguments)                                  \
    type __real_##name parameters; /* NOLINT(bugprone-macro-parentheses) */               \
    type __wrap_##name parameters; /* NOLINT(bugprone-macro-parentheses) */               \
    type __wrap_##name parameters  /* NOLINT(bugprone-macro-parentheses) */               \
    {                                                                                     \
        return allocations++ == failing_allocation ? (failure) : __real_##name arguments; \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(int, posix_memalign, ENOMEM, (void **out, size_t alignment, size_t size),
     (out, alignment, size))

struct learner *new_learner(struct fixture *fixture, struct device *device)
{
    struct learner *learner = NULL;
    assert_ok(learner_new(fixture->plan, device, &fixture->feed, fixture->parameters, 42, &learner,
                          &test_error));
    return learner;
}

float take_step(struct learner *learner, struct training_step step, const uint32_t *rows)
{
    float loss = 0;
    struct training_slice slice = {&step, 1, rows, .losses = &loss};
    assert_ok(learner_train(learner, &slice, &test_error));
    return loss;
}

float *saved_state(struct fixture *fixture, struct learner *learner)
{
    float *state = fixture_floats(fixture, learner_state_size(fixture->plan));
    assert_ok(learner_save(learner, state, &test_error));
    return state;
}

float *run_layer(struct fixture *fixture, struct device *device, const float *parameters,
                 const char *layer, struct row_list rows)
{
    struct tap tap = {.layer = spec_find_layer(fixture->spec, layer)};
    assert_true(tap.layer >= 0);
    tap.values = fixture_floats(fixture, rows.count * fixture->plan->shapes[tap.layer].width);
    struct network *network = NULL;
    struct workspace *workspace = NULL;
    assert_ok(network_new(fixture->plan, device, parameters, &network, &test_error));
    assert_ok(workspace_new(device, &workspace, &test_error));
    assert_ok(network_run(network, workspace, &fixture->feed, rows, &tap, 1, &test_error));
    workspace_free(workspace);
    network_free(network);
    return tap.values;
}

const struct tensor *tensor_named(const struct fixture *fixture, const char *layer,
                                  const char *role)
{
    const struct tensor *tensor =
        plan_tensor(fixture->plan, spec_find_layer(fixture->spec, layer), role);
    assert_non_null(tensor);
    return tensor;
}

int main(void)
{
    int failures = run_compile_tests();
    failures += run_gradient_tests();
    failures += run_update_tests();
    failures += run_learner_tests();
    return failures > 0;
}
