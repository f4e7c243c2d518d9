#include "adanet/data/encode/encode.h"

#include "adanet/data/encode/frames.h"
#include "adanet/data/images/cells.h"
#include "adanet/data/scan.h"
#include "adanet/data/values/plain.h"

static void note_trouble(struct trouble *trouble, size_t row)
{
    if (trouble->count++ == 0)
        trouble->first_row = row;
}

static float encode_feature(const struct number_feature *feature, double value)
{
    if (isinf(value))
        return number_at_infinity(feature, value < 0);
    return encode_number(value, feature->center, feature->scale);
}

/* A column that held only 0 and 1 also takes true and false. */
static double read_truth(const struct number_feature *feature, const adanet_value *cell)
{
    bool is_flag = feature->knot_count == 2 && feature->knots[0] == encode_feature(feature, 0) &&
                   feature->knots[1] == encode_feature(feature, 1);
    int truth = is_flag && cell->text ? span_truth(span_trimmed(cell->text)) : -1;
    return truth < 0 ? NAN : (double)truth;
}

static uint32_t code_of(const struct category_feature *category, int found)
{
    if (found >= 0)
        return (uint32_t)found;
    return found == CODE_MISSING ? category->missing_code : category->unknown_code;
}

/* One input over a range of rows. */
struct job {
    const struct encoder *encoder;
    const struct input_column *input;
    struct cells cells;
    const struct conventions *conventions;
    size_t begin, end;
    const struct rows *out;
};

static void store_code(const struct job *job, size_t row, int found)
{
    int category = job->input->category;
    job->out->codes[row * (size_t)job->encoder->category_count + (size_t)category] =
        code_of(&job->encoder->categories[category], found);
}

static float *numbers_of(const struct job *job, size_t row)
{
    return job->out->numbers + row * (size_t)job->encoder->number_count + job->input->first_number;
}

/* Stores the values of the rows from `row` on. */
static void store_numbers(const struct job *job, size_t row, const double *values, size_t count)
{
    const struct number_feature feature = job->encoder->numbers[job->input->first_number];
    const struct lexicon *lexicon = &job->encoder->columns[job->input->column].lexicon;
    size_t stride = (size_t)job->encoder->number_count;
    float *out = numbers_of(job, row);
    for (size_t i = 0; i < count; i++)
        out[i * stride] = encode_feature(&feature, values[i]);
    for (size_t i = 0; i < count && job->input->category >= 0; i++)
        store_code(job, row + i,
                   isnan(values[i]) ? CODE_MISSING : lexicon_find_number(lexicon, values[i]));
}

static struct trouble encode_numeric(const struct job *job)
{
    struct trouble trouble = {0};
    for (size_t row = job->begin; row < job->end;) {
        struct plain_run run;
        plain_read(job->cells, row, job->end, job->conventions, &run);
        if (run.count == 0) {
            const adanet_value *cell = cell_at(job->cells, row);
            struct reading reading = cell_read(cell, job->conventions);
            bool stray = reading.kind == CELL_WORD || reading.kind == CELL_DATE;
            run.values[run.count++] =
                stray ? read_truth(&job->encoder->numbers[job->input->first_number], cell)
                      : reading.value;
            if (stray && isnan(run.values[0]))
                note_trouble(&trouble, row);
        }
        store_numbers(job, row, run.values, run.count);
        row += run.count;
    }
    return trouble;
}

static struct trouble encode_dates(const struct job *job)
{
    const struct number_feature *features = &job->encoder->numbers[job->input->first_number];
    struct trouble trouble = {0};
    for (size_t row = job->begin; row < job->end; row++) {
        /* A number that the caller passes is seconds since 1970, unless its column is declared to
         * hold numbers: those are dates as a file has them, such as 20180304. */
        char scratch[NUMBER_TEXT_SIZE];
        const adanet_value *cell = cell_at(job->cells, row);
        adanet_value spelled = {NULL, NAN};
        if (!cell->text && job->conventions->are_numbers) {
            spelled.text = cell_text(cell, scratch).text;
            cell = &spelled;
        }
        struct reading reading = cell_read(cell, job->conventions);
        if (!cell->text && !job->conventions->is_format_1)
            reading.value = missing_has_date(job->conventions, cell->number) ? NAN : cell->number;
        bool unreadable = reading.kind == CELL_WORD || (reading.kind == CELL_NUMBER && cell->text);
        if (unreadable)
            note_trouble(&trouble, row);
        for (int n = 0; n < job->input->number_count; n++)
            numbers_of(job, row)[n] = encode_feature(
                &features[n], date_part_of(unreadable ? NAN : reading.value, features[n].part));
    }
    return trouble;
}

static struct trouble encode_categories(const struct job *job)
{
    const struct lexicon *lexicon = &job->encoder->columns[job->input->column].lexicon;
    struct trouble trouble = {0};
    for (size_t row = job->begin; row < job->end; row++) {
        int found = lexicon_find(lexicon, cell_at(job->cells, row), job->conventions);
        if (found == CODE_UNSEEN)
            note_trouble(&trouble, row);
        store_code(job, row, found);
    }
    return trouble;
}

