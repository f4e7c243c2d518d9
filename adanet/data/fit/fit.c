#include "adanet/data/fit/fit.h"

#include "adanet/data/fit/levels.h"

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
                        struct encoder *encoder)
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
        summary_fit(&parts[part], survey->options.scale_numbers, &encoder->arena, number);
    }
}

static bool fit_category(const struct survey *survey, const struct column *column,
                         struct encoder *encoder)
{
    struct levels levels;
    struct category_feature *category = &encoder->categories[encoder->category_count++];
    category->input = encoder->input_count;
    bool enough_memory = levels_of(column, survey->labelled_rows, &levels);
    if (enough_memory)
        levels_fit(&levels, column->type == COLUMN_NUMERIC, &encoder->arena, category);
    levels_free(&levels);
    return enough_memory;
}

static adanet_status fit_columns(const struct survey *survey, struct encoder *encoder,
                                 adanet_error *err)
{
    size_t views = count_second_views(survey);
    for (int c = 0; c < survey->column_count; c++) {
        const struct column *column = &survey->columns[c];
        encoder->columns[encoder->column_count++] = (struct table_column){
            .name = arena_text(&encoder->arena, column->name),
            .type = column->role == ROLE_NONE ? COLUMN_IGNORED : column->type,
            .role = column->role,
            .conventions = {.decimal = column->conventions.decimal,
                            .order = column->conventions.order},
            .order_is_assumed = column->type == COLUMN_DATETIME &&
                                !column->conventions.order_given &&
                                column->found.evidence.ordered_dates == 0,
            .has_percentages = column->found.evidence.percentages > 0,
        };
        if (column->role != ROLE_INPUT)
            continue;
        if (column->type != COLUMN_CATEGORICAL)
            fit_numbers(survey, column, encoder);
        if ((column->type == COLUMN_CATEGORICAL || gets_second_view(survey, column, views)) &&
            !fit_category(survey, column, encoder))
            return fail_memory(err);
        encoder->input_count++;
    }
    if (encoder->input_count == 0)
        return fail(err, ADANET_ERR_DATA,
                    "%s has no column to learn from; `adanet inspect` shows how each was read, and "
                    "--numeric or --categorical keeps one that was ignored",
                    survey->source.name);
    return ADANET_OK;
}

adanet_status fit_encoder(const struct survey *survey, bool prefer_regression, struct encoder **out,
                          adanet_error *err)
{
    struct encoder *encoder = *out = NEW(struct encoder, 1);
    if (!encoder)
        return fail_memory(err);
    struct arena *arena = &encoder->arena;
    size_t count = (size_t)survey->column_count;
    size_t parts = 0;
    for (size_t c = 0; c < count; c++)
        parts += (size_t)survey->columns[c].found.part_count;
    encoder->columns = ARENA_NEW(arena, struct table_column, count);
    encoder->numbers = ARENA_NEW(arena, struct number_feature, parts);
    encoder->categories = ARENA_NEW(arena, struct category_feature, count);
    encoder->missing = missing_values_join(survey->options.conventions.missing.texts,
                                           (struct text_list){0}, arena);
    encoder->has_header = survey->source.readers->has_header;
    encoder->target_count = survey->target_count;
    if (arena->failed)
        return fail_memory(err);
    TRY(fit_targets(survey, prefer_regression, arena, &encoder->targets, err));
    TRY(fit_columns(survey, encoder, err));
    return encoder_link(encoder, err);
}
