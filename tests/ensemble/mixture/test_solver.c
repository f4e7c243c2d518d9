#include <math.h>
#include <string.h>

#include "adanet/base/random.h"
#include "ensemble/mixture/solver/newton.h"
#include "tests/adanet/heads/toy_task.h"

#include "ensemble/mixture/solver/solve.h"
#include "tests/support/check.h"

enum { MAX_MEMBERS = 40 };

struct trial {
    struct toy_task task;
    struct ensembler ensembler;
    struct mixture *mixture;
    float *inputs[MAX_MEMBERS];
    struct halt *halt;
};

/* What a perfect member would lean towards for this logit. */
static double signal_of(const struct toy_task *task, size_t row, int logit)
{
    const struct head *head = task->objective->heads;
    while (logit >= head->first_logit + head->logit_count)
        head++;
    const float *targets =
        task->labels.targets + row * task->rows.target_count + head->first_target;
    int k = logit - head->first_logit;
    if (head->kind == TASK_MULTICLASS)
        return 2.0 * (targets[0] == (float)k);
    return head->kind == TASK_REGRESSION ? targets[k] : 2 * targets[k] - 1;
}

/* Members share most of their errors, as real ones do. Each is more complex than the last. */
static void add_members(struct trial *trial, int count, double own_error, uint64_t key)
{
    struct toy_task *task = &trial->task;
    int logit_count = task->objective->logit_count;
    struct mixture_term terms[MAX_MEMBERS];
    for (int j = 0; j < count; j++) {
        bool is_matrix = trial->ensembler.mixture_weight_type == MIXTURE_MATRIX;
        size_t width = is_matrix ? logit_count + j % 3 : logit_count;
        terms[j] = (struct mixture_term){.width = (int)width, .complexity = 1 + j};
        size_t size = task->rows.count * width;
        trial->inputs[j] = ARENA_NEW(&task->arena, float, size);
        for (size_t i = 0; i < task->rows.count * width; i++) {
            size_t row = i / width, logit = i % width % logit_count;
            trial->inputs[j][i] = (float)(signal_of(task, row, (int)logit) +
                                          random_normal(key, row * logit_count + logit) +
                                          own_error * random_normal(random_bits(key, j), i));
        }
    }
    assert_ok(mixture_new(task->objective, trial->ensembler.mixture_weight_type, terms, count,
                          &trial->mixture, &test_error));
    ensembler_start(&trial->ensembler, trial->mixture, NULL, NULL);
}

static void trial_begin(struct trial *trial, const char *targets, const char *options, size_t rows,
                        uint64_t key)
{
    *trial = (struct trial){
        .ensembler = {.mixture_weights = WEIGHTS_SOLVED, .mixture_weight_initializer = NAN}};
    toy_task_random(&trial->task, targets, options, rows, key);
}

static void trial_free(struct trial *trial)
{
    mixture_free(trial->mixture);
    toy_task_free(&trial->task);
}

static adanet_status solve(struct trial *trial)
{
    struct mixture_batch batch = {(const float *const *)trial->inputs, trial->task.labels};
    return ensembler_solve(&trial->ensembler, trial->mixture, &batch, trial->halt, &test_error);
}

/* Goes through every product of an input and a value. Without `slopes` it adds them to `sums`, the
 * logits; with the loss's slopes by the logits, it adds the slopes by the values to `sums`. */
static void walk(const struct trial *trial, const double *slopes, double *sums)
{
    const struct mixture *mixture = trial->mixture;
    const struct objective *objective = mixture->objective;
    size_t logit_count = objective->logit_count;
    for (size_t at = 0; at < trial->task.rows.count * logit_count; at++) {
        size_t row = at / logit_count, k = at % logit_count, h = 0;
        while ((int)k >= objective->heads[h].first_logit + objective->heads[h].logit_count)
            h++;
        size_t bias = mixture->value_count - logit_count + k;
        sums[slopes ? bias : at] += slopes ? slopes[at] : mixture->values[bias];
        for (int j = 0; j < mixture->term_count; j++) {
            const struct mixture_term *term = &mixture->terms[j];
            bool is_matrix = mixture->type == MIXTURE_MATRIX;
            for (size_t i = 0; i < (is_matrix ? (size_t)term->width : 1); i++) {
                size_t value =
                    term->first + (mixture->type == MIXTURE_SCALAR ? h : i * logit_count + k);
                double input = trial->inputs[j][row * term->width + (is_matrix ? i : k)];
                sums[slopes ? value : at] += input * (slopes ? slopes[at] : mixture->values[value]);
            }
        }
    }
}

