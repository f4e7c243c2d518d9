/* The tree learner on a made-up table: what it learns, what it stores, and what may not change it.
 */
#include <stdlib.h>
#include <string.h>

#include "adanet/base/random.h"
#include "adanet/compute/float_bits.h"
#include "subnetworks/plan/plan.h"
#include "subnetworks/trees/compile.h"
#include "subnetworks/trees/lookup.h"
#include "subnetworks/trees/predict.h"
#include "subnetworks/trees/tree_learner.h"

#include "tests/support/check.h"

/* Number 1 is missing in a third of the rows. Category 0 has 3 levels, and 1 has many. */
enum { NUMBERS = 20, CATEGORIES = 2, KNOTS = 41, LEVELS = 40, MOST_LOGITS = 11 };

static const char *const kinds[] = {
    "'trees': 60, 'depth': 4, 'learning_rate': 0.2",
    "'trees': 60, 'growth': 'leafwise', 'leaves': 9, 'min_rows': 4, 'learning_rate': 0.2",
    "'trees': 60, 'growth': 'leafwise', 'cuts': 'random', 'min_rows': 2, 'learning_rate': 0.2",
    "'trees': 20, 'method': 'bagging', 'leaves': 100, 'column_share': 1",
    "'trees': 20, 'method': 'bagging', 'growth': 'symmetric', 'depth': 7",
};

struct rig {
    struct arena arena;
    struct encoder encoder;
    struct head head;
    struct objective objective;
    struct rows table;
    struct row_list training, held_out;
    uint32_t *owners;
    float bias[MOST_LOGITS];
    struct pool *pool;
    struct spec *spec;
    struct plan *plan;
};

static void describe_columns(struct rig *rig)
{
    float *knots = ARENA_NEW(&rig->arena, float, KNOTS);
    for (int i = 0; i < KNOTS; i++)
        knots[i] = (float)i / 20 - 1;
    rig->encoder = (struct encoder){
        .numbers = ARENA_NEW(&rig->arena, struct number_feature, NUMBERS),
        .categories = ARENA_NEW(&rig->arena, struct category_feature, CATEGORIES),
        .inputs = ARENA_NEW(&rig->arena, struct input_column, 1),
        .input_count = 1,
        .number_count = NUMBERS,
        .category_count = CATEGORIES,
    };
    for (int i = 0; i < NUMBERS; i++)
        rig->encoder.numbers[i] =
            (struct number_feature){.has_missing = i == 1, .knots = knots, .knot_count = KNOTS};
    rig->encoder.categories[0].level_count = 3;
    rig->encoder.categories[1].level_count = LEVELS;
}

/* Each of a step, a missing value, a level and a code of many levels adds 1. */
static int signal_of(const float *numbers, const uint32_t *codes)
{
    return (numbers[0] > 0.325f) + (isnan(numbers[1]) != 0) + (codes[0] == 1) + (codes[1] % 3 == 0);
}

/* The last quarter of the rows is held out. */
static struct rig *rig_new(size_t count, struct head head)
{
    struct rig *rig = NEW(struct rig, 1);
    describe_columns(rig);
    rig->head = head;
    rig->head.weight = rig->head.huber_delta = 1;
    rig->objective = (struct objective){.heads = &rig->head,
                                        .head_count = 1,
                                        .logit_count = head.logit_count,
                                        .target_count = head.target_count};
    rig->table = (struct rows){
        count,
        NUMBERS,
        CATEGORIES,
        head.target_count,
        .numbers = ARENA_NEW(&rig->arena, float, count *NUMBERS),
        .codes = ARENA_NEW(&rig->arena, uint32_t, count * CATEGORIES),
        .targets = ARENA_NEW(&rig->arena, float, count *(size_t)head.target_count),
    };
    uint32_t *all = ARENA_NEW(&rig->arena, uint32_t, count);
    for (size_t row = 0; row < count; row++) {
        float *numbers = rig->table.numbers + row * NUMBERS;
        uint32_t *codes = rig->table.codes + row * CATEGORIES;
        for (int i = 0; i < NUMBERS; i++)
            numbers[i] = (float)(2 * random_uniform(row, (uint64_t)i) - 1);
        numbers[1] = random_below(row, 50, 3) ? numbers[1] : NAN;
        codes[0] = random_below(row, 51, 3);
        codes[1] = random_below(row, 52, LEVELS - 1);
        int signal = signal_of(numbers, codes);
        for (int t = 0; t < head.target_count; t++)
            rig->table.targets[row * (size_t)head.target_count + (size_t)t] =
                (float)(head_label_count(&head) == 2 && head_has_labels(&head) ? signal > t
                                                                               : signal);
        all[row] = (uint32_t)row;
    }
    rig->training = (struct row_list){all, count / 4 * 3};
    rig->held_out = (struct row_list){all + rig->training.count, count - rig->training.count};
    return rig;
}

