/* adanet inspect */
#include "cli/arguments.h"
#include "cli/commands/advice.h"
#include "cli/display/grid.h"
#include "cli/display/observer.h"
#include "cli/display/output.h"
#include "cli/flags.h"

enum { MARGIN = 9 };

static const char *describe_delimiter(const char *delimiter)
{
    if (same_text(delimiter, "\t"))
        return "tabs";
    return same_text(delimiter, " ") ? "spaces" : scratch_printf("\"%s\"", delimiter);
}

static const char *describe_dialect(const cJSON *dialect)
{
    const char *text = text_at(dialect, "format"), *quote = text_at(dialect, "quote");
    if (json_is_true(dialect, "gzip"))
        text = scratch_printf("%s in gzip", text);
    if (item_at(dialect, "encoding"))
        text = scratch_printf("%s, %s", text, text_at(dialect, "encoding"));
    if (!item_at(dialect, "delimiter"))
        return text;

    text = scratch_printf(
        "%s, split at %s, %s%s%s, %s header", text,
        describe_delimiter(text_at(dialect, "delimiter")), *quote ? "quoted by " : "never quoted",
        quote, json_is_true(dialect, "backslash_escapes") ? " with backslash escapes" : "",
        json_is_true(dialect, "header") ? "with a" : "no");
    double skipped = number_at(dialect, "skip_lines");
    return skipped > 0 ? scratch_printf("%s, after %s", text, format_plural(skipped, "line"))
                       : text;
}

static const char *describe_target(const cJSON *target)
{
    const char *text = scratch_printf("%s: %s", text_at(target, "name"), text_at(target, "kind"));
    if (item_at(target, "positive"))
        return scratch_printf("%s, where %s is positive", text, text_at(target, "positive"));
    int labels = cJSON_GetArraySize(item_at(target, "labels"));
    return labels > 0 ? scratch_printf("%s, %s", text, format_plural(labels, "label")) : text;
}

/* A date is already text. */
static const char *describe_bound(const cJSON *bound)
{
    return cJSON_IsString(bound) ? bound->valuestring : scratch_printf("%.7g", number_of(bound));
}

/* The range, or the commonest levels. */
static const char *describe_values(const cJSON *column)
{
    if (item_at(column, "min"))
        return scratch_printf("%s to %s%s", describe_bound(item_at(column, "min")),
                              describe_bound(item_at(column, "max")),
                              item_at(column, "date_order")
                                  ? scratch_printf(", %s", text_at(column, "date_order"))
                                  : "");
    const cJSON *level, *top = item_at(column, "top");
    const char *text = "";
    cJSON_ArrayForEach (level, top) {
        text = list_with(text, scratch_printf("%s (%s)", text_at(level, "level"),
                                              format_whole(number_at(level, "count"))));
    }
    return number_at(column, "levels") > cJSON_GetArraySize(top) ? scratch_printf("%s, …", text)
                                                                 : text;
}

static enum style style_of(const cJSON *column)
{
    if (same_text(text_at(column, "role"), "none"))
        return FAINT;
    return same_text(text_at(column, "role"), "input") ? PLAIN : GREEN;
}

static void print_columns(const cJSON *list)
{
    static const struct grid_column columns[] = {
        {.title = "column", .shortest = 18},
        {.title = "type"},
        {.title = "missing", .right = true},
        {.title = "values", .shortest = 20},
        {.title = "reason", .shortest = 20, .wraps = true},
    };
    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns)};
    const cJSON *column;
    cJSON_ArrayForEach (column, list) {
        const char *cells[] = {text_at(column, "name"), text_at(column, "type"),
                               format_whole(number_at(column, "missing")), describe_values(column),
                               in_command_terms(text_at(column, "reason"))};
        grid_add(&grid, style_of(column), cells);
    }
    grid_print(&grid);
}

static void print_table(const cJSON *table)
{
    const cJSON *target, *columns = item_at(table, "columns");
    double unlabelled = number_at(table, "rows_without_target");
    put_field("Format", MARGIN, describe_dialect(item_at(table, "dialect")));
    put_field("Size", MARGIN,
              scratch_printf("%s of %s%s", format_plural(number_at(table, "rows"), "row"),
                             format_plural(cJSON_GetArraySize(columns), "column"),
                             unlabelled > 0
                                 ? scratch_printf("; %s without a target", format_whole(unlabelled))
                                 : ""));
    cJSON_ArrayForEach (target, item_at(table, "targets"))
        put_field("Target", MARGIN, describe_target(target));
    putchar('\n');
    print_columns(columns);
}

static adanet_status run_inspect(const struct arguments *arguments, adanet_error *err)
{
    SCOPED(watcher_wipe) struct watcher watcher;
    const adanet_observer *observer = watcher_start(&watcher, arguments->quiet);
    OWNED(adanet_table_free) adanet_table *table = NULL;
    OWNED(cJSON_Delete) cJSON *options = NULL;
    char *json = NULL;
    TRY(arguments_options(arguments, &options, err));
    TRY(arguments_table(arguments, arguments->operands, arguments->operand_count, "labels", &table,
                        err));
    TRY(adanet_table_inspect(table, compact(options), observer, &json, err));
    watcher_wipe(&watcher);
    print_result(arguments, json, print_table);
    return ADANET_OK;
}

const struct command inspect_command = {
    .name = "inspect",
    .synopsis = "DATA... [--target COLUMN] [FLAG]...",
    .summary = "tell how a search would read a table",
    .description = "Shows the table's dialect and, for each column, its type, the reason for it, "
                   "how many cells are missing, and its range or commonest levels. Each guess has "
                   "a flag that overrides it, here and in a search.",
    .examples = EXAMPLES("adanet inspect train.csv --target price",
                         "adanet inspect sensors.txt --decimal comma --missing=-200"),
    .groups = GROUPS({"Columns", column_flags, NULL}, READING_GROUP(NULL), GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_inspect,
};
