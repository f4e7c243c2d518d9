#include "adanet/data/scan.h"

#include <stdlib.h>

#include "adanet/data/checks/drift.h"
#include "adanet/data/encode/loader.h"
#include "adanet/data/encode/match.h"
#include "adanet/data/values/plain.h"
#include "adanet/data/weights/weights.h"

struct scan {
    struct arena arena;
    struct scan_request request;
    struct data_options options;
    struct missing_values missing; /* the model's and the options' */
    struct tally expected_names, sparse_names;
    struct expectations expected;
    struct loader loader;
    struct drift *drifts; /* per input */
    size_t empty_rows;

    /* The current file. */
    int file;
    struct reader reader;
    struct evidence *evidence; /* per column of the encoder, from the rows so far */
    struct evidence *before;   /* the same, without the current block */
    int *kept_positions;

    /* The current batch. */
    struct rows rows;
    const char **kept;
    size_t kept_capacity;
};

static adanet_status open_file(struct scan *scan, adanet_error *err)
{
    const struct scan_request *request = &scan->request;
    const struct encoder *encoder = request->encoder;
    const struct conventions *given = &scan->options.conventions;
    const struct binding *binding = &scan->loader.binding;
    int weight = scan->loader.weight;
    reader_init(&scan->reader, request->table, scan->file, &scan->expected, request->observer);
    TRY(reader_open(&scan->reader, err));
    scan->reader.wanted_rows = request->wanted_rows;
    TRY(match_columns(binding, request->with_targets, err));
    if (weight >= 0 && binding->positions[weight] < 0)
        observer_tell(request->observer, ADANET_WARNING,
                      "%s has no column '%s', which weighed the training rows, so its rows are "
                      "scored as if each weighed 1; add the column if they differ",
                      scan->reader.input.name, encoder->columns[weight].name);
    for (int i = 0; i < request->keep.count; i++)
        TRY(match_name(binding, request->keep.items[i], &scan->kept_positions[i], err));
    /* Beside a target column, a row of nothing at all is a spreadsheet's padding. */
    scan->reader.keeps_empty_rows = binding->positions[encoder->targets->column] < 0;
    for (int c = 0; c < encoder->column_count; c++) {
        struct conventions *conventions = &binding->conventions[c];
        *conventions = encoder->columns[c].conventions;
        conventions->missing = scan->missing;
        reader_declare(&scan->reader, binding->positions[c], conventions);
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
    if (encoder->series && !scan->request.are_windows)
        return fail(err, ADANET_ERR_USAGE,
                    "the model forecasts series, and so takes no single rows; use "
                    "adanet_model_forecast(), or adanet_model_evaluate() with no other option");
    TRY(data_options_read(scan->request.options, arena, &scan->options, err));
    scan->missing =
        missing_values_join(encoder->missing.texts, scan->options.conventions.missing.texts, arena);
    scan->loader = (struct loader){
        .binding = {encoder, &scan->reader, ARENA_NEW(arena, int, count),
                    ARENA_NEW(arena, struct conventions, count)},
        .weight = scan->request.with_targets ? encoder_find_role(encoder, ROLE_WEIGHT) : -1,
        .weights_as_given = scan->request.weights_as_given,
        .keeps_unseen_labels = true,
        .strict = scan->request.strict,
        .pool = scan->request.pool,
        .troubles = ARENA_NEW(arena, struct trouble, LOADER_JOBS * (size_t)encoder->input_count),
    };
    scan->evidence = ARENA_NEW(arena, struct evidence, count);
    scan->before = ARENA_NEW(arena, struct evidence, count);
    scan->drifts = ARENA_NEW(arena, struct drift, (size_t)encoder->input_count);
    scan->kept_positions = ARENA_NEW(arena, int, (size_t)scan->request.keep.count);
    if (arena->failed)
        return fail_memory(err);
    for (size_t c = 0; c < count && encoder->has_header; c++)
        if (!tally_add_text(&scan->expected_names, span_of(encoder->columns[c].name)))
            return fail_memory(err);
    for (const struct bag_feature *bag = encoder->bags; bag < encoder->bags + encoder->bag_count;
         bag++)
        if (!bag->is_text && !tally_add_text(&scan->sparse_names, span_of(bag->name)))
            return fail_memory(err);
    const struct input_column *input = encoder_image_input(encoder);
    const char *image = scan->options.image ? scan->options.image : input ? input->name : NULL;
    scan->expected = (struct expectations){
        &scan->options, &scan->expected_names, !encoder->has_header, &scan->sparse_names,
        image,          encoder->raw_image};
    scan->rows = encoder_empty_rows(encoder, scan->request.with_targets);
    return open_file(scan, err);
}

adanet_status scan_open(const struct scan_request *request, struct scan **out, adanet_error *err)
{
    OWNED(scan_close) struct scan *scan = NEW(struct scan, 1);
    *out = NULL;
    if (!scan)
        return fail_memory(err);
    scan->request = *request;
    TRY(prepare(scan, err));
    *out = TAKE(scan);
    return ADANET_OK;
}

static bool has_conventions(const struct scan *scan, int column)
{
    const struct table_column *own = &scan->request.encoder->columns[column];
    return role_is_read_in_new_rows(own->role) &&
           (own->type == COLUMN_NUMERIC || own->type == COLUMN_DATETIME) &&
           scan->loader.binding.positions[column] >= 0;
}

static void gather_evidence(void *context, size_t index, int thread)
{
    (void)thread;
    struct scan *scan = context;
    int column = (int)index;
    if (!has_conventions(scan, column))
        return;
    struct evidence *evidence = &scan->evidence[column];
    struct cells cells = binding_cells(&scan->loader.binding, column);
    bool is_numeric = scan->request.encoder->columns[column].type == COLUMN_NUMERIC;
    scan->before[column] = *evidence;
    if (is_numeric && evidence->forms[FORM_POINT] != evidence->forms[FORM_COMMA])
        return;
    const struct conventions *conventions = &scan->loader.binding.conventions[column];
    struct plain_run run;
    for (size_t row = 0; row < scan->reader.block.rows; row += MAX(run.count, 1)) {
        plain_read(cells, row, scan->reader.block.rows, conventions, &run);
        plain_add_evidence(&run, evidence);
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
    pool_run(scan->loader.pool, (size_t)encoder->column_count, gather_evidence, scan);
    struct evidence file = evidence_of_file(scan);
    for (int c = 0; c < encoder->column_count; c++) {
        struct conventions *conventions = &scan->loader.binding.conventions[c];
        const struct conventions old = *conventions;
        const struct evidence *before = &scan->before[c];
        conventions_settle(conventions, &scan->evidence[c], &file);
        if (!has_conventions(scan, c) || !evidence_reads_otherwise(before, &old, conventions))
            continue;
        bool decimal = conventions->decimal != old.decimal && evidence_lone_marks(before) > 0;
        return fail(err, ADANET_ERR_DATA,
                    "%s: the rows from here on show that column '%s' is not spelled as in "
                    "training, which those above left open; give `data.%s=%s`",
                    PLACE(&scan->reader, 0), encoder->columns[c].name,
                    decimal ? "decimal" : "date_order",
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
    /* Semicolons speak for decimal commas, so training's point alone is too little to go by. */
    bool doubts_point = scan->reader.tokenizer.syntax.delimiter == ';' &&
                        file.forms[FORM_POINT] + file.forms[FORM_COMMA] == 0;
    for (int c = 0; c < request->encoder->column_count; c++) {
        const struct table_column *column = &request->encoder->columns[c];
        const struct conventions *conventions = &scan->loader.binding.conventions[c];
        const struct evidence *own = &scan->evidence[c];
        const char *name = SHOWN(column);
        if (column->order_is_assumed && evidence_leaves_order_open(own, &file, conventions))
            conventions_warn_of_order(conventions, name, request->observer);
        if (doubts_point && !conventions->decimal_given && conventions->decimal == '.' &&
            evidence_lone_marks(own) > 0) {
            conventions_warn_of_decimal(conventions, name, request->observer);
            doubts_point = false;
        }
        if (column->type == COLUMN_NUMERIC && own->kinds[CELL_NUMBER] > 0 &&
            column->has_percentages != (own->percentages > 0))
            observer_tell(
                request->observer, ADANET_WARNING,
                "%s: column '%s' has %s percent signs, unlike in training; 24%% is read as "
                "24, so if 0.24 means the same, write it as in training",
                scan->reader.input.name, name, column->has_percentages ? "no" : "some");
    }
}

static void add_drift(void *context, size_t index, int thread)
{
    (void)thread;
    struct scan *scan = context;
    const struct input_column *input = &scan->request.encoder->inputs[index];
    if (!input_is_only_bag(input))
        drift_add(&scan->drifts[index], &scan->loader.binding, input, &scan->rows,
                  scan->loader.troubles[index].count);
}

static adanet_status check_inputs(struct scan *scan, adanet_error *err)
{
    struct loader *loader = &scan->loader;
    const struct binding *binding = &loader->binding;
    pool_run(loader->pool, (size_t)binding->encoder->input_count, add_drift, scan);
    for (int i = 0; i < binding->encoder->input_count; i++) {
        const struct input_column *input = &binding->encoder->inputs[i];
        struct trouble trouble = loader->troubles[i];
        if (loader->strict && trouble.count == 0)
            trouble = encode_find_unlisted(binding->encoder, input,
                                           binding_cells(binding, input->column), scan->rows.count);
        TRY(loader_log(loader,
                       input->type == COLUMN_CATEGORICAL ? UNSEEN_CATEGORY : UNREADABLE_CELL,
                       input->column, trouble, err));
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
    const struct binding *binding = &scan->loader.binding;
    int weight = scan->loader.weight;
    if (weight >= 0 && binding->positions[weight] >= 0 && !scan->request.weights_as_given)
        weights_drop_zeros(&scan->reader, binding->positions[weight],
                           &binding->conventions[weight]);
    if (scan->reader.block.rows == 0)
        return ADANET_OK;
    TRY(settle_conventions(scan, err));
    TRY(loader_add_block(&scan->loader, &scan->rows, err));
    TRY(check_inputs(scan, err));
    return gather_kept(scan) ? ADANET_OK : fail_memory(err);
}

static void warn(const struct scan *scan, size_t count, const char *what, const char *first)
{
    if (count > 0)
        observer_tell(scan->request.observer, ADANET_WARNING, "%zu %s%s%s", count, what,
                      *first ? ", such as " : "", first);
}

static void warn_of_counts(const struct scan *scan)
{
    static const char *const troubles[TROUBLE_KIND_COUNT][2] = {
        [UNSEEN_CATEGORY] = {"cell holds a category rare or unseen in training",
                             "cells hold categories rare or unseen in training"},
        [UNREADABLE_CELL] = {"unreadable cell is taken as missing",
                             "unreadable cells are taken as missing"},
        [UNSEEN_LABEL] = {"of the labels is unseen in training, and counts as a wrong decision",
                          "of the labels are unseen in training, and count as wrong decisions"},
    };
    for (int kind = 0; kind < TROUBLE_KIND_COUNT; kind++) {
        const struct trouble_log *log = &scan->loader.logs[kind];
        warn(scan, log->count, troubles[kind][log->count > 1], log->first);
    }
    drift_warn(scan->drifts, scan->request.encoder, scan->request.observer);
    warn(scan, scan->loader.unlabelled_rows, "of the rows are left out for having no target", "");
    if (!scan->request.with_targets)
        warn(scan, scan->empty_rows, "of the rows are wholly empty, and get no prediction", "");
}

static adanet_status next_file(struct scan *scan, adanet_error *err)
{
    warn_of_spellings(scan);
    scan->empty_rows += scan->reader.empty_rows;
    if (++scan->file == scan->request.table->names.count) {
        warn_of_counts(scan);
        return ADANET_OK;
    }
    reader_close(&scan->reader);
    return open_file(scan, err);
}

adanet_status scan_next(struct scan *scan, struct scan_batch *batch, adanet_error *err)
{
    *batch = (struct scan_batch){0};
    scan->rows.count = scan->rows.term_count = 0;
    while (scan->rows.count == 0 && scan->file < scan->request.table->names.count) {
        TRY(reader_next(&scan->reader, err));
        TRY(scan->reader.block.rows > 0 ? encode_block(scan, err) : next_file(scan, err));
    }
    bool is_last = scan->file + 1 >= scan->request.table->names.count &&
                   scan->reader.stream.ended && scan->reader.stream.size == 0;
    *batch = (struct scan_batch){scan->rows, scan->kept, &scan->loader.binding, is_last};
    return ADANET_OK;
}

void scan_use_pool(struct scan *scan, struct pool *pool)
{
    scan->loader.pool = pool;
}

struct scan_counts scan_counts(const struct scan *scan)
{
    const struct loader *loader = &scan->loader;
    return (struct scan_counts){.rows = loader->rows,
                                .blank_targets = loader->unlabelled_rows,
                                .unseen_labels = loader->logs[UNSEEN_LABEL].count,
                                .unseen_categories = loader->logs[UNSEEN_CATEGORY].count,
                                .unreadable_cells = loader->logs[UNREADABLE_CELL].count};
}

void scan_weights(const struct scan *scan, float *out)
{
    loader_weights(&scan->loader, out);
}

void scan_close(struct scan *scan)
{
    if (!scan)
        return;
    if (scan->reader.table)
        reader_close(&scan->reader);
    loader_free(&scan->loader);
    rows_free(&scan->rows);
    free((void *)scan->kept);
    tally_free(&scan->expected_names);
    tally_free(&scan->sparse_names);
    arena_free(&scan->arena);
    free(scan);
}
