#include "search/thinning/mimic.h"

#include <math.h>

#include "adanet/base/random.h"
#include "ensemble/mixture/solver/gram.h"

#include "tests/support/check.h"

enum { ROWS = 60, MEMBERS = 4, FOLDS = 3, PARTS = MEMBERS * FOLDS };

struct trial {
    struct arena arena;
    double parts[PARTS][ROWS], times[MEMBERS];
    double gram[PARTS * PARTS], shares[PARTS];
};

/* All share a signal. Each member and each fold strays from it by so much. */
static struct trial trial_of(uint64_t key, double member_spread, double fold_spread)
{
    struct trial trial = {0};
    for (int part = 0; part < PARTS; part++) {
        trial.times[part / FOLDS] = 1 + random_below(key, part / FOLDS, 9);
        for (int row = 0; row < ROWS; row++)
            trial.parts[part][row] =
                random_normal(key, row) +
                member_spread * random_normal(random_bits(key, PARTS + part / FOLDS), row) +
                fold_spread * random_normal(random_bits(key, part), row);
    }
    return trial;
}

static struct mimic *start(struct trial *trial)
{
    for (int i = 0; i < PARTS * PARTS; i++)
        trial->gram[i] = vector_dot(trial->parts[i / PARTS], trial->parts[i % PARTS], ROWS);
    return mimic_new(trial->gram, trial->times, MEMBERS, FOLDS, &trial->arena);
}

static double squared_error(const struct trial *trial, const double *shares)
{
    double error[ROWS] = {0};
    for (int part = 0; part < PARTS; part++)
        vector_add(trial->parts[part], ROWS, shares[part] - 1.0 / FOLDS, error);
    return vector_dot(error, error, ROWS);
}

static int count_shares(const double *shares, int count)
{
    int kept = 0;
    for (int i = 0; i < count; i++)
        kept += shares[i] > 0;
    return kept;
}

static void test_parts_go_one_by_one_and_no_other_factor_is_nearer(void **state)
{
    (void)state;
    for (uint64_t key = 0; key < 30; key++) {
        struct trial trial = trial_of(key, 0.5, 0.3);
        struct mimic *mimic = start(&trial);
        for (int left = PARTS - 1; left > 0; left--) {
            assert_true(mimic_drop(mimic, INFINITY, trial.shares));
            assert_int_equal(count_shares(trial.shares, PARTS), left);
            for (int change = 0; change < 2 * MEMBERS; change++) {
                double other[PARTS];
                for (int part = 0; part < PARTS; part++)
                    other[part] = trial.shares[part] *
                                  (part / FOLDS != change / 2 ? 1 : 0.999 + 0.002 * (change % 2));
                assert_true(squared_error(&trial, trial.shares) <= squared_error(&trial, other));
            }
        }
        assert_false(mimic_drop(mimic, INFINITY, trial.shares));
        arena_free(&trial.arena);
    }
}

static void test_of_members_that_are_alike_the_fastest_is_left_with_all_the_weight(void **state)
{
    (void)state;
    for (int fastest = 0; fastest < MEMBERS; fastest++) {
        struct trial trial = trial_of(fastest, 0.01, 0.01);
        for (int member = 0; member < MEMBERS; member++)
            trial.times[member] = member == fastest ? 1 : 1e6;
        for (struct mimic *mimic = start(&trial); mimic_drop(mimic, INFINITY, trial.shares);)
            continue;
        const double *own = trial.shares + (size_t)fastest * FOLDS;
        assert_near(own[0] + own[1] + own[2], MEMBERS, 0.05);
        arena_free(&trial.arena);
    }
}

static void test_a_saving_beyond_what_is_wanted_buys_nothing(void **state)
{
    (void)state;
    for (int is_little = 0; is_little < 2; is_little++) {
        struct trial trial = trial_of(3, 0.5, 0.3);
        trial.times[0] = 1e6;
        for (int row = 0; row < FOLDS * ROWS; row++)
            trial.parts[row / ROWS][row % ROWS] *= 10;
        assert_true(mimic_drop(start(&trial), is_little ? 1 : INFINITY, trial.shares));
        assert_int_equal(count_shares(trial.shares, FOLDS), FOLDS - !is_little);
        arena_free(&trial.arena);
    }
}

/* The first member is the second less the third, so least squares would turn the third round. */
static void test_no_share_is_negative(void **state)
{
    (void)state;
    struct trial trial = trial_of(1, 2, 0);
    for (int row = 0; row < FOLDS * ROWS; row++)
        trial.parts[row / ROWS][row % ROWS] =
            5 * (trial.parts[FOLDS][row % ROWS] - trial.parts[2 * FOLDS][row % ROWS]);
    trial.times[0] = 1e12;
    for (struct mimic *mimic = start(&trial); mimic_drop(mimic, INFINITY, trial.shares);)
        for (int part = 0; part < PARTS; part++)
            assert_true(trial.shares[part] >= 0);
    arena_free(&trial.arena);
}

static void test_copies_and_zeros_cost_nothing(void **state)
{
    (void)state;
    struct trial trial = trial_of(2, 0, 0);
    memset(trial.parts, 0, FOLDS * sizeof *trial.parts);
    for (struct mimic *mimic = start(&trial); mimic_drop(mimic, INFINITY, trial.shares);)
        assert_near(squared_error(&trial, trial.shares), 0, 1e-6);
    assert_int_equal(count_shares(trial.shares, PARTS), 1);
    arena_free(&trial.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_parts_go_one_by_one_and_no_other_factor_is_nearer),
        cmocka_unit_test(test_of_members_that_are_alike_the_fastest_is_left_with_all_the_weight),
        cmocka_unit_test(test_a_saving_beyond_what_is_wanted_buys_nothing),
        cmocka_unit_test(test_no_share_is_negative),
        cmocka_unit_test(test_copies_and_zeros_cost_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
