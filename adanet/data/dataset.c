#include "adanet/data/dataset.h"

#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "adanet/data/copies/copies.h"
#include "adanet/data/copies/independence.h"
#include "adanet/data/fit/fit.h"
#include "adanet/data/scan.h"
#include "adanet/data/survey/levels.h"
#include "adanet/data/weights/frequency.h"
#include "adanet/data/weights/weights.h"

/* Below this, one row has some 95% of the weight. */
#define FEWEST_EFFECTIVE_ROWS 1.1

enum { MOST_TEST_ROWS_CHECKED = 1 << 16 };

/* The pass that encodes the training rows. */
struct loader {
    struct survey survey;
    struct dataset *dataset;
    struct binding binding;
    int weight, group, time; /* columns, or -1 */
    double *weights;         /* as the file gives them */
    enum tabulation tabulation;
    struct lexicon groups;
    uint32_t group_count;
    size_t job_count;
};

static adanet_status fail_changed(const struct loader *loader, adanet_error *err)
{
    return fail(err, ADANET_ERR_DATA, "%s changed while it was being read; try again",
                loader->survey.source.name);
}

static bool number_groups(struct loader *loader)
{
    struct levels levels;
    bool enough_memory =
        levels_of(&loader->survey.columns[loader->group], loader->survey.labelled_rows, &levels);
    /* Counted by first appearance, without the missing values. */
    uint32_t missing = UINT32_MAX;
    for (size_t i = 0; enough_memory && i < levels.count; i++)
        if (!levels.items[i].text)
            missing = levels.items[i].first;
    for (size_t i = 0; enough_memory && i < levels.spelling_count; i++) {
        struct level level = levels.spellings[i];
        uint32_t first = levels.items[level.code].first;
        level.code = first - (first > missing);
        enough_memory = lexicon_add(&loader->groups, &level);
    }
    loader->group_count = (uint32_t)levels.count - (missing != UINT32_MAX);
    levels_free(&levels);
    return enough_memory;
}

static adanet_status prepare(struct loader *loader, adanet_error *err)
{
    struct survey *survey = &loader->survey;
    struct dataset *dataset = loader->dataset;
    const struct encoder *encoder = dataset->encoder;
    size_t count = survey->labelled_rows;
    TRY(survey_check_size(
        survey, (size_t)encoder->number_count + encoder->category_count + encoder->target_count,
        err));
    loader->weight = survey->weight;
    loader->group = encoder_find_role(encoder, ROLE_GROUP);
    loader->time = dataset->time_column = survey->time;
    dataset->rows = (struct rows){.number_count = encoder->number_count,
                                  .category_count = encoder->category_count,
                                  .target_count = encoder->target_count};
    struct conventions *conventions =
        ARENA_NEW(&survey->arena, struct conventions, (size_t)survey->column_count);
    bool has_origins =
        survey->source.readers->format == &memory_format && loader->tabulation == NOT_TABULATED;
    if (!conventions || !rows_reserve(&dataset->rows, count, loader->weight >= 0) ||
        (loader->weight >= 0 && !(loader->weights = ARENA_NEW(&survey->arena, double, count))) ||
        (loader->group >= 0 &&
         !(number_groups(loader) && (dataset->groups = NEW(uint32_t, count)))) ||
        (loader->time >= 0 && !(dataset->times = NEW(double, count))) ||
        (has_origins && !(dataset->origins = NEW(size_t, count))))
        return fail_memory(err);
    loader->binding = (struct binding){encoder, NULL, survey->source.positions, conventions};
    survey_forget(survey);
    return ADANET_OK;
}

static adanet_status read_time(const struct loader *loader, size_t row, double *out,
                               adanet_error *err)
{
    const struct column *column = &loader->survey.columns[loader->time];
    const adanet_value *cell = cell_at(binding_cells(&loader->binding, loader->time), row);
    struct reading reading = cell_read(cell, &column->conventions);
    *out = reading.value - 60.0 * reading.zone; /* rows are in order by UTC */
    if (isfinite(*out) && (reading.kind == CELL_DATE) == (column->type == COLUMN_DATETIME))
        return ADANET_OK;
    char place[PLACE_SIZE];
    char text[EXCERPT_SIZE];
    return fail(err, ADANET_ERR_DATA,
                "%s, column '%s': --time needs a date or a number in every row, not '%s'",
                reader_place(loader->binding.reader, row, place), SHOWN(column),
                cell_excerpt(cell, text));
}

