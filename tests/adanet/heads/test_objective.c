#include <math.h>
#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/heads/setup.h"
#include "adanet/heads/vectorized.h"
#include "tests/adanet/heads/coverage.h"
#include "tests/adanet/heads/toy_task.h"

#include "tests/support/check.h"

static const struct {
    const char *targets, *options;
} kinds[] = {
    {"r", "{}"},
    {"r r r", "{'loss': 'absolute'}"},
    {"r r", "{'loss': 'huber', 'huber_delta': 0.7, 'loss_reduction': 'sum'}"},
    {"2", "{}"},
    {"2", "{'class_weights': {'c1': 5}}"},
    {"5", "{}"},
    {"4", "{'class_weights': 'balanced'}"},
    {"2 2 2", "multilabel"},
    {"r r 3 r 2", "{'heads': {'t2': {'weight': 2, 'class_weights': {'c0': 0.25}},"
                  "           't3': {'loss': 'huber', 'weight': 0.5}}}"},
};

struct logits {
    size_t count;
    float *floats, *gradient;
    double *doubles;
};

static struct logits random_logits(struct toy_task *task, double spread)
{
    size_t count = task->labels.count * task->objective->logit_count;
    struct logits logits = {count, ARENA_NEW(&task->arena, float, count),
                            ARENA_NEW(&task->arena, float, count + 1),
                            ARENA_NEW(&task->arena, double, count)};
    for (size_t i = 0; i < count; i++)
        logits.doubles[i] = logits.floats[i] = (float)(spread * random_normal(77, i));
    return logits;
}

static void test_exp_and_log(void **state)
{
    (void)state;
    for (int i = 0; i <= 60000; i++) {
        float x = (float)i / 1000, unit = (float)(i + 1) / 60001;
        assert_near(exp_falling(x) / exp(-(double)x) - 1, 0, 2e-7);
        assert_near(log1p_unit(unit) / log1p((double)unit) - 1, 0, 3e-7);
    }
    assert_true(exp_falling(0) == 1);
    assert_true(exp_falling(-INFINITY) == exp_falling(60));
    assert_true(isnan(exp_falling(NAN)));
}

static void test_losses_match_their_definitions(void **state)
{
    (void)state;
    static const size_t sizes[] = {1, 7, 128, 129, 300};
    for (size_t c = 0; c < COUNT_OF(kinds) * COUNT_OF(sizes) * 2; c++) {
        size_t kind = c % COUNT_OF(kinds), size = c / COUNT_OF(kinds) / 2;
        bool is_extreme = c / COUNT_OF(kinds) % 2;
        struct toy_task task;
        toy_task_random(&task, kinds[kind].targets, kinds[kind].options, sizes[size], c);
        if (is_extreme)
            task.labels.weights = NULL;
        struct logits logits = random_logits(&task, is_extreme ? 500 : 2);
        double *slopes = ARENA_NEW(&task.arena, double, logits.count);
        double want = toy_task_plain_loss(&task, logits.doubles, slopes);

        logits.gradient[logits.count] = 9;
        double got = objective_loss(task.objective, logits.floats, &task.labels, logits.gradient);
        assert_near(got, want, 1e-6);
        assert_true(got == objective_loss(task.objective, logits.floats, &task.labels, NULL));
        assert_true(logits.gradient[logits.count] == 9);
        for (size_t i = 0; i < logits.count; i++)
            assert_near(logits.gradient[i], slopes[i], 1e-6);
        toy_task_free(&task);
    }
}

