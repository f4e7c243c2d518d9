/* The heads for quantiles and counts, and the frames that numbers are predicted in. */
#include <math.h>

#include "adanet/base/random.h"
#include "adanet/heads/setup.h"
#include "tests/adanet/heads/toy_task.h"

#include "tests/support/check.h"

enum { ROWS = 150, MOST_LOGITS = 8 };

#define QUANTILES "{'loss': 'absolute', 'quantiles': [0.9, 0.2]}"
static const double levels[] = {0.2, 0.5, 0.9};

static const struct {
    const char *options;
    double power; /* 0 for quantiles */
} kinds[] = {
    {QUANTILES, 0},
    {"{'loss': 'poisson'}", 1},
    {"{'loss': 'tweedie'}", 1.5},
    {"{'loss': 'tweedie', 'tweedie_power': 1.8}", 1.8},
};

/* Two targets, of which a third are 0 and some are blank. */
static void make_task(struct toy_task *task, size_t kind)
{
    toy_task_random(task, "r r", kinds[kind].options, ROWS, kind);
    for (size_t i = 0; i < 2 * (size_t)ROWS; i++)
        task->rows.targets[i] = i % 13 == 5 ? NAN : fmaxf(task->rows.targets[i] + 0.4f, 0);
}

static double textbook_deviance(double p, double y, double mean)
{
    if (p == 1)
        return 2 * ((y > 0 ? y * log(y / mean) : 0) - y + mean);
    return 2 * (pow(y, 2 - p) / ((1 - p) * (2 - p)) - y * pow(mean, 1 - p) / (1 - p) +
                pow(mean, 2 - p) / (2 - p));
}

static double pinball(double level, double y, double guess)
{
    return fmax(level * (y - guess), (level - 1) * (y - guess));
}

/* The share of the loss that one logit of one row has. */
static double textbook_loss(const struct toy_task *task, size_t kind, size_t i, double logit)
{
    size_t width = (size_t)task->objective->logit_count, each = width / 2;
    double y = task->rows.targets[i / each], weight = task->rows.weights[i / width];
    if (isnan(y))
        return 0;
    return weight / (double)(ROWS * width) *
           (kinds[kind].power > 0 ? textbook_deviance(kinds[kind].power, y, exp(logit))
                                  : 2 * pinball(levels[i % each], y, logit));
}

static void test_losses_and_derivatives_match_the_textbook(void **state)
{
    (void)state;
    const double nudge = 1e-4;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        struct toy_task task;
        make_task(&task, kind);
        size_t count = ROWS * (size_t)task.objective->logit_count;
        float logits[ROWS * MOST_LOGITS], slopes[ROWS * MOST_LOGITS], bends[ROWS * MOST_LOGITS];
        for (size_t i = 0; i < count; i++)
            logits[i] = (float)random_normal(7, i);
        double want = 0, got = objective_part(task.objective, logits, &task.labels, 1.0 / ROWS,
                                              (struct derivatives){slopes, bends});
        for (size_t i = 0; i < count; i++) {
            double at = textbook_loss(&task, kind, i, logits[i]);
            double above = textbook_loss(&task, kind, i, logits[i] + nudge);
            double below = textbook_loss(&task, kind, i, logits[i] - nudge);
            want += at;
            assert_near(slopes[i], (above - below) / (2 * nudge), 1e-6);
            assert_near(bends[i], (above - 2 * at + below) / (nudge * nudge), 1e-6);
        }
        assert_near(got, want, 1e-5);
        toy_task_free(&task);
    }
}

static double constant_loss(const struct toy_task *task, size_t kind, size_t logit, double value)
{
    size_t width = (size_t)task->objective->logit_count;
    double loss = 0;
    for (size_t row = 0; row < ROWS; row++)
        loss += textbook_loss(task, kind, row * width + logit, value);
    return loss;
}

static void test_constants_are_near_the_best_and_no_rows_own(void **state)
{
    (void)state;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        struct toy_task task;
        make_task(&task, kind);
        for (size_t r = 0; r < ROWS; r++)
            task.rows.weights[r] = 1;
        float constant[MOST_LOGITS];
        objective_constant(task.objective, &task.labels, constant);
        for (size_t k = 0; k < (size_t)task.objective->logit_count; k++) {
            double best = constant_loss(&task, kind, k, constant[k]);
            assert_true(constant_loss(&task, kind, k, constant[k] + 0.1) > best);
            assert_true(constant_loss(&task, kind, k, constant[k] - 0.1) > best);
            for (size_t i = 0; i < 2 * (size_t)ROWS; i++)
                assert_true(constant[k] == 0 || constant[k] != task.rows.targets[i]);
        }
        toy_task_free(&task);
    }
}

