#include <math.h>
#include <string.h>

#include "adanet/base/random.h"
#include "tests/adanet/heads/toy_task.h"

#include "tests/support/check.h"

static void task_of(struct toy_task *task, const char *targets, const char *options, size_t rows,
                    const float *labels)
{
    toy_task_begin(task, targets, rows);
    memcpy(task->rows.targets, labels, rows * task->rows.target_count * sizeof *labels);
    assert_ok(toy_task_make_heads(task, options));
}

/* Checks both ways of asking. In `want`, null stands for undefined. */
static void assert_metrics(const struct toy_task *task, const float *logits, const char *want)
{
    cJSON *expected = parsed("%s", want), *all = cJSON_CreateObject(), *item;
    struct predictions predictions = toy_task_predictions(task, logits);
    assert_ok(metrics_compute_all(&predictions, all, &test_error));
    cJSON_ArrayForEach (item, expected) {
        double alone = toy_task_metric(task, item->string, logits);
        if (cJSON_IsNull(item)) {
            assert_true(isnan(alone) && cJSON_IsNull(json_get(all, item->string)));
        } else {
            assert_near(alone, item->valuedouble, 1e-6);
            assert_true(json_number(all, item->string, NAN) == alone);
        }
    }
    cJSON_Delete(expected);
    cJSON_Delete(all);
}

static void test_regression_is_in_the_targets_units(void **state)
{
    (void)state;
    struct toy_task task;
    task_of(&task, "r", "{}", 3, (float[]){-1, 0, 2});
    task.encoder.targets[0].center = 100;
    task.encoder.targets[0].scale = 10;
    task.rows.weights[0] = 2;
    /* The truth is 90, 90, 100, 120, and the predictions 100, 100, 100, 100. */
    assert_metrics(&task, (float[]){0, 0, 0},
                   "{'rmse': 12.247449, 'mae': 10, 'r2': 0, 'label/mean': 100, "
                   " 'prediction/mean': 100, 'loss': 2, 'average_loss': 1.5}");
    assert_metrics(&task, (float[]){-1, 1, 2},
                   "{'rmse': 5, 'r2': 0.833333, 'prediction/mean': 102.5}");
    toy_task_free(&task);

    task_of(&task, "r", "{}", 3, (float[]){0.1f, 0.1f, 0.1f});
    assert_metrics(&task, (float[]){0, 0, 0}, "{'r2': null, 'mae': 0.1}");
    toy_task_free(&task);
}

static void test_binary(void **state)
{
    (void)state;
    struct toy_task task;
    task_of(&task, "2", "{'class_weights': {'c1': 9}}", 5, (float[]){1, 1, 0, 0, 0});
    assert_metrics(&task, (float[]){2, 0, 1, 3, -1},
                   "{'accuracy': 0.4, 'accuracy_baseline': 0.6, 'balanced_accuracy': 0.416667, "
                   " 'precision': 0.333333, 'recall': 0.5, 'f1': 0.4, 'auc': 0.5}");
    assert_metrics(&task, (float[]){0, 0, 0, 0, 0},
                   "{'log_loss': 0.693147, 'precision': 0, 'f1': 0, 'auc_precision_recall': 0.4}");
    assert_near(toy_task_metric(&task, "log_loss", (float[]){-900, 900, 900, -900, -900}),
                -0.4 * log(1e-15), 1e-12);
    assert_metrics(&task, (float[]){1, 1, NAN, -1, -1},
                   "{'accuracy': null, 'auc': null, 'log_loss': null, 'loss': null}");
    task.labels.count = 0;
    assert_metrics(&task, (float[]){0}, "{'accuracy': null, 'auc': null, 'loss': null}");
    toy_task_free(&task);

    task_of(&task, "2", "{}", 2, (float[]){0, 0});
    assert_metrics(&task, (float[]){-1, -1},
                   "{'balanced_accuracy': 1, 'recall': null, 'f1': null, 'auc': null, "
                   " 'auc_precision_recall': null}");
    toy_task_free(&task);
}

static void test_multiclass_leaves_out_absent_classes(void **state)
{
    (void)state;
    struct toy_task task;
    task_of(&task, "4", "{}", 4, (float[]){0, 0, 0, 1});
    /* Predicted: 0, 0, 2, 1. Class 2 is only predicted, and class 3 is nowhere. */
    assert_metrics(&task, (float[]){1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0},
                   "{'accuracy': 0.75, 'accuracy_baseline': 0.75, 'balanced_accuracy': 0.833333, "
                   " 'recall': 0.833333, 'precision': 0.666667, 'f1': 0.6, 'log_loss': 1.154325}");
    toy_task_free(&task);
}

static void test_several_targets(void **state)
{
    (void)state;
    struct toy_task task;
    task_of(&task, "2 2", "multilabel", 2, (float[]){1, 1, 0, 1});
    assert_metrics(&task, (float[]){2, 3, 1, -1},
                   "{'accuracy': 0.5, 'f1': 0.666667, 'precision': 0.75, 'auc': 0.666667}");
    toy_task_free(&task);

    task_of(&task, "r 2 3", "{}", 2, (float[]){1, 1, 2, 3, 0, 0});
    const float logits[] = {0, 1, 0, 0, 1, 2, 2, 1, 0, 0};
    assert_metrics(&task, logits, "{'rmse': 1, 'accuracy': 0.75, 'auc': 0}");
    cJSON *all = cJSON_CreateObject();
    struct predictions predictions = toy_task_predictions(&task, logits);
    assert_ok(metrics_compute_all(&predictions, all, &test_error));
    const cJSON *targets = json_get(all, "targets");
    assert_near(json_number(json_get(targets, "t0"), "mae", NAN), 1, 0);
    assert_near(json_number(json_get(targets, "t1"), "accuracy", NAN), 0.5, 0);
    assert_near(json_number(json_get(targets, "t1"), "auc", NAN), 0, 0);
    assert_near(json_number(json_get(targets, "t2"), "accuracy", NAN), 1, 0);
    assert_null(json_get(json_get(targets, "t2"), "auc"));
    assert_string_equal(metric_default(task.objective)->name, "loss");
    cJSON_Delete(all);
    toy_task_free(&task);
}

