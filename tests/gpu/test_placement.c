/* What each placement must do on any GPUs, and so on the stand-in: agree with one device. */
#include <stdlib.h>
#include <string.h>

#include "adanet/base/files.h"
#include "tests/gpu/short_training.h"
#include "tests/search/harness.h"
#include "tests/support/check.h"

/* As many as there are, up to three. */
static const char *several_gpus(void)
{
    static const char *const lists[] = {"cuda:0", "cuda:1,0", "cuda:0,1,2"};
    static const char *const last[] = {"cuda:0", "cuda:1", "cuda:2"};
    int count = 0;
    struct device *device = NULL;
    for (; count < 3 && device_open(last[count], NULL, NULL, &device, NULL) == ADANET_OK; count++)
        device_close(device);
    assert_true(count > 0);
    if (count == 1)
        print_message("note: there is one GPU, so nothing has passed between cards\n");
    return lists[MAX(count, 1) - 1];
}

/* ---- Learners ---- */

/* A sum of losses, no clipping, and a value that is read on both sides of a split. */
static struct fixture *residual_fixture(void)
{
    return fixture_new("c3 r1 sum",
                       "'layers': [{'type': 'embedding', 'units': 3, 'name': 'levels'}, "
                       "{'type': 'dense', 'units': 9, 'activation': 'tanh', 'name': 'hidden'}, "
                       "{'type': 'embedding', 'units': 3, 'name': 'late'}, "
                       "{'type': 'bag', 'units': 2, 'dropout': 0.2, 'name': 'terms'}, "
                       "{'type': 'concat', 'inputs': ['hidden', 'late', 'terms']}, "
                       "{'type': 'dense', 'units': 9, 'dropout': 0.3, 'name': 'branch'}, "
                       "{'type': 'add', 'inputs': ['hidden', 'branch']}], "
                       "'batch_size': 12, 'optimizer': {'name': 'adagrad'}");
}

static void check_spread(struct spread spread)
{
    const char *gpus = several_gpus();
    if (!strchr(gpus, ',') && spread.kind == SPREAD_LAYERS)
        spread.device_count = 2;
    struct fixture *fixtures[2] = {group_fixture(), residual_fixture()};
    for (int i = 0; i < 2; i++) {
        struct short_training want, got;
        assert_ok(train_briefly(&want, fixtures[i], "cpu", (struct spread){0}));
        assert_ok(train_briefly(&got, fixtures[i], gpus, spread));
        assert_true(want.outcome.losses[STEPS - 1] > 0 && want.predictions[LOGITS] != 0);
        assert_all_near(&got.outcome, &want.outcome, sizeof want.outcome, 1e-4);
        assert_all_near(got.predictions, want.predictions, sizeof want.predictions, 1e-4);
        assert_all_near(got.state, want.state,
                        learner_state_size(fixtures[i]->plan) * sizeof(float), 1e-4);
        fixture_free(fixtures[i]);
    }
}

static void test_replicas_learn_as_one_device(void **state)
{
    (void)state;
    check_spread((struct spread){.kind = SPREAD_BATCHES});
}

static void test_layers_learn_as_one_device(void **state)
{
    (void)state;
    static const char *names[] = {"logits", "hidden", "late", "levels"};
    const struct text_list splits[] = {{0}, {names, 1}, {names, 2}, {names + 2, 2}};
    for (size_t i = 0; i < COUNT_OF(splits); i++)
        check_spread((struct spread){.kind = SPREAD_LAYERS, .first_layers = splits[i]});
}

/* ---- Searches ---- */

/* Its folds have offsets and teachers of their own, and end at different steps. */
#define FOLDS                                                                                      \
    "'generator': {'name': 'pool', 'candidates': [{'name': 'rest', 'fit': 'residual'}, "           \
    "{'name': 'taught', 'hidden_units': [6], 'dropout': 0.1, 'fit': 'adaptive', 'patience': 1}]}," \
    " 'folds': 3, 'batch_size': 27, 'epochs': 5, 'max_iterations': 2, 'force_grow': true, "        \
    "'optimizer': {'learning_rate': 0.1}"
#define LOCKSTEP \
    "'preset': 'classic', 'max_iterations': 2, 'max_iteration_steps': 9, 'batch_size': 16"

/* Gives the model's hash, once its loss and work are found to be those of the CPU's search. */
static uint64_t search_like_the_cpu(const char *keys, const char *devices, const char *settings)
{
    struct attempt attempt = {"placed", .data = toy_file(TOY_CLASSES, 121, 1)};
    assert_ok(try_search(attempt, "%s", keys));
    double loss = summary_number("adanet_loss"), flops = summary_number("train_flops");
    assert_ok(try_search(attempt, "%s, 'device': '%s', %s", keys, devices, settings));
    assert_near(summary_number("adanet_loss"), loss, 2e-4);
    assert_near(summary_number("train_flops"), flops, 0);
    return model_hash("placed");
}

static void test_folds_train_together_or_apart(void **state)
{
    (void)state;
    search_like_the_cpu(FOLDS, "cuda", "'batch_folds': true");
    assert_true(query_number("placed", "SELECT count(DISTINCT last) FROM (SELECT max(step) AS last "
                                       "FROM summaries WHERE name = 't1_taught' AND fold >= 0 "
                                       "GROUP BY fold)") > 1);
    search_like_the_cpu(FOLDS, "cuda", "'batch_folds': false");
}

static void test_guides_in_time_train_together(void **state)
{
    (void)state;
    search_like_the_cpu(FOLDS ", 'data': {'time': 'day'}", "cuda", "'threads': 1");
}

