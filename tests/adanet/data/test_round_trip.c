/* Random tables are written in random dialects, and must be read back with no hint but the target,
 * and the encoding where no mark declares it. */
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "adanet/base/random.h"
#include "adanet/data/read/reader.h"
#include "tests/adanet/data/fixture.h"

enum { TRIALS = 400, MOST_COLUMNS = 7 };
enum kind { KIND_AMOUNT, KIND_WORD, KIND_DATE, KIND_COUNT };

static const char *const WORDS[] = {"plain",      "two words",  "a,b",         "semi;colon",
                                    "bar|tab\t.", "say \"hi\"", "line\nbreak", "caf\u00e9 \u20ac",
                                    "it's",       "None"};

struct dialect {
    const char *delimiter, *line_end, *encoding, *missing, *unit, *date_format, *title;
    bool header, mark, quote_all, decimal_comma, thousands, blank_rows, last_line_end, gzip, units,
        footer;
};

struct trial {
    uint64_t key;
    size_t rows, columns; /* the target follows those */
    struct dialect dialect;
};

#define PICK(key, position, ...) \
    ((const char *[]){           \
        __VA_ARGS__}[random_below(key, position, COUNT_OF(((const char *[]){__VA_ARGS__})))])

static struct trial make_trial(uint64_t seed)
{
    uint64_t key = random_bits(seed, 0);
    uint64_t flags = random_bits(key, 0);
    return (struct trial){
        .key = random_bits(seed, 1),
        /* A few are long enough to cross the reader's windows. */
        .rows = seed % 50 ? 40 + random_below(key, 1, 40) : 6000,
        .columns = 3 + random_below(key, 2, MOST_COLUMNS - 2),
        .dialect =
            {PICK(key, 3, ",", ", ", ";", "\t", "|", " ", "   "), PICK(key, 4, "\n", "\r\n", "\r"),
             PICK(key, 5, "UTF-8", "UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE",
                  "WINDOWS-1252", "ISO-8859-15", "GB18030"),
             PICK(key, 6, "", "NA", "?", "NaN", "#N/A"), PICK(key, 7, "", "", "%", " \u20ac"),
             PICK(key, 8, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y"),
             PICK(key, 9, "", "", "Report", "# made by a script that someone wrote some years ago"),
             flags & 1, flags & 2, flags & 4, flags & 8, flags & 16, flags & 32, flags & 64,
             flags & 128, flags & 256, flags & 512},
    };
}

static enum kind kind_of(const struct trial *trial, size_t column)
{
    return column == 0 ? KIND_AMOUNT : (enum kind)random_below(trial->key, column, KIND_COUNT);
}

/* Hundredths, a word's position, or a day; -1 where it is missing. The first rows are complete. */
static long cell_of(const struct trial *trial, size_t row, size_t column)
{
    uint64_t key = random_bits(trial->key, 100 + column);
    if (kind_of(trial, column) == KIND_WORD)
        return row < 2 * COUNT_OF(WORDS) ? (long)((row + key % 97) % COUNT_OF(WORDS))
                                         : (long)random_below(key, row, COUNT_OF(WORDS));
    if (row > 1 && random_below(~key, row, 10) == 0)
        return -1;
    return random_below(key, row, kind_of(trial, column) == KIND_DATE ? 20000 : 1000000);
}

static void write_field(const struct dialect *dialect, const char *text, bool first,
                        struct buffer *out)
{
    char delimiter = *dialect->delimiter;
    bool quote = dialect->quote_all || strchr(text, delimiter) || strpbrk(text, "\"\n") ||
                 (delimiter == ' ' && (!*text || strchr(text, '\t')));
    buffer_printf(out, "%s%s", first ? "" : dialect->delimiter, quote ? "\"" : "");
    for (; *text; text++) {
        if (*text == '\n' || *text == '"')
            buffer_add_text(out, *text == '"' ? "\"\"" : dialect->line_end);
        else
            buffer_add(out, text, 1);
    }
    buffer_add_text(out, quote ? "\"" : "");
}

static const char *spell(const struct trial *trial, size_t row, size_t column, char text[40])
{
    const struct dialect *dialect = &trial->dialect;
    const char *marks = dialect->decimal_comma ? ".," : ",.";
    long value = cell_of(trial, row, column);
    struct tm date;
    if (value < 0)
        return dialect->missing;
    if (kind_of(trial, column) == KIND_WORD)
        return WORDS[value];
    if (kind_of(trial, column) == KIND_DATE)
        strftime(text, 40, dialect->date_format,
                 gmtime_r(&(time_t){value * SECONDS_PER_DAY}, &date));
    else if (dialect->thousands && value >= 100000)
        snprintf(text, 40, "%ld%c%03ld%c%02ld%s", value / 100000, marks[0], value / 100 % 1000,
                 marks[1], value % 100, dialect->unit);
    else
        snprintf(text, 40, "%ld%c%02ld%s", value / 100, marks[1], value % 100, dialect->unit);
    return text;
}

static void write_text(const struct trial *trial, struct buffer *out)
{
    const struct dialect *dialect = &trial->dialect;
    char text[40];
    buffer_add_text(out, dialect->mark && *dialect->encoding == 'U' ? "\ufeff" : "");
    if (*dialect->title)
        buffer_printf(out, "%s%s", dialect->title, dialect->line_end);
    for (size_t column = 0; column <= trial->columns && dialect->header; column++) {
        snprintf(text, sizeof text, "column %zu", column);
        write_field(dialect, text, column == 0, out);
    }
    for (size_t column = 0; column <= trial->columns && dialect->header && dialect->units;
         column++) {
        snprintf(text, sizeof text, "[%c]", (int)('a' + column));
        buffer_add_text(out, column == 0 ? dialect->line_end : "");
        write_field(dialect,
                    column == 0 || column == trial->columns || kind_of(trial, column) != KIND_WORD
                        ? text
                        : "",
                    column == 0, out);
    }
    for (size_t row = 0; row < trial->rows; row++) {
        for (int i = 0; i < (row > 0 || dialect->header) + (dialect->blank_rows && row % 7 == 3);
             i++)
            buffer_add_text(out, dialect->line_end);
        for (size_t column = 0; column < trial->columns; column++)
            write_field(dialect, spell(trial, row, column, text), column == 0, out);
        write_field(dialect, row % 3 ? "no" : "yes", false, out);
    }
    if (dialect->footer)
        buffer_printf(out, "%s%sSource: survey", dialect->line_end, dialect->line_end);
    buffer_add_text(out, dialect->last_line_end ? dialect->line_end : "");
}

/* The caller frees the text. */
static struct span encoded(const char *encoding, struct buffer text)
{
    size_t room = 4 * text.size;
    char *bytes = NEW(char, room);
    char *end = bytes;
    iconv_t converter = iconv_open(encoding, "UTF-8");
    assert_int_equal(iconv(converter, &text.data, &text.size, &end, &room), 0);
    iconv_close(converter);
    return (struct span){bytes, (size_t)(end - bytes)};
}

static adanet_status load_trial(const struct trial *trial, struct buffer text)
{
    const struct dialect *dialect = &trial->dialect;
    struct span bytes = encoded(dialect->encoding, text);
    struct span file = dialect->gzip ? gzipped(bytes) : bytes;
    char options[120];
    snprintf(options, sizeof options, "'scale_numbers': false, 'target': '%s%zu', 'encoding': '%s'",
             dialect->header ? "column " : "", trial->columns,
             dialect->mark && *dialect->encoding == 'U' ? "auto" : dialect->encoding);
    adanet_status status = load_bytes(file.text, file.size, options);
    free((void *)bytes.text);
    return status;
}

static bool reads_back(const struct trial *trial, size_t row, size_t column)
{
    const char *name = loaded->encoder->inputs[column].name;
    long value = cell_of(trial, row, column);
    if (kind_of(trial, column) == KIND_WORD)
        return strcmp(level_at(&loaded->rows, row, name), WORDS[value]) == 0;
    double want =
        kind_of(trial, column) == KIND_DATE ? (double)value * SECONDS_PER_DAY : (double)value / 100;
    double got = number_at(&loaded->rows, row, name);
    return value < 0 ? isnan(got) : got == (float)want;
}

static void test_random_tables_read_back(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        const struct trial trial = make_trial(seed);
        struct buffer text = {0};
        write_text(&trial, &text);
        if (load_trial(&trial, text) != ADANET_OK || loaded->rows.count != trial.rows ||
            loaded->encoder->input_count != (int)trial.columns)
            fail_msg("seed %d: %s\n%.300s", (int)seed, loaded ? heard() : test_error.message,
                     text.data);
        for (size_t row = 0; row < trial.rows; row++) {
            assert_int_equal(loaded->rows.targets[row], row % 3 == 0);
            for (size_t column = 0; column < trial.columns; column++)
                if (!reads_back(&trial, row, column))
                    fail_msg("seed %d, row %zu, column %zu\n%.300s", (int)seed, row, column,
                             text.data);
        }
        buffer_free(&text);
    }
}