/* The loss, and its gradient by the values unless that is NULL. */
static double plain_loss(const struct trial *trial, double *gradient)
{
    struct arena arena = {0};
    size_t count = trial->task.rows.count * trial->task.objective->logit_count;
    double *logits = ARENA_NEW(&arena, double, count), *slopes = ARENA_NEW(&arena, double, count);
    walk(trial, NULL, logits);
    double loss = toy_task_plain_loss(&trial->task, logits, slopes);
    if (gradient)
        walk(trial, slopes, gradient);
    arena_free(&arena);
    return loss;
}

/* How far the subgradient of the whole cost is from holding zero, at worst. */
static double violation(struct trial *trial)
{
    const struct ensembler *ensembler = &trial->ensembler;
    const struct mixture *mixture = trial->mixture;
    double *gradient = ARENA_NEW(&trial->task.arena, double, mixture->value_count), worst = 0;
    assert_true(isfinite(plain_loss(trial, gradient)));
    for (int j = 0; j < mixture->term_count; j++) {
        const struct mixture_term *term = &mixture->terms[j];
        double price = ensembler->adanet_lambda * term->complexity + ensembler->adanet_beta;
        for (size_t i = term->first; i < term->first + term->count; i++) {
            double weight = mixture->values[i], slope = gradient[i] + ensembler->ridge * weight;
            assert_true(weight >= 0 || !ensembler->non_negative);
            if (weight != 0)
                worst = fmax(worst, fabs(slope + copysign(price, weight)));
            else
                worst = fmax(worst, (ensembler->non_negative ? -slope : fabs(slope)) - price);
        }
    }
    for (int k = 0; k < mixture->objective->logit_count; k++) {
        if (ensembler->use_bias)
            worst = fmax(worst, fabs(gradient[mixture->bias - mixture->values + k]));
        else
            assert_true(mixture->bias[k] == 0);
    }
    bool is_sum = mixture->objective->reduction == REDUCTION_SUM;
    return is_sum ? worst / (double)trial->task.rows.count : worst;
}

#define assert_solved(trial, tolerance)              \
    do {                                             \
        assert_ok(solve(trial));                     \
        assert_near(violation(trial), 0, tolerance); \
    } while (0)

static const struct {
    const char *targets, *options;
} kinds[] = {
    {"r", "{}"},
    {"r r", "{'loss': 'huber', 'huber_delta': 0.2}"},
    {"2", "{'loss_reduction': 'sum'}"},
    {"2", "{'class_weights': {'c1': 4}}"},
    {"5", "{}"},
    {"3", "{'class_weights': 'balanced'}"},
    {"2 2 2", "multilabel"},
    {"r 3 2", "{'heads': {'t0': {'weight': 0.3}, 't1': {'weight': 2}}}"},
};

static void randomize_settings(struct ensembler *ensembler, uint64_t key)
{
    uint64_t bits = random_bits(key, 0);
    ensembler->use_bias = bits & 1;
    ensembler->non_negative = bits & 2;
    ensembler->ridge = bits & 4 ? 0.01 : 0;
    ensembler->adanet_lambda = bits & 8 ? 0.003 * random_uniform(key, 1) : 0;
    ensembler->adanet_beta = bits & 16 ? 0.01 * random_uniform(key, 2) : 0;
}

static void test_optimality_on_random_problems(void **state)
{
    (void)state;
    for (uint64_t c = 0; c < COUNT_OF(kinds) * 3 * 12; c++) {
        struct trial trial;
        size_t kind = c % COUNT_OF(kinds);
        trial_begin(&trial, kinds[kind].targets, kinds[kind].options, 300 + c, c);
        trial.ensembler.mixture_weight_type = c / COUNT_OF(kinds) % 3;
        randomize_settings(&trial.ensembler, c);
        add_members(&trial, 1 + (int)random_below(c, 3, 5), c % 5 ? 0.3 : 0.02, ~c);
        assert_solved(&trial, 2e-5);
        trial_free(&trial);
    }
}