/* Logits that lean towards the truth, on a grid coarse enough for ties, both zeros among them. */
static float *tied_logits(struct toy_task *task, uint64_t key, double grid)
{
    size_t count = task->rows.count * task->rows.target_count;
    float *logits = ARENA_NEW(&task->arena, float, count);
    for (size_t i = 0; i < count; i++)
        logits[i] = (float)(round((task->rows.targets[i] + random_normal(key, i)) / grid) * grid);
    return logits;
}

static void test_areas_are_exact(void **state)
{
    (void)state;
    for (uint64_t c = 0; c < 12; c++) {
        struct toy_task task;
        toy_task_random(&task, c % 2 ? "2" : "2 2 2", c % 2 ? "{}" : "multilabel", 60, c);
        const float *logits = tied_logits(&task, c + 50, c < 6 ? 0.5 : 1e-6);
        struct plain_areas want = toy_task_plain_areas(&task, logits);
        assert_near(toy_task_metric(&task, "auc", logits), want.roc, 1e-12);
        assert_near(toy_task_metric(&task, "auc_precision_recall", logits), want.precision_recall,
                    1e-7);
        toy_task_free(&task);
    }
}

static void test_blank_targets_are_left_out_one_by_one(void **state)
{
    (void)state;
    struct toy_task task;
    task_of(&task, "r r 2 3", "{'class_weights': 'balanced'}", 3,
            (float[]){1, NAN, 1, NAN, NAN, 4, NAN, 2, 3, NAN, 0, NAN});
    const float logits[] = {0, 9, 1, 9, 0, 0, 9, 1, 9, 0, 0, 1, 0, 9, -1, 9, 0, 0};
    assert_metrics(&task, logits, "{'mae': 2.5, 'accuracy': 1, 'auc': 1}");

    double exact[COUNT_OF(logits)], want[COUNT_OF(logits)];
    float gradient[COUNT_OF(logits)], constant[6];
    for (size_t i = 0; i < COUNT_OF(logits); i++)
        exact[i] = logits[i];
    assert_near(objective_loss(task.objective, logits, &task.labels, gradient),
                toy_task_plain_loss(&task, exact, want), 1e-6);
    for (size_t i = 0; i < COUNT_OF(logits); i++)
        assert_near(gradient[i], want[i], logits[i] == 9 ? 0 : 1e-6);
    objective_constant(task.objective, &task.labels, constant);
    assert_true(constant[0] == 2 && constant[1] == 4 && constant[2] == 0 && constant[5] == 0);
    toy_task_free(&task);
}

static void test_an_unseen_label_is_a_wrong_decision(void **state)
{
    (void)state;
    struct toy_task task;
    task_of(&task, "2", "{}", 4, (float[]){1, 0, -1, -1});
    assert_metrics(&task, (float[]){1, -1, 1, -1},
                   "{'accuracy': 0.5, 'balanced_accuracy': 0.666667, 'precision': 0.5, "
                   " 'recall': 1, 'auc': 1, 'log_loss': 0.313262, 'average_loss': 0.313262}");
    toy_task_free(&task);

    task_of(&task, "3", "{}", 4, (float[]){0, 1, -1, -3});
    assert_metrics(&task, (float[]){1, 0, 0, 0, 1, 0, 1, 0, 0, 1, 0, 0},
                   "{'accuracy': 0.5, 'balanced_accuracy': 0.5, 'f1': 0.375}");
    toy_task_free(&task);
}

static void test_a_target_that_is_never_negative_is_scored_as_predicted(void **state)
{
    (void)state;
    struct toy_task task;
    task_of(&task, "r", "{}", 2, (float[]){-1, 0});
    task.encoder.targets[0] = (struct target){.center = 5, .scale = 5, .never_negative = true};
    assert_metrics(&task, (float[]){-3, 1}, "{'mae': 2.5, 'prediction/mean': 5}");
    toy_task_free(&task);
}

static void test_names(void **state)
{
    (void)state;
    const struct metric *metric;
    assert_refused(metric_find("acuracy", &metric, &test_error), ADANET_ERR_USAGE, "'accuracy'");
    assert_ok(metric_find("auc", &metric, &test_error));
    static const struct {
        const char *targets, *usual, *refusal;
    } cases[] = {
        {"r", "rmse", "regression"}, {"3", "log_loss", "multi-class"}, {"2", "log_loss", NULL}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        struct toy_task task;
        toy_task_random(&task, cases[c].targets, "{}", 2, c);
        assert_string_equal(metric_default(task.objective)->name, cases[c].usual);
        assert_refused(metric_check(metric, task.objective, &test_error),
                       cases[c].refusal ? ADANET_ERR_USAGE : ADANET_OK, cases[c].refusal);
        toy_task_free(&task);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_regression_is_in_the_targets_units),
        cmocka_unit_test(test_binary),
        cmocka_unit_test(test_multiclass_leaves_out_absent_classes),
        cmocka_unit_test(test_several_targets),
        cmocka_unit_test(test_areas_are_exact),
        cmocka_unit_test(test_blank_targets_are_left_out_one_by_one),
        cmocka_unit_test(test_an_unseen_label_is_a_wrong_decision),
        cmocka_unit_test(test_a_target_that_is_never_negative_is_scored_as_predicted),
        cmocka_unit_test(test_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
