/* Strategies, ensemblers and the choice of a winner. */
#include <math.h>

#include "adanet/base/memory.h"
#include "adanet/plugin.h"
#include "tests/search/harness.h"

#include "tests/support/check.h"

#define FINAL "(SELECT name FROM leaderboard WHERE outcome = 'final')"
#define OUTRANKED_WINNERS                                       \
    "SELECT count(*) FROM iterations AS i WHERE adanet_loss > " \
    "(SELECT min(adanet_loss) FROM leaderboard WHERE iteration = i.iteration)"

static void test_both_presets_learn_every_task(void **state)
{
    (void)state;
    const struct {
        enum toy toy;
        const char *metric;
        double least;
    } tasks[] = {{TOY_BINARY, "accuracy", 0.8},
                 {TOY_CLASSES, "accuracy", 0.85},
                 {TOY_REGRESSION, "r2", 0.85}};
    const char *configs[] = {"'preset': 'classic', 'max_iterations': 3, 'max_iteration_steps': 300",
                             "'max_flops': 3e9"};
    for (size_t i = 0; i < COUNT_OF(tasks) * COUNT_OF(configs); i++) {
        enum toy toy = tasks[i / 2].toy;
        struct attempt attempt = {"learns", toy_file(toy, 600, 1), .test = toy_file(toy, 500, 2)};
        assert_ok(try_search(attempt, "%s", configs[i % 2]));
        double score = model_score("learns", attempt.test, tasks[i / 2].metric);
        assert_true(score > tasks[i / 2].least);
        assert_near(summary_score("test", tasks[i / 2].metric), score, 1e-9);
        assert_true(summary_score("scores", "loss") < summary_score("constant", "loss"));
        assert_near(
            summary_number("adanet_loss"),
            query_number("learns", "SELECT adanet_loss FROM leaderboard WHERE name = " FINAL),
            1e-12);
    }
}

static void test_candidates_are_named_and_made_as_in_adanet(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "many"}, SMALL_POOL
                         ", 'preset': 'classic', 'max_iterations': 2, 'force_grow': true,"
                         " 'strategies': ['grow', 'solo', 'all', 'prune'], 'ensemblers': ['mean',"
                         " {'mixture_weight_type': 'vector'},"
                         " {'label': 'matrix', 'mixture_weight_type': 'matrix'},"
                         " {'label': 'solved', 'mixture_weights': 'solved'}]"));
    const char *count = "SELECT count(*) FROM architectures WHERE ensemble = ";
    double before = query_number("many", "SELECT members FROM iterations WHERE iteration = 0");
    assert_near(query_number("many", "SELECT count(*) FROM leaderboard WHERE reason <> ''"),
                4 * (5 + 7), 0);
    assert_near(query_number("many", "%s 't1_dnn_grow_complexity_regularized'", count), before + 1,
                0);
    assert_near(query_number("many", "%s 't1_linear_solo_matrix'", count), 1, 0);
    assert_near(query_number("many", "%s 't1_all_solved'", count), before + 2, 0);
    assert_near(query_number("many", "%s 't1_dnn_prune_mean'", count), before, 0);
    /* The mean is over old members too. */
    assert_near(query_number(
                    "many", "SELECT max(weight) FROM architectures WHERE ensemble = 't1_all_mean'"),
                1 / (before + 2), 1e-12);
    assert_near(query_number("many", OUTRANKED_WINNERS), 0, 0);
}

static void test_fixed_weights_are_an_average_under_any_preset(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "fixed"}, SMALL_POOL
                         ", 'max_iterations': 2, 'force_grow': true, 'strategies': 'grow',"
                         " 'ensemblers': [{'mixture_weights': 'fixed'}]"));
    assert_string_equal(
        query_text("fixed",
                   "SELECT group_concat(weight) FROM architectures WHERE ensemble = " FINAL),
        "0.5,0.5");
}

