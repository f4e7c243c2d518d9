/* Resuming, extending, overwriting and replaying. */
#include <string.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"
#include "tests/search/harness.h"

#include "results/store/records.h"
#include "tests/support/check.h"

static const char *const configs[] = {
    SMALL_POOL ", 'weight_averaging': 0.1",
    SMALL_POOL ", 'preset': 'classic', 'adanet_loss_decay': 0.8, 'force_grow': true",
    "'generator': {'name': 'linked', 'layer_size': 8}, 'fit': 'residual', 'steps': 50, 'folds': 3",
};

static void test_an_extended_search_equals_a_longer_one(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        assert_ok(
            try_search((struct attempt){.run = "long"}, "%s, 'max_iterations': 4", configs[i]));
        assert_ok(
            try_search((struct attempt){.run = "extended"}, "%s, 'max_iterations': 2", configs[i]));
        for (int again = 0; again < 2; again++) {
            assert_ok(try_search((struct attempt){"extended", .resumes = true},
                                 "%s, 'max_iterations': 4, 'threads': 3", configs[i]));
            assert_int_equal(model_hash("extended"), model_hash("long"));
            assert_near(summary_number("iterations"), 4, 0);
        }
    }
}

struct interrupter {
    int polls, resumed_in_mid_training;
    bool is_training;
};

static void watch_progress(void *context, const char *json)
{
    (void)json;
    ((struct interrupter *)context)->is_training = true;
}

static void watch_messages(void *context, adanet_level level, const char *text)
{
    (void)level;
    struct interrupter *interrupter = context;
    interrupter->resumed_in_mid_training += strstr(text, "checkpoint") && !strstr(text, "with 0 ");
}

static int stop_at_second_poll(void *context)
{
    struct interrupter *interrupter = context;
    return interrupter->is_training && ++interrupter->polls >= 2;
}

static void test_a_search_interrupted_again_and_again_ends_the_same(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        assert_ok(
            try_search((struct attempt){.run = "unbroken"}, "%s, 'max_iterations': 2", configs[i]));
        struct interrupter interrupter = {0};
        adanet_observer observer = {sizeof observer, &interrupter, watch_messages, watch_progress,
                                    stop_at_second_poll};
        struct attempt attempt = {"broken", .observer = &observer};
        adanet_status status;
        while ((status = try_search(attempt, "%s, 'max_iterations': 2, 'checkpoint_steps': %d",
                                    configs[i], i == 1 ? 11 : 43)) == ADANET_CANCELLED) {
            assert_true(model_score("broken", toy_file(TOY_BINARY, 300, 1), "log_loss") > 0);
            interrupter.polls = 0;
            interrupter.is_training = false;
            attempt.resumes = true;
        }
        assert_ok(status);
        assert_true(interrupter.resumed_in_mid_training > 1);
        assert_int_equal(model_hash("broken"), model_hash("unbroken"));
        assert_false(path_exists(scratch_path("broken/checkpoint.bin")));
    }
}

static void test_other_data_or_settings_are_refused_by_name(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "kept"}, SMALL_POOL ", 'max_iterations': 1"));
    uint64_t hash = model_hash("kept");
    struct attempt again = {"kept", .resumes = true};
    assert_refused(try_search(again, SMALL_POOL ", 'seed': 2"), ADANET_ERR_USAGE,
                   "seed was 0 and is now 2");
    assert_refused(try_search(again, SMALL_POOL ", 'ensemblers': [{'use_bias': false}]"),
                   ADANET_ERR_USAGE, "ensemblers.0.use_bias was true and is now false");
    assert_refused(try_search(again, SMALL_POOL ", 'data': {'ignore': 'b'}"), ADANET_ERR_USAGE,
                   "data.ignore");
    again.data = toy_file(TOY_BINARY, 300, 2);
    assert_refused(try_search(again, SMALL_POOL), ADANET_ERR_USAGE, "other data");
    assert_int_equal(model_hash("kept"), hash);
}

/* With the same rows and settings, only another release could deal the folds differently. */
static void test_a_run_that_was_split_in_another_way_is_refused(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "other"},
                         SMALL_POOL ", 'max_iterations': 1, 'split_seed': 1"));
    assert_ok(try_search((struct attempt){.run = "dealt"}, SMALL_POOL ", 'max_iterations': 1"));
    uint64_t hash = model_hash("dealt");

    cJSON *identity =
        cJSON_Parse(query_text("other", "SELECT value FROM facts WHERE key = 'identity'"));
    struct store *store;
    assert_ok(store_open(scratch_path("dealt"), false, &store, &test_error));
    assert_ok(store_begin(store, &test_error));
    assert_ok(
        store_end(store, store_put_fact(store, "identity", identity, &test_error), &test_error));
    store_close(store);
    cJSON_Delete(identity);

    assert_refused(
        try_search((struct attempt){"dealt", .resumes = true}, SMALL_POOL ", 'max_iterations': 2"),
        ADANET_ERR_DATA, "split in another way");
    assert_int_equal(model_hash("dealt"), hash);
    assert_near(query_number("dealt", "SELECT count(*) FROM iterations"), 1, 0);
}

