#include <glob.h>
#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adanet/base/fields.h"
#include "adanet/base/files.h"
#include "adanet/base/random.h"
#include "adanet/base/system/pool.h"

#include "adanet/base/json/parse.h"
#include "adanet/base/storage/hash.h"
#include "adanet/base/storage/output.h"
#include "tests/support/check.h"

static void test_allocation_refuses_overflow(void **state)
{
    (void)state;
    struct arena arena = {0};
    assert_null(memory_new(SIZE_MAX / 2, 4));
    assert_null(arena_new(&arena, SIZE_MAX / 2, 4));
    assert_true(arena.failed);
    arena_free(&arena);
    assert_false(arena.failed);
}

static void test_arena_blocks_are_zeroed_aligned_and_apart(void **state)
{
    (void)state;
    struct arena arena = {0};
    for (size_t size = 1; size < 100000; size = size * 3 / 2 + 1) {
        unsigned char *bytes = arena_new(&arena, size, 1);
        assert_int_equal((uintptr_t)bytes % (size >= CACHE_LINE ? CACHE_LINE : sizeof(double)), 0);
        for (size_t i = 0; i < size; i++)
            assert_int_equal(bytes[i], 0);
        memset(bytes, 0xff, size);
    }
    arena_free(&arena);
}

static void test_json_numbers_read_back_exactly(void **state)
{
    (void)state;
    const double values[] = {0.1 + 0.2, 9007199254740991.0, 5e-324, -1.7976931348623157e308, 1e22};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        cJSON *json = cJSON_CreateObject();
        json_add_number(json, "x", values[i]);
        char *text;
        assert_ok(json_finish(json, &text, &test_error));
        json = parsed("%s", text);
        assert_true(json_number(json, "x", 0) == values[i]);
        cJSON_Delete(json);
        free(text);
    }
}

static void test_json_prints_text_and_replaces_keys_in_place(void **state)
{
    (void)state;
    cJSON *json = parsed("{'a': 1, 'b': {'c': 2, 'd': 3}}"), *more = parsed("{'b': {'d': [true]}}");
    json_add_text(json, "a", "\"\\\n");
    json_add_float(json, "f", 0.1f);
    json_add_number(json, "n", NAN);
    json_merge(json, more);
    char *text;
    assert_ok(json_finish(json, &text, &test_error));
    assert_string_equal(text,
                        quoted("{'a':'\\'\\\\\\u000a','b':{'c':2,'d':[true]},'f':0.1,'n':null}"));
    free(text);
    cJSON_Delete(more);
}

