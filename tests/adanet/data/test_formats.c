#include <string.h>
#include <zlib.h>

#include "adanet/base/files.h"
#include "adanet/base/storage/output.h"
#include "adanet/data/read/formats/tfrecord_frame.h"
#include "adanet/data/table.h"
#include "tests/adanet/data/fixture.h"

/* The table that the tests spell in each format. */
#define CSV "kind,x.0,x.1,y\nu,5.1,1,0\nv,0,2,1\nu,-0.3,0,1\nv,7,4,0\n"
static const float X[4][2] = {{5.1F, 1}, {0, 2}, {-0.3F, 0}, {7, 4}};

static uint64_t rows_of_csv(const char *options)
{
    assert_ok(load(CSV, options));
    return rows_hash(&loaded->rows, 0, 4, 0);
}

static void expect_rows(uint64_t want)
{
    assert_int_equal(loaded->rows.count, 4);
    assert_true(rows_hash(&loaded->rows, 0, 4, 0) == want);
}

/* Protobuf by hand, so that the test does not share the reader's idea of the layout. */
static void wrap(struct buffer *message, int field)
{
    struct buffer outer = {0};
    buffer_add(&outer, (const uint8_t[]){(uint8_t)(field << 3 | 2), (uint8_t)message->size}, 2);
    buffer_add(&outer, message->data, message->size);
    buffer_free(message);
    *message = outer;
}

static void add_feature(struct buffer *features, const char *key, int kind, const void *values,
                        size_t size)
{
    struct buffer entry = {0};
    buffer_add(&entry, values, size);
    wrap(&entry, 1);
    wrap(&entry, kind);
    wrap(&entry, 2);
    buffer_printf(&entry, "\n%c%s", (int)strlen(key), key);
    wrap(&entry, 1);
    buffer_add(features, entry.data, entry.size);
    buffer_free(&entry);
}

static void add_example(struct buffer *file, int row, size_t floats)
{
    struct buffer example = {0};
    for (int i = row; i < row + 3; i++) {
        if (i % 3 == 0)
            add_feature(&example, "y", 3, row % 3 ? "\1" : "\0", 1);
        else if (i % 3 == 1)
            add_feature(&example, "kind", 1, row % 2 ? "v" : "u", 1);
        else if (floats > 0)
            add_feature(&example, "x", 2, X[row], floats * sizeof(float));
    }
    wrap(&example, 1);
    tfrecord_add(file, example.data, example.size);
    buffer_free(&example);
}

static void test_tfrecord_checksum_is_crc32c(void **state)
{
    (void)state;
    struct buffer file = {0};
    tfrecord_add(&file, "123456789", 9);
    assert_int_equal(file.size, 25);
    assert_memory_equal(file.data + 21, "\xe5\xb0\x8a\xc7", 4);
    tfrecord_add(&file, "\xff", 1);
    assert_refused(load_bytes(file.data, file.size, ""), ADANET_ERR_DATA,
                   "record 2: this is not a tf.train.Example");
    buffer_free(&file);
}

static void test_tfrecord_equals_csv(void **state)
{
    (void)state;
    uint64_t want = rows_of_csv("'target': 'y'");
    struct buffer shards[2] = {{0}};
    for (int row = 0; row < 4; row++)
        add_example(&shards[row / 2], row, 2);
    struct span packed = gzipped((struct span){shards[1].data, shards[1].size});
    assert_ok(file_write(scratch_path("0.rec"), &shards[0], &test_error));
    assert_ok(file_write(scratch_path("1.rec"),
                         &(struct buffer){.data = (char *)packed.text, .size = packed.size},
                         &test_error));
    assert_ok(load_files(scratch_path("0.rec"), scratch_path("1.rec"), "'target': 'y'"));
    expect_rows(want);
    assert_string_equal(loaded->encoder->inputs[2].name, "x.1");

    struct buffer *file = &shards[0];
    assert_refused(load_bytes(file->data, file->size - 1, ""), ADANET_ERR_DATA,
                   "record 2: the file is cut short");
    file->data[file->size - 6] ^= 1;
    assert_refused(load_bytes(file->data, file->size, ""), ADANET_ERR_DATA,
                   "record 2: the checksum is wrong");
    file->data[file->size / 2] ^= 1;
    assert_refused(load_bytes(file->data, file->size, ""), ADANET_ERR_DATA,
                   "record 2: the length's checksum");
    buffer_free(&shards[0]);
    buffer_free(&shards[1]);
}

static void test_tfrecord_with_absent_values(void **state)
{
    (void)state;
    struct buffer file = {0};
    for (int row = 0; row < 4; row++)
        add_example(&file, row, (size_t)MIN(row, 2));
    assert_ok(load_bytes(file.data, file.size, "'target': 'y'"));
    assert_int_equal(json_number(described("x.0"), "missing", 0), 1);
    assert_int_equal(json_number(described("x.1"), "missing", 0), 2);
    assert_near(number_at(&loaded->rows, 3, "x.1"), 4, 1e-6);
    buffer_free(&file);
}

