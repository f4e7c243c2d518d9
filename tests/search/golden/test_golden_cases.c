/* Single batches, against TensorFlow AdaNet's own numbers. */
#include <math.h>
#include <string.h>

#include "adanet/base/text.h"
#include "ensemble/mixture/trainer.h"
#include "tests/adanet/heads/toy_task.h"
#include "tests/search/golden/golden.h"

#include "tests/support/check.h"

enum { MAX_MEMBERS = 4, MAX_CELLS = 256 };

/* A case with one head describes that head itself. */
static const cJSON *head_of(const cJSON *example, int index)
{
    const cJSON *heads = json_get(example, "heads");
    if (heads)
        return cJSON_GetArrayItem(heads, index);
    return index == 0 ? example : NULL;
}

static bool has_text(const cJSON *object, const char *key, const char *text)
{
    return strcmp(json_text(object, key, ""), text) == 0;
}

/* Copies a matrix into the columns from `first` on of a wider one, and gives its width. */
static size_t place(const cJSON *matrix, float *into, size_t first, size_t stride)
{
    struct numbers numbers = numbers_of(matrix);
    size_t width = numbers.count / cJSON_GetArraySize(matrix);
    for (size_t i = 0; i < numbers.count; i++)
        into[i / width * stride + first + i % width] = (float)numbers.values[i];
    return width;
}

static void task_of(struct toy_task *task, const cJSON *example)
{
    struct buffer targets = {0}, weights = {0};
    const cJSON *head;
    for (int h = 0; (head = head_of(example, h)); h++) {
        int logit_count = (int)json_number(head, "logits_dim", 0);
        if (has_text(head, "head", "multiclass"))
            buffer_printf(&targets, "%d ", logit_count);
        else
            for (int k = 0; k < logit_count; k++)
                buffer_add_text(&targets, has_text(head, "head", "regression") ? "r " : "2 ");
        if (head != example)
            buffer_printf(&weights, "%s't%d': {'weight': %g}", h ? "," : "", h,
                          json_number(head, "head_weight", 1));
    }
    toy_task_begin(task, targets.data, cJSON_GetArraySize(json_get(head_of(example, 0), "labels")));
    size_t first = 0;
    for (int h = 0; (head = head_of(example, h)); h++)
        first +=
            place(json_get(head, "labels"), task->rows.targets, first, task->rows.target_count);
    if (json_get(example, "example_weights"))
        place(json_get(example, "example_weights"), task->rows.weights, 0, 1);
    assert_ok(toy_task_make_heads(
        task, has_text(example, "head", "multilabel")
                  ? "multilabel"
                  : quoted("{'heads': {%s}}", weights.size ? weights.data : "")));
    buffer_free(&targets);
    buffer_free(&weights);
}

struct ensemble {
    struct toy_task task;
    struct ensembler ensembler;
    struct mixture *mixture;
    float inputs[MAX_MEMBERS][MAX_CELLS];
};

static const cJSON *member_of(const cJSON *head, int index)
{
    return cJSON_GetArrayItem(json_get(head, "members"), index);
}

static const cJSON *input_of(const struct ensemble *ensemble, const cJSON *member)
{
    bool is_matrix = ensemble->ensembler.mixture_weight_type == MIXTURE_MATRIX;
    return json_get(member, is_matrix ? "last_layer" : "logits");
}

/* A member's inputs for all heads lie side by side,
 * and a head's matrix is zero over the others'. */
static void place_member(struct ensemble *ensemble, const cJSON *example, int j)
{
    struct mixture *mixture = ensemble->mixture;
    const struct mixture_term *term = &mixture->terms[j];
    size_t column = 0, logit_count = mixture->objective->logit_count;
    for (int h = 0; h < mixture->objective->head_count; h++) {
        const struct head *head = &mixture->objective->heads[h];
        const cJSON *member = member_of(head_of(example, h), j);
        struct numbers weights = numbers_of(json_get(member, "weight"));
        for (size_t i = 0; i < weights.count; i++) {
            size_t row = mixture->type == MIXTURE_MATRIX ? column + i / head->logit_count : 0;
            size_t at = row * logit_count + head->first_logit + i % head->logit_count;
            mixture->values[term->first + (mixture->type == MIXTURE_SCALAR ? (size_t)h : at)] =
                weights.values[i];
        }
        column += place(input_of(ensemble, member), ensemble->inputs[j], column, term->width);
    }
}

