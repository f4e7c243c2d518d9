#include "adanet/data/scan.h"

#include <stdio.h>
#include <stdlib.h>

#include "adanet/data/checks/drift.h"
#include "adanet/data/encode/match.h"
#include "adanet/data/limits.h"
#include "adanet/data/values/plain.h"
#include "adanet/data/weights/weights.h"

/* The first of a kind of troubled cell, for the closing warning. */
enum { FIRST_SIZE = PLACE_SIZE + 3 * EXCERPT_SIZE };

struct scan {
    struct arena arena;
    struct scan_request request;
    struct data_options options;
    struct missing_values missing; /* the model's and the options' */
    struct tally expected_names;
    struct expectations expected;
    int weight; /* the encoder's column, or -1 */

    /* The current file. */
    int file;
    bool is_open;
    struct reader reader;
    struct binding binding;
    struct evidence *evidence; /* per column of the encoder, from the rows so far */
    struct evidence *before;   /* the same, without the current block */
    int *kept_positions;

    struct rows rows;
    size_t row_capacity;
    const char **kept;
    size_t kept_capacity;

    struct scan_counts counts;
    double *weights; /* of the rows so far */
    size_t weight_capacity;
    struct tally unseen_labels;
    struct drift *drifts; /* per input */
    size_t empty_rows;
    char first_unseen[FIRST_SIZE], first_unreadable[FIRST_SIZE], first_unseen_label[FIRST_SIZE];
    bool has_warned;
};

static bool has_weights(const struct scan *scan)
{
    return scan->weight >= 0 && scan->binding.positions[scan->weight] >= 0;
}

static adanet_status open_file(struct scan *scan, adanet_error *err)
{
    const struct scan_request *request = &scan->request;
    const struct encoder *encoder = request->encoder;
    const struct conventions *given = &scan->options.conventions;
    reader_init(&scan->reader, request->table, scan->file, &scan->expected, request->observer);
    scan->is_open = true;
    TRY(reader_open(&scan->reader, err));
    TRY(match_columns(&scan->binding, request->with_targets, err));
    if (scan->weight >= 0 && !has_weights(scan))
        observer_tell(request->observer, ADANET_WARNING,
                      "%s has no column '%s', which weighed the training rows, so its rows are "
                      "scored as if each weighed 1; add the column if they differ",
                      scan->reader.input.name, encoder->columns[scan->weight].name);
    for (int i = 0; i < request->keep.count; i++)
        TRY(match_name(&scan->binding, request->keep.items[i], &scan->kept_positions[i], err));
    /* Beside a target column, a row of nothing at all is a spreadsheet's padding. */
    scan->reader.keeps_empty_rows = scan->binding.positions[encoder->targets->column] < 0;
    for (int c = 0; c < encoder->column_count; c++) {
        struct conventions *conventions = &scan->binding.conventions[c];
        *conventions = encoder->columns[c].conventions;
        conventions->missing = scan->missing;
        reader_declare(&scan->reader, scan->binding.positions[c], conventions);
        conventions->decimal_given = given->decimal_given;
        conventions->order_given = given->order_given;
        if (given->decimal_given)
            conventions->decimal = given->decimal;
        if (given->order_given)
            conventions->order = given->order;
        if (!given->order_given && encoder->columns[c].order_is_assumed &&
            scan->reader.tokenizer.syntax.delimiter == ';')
            conventions->order = ORDER_DMY;
        scan->evidence[c] = (struct evidence){0};
    }
    return ADANET_OK;
}

static adanet_status prepare(struct scan *scan, adanet_error *err)
{
    const struct encoder *encoder = scan->request.encoder;
    struct arena *arena = &scan->arena;
    size_t count = (size_t)encoder->column_count;
    TRY(data_options_read(scan->request.options, arena, &scan->options, err));
    scan->missing =
        missing_values_join(encoder->missing.texts, scan->options.conventions.missing.texts, arena);
    scan->binding = (struct binding){encoder, &scan->reader, ARENA_NEW(arena, int, count),
                                     ARENA_NEW(arena, struct conventions, count)};
    scan->evidence = ARENA_NEW(arena, struct evidence, count);
    scan->before = ARENA_NEW(arena, struct evidence, count);
    scan->drifts = ARENA_NEW(arena, struct drift, (size_t)encoder->input_count);
    scan->kept_positions = ARENA_NEW(arena, int, (size_t)scan->request.keep.count);
    if (arena->failed)
        return fail_memory(err);
    for (size_t c = 0; c < count && encoder->has_header; c++)
        if (!tally_add_text(&scan->expected_names, span_of(encoder->columns[c].name)))
            return fail_memory(err);
    scan->expected =
        (struct expectations){&scan->options, &scan->expected_names, !encoder->has_header};
    scan->weight = scan->request.with_targets ? encoder_find_role(encoder, ROLE_WEIGHT) : -1;
    scan->rows =
        (struct rows){.number_count = encoder->number_count,
                      .category_count = encoder->category_count,
                      .target_count = scan->request.with_targets ? encoder->target_count : 0};
    return open_file(scan, err);
}

