#include "ensemble/explain/explain.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "adanet/base/storage/output.h"
#include "ensemble/explain/effect.h"
#include "ensemble/explain/shapley.h"

const struct field explain_option_fields[] = {
    {FIELD(struct explain_options, target, TEXT)},
    {FIELD(struct explain_options, effect, TEXT)},
    {FIELD(struct explain_options, top, INT), 1, INT_MAX},
    {FIELD(struct explain_options, walks, INT), 1, MAX_WALKS},
    {0},
};

/* ---- Records, which are JSON objects with the same keys, as a file ---- */

struct writer {
    struct output output;
    enum predict_format format;
    size_t count;
};

static void add_line(struct buffer *text, const cJSON *record, bool of_keys)
{
    for (const cJSON *cell = record->child; cell; cell = cell->next) {
        if (of_keys || cJSON_IsString(cell))
            buffer_add_csv(text, of_keys ? cell->string : cell->valuestring);
        else if (cJSON_IsNumber(cell))
            json_write(text, cell, JSON_COMPACT);
        buffer_add_text(text, cell->next ? "," : "\n");
    }
}

/* The file starts with the keys of a record, which is not itself written. */
static adanet_status write_record(struct writer *writer, const cJSON *record, bool is_start,
                                  adanet_error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    if (!json_is_whole(record))
        return fail_memory(err);
    if (writer->format == PREDICT_CSV) {
        add_line(&text, record, is_start);
    } else if (is_start) {
        buffer_add_text(&text, "[");
    } else {
        buffer_add_text(&text, writer->count++ == 0 ? "\n" : ",\n");
        json_write(&text, record, JSON_COMPACT);
    }
    return text.failed ? fail_memory(err)
                       : output_write(&writer->output, text.data, text.size, err);
}

static adanet_status writer_close(struct writer *writer, adanet_status status, adanet_error *err)
{
    if (status == ADANET_OK && writer->format == PREDICT_JSON)
        status = output_write(&writer->output, "\n]\n", 3, err);
    return output_close(&writer->output, status, err);
}

/* ---- Shapley values ---- */

enum { ROWS_PER_THREAD = 32 }; /* between writes */

struct job {
    const struct predict_request *request;
    struct explain_options options;
    struct halt halt;
    struct scan *scan;
    struct scan_batch batch;
    struct pool *pool;
    struct shapley *shapley;
    size_t width;
    double *values;
    size_t capacity;
};

static void job_free(struct job *job)
{
    free(job->values);
    shapley_free(job->shapley);
    pool_free(job->pool);
    scan_close(job->scan);
}

static adanet_status find_target(const struct encoder *encoder, const char *name, int *out,
                                 adanet_error *err)
{
    *out = 0;
    if (!name && encoder->target_count > 1)
        return fail(err, ADANET_ERR_USAGE,
                    "the model has %d targets; name one to explain, as in `target=%s`",
                    encoder->target_count, encoder->targets->name);
    for (; *out < encoder->target_count; ++*out)
        if (!name || strcmp(encoder->targets[*out].name, name) == 0)
            return ADANET_OK;
    return fail(err, ADANET_ERR_USAGE, "the model has no target '%s'", name);
}

/* Reads the first batch, so that a table that does not suit is refused before any output. */
static adanet_status job_start(struct job *job, adanet_error *err)
{
    const struct predict_request *request = job->request;
    const struct encoder *encoder = request->model->context.encoder;
    struct shapley_request wanted = {request->model, .walks = job->options.walks,
                                     .halt = &job->halt};
    job->halt = halt_for(request->scan.observer);
    job->width = 1 + (size_t)encoder->input_count;
    TRY(find_target(encoder, job->options.target, &wanted.target, err));
    TRY(pool_new(request->threads, &job->pool, err));
    wanted.pool = job->pool;
    TRY(shapley_new(&wanted, &job->shapley, err));
    TRY(scan_open(&request->scan, &job->scan, err));
    return scan_next(job->scan, &job->batch, err);
}

/* Rounds at the tenth digit of the largest, so that the values are short and still add up. */
static void round_values(double *values, size_t count)
{
    enum { DIGITS = 10 };
    double largest = 1e-200;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(values[i]));
    double per_one = pow(10, fmax(DIGITS - 1 - floor(log10(largest)), 0));
    for (size_t i = 0; i < count; i++)
        values[i] = round(values[i] * per_one) / per_one + 0;
}

static int count_top(const struct job *job)
{
    return MIN(job->options.top, (int)job->width - 1);
}

/* Uses up `values`, which has one for each input. */
static void add_top(const struct job *job, double *values, cJSON *record)
{
    const struct encoder *encoder = job->request->model->context.encoder;
    for (int rank = 1; rank <= count_top(job); rank++) {
        int best = 0;
        for (int i = 1; i < encoder->input_count; i++)
            best = isnan(values[best]) || fabs(values[i]) > fabs(values[best]) ? i : best;
        char key[32];
        (void)snprintf(key, sizeof key, "top%d_column", rank);
        json_add_text(record, key, encoder->inputs[best].name);
        (void)snprintf(key, sizeof key, "top%d_value", rank);
        json_add_number(record, key, values[best]);
        values[best] = NAN;
    }
    double rest = 0;
    for (int i = 0; i < encoder->input_count; i++)
        rest += isnan(values[i]) ? 0 : values[i];
    round_values(&rest, 1);
    json_add_number(record, "rest", rest);
}