static void test_optimality_with_many_unknowns(void **state)
{
    (void)state;
    static const struct {
        const char *targets, *options;
        enum mixture_type type;
    } cases[] = {
        {"17", "{}", MIXTURE_VECTOR},
        {"4", "{'class_weights': 'balanced'}", MIXTURE_MATRIX},
        {"2 2 2 2", "multilabel", MIXTURE_MATRIX},
        {"r r 2 r", "{'heads': {'t3': {'loss': 'huber'}}}", MIXTURE_MATRIX},
    };
    for (uint64_t c = 0; c < 2 * COUNT_OF(cases); c++) {
        struct trial trial;
        trial_begin(&trial, cases[c / 2].targets, cases[c / 2].options, 150, c);
        randomize_settings(&trial.ensembler, c);
        trial.ensembler.adanet_beta = 0.01;
        trial.ensembler.mixture_weight_type = cases[c / 2].type;
        add_members(&trial, MAX_MEMBERS, 0.5, ~c);
        assert_true(trial.mixture->bias - trial.mixture->values > MAX_NEWTON_UNKNOWNS);
        assert_solved(&trial, 1e-4);
        trial_free(&trial);
    }
}

static void test_many_rows_and_members_that_are_alike(void **state)
{
    (void)state;
    for (uint64_t c = 0; c < 4; c++) {
        struct trial trial;
        trial_begin(&trial, c % 2 ? "12" : "2", "{}", c % 2 ? 700 : 20000, c);
        trial.ensembler.use_bias = true;
        trial.ensembler.adanet_lambda = c < 2 ? 1e-5 : 0;
        add_members(&trial, 30, 0.05, ~c);
        assert_solved(&trial, 1e-5);
        trial_free(&trial);
    }
}

static double plain_cost(const struct trial *trial)
{
    return plain_loss(trial, NULL) + ensembler_penalty(&trial->ensembler, trial->mixture);
}

static void test_many_classes_that_share_their_weights(void **state)
{
    (void)state;
    static const char *const targets[] = {"150", "r 70 2", "64 90"};
    for (uint64_t c = 0; c < 2 * COUNT_OF(targets); c++) {
        struct trial trial;
        trial_begin(&trial, targets[c / 2], c == 0 ? "{'class_weights': {'c1': 4}}" : "{}", 200, c);
        randomize_settings(&trial.ensembler, c);
        trial.ensembler.use_bias = false;
        add_members(&trial, 6, c % 2 ? 0.3 : 0.02, ~c);
        assert_solved(&trial, 2e-5);
        trial_free(&trial);
    }
}

struct polls {
    struct halt halt;
    int left;
    bool cancels; /* or else the deadline comes */
};

static int count_poll(void *context)
{
    struct polls *polls = context;
    bool is_last = --polls->left == 0;
    if (is_last && !polls->cancels)
        polls->halt.deadline = 0;
    return is_last && polls->cancels;
}

/* Both methods, halted after ever more polls. */
static void test_a_halt_keeps_the_best_values_so_far(void **state)
{
    (void)state;
    for (int c = 0; c < 4; c++) {
        struct trial trial;
        trial_begin(&trial, c % 2 ? "700" : "40", "{}", c % 2 ? 150 : 3000, 1);
        trial.ensembler.use_bias = true;
        add_members(&trial, 2, 0.3, 2);
        double first = plain_cost(&trial), last = first;
        for (int allowed = 1; allowed <= 7; allowed += 2) {
            struct polls polls = {.left = allowed, .cancels = c >= 2};
            adanet_observer observer = {sizeof observer, &polls, .should_stop = count_poll};
            polls.halt = halt_for(&observer);
            trial.halt = &polls.halt;
            ensembler_start(&trial.ensembler, trial.mixture, NULL, NULL);
            assert_int_equal(solve(&trial), polls.cancels ? ADANET_CANCELLED : ADANET_OK);
            assert_in_range(-polls.left, 0, 1);
            assert_true(plain_cost(&trial) <= last);
            last = plain_cost(&trial);
        }
        assert_true(c >= 2 ? last == first : last < first);
        trial_free(&trial);
    }
}

static double determinant(const double *a, const double *b, const double *c)
{
    return a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) +
           a[2] * (b[0] * c[1] - b[1] * c[0]);
}

/* With two weights and a bias, an absolute loss is least where three of its creases meet: those of
 * the rows, and the two where a weight is zero. Tries every three. */
