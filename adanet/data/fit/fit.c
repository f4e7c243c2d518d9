#include "adanet/data/fit/fit.h"

#include <string.h>

#include "adanet/data/fit/targets.h"
#include "adanet/data/images/fit.h"

enum {
    FEW_VALUES = 16,         /* knots already tell this many apart */
    MOST_CODED_COLUMNS = 64, /* more columns of whole numbers than this are measurements */
    MOST_CODES = 16 << 20,   /* over all rows, which bounds what second views cost */
};

/* Identifiers are whole numbers that come again. */
static bool may_be_codes(const struct column *column)
{
    const struct summary *values = column->found.parts;
    return column->role == ROLE_INPUT && column->type == COLUMN_NUMERIC && !values->has_fractions &&
           !values->is_sampled && values->share_count > FEW_VALUES &&
           values->share_count <= values->count / 2;
}

/* How many numeric columns get a second view as codes. */
static size_t count_second_views(const struct survey *survey)
{
    size_t count = 0;
    for (int c = 0; c < survey->column_count; c++)
        count += may_be_codes(&survey->columns[c]);
    return count > MOST_CODED_COLUMNS ? 0 : MIN(count, MOST_CODES / survey->labelled_rows);
}

/* Where not all fit, those with the most values get one. */
static bool gets_second_view(const struct survey *survey, const struct column *column, size_t views)
{
    if (views == 0 || !may_be_codes(column))
        return false;
    size_t ahead = 0;
    size_t own = column->found.parts->share_count;
    for (const struct column *other = survey->columns;
         other < survey->columns + survey->column_count; other++)
        ahead += may_be_codes(other) && other->found.parts->share_count + (other < column) > own;
    return ahead < views;
}

static void fit_numbers(const struct survey *survey, const struct column *column,
                        struct number_fitting fitting, struct encoder *encoder)
{
    const struct summary *parts = column->found.parts;
    /* Within one day, the hour only repeats the value. */
    bool one_day =
        floor(parts->least / SECONDS_PER_DAY) == floor(parts->greatest / SECONDS_PER_DAY);
    for (int part = 0; part < (one_day ? 1 : column->found.part_count); part++) {
        if (part != PART_VALUE && parts[part].share_count < 2)
            continue;
        struct number_feature *number = &encoder->numbers[encoder->number_count++];
        number->input = encoder->input_count;
        number->part = (enum date_part)part;
        number->has_missing = parts->count + column->found.infinities < survey->labelled_rows;
        summary_fit(&parts[part], fitting, &encoder->arena, number);
    }
}

static bool fit_category(const struct survey *survey, struct column *column,
                         struct encoder *encoder)
{
    bool from_numbers = column->type == COLUMN_NUMERIC;
    if (from_numbers && !levels_find(column, survey->labelled_rows))
        return false;
    struct category_feature *category = &encoder->categories[encoder->category_count++];
    category->input = encoder->input_count;
    levels_fit(&column->found.levels, from_numbers, encoder->is_format_1, &encoder->arena,
               category);
    return true;
}

static size_t largest_group(const struct survey *survey)
{
    if (survey->group < 0)
        return 1;
    const struct level_list *groups = &survey->columns[survey->group].found.levels;
    for (size_t i = 0; i < groups->count; i++)
        if (groups->items[i].text)
            return groups->items[i].count;
    return 1;
}