static void test_gradients_match_finite_differences(void **state)
{
    (void)state;
    const float nudge = 0x1p-7f;
    struct head_coverage coverage = {0};
    for (size_t c = 0; c < COUNT_OF(kinds); c++) {
        struct toy_task task;
        toy_task_random(&task, kinds[c].targets, kinds[c].options, 5, c);
        struct logits logits = random_logits(&task, 1.5);
        objective_loss(task.objective, logits.floats, &task.labels, logits.gradient);
        for (size_t i = 0; i < logits.count; i++) {
            float middle = logits.floats[i];
            logits.floats[i] = middle + nudge;
            double above = objective_loss(task.objective, logits.floats, &task.labels, NULL);
            logits.floats[i] = middle - nudge;
            double below = objective_loss(task.objective, logits.floats, &task.labels, NULL);
            logits.floats[i] = middle;
            assert_near(logits.gradient[i], (above - below) / (2 * nudge), 1e-4);
        }
        head_coverage_add(&coverage, task.objective);
        toy_task_free(&task);
    }
    assert_every_head(&coverage, "gradient test in " __FILE__);
}

static void test_the_diagonal_is_the_slope_of_the_gradient(void **state)
{
    (void)state;
    const float nudge = 0x1p-7f;
    for (size_t c = 0; c < COUNT_OF(kinds); c++) {
        struct toy_task task;
        toy_task_random(&task, kinds[c].targets, kinds[c].options, 5, c);
        struct logits logits = random_logits(&task, 1.5);
        float *curvature = ARENA_NEW(&task.arena, float, logits.count);
        objective_part(task.objective, logits.floats, &task.labels,
                       objective_scale(task.objective, 5),
                       (struct derivatives){logits.gradient, curvature});
        objective_take_diagonal(task.objective, 5, curvature);
        for (size_t i = 0; i < logits.count; i++) {
            float middle = logits.floats[i];
            logits.floats[i] = middle + nudge;
            objective_loss(task.objective, logits.floats, &task.labels, logits.gradient);
            double above = logits.gradient[i];
            logits.floats[i] = middle - nudge;
            objective_loss(task.objective, logits.floats, &task.labels, logits.gradient);
            logits.floats[i] = middle;
            assert_near(curvature[i], (above - logits.gradient[i]) / (2 * nudge), 1e-4);
        }
        toy_task_free(&task);
    }
}

static void test_a_nan_logit_spoils_the_loss(void **state)
{
    (void)state;
    for (size_t c = 0; c < COUNT_OF(kinds); c++) {
        struct toy_task task;
        toy_task_random(&task, kinds[c].targets, kinds[c].options, 3, c);
        struct logits logits = random_logits(&task, 1);
        for (size_t i = 0; i < logits.count; i++) {
            logits.floats[i] = NAN;
            assert_true(isnan(objective_loss(task.objective, logits.floats, &task.labels, NULL)));
            logits.floats[i] = 0;
        }
        toy_task_free(&task);
    }
}

static double constant_loss(const struct toy_task *task, const float *constant,
                            struct logits *logits)
{
    for (size_t i = 0; i < logits->count; i++)
        logits->doubles[i] = constant[i % task->objective->logit_count];
    return toy_task_plain_loss(task, logits->doubles, NULL);
}

static void test_no_constant_beats_the_best(void **state)
{
    (void)state;
    for (size_t c = 0; c < COUNT_OF(kinds); c++) {
        struct toy_task task;
        toy_task_random(&task, kinds[c].targets, kinds[c].options, 101, c);
        struct logits logits = random_logits(&task, 1);
        float constant[8];
        objective_constant(task.objective, &task.labels, constant);
        double best = constant_loss(&task, constant, &logits);
        /* A median stands beside its row. */
        float step = task.objective->heads->loss == LOSS_ABSOLUTE ? 0.1f : 1e-4f;
        for (int k = 0; k < 2 * task.objective->logit_count; k++) {
            float kept = constant[k / 2];
            constant[k / 2] += k % 2 ? step : -step;
            assert_true(constant_loss(&task, constant, &logits) > best);
            constant[k / 2] = kept;
        }
        toy_task_free(&task);
    }
}