static void test_json_is_strict(void **state)
{
    (void)state;
    char deep[2 * 100 + 1] = {0};
    memset(deep, '[', 100);
    memset(deep + 100, ']', 100);
    const char *cases[][2] = {
        {"{'a': 1}\n x", "file, line 2, column 2"},
        {"{'a': {'b': 1, 'b': 2}}", "column 16: the key 'b' appears twice"},
        {"[01]", "column 2: a JSON number"},
        {"[-.5]", "a JSON number"},
        {"['a\\u0000']", "column 4: text may not hold"},
        {"['a\nb']", "raw control code"},
        {"{'rate': 1e999}", "rate is too large"},
        {"", "line 1"},
        {deep, "nested over 64"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = quoted("%s", cases[i][0]);
        cJSON *json;
        assert_refused(json_parse(text, strlen(text), "file", ADANET_ERR_DATA, &json, &test_error),
                       ADANET_ERR_DATA, cases[i][1]);
        assert_null(json);
    }
}

static void test_a_failed_addition_spoils_the_whole_tree(void **state)
{
    (void)state;
    cJSON *json = cJSON_CreateObject();
    json_add(json_add_list(json, "list"), NULL, NULL);
    char *text;
    assert_refused(json_finish(json, &text, &test_error), ADANET_ERR_NOMEM, "memory");
}

struct settings {
    int layer_size, colour;
    double rate;
    struct text_list names;
};

static const char *const colours[] = {"red", "green", NULL};
static const struct field setting_fields[] = {
    {FIELD(struct settings, layer_size, INT), 1, 10},
    {FIELD(struct settings, colour, CHOICE), .choices = colours},
    {FIELD(struct settings, rate, NUMBER), 0, INFINITY},
    {FIELD(struct settings, names, TEXTS)},
    {0},
};

static void test_fields_keep_defaults_and_name_faults(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct settings settings = {.layer_size = 3, .rate = 0.5};
    cJSON *json = parsed("{'colour': 'green', 'rate': null, 'names': 7}");
    assert_ok(fields_read(setting_fields, json, "", &arena, &settings, &test_error));
    assert_true(settings.layer_size == 3 && settings.colour == 1 && settings.rate == 0.5);
    assert_string_equal(settings.names.items[0], "7");
    cJSON_Delete(json);

    const char *cases[][2] = {
        {"{'layer_szie': 1}", "unknown key 'top.layer_szie'; did you mean 'layer_size'?"},
        {"{'layer_size': 1.5}", "top.layer_size must be a whole number from 1 to 10, not 1.5"},
        {"{'rate': 'fast'}", "top.rate must be a number of 0 or more, not 'fast'"},
        {"{'colour': 'gren'}", "must be red or green, not 'gren'; did you mean 'green'?"},
        {"[]", "top must be an object"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json = parsed("%s", cases[i][0]);
        assert_refused(fields_read(setting_fields, json, "top", &arena, &settings, &test_error),
                       ADANET_ERR_USAGE, cases[i][1]);
        cJSON_Delete(json);
    }
    arena_free(&arena);
}

static void assert_file_holds(const char *path, const char *want)
{
    struct buffer contents = {0};
    assert_ok(file_read(path, &contents, &test_error));
    assert_string_equal(contents.data, want);
    buffer_free(&contents);
}

static void test_an_output_appears_whole_or_not_at_all(void **state)
{
    (void)state;
    const char *path = scratch_file("kept.txt", "old"), *link = scratch_path("link.txt");
    assert_int_equal(symlink(path, link), 0);
    struct output output;
    assert_ok(output_open(&output, link, &test_error));
    assert_ok(output_write(&output, "new", 3, &test_error));
    assert_file_holds(path, "old");
    assert_int_equal(output_close(&output, ADANET_ERR_DATA, &test_error), ADANET_ERR_DATA);
    assert_file_holds(path, "old");
    assert_false(path_exists(output.temporary));

    struct buffer text = {0};
    buffer_printf(&text, "%300s", "new");
    assert_ok(file_write(link, &text, &test_error));
    assert_file_holds(path, text.data);
    assert_true(path_same_file(path, link));
    assert_refused(file_write("/dev/full", &text, &test_error), ADANET_ERR_IO, "No space left");
    buffer_free(&text);
}

static void test_directories_and_leftovers(void **state)
{
    (void)state;
    assert_ok(directory_make(scratch_path("a/b/c/"), &test_error));
    const char *file = scratch_file("a/b/c/model", "");
    assert_refused(directory_make(file, &test_error), ADANET_ERR_IO, "Not a directory");
    assert_true(output_is_temporary("model.partial-1-0", file));
    assert_false(output_is_temporary("model.partial-notes", file));
    assert_false(output_is_temporary("model.partial-1-0.bak", file));
    assert_false(output_is_temporary("other.partial-1-0", file));
}

static void test_random_numbers_have_their_distributions(void **state)
{
    (void)state;
    enum { DRAWS = 20000 };
    double uniform = 0, normal = 0, squares = 0;
    for (uint64_t i = 0; i < DRAWS; i++) {
        uniform += random_uniform(1, i) / DRAWS;
        normal += random_normal(2, i) / DRAWS;
        squares += pow(random_normal(2, i), 2) / DRAWS;
    }
    assert_near(uniform, 0.5, 0.005);
    assert_near(normal, 0, 0.02);
    assert_near(squares, 1, 0.02);
    /* SplitMix64's first output from a state of zero. */
    assert_int_equal(random_bits(0, 0), 0xe220a8397b1dcdafU);
}

static void test_the_hash_sees_every_byte(void **state)
{
    (void)state;
    unsigned char bytes[77] = {0};
    uint64_t plain = hash_bytes(0, bytes, sizeof bytes);
    assert_int_not_equal(plain, hash_bytes(0, bytes, sizeof bytes - 1));
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = 0x80;
        assert_int_not_equal(plain, hash_bytes(0, bytes, sizeof bytes));
        bytes[i] = 0;
    }
}

enum { OUTER_JOBS = 7, INNER_JOBS = 50 };

struct nest {
    struct pool *pool;
    atomic_int calls[INNER_JOBS];
    atomic_bool bad_thread;
};

static void inner_job(void *context, size_t index, int thread)
{
    struct nest *nest = context;
    atomic_fetch_add(&nest->calls[index], 1);
    if (thread < 0 || thread >= pool_threads(nest->pool))
        atomic_store(&nest->bad_thread, true);
}

static void outer_job(void *context, size_t index, int thread)
{
    struct nest *nest = context;
    if (index == 0 && thread != 0)
        atomic_store(&nest->bad_thread, true);
    pool_run(nest->pool, INNER_JOBS, inner_job, nest);
}

static void test_the_pool_runs_each_nested_job_once(void **state)
{
    (void)state;
    enum { REPEATS = 20 };
    for (int threads = 1; threads <= 4; threads++) {
        struct nest nest = {0};
        assert_ok(pool_new(threads, &nest.pool, &test_error));
        for (int i = 0; i < REPEATS; i++)
            pool_run(nest.pool, OUTER_JOBS, outer_job, &nest);
        pool_free(nest.pool);
        for (int i = 0; i < INNER_JOBS; i++)
            assert_int_equal(nest.calls[i], REPEATS * OUTER_JOBS);
        assert_false(nest.bad_thread);
    }
}

static void test_default_threads_honour_affinity(void **state)
{
    (void)state;
    cpu_set_t before, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(pool_default_threads(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
}

static int count_running_threads(void)
{
    glob_t found;
    assert_int_equal(glob("/proc/self/task/*/stat", 0, NULL, &found), 0);
    int running = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "r");
        if (!file) /* the thread has ended since */
            continue;
        char status;
        running += fscanf(file, "%*[^)]) %c", &status) == 1 && status == 'R';
        (void)fclose(file);
    }
    globfree(&found);
    return running;
}

static void test_idle_threads_sleep(void **state)
{
    (void)state;
    struct nest nest = {0};
    assert_ok(pool_new(3, &nest.pool, &test_error));
    pool_run(nest.pool, INNER_JOBS, inner_job, &nest);
    bool asleep = false;
    for (int tries = 0; tries < 10000 && !asleep; tries++) {
        usleep(1000);
        asleep = count_running_threads() <= 1;
    }
    pool_free(nest.pool);
    assert_true(asleep);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_allocation_refuses_overflow),
        cmocka_unit_test(test_arena_blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(test_json_numbers_read_back_exactly),
        cmocka_unit_test(test_json_prints_text_and_replaces_keys_in_place),
        cmocka_unit_test(test_json_is_strict),
        cmocka_unit_test(test_a_failed_addition_spoils_the_whole_tree),
        cmocka_unit_test(test_fields_keep_defaults_and_name_faults),
        cmocka_unit_test(test_an_output_appears_whole_or_not_at_all),
        cmocka_unit_test(test_directories_and_leftovers),
        cmocka_unit_test(test_random_numbers_have_their_distributions),
        cmocka_unit_test(test_the_hash_sees_every_byte),
        cmocka_unit_test(test_the_pool_runs_each_nested_job_once),
        cmocka_unit_test(test_default_threads_honour_affinity),
        cmocka_unit_test(test_idle_threads_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
