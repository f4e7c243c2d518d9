/* A search, its model and its predictions, with no file of the caller's. */
#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/files.h"
#include "adanet/base/random.h"
#include "tests/api/arrays.h"
#include "tests/support/allocations.h"

#include "tests/support/check.h"

enum { ROWS = 60, BLANK_ROW = 7, WEIGHTLESS_ROW = 20 };

static double xs[ROWS], ys[ROWS], weights[ROWS];
static int64_t times[ROWS];
static const char *temporary;

static int make_rows(void **state)
{
    (void)state;
    for (int i = 0; i < ROWS; i++) {
        xs[i] = (double)(random_bits(1, (uint64_t)i) % 1000) / 100;
        ys[i] = i == BLANK_ROW ? NAN : 3 * xs[i];
        weights[i] = i != WEIGHTLESS_ROW;
        times[i] = 1500000000 + (int64_t)(random_bits(2, (uint64_t)i) % 100000000);
    }
    temporary = scratch_path("temporary");
    return directory_make(temporary, NULL) != ADANET_OK || setenv("TMPDIR", temporary, 1) != 0;
}

static int count_temporary_files(void)
{
    int count = -2;
    DIR *folder = opendir(temporary);
    while (folder && readdir(folder))
        count++;
    return folder && closedir(folder) == 0 ? count : -1;
}

static adanet_status make_table(adanet_table **table)
{
    static const void *x_buffers[] = {NULL, xs}, *time_buffers[] = {NULL, times};
    TRY(adanet_table_new(ROWS, table, &test_error));
    TRY(adanet_table_add_arrow(*table, SCHEMA("g", "x"),
                               ARRAY(ROWS, .n_buffers = 2, .buffers = x_buffers), NULL, 0,
                               &test_error));
    TRY(adanet_table_add_arrow(*table, SCHEMA("tss:Asia/Tokyo", "when"),
                               ARRAY(ROWS, .n_buffers = 2, .buffers = time_buffers), NULL, 0,
                               &test_error));
    TRY(adanet_table_add_numbers(*table, "w", weights, &test_error));
    return adanet_table_add_numbers(*table, "y", ys, &test_error);
}

static adanet_search_options options_for(const adanet_table *table)
{
    return (adanet_search_options){
        .size = sizeof(adanet_search_options),
        .data = table,
        .config = quoted("{'data': {'target': 'y', 'weight': 'w'}, 'threads': 1, 'folds': 2, "
                         "'max_iterations': 1, 'steps': 200, 'optimizer': {'learning_rate': 0.05}, "
                         "'generator': {'name': 'pool', 'candidates': [{'name': 'linear', "
                         "'hidden_units': []}]}}")};
}

static adanet_status search(adanet_search_options options)
{
    char *summary;
    adanet_status status = adanet_search(&options, &summary, &test_error);
    adanet_free(summary);
    return status;
}

static void a_search_hands_over_all_that_it_made(void **state)
{
    (void)state;
    adanet_table *table;
    adanet_model *model, *copy;
    adanet_results *results;
    double *out_of_fold, *outputs;
    char *json;
    void *bytes;
    size_t size, rows;
    assert_ok(make_table(&table));
    adanet_search_options options = options_for(table);
    options.model = &model, options.results = &results, options.out_of_fold = &out_of_fold;
    assert_ok(search(options));
    assert_ok(adanet_results_leaderboard(results, NULL, &json, &test_error));
    assert_contains(json, "t0_linear");
    adanet_results_close(results);
    assert_int_equal(count_temporary_files(), 0);

    assert_ok(adanet_model_to_bytes(model, &bytes, &size, &test_error));
    assert_ok(adanet_model_from_bytes(bytes, size, &copy, &test_error));
    assert_ok(adanet_model_predict_table(copy, table, NULL, NULL, &outputs, &rows, &test_error));
    assert_int_equal(rows, ROWS);
    for (int i = 0; i < ROWS; i++) {
        assert_true(fabs(outputs[i] - 3 * xs[i]) < 1);
        if (i == BLANK_ROW || i == WEIGHTLESS_ROW)
            assert_true(isnan(out_of_fold[i]));
        else
            assert_true(fabs(out_of_fold[i] - ys[i]) < 1 && out_of_fold[i] != outputs[i]);
    }

    struct buffer saved = {0};
    assert_ok(adanet_model_save(copy, scratch_path("saved"), &test_error));
    assert_ok(file_read(scratch_path("saved"), &saved, &test_error));
    assert_int_equal(saved.size, size);
    assert_memory_equal(saved.data, bytes, size);
    buffer_free(&saved);
    adanet_free(json), adanet_free(bytes), adanet_free(outputs), adanet_free(out_of_fold);
    adanet_model_free(model), adanet_model_free(copy);
    adanet_table_free(table);
}