static struct head head_of(enum task_kind kind, int logits, int targets, enum loss_kind loss)
{
    return (struct head){
        .kind = kind, .logit_count = logits, .target_count = targets, .loss = loss};
}

static struct rig *regression_rig(size_t count)
{
    return rig_new(count, head_of(TASK_REGRESSION, 1, 1, LOSS_SQUARED));
}

static void rig_free(struct rig *rig)
{
    plan_free(rig->plan);
    spec_free(rig->spec);
    arena_free(&rig->arena);
    free(rig);
}

static void compile(struct rig *rig, const char *keys)
{
    plan_free(rig->plan);
    spec_free(rig->spec);
    cJSON *json = parsed("{'name': 'forest', 'forest': {%s}}", keys);
    assert_ok(spec_parse(json, NULL, &rig->spec, &test_error));
    cJSON_Delete(json);
    assert_ok(
        plan_compile(rig->spec, &rig->encoder, &rig->objective, NULL, &rig->plan, &test_error));
}

static float *predict_in_batches(struct rig *rig, const float *parameters, struct row_list rows,
                                 size_t batch)
{
    const struct forest *forest = rig->plan->forest;
    float *logits = ARENA_NEW(&rig->arena, float, rows.count *(size_t)forest->outputs);
    struct forest_predictor *predictor;
    struct forest_scratch scratch = {0};
    assert_ok(forest_predictor_new(forest, parameters, &predictor, &test_error));
    for (size_t first = 0; first < rows.count; first += batch) {
        struct row_list some = {rows.items + first, MIN(batch, rows.count - first)};
        assert_true(forest_predict(predictor, &rig->table, some, &scratch,
                                   logits + first * (size_t)forest->outputs));
    }
    forest_predictor_free(predictor);
    free(scratch.words);
    return logits;
}

static float *predict(struct rig *rig, const float *parameters, struct row_list rows)
{
    return predict_in_batches(rig, parameters, rows, rows.count);
}

/* Takes up a new learner every `stretch` trees. What the last has predicted must be the model's. */
static float *grow(struct rig *rig, int stretch)
{
    const struct forest *forest = rig->plan->forest;
    float *parameters = ARENA_NEW(&rig->arena, float, rig->plan->parameter_span);
    memcpy(parameters + forest->offsets[FOREST_BIAS], rig->bias,
           (size_t)forest->outputs * sizeof(float));
    struct tree_data data = {
        forest,
        &rig->objective,
        &rig->table,
        bins_share(forest, &rig->table, rig->pool, &rig->arena),
        rig->table.targets,
        .owners = rig->owners,
        .training = rig->training,
        .pool = rig->pool,
    };
    struct tree_learner *learner = NULL;
    for (int tree = 0; tree < forest->settings.trees; tree++) {
        if (tree % stretch == 0)
            learner = tree_learner_new(&data, parameters, tree, &rig->arena);
        assert_true(isfinite(tree_learner_step(learner)));
    }
    forest_use(forest, parameters, forest->settings.trees);
    assert_ok(forest_check(forest, parameters, &test_error));

    size_t size = rig->held_out.count * (size_t)forest->outputs;
    float *logits = ARENA_NEW(&rig->arena, float, size);
    tree_learner_predict(learner, rig->held_out, logits);
    assert_memory_equal(logits, predict(rig, parameters, rig->held_out), size * sizeof *logits);
    return parameters;
}

static float *grow_whole(struct rig *rig)
{
    return grow(rig, INT32_MAX);
}

static void assert_same(const struct rig *rig, const float *a, const float *b)
{
    assert_memory_equal(a, b, rig->plan->parameter_span * sizeof *a);
}

/* On the held-out rows, over that of the bias. */
static double relative_loss(struct rig *rig, const float *parameters)
{
    const struct objective *objective = &rig->objective;
    struct labels all = {rig->table.count, .targets = rig->table.targets};
    struct labels labels = labels_slice(objective, &all, rig->training.count, rig->held_out.count);
    float *logits = predict(rig, parameters, rig->held_out);
    double loss = objective_loss(objective, logits, &labels, NULL);
    for (size_t i = 0; i < labels.count; i++)
        memcpy(logits + i * (size_t)objective->logit_count, rig->bias,
               (size_t)objective->logit_count * sizeof *logits);
    return loss / objective_loss(objective, logits, &labels, NULL);
}