/* `kept` is NULL for the keys alone. An input that is called "base" keeps its name. */
static cJSON *new_record(const struct job *job, const char *const *kept, double *values)
{
    const struct encoder *encoder = job->request->model->context.encoder;
    struct text_list keep = job->request->scan.keep;
    const char *base = "base";
    for (int i = 0; i < encoder->input_count; i++)
        base = strcmp(encoder->inputs[i].name, "base") == 0 ? "(base)" : base;

    cJSON *record = cJSON_CreateObject();
    for (int k = 0; k < keep.count; k++)
        json_add_text(record, keep.items[k], kept ? kept[k] : "");
    round_values(values, job->width);
    json_add_number(record, base, values[0]);
    if (job->options.top)
        add_top(job, values + 1, record);
    for (int i = 0; i < encoder->input_count && !job->options.top; i++)
        json_add_number(record, encoder->inputs[i].name, values[1 + i]);
    return record;
}

static adanet_status write_rows(struct job *job, struct writer *writer, size_t first, size_t count,
                                adanet_error *err)
{
    size_t kept = (size_t)job->request->scan.keep.count;
    struct rows rows =
        rows_slice(&job->batch.rows, first, MIN(job->batch.rows.count - first, count));
    TRY(shapley_explain(job->shapley, &rows, job->values, err));
    for (size_t i = 0; i < rows.count; i++) {
        OWNED(cJSON_Delete)
        cJSON *record = new_record(job, kept ? job->batch.kept + (first + i) * kept : NULL,
                                   job->values + i * job->width);
        TRY(write_record(writer, record, false, err));
    }
    return ADANET_OK;
}

static adanet_status write_table(struct job *job, struct writer *writer, const cJSON *keys,
                                 size_t step, adanet_error *err)
{
    TRY(write_record(writer, keys, true, err));
    while (job->batch.rows.count > 0) {
        for (size_t first = 0; first < job->batch.rows.count; first += step)
            TRY(write_rows(job, writer, first, step, err));
        TRY(scan_next(job->scan, &job->batch, err));
    }
    return ADANET_OK;
}

static adanet_status write_values(struct job *job, const char *path, adanet_error *err)
{
    TRY(job_start(job, err));
    size_t step = ROWS_PER_THREAD * (size_t)pool_threads(job->pool);
    if (!RESERVE(job->values, job->capacity, step * job->width))
        return fail_memory(err);
    OWNED(cJSON_Delete) cJSON *keys = new_record(job, NULL, job->values);
    int own_keys = job->options.top ? 2 + 2 * count_top(job) : (int)job->width;
    if (json_is_whole(keys) && cJSON_GetArraySize(keys) < job->request->scan.keep.count + own_keys)
        return fail(err, ADANET_ERR_USAGE,
                    "the output would have two columns of one name; keep other columns, or keep "
                    "an input together with `top`");
    struct writer writer = {.format = job->request->format};
    TRY(output_open(&writer.output, path, err));
    return writer_close(&writer, write_table(job, &writer, keys, step, err), err);
}

adanet_status model_explain_memory(const struct predict_request *request,
                                   struct explain_options options, double **values, size_t *rows,
                                   adanet_error *err)
{
    if (options.top || options.effect)
        return fail(err, ADANET_ERR_USAGE, "top and effect apply only to a file");
    SCOPED(job_free) struct job job = {.request = request, .options = options};
    TRY(job_start(&job, err));
    size_t count = 0;
    while (job.batch.rows.count > 0) {
        if (!RESERVE(job.values, job.capacity, (count + job.batch.rows.count) * job.width))
            return fail_memory(err);
        TRY(shapley_explain(job.shapley, &job.batch.rows, job.values + count * job.width, err));
        count += job.batch.rows.count;
        TRY(scan_next(job.scan, &job.batch, err));
    }
    *values = TAKE(job.values);
    *rows = count;
    return ADANET_OK;
}

/* ---- A file ---- */

static adanet_status write_effect(const struct predict_request *request, const char *column,
                                  const char *path, adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *records = cJSON_CreateArray();
    TRY(effect_of_table(request, column, records, err));
    if (!json_is_whole(records))
        return fail_memory(err);
    struct writer writer = {.format = request->format};
    TRY(output_open(&writer.output, path, err));
    adanet_status status = write_record(&writer, records->child, true, err);
    for (const cJSON *record = records->child; record && status == ADANET_OK; record = record->next)
        status = write_record(&writer, record, false, err);
    return writer_close(&writer, status, err);
}

adanet_status model_explain_file(const struct predict_request *request,
                                 struct explain_options options, const char *path,
                                 adanet_error *err)
{
    if (options.effect &&
        (options.top || options.walks || options.target || request->scan.keep.count > 0))
        return fail(
            err, ADANET_ERR_USAGE,
            "an effect is a mean over all rows, so top, walks, target and keep do not apply");
    if (options.effect)
        return write_effect(request, options.effect, path, err);
    SCOPED(job_free) struct job job = {.request = request, .options = options};
    return write_values(&job, path, err);
}