static struct scan_batch batch;

/* Takes the first batch of a new file through the loaded encoder. */
static adanet_status scan_bytes(struct span bytes)
{
    static adanet_table table;
    static struct scan *scan;
    scan_close(scan);
    table = *table_of("");
    table.bytes = bytes;
    const struct scan_request request = {
        .table = &table, .encoder = loaded->encoder, .observer = &listener};
    TRY(scan_open(&request, &scan, &test_error));
    return scan_next(scan, &batch, &test_error);
}

/* Four records whose list has that many values. It lasts until the next call. */
static struct span shard_of(size_t floats)
{
    static char bytes[512];
    struct buffer file = {0};
    for (int row = 0; row < 4; row++)
        add_example(&file, row, floats);
    struct span shard = {memcpy(bytes, file.data, file.size), file.size};
    buffer_free(&file);
    return shard;
}

static const char *shard_file(const char *name, struct span bytes)
{
    const struct buffer file = {.data = (char *)bytes.text, .size = bytes.size};
    assert_ok(file_write(scratch_path("%s", name), &file, &test_error));
    return scratch_path("%s", name);
}

static void test_tfrecord_lists_agree_between_files(void **state)
{
    (void)state;
    for (size_t first = 1; first <= 2; first++) {
        const char *path = shard_file("0.rec", shard_of(first));
        assert_ok(load_files(path, shard_file("1.rec", shard_of(3 - first)), "'target': 'y'"));
        assert_int_equal(loaded->encoder->column_count, 4);
        assert_int_equal(json_number(described("x.0"), "missing", -1), 0);
        assert_int_equal(json_number(described("x.1"), "missing", -1), 4);
    }
    assert_ok(scan_bytes(shard_of(1)));
    assert_near(number_at(&batch.rows, 3, "x.0"), 7, 1e-6);
    assert_true(isnan(number_at(&batch.rows, 3, "x.1")));
    assert_ok(scan_bytes(shard_of(0)));
    assert_true(isnan(number_at(&batch.rows, 3, "x.0")));
    assert_contains(heard(), "inputs that no record has, such as 'x.0', are taken as missing");

    const char *empty = scratch_file("empty.rec", "");
    assert_ok(load_files(empty, shard_file("1.rec", shard_of(1)), "'target': 'y'"));
    assert_int_equal(loaded->rows.count, 4);
    assert_refused(scan_bytes(shard_of(2)), ADANET_ERR_DATA, "has no column 'x'");
    assert_refused(load_files(empty, empty, ""), ADANET_ERR_DATA, "as are the other files");
}

static void test_tfrecord_packing_and_sequences(void **state)
{
    (void)state;
    uint64_t want = rows_of_csv("'target': 'y'");
    struct span shard = shard_of(2);
    uint8_t packed[512];
    uLongf size = sizeof packed;
    assert_int_equal(compress(packed, &size, (const Bytef *)shard.text, shard.size), Z_OK);
    assert_ok(load_bytes(packed, size, "'target': 'y'"));
    expect_rows(want);
    assert_ok(load("x^2,y\n1,0\n4,1\n", "'target': 'y'")); /* starts as zlib's data does */

    /* A record of this length starts as gzip does. It holds one unknown field, of zeros. */
    static uint8_t record[0x8b1f] = {15 << 3 | 2, 0x9b, 0x96, 0x02};
    struct buffer file = {0};
    tfrecord_add(&file, record, sizeof record);
    buffer_add(&file, shard.text, shard.size);
    assert_ok(load_bytes(file.data, file.size, "'target': 'y'"));
    expect_rows(want);
    tfrecord_add(&file, "\x12\2\n\0", 4);
    assert_refused(load_bytes(file.data, file.size, ""), ADANET_ERR_DATA,
                   "record 6: a tf.train.SequenceExample is not read");
    buffer_free(&file);
}

static void test_libsvm_new_rows(void **state)
{
    (void)state;
    assert_ok(load("0 1:1.5 2:5#doc\n1 1:2 2:7#1:9\n", ""));
    assert_near(number_at(&loaded->rows, 1, "2"), 7, 1e-6);
    assert_ok(scan_bytes(span_of("1:0.5 2:6\n2:3\n")));
    assert_near(number_at(&batch.rows, 0, "1"), 0.5, 1e-6);
    assert_near(number_at(&batch.rows, 1, "2"), 3, 1e-6);
    assert_null(strstr(heard(), "training never had"));
    assert_ok(scan_bytes(span_of("0 2:1 3:1\n")));
    assert_contains(heard(), "has indices over 2, which training never had");
    assert_refused(scan_bytes(span_of("0 0:1 1:5\n")), ADANET_ERR_DATA, "has index 0");
    assert_refused(load("0 1:1\n1 1:red\n", ""), ADANET_ERR_DATA,
                   "line 2: 'red' stands where a number");
}

