/* LibSVM's sparse text: "label index:value ...". The label is column 0 and index i is column i,
 * unless the file is wide and mostly zeros: then all pairs are one sparse column.
 * Index 0, which some writers use, and the query of a ranking file follow the last column. */
#include <stdlib.h>
#include <string.h>

#include "adanet/data/limits.h"
#include "adanet/data/read/reader.h"

static const adanet_value ZERO = {NULL, 0};
static const char *const EXTRA_NAMES[] = {"feature_0", "qid"};
enum { INDEX_ZERO = 0, INDEX_QUERY = -1 }; /* minus an extra's position among those names */

/* Takes the next word of a line, which it ends with a NUL. NULL at the end. */
static char *take_word(char **at)
{
    return strtok_r(*at, " \t", at);
}

/* Copies the next line that has words into the block, less its comment, and takes the label off it
 * if it has one. NULL `pairs` are the end. */
static adanet_status take_row(struct reader *reader, const char **label, char **pairs,
                              adanet_error *err)
{
    for (*pairs = NULL;; reader->line++) {
        struct span line;
        TRY(reader_take_line(reader, &line, err));
        if (!line.text)
            return ADANET_OK;
        span_skip_spaces(&line);
        size_t size = MIN(strcspn(line.text, "#\r\n"), line.size);
        if (size == 0)
            continue;
        *pairs = ARENA_NEW(&reader->block.texts, char, size + 1);
        if (!*pairs)
            return fail_memory(err);
        memcpy(*pairs, line.text, size);
        *label = (*pairs)[strcspn(*pairs, ": \t")] == ':' ? "" : take_word(pairs);
        return ADANET_OK;
    }
}

static adanet_status split_pair(const struct reader *reader, const char *pair, long *index,
                                const char **value, adanet_error *err)
{
    bool is_query = strncmp(pair, "qid:", 4) == 0;
    size_t digits = is_query ? 3 : strspn(pair, "0123456789");
    if (digits == 0 || pair[digits] != ':' || pair[digits + 1] == '\0')
        return reader_fail(reader, err,
                           "'%s' is not index:value; if this is no LibSVM file, give "
                           "`data.format=csv`",
                           EXCERPT(pair));
    *index = is_query ? INDEX_QUERY : strtol(pair, NULL, 10);
    *value = pair + digits + 1;
    return ADANET_OK;
}

/* An option that names a feature needs it as a column. */
static bool suits_sparse(const struct reader *reader, double width, double rows, double values)
{
    const struct tally *named = reader->expected->names;
    for (size_t i = 0; i < named->count; i++)
        if (strtol(named->entries[i].text, NULL, 10) > 0)
            return false;
    return width >= MAX_COLUMNS ||
           ((width > MOST_DENSE_COLUMNS || rows * width > 1e8) && 10 * values < rows * width);
}

static adanet_status add_features(struct reader *reader, long greatest, bool is_sparse,
                                  adanet_error *err)
{
    if (!is_sparse && greatest >= MAX_COLUMNS)
        return fail(err, ADANET_ERR_DATA, "%s: index %ld is beyond the limit of %d columns",
                    reader->input.name, greatest, MAX_COLUMNS);
    TRY(reader_number_columns(reader, is_sparse ? 1 : (size_t)greatest + 1, err));
    for (size_t i = 1; i < reader->names.count; i++)
        reader->declared[i].type = DECLARED_NUMBER;
    return is_sparse ? reader_add_sparse_column(reader, SPARSE_COLUMN, err) : ADANET_OK;
}

static adanet_status learn(struct reader *reader, adanet_error *err)
{
    long greatest = 0;
    size_t rows = 0, values = 0;
    bool has_extra[COUNT_OF(EXTRA_NAMES)] = {false};
    for (;; reader->line++, rows++) {
        const char *text = NULL;
        char *rest = NULL;
        TRY(take_row(reader, &text, &rest, err));
        if (!rest)
            break;
        for (const char *pair; (pair = take_word(&rest)); values++) {
            long index = 0;
            TRY(split_pair(reader, pair, &index, &text, err));
            if (text[strspn(text, "0123456789.-")] != '\0')
                TRY(reader_check_number(reader, text, err));
            greatest = MAX(greatest, index);
            if (index <= INDEX_ZERO)
                has_extra[-index] = true;
        }
        arena_free(&reader->block.texts);
    }
    bool suits = suits_sparse(reader, (double)greatest, (double)rows, (double)values);
    TRY(add_features(reader, greatest, reader_takes_sparse(reader, SPARSE_COLUMN, suits), err));
    for (size_t i = 0; i < COUNT_OF(EXTRA_NAMES); i++)
        if (has_extra[i])
            TRY(reader_add_column(reader, span_of(EXTRA_NAMES[i]), err));
    return ADANET_OK;
}

static adanet_status fill_row(struct reader *reader, char *rest, adanet_value *row,
                              adanet_error *err)
{
    char *vector = NULL;
    if (reader_declared(reader, 1) == DECLARED_SPARSE &&
        !(row[1].text = vector = ARENA_NEW(&reader->block.texts, char, strlen(rest) + 2)))
        return fail_memory(err);
    long index = 0, previous = 0;
    for (const char *pair; (pair = take_word(&rest)); previous = index) {
        const char *value = NULL;
        TRY(split_pair(reader, pair, &index, &value, err));
        if (vector && index > 0 && index == previous)
            return reader_fail(reader, err, "index %ld is given twice; remove one", index);
        if (vector && index > 0) {
            vector = stpcpy(stpcpy(vector, pair), " ");
            continue;
        }
        long column =
            index > 0 ? index : tally_find_text(&reader->names, span_of(EXTRA_NAMES[-index]));
        if (column < 0 || column >= (long)reader->names.count)
            return reader_fail(reader, err, "the file changed while it was being read");
        if (row[column].text)
            return reader_fail(reader, err, "index %ld is given twice; remove one", index);
        row[column].text = value;
    }
    return ADANET_OK;
}

static adanet_status read_rows(struct reader *reader, adanet_error *err)
{
    for (; !reader_block_is_full(reader); reader->line++) {
        const char *label = NULL;
        char *rest = NULL;
        TRY(take_row(reader, &label, &rest, err));
        if (!rest)
            break;
        if (strchr(label, ','))
            return reader_fail(reader, err,
                               "a list of labels is not read; save the table as CSV with a column "
                               "of 0 and 1 for each, and give `data.task=multilabel`");
        adanet_value *row = reader_add_row(reader, ZERO);
        if (!row)
            return fail_memory(err);
        row[0].text = label;
        TRY(fill_row(reader, rest, row, err));
    }
    return ADANET_OK;
}

const struct format libsvm_format = {"libsvm", "line", &ZERO, learn, read_rows};
