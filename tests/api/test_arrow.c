/* Arrow arrays as cells. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "adanet/base/files.h"
#include "adanet/base/random.h"
#include "adanet/base/storage/output.h"
#include "adanet/data/read/arrow/batches.h"
#include "adanet/data/table.h"
#include "tests/api/arrays.h"

#include "tests/support/check.h"

static char cells[512];

/* Spells out every cell, column by column, each before a bar. */
static adanet_status spell(const adanet_table *table)
{
    struct arena texts = {0};
    adanet_status status = ADANET_OK;
    char *end = cells;
    *end = '\0';
    for (size_t i = 0; i < table->column_count * table->rows && status == ADANET_OK; i++) {
        const struct memory_column *column = &table->columns[i / table->rows];
        adanet_value cell = {NULL, NAN};
        struct cell_range range = {i % table->rows, 1, &cell, 1, &texts};
        status = arrow_batches_read(column->arrow, column->arrow_column, range, &test_error);
        char scratch[NUMBER_TEXT_SIZE];
        end = stpcpy(stpcpy(end, cell_text(&cell, scratch).text), "|");
    }
    arena_free(&texts);
    return status;
}

static adanet_status read_named(const struct ArrowSchema *schema, struct ArrowArray *array,
                                const char *const *names, size_t count)
{
    adanet_table *table;
    releases = 0;
    assert_ok(adanet_table_new(0, &table, &test_error));
    adanet_status status = adanet_table_add_arrow(table, schema, array, names, count, &test_error);
    assert_null(array->release);
    assert_int_equal(releases, status != ADANET_OK);
    if (status == ADANET_OK)
        status = spell(table);
    adanet_table_free(table);
    assert_int_equal(releases, 1);
    return status;
}

static adanet_status read_array(const struct ArrowSchema *schema, struct ArrowArray *array)
{
    return read_named(schema, array, NULL, 0);
}

static const char *cells_of(const struct ArrowSchema *schema, struct ArrowArray *array)
{
    assert_ok(read_array(schema, array));
    return cells;
}

#define assert_two(format, values, want) \
    assert_string_equal(cells_of(SCHEMA(format), ARRAY(2, BUFFERS(NULL, values))), want)

static void numbers_of_every_width(void **state)
{
    (void)state;
    assert_two("c", VALUES(int8_t, -128, 127), "-128|127|");
    assert_two("C", VALUES(uint8_t, 0, 255), "0|255|");
    assert_two("s", VALUES(int16_t, -300, 7), "-300|7|");
    assert_two("S", VALUES(uint16_t, 65535, 7), "65535|7|");
    assert_two("i", VALUES(int32_t, INT32_MIN, 7), "-2147483648|7|");
    assert_two("I", VALUES(uint32_t, UINT32_MAX, 7), "4294967295|7|");
    assert_two("l", VALUES(int64_t, INT64_MIN, 9007199254740993),
               "-9223372036854775808|9007199254740993|");
    assert_two("L", VALUES(uint64_t, UINT64_MAX, 0), "18446744073709551615|0|");
    assert_two("e", VALUES(uint16_t, 0xc100, 0x7c00), "-2.5|inf|");
    assert_two("e", VALUES(uint16_t, 0x0200, 0x7e00), "3.0517578125e-05||");
    assert_two("f", VALUES(float, 0.25F, NAN), "0.25||");
    assert_two("g", VALUES(double, 0.1, -1e300), "0.1|-1e+300|");
    assert_two("b", VALUES(uint8_t, 2), "false|true|");
    assert_two("tDm", VALUES(int64_t, 1500, -1), "1.5|-0.001|");
    assert_two("d:9,2,32", VALUES(int32_t, 1999, -5), "19.99|-0.05|");
    assert_two("d:9,-2,64", VALUES(int64_t, 3, -5), "300|-500|");
    assert_two("d:38,3", VALUES(int64_t, -1100, -1, 0, 125), "-1.1|2.305843009213694e+18|");
    assert_two("d:76,0,256", VALUES(int64_t, 0, -1, -1, -1, 7, 0, 0, 0),
               "-1.8446744073709552e+19|7|");
    assert_string_equal(cells_of(SCHEMA("n"), ARRAY(2, .null_count = 2)), "||");
}

