#include "adanet/data/fit/describe.h"

enum { TOP_LEVELS = 5 };

static void describe_levels(const struct level_list *levels, cJSON *out)
{
    size_t count = 0;
    cJSON *top = json_add_list(out, "top");
    for (size_t i = 0; i < levels->count; i++) {
        if (!levels->items[i].text || count++ >= TOP_LEVELS)
            continue;
        cJSON *level = json_add_object(top, NULL);
        json_add_text(level, "level", levels->items[i].text);
        json_add_number(level, "count", (double)levels->items[i].count);
    }
    json_add_number(out, "levels", (double)count);
}

static void describe_range(const struct column *column, cJSON *out)
{
    const struct summary *values = column->found.parts;
    if (column->type == COLUMN_NUMERIC) {
        json_add_number(out, "min", values->least);
        json_add_number(out, "max", values->greatest);
        json_add_number(out, "mean", summary_mean(values));
        json_add_text(out, "decimal", column->conventions.decimal == ',' ? "," : ".");
        return;
    }
    char text[DATE_TEXT_SIZE];
    bool time_alone = values->least >= 0 && values->greatest <= SECONDS_PER_DAY;
    json_add_text(out, "min", date_text(values->least, time_alone, text));
    json_add_text(out, "max", date_text(values->greatest, time_alone, text));
    if (column->found.evidence.ordered_dates > 0)
        json_add_text(out, "date_order", date_order_names[column->conventions.order]);
}

static void describe_column(const struct column *column, cJSON *out)
{
    enum column_type type = column_final_type(column);
    json_add_text(out, "name", column->name);
    json_add_text(out, "type", column_type_names[column->keeps_levels ? COLUMN_TEXT : type]);
    json_add_text(out, "role", column_role_names[column->role]);
    json_add_number(out, "missing", (double)column_missing(column));
    json_add_text(out, "reason", column->reason);
    if (type == COLUMN_CATEGORICAL)
        describe_levels(&column->found.levels, out);
    else if ((type == COLUMN_NUMERIC || type == COLUMN_DATETIME) && column->found.parts->count > 0)
        describe_range(column, out);
}

static const char *name_task(const struct survey *survey, const struct target *targets)
{
    if (survey->target_count == 0)
        return NULL;
    for (int t = 1; t < survey->target_count; t++)
        if (targets[t].kind != targets->kind)
            return "mixed";
    return task_kind_names[survey->options.task == TASK_AUTO ? targets->kind
                                                             : survey->options.task];
}

static void describe_target(const struct target *target, cJSON *out)
{
    json_add_text(out, "name", target->name);
    json_add_text(out, "kind", task_kind_names[target->kind]);
    if (target->label_count > 0)
        json_add_texts(out, "labels", target->labels, target->label_count);
    if (target->kind == TASK_BINARY)
        json_add_text(out, "positive", target->labels[1]);
}

adanet_status describe_table(const struct survey *survey, const struct target *targets, cJSON **out,
                             adanet_error *err)
{
    cJSON *json = cJSON_CreateObject();
    json_add_number(json, "rows", (double)survey->rows);
    json_add_number(json, "rows_without_target", (double)(survey->rows - survey->labelled_rows));
    json_add_text(json, "task", name_task(survey, targets));
    cJSON *list = json_add_list(json, "targets");
    for (int t = 0; t < survey->target_count; t++)
        describe_target(&targets[t], json_add_object(list, NULL));
    reader_describe(survey->source.readers, json_add_object(json, "dialect"));
    list = json_add_list(json, "columns");
    for (int c = 0; c < survey->column_count; c++)
        describe_column(&survey->columns[c], json_add_object(list, NULL));
    return json_hand_over(json, out, err);
}
