#include "adanet/data/dataset.h"

#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "adanet/data/checks/leaks.h"
#include "adanet/data/copies/copies.h"
#include "adanet/data/copies/independence.h"
#include "adanet/data/copies/owners.h"
#include "adanet/data/encode/loader.h"
#include "adanet/data/fit/describe.h"
#include "adanet/data/fit/fit.h"
#include "adanet/data/fit/schema.h"
#include "adanet/data/fit/targets.h"
#include "adanet/data/images/fit.h"
#include "adanet/data/scan.h"
#include "adanet/data/series/history.h"
#include "adanet/data/weights/frequency.h"
#include "adanet/data/weights/weights.h"

/* Below this, one row has some 95% of the weight. */
#define FEWEST_EFFECTIVE_ROWS 1.1

/* A table on its way from files to a dataset. */
struct loading {
    const struct dataset_request *request;
    struct dataset *dataset;
    struct survey survey;
    enum tabulation tabulation;
    struct loader loader;
    struct lexicon groups;
    uint32_t group_count;
};

/* Numbers the groups by first appearance, without the missing values. False means no memory. */
static bool number_groups(struct loading *loading, const struct level_list *levels)
{
    uint32_t missing = UINT32_MAX;
    for (size_t i = 0; i < levels->count; i++)
        if (!levels->items[i].text)
            missing = levels->items[i].first;
    loading->group_count = (uint32_t)levels->count - (missing != UINT32_MAX);
    for (size_t i = 0; i < levels->spelling_count; i++) {
        struct level level = levels->spellings[i];
        uint32_t first = levels->items[level.code].first;
        level.code = first - (first > missing);
        if (!lexicon_add(&loading->groups, &level))
            return false;
    }
    return true;
}

static adanet_status prepare(struct loading *loading, adanet_error *err)
{
    struct survey *survey = &loading->survey;
    struct dataset *dataset = loading->dataset;
    const struct encoder *encoder = dataset->encoder;
    TRY(survey_check_size(survey,
                          encoder_empty_rows(encoder, false).pixel_words + encoder->number_count +
                              encoder->category_count + encoder->target_count,
                          err));
    dataset->time_column = survey->time;
    dataset->rows = encoder_empty_rows(encoder, true);
    loading->loader = (struct loader){
        .binding = {encoder, NULL, survey->source.positions,
                    ARENA_NEW(&survey->arena, struct conventions, (size_t)survey->column_count)},
        .weight = survey->weight,
        .weights_as_given = survey_is_format_1(survey),
        .pool = survey->pool,
        .row_capacity = survey->labelled_rows,
    };
    bool has_origins = loading->tabulation == NOT_TABULATED;
    if (survey->arena.failed ||
        !rows_reserve(&dataset->rows, survey->labelled_rows, encoder_weighs_rows(encoder)) ||
        (survey->group >= 0 &&
         !(number_groups(loading, &survey->columns[survey->group].found.levels) &&
           (dataset->groups = NEW(uint32_t, survey->rows)))) ||
        (survey->time >= 0 && !(dataset->times = NEW(double, survey->rows))) ||
        (has_origins && !(dataset->origins = NEW(size_t, survey->rows))))
        return fail_memory(err);
    survey_forget(survey);
    return ADANET_OK;
}

static adanet_status read_time(const struct survey *survey, size_t row, double *out,
                               adanet_error *err)
{
    const struct column *column = &survey->columns[survey->time];
    const adanet_value *cell = cell_at(survey_cells(survey, survey->time), row);
    struct reading reading = cell_read(cell, &column->conventions);
    *out = reading.value - 60.0 * reading.zone; /* rows are in order by UTC */
    if (isfinite(*out) && (reading.kind == CELL_DATE) == (column->type == COLUMN_DATETIME))
        return ADANET_OK;
    return fail(err, ADANET_ERR_DATA,
                "%s, column '%s': `data.time` needs a date or a number in every row, not '%s'",
                PLACE(survey->source.reader, row), SHOWN(column), CELL_EXCERPT(cell));
}

/* A row without a group is a group of its own. */
static uint32_t read_group(struct loading *loading, size_t row)
{
    const struct survey *survey = &loading->survey;
    int group = lexicon_find(&loading->groups, cell_at(survey_cells(survey, survey->group), row),
                             &survey->columns[survey->group].conventions);
    return group >= 0 ? (uint32_t)group : loading->group_count++;
}

static adanet_status add_block(struct loading *loading, adanet_error *err)
{
    const struct survey *survey = &loading->survey;
    struct dataset *dataset = loading->dataset;
    struct binding *binding = &loading->loader.binding;
    size_t first = dataset->rows.count;
    binding->reader = survey->source.reader;
    for (int c = 0; c < survey->column_count; c++)
        binding->conventions[c] = survey->columns[c].conventions;
    TRY(loader_add_block(&loading->loader, &dataset->rows, err));
    for (size_t row = first; row < MIN(dataset->rows.count, survey->rows); row++) {
        if (dataset->origins)
            dataset->origins[row] = binding->reader->block.lines[row - first] - 1;
        if (dataset->times)
            TRY(read_time(survey, row - first, &dataset->times[row], err));
        if (dataset->groups)
            dataset->groups[row] = read_group(loading, row - first);
    }
    return ADANET_OK;
}

