#include "adanet/data/survey/survey.h"

#include <stdlib.h>

#include "adanet/data/limits.h"
#include "adanet/data/survey/conventions.h"
#include "adanet/data/values/plain.h"
#include "adanet/data/weights/weights.h"

enum {
    SUMMARY_BUDGET = 1 << 19, /* distinct values counted exactly, over all columns */
    LEAST_ROOM = 1 << 10,
    MOST_ROOM = 1 << 17,
    MOST_UNITS = 64,
    MANY_TEXTS = 1 << 19,
    MANY_TEXT_BYTES = 1 << 25,
    COLUMNS_PER_JOB = 4, /* the cells of one cache line */
};

static void clear_findings(struct findings *found)
{
    tally_free(&found->texts);
    tally_free(&found->labels);
    tally_free(&found->units);
    arena_free(&found->levels.arena);
    for (int i = 0; i < found->part_count; i++)
        summary_free(&found->parts[i]);
    free(found->parts);
    *found = (struct findings){.last = NAN};
}

static bool prepare(const struct survey *survey, struct column *column)
{
    struct findings *found = &column->found;
    clear_findings(found);
    found->gave_up_on_texts = column->type_given && column_is_only_bag(column);
    if (column->type == COLUMN_CATEGORICAL)
        return true;
    int count = column->type == COLUMN_DATETIME ? PART_COUNT : 1;
    found->parts = NEW(struct summary, (size_t)count);
    if (!found->parts)
        return false;
    found->part_count = count;
    size_t room = MIN(MAX(SUMMARY_BUDGET / survey->column_count, LEAST_ROOM), MOST_ROOM);
    for (int i = 0; i < count; i++)
        found->parts[i].room = column->role == ROLE_TARGET ? MOST_ROOM : room;
    return true;
}

static void take_example(const struct reader *reader, size_t row, const adanet_value *cell,
                         struct example *example)
{
    cell_excerpt(cell, example->text);
    example->reader = reader;
    example->line = reader->block.lines[row];
}

static size_t cells_so_far(const struct findings *found, enum cell_kind kind)
{
    return found->evidence.kinds[kind] + found->in_file.kinds[kind];
}

static inline void note_cell(const struct reader *reader, size_t row, const adanet_value *cell,
                             struct reading reading, struct findings *found)
{
    size_t seen = cells_so_far(found, reading.kind);
    if (seen < EXAMPLE_COUNT && !kind_is_blank(reading.kind))
        take_example(reader, row, cell, &found->examples[reading.kind][seen]);
    evidence_add(&found->in_file, reading);
}

static void note_extremes(const struct survey *survey, struct findings *found, struct cells cells,
                          size_t row, double value)
{
    for (int end = 0; end < 2; end++) {
        struct extreme *extreme = &found->extremes[end];
        if (extreme->cell.reader && (end ? value <= extreme->value : value >= extreme->value))
            continue;
        extreme->value = value;
        take_example(survey->source.reader, row, cell_at(cells, row), &extreme->cell);
    }
}

static void note_unit(struct column *column, const adanet_value *cell, struct reading reading)
{
    struct number number;
    char name[UNIT_SIZE];
    bool is_open =
        reading.kind == CELL_WORD || (reading.unit == UNIT_MONEY && !*column->conventions.unit);
    if (!is_open || column->found.units.count == MOST_UNITS ||
        !number_read_measure(span_trimmed(cell->text), column->conventions.decimal, &number) ||
        number.unit_text.size == 0)
        return;
    struct tally_entry *entry =
        tally_add_text(&column->found.units, span_of(number_unit_name(&number, name)));
    column->failed |= !entry;
    if (entry) {
        entry->count++;
        entry->reading.unit = (uint8_t)number.unit;
    }
}

