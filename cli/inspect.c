/* adanet inspect */
#include "cli/command.h"
#include "cli/grid.h"
#include "cli/observer.h"

enum { MARGIN = 9 };

static void print_columns(const cJSON *list)
{
    static const struct grid_column columns[] = {
        {.title = "column", .shortest = 18},
        {.title = "type"},
        {.title = "missing", .right = true},
        {.title = "reason", .shortest = 18},
    };
    struct grid grid = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *column;
    cJSON_ArrayForEach (column, list) {
        const char *cells[] = {text_at(column, "name"), text_at(column, "type"),
                               format_whole(number_at(column, "missing")),
                               text_at(column, "reason")};
        grid_add(&grid, PLAIN, cells);
    }
    grid_print(&grid);
}

static void print_table(const cJSON *table)
{
    put_field("Rows", MARGIN, format_whole(number_at(table, "rows")));
    put_field("Task", MARGIN, text_at(table, "task"));
    putchar('\n');
    print_columns(item_at(table, "columns"));
}

static adanet_status run_inspect(const struct arguments *arguments, adanet_error *err)
{
    struct watcher watcher;
    adanet_table *table = NULL;
    const char *options = NULL;
    char *json = NULL;
    adanet_status status = arguments_options_text(arguments, &options, err);
    if (status == ADANET_OK)
        status =
            adanet_table_from_files(arguments->operands, arguments->operand_count, &table, err);
    if (status == ADANET_OK)
        status = adanet_table_inspect(table, options, watcher_start(&watcher, arguments->quiet),
                                      &json, err);
    if (status == ADANET_OK)
        print_result(arguments, json, print_table);
    adanet_table_free(table);
    return status;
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