/* Stores all else about a row of the block, which is training row `place`. */
static adanet_status read_extras(struct loader *loader, size_t row, size_t place, adanet_error *err)
{
    const struct binding *binding = &loader->binding;
    struct dataset *dataset = loader->dataset;
    if (dataset->origins)
        dataset->origins[place] = binding->reader->block.lines[row] - 1;
    if (loader->weight >= 0)
        TRY(weights_read(binding, loader->weight, row, &loader->weights[place], err));
    if (loader->time >= 0)
        TRY(read_time(loader, row, &dataset->times[place], err));
    if (loader->group >= 0) {
        int group =
            lexicon_find(&loader->groups, cell_at(binding_cells(binding, loader->group), row),
                         &binding->conventions[loader->group]);
        /* A row without a group is a group of its own. */
        dataset->groups[place] = group >= 0 ? (uint32_t)group : loader->group_count++;
    }
    return ADANET_OK;
}

/* Encodes all but the inputs, and drops the rows without a target from the block. */
static adanet_status keep_labelled(struct loader *loader, adanet_error *err)
{
    struct reader *reader = loader->binding.reader;
    const struct rows *rows = &loader->dataset->rows;
    size_t kept = 0;
    for (size_t row = 0; row < reader->block.rows; row++) {
        if (!survey_has_targets(&loader->survey, row))
            continue;
        size_t place = rows->count + kept;
        if (place == loader->survey.labelled_rows ||
            !encode_targets(&loader->binding, row,
                            rows->targets + place * (size_t)rows->target_count))
            return fail_changed(loader, err);
        TRY(read_extras(loader, row, place, err));
        reader_move_row(reader, row, kept++);
    }
    reader->block.rows = kept;
    return ADANET_OK;
}

static void encode_share(void *context, size_t index, int thread)
{
    (void)thread;
    const struct loader *loader = context;
    const struct binding *binding = &loader->binding;
    const struct encoder *encoder = binding->encoder;
    size_t count = binding->reader->block.rows;
    struct rows out = rows_from(&loader->dataset->rows, loader->dataset->rows.count);
    for (int i = 0; i < encoder->input_count; i++) {
        const struct input_column *input = &encoder->inputs[i];
        encode_input(encoder, input, binding_cells(binding, input->column),
                     &binding->conventions[input->column], count * index / loader->job_count,
                     count * (index + 1) / loader->job_count, &out);
    }
}

static adanet_status encode_training_rows(struct loader *loader, adanet_error *err)
{
    enum { MOST_JOBS = 8 }; /* a block is too small for more */
    struct survey *survey = &loader->survey;
    struct rows *rows = &loader->dataset->rows;
    loader->job_count = (size_t)MIN(pool_threads(survey->pool), MOST_JOBS);
    for (;;) {
        TRY(survey_next(survey, err));
        loader->binding.reader = survey->source.reader;
        if (!survey->source.reader)
            break;
        for (int c = 0; c < survey->column_count; c++)
            loader->binding.conventions[c] = survey->columns[c].conventions;
        TRY(keep_labelled(loader, err));
        pool_run(survey->pool, loader->job_count, encode_share, loader);
        rows->count += survey->source.reader->block.rows;
    }
    loader->dataset->training_count = rows->count;
    if (loader->weights)
        (survey->options.conventions.is_format_1 ? weights_copy : weights_normalize)(
            loader->weights, rows->count, rows->weights);
    return rows->count == survey->labelled_rows ? ADANET_OK : fail_changed(loader, err);
}

/* Appends the rows that a scan gives, until there are `most` or more. */
static adanet_status append_scan(const struct scan_request *request, size_t most, struct rows *rows,
                                 adanet_error *err)
{
    size_t first = rows->count;
    struct scan *scan = NULL;
    struct scan_batch batch;
    adanet_status status = scan_open(request, &scan, err);
    while (status == ADANET_OK && rows->count < most &&
           (status = scan_next(scan, &batch, err)) == ADANET_OK && batch.rows.count > 0) {
        if (rows_reserve(rows, rows->count + batch.rows.count, rows->weights != NULL))
            rows_append(rows, &batch.rows);
        else
            status = fail_memory(err);
    }
    if (status == ADANET_OK && rows->weights)
        scan_weights(scan, rows->weights + first);
    scan_close(scan);
    return status;
}

static bool has_known_target(const struct encoder *encoder, const struct rows *rows)
{
    for (size_t i = 0; i < rows->count * (size_t)rows->target_count; i++)
        if (encoder->targets[i % (size_t)rows->target_count].labels ? rows->targets[i] >= 0
                                                                    : !isnan(rows->targets[i]))
            return true;
    return false;
}