/* Finds or adds the cell's spelling. NULL if memory ran out or the column has been given up. */
static struct tally_entry *add_text(struct column *column, const adanet_value *cell)
{
    struct findings *found = &column->found;
    if (found->gave_up_on_texts)
        return NULL;
    char scratch[NUMBER_TEXT_SIZE];
    size_t known = found->texts.count;
    struct span text = cell_text(cell, scratch);
    if (cell->text && (text.text != cell->text || text.text[text.size]))
        found->padding = padding_widest(found->padding, padding_of(span_of(cell->text)));
    struct tally_entry *entry = tally_add_text(&found->texts, text);
    column->failed |= !entry;
    if (entry && found->texts.count > known) {
        entry->reading = cell_read(cell, &column->conventions);
        found->text_bytes += text.size;
        note_unit(column, cell, entry->reading);
    }
    return entry;
}

/* Free text or identifiers must not fill the memory only to be ignored. */
static void limit_texts(struct column *column)
{
    struct findings *found = &column->found;
    size_t present = cells_so_far(found, CELL_NUMBER) + cells_so_far(found, CELL_DATE) +
                     cells_so_far(found, CELL_WORD);
    bool needed = column->role == ROLE_GROUP || (column->role == ROLE_INPUT && column->type_given);
    bool many = found->texts.count > MANY_TEXTS || found->text_bytes > MANY_TEXT_BYTES;
    if (!needed && many && found->texts.count >= present - present / 20)
        found->gave_up_on_texts = true;
}

static void survey_texts(const struct survey *survey, struct column *column, struct cells cells)
{
    const struct reader *reader = survey->source.reader;
    for (size_t row = 0; row < reader->block.rows; row++) {
        const adanet_value *cell = cell_at(cells, row);
        struct tally_entry *entry = add_text(column, cell);
        note_cell(reader, row, cell, entry ? entry->reading : cell_read(cell, &column->conventions),
                  &column->found);
        if (entry)
            entry->count += survey->is_labelled[row];
    }
}

/* A numeric target may yet be classes, which keep the spelling they first had. */
static void note_label(struct column *column, const adanet_value *cell, double value)
{
    struct findings *found = &column->found;
    if (found->labels.count > MAX_CLASSES || tally_find_number(&found->labels, value) >= 0)
        return;
    const struct tally_entry *text = add_text(column, cell);
    struct tally_entry *label = text ? tally_add_number(&found->labels, value) : NULL;
    if (label)
        label->count = (uint32_t)(text - found->texts.entries);
    column->failed |= text && !label;
}

/* Takes in the values of the rows from `row` on, and may reorder them. */
static void add_values(const struct survey *survey, struct column *column, struct cells cells,
                       size_t row, double *values, size_t count)
{
    struct findings *found = &column->found;
    size_t steps = values[0] == found->last + 1;
    bool may_count =
        !found->parts->has_fractions && found->parts->count < 8 * found->steps + PLAIN_RUN;
    for (size_t i = 1; i < count && may_count; i++)
        steps += values[i] == values[i - 1] + 1;
    found->steps += steps;
    found->last = values[count - 1];
    for (size_t i = 0; i < count && column->role == ROLE_TARGET; i++) {
        note_label(column, cell_at(cells, row + i), values[i]);
        note_extremes(survey, found, cells, row + i, values[i]);
    }
    size_t kept = survey->rows == survey->labelled_rows ? count : 0;
    for (size_t i = kept; i < count; i++)
        if (survey->is_labelled[row + i])
            values[kept++] = values[i];
    column->failed |= !summary_add(found->parts, values, kept);
}

