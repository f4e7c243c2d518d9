#include "ensemble/export/verify.h"

#include "adanet/data/encode/encode.h"
#include "ensemble/export/execute.h"
#include "ensemble/model/outputs.h"
#include "ensemble/model/runner/runner_pool.h"

/* Of a probability; of a value, relative to it or to its target's spread. */
#define TOLERANCE 1e-4

/* A table as an export's caller would pass it, and what the model makes of it. */
struct trial_run {
    const struct model *model;
    struct output_layout layout;
    struct buffer inputs, logits, expected, outputs;
    size_t rows;
    bool hashes;    /* the caller does, as for ONNX */
    double largest; /* of the differences */
};

static void trial_run_free(struct trial_run *run)
{
    buffer_free(&run->inputs);
    buffer_free(&run->logits);
    buffer_free(&run->expected);
    buffer_free(&run->outputs);
}

/* ---- The caller's part ---- */

static double number_of(const struct scan_batch *batch, const struct input_column *input,
                        size_t row)
{
    const struct encoder *encoder = batch->binding->encoder;
    const struct conventions *conventions = &batch->binding->conventions[input->column];
    const adanet_value *cell = binding_cell(batch->binding, input->column, row);
    char scratch[NUMBER_TEXT_SIZE];
    if (input->type == COLUMN_DATETIME) {
        if (!cell->text && !conventions->are_numbers)
            return cell->number;
        adanet_value spelled = {cell->text ? cell->text : cell_text(cell, scratch).text, NAN};
        struct reading reading = cell_read(&spelled, conventions);
        return reading.kind == CELL_DATE ? reading.value : NAN;
    }
    struct reading reading = cell_read(cell, conventions);
    if (reading.kind == CELL_NUMBER || input->number_count == 0)
        return reading.value;
    /* Some words, such as true, count as numbers. */
    const struct number_feature *feature = &encoder->numbers[input->first_number];
    float encoded = batch->rows.numbers[row * (size_t)encoder->number_count + input->first_number];
    return round(feature->center + feature->scale * encoded);
}

static void add_bag(const struct rows *rows, size_t row, int position, struct buffer *out)
{
    struct bag bag = rows->bags[row * (size_t)rows->bag_count + (size_t)position];
    buffer_add(out, &bag.count, sizeof bag.count);
    buffer_add(out, rows->terms + bag.first, bag.count * sizeof *rows->terms);
}

static void add_inputs(const struct scan_batch *batch, size_t row, bool hashes, struct buffer *out)
{
    const struct encoder *encoder = batch->binding->encoder;
    for (int i = 0; i < encoder->given_count; i++) {
        const struct input_column *input = &encoder->inputs[i];
        if (input->type == COLUMN_IMAGE) {
            buffer_add(out, rows_from(&batch->rows, row).pixels, image_size(encoder->image));
            continue;
        }
        if (input->type == COLUMN_NUMERIC || input->type == COLUMN_DATETIME) {
            buffer_add(out, &(double){number_of(batch, input, row)}, sizeof(double));
            continue;
        }
        char scratch[NUMBER_TEXT_SIZE];
        const adanet_value *cell = binding_cell(batch->binding, input->column, row);
        const char *text = cell->text ? cell->text : cell_text(cell, scratch).text;
        if (!hashes || !input_is_only_bag(input))
            buffer_add(out, text, strlen(text) + 1);
        if (hashes && input->bag >= 0)
            add_bag(&batch->rows, row, input->bag, out);
    }
}

static adanet_status add_batch(struct trial_run *run, const struct scan_batch *batch,
                               struct runner_pool *runners, adanet_error *err)
{
    size_t width = (size_t)run->model->context.objective->logit_count;
    OWNED(free) float *logits = NEW(float, width * batch->rows.count);
    OWNED(free) double *values = NEW(double, run->layout.room);
    if (!logits || !values)
        return fail_memory(err);
    TRY(runner_pool_logits(runners, &batch->rows, logits, err));
    buffer_add(&run->logits, logits, batch->rows.count * width * sizeof *logits);
    for (size_t row = 0; row < batch->rows.count; row++) {
        add_inputs(batch, row, run->hashes, &run->inputs);
        outputs_compute(run->model, &run->layout, &batch->rows, row, logits + row * width, values);
        buffer_add(&run->expected, values, run->layout.count * sizeof *values);
    }
    run->rows += batch->rows.count;
    return run->inputs.failed || run->logits.failed || run->expected.failed ? fail_memory(err)
                                                                            : ADANET_OK;
}