static void test_constant_with_absent_labels(void **state)
{
    (void)state;
    struct toy_task task;
    toy_task_begin(&task, "600 2", 10);
    task.rows.targets[0] = 599;
    assert_ok(toy_task_make_heads(&task, "{'class_weights': 'balanced'}"));
    float constant[601];
    objective_constant(task.objective, &task.labels, constant);
    assert_near(constant[0], log(0.9), 1e-6);
    assert_near(constant[598], log(0.05), 1e-6);
    assert_near(constant[599], log(0.1), 1e-6);
    assert_near(constant[600], log(0.05), 1e-6);

    const double *weights = task.objective->heads[0].class_weights;
    assert_near(weights[0], 5.0 / 9, 1e-12);
    assert_near(weights[1], 1, 0);
    assert_near(weights[599], 5, 1e-12);

    objective_constant(task.objective, &(struct labels){.targets = task.rows.targets}, constant);
    assert_true(constant[0] == 0 && constant[600] == 0);
    toy_task_free(&task);
}

static void test_heads_are_laid_out_in_order(void **state)
{
    (void)state;
    struct toy_task task;
    toy_task_random(&task, "r r 3 r r 2", "{'loss': 'absolute', 'heads': {'t4': {'weight': 3}}}", 4,
                    1);
    static const struct head want[] = {
        {"t0..t1", TASK_REGRESSION, 0, 2, 0, 2, 1, .loss = LOSS_ABSOLUTE},
        {"t2", TASK_MULTICLASS, 2, 3, 2, 1, .weight = 1},
        {"t3", TASK_REGRESSION, 5, 1, 3, 1, 1, .loss = LOSS_ABSOLUTE},
        {"t4", TASK_REGRESSION, 6, 1, 4, 1, 3, .loss = LOSS_ABSOLUTE},
        {"t5", TASK_BINARY, 7, 1, 5, 1, .weight = 1},
    };
    assert_int_equal(task.objective->head_count, COUNT_OF(want));
    for (size_t h = 0; h < COUNT_OF(want); h++) {
        const struct head *got = &task.objective->heads[h];
        assert_string_equal(got->name, want[h].name);
        assert_true(got->kind == want[h].kind && got->loss == want[h].loss);
        assert_true(got->weight == want[h].weight);
        assert_int_equal(got->first_logit, want[h].first_logit);
        assert_int_equal(got->logit_count, want[h].logit_count);
        assert_int_equal(got->first_target, want[h].first_target);
        assert_int_equal(got->target_count, want[h].target_count);
    }

    static const int first_logits[] = {0, 1, 2, 5, 6, 7};
    for (int t = 0; t < (int)COUNT_OF(first_logits); t++) {
        struct head alone = objective_head_of(task.objective, t);
        assert_int_equal(alone.first_target, t);
        assert_int_equal(alone.first_logit, first_logits[t]);
        assert_int_equal(alone.logit_count, t == 2 ? 3 : 1);
    }

    const float row[] = {0, 0, 1000, 1001, -1000, 0, 0, -50};
    double probabilities[3];
    head_probabilities(&task.objective->heads[1], row, probabilities);
    assert_near(probabilities[1], 1 / (1 + exp(-1)), 1e-15);
    assert_true(probabilities[2] == 0);
    head_probabilities(&task.objective->heads[4], row, probabilities);
    assert_near(log(probabilities[1]), -50, 1e-15);
    assert_true(probabilities[0] == 1);
    toy_task_free(&task);
}