static void test_every_kind_learns_every_head(void **state)
{
    (void)state;
    const struct head heads[] = {
        head_of(TASK_REGRESSION, 1, 1, LOSS_SQUARED),
        head_of(TASK_REGRESSION, 2, 2, LOSS_ABSOLUTE),
        head_of(TASK_REGRESSION, 1, 1, LOSS_HUBER),
        head_of(TASK_BINARY, 1, 1, 0),
        head_of(TASK_MULTILABEL, 3, 3, 0),
        head_of(TASK_MULTICLASS, MOST_LOGITS, 1, 0),
    };
    for (size_t h = 0; h < COUNT_OF(heads); h++) {
        struct rig *rig = rig_new(1000, heads[h]);
        struct labels labels = {rig->training.count, .targets = rig->table.targets};
        objective_constant(&rig->objective, &labels, rig->bias);
        for (size_t k = 0; k < COUNT_OF(kinds); k++) {
            compile(rig, kinds[k]);
            double loss = relative_loss(rig, grow_whole(rig));
            bool is_boosted = rig->plan->forest->settings.method == FOREST_BOOSTING;
            if (!(loss < (is_boosted ? 0.4 : 0.7)))
                fail_msg("head %zu, {%s}: %g of a constant's loss", h, kinds[k], loss);
        }
        rig_free(rig);
    }
}

static void test_neither_threads_nor_restarts_change_a_bit(void **state)
{
    (void)state;
    struct rig *rig = regression_rig(60000); /* enough for several chunks of every sum */
    struct pool *pool;
    assert_ok(pool_new(3, &pool, &test_error));
    const char *const brief[] = {"'depth': 3", "'growth': 'leafwise', 'leaves': 4",
                                 "'method': 'bagging', 'leaves': 4"};
    for (size_t k = 0; k < COUNT_OF(brief); k++) {
        compile(rig, quoted("'trees': 3, 'row_share': 0.9, %s", brief[k]));
        rig->pool = NULL;
        float *alone = grow_whole(rig);
        rig->pool = pool;
        assert_same(rig, alone, grow(rig, 2));
    }
    pool_free(pool);
    rig_free(rig);
}

static void test_only_weighted_training_targets_count(void **state)
{
    (void)state;
    struct rig *rig = regression_rig(300);
    rig->table.weights = ARENA_NEW(&rig->arena, float, 300);
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        compile(rig, kinds[k]);
        for (size_t row = 0; row < 300; row++)
            rig->table.weights[row] = (float)(row % 4);
        float *before = grow_whole(rig);
        for (size_t row = 0; row < 300; row++)
            if (row % 4 == 0 || row >= rig->training.count)
                rig->table.targets[row] = k % 2 ? NAN : (float)(100 + row + k);
        assert_same(rig, before, grow_whole(rig));
    }
    rig_free(rig);
}

static void test_weights_move_a_leaf_to_the_weighted_mean(void **state)
{
    (void)state;
    struct rig *rig = regression_rig(400);
    rig->table.weights = ARENA_NEW(&rig->arena, float, 400);
    memset(rig->table.numbers, 0, sizeof(float) * 400 * NUMBERS);
    memset(rig->table.codes, 0, sizeof(uint32_t) * 400 * CATEGORIES);
    for (size_t row = 0; row < 400; row++) {
        rig->table.targets[row] = (float)(row % 2);
        rig->table.weights[row] = row % 2 ? 3000 : 1000;
    }
    compile(rig, "'trees': 1, 'growth': 'leafwise', 'learning_rate': 1, 'l2': 0, 'min_rows': 200");
    assert_near(*predict(rig, grow_whole(rig), rig->held_out), 0.75, 1e-4);
    rig_free(rig);
}

static void test_boosted_leaves_are_short(void **state)
{
    (void)state;
    for (int is_boosted = 0; is_boosted < 2; is_boosted++) {
        struct rig *rig = regression_rig(200);
        compile(rig, quoted("'trees': 5, 'method': '%s'", is_boosted ? "boosting" : "bagging"));
        OWNED(compiled_forest_free)
        struct compiled_forest *compiled = forest_compile(rig->plan->forest, grow_whole(rig));
        assert_int_equal(compiled->has_short_leaves, is_boosted);
        rig_free(rig);
    }
}

/* Rows 0 and 1 are one owner, and alone in their level, their range of a number and their target.
 * The second target is blank in every other row. */