static double least_cost_at_a_vertex(struct trial *trial)
{
    size_t rows = trial->task.rows.count, count = rows + 2;
    double least = INFINITY, *values = trial->mixture->values;
    for (size_t code = 0; code < count * count * count; code++) {
        size_t creases[] = {code % count, code / count % count, code / count / count};
        if (creases[0] >= creases[1] || creases[1] >= creases[2])
            continue;
        double a[3], b[3], c[3], y[3];
        for (int i = 0; i < 3; i++) {
            size_t r = creases[i];
            a[i] = r < rows ? trial->inputs[0][r] : (double)(r == rows);
            b[i] = r < rows ? trial->inputs[1][r] : (double)(r != rows);
            c[i] = r < rows;
            y[i] = r < rows ? trial->task.rows.targets[r] : 0;
        }
        values[0] = determinant(y, b, c) / determinant(a, b, c);
        values[1] = determinant(a, y, c) / determinant(a, b, c);
        values[2] = determinant(a, b, y) / determinant(a, b, c);
        if (!trial->ensembler.non_negative || fmin(values[0], values[1]) > -1e-12)
            least = fmin(least, plain_cost(trial));
    }
    return least;
}

static void test_absolute_loss_reaches_the_best_vertex(void **state)
{
    (void)state;
    for (uint64_t c = 0; c < 16; c++) {
        struct trial trial;
        trial_begin(&trial, "r", "{'loss': 'absolute'}", 24, c);
        trial.ensembler.use_bias = true;
        trial.ensembler.non_negative = c % 2;
        trial.ensembler.adanet_lambda = 0.01 * (double)(c % 3);
        add_members(&trial, 2, 0.3, ~c);
        assert_ok(solve(&trial));
        double cost = plain_cost(&trial);
        assert_near(cost, least_cost_at_a_vertex(&trial), 2e-6);
        trial_free(&trial);
    }
}

static void test_absolute_loss_beside_other_heads(void **state)
{
    (void)state;
    for (uint64_t c = 0; c < 6; c++) {
        struct trial trial;
        trial_begin(&trial, "r r 2", "{'loss': 'absolute'}", 200, c);
        trial.ensembler.mixture_weight_type = c % 3;
        trial.ensembler.use_bias = true;
        trial.ensembler.adanet_lambda = 0.002;
        add_members(&trial, 4, 0.2, ~c);
        assert_ok(solve(&trial));
        double cost = plain_cost(&trial), *values = trial.mixture->values;
        for (uint64_t i = 0; i < 150; i++) {
            size_t from = random_below(c, 2 * i, trial.mixture->value_count);
            size_t to = random_below(c, 2 * i + 1, trial.mixture->value_count);
            double nudge = 0.003 * random_normal(c, i), other = nudge * (double)(i % 2);
            values[to] += nudge;
            values[from] -= other;
            assert_true(plain_cost(&trial) > cost - 2e-6);
            values[to] -= nudge;
            values[from] += other;
        }
        trial_free(&trial);
    }
}

static void test_raising_lambda_drops_complex_members_first(void **state)
{
    (void)state;
    struct trial trial;
    trial_begin(&trial, "2", "{}", 4000, 1);
    add_members(&trial, 5, 1.5, 2);
    int kept = 5, sizes_seen = 0;
    for (int step = 0; step < 60; step++) {
        trial.ensembler.adanet_lambda = 1e-3 * pow(1.13, step);
        assert_solved(&trial, 1e-5);
        while (kept > 0 && trial.mixture->values[kept - 1] == 0)
            kept--;
        for (int j = 0; j < 5; j++)
            assert_true(j < kept ? trial.mixture->values[j] > 0 : trial.mixture->values[j] == 0);
        sizes_seen |= 1 << kept;
    }
    assert_int_equal(sizes_seen, (1 << 6) - 1);
    trial_free(&trial);
}

static void test_class_weights_keep_the_true_prior(void **state)
{
    (void)state;
    for (int classes = 2; classes <= 3; classes++) {
        struct trial trial;
        trial_begin(&trial, classes == 2 ? "2" : "3", "{'class_weights': {'c1': 20}}", 100, 1);
        trial.task.labels.weights = NULL;
        for (int r = 0; r < 100; r++)
            trial.task.rows.targets[r] = (float)(r < 10 ? 1 : (r % 2) * (classes - 2) * 2);
        trial.ensembler.use_bias = true;
        add_members(&trial, 0, 0, 0);
        assert_ok(solve(&trial));
        float logits[3];
        double probabilities[3];
        mixture_apply(trial.mixture, NULL, 1, logits);
        head_probabilities(trial.task.objective->heads, logits, probabilities);
        assert_near(probabilities[1], 0.1, 1e-6);
        trial_free(&trial);
    }
}