static void ensemble_of(struct ensemble *ensemble, const cJSON *example, const char *settings)
{
    struct toy_task *task = &ensemble->task;
    task_of(task, example);
    cJSON *json = parsed("%s", settings);
    ensemble->ensembler =
        (struct ensembler){.mixture_weight_initializer = NAN, .optimizer = optimizer_defaults};
    assert_ok(ensembler_read(json, "ensembler", &task->arena, &ensemble->ensembler, &test_error));
    cJSON_Delete(json);

    struct mixture_term terms[MAX_MEMBERS] = {0};
    int count = cJSON_GetArraySize(json_get(head_of(example, 0), "members"));
    assert_true(count <= MAX_MEMBERS);
    for (int j = 0; j < count; j++) {
        for (int h = 0; head_of(example, h); h++) {
            const cJSON *member = member_of(head_of(example, h), j);
            terms[j].width += cJSON_GetArraySize(input_of(ensemble, member)->child);
            terms[j].complexity = json_number(member, "complexity", NAN);
        }
    }
    assert_ok(mixture_new(task->objective, ensemble->ensembler.mixture_weight_type, terms, count,
                          &ensemble->mixture, &test_error));
    ensembler_start(&ensemble->ensembler, ensemble->mixture, NULL, NULL);
    for (int j = 0; j < count; j++)
        place_member(ensemble, example, j);
    for (int h = 0; head_of(example, h); h++) {
        struct numbers bias = numbers_of(json_get(head_of(example, h), "bias"));
        memcpy(ensemble->mixture->bias + task->objective->heads[h].first_logit, bias.values,
               bias.count * sizeof(double));
    }
}

/* The file lists all of one head's logits before the next head's. */
static struct numbers logits_of(const struct mixture *mixture, const struct mixture_batch *batch)
{
    const struct objective *objective = mixture->objective;
    float logits[MAX_CELLS];
    struct numbers numbers = {0};
    mixture_apply(mixture, batch->inputs, batch->labels.count, logits);
    for (int h = 0; h < objective->head_count; h++)
        for (size_t r = 0; r < batch->labels.count; r++)
            for (int k = 0; k < objective->heads[h].logit_count; k++)
                numbers.values[numbers.count++] =
                    logits[r * objective->logit_count + objective->heads[h].first_logit + k];
    return numbers;
}

static void assert_if_given(const char *id, struct numbers got, const cJSON *want)
{
    if (want)
        assert_golden(id, &got, want);
}

/* One step of SGD at a rate of 1 takes exactly the gradient off the values. */
static void check_ensemble(const cJSON *example, const char *settings)
{
    struct ensemble ensemble;
    ensemble_of(&ensemble, example, settings);
    struct mixture *mixture = ensemble.mixture;
    const cJSON *want = json_get(example, "expected");
    const char *id = json_text(example, "id", "");
    const float *inputs[MAX_MEMBERS];
    for (int j = 0; j < MAX_MEMBERS; j++)
        inputs[j] = ensemble.inputs[j];
    struct mixture_batch batch = {inputs, ensemble.task.labels};
    size_t weight_count = mixture->bias - mixture->values;

    struct numbers logits = logits_of(mixture, &batch);
    assert_golden(id, &logits, json_get(want, "logits"));
    assert_if_given(id, numbers_from(mixture->values, weight_count),
                    json_get(want, "initial_weights"));

    struct numbers slopes = numbers_from(mixture->values, mixture->value_count);
    struct mixture_trainer *trainer;
    assert_ok(mixture_trainer_new(&ensemble.ensembler, mixture, 0.9, (int)batch.labels.count,
                                  &trainer, &test_error));
    struct mixture_losses losses = mixture_trainer_step(trainer, &batch, 0, 1);
    assert_golden_number(id, losses.loss, json_get(want, "loss"));
    assert_golden_number(id, losses.loss + losses.penalty, json_get(want, "adanet_loss"));
    assert_if_given(id, numbers_from(&losses.penalty, 1),
                    json_get(want, "complexity_regularization"));

    for (size_t i = 0; i < slopes.count; i++)
        slopes.values[i] -= mixture->values[i];
    assert_if_given(id, numbers_from(slopes.values, weight_count), json_get(want, "grad_weights"));
    assert_if_given(id, numbers_from(slopes.values + weight_count, slopes.count - weight_count),
                    json_get(want, "grad_bias"));
    for (size_t i = weight_count; i < slopes.count && !ensemble.ensembler.use_bias; i++)
        assert_true(slopes.values[i] == 0);

    mixture_trainer_free(trainer);
    mixture_free(mixture);
    toy_task_free(&ensemble.task);
}

