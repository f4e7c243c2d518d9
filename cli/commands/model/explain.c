/* adanet explain */
#include <math.h>

#include "cli/commands/model/model_job.h"
#include "cli/display/grid.h"
#include "cli/display/output.h"
#include "cli/flags.h"

static void print_columns(const cJSON *importance)
{
    static const struct grid_column columns[] = {
        {"column", .shortest = 16},
        {"importance", .right = true},
        {"standard error", .right = true},
    };
    struct grid grid = {columns, .column_count = COUNT_OF(columns)};
    const cJSON *column;
    cJSON_ArrayForEach (column, item_at(importance, "columns")) {
        double error = number_at(column, "standard_error"); /* format 1 has none */
        const char *cells[] = {text_at(column, "name"),
                               scratch_printf("%.5f", number_at(column, "importance")),
                               isnan(error) ? "" : scratch_printf("%.5f", error)};
        grid_add(&grid, PLAIN, cells);
    }
    grid_print(&grid);
    printf("\nImportance is the rise in a loss of %.4g when the column is shuffled.\n",
           number_at(importance, "loss"));
}

static adanet_status explain_run(const struct arguments *arguments, adanet_error *err)
{
    for (size_t i = 0; i < arguments->given_count; i++) {
        const struct flag *flag = arguments->given[i].flag;
        if ((flag->key || names_a_file(flag)) && !same_text(flag->name, "top"))
            return misuse(err, "--%s needs a table: adanet explain MODEL DATA", flag->name);
    }
    OWNED(cJSON_Delete) cJSON *options = NULL;
    OWNED(adanet_results_close) adanet_results *results = NULL;
    char *json = NULL;
    TRY(arguments_options(arguments, &options, err));
    TRY(adanet_results_open(arguments->operands[0], &results, err));
    TRY(adanet_results_importance(results, compact(options), &json, err));
    print_result(arguments, json, print_columns);
    return ADANET_OK;
}

static adanet_status run_explain(const struct arguments *arguments, adanet_error *err)
{
    return arguments->operand_count == 1
               ? explain_run(arguments, err)
               : model_job_write(arguments, adanet_model_explain_file, err);
}

static const struct flag explain_flags[] = {
    {FLAG("top", WHOLE, "N", "top"), .help = "give only the N columns that count most"},
    {FLAG("effect", TEXT, "COLUMN", "effect"),
     .help = "give the mean prediction at each of this column's values instead"},
    {FLAG("target", TEXT, "COLUMN", "target"), .letter = 't',
     .help = "the one to explain, if the model has several"},
    {FLAG("walks", WHOLE, "N", "walks"),
     .help = "random orders of the columns to try; more are slower and more exact"},
    {FLAG("keep", LIST, "COLUMNS", "keep"), .help = "columns to copy, such as an id"},
    {FLAG("out", OUTPUT, "FILE", NULL), .letter = 'o',
     .help = "the file to write (default: standard output)"},
    {0},
};

const struct command explain_command = {
    .name = "explain",
    .synopsis = "MODEL [DATA...] [FLAG]...",
    .summary = "tell which columns drive the predictions",
    .description = "With a run alone, ranks the columns by importance. With a table, writes CSV "
                   "with each row's Shapley values: a base, and what each column adds to it. They "
                   "sum to the prediction, or to the logit of the positive or predicted label.",
    .examples = EXAMPLES("adanet explain train-price.adanet",
                         "adanet explain train-price.adanet new.csv --top 3 --keep id",
                         "adanet explain train-price.adanet test.csv --effect area"),
    .groups = GROUPS({"Output", explain_flags, NULL}, {"The model", model_flags, NULL},
                     READING_GROUP("data"), GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_explain,
};