static void test_identical_and_useless_members(void **state)
{
    (void)state;
    for (uint64_t c = 0; c < 3 * COUNT_OF(kinds); c++) {
        struct trial trial;
        trial_begin(&trial, kinds[c / 3].targets, kinds[c / 3].options, 200, c);
        trial.ensembler.use_bias = true;
        trial.ensembler.adanet_lambda = c % 3 == 1 ? 1e-3 : 0;
        trial.ensembler.ridge = c % 3 == 2 ? 1e-2 : 0;
        add_members(&trial, 5, 0.3, ~c);
        trial.inputs[1] = trial.inputs[0];
        for (int i = 0; i < 200 * trial.task.objective->logit_count; i++) {
            trial.inputs[3][i] = 0;
            trial.inputs[4][i] = 3;
        }
        assert_solved(&trial, 2e-5);
        for (int j = 0; j < 5; j++)
            assert_true(mixture_norm(trial.mixture, j) < 20);
        if (c % 3 == 1)
            assert_true(mixture_norm(trial.mixture, 1) == 0 && mixture_norm(trial.mixture, 3) == 0);
        if (c % 3 == 2)
            assert_near(mixture_norm(trial.mixture, 1), mixture_norm(trial.mixture, 0), 1e-4);
        trial_free(&trial);
    }
}

static void test_separable_rows_and_absent_classes(void **state)
{
    (void)state;
    for (uint64_t c = 0; c < 12; c++) {
        struct trial trial;
        trial_begin(&trial, c % 2 ? "4" : "2", "{}", 60, c);
        trial.ensembler.mixture_weight_type = c / 2 % 3;
        trial.ensembler.use_bias = true;
        bool separable = c < 6;
        for (int r = 0; r < 60 && !separable; r++)
            trial.task.rows.targets[r] = c % 2 ? (float)(r % 3) : 0;
        add_members(&trial, 3, 0.3, ~c);
        int width = trial.task.objective->logit_count;
        for (int i = 0; i < 60 * width && separable; i++)
            trial.inputs[0][i] += 10 * (float)signal_of(&trial.task, i / width, i % width);
        for (int again = 0; again < 3; again++)
            assert_solved(&trial, 2e-5);
        for (size_t i = 0; i < trial.mixture->value_count; i++)
            assert_true(fabs(trial.mixture->values[i]) < 1000);
        trial_free(&trial);
    }
}

static void test_any_start_and_any_scale(void **state)
{
    (void)state;
    for (uint64_t c = 0; c < 2 * COUNT_OF(kinds); c++) {
        struct trial trial;
        trial_begin(&trial, kinds[c / 2].targets, kinds[c / 2].options, 200, c);
        trial.ensembler.use_bias = true;
        add_members(&trial, 3, 0.3, ~c);
        assert_ok(solve(&trial));
        double best = plain_cost(&trial);
        for (int i = 0; i < 200 * trial.task.objective->logit_count; i++)
            trial.inputs[0][i] *= c % 2 ? 1e-4f : 1e4f;
        trial.ensembler.mixture_weight_initializer = -300;
        ensembler_start(&trial.ensembler, trial.mixture, NULL, NULL);
        assert_ok(solve(&trial));
        assert_near(plain_cost(&trial), best, 1e-7);
        trial_free(&trial);
    }
}

static void test_what_cannot_be_solved(void **state)
{
    (void)state;
    struct trial trial;
    trial_begin(&trial, "3", "{}", 20, 1);
    add_members(&trial, 2, 0.3, 2);
    trial.inputs[1][7] = NAN;
    assert_ok(solve(&trial));
    assert_true(trial.mixture->values[0] == 0.5 && trial.mixture->values[1] == 0.5);
    trial.ensembler.adanet_lambda = NAN;
    assert_refused(solve(&trial), ADANET_ERR_USAGE, "lambda");
    trial_free(&trial);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_optimality_on_random_problems),
        cmocka_unit_test(test_optimality_with_many_unknowns),
        cmocka_unit_test(test_many_rows_and_members_that_are_alike),
        cmocka_unit_test(test_absolute_loss_reaches_the_best_vertex),
        cmocka_unit_test(test_absolute_loss_beside_other_heads),
        cmocka_unit_test(test_raising_lambda_drops_complex_members_first),
        cmocka_unit_test(test_class_weights_keep_the_true_prior),
        cmocka_unit_test(test_identical_and_useless_members),
        cmocka_unit_test(test_separable_rows_and_absent_classes),
        cmocka_unit_test(test_many_classes_that_share_their_weights),
        cmocka_unit_test(test_a_halt_keeps_the_best_values_so_far),
        cmocka_unit_test(test_any_start_and_any_scale),
        cmocka_unit_test(test_what_cannot_be_solved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