static void test_libsvm(void **state)
{
    (void)state;
    uint64_t want = rows_of_csv("'target': 'y', 'ignore': 'kind'");
    assert_ok(load("# by hand\n-1 1:5.1 2:1 \r\n+1 2:2 # note\n\n+1 1:-0.3\n-1 2:4 1:7", ""));
    expect_rows(want);
    assert_string_equal(loaded->encoder->targets->labels[1], "+1");

    assert_ok(
        load_files(scratch_file("a.svm", "0\n1 1:2\n"), scratch_file("b.svm", "1 0:5 2:3\n"), ""));
    assert_near(number_at(&loaded->rows, 0, "2"), 0, 1e-6);
    assert_near(number_at(&loaded->rows, 2, "feature_0"), 5, 1e-6);

    assert_refused(load("0 1:1\n1 1:2 oops\n", ""), ADANET_ERR_DATA,
                   "line 2: 'oops' is not index:value");
    assert_refused(load("0 1:1\n1,2 1:2\n", ""), ADANET_ERR_DATA, "line 2: a list of labels");
    assert_refused(load("0 1:1\n1 1:2 1:3\n", ""), ADANET_ERR_DATA,
                   "line 2: index 1 is given twice");
    assert_refused(load("0 1:1\n1 4000000000:2\n", "'sparse': false"), ADANET_ERR_DATA,
                   "limit of 100000 columns");
}

#define ARFF                                                             \
    "% note\n@RELATION r\n\n@attribute kind {u, 'v'}\n@attribute 'x.0' " \
    "real\n@Attribute\tx.1\tNUMERIC\n@attribute y{0,1}\n@data\n"

static void test_arff(void **state)
{
    (void)state;
    uint64_t want = rows_of_csv("'target': 'y'");
    assert_ok(load(ARFF "u,5.1,1,0\n'v', 0, 2, 1 % note\n% note\n\"u\",-0.3,0,1\r\nv 7 4 0",
                   "'target': 'y'"));
    expect_rows(want);
    assert_string_equal(type_of("y"), "categorical");
    assert_ok(load(ARFF "{1 5.1, 2 1}\n{0 v,2 2,3 1}\n{1 -0.3, 3 1}\n{0 'v', 1 7, 2 4}\n",
                   "'target': 'y'"));
    expect_rows(want);

    assert_refused(load(ARFF "u,1,2\n", "'target': 'y'"), ADANET_ERR_DATA,
                   "line 9: the row has 3 of the 4");
    assert_refused(load(ARFF "u,1,2,0,1\n", "'target': 'y'"), ADANET_ERR_DATA,
                   "line 9: the row has more than");
    assert_refused(load(ARFF "{4 1}\n", "'target': 'y'"), ADANET_ERR_DATA, "each index below 4");
    assert_refused(load(ARFF "u,1,2,0,{5}\n", "'target': 'y'"), ADANET_ERR_DATA, "`data.weight`");
    assert_refused(load("@relation r\n@attribute a real\n", ""), ADANET_ERR_DATA,
                   "before its @data");
}

static adanet_status load_arff(const char *a, const char *y, const char *rows)
{
    struct buffer text = {0};
    buffer_printf(&text, "@relation r\n@attribute a %s\n@attribute y %s\n%s", a, y,
                  rows_of("@data", 2, rows));
    adanet_status status = load(text.data, "'target': 'y', 'scale_numbers': false");
    buffer_free(&text);
    return status;
}