static void dates_keep_their_clock(void **state)
{
    (void)state;
    assert_two("tdD", VALUES(int32_t, -1, 17594), "1969-12-31|2018-03-04|");
    assert_two("tdm", VALUES(int64_t, 86400000, 0), "1970-01-02|1970-01-01|");
    assert_two("tts", VALUES(int32_t, 0, 65100), "00:00:00|18:05:00|");
    assert_two("ttn", VALUES(int64_t, 1, 3600000000000), "00:00:00.000000001|01:00:00|");
    assert_two("tsm:", VALUES(int64_t, -1, INT64_MAX),
               "1969-12-31 23:59:59.999|a date out of range|");
    assert_two("tsu:-03:30", VALUES(int64_t, 0, 1000000),
               "1969-12-31 20:30:00-03:30|1969-12-31 20:30:01-03:30|");
    assert_two("tss:Europe/Paris", VALUES(int64_t, 1540688400 - 1, 1540688400),
               "2018-10-28 02:59:59+02:00|2018-10-28 02:00:00+01:00|");
}

/* From 1900 to 2100, so both a file's list and its closing rule. */
static void zones_agree_with_libc(void **state)
{
    (void)state;
    static const char *const names[] = {
        "UTC",          "America/New_York",  "Europe/Dublin", "Australia/Lord_Howe",
        "Asia/Kolkata", "Africa/Casablanca", "America/Nuuk",  "Asia/Jerusalem",
        "Pacific/Apia", "America/Santiago",  "Etc/GMT+5"};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct zone *zone;
        assert_ok(zone_load(names[i], &arena, &zone, &test_error));
        setenv("TZ", names[i], 1);
        tzset();
        for (uint64_t n = 0; n < 20000; n++) {
            time_t time = (time_t)(random_bits(i, n) % (200 * 365 * 48)) * 1800 - 2208988800;
            struct tm local;
            assert_int_equal(zone_lead(zone, time), localtime_r(&time, &local)->tm_gmtoff);
        }
    }
    arena_free(&arena);
}

static void unknown_and_damaged_zones_are_refused(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct buffer file = {0};
    const struct zone *zone;
    assert_refused(zone_load("Mars/Olympus", &arena, &zone, &test_error), ADANET_ERR_DATA,
                   "no time zone 'Mars/Olympus'");
    assert_refused(zone_load("../zoneinfo/UTC", &arena, &zone, &test_error), ADANET_ERR_DATA,
                   "no time zone");
    assert_ok(file_read("/usr/share/zoneinfo/Asia/Tokyo", &file, &test_error));
    setenv("TZDIR", scratch_path("%s", ""), 1);
    for (file.size -= 20; file.size > 40; file.size -= 37) {
        assert_ok(file_write(scratch_path("Cut"), &file, &test_error));
        assert_refused(zone_load("Cut", &arena, &zone, &test_error), ADANET_ERR_DATA, "no time");
    }
    unsetenv("TZDIR");
    buffer_free(&file);
    arena_free(&arena);
}

struct view {
    int32_t size;
    char start[4];
    int32_t buffer, offset;
};

#define WORDS ARRAY(3, BUFFERS(NULL, VALUES(int32_t, 0, 3, 3, 8), "007caf\xc3\xa9"))
#define VIEWS(...)                                                                              \
    ARRAY(2, BUFFERS(NULL, VALUES(struct view, {2, "ab", 0, 0}, __VA_ARGS__), ".thirteen long", \
                     VALUES(int64_t, 14)))

