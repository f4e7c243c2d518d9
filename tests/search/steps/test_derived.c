/* Derived columns in a search: what they find, what they keep to themselves, and resuming. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/random.h"
#include "ensemble/model/file/decode.h"
#include "ensemble/model/file/safetensors.h"
#include "subnetworks/derived/derived.h"
#include "tests/search/harness.h"

#include "tests/support/check.h"

#define POOL(specs) "'generator': {'name': 'pool', 'candidates': [" specs "]}"
#define FOREST(keys)                                                           \
    "{'name': 'forest', 'inputs': [{'type': 'derived', " keys "}], 'forest': " \
    "{'trees': 40, 'depth': 3, 'learning_rate': 0.3}}"
#define NETWORK(keys)                                                                      \
    "{'name': 'network', 'inputs': [{'type': 'derived', " keys "}], 'hidden_units': [8], " \
    "'steps': 150, 'batch_size': 64, 'optimizer': {'name': 'adam', 'learning_rate': 0.03}}"
#define BOTH POOL(FOREST("'units': 4") "," NETWORK("'units': 4, 'keep': 4"))

enum signal {
    TIE,
    RATIO,
    CROSS,
    COUNT,
    DEVIATION,
};

/* Numbers a and b lie far from 0 on different scales, so that encoding blurs their ties. Categories
 * p and q have 4 levels, and `shop` has many of two sizes. */
static void add_row(struct buffer *text, enum signal signal, uint64_t key)
{
    unsigned p = random_below(key, 0, 4), q = random_below(key, 1, 4);
    bool is_busy = random_below(key, 2, 2), is_tied = signal == TIE && random_below(key, 3, 3) == 0;
    unsigned shop = is_busy ? random_below(key, 4, 12) : 12 + random_below(key, 4, 90);
    double u = random_uniform(key, 5), noise = random_normal(key, 6);
    double a = signal == DEVIATION ? 10.0 * (shop % 12) + u : round(1e4 * exp(3 * u)) / 1e3;
    double b = is_tied ? a : a * exp((signal == TIE ? 0.002 : 0.3) * random_normal(key, 7));
    double y[] = {
        [TIE] = is_tied,   [RATIO] = a / b > 1.1, [CROSS] = (p + q) % 2,
        [COUNT] = is_busy, [DEVIATION] = u,
    };
    buffer_printf(text, "%.3f,%.4f,%.3f,p%u,q%u,s%u,%.3f\n", a, b, random_normal(key, 8), p, q,
                  signal == DEVIATION ? shop % 12 : shop, y[signal] + 0.05 * noise);
}

static const char *table_of(enum signal signal, uint64_t rows, uint64_t seed)
{
    struct buffer text = {0};
    buffer_add_text(&text, "a,b,c,p,q,shop,y\n");
    for (uint64_t row = 0; row < rows; row++)
        add_row(&text, signal, random_bits(seed, row));
    const char *path =
        scratch_file(quoted("%d_%d_%d.csv", signal, (int)rows, (int)seed), text.data);
    buffer_free(&text);
    return path;
}

/* How many folds of the subnetwork chose a column whose name is like that. */
static double folds_with(const char *run, const char *subnetwork, const char *name)
{
    return query_number(run,
                        "SELECT total(json_extract(value, '$.folds')) FROM subnetworks, "
                        "json_each(layers, '$[0].derived') WHERE name = '%s' AND "
                        "json_extract(value, '$.name') LIKE '%s'",
                        subnetwork, name);
}

static double loss_of(const char *run, const char *subnetwork)
{
    return query_number(run, "SELECT loss FROM subnetworks WHERE name = '%s'", subnetwork);
}

static void test_each_kind_of_column_is_found_and_read(void **state)
{
    (void)state;
    const char *const names[] = {
        [TIE] = "a = b",
        [RATIO] = "a / b",
        [CROSS] = "target by p and q",
        [DEVIATION] = "a less its mean by shop",
    };
    for (enum signal signal = TIE; signal <= DEVIATION; signal++) {
        if (!names[signal])
            continue;
        struct attempt attempt = {"kinds", table_of(signal, 600, 1),
                                  .test = table_of(signal, 300, 2)};
        assert_ok(try_search(attempt, BOTH ", 'folds': 3, 'max_iterations': 1, 'abandon': false"));
        assert_near(folds_with("kinds", "t0_forest", names[signal]), 3, 0);
        assert_true(loss_of("kinds", "t0_forest") < 0.2 && loss_of("kinds", "t0_network") < 0.25);
        assert_true(model_score("kinds", attempt.test, "r2") > 0.8);
        assert_near(model_score("kinds", attempt.test, "r2"), summary_score("test", "r2"), 1e-6);
    }
}