static void survey_cell(const struct survey *survey, struct column *column, struct cells cells,
                        size_t row)
{
    struct findings *found = &column->found;
    const adanet_value *cell = cell_at(cells, row);
    struct reading reading = cell_read(cell, &column->conventions);
    note_cell(survey->source.reader, row, cell, reading, found);
    if (reading.kind == CELL_WORD)
        add_text(column, cell);
    else
        note_unit(column, cell, reading);
    if (reading.kind != (column->type == COLUMN_DATETIME ? CELL_DATE : CELL_NUMBER))
        return;
    if (isinf(reading.value)) {
        if (!found->first_infinity.reader)
            take_example(survey->source.reader, row, cell, &found->first_infinity);
        found->infinities += survey->is_labelled[row];
        return;
    }
    add_values(survey, column, cells, row, &reading.value, 1);
    for (int part = 1; part < found->part_count && survey->is_labelled[row]; part++) {
        double value = date_part_of(reading.value, (enum date_part)part);
        column->failed |= !summary_add(&found->parts[part], &value, 1);
    }
}

static void survey_values(const struct survey *survey, struct column *column, struct cells cells)
{
    size_t rows = survey->source.reader->block.rows;
    struct plain_run run;
    for (size_t row = 0; row < rows; row += MAX(run.count, 1)) {
        run.count = 0;
        if (column->type == COLUMN_NUMERIC)
            plain_read(cells, row, rows, &column->conventions, &run);
        if (run.count == 0) {
            survey_cell(survey, column, cells, row);
            continue;
        }
        plain_add_evidence(&run, &column->found.in_file);
        add_values(survey, column, cells, row, run.values, run.count);
    }
}

/* Only as much as it takes to tell the rarer of two labels. */
static void weigh_texts(const struct survey *survey, struct findings *found, struct cells cells)
{
    struct cells weights = survey_cells(survey, survey->weight);
    for (size_t row = 0; row < survey->source.reader->block.rows; row++) {
        char scratch[NUMBER_TEXT_SIZE];
        int text = tally_find_text(&found->texts, cell_text(cell_at(cells, row), scratch));
        if (text >= 0)
            found->text_weights[text] +=
                cell_read(cell_at(weights, row), &survey->columns[survey->weight].conventions)
                    .value;
    }
}

/* One thread takes each column's rows in order, so the number of threads changes nothing. */
static void survey_columns(void *context, size_t index, int thread)
{
    (void)thread;
    const struct survey *survey = context;
    int first = (int)index * COLUMNS_PER_JOB;
    for (int c = first; c < MIN(first + COLUMNS_PER_JOB, survey->column_count); c++) {
        struct column *column = &survey->columns[c];
        if (column->type == COLUMN_IMAGE) /* images_survey() looks at those */
            continue;
        if (column->type == COLUMN_CATEGORICAL)
            survey_texts(survey, column, survey_cells(survey, c));
        else
            survey_values(survey, column, survey_cells(survey, c));
        if (column->role == ROLE_TARGET && survey->weight >= 0 &&
            column->found.texts.count <= WEIGHED_TEXTS)
            weigh_texts(survey, &column->found, survey_cells(survey, c));
        limit_texts(column);
    }
}

static void finish_column(void *context, size_t index, int thread)
{
    (void)thread;
    const struct survey *survey = context;
    struct column *column = &survey->columns[index];
    for (int part = 0; part < column->found.part_count; part++)
        column->failed |= !summary_finish(&column->found.parts[part]);
    if (column->type == COLUMN_CATEGORICAL && column->role != ROLE_NONE &&
        !column->found.gave_up_on_texts)
        column->failed |= !levels_find(column, survey->labelled_rows);
}

static bool has_target(const struct survey *survey, int target, size_t row)
{
    const struct column *column = &survey->columns[target];
    struct cells cells = survey_cells(survey, target);
    struct plain_run run;
    plain_read(cells, row, row + 1, &column->conventions, &run);
    if (run.count > 0)
        return true;
    struct reading reading = cell_read(cell_at(cells, row), &column->conventions);
    if (column->type == COLUMN_NUMERIC)
        return reading.kind == CELL_NUMBER && !isinf(reading.value);
    return column->is_logical ? !kind_is_blank(reading.kind) : reading.kind != CELL_MISSING;
}

bool survey_has_targets(const struct survey *survey, size_t row)
{
    for (int t = 0; t < survey->target_count; t++)
        if (has_target(survey, survey->targets[t], row))
            return true;
    return survey->target_count == 0;
}

