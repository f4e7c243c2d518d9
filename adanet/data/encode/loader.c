#include "adanet/data/encode/loader.h"

#include <stdio.h>
#include <stdlib.h>

#include "adanet/data/encode/frames.h"
#include "adanet/data/images/cells.h"
#include "adanet/data/limits.h"
#include "adanet/data/weights/weights.h"

adanet_status loader_log(struct loader *loader, enum trouble_kind kind, int column,
                         struct trouble trouble, adanet_error *err)
{
    struct trouble_log *log = &loader->logs[kind];
    bool is_first = log->count == 0 && trouble.count > 0;
    log->count += trouble.count;
    if (!is_first)
        return ADANET_OK;
    const struct table_column *own = &loader->binding.encoder->columns[column];
    const adanet_value *cell = binding_cell(&loader->binding, column, trouble.first_row);
    const char *place = PLACE(loader->binding.reader, trouble.first_row);
    (void)snprintf(log->first, sizeof log->first, "'%s' in column '%s' (%s)", CELL_EXCERPT(cell),
                   SHOWN(own), place);
    if (!loader->strict)
        return ADANET_OK;
    adanet_status status = encode_refuse(own, cell, err);
    error_prefix(err, "%s", place);
    return status;
}

/* Unseen labels are told apart, as each is a class for the metrics that average over classes. */
static bool number_unseen_label(struct tally *labels, const adanet_value *cell, float *out)
{
    char scratch[NUMBER_TEXT_SIZE];
    struct folded folded;
    *out = -1 - MAX_CLASSES;
    if (labels->count == MAX_CLASSES)
        return true;
    const struct tally_entry *entry =
        tally_add_text(labels, lexicon_fold(cell_text(cell, scratch), &folded));
    if (entry)
        *out = -1 - (float)(entry - labels->entries);
    return entry != NULL;
}

/* Gives NaN for a cell that is blank or unreadable. */
static adanet_status encode_target(struct loader *loader, const struct target *target, size_t row,
                                   float *out, adanet_error *err)
{
    const struct binding *binding = &loader->binding;
    const adanet_value *cell = binding_cell(binding, target->column, row);
    const struct conventions *conventions = &binding->conventions[target->column];
    const struct trouble trouble = {1, row};
    if (!target_has_labels(target)) {
        struct reading reading = cell_read(cell, conventions);
        bool is_read = reading.kind == CELL_NUMBER && isfinite(reading.value);
        *out = is_read ? encode_number(reading.value, target->center, target->scale) : NAN;
        return is_read || kind_is_blank(reading.kind)
                   ? ADANET_OK
                   : loader_log(loader, UNREADABLE_CELL, target->column, trouble, err);
    }
    int code = lexicon_find(&binding->encoder->columns[target->column].lexicon, cell, conventions);
    *out = code >= 0 ? (float)code : NAN;
    if (code != CODE_UNSEEN || !loader->keeps_unseen_labels)
        return ADANET_OK;
    return number_unseen_label(&loader->unseen_labels, cell, out)
               ? loader_log(loader, UNSEEN_LABEL, target->column, trouble, err)
               : fail_memory(err);
}

static adanet_status read_weight(const struct loader *loader, size_t row, struct row_frame frame,
                                 double *out, adanet_error *err)
{
    *out = 1;
    if (loader->weight >= 0)
        TRY(weights_read(&loader->binding, loader->weight, row, out, err));
    if (loader->binding.encoder->has_exposure)
        *out *= frame.scale;
    return ADANET_OK;
}

/* Encodes the targets, reads the frames and weights, and drops the rows without a target. */
static adanet_status keep_labelled(struct loader *loader, const struct rows *rows,
                                   adanet_error *err)
{
    const struct encoder *encoder = loader->binding.encoder;
    struct reader *reader = loader->binding.reader;
    size_t kept = 0;
    bool has_weights = loader->weight >= 0 || encoder->has_exposure;
    if (has_weights &&
        !RESERVE(loader->weights, loader->weight_capacity, loader->rows + reader->block.rows))
        return fail_memory(err);
    for (size_t row = 0; row < reader->block.rows; row++) {
        float *out = rows->targets + kept * (size_t)encoder->target_count;
        bool has_any = false;
        for (int t = 0; t < encoder->target_count; t++) {
            TRY(encode_target(loader, &encoder->targets[t], row, &out[t], err));
            has_any |= !isnan(out[t]);
        }
        if (!has_any)
            continue;
        if (rows->frames)
            TRY(frame_read(&loader->binding, row, &rows->frames[kept], out, err));
        if (has_weights)
            TRY(read_weight(loader, row, rows_frame(rows, kept),
                            &loader->weights[loader->rows + kept], err));
        reader_move_row(reader, row, kept++);
    }
    loader->unlabelled_rows += reader->block.rows - kept;
    reader->block.rows = kept;
    return ADANET_OK;
}