static adanet_status encode_training_rows(struct loading *loading, adanet_error *err)
{
    struct survey *survey = &loading->survey;
    struct rows *rows = &loading->dataset->rows;
    TRY(prepare(loading, err));
    do {
        TRY(survey_next(survey, err));
        if (survey->source.reader)
            TRY(add_block(loading, err));
    } while (survey->source.reader);
    if (rows->count < survey->labelled_rows || rows->count > survey->rows)
        return fail(err, ADANET_ERR_DATA, "%s changed while it was being read; try again",
                    survey->source.name);
    loading->dataset->training_count = rows->count;
    if (loading->request->backbone && !images_fit_features(loading->dataset->encoder, rows))
        return fail_memory(err);
    if (rows->weights)
        loader_weights(&loading->loader, rows->weights);
    return ADANET_OK;
}

/* Appends the rows that a scan gives, until there are `most` or more. */
static adanet_status append_scan(const struct scan_request *request, size_t most, struct rows *rows,
                                 adanet_error *err)
{
    size_t first = rows->count;
    OWNED(scan_close) struct scan *scan = NULL;
    struct scan_batch batch;
    TRY(scan_open(request, &scan, err));
    while (rows->count < most) {
        TRY(scan_next(scan, &batch, err));
        if (batch.rows.count == 0)
            break;
        if (!rows_reserve(rows, rows->count + batch.rows.count, rows->weights != NULL) ||
            !rows_append(rows, &batch.rows))
            return fail_memory(err);
    }
    if (rows->weights)
        scan_weights(scan, rows->weights + first);
    return ADANET_OK;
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
                                      .pool = request->pool,
                                      .observer = request->observer};
    TRY(append_scan(&scan, SIZE_MAX, &dataset->rows, err));
    struct rows added = rows_from(&dataset->rows, dataset->training_count);
    if (!has_known_target(dataset->encoder, &added))
        return fail(err, ADANET_ERR_DATA, "%s has no row with a target that the model knows%s",
                    name, added.weights ? " and a weight above 0" : "");
    return copies_check_held_out(dataset, &added, "`valid`", name, request->observer, err);
}

static adanet_status check_test_rows(const struct dataset_request *request,
                                     const struct dataset *dataset, adanet_error *err)
{
    const struct encoder *encoder = dataset->encoder;
    const struct scan_request scan = {request->test, encoder, request->options,
                                      .with_targets = true, .pool = request->pool};
    SCOPED(rows_free) struct rows rows = encoder_empty_rows(encoder, true);
    TRY(append_scan(&scan, MOST_TEST_ROWS_CHECKED, &rows, err));
    return copies_check_held_out(dataset, &rows, "`test`", request->test->names.items[0],
                                 request->observer, err);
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
    if (rows->frames)
        hash = hash_bytes(hash, rows->frames, rows->count * sizeof *rows->frames);
    if (dataset->groups)
        hash = hash_bytes(hash, dataset->groups, training * sizeof *dataset->groups);
    if (dataset->times)
        hash = hash_bytes(hash, dataset->times, training * sizeof *dataset->times);
    return hash;
}

/* A frequency table's levels and values are common, however few of its rows have them. */
static adanet_status fit_as_written_out(struct loading *loading, adanet_error *err)
{
    struct survey *survey = &loading->survey;
    survey->extra_copies = FREQUENCY_COPIES - 1;
    TRY(survey_run(survey, true, err));
    TRY(fit_encoder(survey, loading->request, &loading->dataset->encoder, err));
    survey->extra_copies = 0;
    return survey_run(survey, true, err);
}

/* Settles whether a row stands for many cases, for one, or for a case that another row has too. */
static adanet_status weigh_rows(const struct loading *loading, adanet_error *err)
{
    const struct survey *survey = &loading->survey;
    struct dataset *dataset = loading->dataset;
    bool are_counts = survey->options.targets_are_counts;
    if ((dataset->rows.weights || dataset->rows.frames || are_counts) &&
        !survey_is_format_1(survey) && survey->options.scale_targets)
        weights_standardize_targets(dataset->encoder, &dataset->rows, are_counts);
    if (loading->tabulation != NOT_TABULATED)
        return frequency_write_out(survey, loading->tabulation, dataset, err);
    if (dataset->rows.weights && count_effective_rows(dataset) < FEWEST_EFFECTIVE_ROWS)
        return fail(err, ADANET_ERR_DATA,
                    "%s: one row has nearly all of the weight, so the others teach nothing; check "
                    "`data.%s`",
                    survey->source.name, survey->weight >= 0 ? "weight" : "exposure");
    if (survey_is_format_1(survey))
        return ADANET_OK;
    TRY(copies_group(dataset, survey->observer, err));
    return dataset->groups ? pool_owned_levels(dataset, dataset->groups, err) : ADANET_OK;
}