static void test_arff_declarations_are_binding(void **state)
{
    (void)state;
    assert_ok(load_arff("real", "{1.1,1.10,1,1.0,'?',N/A}",
                        "1,1.1\n2,1.10\n3,1\n4,1.0\n5,'?'\n6,N/A\n7,?"));
    assert_int_equal(loaded->encoder->targets->label_count, 6);
    assert_int_equal(loaded->rows.count, 12);
    assert_ok(load_arff("{'?',y,yes,'a\\rb'}", "{0,1}", "'?',0\n?,1\ny,0\nyes,1\n'a\\rb',1"));
    assert_int_equal(json_number(described("a"), "missing", 0), 2);
    assert_string_equal(level_at(&loaded->rows, 0, "a"), "?");
    assert_string_equal(level_at(&loaded->rows, 4, "a"), "a\rb");

    assert_ok(load_arff("string", "integer", "10,1\n20,2\n30,3"));
    assert_string_equal(type_of("a"), "categorical");
    assert_int_equal(loaded->encoder->targets->kind, TASK_REGRESSION);
    assert_ok(load_arff("numeric", "{0,1}", "01234,0\n00501,1\n94110,1"));
    assert_near(number_at(&loaded->rows, 1, "a"), 501, 0);

    static const char *const dates[][2] = {
        {"date 'dd/MM/yyyy'", "02/01/1970,0\n03/01/1970,1"},
        {"DATE yyMMdd", "700102,0\n700103,1"},
        {"date", "1970-01-02T00:00:00,0\n1970-01-03T00:00:00,1"},
        {"date \"yyyy-dd-MM'T'HH:mm:ss.SSS'Z'\"",
         "1970-02-01T00:00:00.000Z,0\n1970-03-01T00:00:00.000Z,1"},
        {"date 'EEE MMM d hh a zzz yyyy'",
         "'Fri Jan 2 12 AM CET 1970',0\n'Sat Jan 3 12 AM CET 1970',1"},
    };
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        assert_ok(load_arff(dates[i][0], "{0,1}", dates[i][1]));
        assert_string_equal(type_of("a"), "datetime");
        assert_near(number_at(&loaded->rows, 0, "a"), SECONDS_PER_DAY, 0);
    }
    assert_refused(load_arff("{u,v}", "real", "w,1"), ADANET_ERR_DATA,
                   "line 5: 'w' is not as attribute 'a' declares");
    assert_refused(load_arff("date dd/MM/yyyy", "real", "01/13/2020,1"), ADANET_ERR_DATA,
                   "'01/13/2020' is not as");
    assert_refused(load_arff("real", "real", "low,1"), ADANET_ERR_DATA,
                   "'low' stands where a number");
    assert_refused(load_arff("date yyyy-ww", "real", "?,1"), ADANET_ERR_DATA,
                   "'w' in a date pattern");
}

static void test_columns_in_memory(void **state)
{
    (void)state;
    uint64_t want = rows_of_csv("'target': 'y'");
    adanet_table *table = NULL;
    assert_ok(adanet_table_new(5, &table, &test_error));
    assert_ok(adanet_table_add_texts(table, "kind", (const char *[]){"u", "v", "u", "v", NULL},
                                     &test_error));
    assert_ok(adanet_table_add_numbers(table, "a", (double[]){5.1, 0, -0.3, 7, 1}, &test_error));
    assert_ok(adanet_table_add_texts(table, "b", (const char *[]){"1", "2", "0", "4.0", ""},
                                     &test_error));
    assert_ok(adanet_table_add_numbers(table, "y", (double[]){0, 1, 1, 0, NAN}, &test_error));
    assert_refused(adanet_table_add_numbers(table, "y", (double[5]){0}, &test_error),
                   ADANET_ERR_USAGE, "already has a column 'y'");
    assert_ok(load_request((struct dataset_request){.table = table}, "'target': 'y'"));
    expect_rows(want);
    assert_string_equal(loaded->encoder->targets->labels[1], "1");
    adanet_table_free(table);
}

static void test_other_formats_are_refused_with_a_way_out(void **state)
{
    (void)state;
#define BYTES(text)            \
    {                          \
        text, sizeof(text) - 1 \
    }
    static const struct {
        struct span bytes;
        const char *words;
    } cases[] = {
        {BYTES("PK\3\4\x14\0"), "save the sheet as CSV"},
        {BYTES("PAR1\x15\0\x15"), "read_parquet"},
        {BYTES("BZh91AY&SY\xc1"), "unpack it"},
        {BYTES("[{\"a\": 1}]"), "read_json('FILE')"},
        {BYTES("{\"a\": [1, 2]}"), "read_json('FILE')"},
        {BYTES("{\"a\": 1}\n{\"a\": 2}\n"), "read_json('FILE', lines=True)"},
        {BYTES("\n<!DOCTYPE html>"), "web page"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(load_bytes(cases[i].bytes.text, cases[i].bytes.size, ""), ADANET_ERR_DATA,
                       cases[i].words);
    assert_ok(load("PAR1,y\n1,0\n2,1\n", "'target': 'y'"));
}

int run_format_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tfrecord_checksum_is_crc32c),
        cmocka_unit_test(test_tfrecord_equals_csv),
        cmocka_unit_test(test_tfrecord_with_absent_values),
        cmocka_unit_test(test_tfrecord_lists_agree_between_files),
        cmocka_unit_test(test_tfrecord_packing_and_sequences),
        cmocka_unit_test(test_libsvm),
        cmocka_unit_test(test_libsvm_new_rows),
        cmocka_unit_test(test_arff),
        cmocka_unit_test(test_arff_declarations_are_binding),
        cmocka_unit_test(test_columns_in_memory),
        cmocka_unit_test(test_other_formats_are_refused_with_a_way_out),
    };
    return cmocka_run_group_tests_name("formats", tests, NULL, NULL);
}