static void options_of_the_first_release_still_serve(void **state)
{
    (void)state;
    adanet_table *table;
    assert_ok(make_table(&table));
    adanet_search_options options = options_for(table);
    options.size = offsetof(adanet_search_options, model);
    options.run = scratch_path("run");
    void *exact = memcpy(test_malloc(options.size), &options, options.size);
    char *summary;
    assert_ok(adanet_search(exact, &summary, &test_error));
    assert_true(path_exists(scratch_path("run/model.safetensors")));
    test_free(exact);
    adanet_free(summary);
    adanet_table_free(table);
}

static void mpi_can_be_declined(void **state)
{
    (void)state;
    adanet_table *table;
    adanet_model *model;
    setenv("PMIX_RANK", "2", 1);
    assert_int_equal(adanet_rank(), 2);
    assert_int_equal(adanet_rank_count(), 3);
    unsetenv("PMIX_RANK");
    setenv("OMPI_COMM_WORLD_SIZE", "2", 1);
    setenv("OMPI_COMM_WORLD_RANK", "1", 1);
    assert_int_equal(adanet_rank_count(), 2);
    assert_ok(make_table(&table));
    adanet_search_options options = options_for(table);
    options.model = &model, options.without_mpi = 1;
    assert_ok(search(options));
    assert_non_null(model);
    unsetenv("OMPI_COMM_WORLD_SIZE");
    adanet_model_free(model);
    adanet_table_free(table);
}

static void refusals_leave_nothing_behind(void **state)
{
    (void)state;
    adanet_table *table;
    adanet_model *model;
    double *out_of_fold;
    assert_ok(adanet_table_from_bytes("t", "a,b\n1,2\n", 8, &table, &test_error));
    adanet_search_options options = options_for(table);
    assert_refused(search(options), ADANET_ERR_USAGE, "run");
    options.model = &model;
    assert_refused(search(options), ADANET_ERR_USAGE, "'y'");
    options.out_of_fold = &out_of_fold;
    assert_refused(search(options), ADANET_ERR_USAGE, "adanet_table_new");
    assert_null(model);
    assert_int_equal(count_temporary_files(), 0);
    adanet_table_free(table);
}

static long doomed;

static bool is_doomed(long nth)
{
    return nth == doomed;
}

static adanet_status predict_and_serialize(const adanet_model *model)
{
    adanet_table *table = NULL;
    double *outputs = NULL;
    void *bytes = NULL;
    size_t count;
    adanet_status status = make_table(&table);
    if (status == ADANET_OK)
        status = adanet_model_predict_table(model, table, NULL, NULL, &outputs, &count, NULL);
    if (status == ADANET_OK)
        status = adanet_model_to_bytes(model, &bytes, &count, NULL);
    adanet_free(outputs), adanet_free(bytes);
    adanet_table_free(table);
    return status;
}

static void any_allocation_may_fail(void **state)
{
    (void)state;
    adanet_table *table;
    adanet_model *model;
    assert_ok(make_table(&table));
    adanet_search_options options = options_for(table);
    options.model = &model;
    assert_ok(search(options));
    long live = allocations.live;
    allocations.count = 0;
    assert_ok(predict_and_serialize(model));
    allocations.fails = is_doomed;
    for (doomed = allocations.count - 1; doomed > 0; doomed--) {
        allocations.count = 0;
        assert_int_equal(predict_and_serialize(model), ADANET_ERR_NOMEM);
        assert_int_equal(allocations.live, live);
    }
    allocations.fails = NULL;
    adanet_model_free(model);
    adanet_table_free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_search_hands_over_all_that_it_made),
        cmocka_unit_test(options_of_the_first_release_still_serve),
        cmocka_unit_test(mpi_can_be_declined),
        cmocka_unit_test(refusals_leave_nothing_behind),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, make_rows, NULL);
}