static adanet_status add_validation_rows(const struct dataset_request *request,
                                         struct dataset *dataset, adanet_error *err)
{
    const char *name = request->valid->names.items[0];
    const struct scan_request scan = {request->valid,
                                      dataset->encoder,
                                      request->options,
                                      .with_targets = true,
                                      .weights_as_given = request->encoder != NULL,
                                      .observer = request->observer};
    TRY(append_scan(&scan, SIZE_MAX, &dataset->rows, err));
    struct rows added = rows_from(&dataset->rows, dataset->training_count);
    if (!has_known_target(dataset->encoder, &added))
        return fail(err, ADANET_ERR_DATA, "%s has no row with a target that the model knows%s",
                    name, added.weights ? " and a weight above 0" : "");
    return copies_check_held_out(dataset, &added, "--valid", name, request->observer, err);
}

static adanet_status check_test_rows(const struct dataset_request *request,
                                     const struct dataset *dataset, adanet_error *err)
{
    const struct encoder *encoder = dataset->encoder;
    const struct scan_request scan = {request->test, encoder, request->options,
                                      .with_targets = true};
    struct rows rows = {.number_count = encoder->number_count,
                        .category_count = encoder->category_count,
                        .target_count = encoder->target_count};
    adanet_status status = append_scan(&scan, MOST_TEST_ROWS_CHECKED, &rows, err);
    if (status == ADANET_OK)
        status = copies_check_held_out(dataset, &rows, "--test", request->test->names.items[0],
                                       request->observer, err);
    rows_free(&rows);
    return status;
}

static uint64_t hash_scaling(uint64_t hash, const char *name, double center, double scale)
{
    return hash_bytes(random_key(hash, name), (const double[]){center, scale}, 2 * sizeof(double));
}

static uint64_t hash_encoder(const struct encoder *encoder)
{
    uint64_t hash = 0;
    for (int n = 0; n < encoder->number_count; n++) {
        const struct number_feature *number = &encoder->numbers[n];
        hash = hash_scaling(hash, number->name, number->center, number->scale);
    }
    for (int c = 0; c < encoder->category_count; c++) {
        const struct category_feature *category = &encoder->categories[c];
        hash = random_key(hash, category->name);
        for (size_t i = 0; i < category->spelling_count; i++)
            hash = random_key(hash, category->levels[i].text);
    }
    for (int t = 0; t < encoder->target_count; t++) {
        const struct target *target = &encoder->targets[t];
        hash = hash_scaling(hash + target->kind, target->name, target->center, target->scale);
        for (int i = 0; i < target->label_count; i++)
            hash = random_key(hash, target->labels[i]);
    }
    return hash;
}

static uint64_t fingerprint(const struct dataset *dataset)
{
    const struct rows *rows = &dataset->rows;
    size_t training = dataset->training_count;
    uint64_t hash = random_bits(hash_encoder(dataset->encoder),
                                2 * training + (dataset->task == TASK_MULTILABEL));
    hash = rows_hash(rows, 0, rows->count, hash);
    if (rows->weights)
        hash = hash_bytes(hash, rows->weights, rows->count * sizeof *rows->weights);
    if (dataset->groups)
        hash = hash_bytes(hash, dataset->groups, training * sizeof *dataset->groups);
    if (dataset->times)
        hash = hash_bytes(hash, dataset->times, training * sizeof *dataset->times);
    return hash;
}

/* A frequency table's levels and values are common, however few of its rows have them. */
static adanet_status fit_as_written_out(const struct dataset_request *request,
                                        struct loader *loader, adanet_error *err)
{
    struct survey *survey = &loader->survey;
    struct dataset *dataset = loader->dataset;
    if (loader->tabulation == NOT_TABULATED)
        return fit_encoder(survey, request, &dataset->encoder, err);
    survey->extra_copies = FREQUENCY_COPIES - 1;
    TRY(survey_run(survey, true, err));
    TRY(fit_encoder(survey, request, &dataset->encoder, err));
    survey->extra_copies = 0;
    return survey_run(survey, true, err);
}