/* An odd count of rows, one heavy row, and one group would each give a median away. */
static void test_a_median_lies_in_a_gap_unless_many_rows_have_it(void **state)
{
    (void)state;
    static const char *const options[] = {"{'loss': 'absolute'}", QUANTILES,
                                          "{'loss': 'huber', 'huber_delta': 0.001}"};
    static const struct {
        size_t ties;
        float weight;
    } middles[] = {{1, 1}, {1, 500}, {7, 1}, {41, 1}};
    enum { COUNT = 201, MIDDLE = COUNT / 2 };
    for (size_t i = 0; i < COUNT_OF(options) * COUNT_OF(middles); i++) {
        size_t option = i / COUNT_OF(middles), ties = middles[i % COUNT_OF(middles)].ties;
        struct toy_task task;
        toy_task_random(&task, "r", options[option], COUNT, 1);
        for (size_t r = 0; r < COUNT; r++) {
            size_t distance = r < MIDDLE ? MIDDLE - r : r - MIDDLE;
            size_t steps = distance > ties / 2 ? distance - ties / 2 : 0;
            task.rows.targets[r] = 3 + (r < MIDDLE ? -1.0f : 1.0f) * (float)steps;
            task.rows.weights[r] = r == MIDDLE ? middles[i % COUNT_OF(middles)].weight : 1;
        }
        float constant[MOST_LOGITS];
        objective_constant(task.objective, &task.labels, constant);
        double distance = fabsf(constant[task.objective->heads->quantiles.median] - 3);
        bool is_mean_of_ties = task.objective->heads->loss == LOSS_HUBER && ties > 1;
        if (ties > COUNT / 10 || is_mean_of_ties)
            assert_near(distance, 0, 1e-6);
        else
            assert_near(distance, 0.5, 0.5 - 1e-3);
        toy_task_free(&task);
    }
}

static void test_quantiles_never_cross(void **state)
{
    (void)state;
    struct toy_task task;
    toy_task_random(&task, "r r", QUANTILES, 1, 1);
    const float logits[] = {0, 0, 0, 3, 1, 2};
    struct head second = objective_head_of(task.objective, 1);
    float values[MAX_VALUES];
    head_values(&second, logits, values);
    assert_int_equal(head_value_count(&second), 3);
    assert_true(values[0] == 2 && values[1] == 1 && values[2] == 3);
    toy_task_free(&task);
}

static void test_metrics_are_in_the_rows_own_units(void **state)
{
    (void)state;
    struct toy_task task;
    toy_task_begin(&task, "r", 2);
    task.rows.targets[0] = 3;
    task.labels.frames = (const struct row_frame[]){{100, 10}, {-5, 2}};
    assert_ok(toy_task_make_heads(&task, QUANTILES));
    const float logits[] = {1, 2, 4, 1, 0, -1}; /* 110, 120, 140 for 130; -7, -5, -3 for -5 */
    assert_near(toy_task_metric(&task, "mae", logits), 5, 1e-9);
    assert_near(toy_task_metric(&task, "pinball", logits), (4 + 1 + 0.4 + 0.2) / 4, 1e-9);

    /* Rates of 3 and 0 over exposures of 2 and 0.5, which are also the weights. */
    task.labels.frames = (const struct row_frame[]){{0, 2}, {0, 0.5}};
    task.labels.weights = (const float[]){2, 0.5f};
    task.encoder.has_exposure = true;
    const char *const names[] = {NULL, "poisson_deviance", "tweedie_deviance", "tweedie_deviance"};
    for (size_t kind = 1; kind < COUNT_OF(kinds); kind++) {
        assert_ok(toy_task_make_heads(&task, kinds[kind].options));
        double power = kinds[kind].power;
        assert_near(toy_task_metric(&task, names[kind], (const float[]){0, 0}),
                    (textbook_deviance(power, 6, 2) + textbook_deviance(power, 0, 0.5)) / 2, 1e-9);
        assert_string_equal(metric_default(task.objective)->name, names[kind]);
    }
    toy_task_free(&task);
}

static void test_json_keeps_levels_and_powers(void **state)
{
    (void)state;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        struct toy_task task;
        make_task(&task, kind);
        cJSON *json = objective_to_json(task.objective);
        struct objective *read;
        assert_ok(objective_from_json(json, &task.encoder, &read, &test_error));
        static const float logits[ROWS * MOST_LOGITS];
        assert_int_equal(head_value_count(read->heads), head_value_count(task.objective->heads));
        assert_true(objective_loss(read, logits, &task.labels, NULL) ==
                    objective_loss(task.objective, logits, &task.labels, NULL));
        objective_free(read);
        cJSON_Delete(json);
        toy_task_free(&task);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_losses_and_derivatives_match_the_textbook),
        cmocka_unit_test(test_constants_are_near_the_best_and_no_rows_own),
        cmocka_unit_test(test_a_median_lies_in_a_gap_unless_many_rows_have_it),
        cmocka_unit_test(test_quantiles_never_cross),
        cmocka_unit_test(test_metrics_are_in_the_rows_own_units),
        cmocka_unit_test(test_json_keeps_levels_and_powers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
