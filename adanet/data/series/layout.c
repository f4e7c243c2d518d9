#include "adanet/data/series/layout.h"

#include <float.h>

static const struct field covariate_fields[] = {
    {FIELD(struct covariate, name, TEXT)},
    {FIELD(struct covariate, type, CHOICE), .choices = column_type_names},
    {FIELD(struct covariate, is_known, BOOL)},
    {FIELD(struct covariate, has_blanks, BOOL)},
    {0},
};

static const struct field frequency_fields[] = {
    {FIELD(struct frequency, unit, CHOICE), .choices = time_unit_names},
    {FIELD(struct frequency, step, NUMBER), DBL_MIN, LARGEST_NUMBER},
    {0},
};

static const struct field layout_fields[] = {
    {FIELD(struct series_layout, time, TEXT)},
    {FIELD(struct series_layout, target, TEXT)},
    {FIELD(struct series_layout, keys, TEXTS)},
    {FIELD(struct series_layout, frequency, INLINE), .fields = frequency_fields},
    {FIELD(struct series_layout, horizon, INT), 1, MAX_HORIZON},
    {FIELD(struct series_layout, season, INT), 1, MAX_SEASON},
    {FIELD(struct series_layout, lookback, INT), 1, MAX_LOOKBACK},
    {FIELD(struct series_layout, cycle, INT), 0, MAX_LOOKBACK},
    {FIELD(struct series_layout, calendar, INT), 0, (1 << PART_COUNT) - 1},
    {FIELD(struct series_layout, least_unit, NUMBER), DBL_MIN, DBL_MAX},
    {FIELD(struct series_layout, missing, TEXTS)},
    {FIELD(struct series_layout, date_order, CHOICE), .choices = date_order_names},
    {FIELD(struct series_layout, decimal_comma, BOOL)},
    {0},
};

void series_layout_write(const struct series_layout *layout, cJSON *object)
{
    fields_write(layout_fields, layout, json_add_object(object, "windows"));
    cJSON *list = json_add_list(object, "covariates");
    for (int i = 0; i < layout->covariate_count; i++)
        fields_write(covariate_fields, &layout->covariates[i], json_add_object(list, NULL));
}

static adanet_status read_layout(const cJSON *object, struct arena *arena,
                                 struct series_layout *layout, adanet_error *err)
{
    TRY(fields_read(layout_fields, json_get(object, "windows"), "series", arena, layout, err));
    const cJSON *list = json_get(object, "covariates"), *item;
    int count = cJSON_GetArraySize(list);
    layout->covariates = ARENA_NEW(arena, struct covariate, (size_t)count);
    if (!layout->covariates)
        return fail_memory(err);
    bool is_whole = count <= MAX_COVARIATES && layout->time && layout->target &&
                    layout->frequency.step > 0 && layout->least_unit > 0 && layout->horizon > 0 &&
                    layout->season > 0 && layout->lookback > 0;
    cJSON_ArrayForEach (item, list) {
        struct covariate *covariate = &layout->covariates[layout->covariate_count++];
        TRY(fields_read(covariate_fields, item, "series.covariates", arena, covariate, err));
        is_whole &= covariate->name && covariate_may_be(covariate->type);
    }
    return is_whole ? ADANET_OK : fail(err, ADANET_ERR_USAGE, "series: a key is missing");
}

adanet_status series_layout_read(const cJSON *object, struct arena *arena,
                                 const struct series_layout **out, adanet_error *err)
{
    struct series_layout *layout = ARENA_NEW(arena, struct series_layout, 1);
    *out = layout;
    adanet_status status = layout ? read_layout(object, arena, layout, err) : fail_memory(err);
    if (status != ADANET_ERR_USAGE)
        return status;
    error_prefix(err, "the encoder is damaged");
    return ADANET_ERR_DATA;
}

void series_layout_describe(const struct series_layout *layout, cJSON *object)
{
    json_add_text(object, "target", layout->target);
    json_add_text(object, "time", layout->time);
    json_add_texts(object, "keys", layout->keys.items, layout->keys.count);
    json_add_text(object, "frequency", FREQUENCY_TEXT(layout->frequency));
    json_add_number(object, "horizon", layout->horizon);
    json_add_number(object, "season", layout->season);
    json_add_number(object, "lookback", layout->lookback);
    cJSON *known = json_add_list(object, "known"), *fixed = json_add_list(object, "static");
    for (int i = 0; i < layout->covariate_count; i++)
        json_add_text(layout->covariates[i].is_known ? known : fixed, NULL,
                      layout->covariates[i].name);
}
