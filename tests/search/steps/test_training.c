/* What subnetworks learn from, and what they must not. */
#include <math.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"
#include "adanet/base/random.h"
#include "tests/search/harness.h"

#include "tests/support/check.h"

/* Big enough to learn a small table by heart. */
#define MEMORIZER                                                                              \
    "'steps': 250, 'batch_size': 64, 'early_stopping': false, 'optimizer': {'learning_rate': " \
    "0.03}, 'abandon': false"

static const char *const ways_to_build_on_members[] = {
    "'fit': 'residual', 'generator': {'name': 'pool', 'candidates': [{'name': 'a', 'hidden_units': "
    "[48]}]}",
    "'fit': 'adaptive', 'distillation_weight': 20, 'generator': {'name': 'pool', 'candidates': "
    "[{'name': 'a', 'hidden_units': [48]}]}",
    "'fit': 'born_again', 'distillation_weight': 20, 'generator': {'name': 'pool', 'candidates': "
    "[{'name': 'a', 'hidden_units': [48]}]}",
    "'generator': {'name': 'linked', 'layer_size': 48}",
};

static void test_nothing_leaks_between_folds(void **state)
{
    (void)state;
    struct attempt attempt = {"noise", .data = toy_file(TOY_NOISE, 300, 1)};
    for (size_t i = 0; i < COUNT_OF(ways_to_build_on_members); i++) {
        assert_ok(try_search(attempt,
                             MEMORIZER ", 'folds': 3, 'max_iterations': 3, 'force_grow': true, "
                                       "'strategies': 'grow', 'ensemblers': ['mean'], %s",
                             ways_to_build_on_members[i]));
        /* The members do know their own training rows, so a leak would show. */
        assert_true(model_score("noise", attempt.data, "auc") > 0.8);
        assert_true(query_number("noise", "SELECT max(metrics ->> 'auc') FROM subnetworks") < 0.6);
        assert_true(query_number("noise", "SELECT min(loss) FROM leaderboard") >
                    summary_score("constant", "loss"));
    }
}

static void test_the_model_file_predicts_what_the_search_scored(void **state)
{
    (void)state;
    struct attempt attempt = {"same", toy_file(TOY_REGRESSION, 200, 1),
                              .valid = toy_file(TOY_REGRESSION, 200, 2)};
    const char *more[] = {
        ways_to_build_on_members[0],
        ways_to_build_on_members[3],
        "'generator': 'simple_dnn', 'target_transform': 'log', 'weight_averaging': 0.2",
        "'generator': 'linked', 'fit': 'residual', 'cache_bytes': 1, 'preset': 'classic', "
        "'ensemblers': [{'mixture_weight_type': 'matrix'}]",
    };
    for (size_t i = 0; i < COUNT_OF(more); i++) {
        assert_ok(try_search(attempt, "'steps': 40, 'max_iterations': 3, 'force_grow': true, %s",
                             more[i]));
        assert_near(summary_score("scores", "rmse"), model_score("same", attempt.valid, "rmse"),
                    1e-4);
    }
}

static void test_a_residual_starts_from_the_ensemble_and_a_student_nears_it(void **state)
{
    (void)state;
    const char *fits[] = {"own", "residual", "adaptive", "born_again"};
    double first[COUNT_OF(fits)], second[COUNT_OF(fits)];
    for (size_t i = 0; i < COUNT_OF(fits); i++) {
        assert_ok(
            try_search((struct attempt){.run = "fit"},
                       "'fit': '%s', 'max_iterations': 2, 'steps': 60, 'abandon': false, "
                       "'distillation_weight': 50, "
                       "'ensemblers': ['mean'], 'early_stopping': false, 'optimizer': "
                       "{'learning_rate': 0.02}, 'generator': {'name': 'pool', 'candidates': "
                       "[{'name': 'a', 'hidden_units': [16], 'logits': {'initializer': 'zeros'}}]}",
                       fits[i]));
        first[i] = query_number("fit", "SELECT loss FROM subnetworks WHERE iteration = 0");
        second[i] = query_number("fit", "SELECT loss FROM subnetworks WHERE iteration = 1");
        assert_near(first[i], first[0], 0);
    }
    assert_true(second[1] < 0.9 * second[0]);
    assert_true(second[2] > second[0]);      /* its teacher is only half trained */
    assert_near(second[3], second[2], 1e-6); /* one member is the whole ensemble */
}

