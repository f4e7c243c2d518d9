#include <math.h>

#include "adanet/base/random.h"

#include "tests/support/check.h"

static void test_random_numbers_have_their_distributions(void **state)
{
    (void)state;
    enum { DRAWS = 20000 };
    double uniform = 0, normal = 0, squares = 0;
    for (uint64_t i = 0; i < DRAWS; i++) {
        uniform += random_uniform(1, i) / DRAWS;
        normal += random_normal(2, i) / DRAWS;
        squares += pow(random_normal(2, i), 2) / DRAWS;
    }
    assert_near(uniform, 0.5, 0.005);
    assert_near(normal, 0, 0.02);
    assert_near(squares, 1, 0.02);
    /* SplitMix64's first output from a state of zero. */
    assert_int_equal(random_bits(0, 0), 0xe220a8397b1dcdafU);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_numbers_have_their_distributions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
