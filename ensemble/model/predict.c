#include "ensemble/model/predict.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/files.h"
#include "adanet/base/storage/output.h"
#include "ensemble/model/runner/runner_pool.h"

struct outcome {
    adanet_status status;
    adanet_error error;
};

struct writer {
    const struct predict_request *request;
    struct arena arena;
    struct output_layout layout;
    struct scan *scan;
    struct pool *pool;
    struct runner_pool *runners;
    double *row_values; /* per thread, the layout's room */
    size_t rows_written;
    struct out_of_fold_cursor cursor;

    struct scan_batch next;
    bool reads_ahead;
    struct outcome reading, predicting;

    /* The batch in hand, which is a copy, and the text of each of its blocks. */
    struct rows rows;
    const char **kept; /* in `kept_texts` */
    struct arena kept_texts;
    pool_job *use_block; /* once it has its logits */
    float *logits;
    int *folds;
    struct buffer *texts;
    size_t logit_capacity, fold_capacity, text_capacity;

    double *outputs; /* of all rows, where they go to memory */
    size_t output_capacity;
};

static size_t kept_count(const struct writer *writer)
{
    return (size_t)writer->request->scan.keep.count;
}

/* ---- Batches ---- */

static bool copy_next(struct writer *writer)
{
    const struct scan_batch *next = &writer->next;
    size_t cells = next->rows.count * kept_count(writer);
    arena_free(&writer->kept_texts);
    writer->kept = ARENA_NEW(&writer->kept_texts, const char *, cells);
    for (size_t i = 0; i < cells && !writer->kept_texts.failed; i++)
        writer->kept[i] = arena_text(&writer->kept_texts, next->kept[i]);
    writer->rows.count = writer->rows.term_count = 0;
    return !writer->kept_texts.failed && rows_reserve(&writer->rows, next->rows.count, false) &&
           rows_append(&writer->rows, &next->rows);
}

/* Takes the next batch in hand, and finds its logits if they are stored. */
static adanet_status next_batch(struct writer *writer, adanet_error *err)
{
    const struct rows *rows = &writer->rows;
    size_t width = (size_t)writer->request->model->context.objective->logit_count;
    if (writer->reading.status != ADANET_OK)
        return fail(err, writer->reading.status, "%s", writer->reading.error.message);
    if (!writer->reads_ahead)
        TRY(scan_next(writer->scan, &writer->next, err));
    if (!copy_next(writer) || !RESERVE(writer->logits, writer->logit_capacity, rows->count * width))
        return fail_memory(err);
    if (!writer->cursor.held)
        return ADANET_OK;
    if (!RESERVE(writer->folds, writer->fold_capacity, rows->count))
        return fail_memory(err);
    return out_of_fold_follow(&writer->cursor, &writer->next, writer->logits, writer->folds, err);
}

/* Index 0 runs on the caller's thread, which alone may speak to the observer. */
static void read_or_predict(void *context, size_t index, int thread)
{
    (void)thread;
    struct writer *writer = context;
    if (index == 0) {
        if (writer->reads_ahead)
            writer->reading.status = scan_next(writer->scan, &writer->next, &writer->reading.error);
        return;
    }
    if (!writer->cursor.held)
        writer->predicting.status = runner_pool_logits(writer->runners, &writer->rows,
                                                       writer->logits, &writer->predicting.error);
    if (writer->predicting.status == ADANET_OK)
        pool_run(writer->pool, model_block_count(writer->rows.count), writer->use_block, writer);
}

/* Reads the next batch meanwhile, but a fault in that waits until this one is written. So do the
 * warnings that end a table, which should be the last thing that the user sees. */
static adanet_status run_batch(struct writer *writer, pool_job *use_block, adanet_error *err)
{
    if (observer_stops(writer->request->scan.observer))
        return fail(err, ADANET_CANCELLED, "the prediction was stopped");
    writer->reads_ahead = !writer->next.is_last;
    writer->use_block = use_block;
    pool_run(writer->pool, 2, read_or_predict, writer);
    if (writer->predicting.status != ADANET_OK)
        return fail(err, writer->predicting.status, "%s", writer->predicting.error.message);
    return ADANET_OK;
}

static bool is_blank(const struct writer *writer, size_t row)
{
    return writer->cursor.held && writer->folds[row] == NO_FOLD;
}