static void test_nothing_stored_rests_on_one_owner(void **state)
{
    (void)state;
    struct rig *rig = rig_new(200, head_of(TASK_REGRESSION, 2, 2, LOSS_SQUARED));
    rig->owners = ARENA_NEW(&rig->arena, uint32_t, 200);
    for (size_t row = 0; row < 200; row++) {
        bool is_apart = row < 2;
        rig->owners[row] = is_apart ? 0 : (uint32_t)row;
        rig->table.numbers[row * NUMBERS] = is_apart ? 1 : -1;
        rig->table.codes[row * CATEGORIES + 1] = is_apart ? LEVELS - 1 : (uint32_t)row % 5;
        rig->table.targets[2 * row] = is_apart ? 1000 : 0;
        rig->table.targets[2 * row + 1] = row == 7 ? 1 : NAN;
    }
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        compile(rig, quoted("%s, 'row_share': 1, 'max_indicated': 3", kinds[k]));
        const struct forest *forest = rig->plan->forest;
        const float *parameters = grow_whole(rig);
        const float *statistics = parameters + forest->offsets[FOREST_STATISTICS];
        assert_true(statistics[forest->statistic_width - 1] > 20); /* the first level's frequency */
        for (int i = 0; i < forest->statistic_width; i++)
            assert_true(statistics[(LEVELS - 1) * forest->statistic_width + i] == 0);
        const float *logits = predict(rig, parameters, rig->training);
        for (size_t row = 0; row < rig->training.count; row++)
            assert_true(logits[2 * row + 1] == 0);
        /* A leaf of that owner alone would take it most of the way. */
        if (forest->settings.growth == GROWTH_SYMMETRIC)
            assert_true(logits[0] < 100);
    }
    rig_free(rig);
}

/* Were a row's own target in its statistic, small levels would fit noise at once. */
static void test_ordered_statistics_do_not_leak(void **state)
{
    (void)state;
    struct rig *rig = regression_rig(2000);
    rig->encoder.categories[1].level_count = 500;
    rig->owners = ARENA_NEW(&rig->arena, uint32_t, 2000);
    for (uint32_t row = 0; row < 2000; row++) { /* each is one of a pair of copies */
        rig->owners[row] = row / 2;
        rig->table.codes[row * CATEGORIES + 1] = random_below(1, row / 2, 500);
        rig->table.targets[row] = (float)random_normal(2, row / 2);
    }
    compile(rig, "'trees': 10, 'depth': 2, 'learning_rate': 0.3");
    assert_true(relative_loss(rig, grow_whole(rig)) < 1.05);
    rig_free(rig);
}

/* Any sound splits will do, even those that share a leaf or that no row reaches. Half ask of the
 * first column, so that it has more thresholds than a byte can count, and some of those are values
 * that rows have. */
static float *draw_forest(struct rig *rig)
{
    const struct forest *forest = rig->plan->forest;
    float *parameters = ARENA_NEW(&rig->arena, float, rig->plan->parameter_span);
    for (size_t i = 0; i < rig->plan->parameter_span; i++)
        parameters[i] = (float)(2 * random_uniform(1, i) - 1);
    uint32_t splits = (uint32_t)forest->split_count, orphan = 0;
    for (uint32_t i = 0; i < splits * (uint32_t)forest->settings.trees; i++) {
        float *split = parameters + forest_splits_at(forest, 0) + (size_t)i * forest->split_width;
        split[SPLIT_COLUMN] =
            (float)(random_below(i, 1, 2) * random_below(i, 0, (uint32_t)forest->column_count));
        if (i % 3 == 0)
            split[SPLIT_THRESHOLD] = rig->table.numbers[i % rig->table.count * NUMBERS];
        orphan = i % splits ? MAX(orphan, i % splits + 1) : 1;
        for (int side = SPLIT_LEFT; side < forest->split_width; side++) {
            bool is_leaf = orphan >= splits || random_below(i, 1 + side, 5) == 0;
            split[side] = is_leaf ? -(float)random_below(i, 9 + side, splits + 1) : (float)orphan++;
        }
    }
    forest_use(forest, parameters, forest->settings.trees);
    assert_ok(forest_check(forest, parameters, &test_error));
    return parameters;
}

