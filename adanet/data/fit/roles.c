#include "adanet/data/fit/roles.h"

#include "adanet/data/images/fit.h"
#include "adanet/data/read/names.h"

static adanet_status find_column(const struct survey *survey, const char *name, struct column **out,
                                 adanet_error *err)
{
    const struct source *source = &survey->source;
    int found = names_find(&source->names, name);
    *out = &survey->columns[MAX(found, 0)];
    return found >= 0 ? ADANET_OK
                      : names_fail(&source->names, source->readers->has_header, source->name, name,
                                   ADANET_ERR_USAGE, err);
}

static const char *key_of(enum column_role role)
{
    return role == ROLE_NONE ? "ignore" : column_role_names[role];
}

static adanet_status give_role(struct survey *survey, const char *name, enum column_role role,
                               adanet_error *err)
{
    if (!name)
        return ADANET_OK;
    struct column *column = NULL;
    TRY(find_column(survey, name, &column, err));
    column->also_input = role == ROLE_TIME;
    /* Such a column keeps its role, and is no input. */
    if (role == ROLE_NONE && column->role != ROLE_INPUT && column->role != ROLE_TARGET)
        return ADANET_OK;
    if (column->role != ROLE_INPUT)
        return fail(err, ADANET_ERR_USAGE,
                    "column '%s' is given to `data.%s` and again to `data.%s`; drop one",
                    SHOWN(column), key_of(column->role), key_of(role));
    int position = (int)(column - survey->columns);
    column->role = role;
    if (role == ROLE_TARGET)
        survey->targets[survey->target_count++] = position;
    else if (role == ROLE_WEIGHT)
        survey->weight = position;
    else if (role == ROLE_GROUP)
        survey->group = position;
    else if (role == ROLE_TIME)
        survey->time = position;
    return ADANET_OK;
}

static void fix_type(struct column *column, enum column_type type, const char *reason)
{
    column->type = type;
    column->type_given = true;
    column_explain(column, "%s", reason);
}

static adanet_status give_types(struct survey *survey, struct text_list names,
                                enum column_type type, adanet_error *err)
{
    for (int i = 0; i < names.count; i++) {
        struct column *column = NULL;
        TRY(find_column(survey, names.items[i], &column, err));
        if (column->type_given && column->type != type)
            return fail(
                err, ADANET_ERR_USAGE,
                "column '%s' is given to both `data.categorical` and `data.numeric`; drop one",
                SHOWN(column));
        if (column->role != ROLE_TIME)
            fix_type(column, type,
                     type == COLUMN_NUMERIC ? "named by `data.numeric`"
                                            : "named by `data.categorical`");
    }
    return ADANET_OK;
}

static adanet_status give_texts(struct survey *survey, adanet_error *err)
{
    for (int i = 0; i < survey->options.text.count; i++) {
        struct column *column = NULL;
        TRY(find_column(survey, survey->options.text.items[i], &column, err));
        if (column->type_given && !column->reads_text)
            return fail(err, ADANET_ERR_USAGE,
                        "column '%s' is given to `data.text` and to `data.categorical` or "
                        "`data.numeric`; drop one",
                        SHOWN(column));
        if (column->role != ROLE_INPUT && column->role != ROLE_NONE)
            return fail(err, ADANET_ERR_USAGE,
                        "column '%s' is no input, so `data.text` cannot name it", SHOWN(column));
        fix_type(column, COLUMN_CATEGORICAL, "named by `data.text`");
        column->reads_text = true;
    }
    return ADANET_OK;
}

static adanet_status mark_sparse(struct survey *survey, adanet_error *err)
{
    for (int c = 0; c < survey->column_count; c++) {
        struct column *column = &survey->columns[c];
        if (reader_declared(survey->source.readers, c) != DECLARED_SPARSE)
            continue;
        if (column->type_given || (column->role != ROLE_INPUT && column->role != ROLE_NONE))
            return fail(err, ADANET_ERR_USAGE,
                        "column '%s' holds sparse vectors, and can only be an input; "
                        "`data.sparse=false` makes each of their values a column",
                        SHOWN(column));
        fix_type(column, COLUMN_CATEGORICAL, "many values, of which a row has few");
        column->is_sparse = true;
    }
    return ADANET_OK;
}

static void give_implied_types(struct survey *survey)
{
    for (int c = 0; c < survey->column_count; c++) {
        struct column *column = &survey->columns[c];
        enum declared_type declared =
            column->type_given ? DECLARED_NOTHING : reader_declared(survey->source.readers, c);
        bool is_target = column->role == ROLE_TARGET;
        bool is_nominal =
            declared == DECLARED_LABELS || (declared == DECLARED_DICTIONARY && is_target);
        if (column->role == ROLE_WEIGHT)
            fix_type(column, COLUMN_NUMERIC, "the rows' weights");
        else if (role_is_of_frame(column->role))
            fix_type(column, COLUMN_NUMERIC, "applies to each row's target");
        else if (column->role == ROLE_GROUP)
            fix_type(column, COLUMN_CATEGORICAL, "the rows' groups");
        else if (is_nominal && column->role != ROLE_TIME &&
                 (!is_target || !task_takes_numbers(survey->options.task)))
            fix_type(column, COLUMN_CATEGORICAL, "declared nominal");
    }
}

/* A folder, and an array with labels, need no settings. */
static adanet_status give_image_roles(struct survey *survey, adanet_error *err)
{
    const struct reader *first = survey->source.readers;
    bool lists_files = first->format == &images_format;
    if (survey->target_count == 0 &&
        (first->table->labels || (lists_files && first->names.count > 2)))
        TRY(give_role(survey, "label", ROLE_TARGET, err));
    return give_role(survey, lists_files ? "path" : NULL, ROLE_NONE, err);
}

adanet_status roles_assign(struct survey *survey, adanet_error *err)
{
    const struct data_options *options = &survey->options;
    survey->weight = survey->group = survey->time = -1;
    for (int i = 0; i < options->target.count; i++)
        TRY(give_role(survey, options->target.items[i], ROLE_TARGET, err));
    if (options->target.count == 0 && survey->source.readers->format == &libsvm_format)
        TRY(give_role(survey, "0", ROLE_TARGET, err));
    TRY(give_image_roles(survey, err));
    TRY(give_role(survey, options->offset, ROLE_OFFSET, err));
    TRY(give_role(survey, options->scale, ROLE_SCALE, err));
    TRY(give_role(survey, options->exposure, ROLE_EXPOSURE, err));
    TRY(give_role(survey, options->weight, ROLE_WEIGHT, err));
    TRY(give_role(survey, options->group, ROLE_GROUP, err));
    TRY(give_role(survey, options->time, ROLE_TIME, err));
    for (int i = 0; i < options->ignore.count; i++)
        TRY(give_role(survey, options->ignore.items[i], ROLE_NONE, err));
    TRY(give_types(survey, options->categorical, COLUMN_CATEGORICAL, err));
    TRY(give_types(survey, options->numeric, COLUMN_NUMERIC, err));
    TRY(give_texts(survey, err));
    TRY(mark_sparse(survey, err));
    TRY(images_claim_columns(survey, err));
    give_implied_types(survey);
    return ADANET_OK;
}