static adanet_status fit_columns(const struct survey *survey, struct encoder *encoder,
                                 adanet_error *err)
{
    bool as_format_1 = encoder->is_format_1;
    struct number_fitting fitting = {survey->options.scale_numbers, !as_format_1,
                                     largest_group(survey)};
    size_t views = count_second_views(survey);
    for (int c = 0; c < survey->column_count; c++) {
        struct column *column = &survey->columns[c];
        enum column_role role = column->also_input && !as_format_1 ? ROLE_INPUT : column->role;
        encoder->columns[encoder->column_count++] = (struct table_column){
            .name = arena_text(&encoder->arena, column->name),
            .type = column_final_type(column),
            .role = role,
            .conventions = column->conventions,
            .order_is_assumed = column->type == COLUMN_DATETIME &&
                                !column->conventions.order_given &&
                                column->found.evidence.ordered_dates == 0,
            .has_percentages = column->found.evidence.percentages > 0,
            .is_complete = column->type == COLUMN_CATEGORICAL &&
                           column->found.evidence.kinds[CELL_MISSING] == 0 &&
                           column->found.evidence.kinds[CELL_NA] == 0,
            .padding = column->found.padding,
        };
        if (role != ROLE_INPUT)
            continue;
        if (column->type == COLUMN_IMAGE)
            images_fit(survey, encoder);
        else if (column->type != COLUMN_CATEGORICAL)
            fit_numbers(survey, column, fitting, encoder);
        if (column->reads_text || column->is_sparse) /* dataset.c fits it, to the encoded rows */
            encoder->bags[encoder->bag_count++] =
                (struct bag_feature){.input = encoder->input_count, .is_text = column->reads_text};
        if ((column_final_type(column) == COLUMN_CATEGORICAL ||
             gets_second_view(survey, column, views)) &&
            !fit_category(survey, column, encoder))
            return fail_memory(err);
        encoder->input_count++;
    }
    if (encoder->input_count == 0)
        return fail(
            err, ADANET_ERR_DATA,
            "%s has no column to learn from; adanet_table_inspect() shows how each was read, and "
            "`data.numeric`, `data.categorical`, `data.text` or `data.image` keeps one that was "
            "ignored",
            survey->source.name);
    return ADANET_OK;
}

static adanet_status fit(const struct survey *survey, const struct dataset_request *request,
                         struct encoder **out, adanet_error *err)
{
    struct encoder *encoder = *out = NEW(struct encoder, 1);
    if (!encoder)
        return fail_memory(err);
    struct arena *arena = &encoder->arena;
    size_t count = (size_t)survey->column_count;
    size_t parts = request->backbone ? (size_t)request->backbone->width : 0;
    for (size_t c = 0; c < count; c++)
        parts += (size_t)survey->columns[c].found.part_count;
    encoder->columns = ARENA_NEW(arena, struct table_column, count);
    encoder->numbers = ARENA_NEW(arena, struct number_feature, parts);
    encoder->categories = ARENA_NEW(arena, struct category_feature, count);
    encoder->bags = ARENA_NEW(arena, struct bag_feature, count);
    encoder->missing = missing_values_join(survey->options.conventions.missing.texts,
                                           (struct text_list){0}, arena);
    encoder->backbone = request->backbone;
    encoder->has_header = survey->source.readers->has_header;
    encoder->is_format_1 = survey_is_format_1(survey);
    encoder->target_count = survey->target_count;
    if (arena->failed)
        return fail_memory(err);
    TRY(fit_targets(survey, request->prefer_regression, arena, &encoder->targets, err));
    TRY(fit_columns(survey, encoder, err));
    return encoder_link(encoder, err);
}

static bool same_target(const struct target *a, const struct target *b)
{
    bool same = a->column == b->column && a->kind == b->kind && a->label_count == b->label_count;
    for (int i = 0; same && i < a->label_count; i++)
        same = strcmp(a->labels[i], b->labels[i]) == 0;
    return same;
}

static enum column_role given_role(const struct table_column *column)
{
    return column->role == ROLE_INPUT || column->role == ROLE_TIME ? ROLE_NONE : column->role;
}

/* Whether both read the same columns for the same ends, though perhaps not the same inputs. */
static bool same_table(const struct encoder *a, const struct encoder *b)
{
    bool same = a->column_count == b->column_count && a->target_count == b->target_count;
    for (int c = 0; same && c < a->column_count; c++)
        same = strcmp(a->columns[c].name, b->columns[c].name) == 0 &&
               given_role(&a->columns[c]) == given_role(&b->columns[c]);
    for (int t = 0; same && t < a->target_count; t++)
        same = same_target(&a->targets[t], &b->targets[t]);
    return same;
}

adanet_status fit_encoder(const struct survey *survey, const struct dataset_request *request,
                          struct encoder **out, adanet_error *err)
{
    TRY(fit(survey, request, out, err));
    if (!cJSON_IsObject(request->encoder))
        return ADANET_OK;
    struct encoder *stored;
    TRY(encoder_from_json(request->encoder, &stored, err));
    bool suits = same_table(stored, *out);
    encoder_free(suits ? *out : stored);
    if (suits)
        *out = stored;
    return ADANET_OK;
}
