#include "adanet/base/random.h"
#include "adanet/heads/metrics/thresholds.h"
#include "tests/adanet/heads/toy_task.h"

#include "tests/support/check.h"

enum { MOST_LABELS = 4 };

static const char *const names[] = {"accuracy", "balanced_accuracy", "f1"};

/* Rows whose labels are drawn from the probabilities that their logits state. Label 0 is common. */
struct scene {
    struct toy_task task;
    float *logits;
    double thresholds[MOST_LABELS];
};

static void scene_begin(struct scene *scene, const char *target, size_t rows, uint64_t key)
{
    struct toy_task *task = &scene->task;
    toy_task_begin(task, target, rows);
    assert_ok(toy_task_make_heads(task, "{}"));
    const struct head *head = task->objective->heads;
    size_t width = (size_t)head->logit_count;
    scene->logits = ARENA_NEW(&task->arena, float, rows *width);
    for (size_t i = 0; i < rows * width; i++)
        scene->logits[i] = (float)random_normal(key, i) - (width == 1 || i % width ? 2.5f : 0);
    for (size_t r = 0; r < rows; r++) {
        double probabilities[MOST_LABELS], rest = random_uniform(~key, r);
        head_probabilities(head, scene->logits + r * width, probabilities);
        int label = 0;
        for (; label < head_label_count(head) - 1 && rest > probabilities[label]; label++)
            rest -= probabilities[label];
        task->rows.targets[r] = (float)label;
    }
}

static const struct metric *metric_of(const char *name)
{
    const struct metric *metric;
    assert_ok(metric_find(name, &metric, &test_error));
    return metric;
}

static void choose(struct scene *scene, const char *name)
{
    struct predictions predictions = toy_task_predictions(&scene->task, scene->logits);
    assert_ok(thresholds_choose(metric_of(name), &predictions, scene->thresholds, &test_error));
}

static double score(const struct scene *scene, const char *name, const double *thresholds)
{
    struct predictions predictions = toy_task_predictions(&scene->task, scene->logits);
    double value;
    predictions.thresholds = thresholds;
    assert_ok(metric_compute(metric_of(name), &predictions, &value, &test_error));
    return value;
}

static void test_rules_from_few_rows_suit_new_ones_and_do_not_flatter(void **state)
{
    (void)state;
    enum { TRIES = 40 };
    static const double least_gains[] = {-0.002, 0.08, 0.02};
    for (size_t c = 0; c < 2 * COUNT_OF(names); c++) {
        const char *target = c % 2 ? "2" : "4", *name = names[c / 2];
        struct scene fresh, few, other;
        scene_begin(&fresh, target, 2000, 99);
        double gain = -score(&fresh, name, NULL), flattery = 0;
        for (uint64_t key = 0; key < TRIES; key++) {
            scene_begin(&few, target, 200, key);
            scene_begin(&other, target, 200, (key + 1) % TRIES);
            choose(&few, name);
            gain += score(&fresh, name, few.thresholds) / TRIES;
            flattery +=
                (score(&few, name, few.thresholds) - score(&other, name, few.thresholds)) / TRIES;
            toy_task_free(&few.task);
            toy_task_free(&other.task);
        }
        assert_true(gain > least_gains[c / 2]);
        assert_near(flattery, 0, 0.01);
        toy_task_free(&fresh.task);
    }
}

static void test_many_labels_overrule_wrong_probabilities(void **state)
{
    (void)state;
    struct scene scene;
    scene_begin(&scene, "2", 5000, 1);
    double fair = score(&scene, "accuracy", NULL);
    for (size_t r = 0; r < scene.task.rows.count; r++)
        scene.logits[r] += 3;
    choose(&scene, "accuracy");
    assert_true(score(&scene, "accuracy", NULL) < fair - 0.3);
    assert_near(score(&scene, "accuracy", scene.thresholds), fair, 0.005);
    toy_task_free(&scene.task);
}

static void test_a_half_stays_unless_beaten(void **state)
{
    (void)state;
    for (int c = 0; c < 4; c++) {
        struct scene scene;
        scene_begin(&scene, c % 2 ? "2" : "3", 300, 1);
        choose(&scene, c / 2 ? "accuracy" : "log_loss");
        for (int k = 0; k < scene.task.objective->logit_count; k++)
            assert_true(scene.thresholds[k] == 0.5);
        toy_task_free(&scene.task);
    }
}

static void test_the_constant_follows_the_metric(void **state)
{
    (void)state;
    struct toy_task task;
    toy_task_begin(&task, "r 2", 7);
    for (int row = 0; row < 7; row++)
        task.rows.targets[2 * row] = row < 5 ? 1 : 8;
    float constant[2];
    double thresholds[2];
    assert_ok(toy_task_make_heads(&task, "{'loss': 'huber'}"));
    metric_constant(metric_of("mae"), task.objective, &task.labels, constant);
    assert_near(constant[0], 1, 1e-6);
    metric_constant(metric_of("r2"), task.objective, &task.labels, constant);
    assert_near(constant[0], 3, 1e-6);
    thresholds_of_constant(metric_of("f1"), task.objective, thresholds);
    assert_int_equal(head_decide(&task.objective->heads[1], constant, thresholds), 1);
    thresholds_of_constant(metric_of("accuracy"), task.objective, thresholds);
    assert_int_equal(head_decide(&task.objective->heads[1], constant, thresholds), 0);
    toy_task_free(&task);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rules_from_few_rows_suit_new_ones_and_do_not_flatter),
        cmocka_unit_test(test_many_labels_overrule_wrong_probabilities),
        cmocka_unit_test(test_a_half_stays_unless_beaten),
        cmocka_unit_test(test_the_constant_follows_the_metric),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