static void test_a_solved_matrix_takes_either_sign(void **state)
{
    (void)state;
    /* A linear member's last layer is the table itself, and y falls as x rises. */
    struct buffer text = {0};
    buffer_add_text(&text, "x,y\n");
    for (int row = 0; row < 100; row++)
        buffer_printf(&text, "%d.5,%d\n", row * 37 % 100, -(row * 37 % 100));
    struct attempt attempt = {"signs", .data = scratch_file("falling.csv", text.data)};
    buffer_free(&text);
    assert_ok(try_search(attempt, "'generator': {'name': 'pool', 'candidates': [{'name': 'a'}]},"
                                  " 'steps': 1, 'max_iterations': 1,"
                                  " 'ensemblers': [{'mixture_weight_type': 'matrix'}]"));
    assert_true(summary_score("scores", "r2") > 0.95);
}

/* A learning rate of zero leaves every new network at its random start. */
#define USELESS_POOL                                                                     \
    "'preset': 'classic', 'generator': {'name': 'pool', 'candidates': [{'name': 'a'}]}," \
    " 'max_iteration_steps': 2, 'optimizer': {'learning_rate': 0}, 'max_iterations': 3," \
    " 'ensemblers': [{'mixture_weight_initializer': 1, 'adanet_beta': 10}]"

static void test_the_previous_ensemble_competes_unless_growth_is_forced(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "defends"}, USELESS_POOL));
    assert_near(summary_number("members"), 1, 0);
    assert_near(query_number("defends", "SELECT sum(defended) FROM iterations"), 2, 0);
    assert_contains(query_text("defends", "SELECT reason FROM leaderboard WHERE iteration = 2"),
                    "above that of t0_a_grow");
    assert_ok(try_search((struct attempt){.run = "forced"}, USELESS_POOL ", 'force_grow': true"));
    assert_near(summary_number("members"), 3, 0);
}

static void test_raising_lambda_selects_simpler_ensembles(void **state)
{
    (void)state;
    const double lambdas[] = {0, 0.05, 5};
    double complexity[COUNT_OF(lambdas)];
    for (size_t i = 0; i < COUNT_OF(lambdas); i++) {
        assert_ok(try_search(
            (struct attempt){.run = "lambda"},
            SMALL_POOL ", 'max_iterations': 3, 'ensemblers': [{'adanet_lambda': %g}]", lambdas[i]));
        complexity[i] = query_number(
            "lambda", "SELECT sum(complexity * norm) FROM architectures WHERE ensemble = " FINAL);
    }
    assert_true(complexity[0] > complexity[1] && complexity[1] > complexity[2]);
    assert_near(complexity[2], 0, 0);
}

static void test_a_loser_counts_only_what_it_would_ship(void **state)
{
    (void)state;
    /* The heavy network's price is such that it never earns a weight. */
    assert_ok(try_search((struct attempt){.run = "ships"},
                         "'max_iterations': 2, 'steps': 60, 'abandon': false, 'strategies': 'grow',"
                         " 'optimizer': {'learning_rate': 0.05}, 'generator': {'name': 'pool',"
                         " 'candidates': [{'name': 'light', 'hidden_units': [8]},"
                         " {'name': 'heavy', 'hidden_units': [32], 'complexity': 1e9}]}"));
    const char *from = "FROM leaderboard WHERE name LIKE 't1_heavy_grow%'";
    assert_near(query_number("ships", "SELECT members %s", from), 1, 0);
    assert_near(query_number("ships", "SELECT parameters %s", from),
                query_number("ships", "SELECT parameters FROM subnetworks WHERE name = 't0_light'"),
                0);
    assert_contains(query_text("ships", "SELECT reason %s", from), "nothing new in it");
}

