#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "adanet/base/random.h"
#include "adanet/data/table.h"
#include "tests/adanet/data/fixture.h"

struct dataset *loaded;
static struct buffer messages;
static struct arena keepsakes;

static void listen(void *context, adanet_level level, const char *text)
{
    buffer_printf(context, "%s: %s\n", level == ADANET_WARNING ? "warning" : "note", text);
}

const adanet_observer listener = {
    .size = sizeof listener, .context = &messages, .on_message = listen};

const char *heard(void)
{
    return messages.data ? messages.data : "";
}

static void forget(void)
{
    dataset_free(loaded);
    loaded = NULL;
    buffer_free(&messages);
}

adanet_status load_request(struct dataset_request request, const char *options)
{
    forget();
    cJSON *json = parsed("{%s}", options);
    request.options = json;
    request.observer = request.observer ? request.observer : &listener;
    adanet_status status = dataset_load(&request, &loaded, &test_error);
    cJSON_Delete(json);
    return status;
}

static adanet_status load_and_free(adanet_table *table, const char *options)
{
    adanet_status status = load_request((struct dataset_request){.table = table}, options);
    adanet_table_free(table);
    return status;
}

adanet_status load_bytes(const void *bytes, size_t size, const char *options)
{
    adanet_table *table = NULL;
    assert_ok(adanet_table_from_bytes("t.csv", bytes, size, &table, &test_error));
    return load_and_free(table, options);
}

adanet_status load(const char *text, const char *options)
{
    return load_bytes(text, strlen(text), options);
}

adanet_status load_files(const char *first, const char *second, const char *options)
{
    adanet_table *table = NULL;
    assert_ok(adanet_table_from_files((const char *[]){first, second}, second ? 2 : 1, &table,
                                      &test_error));
    return load_and_free(table, options);
}

const adanet_table *table_of(const char *text)
{
    static const char *name = "new.csv";
    const adanet_table table = {
        .kind = TABLE_BYTES, .names = {&name, 1}, .bytes = span_of(arena_text(&keepsakes, text))};
    return arena_copy(&keepsakes, &table, 1, sizeof table);
}

struct span gzipped(struct span bytes)
{
    z_stream stream = {.next_in = (Bytef *)bytes.text, .avail_in = (uInt)bytes.size};
    assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY),
                     Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, bytes.size);
    char *packed = ARENA_NEW(&keepsakes, char, stream.avail_out);
    stream.next_out = (Bytef *)packed;
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);
    return (struct span){packed, stream.total_out};
}

const char *rows_of(const char *header, int rows, const char *pattern)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s\n", header);
    for (int row = 0; row < rows; row++) {
        for (const char *at = pattern; *at; at++) {
            long modulus = *at == '{' ? strtol(at + 1, NULL, 10) : 0;
            if (*at != '{')
                buffer_add(&text, at, 1);
            else if (at[1] == '?')
                buffer_printf(&text, "%.5f", random_uniform(1, text.size));
            else
                buffer_printf(&text, "%ld", modulus ? row % modulus : row);
            at = *at == '{' ? strchr(at, '}') : at;
        }
        buffer_add_text(&text, "\n");
    }
    const char *kept = arena_text(&keepsakes, text.data);
    buffer_free(&text);
    return kept;
}

const cJSON *described(const char *column)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, json_get(loaded->description, "columns"))
        if (strcmp(json_text(item, "name", ""), column) == 0)
            return item;
    fail_msg("no column '%s'", column);
    return NULL;
}

const char *type_of(const char *column)
{
    return json_text(described(column), "type", "");
}

double number_at(const struct rows *rows, size_t row, const char *feature)
{
    assert_true(row < rows->count);
    for (int n = 0; n < loaded->encoder->number_count; n++) {
        const struct number_feature *number = &loaded->encoder->numbers[n];
        if (strcmp(number->name, feature) == 0)
            return rows_from(rows, row).numbers[n] * number->scale + number->center;
    }
    fail_msg("no number '%s'", feature);
    return NAN;
}

const char *level_at(const struct rows *rows, size_t row, const char *feature)
{
    assert_true(row < rows->count);
    for (int c = 0; c < loaded->encoder->category_count; c++) {
        const struct category_feature *category = &loaded->encoder->categories[c];
        if (strcmp(category->name, feature) != 0)
            continue;
        for (size_t i = 0; i < category->spelling_count; i++)
            if (category->levels[i].code == rows_from(rows, row).codes[c])
                return category->levels[i].text;
        return "";
    }
    fail_msg("no category '%s'", feature);
    return "";
}

int main(void)
{
    int failures = run_cell_tests() + run_dialect_tests() + run_margin_tests() +
                   run_round_trip_tests() + run_format_tests() + run_schema_tests() +
                   run_value_tests() + run_encoder_tests() + run_scan_tests() + run_fold_tests() +
                   run_term_tests();
    forget();
    arena_free(&keepsakes);
    return failures > 0;
}
