/* Tests that start from an untouched stand-in, and must leave nothing on it. */
#pragma once

#include <stdlib.h>

#include "tests/gpu/short_training.h"
#include "tests/gpu/stand_in/stand_in.h"
#include "tests/search/harness.h"
#include "tests/support/check.h"

static inline int reset(void **state)
{
    (void)state;
    static const char *const settings[] = {"STAND_IN_DEVICES",    "STAND_IN_MEGABYTES",
                                           "STAND_IN_CAPABILITY", "STAND_IN_DRIVER",
                                           "STAND_IN_FAULTY",     "STAND_IN_NCCL"};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        unsetenv(settings[i]);
    stand_in = (struct stand_in){0};
    return setenv("ADANET_MODULE_PATH", STAND_IN_DIR, 1);
}

static inline int check_nothing_is_left(void **state)
{
    (void)state;
    assert_int_equal(stand_in.alive, 0);
    return 0;
}

static inline adanet_status try_with(const char *settings)
{
    stand_in = (struct stand_in){0};
    return try_search((struct attempt){"placed", .data = toy_file(TOY_BINARY, 90, 1)},
                      "'generator': {'name': 'pool', 'candidates': [{'name': 'a'}, {'name': 'b', "
                      "'hidden_units': [4]}]}, 'folds': 3, 'steps': 5, 'max_iterations': 1, "
                      "'abandon': false, 'threads': 1, %s",
                      settings);
}

#define FRESH(test) cmocka_unit_test_setup_teardown(test, reset, check_nothing_is_left)