static void test_members_that_add_next_to_nothing_are_shed(void **state)
{
    (void)state;
    const double ridges[] = {0, 1e-12}; /* the first asks for the exact optimum */
    double members[2] = {0}, losses[2] = {0};
    for (int i = 0; i < 12; i++) {
        assert_ok(try_search(
            (struct attempt){"shed", .data = toy_file(TOY_BINARY, 3000, 1)},
            "'max_iterations': 1, 'steps': 60, 'batch_size': 32, 'folds': 2, 'abandon': false, "
            "'strategies': 'all', 'optimizer': {'learning_rate': 0.05}, 'seed': %d, "
            "'ensemblers': [{'ridge': %g}], 'generator': {'name': 'pool', 'candidates': ["
            "{'hidden_units': [4]}, {'hidden_units': [5]}, {'hidden_units': [6]}, "
            "{'hidden_units': [7]}, {'hidden_units': [8]}, {'hidden_units': [9]}, "
            "{'hidden_units': [10]}, {'hidden_units': [11]}, {'hidden_units': [12]}]}",
            i / 2, ridges[i % 2]));
        members[i % 2] += summary_number("members");
        losses[i % 2] += query_number("shed", "SELECT adanet_loss FROM iterations");
    }
    assert_true(members[1] < members[0]);
    assert_near(losses[1], losses[0], 5e-4 * losses[0]);
}

static void test_no_loser_outranks_the_final_ensemble(void **state)
{
    (void)state;
    /* Candidates that come down to the same members differ only by the solver's tolerance. The
     * search ends before a better one could be turned down as lucky. */
    for (int seed = 0; seed < 6; seed++) {
        assert_ok(try_search(
            (struct attempt){"ranks", .data = toy_file(TOY_REGRESSION, 100, 1)},
            SMALL_POOL ", 'folds': 2, 'max_iterations': 5, 'loss': 'absolute', 'seed': %d", seed));
        assert_string_equal(query_text("ranks", "SELECT outcome FROM leaderboard WHERE rank = 1"),
                            "final");
        assert_near(query_number("ranks", OUTRANKED_WINNERS), 0, 0);
    }
}

static void test_any_metric_can_decide_either_way(void **state)
{
    (void)state;
    const char *rows[] = {"training", "holdout", "folds", "valid"};
    for (size_t i = 0; i < 2 * COUNT_OF(rows); i++) {
        bool highest = i % 2;
        struct attempt attempt = {"metric",
                                  .valid = i / 2 == 3 ? toy_file(TOY_BINARY, 200, 2) : NULL};
        assert_ok(try_search(attempt,
                             SMALL_POOL
                             ", 'max_iterations': 1, 'abandon': false, 'strategies': 'grow', "
                             "'evaluator': {'metric_name': 'auc', 'data': '%s', 'objective': '%s'}",
                             rows[i / 2], highest ? "maximize" : "minimize"));
        assert_contains(json_text(last_summary(), "ensemble", ""), highest ? "dnn" : "linear");
        if (attempt.valid)
            assert_near(summary_score("scores", "auc"), model_score("metric", attempt.valid, "auc"),
                        1e-4);
    }
}

static void test_a_threshold_is_tuned_for_the_metric_and_travels_in_the_model(void **state)
{
    (void)state;
    struct attempt attempt = {"f1", toy_file(TOY_NOISE, 300, 1),
                              .valid = toy_file(TOY_NOISE, 300, 2)};
    assert_ok(try_search(attempt, SMALL_POOL
                         ", 'max_iterations': 1, 'metric': 'f1', 'ensemblers': ['mean']"));
    /* On noise the best F1 comes of calling nearly everything positive. */
    assert_true(fabs(summary_score("thresholds", "y") - 0.5) > 1e-6);
    assert_true(model_score("f1", attempt.valid, "recall") > 0.9);
    assert_near(summary_score("scores", "f1"), model_score("f1", attempt.valid, "f1"), 1e-6);
}