static void text_and_dictionaries(void **state)
{
    (void)state;
    assert_string_equal(cells_of(SCHEMA("u"), WORDS), "007||caf\xc3\xa9|");
    assert_string_equal(
        cells_of(SCHEMA("U"),
                 ARRAY(1, .offset = 1, BUFFERS(NULL, VALUES(int64_t, 0, 1, 3), "abc"))),
        "bc|");
    assert_string_equal(cells_of(SCHEMA("vu"), VIEWS({13, "thi", 0, 1})), "ab|thirteen long|");
    assert_string_equal(cells_of(SCHEMA("c", .dictionary = SCHEMA("u")),
                                 ARRAY(3, -1, BUFFERS(VALUES(uint8_t, 5), VALUES(int8_t, 2, 99, 0)),
                                       .dictionary = WORDS)),
                        "caf\xc3\xa9||007|");
}

#define SIX ARRAY(6, .offset = 1, BUFFERS(NULL, VALUES(double, 0, 1, 2, 3, 4, 5, 6)))

static void offsets_and_nulls_of_parents_count(void **state)
{
    (void)state;
    assert_string_equal(
        cells_of(SCHEMA("+s", CHILDREN(ArrowSchema, SCHEMA("g", "a"), SCHEMA("u", "b"))),
                 ARRAY(2, 1, 1, BUFFERS(VALUES(uint8_t, 5)), CHILDREN(ArrowArray, SIX, WORDS))),
        "|3||caf\xc3\xa9|");
    const struct ArrowSchema *matrix = SCHEMA("+w:2", CHILDREN(ArrowSchema, SCHEMA("g")));
    const char *names[] = {"a", "b"};
    assert_ok(
        read_named(matrix, ARRAY(2, 0, 1, BUFFERS(NULL), CHILDREN(ArrowArray, SIX)), names, 2));
    assert_string_equal(cells, "3|5|4|6|");
    assert_refused(
        read_named(matrix, ARRAY(3, 0, 1, BUFFERS(NULL), CHILDREN(ArrowArray, SIX)), names, 2),
        ADANET_ERR_DATA, "shorter");
    assert_refused(read_array(matrix, SIX), ADANET_ERR_USAGE, "a name for each of 2");
}

#define assert_bad(schema, array, words) \
    assert_refused(read_array(schema, array), ADANET_ERR_DATA, words)

static void malformed_data_is_refused(void **state)
{
    (void)state;
    const double *one = VALUES(double, 1);
    assert_bad(SCHEMA("z", "photo"), SIX, "column 'photo': its type is binary");
    assert_bad(SCHEMA("+l"), SIX, "list");
    assert_bad(SCHEMA("gg"), SIX, "unknown");
    assert_bad(SCHEMA(NULL), SIX, "no format");
    assert_bad(&(struct ArrowSchema){.format = "g"}, SIX, "released");
    assert_bad(SCHEMA("g", "\xff"), SIX, "UTF-8");
    assert_bad(SCHEMA("d:5"), SIX, "no scale");
    assert_bad(SCHEMA("d:5,2,48"), SIX, "width");
    assert_bad(SCHEMA("+s", .n_children = 1), SIX, "lacks a child");
    assert_bad(SCHEMA("+w:-1"), SIX, "limit");
    assert_bad(SCHEMA("+s", CHILDREN(ArrowSchema, SCHEMA("g"))), SIX, "other columns");
    assert_bad(SCHEMA("+s", CHILDREN(ArrowSchema, SCHEMA("g"))),
               ARRAY(1, BUFFERS(NULL), CHILDREN(ArrowArray, NULL)), "absent");
    assert_bad(SCHEMA("g"), ARRAY(-1, BUFFERS(NULL, one)), "impossible");
    assert_bad(SCHEMA("g"), ARRAY(1, 0, INT64_MAX, BUFFERS(NULL, one)), "impossible");
    assert_bad(SCHEMA("g"), ARRAY(1, 1, BUFFERS(NULL, one)), "does not say which");
    assert_bad(SCHEMA("g"), ARRAY(1, BUFFERS(NULL, NULL)), "no values");
    assert_bad(SCHEMA("g"), WORDS, "too many buffers");
    assert_bad(SCHEMA("u"), SIX, "too few buffers");
    assert_bad(SCHEMA("u", "a"), ARRAY(2, BUFFERS(NULL, VALUES(int32_t, 0, 9, 2), "ab")),
               "row 1, column 'a': malformed");
    assert_bad(SCHEMA("u"), ARRAY(1, BUFFERS(NULL, VALUES(int32_t, -1, 1), "ab")), "outside");
    assert_bad(SCHEMA("u"), ARRAY(1, BUFFERS(NULL, VALUES(int32_t, 0, 1), NULL)), "outside");
    assert_bad(SCHEMA("u"), ARRAY(1, BUFFERS(NULL, VALUES(int32_t, 0, 2), "a\0")), "zero byte");
    assert_bad(SCHEMA("u"), ARRAY(1, BUFFERS(NULL, VALUES(int32_t, 0, 1), "\xc3\xa9")), "UTF-8");
    assert_bad(SCHEMA("vu"), VIEWS({13, "thi", 0, 2}), "outside");
    assert_bad(SCHEMA("vu"), VIEWS({13, "thi", 1, 0}), "outside");
    assert_bad(SCHEMA("vu"), VIEWS({-1, "", 0, 0}), "outside");
    const struct ArrowSchema *codes = SCHEMA("c", .dictionary = SCHEMA("u"));
    assert_bad(codes, SIX, "absent");
    assert_bad(codes, ARRAY(1, BUFFERS(NULL, VALUES(int8_t, 3)), .dictionary = WORDS), "not in");
    assert_bad(codes, ARRAY(1, BUFFERS(NULL, VALUES(int8_t, -1)), .dictionary = WORDS), "not in");
    assert_bad(SCHEMA("g", .dictionary = SCHEMA("u")), SIX, "whole numbers");
}

