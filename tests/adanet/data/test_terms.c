#include <math.h>
#include <stdio.h>

#include "adanet/base/random.h"
#include "adanet/data/read/formats/tfrecord_frame.h"
#include "adanet/data/terms/tokens.h"
#include "tests/adanet/data/fixture.h"

static struct tokens first, second;

static bool read_alike(const char *a, const char *b)
{
    tokens_of_text(&first, a);
    tokens_of_text(&second, b);
    return first.count == second.count &&
           memcmp(first.keys, second.keys, first.count * sizeof *first.keys) == 0;
}

/* Different words and pairs of them. */
static size_t count_words(const char *text)
{
    tokens_of_text(&first, text);
    size_t count = 0;
    for (size_t i = 0; i < first.count; i++)
        count += !(first.keys[i] & 1);
    return count;
}

static void test_tokens_in_any_script(void **state)
{
    (void)state;
    assert_true(read_alike(" Élan  ŁÓDŹ\tΚΑΛΟΣ Москва ＡＢＣ", "élan łódź καλος москва abc\n"));
    assert_false(read_alike("dog bites man", "man bites dog"));
    assert_int_equal(count_words(""), 0);
    assert_int_equal(count_words("one, two... one"), 2 + 2);
    assert_int_equal(count_words("服务很好"), 4 + 3);
    assert_int_equal(count_words("good👍👍"), 2 + 2);
    assert_int_equal(count_words("\xff\xe4\xb8 \xf0"), 2 + 1); /* as Latin-1 */

    /* " a", " ab", " ab ", "ab", "ab ", "b " and the word. Models store these keys. */
    tokens_of_text(&first, "ab");
    assert_int_equal(first.count, 7);
    assert_int_equal(first.keys[0], 0x2e7ede11);
    assert_int_equal(first.keys[6], 0xcc61a592);
}

static void test_a_long_text_is_read_to_its_end(void **state)
{
    (void)state;
    struct buffer text = {0};
    while (text.size < 1 << 20)
        buffer_add_text(&text, "word ");
    buffer_add_text(&text, "last");
    assert_int_equal(count_words(text.data), 2 + 2);
    for (int i = 0; i < 2 * MOST_TOKENS; i++)
        buffer_printf(&text, " w%d", i);
    tokens_of_text(&first, text.data);
    assert_int_equal(first.count, MOST_TOKENS);
    buffer_free(&text);
}

static void test_pairs_read_as_strtod_does(void **state)
{
    (void)state;
    uint32_t key = 0;
    double value = 0;
    for (uint64_t i = 0; i < 2000; i++) {
        double want = random_normal(1, i) * pow(10, (int)random_below(2, i, 40) - 20);
        char pair[80];
        snprintf(pair, sizeof pair, i % 2 ? " %u:%.9g " : "%u:%.25f", (unsigned)i, want);
        const char *text = pair;
        assert_true(pair_take(&text, &key, &value));
        assert_int_equal(key, i);
        assert_true(fabs(value - strtod(strchr(pair, ':') + 1, NULL)) <= 1e-12 * fabs(want));
        assert_false(pair_take(&text, &key, &value));
    }
    const char *text = "1: 2:x 3:1e 4:1.2.3 :5 6:-";
    while (pair_take(&text, &key, &value))
        assert_true(isnan(value));
}