adanet_status scan_open(const struct scan_request *request, struct scan **out, adanet_error *err)
{
    struct scan *scan = NEW(struct scan, 1);
    *out = NULL;
    if (!scan)
        return fail_memory(err);
    scan->request = *request;
    adanet_status status = prepare(scan, err);
    if (status == ADANET_OK)
        *out = scan;
    else
        scan_close(scan);
    return status;
}

static void close_file(struct scan *scan)
{
    if (scan->is_open)
        reader_close(&scan->reader);
    scan->is_open = false;
}

static bool has_conventions(const struct scan *scan, int column)
{
    const struct table_column *own = &scan->request.encoder->columns[column];
    return own->role <= ROLE_WEIGHT && own->type != COLUMN_CATEGORICAL &&
           scan->binding.positions[column] >= 0;
}

static void gather_evidence(struct scan *scan, int column)
{
    struct evidence *evidence = &scan->evidence[column];
    struct cells cells = binding_cells(&scan->binding, column);
    bool is_numeric = scan->request.encoder->columns[column].type == COLUMN_NUMERIC;
    scan->before[column] = *evidence;
    if (is_numeric && evidence->forms[FORM_POINT] != evidence->forms[FORM_COMMA])
        return;
    const struct conventions *conventions = &scan->binding.conventions[column];
    struct plain_run run;
    for (size_t row = 0; row < scan->reader.block.rows; row += MAX(run.count, 1)) {
        plain_read(cells, row, scan->reader.block.rows, conventions, &run);
        plain_witness(&run, evidence);
        if (run.count == 0)
            evidence_add(evidence, cell_read(cell_at(cells, row), conventions));
    }
}

static struct evidence evidence_of_file(const struct scan *scan)
{
    struct evidence file = {0};
    for (int c = 0; c < scan->request.encoder->column_count; c++)
        evidence_merge(&file, &scan->evidence[c]);
    return file;
}

/* Each block may settle what those before it left to the model's conventions. If it settles it the
 * other way, rows already handed over were misread. */
static adanet_status settle_conventions(struct scan *scan, adanet_error *err)
{
    const struct encoder *encoder = scan->request.encoder;
    for (int c = 0; c < encoder->column_count; c++)
        if (has_conventions(scan, c))
            gather_evidence(scan, c);
    struct evidence file = evidence_of_file(scan);
    for (int c = 0; c < encoder->column_count; c++) {
        struct conventions *conventions = &scan->binding.conventions[c];
        const struct conventions old = *conventions;
        const struct evidence *before = &scan->before[c];
        conventions_settle(conventions, &scan->evidence[c], &file);
        if (!has_conventions(scan, c))
            continue;
        char place[PLACE_SIZE];
        bool decimal = conventions->decimal != old.decimal && evidence_lone_marks(before) > 0;
        if (decimal || (conventions->order != old.order && before->ordered_dates > 0))
            return fail(err, ADANET_ERR_DATA,
                        "%s: the rows from here on show that column '%s' is not spelled as in "
                        "training, which those above left open; give --%s %s",
                        reader_place(&scan->reader, 0, place), encoder->columns[c].name,
                        decimal ? "decimal" : "date-order",
                        decimal ? (conventions->decimal == ',' ? "comma" : "point")
                                : date_order_names[conventions->order]);
    }
    return ADANET_OK;
}

/* Of the file just read: what neither it nor training settled, and what differs between them. */
static void warn_of_spellings(const struct scan *scan)
{
    const struct scan_request *request = &scan->request;
    struct evidence file = evidence_of_file(scan);
    for (int c = 0; c < request->encoder->column_count; c++) {
        const struct table_column *column = &request->encoder->columns[c];
        const struct conventions *conventions = &scan->binding.conventions[c];
        const struct evidence *own = &scan->evidence[c];
        char name[EXCERPT_SIZE];
        span_excerpt(span_of(column->name), name);
        if (column->order_is_assumed && evidence_leaves_order_open(own, &file, conventions))
            conventions_warn_of_order(conventions, name, request->observer);
        if (column->type == COLUMN_NUMERIC && own->kinds[CELL_NUMBER] > 0 &&
            column->has_percentages != (own->percentages > 0))
            observer_tell(
                request->observer, ADANET_WARNING,
                "%s: column '%s' has %s percent signs, unlike in training; 24%% is read as "
                "24, so if 0.24 means the same, write it as in training",
                scan->reader.input.name, name, column->has_percentages ? "no" : "some");
    }
}

