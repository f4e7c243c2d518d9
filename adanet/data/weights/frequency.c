#include "adanet/data/weights/frequency.h"

#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "adanet/data/copies/owners.h"

enum {
    FEWEST_ROWS = 4,
    MOST_ROWS = 3000,
    MOST_GRID_CELLS = 600,
    MOST_MEANS = 64,     /* more are likelier a panel of single observations, which look the same */
    FEWEST_TALLIED = 48, /* in fewer rows, round rates are whole multiples by chance */
    MOST_CASES = 100000,
    FEW_VALUES = 16,
    WRITTEN_ROWS = 20000,
};

#define COUNT_TOLERANCE 1e-3 /* shares are written to a few digits */

/* Hashes of each row: of its inputs (its cell), of its targets, and of both. */
struct census {
    size_t count;
    uint64_t cells[MOST_ROWS], outcomes[MOST_ROWS], rows[MOST_ROWS];
    double weights[MOST_ROWS];
};

struct variety {
    size_t values;
    bool is_even; /* each comes equally often */
};

static int by_hash(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static struct variety variety_of(uint64_t *hashes, size_t count)
{
    qsort(hashes, count, sizeof *hashes, by_hash);
    size_t values = 0, longest = 0;
    for (size_t i = 0, run = 0; i < count; i++) {
        run = i > 0 && hashes[i] == hashes[i - 1] ? run + 1 : 1;
        values += run == 1;
        longest = MAX(longest, run);
    }
    return (struct variety){values, values * longest == count};
}

static void hash_block(const struct survey *survey, struct census *census)
{
    const struct source *source = &survey->source;
    for (size_t row = 0; row < source->reader->block.rows && census->count < MOST_ROWS; row++) {
        if (!survey_has_targets(survey, row))
            continue;
        size_t at = census->count++;
        for (int c = 0; c < survey->column_count; c++) {
            enum column_role role = survey->columns[c].role;
            char scratch[NUMBER_TEXT_SIZE];
            const adanet_value *cell = cell_at(survey_cells(survey, c), row);
            struct span text = cell_text(cell, scratch);
            uint64_t *hash = role == ROLE_INPUT ? &census->cells[at] : &census->outcomes[at];
            if (role == ROLE_INPUT || role == ROLE_TARGET)
                *hash = hash_bytes(*hash, text.text, text.size);
            if (c == survey->weight)
                census->weights[at] = cell_read(cell, &survey->columns[c].conventions).value;
        }
        census->rows[at] = random_bits(census->cells[at], census->outcomes[at]);
    }
}

/* How many cells the inputs' values make, or infinity if some column is a measurement. */
static double count_possible_cells(const struct survey *survey, size_t cells)
{
    double possible = 1;
    for (int c = 0; c < survey->column_count; c++) {
        const struct column *column = &survey->columns[c];
        const struct findings *found = &column->found;
        if (column->role != ROLE_INPUT)
            continue;
        size_t values = found->parts ? found->parts->share_count : found->texts.count;
        bool measures = found->parts && values > FEW_VALUES && 2 * values > cells;
        possible *= measures ? INFINITY : (double)MAX(values, 1);
    }
    return possible;
}

/* Whether every weight is a whole multiple of the least, and many rows have just that. */
static bool counts_single_cases(const struct census *census)
{
    double least = INFINITY, cases = 0;
    size_t singles = 0;
    for (size_t i = 0; i < census->count; i++)
        least = fmin(least, census->weights[i]);
    for (size_t i = 0; i < census->count; i++) {
        double count = census->weights[i] / least;
        if (!(fabs(count - round(count)) <= COUNT_TOLERANCE * count))
            return false;
        singles += round(count) == 1;
        cases += round(count);
    }
    return 20 * singles >= census->count && cases <= MOST_CASES;
}

/* A sample that covered its cells so well would hold some rows more often than others. */
static enum tabulation tabulation_of(const struct survey *survey, struct census *census)
{
    struct variety cells = variety_of(census->cells, census->count);
    struct variety rows = variety_of(census->rows, census->count);
    bool fills_grid = cells.values <= MOST_GRID_CELLS &&
                      count_possible_cells(survey, cells.values) < 2 * (double)cells.values;
    /* Outcomes that all differ, such as means, could not have made a row come twice. */
    if (2 * variety_of(census->outcomes, census->count).values > rows.values ||
        rows.values == cells.values)
        return cells.is_even && fills_grid && rows.values <= MOST_MEANS ? TABULATED_RATES
                                                                        : NOT_TABULATED;
    if (!rows.is_even)
        return NOT_TABULATED;
    /* Where some outcomes came once, others did not come at all. */
    if (rows.values == census->count && rows.values >= FEWEST_TALLIED && !cells.is_even &&
        count_possible_cells(survey, cells.values) < INFINITY && counts_single_cases(census))
        return TABULATED_CASES;
    return fills_grid || 2 * rows.values >= 3 * cells.values ? TABULATED_RATES : NOT_TABULATED;
}

adanet_status frequency_recognize(struct survey *survey, enum tabulation *out, adanet_error *err)
{
    *out = NOT_TABULATED;
    if (survey->weight < 0 || survey->options.group || survey->options.time ||
        options_give_frames(&survey->options) || survey->labelled_rows > MOST_ROWS ||
        survey->labelled_rows < FEWEST_ROWS)
        return ADANET_OK;
    struct census *census = NEW(struct census, 1);
    adanet_status status = census ? ADANET_OK : fail_memory(err);
    while (status == ADANET_OK && (status = survey_next(survey, err)) == ADANET_OK &&
           survey->source.reader)
        hash_block(survey, census);
    if (status == ADANET_OK)
        *out = tabulation_of(survey, census);
    free(census);
    return status;
}

/* A heavier row gets more copies, so that all weigh much the same and batches are steady. */
static size_t copies_of(const struct rows *rows, size_t row, float case_weight)
{
    if (case_weight > 0)
        return (size_t)roundf(rows->weights[row] / case_weight);
    double share = rows->weights[row] / (double)rows->count;
    return FREQUENCY_COPIES * (size_t)ceil(share * WRITTEN_ROWS / FREQUENCY_COPIES);
}

static adanet_status write_out(struct dataset *dataset, enum tabulation tabulation,
                               adanet_error *err)
{
    struct rows *stated = &dataset->rows;
    SCOPED(rows_free) struct rows written = encoder_empty_rows(dataset->encoder, true);
    float case_weight = tabulation == TABULATED_CASES ? INFINITY : 0;
    for (size_t row = 0; row < stated->count; row++)
        case_weight = fminf(case_weight, stated->weights[row]);
    size_t total = 0;
    for (size_t row = 0; row < stated->count; row++)
        total += copies_of(stated, row, case_weight);
    if (!rows_reserve(&written, total, true))
        return fail_memory(err);
    for (uint32_t row = 0; row < stated->count; row++) {
        size_t copies = copies_of(stated, row, case_weight);
        struct rows one = rows_from(stated, row);
        one.count = 1;
        one.weights = &(float){
            (float)(stated->weights[row] / (double)stated->count * (double)total / (double)copies)};
        for (size_t i = 0; i < copies; i++)
            if (!rows_append(&written, &one))
                return fail_memory(err);
    }
    struct rows replaced = *stated;
    *stated = written;
    written = replaced;
    dataset->training_count = total;
    dataset->is_frequency_table = tabulation == TABULATED_RATES;
    return ADANET_OK;
}

adanet_status frequency_write_out(const struct survey *survey, enum tabulation tabulation,
                                  struct dataset *dataset, adanet_error *err)
{
    TRY(write_out(dataset, tabulation, err));
    if (tabulation == TABULATED_RATES) {
        observer_tell(survey->observer, ADANET_NOTE,
                      "%s is a frequency table: its rates are taken as exact, so its score holds "
                      "only if each cell stands for many cases",
                      survey->source.name);
        return ADANET_OK;
    }
    observer_tell(survey->observer, ADANET_NOTE,
                  "%s is a frequency table of %zu cases, each of which counts as a row",
                  survey->source.name, dataset->training_count);
    return pool_owned_levels(dataset, NULL, err);
}