/* Whether a row stands for many cases, for one, or for none that another does not. */
static adanet_status settle_evidence(const struct dataset_request *request, struct loader *loader,
                                     adanet_error *err)
{
    struct dataset *dataset = loader->dataset;
    const char *name = loader->survey.source.name;
    if (loader->weights && !request->encoder && loader->survey.options.scale_targets)
        weights_standardize_targets(dataset->encoder, &dataset->rows);
    if (loader->tabulation == TABULATED_RATES) {
        observer_tell(request->observer, ADANET_NOTE,
                      "%s is a frequency table: its rates are taken as exact, so its score holds "
                      "only if each cell stands for many cases",
                      name);
        return frequency_write_out(dataset, loader->tabulation, err);
    }
    if (loader->tabulation == TABULATED_CASES) {
        TRY(frequency_write_out(dataset, loader->tabulation, err));
        observer_tell(request->observer, ADANET_NOTE,
                      "%s is a frequency table of %zu cases, each of which counts as a row", name,
                      dataset->training_count);
        uint32_t *owners = ARENA_NEW(&loader->survey.arena, uint32_t, dataset->training_count);
        for (uint32_t row = 0; owners && row < dataset->training_count; row++)
            owners[row] = row;
        return owners ? pool_owned_levels(dataset, owners, err) : fail_memory(err);
    }
    if (dataset->rows.weights && count_effective_rows(dataset) < FEWEST_EFFECTIVE_ROWS)
        return fail(err, ADANET_ERR_DATA,
                    "%s: one row has nearly all of the weight, so the others teach nothing; check "
                    "--weight",
                    name);
    if (request->encoder)
        return ADANET_OK;
    TRY(copies_group(dataset, request->observer, err));
    return dataset->groups ? pool_owned_levels(dataset, dataset->groups, err) : ADANET_OK;
}

/* A run of format 1 goes on with the rows that it began with: its cells read as they were, its
 * weights unscaled, and rows of weight 0 among them. */
static void read_as_format_1(struct survey *survey)
{
    survey->options.conventions.is_format_1 = true;
    for (int c = 0; c < survey->column_count; c++)
        survey->columns[c].conventions.is_format_1 = true;
}

static adanet_status load(const struct dataset_request *request, struct loader *loader,
                          adanet_error *err)
{
    struct survey *survey = &loader->survey;
    struct dataset *dataset = loader->dataset;
    TRY(schema_open(request, survey, err));
    if (survey->target_count == 0)
        return fail(err, ADANET_ERR_USAGE,
                    "name the column to predict with --target (data.target); `adanet inspect` "
                    "lists the columns");
    if (request->encoder)
        read_as_format_1(survey);
    TRY(schema_infer(survey, err));
    if (survey->weightless_rows > 0 && survey->rows < 2)
        return fail(err, ADANET_ERR_DATA, "%s has %s row with a weight above 0; check --weight",
                    survey->source.name, survey->rows ? "only one" : "no");
    if (!request->encoder)
        TRY(frequency_recognize(survey, &loader->tabulation, err));
    TRY(fit_as_written_out(request, loader, err));
    TRY(describe_table(survey, dataset->encoder->targets, &dataset->description, err));
    TRY(prepare(loader, err));
    TRY(encode_training_rows(loader, err));
    TRY(audit_rows(dataset, request->observer, err));
    TRY(settle_evidence(request, loader, err));
    if (request->test && table_can_be_read_again(request->test))
        TRY(check_test_rows(request, dataset, err));
    if (request->valid)
        TRY(add_validation_rows(request, dataset, err));
    dataset->task = survey->options.task;
    dataset->fingerprint = fingerprint(dataset);
    return ADANET_OK;
}

adanet_status dataset_load(const struct dataset_request *request, struct dataset **out,
                           adanet_error *err)
{
    struct loader loader = {.dataset = NEW(struct dataset, 1)};
    adanet_status status = loader.dataset ? load(request, &loader, err) : fail_memory(err);
    lexicon_free(&loader.groups);
    survey_free(&loader.survey);
    *out = status == ADANET_OK ? loader.dataset : NULL;
    if (status != ADANET_OK)
        dataset_free(loader.dataset);
    return status;
}

adanet_status dataset_inspect(const struct dataset_request *request, cJSON **out, adanet_error *err)
{
    struct survey survey;
    struct target *targets = NULL;
    *out = NULL;
    adanet_status status = schema_open(request, &survey, err);
    if (status == ADANET_OK)
        status = schema_infer(&survey, err);
    if (status == ADANET_OK)
        status = fit_targets(&survey, request->prefer_regression, &survey.arena, &targets, err);
    if (status == ADANET_OK)
        status = describe_table(&survey, targets, out, err);
    survey_free(&survey);
    return status;
}

void dataset_free(struct dataset *dataset)
{
    if (!dataset)
        return;
    encoder_free(dataset->encoder);
    rows_free(&dataset->rows);
    free(dataset->groups);
    free(dataset->times);
    free(dataset->origins);
    cJSON_Delete(dataset->description);
    free(dataset);
}