static void test_counts_are_found(void **state)
{
    (void)state;
    struct attempt attempt = {"counts", .data = table_of(COUNT, 1500, 1)};
    assert_ok(try_search(attempt, POOL(NETWORK("'columns': ['shop']")) ", 'folds': 2, "
                                                                       "'max_iterations': 1"));
    assert_near(folds_with("counts", "t0_network", "count by shop"), 2, 0);
    assert_true(loss_of("counts", "t0_network") < 0.25);
}

static void test_the_ensembles_gradients_hide_what_it_knows(void **state)
{
    (void)state;
    struct attempt attempt = {"known", .data = table_of(CROSS, 600, 1)};
    const char *keys = "'folds': 3, 'max_iterations': 2";
    assert_ok(try_search(attempt, POOL(FOREST("'gradients': 'own'")) ", %s", keys));
    assert_near(folds_with("known", "t1_forest", "target by p and q"), 3, 0);
    assert_ok(try_search(attempt, POOL(FOREST("'gradients': 'ensemble'")) ", %s", keys));
    assert_near(folds_with("known", "t0_forest", "target by p and q"), 3, 0);
    assert_near(folds_with("known", "t1_forest", "target by p and q"), 0, 0);
}

/* y is the third number plus a step in the last category, where `strength` is not 0. */
static const char *wide_table(uint64_t rows, uint64_t columns, double strength, uint64_t seed)
{
    struct buffer text = {0};
    for (uint64_t c = 0; c < columns; c++)
        buffer_printf(&text, "x%d,", (int)c);
    buffer_add_text(&text, "y\n");
    for (uint64_t row = 0; row < rows; row++) {
        uint64_t key = random_bits(seed, row);
        for (uint64_t c = 0; c < columns; c++)
            buffer_printf(&text, c < columns / 2 ? "%u," : "v%u,",
                          random_below(key, c, c < columns / 2 ? 1000 : 3));
        double signal = random_uniform(key, 2) + (random_below(key, columns - 1, 3) == 1) / 2.0;
        buffer_printf(&text, "%.3f\n", strength * signal + random_normal(key, columns));
    }
    const char *path = scratch_file(quoted("wide_%g_%d.csv", strength, (int)seed), text.data);
    buffer_free(&text);
    return path;
}

/* A choice made on all the rows would gain here: among so many, some columns fit by chance. */
static void test_noise_gains_nothing(void **state)
{
    (void)state;
    double gain = 0, chosen = 0;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        struct attempt attempt = {"noise", .data = wide_table(100, 120, 0, seed)};
        assert_ok(try_search(
            attempt,
            POOL(NETWORK("'keep': 8, 'budget': 1e6")) ", 'folds': 4, "
                                                      "'max_iterations': 2, 'force_grow': true"));
        gain += 1 - summary_score("constant", "r2") -
                query_number("noise", "SELECT min(loss) FROM subnetworks");
        chosen += folds_with("noise", "t1_network", "%");
    }
    assert_true(chosen > 4);
    assert_true(gain < 0);
}

static void test_auto_screens_a_wide_table(void **state)
{
    (void)state;
    struct attempt attempt = {"wide", wide_table(200, 400, 10, 1),
                              .test = wide_table(200, 400, 10, 2)};
    assert_ok(try_search(attempt, "'generator': {'name': 'auto', 'trees': false}, 'folds': 2, "
                                  "'max_iterations': 1, 'max_iteration_steps': 150"));
    assert_near(folds_with("wide", "t0_screened", "x2"), 2, 0);
    assert_near(folds_with("wide", "t0_screened", "target by x399"), 2, 0);
    assert_true(summary_score("test", "r2") > 0.8);
}

static int stop_at_zero(void *polls_left)
{
    return (*(int *)polls_left)-- == 0;
}

static int resume_until_done(const char *data, const char *keys)
{
    int left = -1, cuts = 0;
    adanet_observer observer = {sizeof observer, &left, .should_stop = stop_at_zero};
    for (; left < 0; cuts++) {
        left = cuts / 2;
        struct attempt attempt = {"cut", data, .observer = &observer, .resumes = cuts > 0};
        adanet_status status =
            try_search(attempt, "%s, 'threads': 1, 'checkpoint_steps': 35", keys);
        assert_int_equal(status, left < 0 ? ADANET_CANCELLED : ADANET_OK);
    }
    return cuts;
}