static void test_a_hopeless_subnetwork_is_abandoned_after_one_fold(void **state)
{
    (void)state;
    struct attempt attempt = {"hopeless", .data = toy_file(TOY_REGRESSION, 1000, 1)};
    assert_ok(try_search(
        attempt,
        "'max_iterations': 1, 'folds': 5, 'steps': 100, 'optimizer': {'learning_rate': 0.02},"
        " 'threads': 10," /* enough to start the other folds meanwhile */
        " 'generator': {'name': 'pool', 'candidates': [{'name': 'good', 'hidden_units': [16]},"
        " {'name': 'idle', 'optimizer': {'learning_rate': 0}}]}"));
    const char *from = "FROM subnetworks WHERE name = 't0_idle'";
    assert_string_equal(query_text("hopeless", "SELECT status %s", from), "abandoned");
    assert_near(query_number("hopeless", "SELECT folds ->> '$[0].steps' %s", from), 100, 0);
    for (int fold = 1; fold < 5; fold++)
        assert_near(query_number("hopeless", "SELECT folds ->> '$[%d].steps' %s", fold, from), 0,
                    0);
}

static void test_a_shift_that_the_bias_would_mend_abandons_nothing(void **state)
{
    (void)state;
    assert_ok(try_search(
        (struct attempt){"shifted", .data = toy_file(TOY_NOISE, 1000, 1)},
        "'max_iterations': 1, 'folds': 5, 'steps': 1, 'optimizer': {'learning_rate': 0},"
        " 'generator': {'name': 'pool', 'candidates': ["
        "{'name': 'flat', 'logits': {'initializer': 'zeros'}}, {'name': 'shifted',"
        " 'logits': {'initializer': 'zeros'}, 'initial_weights': {'logits.bias': [8]}}]}"));
    assert_string_equal(
        query_text("shifted", "SELECT status FROM subnetworks WHERE name = 't0_shifted'"),
        "trained");
}

static void test_a_diverging_subnetwork_fails_alone(void **state)
{
    (void)state;
    const char *wild =
        "{'name': 'wild', 'hidden_units': [8], 'optimizer': {'name': 'sgd', 'learning_rate': 1e6}}";
    const char *presets[] = {"classic", "default"};
    struct attempt attempt = {"wild", .data = toy_file(TOY_REGRESSION, 300, 1)};
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        assert_ok(try_search(attempt,
                             "'preset': '%s', 'steps': 50, 'max_iterations': 2, 'strategies': "
                             "['grow', 'all'], 'generator': {'name': 'pool', "
                             "'candidates': [%s, {'name': 'huge', 'hidden_units': [9000000, "
                             "9000000]}, {'name': 'tame'}]}",
                             presets[i], wild));
        const char *failed = "SELECT reason FROM subnetworks WHERE status = 'failed' AND name =";
        assert_contains(query_text("wild", "%s 't1_wild'", failed), "diverged at step");
        assert_contains(query_text("wild", "%s 't1_huge'", failed), "does not fit in memory");
        assert_true(isfinite(model_score("wild", attempt.data, "rmse")));

        assert_refused(
            try_search(attempt, "'preset': '%s', 'generator': {'name': 'pool', 'candidates': [%s]}",
                       presets[i], wild),
            ADANET_ERR_SEARCH, "t0_wild: it diverged");
    }
}

static void propose_after_checking_the_view(const adanet_host *host)
{
    assert_string_equal(host->text(host->view, "metric.name", ""), "accuracy");
    assert_near(host->number(host->view, "metric.maximized", 0), 1, 0);
    const adanet_json *member = host->get(host->view, "ensemble.members.0");
    double sum = 0;
    for (int i = 0; i < host->count(member, "weights"); i++, ++*(int *)host->context)
        sum += host->number(host->item(member, "weights", i), "", NAN);
    assert_near(sum / 3, host->number(member, "weight", 0), 1e-12);
    host->propose(host, NULL, "linear");
}

static void test_a_generator_sees_the_metric_and_every_weight(void **state)
{
    (void)state;
    int weights_seen = 0;
    adanet_generator generator = ADANET_GENERATOR("curious", propose_after_checking_the_view);
    generator.context = &weights_seen;
    struct attempt attempt = {"view", toy_file(TOY_CLASSES, 300, 1), .generator = &generator};
    assert_ok(try_search(attempt, "'steps': 20, 'max_iterations': 2, 'metric': 'accuracy', "
                                  "'ensemblers': [{'mixture_weight_type': 'vector'}]"));
    assert_int_equal(weights_seen, 3);
}