static void test_senseless_options_are_refused(void **state)
{
    (void)state;
    static const struct {
        const char *targets, *options, *words;
    } cases[] = {
        {"2", "{'loss': 'huber'}", "is for regression"},
        {"r", "{'huber_delta': 2}", "huber_delta: needs"},
        {"r", "{'class_weights': 'balanced'}", "has no classes"},
        {"3", "{'class_weights': 'even'}", "expected 'balanced'"},
        {"3", "{'class_weights': {'c3': 2}}", "no label 'c3'"},
        {"3", "{'class_weights': {'c1': 0}}", "class_weights.c1: expected a number"},
        {"r 2", "{'heads': {'t2': {}}}", "no target 't2'"},
        {"r 2", "{'heads': [1]}", "heads: expected"},
        {"r 2", "{'heads': {'t1': {'loss': 'absolute'}}}", "heads.t1.loss"},
        {"r 2", "{'heads': {'t0': {'huber_delta': 2}}}", "heads.t0.huber_delta"},
        {"r 2", "{'heads': {'t0': {'weight': -1}}}", "heads.t0.weight"},
        {"r 2", "{'heads': {'t0': {'class_weights': 'balanced'}}}", "heads.t0.class_weights"},
        {"2 3", "multilabel", "'t1'"},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        struct toy_task task;
        toy_task_begin(&task, cases[c].targets, 4);
        assert_refused(toy_task_make_heads(&task, cases[c].options), ADANET_ERR_USAGE,
                       cases[c].words);
        assert_null(task.objective);
        toy_task_free(&task);
    }
}

static void test_json_keeps_the_loss(void **state)
{
    (void)state;
    for (size_t c = 0; c < COUNT_OF(kinds); c++) {
        struct toy_task task;
        toy_task_random(&task, kinds[c].targets, kinds[c].options, 50, c);
        const float *logits = random_logits(&task, 2).floats;
        cJSON *json = objective_to_json(task.objective);
        struct objective *copy;
        assert_ok(objective_from_json(json, &task.encoder, &copy, &test_error));
        cJSON_Delete(json);
        assert_true(objective_loss(copy, logits, &task.labels, NULL) ==
                    objective_loss(task.objective, logits, &task.labels, NULL));
        objective_free(copy);
        toy_task_free(&task);
    }
}

static void test_json_that_does_not_fit_is_refused(void **state)
{
    (void)state;
    static const char *const heads[] = {
        "",
        "7",
        "{'kind': 'auto', 'target_count': 1}",
        "{'kind': 'multiclass', 'target_count': 1}",
        "{'kind': 'multiclass', 'target_count': 2}",
        "{'kind': 'binary', 'target_count': 1}, {'kind': 'binary', 'target_count': 1}",
        "{'kind': 'multiclass'}, {'kind': 'binary', 'target_count': 1}",
        "{'kind': 'multiclass', 'target_count': 1}, {'kind': 'multilabel', 'target_count': 2}",
        ("{'kind': 'multiclass', 'target_count': 1, 'class_weights': [1, 2]},"
         "{'kind': 'binary', 'target_count': 1}"),
        ("{'kind': 'multiclass', 'target_count': 1}, {'kind': 'binary', 'target_count': 1},"
         "{'kind': 'binary', 'target_count': 1}"),
    };
    struct toy_task task;
    toy_task_begin(&task, "3 2", 1);
    for (size_t c = 0; c < COUNT_OF(heads); c++) {
        cJSON *json = parsed("{'heads': [%s]}", heads[c]);
        assert_refused(objective_from_json(json, &task.encoder, &task.objective, &test_error),
                       ADANET_ERR_DATA, "objective");
        cJSON_Delete(json);
    }
    toy_task_free(&task);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_exp_and_log),
        cmocka_unit_test(test_losses_match_their_definitions),
        cmocka_unit_test(test_gradients_match_finite_differences),
        cmocka_unit_test(test_the_diagonal_is_the_slope_of_the_gradient),
        cmocka_unit_test(test_a_nan_logit_spoils_the_loss),
        cmocka_unit_test(test_no_constant_beats_the_best),
        cmocka_unit_test(test_constant_with_absent_labels),
        cmocka_unit_test(test_heads_are_laid_out_in_order),
        cmocka_unit_test(test_senseless_options_are_refused),
        cmocka_unit_test(test_json_keeps_the_loss),
        cmocka_unit_test(test_json_that_does_not_fit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