struct cut {
    int polls_left; /* once there is a checkpoint */
    long under_way; /* as the search resumed */
};

static int stop_after_checkpoint(void *cut)
{
    return path_exists(scratch_path("cut/checkpoint.bin")) &&
           ((struct cut *)cut)->polls_left-- == 0;
}

static void hear_resumption(void *cut, adanet_level level, const char *text)
{
    (void)level;
    if (strstr(text, "in mid-training"))
        ((struct cut *)cut)->under_way = strtol(strstr(text, "with ") + strlen("with "), NULL, 10);
}

static void test_folds_that_trail_are_resumed_or_forgotten(void **state)
{
    (void)state;
    const char *keys =
        "'generator': {'name': 'pool', 'candidates': [{'name': 'good', 'hidden_units': [4]}, "
        "{'name': 'idle', 'optimizer': {'learning_rate': 0}, 'early_stopping': false, "
        "'patience': 9}, {'forest': {'trees': 5, 'depth': 2}}]}, 'folds': 3, 'steps': 16, "
        "'batch_size': 16, 'optimizer': {'learning_rate': 0.1}, 'max_iterations': 1, "
        "'device': 'cuda', 'threads': 1, 'checkpoint_steps': 20";
    struct attempt attempt = {"whole", .data = toy_file(TOY_REGRESSION, 450, 1)};
    assert_ok(try_search(attempt, "%s", keys));
    const char *from = "FROM subnetworks WHERE name = 't0_idle'";
    assert_string_equal(query_text("whole", "SELECT status %s", from), "abandoned");
    assert_near(query_number("whole", "SELECT folds ->> '$[1].steps' %s", from), 0, 0);

    struct cut cut = {.polls_left = 1};
    adanet_observer observer = {sizeof observer, &cut, hear_resumption,
                                .should_stop = stop_after_checkpoint};
    attempt = (struct attempt){"cut", attempt.data, .observer = &observer, .resumes = true};
    assert_int_equal(try_search(attempt, "%s", keys), ADANET_CANCELLED);
    assert_ok(try_search(attempt, "%s", keys));
    assert_true(cut.under_way > 3); /* more than each trial's first fold */
    assert_int_equal(model_hash("cut"), model_hash("whole"));
}

static void test_round_robin_gives_the_bytes_of_one_gpu(void **state)
{
    (void)state;
    const char *gpus = several_gpus();
    assert_int_equal(search_like_the_cpu(FOLDS, gpus, "'checkpoint_steps': 7"),
                     search_like_the_cpu(FOLDS, "cuda", "'threads': 1"));
    assert_int_equal(search_like_the_cpu(LOCKSTEP, gpus, "'threads': 1"),
                     search_like_the_cpu(LOCKSTEP, "cuda", "'threads': 1"));
}

static void test_searches_replicate(void **state)
{
    (void)state;
    search_like_the_cpu(FOLDS, several_gpus(), "'placement': 'replicate'");
    search_like_the_cpu(LOCKSTEP, several_gpus(), "'placement': 'replicate'");
}

static void test_searches_place_layers(void **state)
{
    (void)state;
    search_like_the_cpu(FOLDS, several_gpus(), "'placement': 'layers'");
    search_like_the_cpu(LOCKSTEP, several_gpus(),
                        "'placement': 'layers', 'split_layers': 'logits'");
    assert_refused(try_search((struct attempt){.run = "idle"}, "'split_layers': 'logits'"),
                   ADANET_ERR_USAGE, "set placement to layers");
}

static void test_forests_stay_on_the_cpu(void **state)
{
    (void)state;
    const char *keys = "'generator': {'name': 'pool', 'candidates': [{'forest': {'trees': 30, "
                       "'depth': 2}, 'fit': 'residual'}]}, 'folds': 3, 'max_iterations': 2";
    uint64_t hash = search_like_the_cpu(keys, "cpu", "'threads': 1");
    assert_int_equal(search_like_the_cpu(keys, "cuda", "'batch_folds': true"), hash);
    assert_int_equal(search_like_the_cpu(keys, several_gpus(), "'placement': 'layers'"), hash);
}

static void test_derived_columns_are_fed_to_the_devices(void **state)
{
    (void)state;
    const char *keys =
        "'generator': {'name': 'pool', 'candidates': [{'inputs': [{'type': 'derived', "
        "'keep': 2, 'units': 2}], 'hidden_units': [4]}]}, 'folds': 3, 'batch_size': 27, "
        "'epochs': 5, 'max_iterations': 1, 'optimizer': {'learning_rate': 0.1}";
    search_like_the_cpu(keys, "cuda", "'batch_folds': true");
    search_like_the_cpu(keys, several_gpus(), "'placement': 'layers'");
    search_like_the_cpu(keys, several_gpus(), "'placement': 'replicate'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_replicas_learn_as_one_device),
        cmocka_unit_test(test_layers_learn_as_one_device),
        cmocka_unit_test(test_folds_train_together_or_apart),
        cmocka_unit_test(test_guides_in_time_train_together),
        cmocka_unit_test(test_folds_that_trail_are_resumed_or_forgotten),
        cmocka_unit_test(test_round_robin_gives_the_bytes_of_one_gpu),
        cmocka_unit_test(test_searches_replicate),
        cmocka_unit_test(test_searches_place_layers),
        cmocka_unit_test(test_forests_stay_on_the_cpu),
        cmocka_unit_test(test_derived_columns_are_fed_to_the_devices),
    };
    return getenv("ADANET_MODULE_PATH") ? cmocka_run_group_tests(tests, NULL, NULL) : 77;
}