/* A row of the batch. They last until the thread's next row. */
static const double *outputs_of(const struct writer *writer, size_t row, int thread)
{
    const struct model *model = writer->request->model;
    size_t width = (size_t)model->context.objective->logit_count;
    double *values = writer->row_values + (size_t)thread * writer->layout.room;
    outputs_compute(model, &writer->layout, &writer->rows, row, writer->logits + row * width,
                    values);
    for (size_t i = 0; is_blank(writer, row) && i < writer->layout.count; i++)
        values[i] = NAN;
    return values;
}

/* ---- Cells ---- */

static void add_text(const struct writer *writer, struct buffer *out, const char *text)
{
    if (writer->request->format == PREDICT_JSON)
        json_quote(out, text);
    else
        buffer_add_csv(out, text);
}

static void add_output(const struct writer *writer, struct buffer *out,
                       const struct output_column *column, double value)
{
    if (column->kind == OUTPUT_LABEL)
        add_text(writer, out, column->target->labels[(int)value]);
    else if (!isfinite(value) && writer->request->format == PREDICT_JSON)
        buffer_add_text(out, "null");
    else if (column->kind == OUTPUT_VALUE)
        output_add_number(out, value, fmin(fabs(value), column->target->scale));
    else
        output_add_number(out, value, fabs(value));
}

/* ---- Rows ---- */

static size_t column_count(const struct writer *writer)
{
    return kept_count(writer) + writer->layout.count + (writer->request->out_of_fold != NULL);
}

static const char *column_name(const struct writer *writer, size_t column)
{
    size_t kept = kept_count(writer);
    if (column == kept + writer->layout.count)
        return "fold";
    return column < kept ? writer->request->scan.keep.items[column]
                         : writer->layout.columns[column - kept].name;
}

static void add_row(const struct writer *writer, struct buffer *out, size_t row,
                    const double *values)
{
    bool json = writer->request->format == PREDICT_JSON;
    size_t kept = kept_count(writer);
    if (json)
        buffer_add_text(out, writer->rows_written + row == 0 ? "\n{" : ",\n{");
    for (size_t i = 0; i < column_count(writer); i++) {
        if (i > 0)
            buffer_add_text(out, ",");
        if (json) {
            json_quote(out, column_name(writer, i));
            buffer_add_text(out, ":");
        }
        if (i < kept)
            add_text(writer, out, writer->kept[row * kept + i]);
        else if (is_blank(writer, row))
            buffer_add_text(out, json ? "null" : "");
        else if (i == kept + writer->layout.count)
            buffer_printf(out, "%d", writer->folds[row]);
        else
            add_output(writer, out, &writer->layout.columns[i - kept], values[i - kept]);
    }
    buffer_add_text(out, json ? "}" : "\n");
}

static void format_block(void *context, size_t block, int thread)
{
    const struct writer *writer = context;
    size_t end = MIN(writer->rows.count, (block + 1) * MODEL_BLOCK_ROWS);

    struct buffer text = writer->texts[block]; /* a copy, as its neighbours share its cache line */
    text.size = 0;
    for (size_t row = block * MODEL_BLOCK_ROWS; row < end; row++)
        add_row(writer, &text, row, outputs_of(writer, row, thread));
    writer->texts[block] = text;
}

/* ---- The file ---- */

static adanet_status write_text(struct output *output, const struct buffer *text, adanet_error *err)
{
    return text->failed ? fail_memory(err) : output_write(output, text->data, text->size, err);
}

static adanet_status write_header(const struct writer *writer, struct output *output,
                                  adanet_error *err)
{
    if (writer->request->format == PREDICT_JSON)
        return output_write(output, "[", 1, err);
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t i = 0; i < column_count(writer); i++) {
        buffer_add_csv(&text, column_name(writer, i));
        buffer_add_text(&text, i + 1 < column_count(writer) ? "," : "\n");
    }
    return write_text(output, &text, err);
}

static adanet_status write_batch(struct writer *writer, struct output *output, adanet_error *err)
{
    const struct rows *rows = &writer->rows;
    size_t blocks = model_block_count(rows->count);
    if (!RESERVE(writer->texts, writer->text_capacity, blocks))
        return fail_memory(err);
    TRY(run_batch(writer, format_block, err));
    for (size_t i = 0; i < blocks; i++)
        TRY(write_text(output, &writer->texts[i], err));
    writer->rows_written += rows->count;
    return ADANET_OK;
}