static const cJSON *cases_of(void **state, const char *key, int count)
{
    const cJSON *cases = json_get(*state, key);
    assert_int_equal(cJSON_GetArraySize(cases), count);
    return cases;
}

static void check_weighted(const cJSON *cases)
{
    const cJSON *example;
    cJSON_ArrayForEach (example, cases)
        check_ensemble(
            example, quoted("{'mixture_weight_type': '%s', 'adanet_lambda': %g, 'adanet_beta': %g,"
                            " 'use_bias': %s, 'optimizer': {'name': 'sgd', 'learning_rate': 1}}",
                            json_text(example, "weight_type", ""),
                            json_number(example, "lambda", NAN), json_number(example, "beta", NAN),
                            json_is_true(example, "use_bias") ? "true" : "false"));
}

static void test_ensembles(void **state)
{
    check_weighted(cases_of(state, "ensemble_cases", 83));
}

static void test_several_heads(void **state)
{
    check_weighted(cases_of(state, "multi_head_cases", 2));
}

static void test_means(void **state)
{
    const cJSON *cases = cases_of(state, "mean_cases", 6), *example;
    cJSON_ArrayForEach (example, cases)
        check_ensemble(example, "'mean'");
}

/* The file's areas come from 200 thresholds, so ours are held to the exact values instead. */
static void test_metrics(void **state)
{
    const cJSON *cases = cases_of(state, "metric_cases", 5), *example, *want;
    cJSON_ArrayForEach (example, cases) {
        struct toy_task task;
        float logits[MAX_CELLS];
        task_of(&task, example);
        place(json_get(example, "logits"), logits, 0, task.objective->logit_count);
        const cJSON *expected = json_get(example, "expected");
        cJSON_ArrayForEach (want, expected) {
            double got = toy_task_metric(&task, want->string, logits);
            if (strcmp(want->string, "auc") == 0)
                assert_near(got, toy_task_plain_areas(&task, logits).roc, 1e-12);
            else if (strcmp(want->string, "auc_precision_recall") == 0)
                assert_near(got, toy_task_plain_areas(&task, logits).precision_recall, 1e-7);
            else
                assert_golden_number(json_text(example, "id", ""), got, want);
        }
        toy_task_free(&task);
    }
}

/* A lone member's absolute loss against zero is whatever it says. */
static void test_moving_averages(void **state)
{
    struct toy_task task;
    struct mixture *mixture;
    toy_task_begin(&task, "r", 1);
    assert_ok(toy_task_make_heads(&task, "{'loss': 'absolute'}"));
    assert_ok(mixture_new(task.objective, MIXTURE_SCALAR, &(struct mixture_term){.width = 1}, 1,
                          &mixture, &test_error));
    mixture->values[0] = 1;

    const struct ensembler fixed = {.mixture_weights = WEIGHTS_FIXED};
    const cJSON *cases = cases_of(state, "moving_average_cases", 4), *example;
    cJSON_ArrayForEach (example, cases) {
        struct mixture_trainer *trainer;
        assert_ok(mixture_trainer_new(&fixed, mixture, json_number(example, "decay", NAN), 1,
                                      &trainer, &test_error));
        struct numbers series = numbers_of(json_get(example, "sequence"));
        for (size_t k = 0; k < series.count; k++) {
            float logit = (float)series.values[k];
            struct mixture_batch batch = {(const float *[]){&logit}, task.labels};
            mixture_trainer_step(trainer, &batch, (int64_t)k, (int64_t)series.count);
            series.values[k] = mixture_trainer_average(trainer).loss;
        }
        assert_golden(json_text(example, "id", ""), &series,
                      json_get(json_get(example, "expected"), "values"));
        mixture_trainer_free(trainer);
    }
    mixture_free(mixture);
    toy_task_free(&task);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ensembles),       cmocka_unit_test(test_several_heads),
        cmocka_unit_test(test_means),           cmocka_unit_test(test_metrics),
        cmocka_unit_test(test_moving_averages),
    };
    return cmocka_run_group_tests(tests, golden_load, golden_unload);
}