struct block_jobs {
    const struct loader *loader;
    struct rows out;
    size_t count;
};

static void encode_inputs(void *context, size_t index, int thread)
{
    (void)thread;
    const struct block_jobs *jobs = context;
    const struct binding *binding = &jobs->loader->binding;
    size_t rows = binding->reader->block.rows;
    for (int i = 0; i < binding->encoder->input_count; i++) {
        const struct input_column *input = &binding->encoder->inputs[i];
        struct trouble trouble =
            encode_input(binding->encoder, input, binding_cells(binding, input->column),
                         &binding->conventions[input->column], rows * index / jobs->count,
                         rows * (index + 1) / jobs->count, &jobs->out);
        if (jobs->loader->troubles)
            jobs->loader->troubles[index * (size_t)binding->encoder->input_count + (size_t)i] =
                trouble;
    }
}

static void merge_troubles(const struct loader *loader, size_t job_count)
{
    size_t inputs = (size_t)loader->binding.encoder->input_count;
    for (size_t i = inputs; loader->troubles && i < job_count * inputs; i++) {
        struct trouble *all = &loader->troubles[i % inputs];
        all->first_row = all->count > 0 ? all->first_row : loader->troubles[i].first_row;
        all->count += loader->troubles[i].count;
    }
}

static adanet_status encode_images(const struct loader *loader, const struct rows *out,
                                   adanet_error *err)
{
    const struct encoder *encoder = loader->binding.encoder;
    const struct input_column *input = encoder_image_input(encoder);
    struct trouble unheeded, *troubles = loader->troubles;
    return !input ? ADANET_OK
                  : images_encode(&loader->binding, input, loader->pool, troubles != NULL, out,
                                  troubles ? &troubles[input - encoder->inputs] : &unheeded, err);
}

adanet_status loader_add_block(struct loader *loader, struct rows *rows, adanet_error *err)
{
    const struct block *block = &loader->binding.reader->block;
    if (rows->count + block->rows > loader->row_capacity) {
        if (!rows_reserve(rows, rows->count + block->rows, rows->weights != NULL))
            return fail_memory(err);
        loader->row_capacity = rows->count + block->rows;
    }
    struct block_jobs jobs = {loader, rows_from(rows, rows->count),
                              (size_t)MIN(pool_threads(loader->pool), LOADER_JOBS)};
    if (rows->target_count > 0)
        TRY(keep_labelled(loader, &jobs.out, err));
    for (size_t row = 0; rows->frames && rows->target_count == 0 && row < block->rows; row++)
        TRY(frame_read(&loader->binding, row, &jobs.out.frames[row], NULL, err));
    pool_run(loader->pool, jobs.count, encode_inputs, &jobs);
    merge_troubles(loader, jobs.count);
    const struct encoder *encoder = loader->binding.encoder;
    for (int b = 0; b < encoder->bag_count; b++) {
        int i = encoder->bags[b].input;
        if (!encode_bags(encoder, &encoder->inputs[i],
                         binding_cells(&loader->binding, encoder->inputs[i].column), rows,
                         rows->count, block->rows,
                         loader->troubles ? &loader->troubles[i] : &(struct trouble){0}))
            return fail_memory(err);
    }
    TRY(encode_images(loader, &jobs.out, err));
    rows->count += block->rows;
    loader->rows += block->rows;
    return ADANET_OK;
}

void loader_weights(const struct loader *loader, float *out)
{
    (loader->weights_as_given ? weights_copy : weights_normalize)(loader->weights, loader->rows,
                                                                  out);
}

void loader_free(struct loader *loader)
{
    tally_free(&loader->unseen_labels);
    free(loader->weights);
}