static adanet_status check_frames(const struct dataset_request *request,
                                  const struct data_options *options, adanet_error *err)
{
    if (options->exposure && !request->targets_are_counts)
        return fail(
            err, ADANET_ERR_USAGE,
            "`data.exposure` needs a loss for counts; add `loss=poisson`, or `loss=tweedie` "
            "for amounts");
    if (options->offset && request->targets_are_counts)
        return fail(err, ADANET_ERR_USAGE,
                    "`data.offset` would make counts negative; give `data.exposure` in its place");
    return ADANET_OK;
}

/* This waits for the groups and copies, as a term that only one of them has is not kept. */
static adanet_status fit_bags(struct dataset *dataset, const char *name, adanet_error *err)
{
    struct encoder *encoder = dataset->encoder;
    TRY(bags_fit(encoder->bags, &dataset->rows, dataset->groups, err));
    bool has_any = false;
    for (const struct input_column *input = encoder->inputs;
         input < encoder->inputs + encoder->input_count; input++)
        has_any |= !input_is_only_bag(input) || encoder->bags[input->bag].keys.count > 0;
    if (!has_any)
        return fail(err, ADANET_ERR_DATA,
                    "%s has nothing to learn from: no word or index comes in two unrelated rows",
                    name);
    return ADANET_OK;
}

static adanet_status load(struct loading *loading, adanet_error *err)
{
    const struct dataset_request *request = loading->request;
    struct survey *survey = &loading->survey;
    struct dataset *dataset = loading->dataset;
    TRY(schema_open(request, survey, err));
    TRY(check_frames(request, &survey->options, err));
    survey->options.targets_are_counts = request->targets_are_counts;
    if (survey->target_count == 0 && survey->source.readers->format == &images_format)
        return fail(
            err, ADANET_ERR_USAGE,
            "%s has no labels; put the images in a directory for each class, or list them in "
            "a table and give `data.image`",
            survey->source.name);
    if (survey->target_count == 0 && survey->source.readers->format == &array_format)
        return fail(err, ADANET_ERR_USAGE, "%s has no labels; name their file with `labels`",
                    survey->source.name);
    if (survey->target_count == 0)
        return fail(err, ADANET_ERR_USAGE,
                    "name the column to predict with `data.target`; adanet_table_inspect() "
                    "lists the columns");
    TRY(schema_infer(survey, err));
    if (survey->weightless_rows > 0 && survey->rows < 2)
        return fail(err, ADANET_ERR_DATA,
                    "%s has %s row with a weight above 0; check `data.weight`", survey->source.name,
                    survey->rows ? "only one" : "no");
    if (!survey_is_format_1(survey) && survey->image < 0)
        TRY(frequency_recognize(survey, &loading->tabulation, err));
    TRY(loading->tabulation == NOT_TABULATED ? fit_encoder(survey, request, &dataset->encoder, err)
                                             : fit_as_written_out(loading, err));
    TRY(describe_table(survey, dataset->encoder->targets, &dataset->description, err));
    TRY(encode_training_rows(loading, err));
    if (!request->are_windows) {
        leaks_warn(dataset, request->observer);
        TRY(weigh_rows(loading, err));
    }
    TRY(fit_bags(dataset, survey->source.name, err));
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
    struct loading loading = {.request = request, .dataset = NEW(struct dataset, 1)};
    adanet_status status = loading.dataset ? load(&loading, err) : fail_memory(err);
    loader_free(&loading.loader);
    lexicon_free(&loading.groups);
    survey_free(&loading.survey);
    *out = status == ADANET_OK ? loading.dataset : NULL;
    if (status != ADANET_OK)
        dataset_free(loading.dataset);
    return status;
}

adanet_status dataset_inspect(const struct dataset_request *request, cJSON **out, adanet_error *err)
{
    SCOPED(survey_free) struct survey survey = {0};
    struct target *targets = NULL;
    *out = NULL;
    TRY(schema_open(request, &survey, err));
    TRY(schema_infer(&survey, err));
    TRY(fit_targets(&survey, request->prefer_regression, &survey.arena, &targets, err));
    return describe_table(&survey, targets, out, err);
}

void dataset_free(struct dataset *dataset)
{
    if (!dataset)
        return;
    encoder_free(dataset->encoder);
    rows_free(&dataset->rows);
    free(dataset->groups);
    free(dataset->times);
    history_free(dataset->history);
    free(dataset->origins);
    cJSON_Delete(dataset->description);
    free(dataset);
}