static void test_early_stopping_keeps_the_best_weights_and_patience_ends_training(void **state)
{
    (void)state;
    struct attempt attempt = {"early", .data = toy_file(TOY_NOISE, 300, 1)};
    assert_ok(try_search(attempt, "'folds': 1, 'max_iterations': 1, 'steps': 640, 'patience': 3, "
                                  "'optimizer': {'learning_rate': 0.03},"
                                  " 'generator': {'name': 'simple_dnn', 'initial_num_layers': 1}"));
    const char *from = "FROM subnetworks WHERE name = 't0_2_layer_dnn'";
    assert_near(query_number("early",
                             "SELECT (folds ->> '$[0].steps') - (folds ->> '$[0].best_step') %s",
                             from),
                3 * 20, 0);
    assert_near(query_number("early", "SELECT loss %s", from),
                query_number("early", "SELECT value FROM summaries WHERE name = 't0_2_layer_dnn'"
                                      " AND split = 'eval' AND tag = 'loss' AND fold = 0"
                                      " ORDER BY step DESC LIMIT 1 OFFSET 3"),
                1e-6);
}

static void test_patience_alone_ends_training_with_the_last_weights(void **state)
{
    (void)state;
    struct attempt attempt = {"patience", .data = toy_file(TOY_NOISE, 300, 1)};
    assert_ok(try_search(attempt,
                         "'preset': 'classic', 'max_iterations': 1, 'steps': 640, 'patience': 3, "
                         "'optimizer': {'learning_rate': 0.03}"));
    const char *from = "FROM subnetworks WHERE name = 't0_1_layer_dnn'";
    double steps = query_number("patience", "SELECT folds ->> '$[0].steps' %s", from);
    assert_true(steps < 640);
    assert_near(query_number("patience", "SELECT folds ->> '$[0].best_step' %s", from), steps, 0);
}

static void test_bagged_candidates_see_other_rows(void **state)
{
    (void)state;
    /* With one start, full batches and no dropout, only the rows can tell them apart. */
    assert_ok(try_search((struct attempt){.run = "bags"},
                         "'preset': 'classic', 'max_iterations': 1, 'steps': 30, 'batch_size': "
                         "1000, 'generator': {'name': 'pool', 'candidates': ["
                         "{'name': 'a', 'logits': {'initializer': 'zeros'}}, {'name': 'b', "
                         "'logits': {'initializer': 'zeros'}},"
                         "{'name': 'c', 'logits': {'initializer': 'zeros'}, 'resample': 1}, "
                         "{'name': 'd', 'logits': {'initializer': 'zeros'}, 'resample': 0.5}]}"));
    assert_near(query_number("bags", "SELECT count(DISTINCT round(loss, 5)) FROM subnetworks"), 3,
                0);
    assert_near(query_number("bags", "SELECT count(*) FROM leaderboard WHERE status = 'trained'"),
                4, 0);
}

static void test_summaries_come_at_the_set_interval(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "curves"}, SMALL_POOL
                         ", 'preset': 'classic', 'max_iterations': 2, 'summary_steps': 20,"
                         " 'summary_metrics': ['auc']"));
    const char *series[][3] = {
        {"t1_dnn", "train", "loss"},
        {"t1_dnn", "train", "learning_rate"},
        {"t1_dnn", "train", "steps_per_second"},
        {"t1_dnn_grow%", "train", "adanet_loss"},
        {"t1_dnn_grow%", "train", "complexity_regularization"},
        {"t1_dnn_grow%", "train", "mixture_weight_norms/subnetwork_1"},
        {"t1_dnn_grow%", "train", "mixture_weight_fractions/subnetwork_0"},
    };
    for (size_t i = 0; i < COUNT_OF(series); i++)
        assert_string_equal(
            query_text(
                "curves",
                "SELECT group_concat(step) FROM (SELECT step FROM summaries WHERE name LIKE '%s' "
                "AND split = '%s' AND tag = '%s' ORDER BY step)",
                series[i][0], series[i][1], series[i][2]),
            "20,40,60");
    assert_near(
        query_number(
            "curves",
            "SELECT count(*) FROM summaries WHERE name = 't0_dnn' AND tag = 'auc' AND fold = 0"),
        8, 0);
    assert_string_equal(query_text("curves", "SELECT text FROM summaries WHERE name LIKE "
                                             "'t1_linear_grow%%' AND tag = 'architecture'"),
                        "| dnn | linear |");
}