/* Counts troubled cells and remembers the first or, when strict, refuses it. */
static adanet_status count_trouble(struct scan *scan, int column, struct trouble trouble,
                                   size_t *count, char first[FIRST_SIZE], adanet_error *err)
{
    const struct table_column *own = &scan->request.encoder->columns[column];
    bool is_first = *count == 0 && trouble.count > 0;
    *count += trouble.count;
    if (!is_first)
        return ADANET_OK;
    const adanet_value *cell = cell_at(binding_cells(&scan->binding, column), trouble.first_row);
    char place[PLACE_SIZE];
    char text[EXCERPT_SIZE];
    char name[EXCERPT_SIZE];
    reader_place(&scan->reader, trouble.first_row, place);
    (void)snprintf(first, FIRST_SIZE, "'%s' in column '%s' (%s)", cell_excerpt(cell, text),
                   span_excerpt(span_of(own->name), name), place);
    if (!scan->request.strict)
        return ADANET_OK;
    adanet_status status = encode_refuse(own, cell, err);
    error_prefix(err, "%s", place);
    return status;
}

/* Unseen labels are told apart, as each is a class for the metrics that average over classes. */
static adanet_status encode_unseen_label(struct scan *scan, int column, size_t row, float *out,
                                         adanet_error *err)
{
    char scratch[NUMBER_TEXT_SIZE];
    struct folded folded;
    struct span text = cell_text(cell_at(binding_cells(&scan->binding, column), row), scratch);
    struct tally *labels = &scan->unseen_labels;
    size_t position = MAX_CLASSES;
    if (labels->count < MAX_CLASSES) {
        const struct tally_entry *entry = tally_add_text(labels, lexicon_fold(text, &folded));
        if (!entry)
            return fail_memory(err);
        position = (size_t)(entry - labels->entries);
    }
    *out = -1 - (float)position;
    return count_trouble(scan, column, (struct trouble){1, row}, &scan->counts.unseen_labels,
                         scan->first_unseen_label, err);
}

static adanet_status read_targets(struct scan *scan, size_t row, float *out, bool *has_any,
                                  adanet_error *err)
{
    const struct encoder *encoder = scan->request.encoder;
    for (int t = 0; t < encoder->target_count; t++) {
        int column = encoder->targets[t].column;
        enum label_state state = encode_target(&scan->binding, &encoder->targets[t], row, &out[t]);
        if (state == LABEL_UNREADABLE)
            TRY(count_trouble(scan, column, (struct trouble){1, row},
                              &scan->counts.unreadable_cells, scan->first_unreadable, err));
        if (state == LABEL_UNSEEN)
            TRY(encode_unseen_label(scan, column, row, &out[t], err));
        *has_any |= !isnan(out[t]);
    }
    return ADANET_OK;
}

static adanet_status read_weight(struct scan *scan, size_t row, size_t place, adanet_error *err)
{
    if (!RESERVE(scan->weights, scan->weight_capacity, place + 1))
        return fail_memory(err);
    scan->weights[place] = 1;
    return has_weights(scan)
               ? weights_read(&scan->binding, scan->weight, row, &scan->weights[place], err)
               : ADANET_OK;
}

static adanet_status keep_labelled(struct scan *scan, adanet_error *err)
{
    struct block *block = &scan->reader.block;
    size_t kept = 0;
    for (size_t row = 0; row < block->rows; row++) {
        struct rows out = rows_from(&scan->rows, kept);
        bool has_any = false;
        TRY(read_targets(scan, row, out.targets, &has_any, err));
        scan->counts.blank_targets += !has_any;
        if (!has_any)
            continue;
        if (scan->weight >= 0)
            TRY(read_weight(scan, row, scan->counts.rows + kept, err));
        reader_move_row(&scan->reader, row, kept++);
    }
    block->rows = kept;
    return ADANET_OK;
}

static adanet_status encode_inputs(struct scan *scan, adanet_error *err)
{
    const struct binding *binding = &scan->binding;
    for (int i = 0; i < binding->encoder->input_count; i++) {
        const struct input_column *input = &binding->encoder->inputs[i];
        struct cells cells = binding_cells(binding, input->column);
        struct trouble trouble =
            encode_input(binding->encoder, input, cells, &binding->conventions[input->column], 0,
                         scan->rows.count, &scan->rows);
        drift_add(&scan->drifts[i], binding, input, &scan->rows, trouble.count);
        if (scan->request.strict && trouble.count == 0)
            trouble = encode_find_unlisted(binding->encoder, input, cells, scan->rows.count);
        bool unseen = input->type == COLUMN_CATEGORICAL;
        TRY(count_trouble(scan, input->column, trouble,
                          unseen ? &scan->counts.unseen_categories : &scan->counts.unreadable_cells,
                          unseen ? scan->first_unseen : scan->first_unreadable, err));
    }
    return drift_check(scan->drifts, binding, err);
}

