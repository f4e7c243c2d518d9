#include "tests/search/harness.h"

#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"
#include "adanet/base/random.h"

#include "adanet/base/storage/hash.h"
#include "adanet/base/storage/output.h"
#include "tests/support/check.h"

static cJSON *summary;
static struct arena answers;

static void add_target(struct buffer *text, enum toy toy, double a, double b, double noise)
{
    switch (toy) {
    case TOY_BINARY:
        buffer_add_text(text, a * b + 0.1 * noise < 0 ? "yes" : "no");
        break;
    case TOY_CLASSES:
        buffer_add_text(text, a + 0.2 * noise > 0.5 ? "east" : b > 0 ? "north" : "south");
        break;
    case TOY_REGRESSION:
        buffer_printf(text, "%.4f", 100 * exp(0.6 * a + 0.3 * fabs(b) + 0.05 * noise));
        break;
    case TOY_NOISE:
        buffer_add_text(text, noise > 0 ? "yes" : "no");
        break;
    }
}

const char *toy_file(enum toy toy, int rows, uint64_t seed)
{
    static const char *const colours[] = {"red", "green", "blue"};
    const char *path = scratch_path("toy-%d-%d-%d.csv", (int)toy, rows, (int)seed);
    if (path_exists(path))
        return path;
    struct buffer text = {0};
    buffer_add_text(&text, "a,b,colour,group,day,y\n");
    for (uint64_t row = 0; row < (uint64_t)rows; row++) {
        uint64_t key = random_bits(seed, row);
        double a = random_normal(key, 0), b = random_normal(key, 1);
        buffer_printf(&text, "%.4f,%.4f,%s,g%u,%.2f,", a, b, colours[random_below(key, 10, 3)],
                      random_below(key, 11, 4), 100 * random_uniform(key, 12));
        add_target(&text, toy, a, b, random_normal(key, 2));
        buffer_add_text(&text, "\n");
    }
    assert_ok(file_write(path, &text, &test_error));
    buffer_free(&text);
    return path;
}

static adanet_table *table_of(const char *path)
{
    adanet_table *table = NULL;
    if (path)
        assert_ok(adanet_table_from_files(&path, 1, &table, &test_error));
    return table;
}

static char *config_of(const char *keys, va_list args)
{
    struct buffer text = {0};
    buffer_vprintf(&text, keys, args);
    cJSON *config = parsed("{'data': {'target': 'y'}}"), *given = parsed("{%s}", text.data);
    json_merge(config, given);
    char *printed;
    assert_ok(json_finish(config, &printed, &test_error));
    cJSON_Delete(given);
    buffer_free(&text);
    return printed;
}

adanet_status try_search(struct attempt attempt, const char *keys, ...)
{
    va_list args;
    va_start(args, keys);
    char *config = config_of(keys, args), *text;
    va_end(args);
    adanet_table *data = table_of(attempt.data ? attempt.data : toy_file(TOY_BINARY, 300, 1));
    adanet_table *valid = table_of(attempt.valid), *test = table_of(attempt.test);
    adanet_search_options options = {
        .size = sizeof options,
        .run = scratch_path("%s", attempt.run),
        .config = config,
        .data = data,
        .valid = valid,
        .test = test,
        .replay = attempt.replay ? scratch_path("%s", attempt.replay) : NULL,
        .generator = attempt.generator,
        .observer = attempt.observer,
        .overwrite = !attempt.resumes,
    };
    adanet_status status = adanet_search(&options, &text, &test_error);
    cJSON_Delete(summary);
    summary = text ? cJSON_Parse(text) : NULL;
    adanet_free(text);
    adanet_table_free(test);
    adanet_table_free(valid);
    adanet_table_free(data);
    free(config);
    return status;
}

const cJSON *last_summary(void)
{
    return summary;
}

double summary_number(const char *key)
{
    return json_number(summary, key, NAN);
}

double summary_score(const char *section, const char *metric)
{
    return json_number(json_get(summary, section), metric, NAN);
}

const char *stop_reason(void)
{
    return json_text(summary, "stop_reason", "");
}

PRINTF_LIKE(2, 0)
static const char *query(const char *run, const char *sql, va_list args, double *number)
{
    struct buffer text = {0};
    buffer_vprintf(&text, sql, args);
    sqlite3 *database;
    sqlite3_stmt *statement = NULL;
    if (sqlite3_open_v2(scratch_path("%s/results.db", run), &database, SQLITE_OPEN_READONLY,
                        NULL) ||
        sqlite3_prepare_v2(database, text.data, -1, &statement, NULL) ||
        sqlite3_step(statement) != SQLITE_ROW)
        fail_msg("%s: %s", text.data, sqlite3_errmsg(database));
    bool is_null = sqlite3_column_type(statement, 0) == SQLITE_NULL;
    *number = is_null ? NAN : sqlite3_column_double(statement, 0);
    const char *answer =
        arena_text(&answers, is_null ? "" : (const char *)sqlite3_column_text(statement, 0));
    sqlite3_finalize(statement);
    sqlite3_close(database);
    buffer_free(&text);
    return answer;
}

double query_number(const char *run, const char *sql, ...)
{
    va_list args;
    va_start(args, sql);
    double number;
    query(run, sql, args, &number);
    va_end(args);
    return number;
}

const char *query_text(const char *run, const char *sql, ...)
{
    va_list args;
    va_start(args, sql);
    double number;
    const char *text = query(run, sql, args, &number);
    va_end(args);
    return text;
}

const char *model_file(const char *run)
{
    return scratch_path("%s/model.safetensors", run);
}

uint64_t model_hash(const char *run)
{
    struct buffer bytes = {0};
    assert_ok(file_read(model_file(run), &bytes, &test_error));
    uint64_t hash = hash_bytes(0, bytes.data, bytes.size);
    buffer_free(&bytes);
    return hash;
}

double model_score(const char *run, const char *data, const char *metric)
{
    adanet_model *model;
    adanet_table *table = table_of(data);
    char *text;
    assert_ok(adanet_model_load(model_file(run), &model, &test_error));
    assert_ok(adanet_model_evaluate(model, table, NULL, NULL, &text, &test_error));
    cJSON *scores = cJSON_Parse(text);
    double score = json_number(scores, metric, NAN);
    cJSON_Delete(scores);
    adanet_free(text);
    adanet_model_free(model);
    adanet_table_free(table);
    return score;
}