static void test_groups_stay_whole_so_the_score_is_honest(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_add_text(&text, "a,b,c,patient,y\n");
    for (uint64_t row = 0; row < 500; row++) {
        uint64_t group = row % 50;
        for (uint64_t column = 0; column < 3; column++)
            buffer_printf(&text, "%.4f,",
                          random_normal(column, group) + 0.01 * random_normal(9 + column, row));
        buffer_printf(&text, "p%d,%s\n", (int)group, random_below(7, group, 2) ? "yes" : "no");
    }
    struct attempt attempt = {"groups", .data = scratch_file("groups.csv", text.data)};
    buffer_free(&text);

    assert_ok(try_search(attempt, "'max_flops': 1.5e9, 'data': {'ignore': 'patient'}"));
    assert_true(summary_score("scores", "accuracy") < 0.75); /* they are near copies too */
    assert_ok(try_search(attempt, "'max_flops': 1.5e9, 'data': {'group': 'patient'}"));
    assert_true(summary_score("scores", "log_loss") > 0.93 * summary_score("constant", "log_loss"));
}

static void test_with_times_a_last_fold_learns_from_every_row(void **state)
{
    (void)state;
    const char *presets[] = {"classic", "default"};
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        assert_ok(try_search((struct attempt){.run = "time"},
                             SMALL_POOL
                             ", 'preset': '%s', 'max_iterations': 2, 'data': {'time': 'day'}",
                             presets[i]));
        const char *from = "FROM subnetworks WHERE name = 't0_dnn'";
        assert_string_equal(json_text(last_summary(), "scored_on", ""), "later rows");
        assert_true(isnan(query_number("time", "SELECT folds ->> '$[#-1].loss' %s", from)));
        assert_true(query_number("time", "SELECT folds ->> '$[#-1].steps' %s", from) > 0);
    }
}

static void test_several_heads_train_together(void **state)
{
    (void)state;
    struct attempt attempt = {"heads", .data = toy_file(TOY_CLASSES, 400, 1)};
    assert_ok(try_search(attempt, SMALL_POOL
                         ", 'max_iterations': 2, 'data': {'target': ['y', 'day', 'colour']}"));
    const cJSON *targets = json_get(json_get(last_summary(), "scores"), "targets");
    assert_true(json_number(json_get(targets, "y"), "accuracy", 0) > 0.85);
    assert_true(json_number(json_get(targets, "colour"), "accuracy", 1) < 0.45);
    assert_near(json_number(json_get(targets, "day"), "rmse", 0), 100 / sqrt(12), 0.1);
}

static void test_the_thread_count_changes_no_byte(void **state)
{
    (void)state;
    const char *configs[] = {"'max_flops': 5e8, 'folds': 3",
                             "'preset': 'classic', 'max_iterations': 2, 'steps': 30, "
                             "'generator': {'layer_size': 300, 'dropout': 0.1}"};
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        uint64_t hashes[3];
        for (int threads = 1; threads <= 3; threads++) {
            assert_ok(try_search((struct attempt){.run = "threads"}, "%s, 'threads': %d",
                                 configs[i], threads));
            hashes[threads - 1] = model_hash("threads");
        }
        assert_true(hashes[0] == hashes[1] && hashes[0] == hashes[2]);
        assert_ok(try_search((struct attempt){.run = "threads"}, "%s, 'seed': 1", configs[i]));
        assert_int_not_equal(model_hash("threads"), hashes[0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nothing_leaks_between_folds),
        cmocka_unit_test(test_the_model_file_predicts_what_the_search_scored),
        cmocka_unit_test(test_a_residual_starts_from_the_ensemble_and_a_student_nears_it),
        cmocka_unit_test(test_early_stopping_keeps_the_best_weights_and_patience_ends_training),
        cmocka_unit_test(test_patience_alone_ends_training_with_the_last_weights),
        cmocka_unit_test(test_bagged_candidates_see_other_rows),
        cmocka_unit_test(test_summaries_come_at_the_set_interval),
        cmocka_unit_test(test_groups_stay_whole_so_the_score_is_honest),
        cmocka_unit_test(test_with_times_a_last_fold_learns_from_every_row),
        cmocka_unit_test(test_several_heads_train_together),
        cmocka_unit_test(test_the_thread_count_changes_no_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