static void test_a_table_too_small_for_folds_is_learned_whole(void **state)
{
    (void)state;
    const char *data = scratch_file("xor.csv", "a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n");
    assert_ok(try_search((struct attempt){"xor", .data = data}, "'max_iterations': 1"));
    assert_string_equal(json_text(last_summary(), "scored_on", ""), "training rows");
    assert_near(model_score("xor", data, "accuracy"), 1, 0);
}

static double share_that_stops_early(int rows)
{
    assert_ok(try_search((struct attempt){"early", .data = toy_file(TOY_BINARY, rows, 1)},
                         "'max_iteration_steps': 20, 'max_iterations': 1, 'folds': 2"));
    return query_number("early", "SELECT avg(json_extract(spec, '$.early_stopping')) "
                                 "FROM subnetworks WHERE name IN ('t0_bins', 't0_smooth')");
}

static void test_auto_stops_early_unless_rows_are_few(void **state)
{
    (void)state;
    assert_near(share_that_stops_early(200), 0, 0);
    assert_near(share_that_stops_early(1000), 1, 0);
}

static void test_the_penalty_is_on_and_grows_as_tables_shrink(void **state)
{
    (void)state;
    for (int rows = 12; rows <= 300; rows *= 5) {
        assert_ok(try_search((struct attempt){"priced", .data = toy_file(TOY_REGRESSION, rows, 1)},
                             "'ensemblers': [{'ridge': 0}], 'thinning': 0, "
                             "'max_iterations': 1, 'steps': 60, 'optimizer': {'learning_rate': "
                             "0.05}, 'generator': {'name': 'pool', 'candidates': [{'name': "
                             "'linear', 'complexity': 1, 'inputs': [{'type': 'numeric'}]}]}"));
        double weight = json_number(json_get(last_summary(), "member_list")->child, "weight", NAN);
        assert_true(weight > 0);
        assert_near(summary_number("complexity_regularization"), 0.2 / rows * weight, 1e-7);
    }
}

static void test_the_test_table_steers_nothing(void **state)
{
    (void)state;
    const char *config = "'max_flops': 3e7, 'metric': 'f1'";
    assert_ok(try_search((struct attempt){.run = "blind"}, "%s", config));
    assert_ok(
        try_search((struct attempt){"tested", .test = toy_file(TOY_NOISE, 200, 2)}, "%s", config));
    assert_int_equal(model_hash("tested"), model_hash("blind"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_both_presets_learn_every_task),
        cmocka_unit_test(test_candidates_are_named_and_made_as_in_adanet),
        cmocka_unit_test(test_fixed_weights_are_an_average_under_any_preset),
        cmocka_unit_test(test_a_solved_matrix_takes_either_sign),
        cmocka_unit_test(test_the_previous_ensemble_competes_unless_growth_is_forced),
        cmocka_unit_test(test_raising_lambda_selects_simpler_ensembles),
        cmocka_unit_test(test_a_loser_counts_only_what_it_would_ship),
        cmocka_unit_test(test_members_that_add_next_to_nothing_are_shed),
        cmocka_unit_test(test_no_loser_outranks_the_final_ensemble),
        cmocka_unit_test(test_any_metric_can_decide_either_way),
        cmocka_unit_test(test_a_threshold_is_tuned_for_the_metric_and_travels_in_the_model),
        cmocka_unit_test(test_a_hopeless_subnetwork_is_abandoned_after_one_fold),
        cmocka_unit_test(test_a_shift_that_the_bias_would_mend_abandons_nothing),
        cmocka_unit_test(test_a_diverging_subnetwork_fails_alone),
        cmocka_unit_test(test_a_generator_sees_the_metric_and_every_weight),
        cmocka_unit_test(test_a_table_too_small_for_folds_is_learned_whole),
        cmocka_unit_test(test_auto_stops_early_unless_rows_are_few),
        cmocka_unit_test(test_the_penalty_is_on_and_grows_as_tables_shrink),
        cmocka_unit_test(test_the_test_table_steers_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
