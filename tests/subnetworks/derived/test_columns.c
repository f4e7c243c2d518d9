/* A fold's derived columns: their values, and which rows they may rest on. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/random.h"
#include "adanet/data/encode/encode.h"
#include "subnetworks/derived/fit.h"
#include "subnetworks/derived/screen.h"

#include "tests/support/check.h"

enum { ROWS = 400, TRAINING = 300, LEVELS = 200, WIDTH = 8, STATISTICS = WIDTH * LEVELS * 3 };
enum { FIRST_STATISTIC = WIDTH * DERIVED_ENTRIES, PARAMETERS = FIRST_STATISTIC + STATISTICS };

/* Two numbers, a category of 3 levels, and one whose last 100 levels have one training row each. */
struct rig {
    struct number_feature numbers[2];
    struct category_feature categories[2];
    struct encoder encoder;
    struct head head;
    struct objective objective;
    struct derived derived;
    struct rows table;
    struct fold_data data;
    float x[ROWS][2], targets[ROWS], ensemble[ROWS];
    uint32_t codes[ROWS][2], rows[ROWS], owners[ROWS];
    float parameters[PARAMETERS], values[ROWS][WIDTH];
};

static struct rig *rig_new(void)
{
    static const float knots[] = {-2, 2};
    static const int both[] = {0, 1};
    struct rig *rig = NEW(struct rig, 1);
    for (int i = 0; i < 2; i++) {
        rig->numbers[i] = (struct number_feature){
            .center = 3.7 + 11 * i, .scale = 1.3 + 40 * i, .knots = knots, .knot_count = 2};
        rig->categories[i].level_count = i ? LEVELS : 3;
    }
    rig->encoder = (struct encoder){.numbers = rig->numbers,
                                    .categories = rig->categories,
                                    .number_count = 2,
                                    .category_count = 2};
    rig->head = (struct head){.kind = TASK_REGRESSION,
                              .loss = LOSS_SQUARED,
                              .logit_count = 1,
                              .target_count = 1,
                              .weight = 1};
    rig->objective = (struct objective){
        .heads = &rig->head, .head_count = 1, .logit_count = 1, .target_count = 1};
    rig->derived = (struct derived){
        {.keep = 3, .budget = 1e6},
        &rig->encoder,
        {both, 2},
        {both, 2},
        WIDTH,
        .sketch_count = 1,
        .statistic_count = STATISTICS,
        .statistics_offset = FIRST_STATISTIC,
    };
    rig->table = (struct rows){
        ROWS, 2, 2, 1, .numbers = *rig->x, .codes = *rig->codes, .targets = rig->targets};
    rig->data = (struct fold_data){
        &rig->derived, &rig->objective,           &rig->table,
        rig->targets,  .ensemble = rig->ensemble, .training = {rig->rows, TRAINING}};
    for (uint32_t row = 0; row < ROWS; row++) {
        rig->rows[row] = row;
        rig->x[row][0] = (float)random_normal(row, 0);
        rig->x[row][1] = (float)random_normal(row, 1);
        rig->codes[row][0] = random_below(row, 7, 3);
        rig->codes[row][1] = row < 200 ? row / 2 : 100 + row % 100;
        rig->targets[row] = rig->x[row][0] * (rig->x[row][1] + (float)rig->codes[row][0]);
    }
    return rig;
}

static void fit_one(struct rig *rig, struct formula formula)
{
    memset(rig->parameters, 0, sizeof rig->parameters);
    derived_column_store(&rig->derived, rig->parameters, 0,
                         (struct derived_column){.formula = formula});
    assert_ok(derived_fit(&rig->data, rig->parameters, *rig->values, &test_error));
}

static void test_ties_and_zeros_survive_encoding(void **state)
{
    (void)state;
    struct rig *rig = rig_new();
    float x, y, value;
    struct formula_inputs inputs = {{&x, &y}, .count = 1};
    for (uint64_t i = 0; i < 2000; i++) {
        double a = i ? random_normal(1, i) * pow(10, (double)(i % 9) - 3) : 0;
        bool is_tied = i % 2 == 0;
        x = encode_number(a, rig->numbers[0].center, rig->numbers[0].scale);
        y = encode_number(is_tied ? a : a + 1e-5 * fmax(fabs(a), 1), rig->numbers[1].center,
                          rig->numbers[1].scale);
        formula_apply(&rig->encoder, (struct formula){FORMULA_EQUAL, {0, 1}, 0}, &inputs, NULL,
                      &value);
        assert_true(value == is_tied);
        formula_apply(&rig->encoder, (struct formula){FORMULA_RATIO, {0, 1}, 0}, &inputs, NULL,
                      &value);
        assert_true(i == 0 ? isnan(value) : (value == 1) == is_tied);
    }
    free(rig);
}