/* A stream's private data lists the lengths of its arrays, then -1 for the end or -2 to fail. */
static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    (void)stream;
    *out = *SCHEMA("c", "a");
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    static const void *buffers[] = {NULL, "\1\2\3"};
    int *length = stream->private_data;
    stream->private_data = length + 1;
    if (*length >= 0)
        *out = *ARRAY(*length, .n_buffers = 2, .buffers = buffers);
    return *length == -2 ? EIO : 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "the disk is gone";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

#define STREAM(...)                                                                   \
    (&(struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, \
                                (int[]){__VA_ARGS__}})

static void a_table_takes_all_of_a_stream_or_none(void **state)
{
    (void)state;
    adanet_table *table;
    const char *names[] = {"b", "a"};
    releases = 0;
    assert_ok(adanet_table_new(0, &table, &test_error));
    assert_refused(adanet_table_add_arrow_stream(table, STREAM(2, -2), NULL, 0, &test_error),
                   ADANET_ERR_IO, "the disk is gone");
    assert_ok(adanet_table_add_arrow_stream(table, STREAM(0, 2, 0, 1, 0, -1), NULL, 0, NULL));
    assert_int_equal(adanet_table_row_count(table), 3);
    assert_refused(adanet_table_add_arrow_stream(table, STREAM(2, -1), names, 1, &test_error),
                   ADANET_ERR_USAGE, "column 'b' has 2 rows, but the table has 3");
    assert_refused(adanet_table_add_arrow(table, SCHEMA("+w:2", CHILDREN(ArrowSchema, SCHEMA("g"))),
                                          ARRAY(3, BUFFERS(NULL), CHILDREN(ArrowArray, SIX)), names,
                                          2, &test_error),
                   ADANET_ERR_USAGE, "already has a column 'a'");
    assert_ok(adanet_table_add_arrow_stream(table, STREAM(3, -1), names, 1, &test_error));
    assert_ok(spell(table));
    assert_string_equal(cells, "1|2|1|1|2|3|");
    adanet_table_free(table);
    assert_int_equal(releases, 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_every_width),
        cmocka_unit_test(dates_keep_their_clock),
        cmocka_unit_test(zones_agree_with_libc),
        cmocka_unit_test(unknown_and_damaged_zones_are_refused),
        cmocka_unit_test(text_and_dictionaries),
        cmocka_unit_test(offsets_and_nulls_of_parents_count),
        cmocka_unit_test(malformed_data_is_refused),
        cmocka_unit_test(a_table_takes_all_of_a_stream_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