static void test_a_row_is_predicted_alike_in_any_batch(void **state)
{
    (void)state;
    const char *const shapes[] = {"'depth': 1",
                                  "'depth': 5",
                                  "'depth': 7",
                                  "'depth': 8",
                                  "'depth': 12",
                                  "'growth': 'leafwise', 'leaves': 2",
                                  "'growth': 'leafwise', 'leaves': 33",
                                  "'growth': 'leafwise', 'leaves': 128",
                                  "'growth': 'leafwise', 'leaves': 257",
                                  "'growth': 'leafwise', 'leaves': 700"};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        int outputs = i % 2 ? MOST_LOGITS : 1;
        struct rig *rig = rig_new(840, head_of(TASK_REGRESSION, outputs, outputs, LOSS_SQUARED));
        compile(rig, quoted("'trees': 19, %s", shapes[i / 2]));
        const float *parameters = draw_forest(rig), *all = predict(rig, parameters, rig->training);
        size_t size = rig->training.count * (size_t)outputs * sizeof *all;
        assert_memory_equal(predict_in_batches(rig, parameters, rig->training, 1), all, size);
        assert_memory_equal(predict_in_batches(rig, parameters, rig->training, 97), all, size);
        rig_free(rig);
    }
}

static void test_every_lookup_adds_the_entries(void **state)
{
    (void)state;
    float table[MOST_LOOKUP_ENTRIES], base[LOOKUP_ROWS], want[LOOKUP_ROWS], got[LOOKUP_ROWS];
    uint8_t indices[LOOKUP_ROWS];
    for (uint32_t trial = 0; trial < 2 * MOST_LOOKUP_ENTRIES; trial++) {
        uint32_t count = 1 + trial / 2;
        bool is_short = trial % 2;
        for (uint32_t i = 0; i < MOST_LOOKUP_ENTRIES; i++) {
            float entry = (float)random_normal(count, i);
            table[i] = i >= count ? NAN : is_short ? nearest_bf16(entry) : entry;
        }
        for (size_t i = 0; i < LOOKUP_ROWS; i++) {
            indices[i] = (uint8_t)random_below(count, i, count);
            base[i] = (float)random_normal(0, i);
            want[i] = base[i] + table[indices[i]];
        }
        for (table_lookup *const *look_up = table_lookups(); *look_up; look_up++) {
            memset(got, 0, sizeof got);
            (*look_up)((struct small_table){table, (int)count, is_short}, indices, base, got);
            assert_memory_equal(got, want, sizeof want);
        }
    }
}

static void test_no_index_is_trusted(void **state)
{
    (void)state;
    struct rig *rig = regression_rig(200);
    compile(rig, "'trees': 2, 'growth': 'leafwise', 'leaves': 4, 'min_rows': 2");
    const struct forest *forest = rig->plan->forest;
    float *parameters = grow_whole(rig);
    size_t count = forest->offsets[FOREST_COUNT];
    size_t split = forest_splits_at(forest, 1) + LEAFWISE_SPLIT_WIDTH;
    const struct {
        size_t at;
        float value;
    } faults[] = {
        {count, 3},
        {count, -1},
        {count, 0.5f},
        {count, 1e30f},
        {split + SPLIT_COLUMN, (float)forest->column_count},
        {split + SPLIT_COLUMN, -1},
        {split + SPLIT_COLUMN, 1.5f},
        {split + SPLIT_LEFT, 1}, /* itself */
        {split + SPLIT_LEFT, 3},
        {split + SPLIT_RIGHT, -4},
        {split + SPLIT_RIGHT, -1e30f},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        float sound = parameters[faults[i].at];
        parameters[faults[i].at] = faults[i].value;
        assert_refused(forest_check(forest, parameters, &test_error), ADANET_ERR_DATA, "tree");
        parameters[faults[i].at] = sound;
    }
    parameters[split + SPLIT_LEFT] = parameters[split + SPLIT_RIGHT] = 2; /* no longer a tree */
    assert_refused(forest_check(forest, parameters, &test_error), ADANET_ERR_DATA, "tree");
    rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_kind_learns_every_head),
        cmocka_unit_test(test_neither_threads_nor_restarts_change_a_bit),
        cmocka_unit_test(test_only_weighted_training_targets_count),
        cmocka_unit_test(test_weights_move_a_leaf_to_the_weighted_mean),
        cmocka_unit_test(test_boosted_leaves_are_short),
        cmocka_unit_test(test_nothing_stored_rests_on_one_owner),
        cmocka_unit_test(test_ordered_statistics_do_not_leak),
        cmocka_unit_test(test_a_row_is_predicted_alike_in_any_batch),
        cmocka_unit_test(test_every_lookup_adds_the_entries),
        cmocka_unit_test(test_no_index_is_trusted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