struct trouble encode_input(const struct encoder *encoder, const struct input_column *input,
                            struct cells cells, const struct conventions *conventions, size_t begin,
                            size_t end, const struct rows *out)
{
    const struct job job = {encoder, input, cells, conventions, begin, end, out};
    if (input_is_only_bag(input) || input->type == COLUMN_IMAGE) /* each has its own way in */
        return (struct trouble){0};
    if (input->type == COLUMN_NUMERIC)
        return encode_numeric(&job);
    return input->type == COLUMN_DATETIME ? encode_dates(&job) : encode_categories(&job);
}

bool encode_bags(const struct encoder *encoder, const struct input_column *input,
                 struct cells cells, struct rows *out, size_t first, size_t count,
                 struct trouble *trouble)
{
    for (size_t row = 0; input->bag >= 0 && row < count; row++) {
        struct bag *bag = &out->bags[(first + row) * (size_t)encoder->bag_count + input->bag];
        bool is_clean = true;
        if (!bag_encode(&encoder->bags[input->bag], cell_at(cells, row), out, bag, &is_clean))
            return false;
        if (!is_clean)
            note_trouble(trouble, row);
    }
    return true;
}

static bool is_known(const struct table_column *column, const adanet_value *cell)
{
    return lexicon_find(&column->lexicon, cell, &column->conventions) != CODE_UNSEEN;
}

struct trouble encode_find_unlisted(const struct encoder *encoder, const struct input_column *input,
                                    struct cells cells, size_t count)
{
    const struct table_column *column = &encoder->columns[input->column];
    for (size_t row = 0; row < count && input->type == COLUMN_CATEGORICAL; row++) {
        const adanet_value *cell = cell_at(cells, row);
        if (cell->text && !encoder_lists(encoder, column, cell->text) && is_known(column, cell))
            return (struct trouble){1, row};
    }
    return (struct trouble){0};
}

adanet_status encode_refuse(const struct table_column *column, const adanet_value *cell,
                            adanet_error *err)
{
    static const char *const faults[] = {
        [COLUMN_NUMERIC] = "is not a number",
        [COLUMN_CATEGORICAL] = "was not seen in training, or too seldom to be kept",
        [COLUMN_DATETIME] = "is not a date or time",
        [COLUMN_SPARSE] = "is not a list of index:value",
        [COLUMN_IMAGE] = "is no image",
        [COLUMN_IGNORED] = "cannot be read",
    };
    bool has_labels = column->role == ROLE_TARGET && column->lexicon.keys.count > 0;
    if (column->role == ROLE_INPUT && column->type == COLUMN_CATEGORICAL && cell->text &&
        is_known(column, cell))
        return fail(err, ADANET_ERR_DATA,
                    "column '%s': '%s' is not spelled and spaced as in training, so an export "
                    "might not know it; mend it, or leave out `strict`",
                    SHOWN(column), EXCERPT(cell->text));
    return fail(err, ADANET_ERR_DATA, "column '%s': '%s' %s; mend it, or leave out `strict`",
                SHOWN(column), CELL_EXCERPT(cell),
                faults[has_labels ? COLUMN_CATEGORICAL : column->type]);
}

static adanet_status encode_frame(const struct encoder *encoder, const adanet_value *values,
                                  struct row_frame *out, adanet_error *err)
{
    *out = NO_FRAME;
    for (int i = encoder->input_count; i < encoder->given_count; i++) {
        const struct table_column *column = &encoder->columns[encoder->inputs[i].column];
        TRY(frame_add_cell(column, &values[i], &column->conventions, false, out, err));
    }
    return ADANET_OK;
}

adanet_status encode_values(const struct encoder *encoder, const adanet_value *values, size_t count,
                            bool strict, struct rows *out, adanet_error *err)
{
    out->count = count;
    out->number_count = encoder->number_count;
    out->category_count = encoder->category_count;
    out->bag_count = encoder->bag_count;
    out->term_count = 0;
    for (int i = 0; i < encoder->input_count && count > 0; i++) {
        const struct table_column *column = &encoder->columns[encoder->inputs[i].column];
        struct cells cells = {values + i, (uint32_t)encoder->given_count, false};
        struct trouble trouble =
            encode_input(encoder, &encoder->inputs[i], cells, &column->conventions, 0, count, out);
        if (!encode_bags(encoder, &encoder->inputs[i], cells, out, 0, count, &trouble))
            return fail_memory(err);
        if (strict && trouble.count == 0)
            trouble = encode_find_unlisted(encoder, &encoder->inputs[i], cells, count);
        if (strict && trouble.count > 0) {
            adanet_status status = encode_refuse(column, cell_at(cells, trouble.first_row), err);
            error_prefix(err, "row %zu", trouble.first_row + 1);
            return status;
        }
    }
    const struct input_column *image = encoder_image_input(encoder);
    for (size_t row = 0; image && row < count; row++) {
        struct rows own = rows_slice(out, row, 1);
        const adanet_value *cell =
            values + row * (size_t)encoder->given_count + (image - encoder->inputs);
        TRY(image_encode_file(encoder, image, cell->text, &own, err));
    }
    for (size_t row = 0; out->frames && row < count; row++) {
        adanet_status status = encode_frame(encoder, values + row * (size_t)encoder->given_count,
                                            &out->frames[row], err);
        if (status != ADANET_OK) {
            error_prefix(err, "row %zu", row + 1);
            return status;
        }
    }
    return ADANET_OK;
}