static adanet_status read_table(struct trial_run *run, const struct verification *request,
                                adanet_error *err)
{
    OWNED(scan_close) struct scan *scan = NULL;
    OWNED(pool_free) struct pool *pool = NULL;
    OWNED(runner_pool_free) struct runner_pool *runners = NULL;
    TRY(scan_open(&request->scan, &scan, err));
    TRY(pool_new(request->threads, &pool, err));
    TRY(runner_pool_new(run->model, pool, &runners, err));
    while (!observer_stops(request->scan.observer)) {
        struct scan_batch batch;
        TRY(scan_next(scan, &batch, err));
        if (batch.rows.count == 0)
            return run->rows ? ADANET_OK
                             : fail(err, ADANET_ERR_DATA, "the table has no row to verify with");
        TRY(add_batch(run, &batch, runners, err));
    }
    return fail(err, ADANET_CANCELLED, "verifying the export was stopped");
}

/* ---- Comparing ---- */

/* Whether rounding alone may have given the row this label. */
static bool is_on_the_edge(const struct trial_run *run, const struct target *target, size_t row,
                           double label)
{
    const struct member_context *context = &run->model->context;
    if (!(label >= 0 && label < target->label_count))
        return false;
    struct head head =
        objective_head_of(context->objective, (int)(target - context->encoder->targets));
    float *logits = (float *)run->logits.data + row * (size_t)context->objective->logit_count;
    if (head_is_softmax(&head))
        logits[head.first_logit + (int)label] += (float)TOLERANCE;
    else
        logits[head.first_logit] += (float)(label > 0 ? TOLERANCE : -TOLERANCE);
    return head_decide(&head, logits, run->model->thresholds) == (int)label;
}

static double difference_at(const struct trial_run *run, const struct output_column *column,
                            size_t row, double got, double wanted)
{
    if (got == wanted || (isnan(got) && isnan(wanted)))
        return 0;
    if (column->kind == OUTPUT_LABEL)
        return is_on_the_edge(run, column->target, row, got) ? 0 : INFINITY;
    return fabs(got - wanted) /
           (column->kind == OUTPUT_VALUE ? fmax(fabs(wanted), column->target->scale) : 1);
}

static adanet_status compare(struct trial_run *run, adanet_error *err)
{
    if (run->outputs.size != run->expected.size)
        return fail(err, ADANET_ERR_DATA, "the export gave %zu outputs, where predict gives %zu",
                    run->outputs.size / sizeof(double), run->expected.size / sizeof(double));
    const double *got = (const double *)run->outputs.data;
    const double *wanted = (const double *)run->expected.data;
    for (size_t i = 0; i < run->rows * run->layout.count; i++) {
        size_t row = i / run->layout.count;
        const struct output_column *column = &run->layout.columns[i % run->layout.count];
        double difference = difference_at(run, column, row, got[i], wanted[i]);
        if (!(difference <= TOLERANCE))
            return fail(
                err, ADANET_ERR_DATA,
                "the export differs from predict, so it was not written: in row %zu, %s is "
                "%s%.8g and not %.8g\npredicting with `strict` finds spellings that exports lack",
                row + 1, column->name, column->kind == OUTPUT_LABEL ? "label " : "", got[i],
                wanted[i]);
        run->largest = fmax(run->largest, difference);
    }
    return ADANET_OK;
}

adanet_status export_verify(struct export *export, const struct verification *request,
                            adanet_error *err)
{
    SCOPED(trial_run_free)
    struct trial_run run = {.model = export->model, .hashes = !export->prefix};
    if (run.model->context.encoder->backbone)
        return fail(err, ADANET_ERR_USAGE,
                    "a model with a backbone cannot be verified; export it without");
    TRY(output_layout_new(run.model, (struct output_style){0}, &export->arena, &run.layout, err));
    TRY(read_table(&run, request, err));
    TRY(export_execute(export, request->runner, &run.inputs, request->scan.observer, &run.outputs,
                       err));
    TRY(compare(&run, err));
    cJSON *verified = json_add_object(export->report, "verified");
    json_add_number(verified, "rows", (double)run.rows);
    json_add_number(verified, "largest_difference", run.largest);
    return ADANET_OK;
}