/* Appends the first iteration's state as a second, with one key renamed. */
static void add_state_with_key(const char *run, const char *key, const char *new_key)
{
    cJSON *json = cJSON_Parse(query_text(run, "SELECT state FROM iteration_records"));
    cJSON *value = cJSON_DetachItemFromObjectCaseSensitive(json, key);
    assert_non_null(value);
    if (new_key)
        json_add_copy(json, new_key, value);
    const struct sql_column row[] = {
        {"iteration", INTEGER(1)},   {"winner", TEXT(json_text(json, "winner", "none"))},
        {"global_step", INTEGER(0)}, {"ended_at", REAL(0)},
        {"state", JSON(json)},       {0},
    };
    struct store *store;
    assert_ok(store_open(scratch_path("%s", run), false, &store, &test_error));
    assert_ok(store_begin(store, &test_error));
    assert_ok(store_end(store, store_insert(store, "iteration_records", row, NULL, &test_error),
                        &test_error));
    store_close(store);
    cJSON_Delete(value);
    cJSON_Delete(json);
}

static void test_a_state_with_a_missing_or_unknown_key_is_refused(void **state)
{
    (void)state;
    const char *config = SMALL_POOL ", 'folds': 1, 'max_iterations': 1";
    const char *const keys[][2] = {
        {"stale", "stale"},
        {"train_flops", NULL},
        {"strategy", NULL},
        {"metric", "metrik"},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        assert_ok(try_search((struct attempt){.run = "keys"}, "%s", config));
        add_state_with_key("keys", keys[i][0], keys[i][1]);
        adanet_status status = try_search((struct attempt){"keys", .resumes = true}, "%s", config);
        if (i == 0) /* unchanged */
            assert_ok(status);
        else
            assert_refused(status, ADANET_ERR_DATA, "the record of iteration 1 is damaged");
    }
}

static void test_overwriting_keeps_the_old_model_until_there_is_a_new_one(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "old"}, SMALL_POOL ", 'max_iterations': 1"));
    uint64_t hash = model_hash("old");
    const char *notes = scratch_file("old/notes.txt", "mine");
    assert_refused(try_search((struct attempt){.run = "old"}, "'max_model_bytes': 1"),
                   ADANET_ERR_SEARCH, "usable");
    assert_int_equal(model_hash("old"), hash);
    assert_ok(
        try_search((struct attempt){.run = "old"}, SMALL_POOL ", 'max_iterations': 1, 'seed': 1"));
    assert_int_not_equal(model_hash("old"), hash);
    assert_true(path_exists(notes));
}

static void test_a_replay_trains_only_winners_and_gives_the_same_model(void **state)
{
    (void)state;
    const char *originals[] = {configs[0], configs[1], configs[2], "'max_flops': 5e8, 'folds': 3"};
    const char *winners = "SELECT group_concat(winner) FROM iterations";
    for (size_t i = 0; i < COUNT_OF(originals); i++) {
        assert_ok(try_search((struct attempt){.run = "original"}, "%s, 'max_iterations': 5",
                             originals[i]));
        assert_ok(try_search((struct attempt){"replayed", .replay = "original"}, "%s", ""));
        assert_string_equal(stop_reason(), "replayed");
        assert_int_equal(model_hash("replayed"), model_hash("original"));
        assert_near(summary_number("subnetworks"),
                    query_number("original", "SELECT sum(selected) FROM subnetworks"), 0);

        struct attempt elsewhere = {"elsewhere", toy_file(TOY_BINARY, 400, 3),
                                    .replay = "original"};
        assert_ok(try_search(elsewhere, "%s", ""));
        assert_string_equal(query_text("elsewhere", "%s", winners),
                            query_text("original", "%s", winners));
        assert_int_not_equal(model_hash("elsewhere"), model_hash("original"));
    }
    assert_refused(try_search((struct attempt){"original", .replay = "original"}, "%s", ""),
                   ADANET_ERR_USAGE, "the run that it reads");
}

static void test_a_replay_may_split_its_rows_another_way(void **state)
{
    (void)state;
    const char *valid = toy_file(TOY_BINARY, 100, 2);
    const struct {
        const char *original_valid, *valid, *keys, *scored_on;
    } cases[] = {
        {valid, valid, "", "validation rows"},
        {valid, NULL, "", "held-out rows"},
        {NULL, valid, "", "validation rows"},
        {NULL, NULL, "'folds': 3", "out-of-fold rows"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(try_search((struct attempt){"split", .valid = cases[i].original_valid},
                             SMALL_POOL ", 'preset': 'classic', 'max_iterations': 1"));
        struct attempt replay = {"resplit", .valid = cases[i].valid, .replay = "split"};
        assert_ok(try_search(replay, "%s", cases[i].keys));
        assert_string_equal(json_text(last_summary(), "scored_on", ""), cases[i].scored_on);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_extended_search_equals_a_longer_one),
        cmocka_unit_test(test_a_search_interrupted_again_and_again_ends_the_same),
        cmocka_unit_test(test_other_data_or_settings_are_refused_by_name),
        cmocka_unit_test(test_a_run_that_was_split_in_another_way_is_refused),
        cmocka_unit_test(test_a_state_with_a_missing_or_unknown_key_is_refused),
        cmocka_unit_test(test_overwriting_keeps_the_old_model_until_there_is_a_new_one),
        cmocka_unit_test(test_a_replay_trains_only_winners_and_gives_the_same_model),
        cmocka_unit_test(test_a_replay_may_split_its_rows_another_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