static void test_what_is_text(void **state)
{
    (void)state;
    static const char *const words[] = {"red", "late", "very", "parcel", "came", "never", "good"};
    struct buffer csv = {0};
    buffer_add_text(&csv, "review,title,chinese,email,code,name,city,y\n");
    for (uint64_t row = 0; row < 400; row++) {
        for (uint64_t i = 0; i < 9 && row > 0; i++)
            buffer_printf(&csv, "%s ", words[random_below(row, i, COUNT_OF(words))]);
        buffer_printf(&csv, ",%s %s,", words[row % 7], words[row / 7 % 7]);
        for (uint64_t i = 0; i < 12; i++)
            buffer_printf(&csv, "\xe4\xb8%c", 0x80 + random_below(row, i, 60));
        char a = (char)('a' + row % 20), b = (char)('a' + row / 20);
        buffer_printf(&csv, ",ann.%c%c@example.com,AB %d X%d,Ann%c Lee%c,New %s,%d\n", a, b,
                      (int)row, (int)row % 9, a, b, words[row % 5], (int)row % 2);
    }
    assert_ok(load(csv.data, "'target': 'y'"));
    static const char *const types[][2] = {
        {"review", "text"},  {"title", "text"},   {"chinese", "text"},     {"email", "ignored"},
        {"code", "ignored"}, {"name", "ignored"}, {"city", "categorical"},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        assert_string_equal(type_of(types[i][0]), types[i][1]);
    assert_int_equal(loaded->encoder->bag_count, 3);
    assert_int_equal(loaded->encoder->category_count, 2); /* the title is one too */
    assert_int_equal(loaded->rows.bags[0].count, 0);

    assert_ok(load(csv.data, "'target': 'y', 'text': 'email', 'categorical': 'title'"));
    assert_string_equal(type_of("email"), "text");
    assert_string_equal(type_of("title"), "categorical");
    assert_refused(load(csv.data, "'target': 'y', 'text': 'y'"), ADANET_ERR_USAGE, "is no input");
    buffer_free(&csv);
}

static bool knows_word(const char *word)
{
    tokens_of_text(&first, word);
    return tally_find_number(&loaded->encoder->bags->keys, first.keys[first.count - 1]) >= 0;
}

static void test_only_shared_terms_are_kept(void **state)
{
    (void)state;
    const char *csv = "note,who,y\nflu alpha,a,0\nflu beta,a,1\ncold gamma,b,0\ncold,c,1\n";
    assert_ok(load(csv, "'target': 'y', 'text': 'note', 'ignore': 'who'"));
    assert_true(knows_word("flu") && knows_word("cold") && !knows_word("alpha"));
    assert_ok(load(csv, "'target': 'y', 'text': 'note', 'group': 'who'"));
    assert_true(knows_word("cold") && !knows_word("flu"));
    assert_refused(load("note,y\nab,0\ncd,1\n", "'target': 'y', 'text': 'note'"), ADANET_ERR_DATA,
                   "nothing to learn from");
}

/* Each format spells these rows: {1500: 4, 7: 1}, {7: 1}, {1500: 4} and {9: 1, 7: 1}. */
static void expect_sparse_rows(void)
{
    static const uint32_t counts[] = {2, 1, 1, 1};
    const struct rows *rows = &loaded->rows;
    assert_int_equal(rows->number_count + rows->category_count, 0);
    assert_int_equal(loaded->encoder->bags->keys.count, 2);
    for (size_t row = 0; row < 4; row++) {
        assert_int_equal(rows->bags[row].count, counts[row]);
        assert_int_equal(rows->terms[rows->bags[row].first].index, row % 2 == 0);
        assert_near(rows->terms[rows->bags[row].first].value, 1 / sqrt(1.25), 0.005);
    }
}

static void test_sparse_libsvm(void **state)
{
    (void)state;
    const char *file = "0 1500:4 7:1\n1 7:1\n0 1500:4\n1 9:1 7:1\n";
    assert_ok(load(file, "'format': 'libsvm'"));
    assert_string_equal(type_of("features"), "sparse");
    expect_sparse_rows();

    /* The model settles how a new file is read, however narrow that is. */
    struct scan *scan = NULL;
    struct scan_batch batch;
    struct scan_request request = {.table = table_of("0 7:1\n1 2:1 3:1\n"),
                                   .encoder = loaded->encoder};
    assert_ok(scan_open(&request, &scan, &test_error));
    assert_ok(scan_next(scan, &batch, &test_error));
    assert_true(batch.rows.bags[0].count == 1 && batch.rows.bags[1].count == 0);
    scan_close(scan);

    assert_ok(load(file, "'format': 'libsvm', 'sparse': false"));
    assert_string_equal(type_of("1500"), "numeric");
    assert_ok(load(file, "'format': 'libsvm', 'categorical': '7'"));
    assert_string_equal(type_of("1500"), "numeric");
    assert_refused(load("0 2000:1 2000:2\n1 3:1\n", ""), ADANET_ERR_DATA, "given twice");
}

static void test_sparse_arff(void **state)
{
    (void)state;
    struct buffer file = {0};
    buffer_add_text(&file, "@relation r\n@attribute y numeric\n");
    for (int i = 1; i <= 1500; i++)
        buffer_printf(&file, "@attribute 'a: %d' %s\n", i, i % 2 ? "{0,1}" : "numeric");
    buffer_add_text(&file, "@data\n\n{1500 4, 7 1}\n{0 1, 7 1}\n{1500 4, 8 ?}\n{0 1, 9 1, 7 1}\n");
    assert_ok(load(file.data, "'target': 'y'"));
    expect_sparse_rows();
    buffer_free(&file);
}

static void test_sparse_tfrecord(void **state)
{
    (void)state;
    static const char *const lists[] = {"\x0f\x07", "\x07", "\x0f", "\x09\x07"};
    struct buffer file = {0};
    for (int row = 0; row < 4; row++) {
        int size = (int)strlen(lists[row]);
        const char *ids =
            quoted("\n%c\n\1x\x12%c\x1a%c\n%c%s", size + 9, size + 4, size + 2, size, lists[row]);
        const char *example =
            quoted("\n%c%s\n\n\n\1y\x12\5\x1a\3\n\1%c", size + 23, ids, 1 + row % 2);
        tfrecord_add(&file, example, strlen(example));
    }
    assert_ok(load_bytes(file.data, file.size, "'target': 'y'"));
    assert_string_equal(type_of("x"), "sparse");
    expect_sparse_rows();
    buffer_free(&file);
}

static void test_a_paragraph_is_one_cell(void **state)
{
    (void)state;
    assert_ok(load("text,label\n\"Well, yes.\nAnd no\",a\nfine,b\n", "'target': 'label'"));
    assert_int_equal(loaded->rows.count, 2);

    struct buffer csv = {0};
    buffer_add_text(&csv, "label,text\na,so so\nb,");
    while (csv.size < 1 << 20)
        buffer_add_text(&csv, "so ");
    assert_ok(load(csv.data, "'target': 'label', 'text': 'text'"));
    assert_int_equal(loaded->rows.count, 2);
    buffer_free(&csv);
}

int run_term_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tokens_in_any_script),
        cmocka_unit_test(test_a_long_text_is_read_to_its_end),
        cmocka_unit_test(test_pairs_read_as_strtod_does),
        cmocka_unit_test(test_what_is_text),
        cmocka_unit_test(test_only_shared_terms_are_kept),
        cmocka_unit_test(test_sparse_libsvm),
        cmocka_unit_test(test_sparse_arff),
        cmocka_unit_test(test_sparse_tfrecord),
        cmocka_unit_test(test_a_paragraph_is_one_cell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
