/* Every threaded path of a search and a prediction, small enough for ThreadSanitizer. */
#include <pthread.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"
#include "tests/faults/aftermath.h"

#include "tests/support/check.h"

static void test_threads_change_no_search(void **state)
{
    (void)state;
    static const char *const configs[] = {
        SMALL_POOL ", 'max_iterations': 2, 'checkpoint_steps': 100, 'metric': 'accuracy'",
        SMALL_POOL ", 'max_iterations': 2, 'checkpoint_steps': 25, 'preset': 'classic'",
        "'generator': {'name': 'linked', 'layer_size': 8}, 'fit': 'residual', 'steps': 20,"
        " 'folds': 3, 'max_iterations': 3, 'force_grow': true",
        /* One wide network, whose products the idle threads share. */
        "'generator': {'name': 'pool', 'candidates': [{'hidden_units': [256, 256]}]}, 'steps': 2,"
        " 'folds': 1, 'batch_size': 256, 'max_iterations': 1",
        "'max_flops': 5e7",
    };
    const char *data = toy_file(TOY_CLASSES, 600, 1), *test = toy_file(TOY_CLASSES, 3000, 2);
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        assert_ok(
            try_search((struct attempt){"one", .data = data}, "%s, 'threads': 1", configs[i]));
        assert_ok(try_search((struct attempt){"four", data, .test = test}, "%s, 'threads': 4",
                             configs[i]));
        assert_int_equal(model_hash("four"), model_hash("one"));
    }
}

/* A search, and a prediction with its model, on a thread of the caller's. */
struct errand {
    adanet_search_options options;
    const char *output;
    adanet_status status;
    adanet_error error;
};

static void *run_errand(void *context)
{
    struct errand *errand = context;
    char *summary;
    adanet_model *model = NULL;
    errand->status = adanet_search(&errand->options, &summary, &errand->error);
    if (errand->status == ADANET_OK)
        errand->status = adanet_model_load(errand->options.run, &model, &errand->error);
    if (errand->status == ADANET_OK)
        errand->status = adanet_model_predict_file(model, errand->options.data, "{\"threads\": 3}",
                                                   errand->output, NULL, &errand->error);
    adanet_model_free(model);
    adanet_free(summary);
    return NULL;
}

static void test_two_searches_at_once_share_a_table(void **state)
{
    (void)state;
    const char *path = toy_file(TOY_REGRESSION, 3000, 1);
    const char *config =
        quoted("{'data': {'target': 'y'}, 'threads': 2, 'max_iterations': 2, " SMALL_POOL "}");
    adanet_table *table;
    assert_ok(adanet_table_from_files(&path, 1, &table, &test_error));
    struct errand errands[2];
    pthread_t threads[2];
    struct buffer predictions[2] = {0};
    for (int i = 0; i < 2; i++) {
        errands[i] = (struct errand){
            {sizeof errands[i].options, scratch_path("run%d", i), config, .data = table},
            .output = scratch_path("predictions%d.csv", i),
        };
        assert_int_equal(pthread_create(&threads[i], NULL, run_errand, &errands[i]), 0);
    }
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        test_error = errands[i].error;
        assert_ok(errands[i].status);
        assert_ok(file_read(errands[i].output, &predictions[i], &test_error));
    }
    assert_string_equal(predictions[0].data, predictions[1].data);
    buffer_free(&predictions[0]);
    buffer_free(&predictions[1]);
    adanet_table_free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_threads_change_no_search),
        cmocka_unit_test(test_two_searches_at_once_share_a_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