/* Up to five pieces of what is hardest to split or decode. */
static const char *hard_cell(uint64_t key, size_t index, char text[40])
{
    uint64_t own = random_bits(key, index);
    char *end = stpcpy(text, "");
    for (uint32_t i = random_below(own, 0, 6); i > 0; i--)
        end = stpcpy(end, PICK(own, i, "a", "1", " ", ",", ";", "\t", "\"", "'", "\\", "#", "\r",
                               "\n", "\r\n", "\u00e9", "\u7b49", "\U0001f600"));
    return text;
}

static void write_hard_cells(uint64_t key, size_t count, size_t width, const char *delimiter,
                             struct buffer *out)
{
    char text[40];
    for (size_t i = 0; i < count; i++) {
        const char *quote = strpbrk(hard_cell(key, i, text), ",;\t\"\r\n") || key & 1 ? "\"" : "";
        buffer_add_text(out, quote);
        for (const char *at = text; *at; at++)
            buffer_add(out, *at == '"' ? "\"\"" : at, 1 + (*at == '"'));
        buffer_printf(out, "%s%s", quote,
                      (i + 1) % width ? delimiter : PICK(key >> 1, 0, "\n", "\r\n", "\r"));
    }
}

/* With every guess ruled out, any cells at all come back byte for byte. */
static void test_random_cells_read_back(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        uint64_t key = random_bits(seed, 0);
        size_t width = 2 + random_below(seed, 1, 4);
        size_t count = width * (seed % 100 ? 30 : 20000);
        const char *delimiter = PICK(seed, 2, ",", ";", "\t");
        const struct data_options options = {
            .format = FORMAT_CSV,
            .encoding = PICK(seed, 3, "utf-8", "utf-16be", "utf-32le", "gb18030"),
            .delimiter = *delimiter,
            .quote = "\"",
            .header = ANSWER_NO,
            .backslash_escapes = ANSWER_NO};
        struct buffer text = {0};
        write_hard_cells(key, count, width, delimiter, &text);
        adanet_table table = *table_of("");
        table.bytes = encoded(options.encoding, text);
        const struct expectations expected = {&options, &(struct tally){0}, .no_header = true};
        struct reader reader;
        reader_init(&reader, &table, 0, &expected, NULL);
        reader.keeps_empty_rows = true;
        assert_ok(reader_open(&reader, &test_error));
        size_t seen = 0;
        do {
            assert_ok(reader_next(&reader, &test_error));
            for (size_t i = 0; i < reader.block.rows * width; i++)
                assert_string_equal(reader_verbatim(&reader, &reader.block.cells[i]),
                                    hard_cell(key, seen++, (char[40]){0}));
        } while (reader.block.rows > 0);
        assert_int_equal(seen, count);
        reader_close(&reader);
        free((void *)table.bytes.text);
        buffer_free(&text);
    }
}

int run_round_trip_tests(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_random_tables_read_back),
                                       cmocka_unit_test(test_random_cells_read_back)};
    return cmocka_run_group_tests_name("round trips", tests, NULL, NULL);
}