static adanet_status run_jobs(struct survey *survey, size_t count, pool_job *job, adanet_error *err)
{
    pool_run(survey->pool, count, job, survey);
    for (int c = 0; c < survey->column_count; c++)
        if (survey->columns[c].failed)
            return fail_memory(err);
    return ADANET_OK;
}

static adanet_status survey_block(struct survey *survey, adanet_error *err)
{
    size_t rows = survey->source.reader->block.rows;
    if (!RESERVE(survey->is_labelled, survey->labelled_capacity, rows))
        return fail_memory(err);
    for (size_t row = 0; row < rows; row++) {
        survey->is_labelled[row] = survey_has_targets(survey, row);
        survey->labelled_rows += survey->is_labelled[row];
    }
    survey->rows += rows;
    size_t jobs = ((size_t)survey->column_count + COLUMNS_PER_JOB - 1) / COLUMNS_PER_JOB;
    return run_jobs(survey, jobs, survey_columns, err);
}

adanet_status survey_check_size(const struct survey *survey, size_t values_per_row,
                                adanet_error *err)
{
    size_t limit = survey->memory_limit;
    if (survey->rows > MAX_ROWS)
        return fail(err, ADANET_ERR_DATA, "%s has over %d rows, which is the limit; take a sample",
                    survey->source.name, MAX_ROWS);
    if (survey->labelled_rows * values_per_row * sizeof(float) <= limit)
        return ADANET_OK;
    return fail(err, ADANET_ERR_NOMEM,
                "%s does not fit in memory: %zu rows of %zu values already need more than the %zu "
                "MiB there is; take a sample, or leave columns out with `data.ignore`",
                survey->source.name, survey->labelled_rows, values_per_row, limit >> 20);
}

adanet_status survey_next(struct survey *survey, adanet_error *err)
{
    struct source *source = &survey->source;
    do {
        const struct reader *file = source->reader;
        TRY(source_next(source, err));
        if (source->reader != file)
            conventions_follow_file(survey);
        if (source->reader && survey->weight >= 0 && !survey_is_format_1(survey))
            survey->weightless_rows +=
                weights_drop_zeros(source->reader, source->positions[survey->weight],
                                   &survey->columns[survey->weight].conventions);
    } while (source->reader && source->reader->block.rows == 0);
    return ADANET_OK;
}

adanet_status survey_run(struct survey *survey, bool whole, adanet_error *err)
{
    survey->memory_limit = survey->target_count > 0 ? memory_limit() : SIZE_MAX;
    size_t used_columns = 0;
    survey->rows = survey->labelled_rows = survey->weightless_rows = 0;
    for (int c = 0; c < survey->column_count; c++) {
        used_columns +=
            survey->columns[c].role != ROLE_NONE && survey->columns[c].role != ROLE_PIXEL;
        if (!prepare(survey, &survey->columns[c]))
            return fail_memory(err);
    }
    const struct reader *file = NULL;
    do {
        TRY(survey_next(survey, err));
        if (file && file != survey->source.reader)
            conventions_end_file(survey, file);
        file = survey->source.reader;
        for (int copy = 0; survey->source.reader && copy <= survey->extra_copies; copy++)
            TRY(survey_block(survey, err));
        TRY(survey_check_size(survey, used_columns, err));
    } while (whole && survey->source.reader);
    source_rewind(&survey->source);
    if (file)
        conventions_end_file(survey, file);
    return run_jobs(survey, (size_t)survey->column_count, finish_column, err);
}

void survey_forget(struct survey *survey)
{
    for (int c = 0; c < survey->column_count; c++)
        clear_findings(&survey->columns[c].found);
}

void survey_free(struct survey *survey)
{
    survey_forget(survey);
    source_close(&survey->source);
    free(survey->is_labelled);
    arena_free(&survey->arena);
}