static void test_held_out_rows_change_nothing(void **state)
{
    (void)state;
    struct rig *rigs[] = {rig_new(), rig_new()};
    for (size_t row = TRAINING; row < ROWS; row++) {
        rigs[1]->targets[row] = rigs[1]->ensemble[row] = rigs[1]->x[row][0] = 50;
        rigs[1]->codes[row][1] = 0;
    }
    for (int i = 0; i < 2; i++) {
        assert_ok(derived_screen(&rigs[i]->data, rigs[i]->parameters, &test_error));
        assert_ok(derived_fit(&rigs[i]->data, rigs[i]->parameters, *rigs[i]->values, &test_error));
    }
    assert_int_not_equal(derived_column_at(&rigs[0]->derived, rigs[0]->parameters, 1).formula.kind,
                         FORMULA_NONE);
    assert_memory_equal(rigs[0]->parameters, rigs[1]->parameters, sizeof rigs[0]->parameters);
    assert_memory_equal(rigs[0]->values, rigs[1]->values, TRAINING * sizeof *rigs[0]->values);
    free(rigs[0]);
    free(rigs[1]);
}

static void test_no_statistic_rests_on_one_owner(void **state)
{
    (void)state;
    struct rig *rig = rig_new();
    const float *statistics = rig->parameters + FIRST_STATISTIC;
    for (uint32_t row = 0; row < ROWS; row++)
        rig->owners[row] = row < 100 ? row / 2 : row;
    for (enum formula_kind kind = FORMULA_DEVIATION; kind <= FORMULA_TARGET; kind++) {
        for (int grouped = 0; grouped < 2; grouped++) {
            rig->data.owners = grouped ? rig->owners : NULL;
            fit_one(rig, (struct formula){kind, {1, 1}, 0});
            for (int level = 0; level < LEVELS; level++)
                assert_int_equal(statistics[level] != 0, level >= 50 * grouped && level < 100);
        }
    }
    free(rig);
}

static void test_a_row_does_not_see_its_own_target(void **state)
{
    (void)state;
    struct rig *rig = rig_new();
    for (size_t row = 0; row < ROWS; row++)
        rig->targets[row] = (float)random_normal(5, row);
    fit_one(rig, (struct formula){FORMULA_TARGET, {1, 1}, 0});
    float stored[TRAINING][WIDTH];
    derived_values(&rig->derived, rig->parameters, &rig->table, rig->data.training, *stored);
    double seen = 0, leaked = 0;
    for (size_t row = 0; row < TRAINING; row++) {
        seen += rig->values[row][0] * rig->targets[row];
        leaked += stored[row][0] * rig->targets[row];
    }
    assert_true(fabs(seen) < 0.3 * leaked);
    free(rig);
}

static int always(void *context)
{
    (void)context;
    return 1;
}

static void assert_gives_up(struct halt *halt)
{
    struct rig *rig = rig_new();
    rig->data.halt = halt;
    assert_refused(derived_screen(&rig->data, rig->parameters, &test_error), ADANET_CANCELLED,
                   "interrupted");
    assert_int_equal(derived_column_at(&rig->derived, rig->parameters, 0).formula.kind,
                     FORMULA_NONE);
    free(rig);
}

static void test_a_cancelled_or_late_screen_chooses_nothing(void **state)
{
    (void)state;
    adanet_observer observer = {sizeof observer, .should_stop = always};
    struct halt cancelled = halt_for(&observer), late = halt_for(NULL);
    late.deadline = -INFINITY;
    assert_gives_up(&cancelled);
    assert_gives_up(&late);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ties_and_zeros_survive_encoding),
        cmocka_unit_test(test_held_out_rows_change_nothing),
        cmocka_unit_test(test_no_statistic_rests_on_one_owner),
        cmocka_unit_test(test_a_row_does_not_see_its_own_target),
        cmocka_unit_test(test_a_cancelled_or_late_screen_chooses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