static adanet_status write_all(struct writer *writer, struct output *output, adanet_error *err)
{
    TRY(write_header(writer, output, err));
    while (writer->rows.count > 0) {
        TRY(write_batch(writer, output, err));
        TRY(next_batch(writer, err));
    }
    if (writer->request->format == PREDICT_JSON)
        return output_write(output, "\n]\n", 3, err);
    return ADANET_OK;
}

/* ---- Memory ---- */

static void store_block(void *context, size_t block, int thread)
{
    const struct writer *writer = context;
    size_t width = writer->layout.count;
    size_t end = MIN(writer->rows.count, (block + 1) * MODEL_BLOCK_ROWS);
    for (size_t row = block * MODEL_BLOCK_ROWS; row < end; row++)
        memcpy(writer->outputs + (writer->rows_written + row) * width,
               outputs_of(writer, row, thread), width * sizeof(double));
}

static adanet_status store_all(struct writer *writer, adanet_error *err)
{
    for (size_t rows; (rows = writer->rows.count) > 0; writer->rows_written += rows) {
        size_t count = (writer->rows_written + rows) * writer->layout.count;
        if (!RESERVE(writer->outputs, writer->output_capacity, count))
            return fail_memory(err);
        TRY(run_batch(writer, store_block, err));
        TRY(next_batch(writer, err));
    }
    return ADANET_OK;
}

/* ---- Both ---- */

static adanet_status check_names(const struct writer *writer, adanet_error *err)
{
    for (size_t kept = 0; kept < kept_count(writer); kept++)
        for (size_t other = kept + 1; other < column_count(writer); other++)
            if (strcmp(column_name(writer, kept), column_name(writer, other)) == 0)
                return fail(err, ADANET_ERR_USAGE,
                            "keeping '%s' would give the output two columns of that name",
                            column_name(writer, kept));
    return ADANET_OK;
}

/* Reads the first batch, so that a table that does not suit is refused before any output, and a
 * short one starts no threads. */
static adanet_status prepare(struct writer *writer, adanet_error *err)
{
    const struct predict_request *request = writer->request;
    TRY(output_layout_new(request->model, request->style, &writer->arena, &writer->layout, err));
    TRY(check_names(writer, err));
    struct scan_request scan = request->scan;
    if (encoder_image_input(scan.encoder))
        TRY(pool_new(request->threads, &writer->pool, err));
    scan.pool = writer->pool;
    scan.wanted_rows = model_batch_rows(request->model);
    TRY(scan_open(&scan, &writer->scan, err));
    writer->cursor.held = request->out_of_fold;
    writer->rows = encoder_empty_rows(scan.encoder, false);
    TRY(next_batch(writer, err));

    size_t blocks = model_block_count(writer->rows.count);
    if (blocks > 1 && !writer->pool) {
        int threads = request->threads ? request->threads : pool_default_threads();
        TRY(pool_new((int)MIN((size_t)threads, blocks), &writer->pool, err));
        scan_use_pool(writer->scan, writer->pool);
    }
    writer->row_values =
        ARENA_NEW(&writer->arena, double, (size_t)pool_threads(writer->pool) * writer->layout.room);
    if (!writer->row_values)
        return fail_memory(err);
    return runner_pool_new(request->model, writer->pool, &writer->runners, err);
}

static void release(struct writer *writer)
{
    for (size_t i = 0; i < writer->text_capacity; i++)
        buffer_free(&writer->texts[i]);
    free(writer->texts);
    rows_free(&writer->rows);
    arena_free(&writer->kept_texts);
    free(writer->logits);
    free(writer->folds);
    free(writer->outputs);
    runner_pool_free(writer->runners);
    pool_free(writer->pool);
    scan_close(writer->scan);
    arena_free(&writer->arena);
}

adanet_status model_predict_file(const struct predict_request *request, const char *path,
                                 adanet_error *err)
{
    SCOPED(release) struct writer writer = {.request = request};
    struct output output;
    TRY(prepare(&writer, err));
    TRY(output_open(&output, path, err));
    return output_close(&output, write_all(&writer, &output, err), err);
}

adanet_status model_predict_memory(const struct predict_request *request, double **outputs,
                                   size_t *rows, adanet_error *err)
{
    SCOPED(release) struct writer writer = {.request = request};
    TRY(prepare(&writer, err));
    TRY(store_all(&writer, err));
    *outputs = TAKE(writer.outputs);
    *rows = writer.rows_written;
    return ADANET_OK;
}