static bool gather_kept(struct scan *scan)
{
    size_t width = (size_t)scan->request.keep.count;
    struct arena *texts = &scan->reader.block.texts;
    if (!RESERVE(scan->kept, scan->kept_capacity, scan->rows.count * width))
        return false;
    for (size_t i = 0; i < width; i++) {
        struct cells cells = reader_column(&scan->reader, scan->kept_positions[i]);
        for (size_t row = 0; row < scan->rows.count; row++) {
            const adanet_value *cell = cell_at(cells, row);
            char scratch[NUMBER_TEXT_SIZE];
            scan->kept[row * width + i] = cell->text
                                              ? reader_verbatim(&scan->reader, cell)
                                              : arena_text(texts, cell_text(cell, scratch).text);
        }
    }
    return !texts->failed;
}

static adanet_status encode_block(struct scan *scan, adanet_error *err)
{
    const struct block *block = &scan->reader.block;
    if (block->rows > scan->row_capacity) {
        if (!rows_reserve(&scan->rows, block->rows, false))
            return fail_memory(err);
        scan->row_capacity = block->rows;
    }
    if (has_weights(scan) && !scan->request.weights_as_given)
        weights_drop_zeros(&scan->reader, scan->binding.positions[scan->weight],
                           &scan->binding.conventions[scan->weight]);
    if (block->rows == 0)
        return ADANET_OK;
    TRY(settle_conventions(scan, err));
    if (scan->request.with_targets)
        TRY(keep_labelled(scan, err));
    scan->rows.count = block->rows;
    scan->counts.rows += block->rows;
    TRY(encode_inputs(scan, err));
    return gather_kept(scan) ? ADANET_OK : fail_memory(err);
}

static void warn(const struct scan *scan, size_t count, const char *what, const char *first)
{
    if (count > 0)
        observer_tell(scan->request.observer, ADANET_WARNING, "%zu %s%s%s", count, what,
                      *first ? ", such as " : "", first);
}

static void warn_of_counts(struct scan *scan)
{
    const struct scan_counts *counts = &scan->counts;
    if (scan->has_warned)
        return;
    scan->has_warned = true;
    warn(scan, counts->unseen_categories,
         counts->unseen_categories == 1 ? "cell holds a category rare or unseen in training"
                                        : "cells hold categories rare or unseen in training",
         scan->first_unseen);
    warn(scan, counts->unreadable_cells,
         counts->unreadable_cells == 1 ? "unreadable cell is taken as missing"
                                       : "unreadable cells are taken as missing",
         scan->first_unreadable);
    drift_warn(scan->drifts, scan->request.encoder, scan->request.observer);
    warn(scan, counts->unseen_labels,
         "of the labels are unseen in training, and count as wrong decisions",
         scan->first_unseen_label);
    warn(scan, counts->blank_targets, "of the rows are left out for having no target", "");
    if (!scan->request.with_targets)
        warn(scan, scan->empty_rows, "of the rows are wholly empty, and get no prediction", "");
}

adanet_status scan_next(struct scan *scan, struct scan_batch *batch, adanet_error *err)
{
    *batch = (struct scan_batch){0};
    scan->rows.count = 0;
    while (scan->rows.count == 0 && scan->file < scan->request.table->names.count) {
        if (!scan->is_open)
            TRY(open_file(scan, err));
        TRY(reader_next(&scan->reader, err));
        if (scan->reader.block.rows > 0) {
            TRY(encode_block(scan, err));
            continue;
        }
        warn_of_spellings(scan);
        scan->empty_rows += scan->reader.empty_rows;
        close_file(scan);
        scan->file++;
    }
    if (scan->rows.count == 0)
        warn_of_counts(scan);
    *batch = (struct scan_batch){scan->rows, scan->kept};
    return ADANET_OK;
}

struct scan_counts scan_counts(const struct scan *scan)
{
    return scan->counts;
}

void scan_weights(const struct scan *scan, float *out)
{
    (scan->request.weights_as_given ? weights_copy : weights_normalize)(scan->weights,
                                                                        scan->counts.rows, out);
}

void scan_close(struct scan *scan)
{
    if (!scan)
        return;
    close_file(scan);
    rows_free(&scan->rows);
    free((void *)scan->kept);
    free(scan->weights);
    tally_free(&scan->expected_names);
    tally_free(&scan->unseen_labels);
    arena_free(&scan->arena);
    free(scan);
}