static void test_threads_and_interruptions_change_no_byte(void **state)
{
    (void)state;
    const char *keys = BOTH ", 'folds': 3, 'max_iterations': 2, 'force_grow': true";
    const char *data = table_of(CROSS, 300, 1);
    assert_ok(try_search((struct attempt){"whole", .data = data}, "%s, 'threads': 3", keys));
    assert_true(resume_until_done(data, keys) > 10);
    assert_true(model_hash("cut") == model_hash("whole"));
}

static void test_a_long_screen_halts_and_starts_afresh(void **state)
{
    (void)state;
    const char *keys =
        POOL(NETWORK("'keep': 4, 'budget': 5e6")) ", 'folds': 2, 'max_iterations': 1";
    const char *data = wide_table(100, 120, 10, 3);
    int left = 8;
    adanet_observer observer = {sizeof observer, &left, .should_stop = stop_at_zero};
    assert_int_equal(try_search((struct attempt){"halted", data, .observer = &observer},
                                "%s, 'threads': 1", keys),
                     ADANET_CANCELLED);
    assert_int_not_equal(access(model_file("halted"), F_OK), 0); /* no fold took a step */
    assert_ok(try_search((struct attempt){"halted", data, .resumes = true}, "%s", keys));
    assert_ok(try_search((struct attempt){"whole", .data = data}, "%s", keys));
    assert_true(model_hash("halted") == model_hash("whole"));
}

static void test_derived_columns_go_with_other_ways_to_search(void **state)
{
    (void)state;
    const char *const ways[] = {
        "'folds': 1, 'ensemblers': [{'mixture_weight_type': 'matrix'}]",
        "'folds': 3, 'data': {'group': 'shop'}",
        "'folds': 2, 'target_transform': 'log'",
        "'folds': 2, 'fit': 'residual'",
        "'preset': 'classic', 'batch_size': 64",
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct attempt attempt = {"ways", table_of(TIE, 400, 1), .test = table_of(TIE, 300, 2)};
        assert_ok(try_search(attempt, BOTH ", 'max_iterations': 2, %s", ways[i]));
        assert_true(query_number("ways", "SELECT sum(status = 'failed') FROM subnetworks") == 0);
        assert_true(model_score("ways", attempt.test, "r2") > 0.8);
    }
}

static void test_a_model_trusts_no_index(void **state)
{
    (void)state;
    struct attempt attempt = {"file", .data = table_of(CROSS, 300, 1)};
    assert_ok(try_search(attempt, POOL(NETWORK("'units': 1")) ", 'folds': 1, 'max_iterations': 1"));
    const float wrong[] = {-1, 0.5f, 1e5f, 1e30f};
    for (size_t entry = 0; entry < DERIVED_ENTRIES - 2; entry++) {
        for (size_t i = 0; i < COUNT_OF(wrong); i++) {
            struct buffer file = {0};
            assert_ok(file_read(model_file("file"), &file, &test_error));
            uint64_t header;
            memcpy(&header, file.data, sizeof header);
            memcpy(file.data + sizeof header + header + entry * sizeof(float), &wrong[i],
                   sizeof(float));
            safetensors_seal(file.data, file.size);
            adanet_model *model;
            assert_refused(model_decode(file.data, file.size, "cpu", &model, &test_error),
                           ADANET_ERR_DATA, "derived column 0");
            buffer_free(&file);
        }
    }
}

static void test_what_a_derived_layer_cannot_do_is_named(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"'inputs': [{'type': 'derived', 'units': 0}]", "'units' or 'keep'"},
        {"'inputs': [{'type': 'derived'}, {'type': 'derived'}]", "only one derived layer"},
        {"'inputs': [{'type': 'derived', 'columns': ['absent']}]", "absent"},
        {"'inputs': [{'type': 'derived'}], 'initial_weights': {'derived_1.columns': [1]}",
         "not trained"},
        {"'inputs': [{'type': 'numeric'}], 'forest': {}", "one derived layer"},
        {"'forest': {'table': false}", "no column"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(try_search((struct attempt){.run = "refused"}, POOL("{%s}"), cases[i][0]),
                       ADANET_ERR_USAGE, cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_kind_of_column_is_found_and_read),
        cmocka_unit_test(test_counts_are_found),
        cmocka_unit_test(test_the_ensembles_gradients_hide_what_it_knows),
        cmocka_unit_test(test_noise_gains_nothing),
        cmocka_unit_test(test_auto_screens_a_wide_table),
        cmocka_unit_test(test_threads_and_interruptions_change_no_byte),
        cmocka_unit_test(test_a_long_screen_halts_and_starts_afresh),
        cmocka_unit_test(test_derived_columns_go_with_other_ways_to_search),
        cmocka_unit_test(test_a_model_trusts_no_index),
        cmocka_unit_test(test_what_a_derived_layer_cannot_do_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
