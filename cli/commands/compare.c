/* adanet compare */
#include <math.h>

#include "cli/commands/model/model_job.h"
#include "cli/display/grid.h"
#include "cli/display/output.h"
#include "cli/flags.h"

static const char *verdict_of(const cJSON *row)
{
    if (json_is_true(row, "best"))
        return "best";
    if (!cJSON_IsBool(item_at(row, "distinct")))
        return same_text(text_at(row, "state"), "finished") ? "unknown" : text_at(row, "state");
    return json_is_true(row, "distinct") ? "worse" : "tied";
}

static const char *difference_of(const cJSON *row, double typical)
{
    double error = number_at(row, "standard_error");
    if (json_is_true(row, "best"))
        return "";
    const char *difference = format_score_like(number_at(row, "difference"), typical);
    return isnan(error) ? difference
                        : scratch_printf("%s ± %s", difference, format_score_like(error, typical));
}

static const char *pace_of(const cJSON *row)
{
    double micros = 1e6 * number_at(row, "predict_seconds");
    if (isnan(micros))
        return "-";
    return micros < 999.5 ? scratch_printf("%.*fµs", micros < 9.95, micros)
                          : scratch_printf("%.*fms", micros < 9950, micros / 1000);
}

/* The length of the folders that all the runs' paths start with. */
static size_t shared_folders(const cJSON *rows)
{
    const char *first = text_at(rows->child, "run");
    size_t shared = 0;
    for (const char *slash = first; (slash = strchr(slash, '/')) && *++slash;) {
        size_t length = (size_t)(slash - first);
        for (const cJSON *row = rows->child; row; row = row->next)
            if (strncmp(text_at(row, "run"), first, length) != 0 || !text_at(row, "run")[length])
                return shared;
        shared = length;
    }
    return shared;
}

static void print_comparison(const cJSON *rows)
{
    const struct grid_column columns[] = {
        {.title = "run", .shortest = 20},
        {.title = "held-out", .right = true},
        {.title = "test", .right = true},
        {.title = "behind best", .right = true},
        {.title = "verdict"},
        {.title = "flops", .right = true, .spare = 1},
        {.title = "time", .right = true, .spare = 2},
        {.title = "size", .right = true},
        {.title = "per row", .right = true},
    };
    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns), .tight = true};
    double typical = NAN;
    size_t shared = shared_folders(rows);
    for (const cJSON *row = rows->child; row; row = row->next) {
        bool is_best = json_is_true(row, "best");
        if (row != rows->child && number_at(row, "group") != number_at(row->prev, "group"))
            grid_add_line(&grid, YELLOW,
                          scratch_printf("On other rows or targets, so ranked apart, by %s:",
                                         text_at(row, "metric")));
        typical = is_best ? number_at(row, "held_out") : typical;
        const char *cells[] = {
            text_at(row, "run") + shared,
            format_score_like(number_at(row, "held_out"), typical),
            item_at(row, "test") ? format_score_like(number_at(row, "test"), typical) : "",
            difference_of(row, typical),
            verdict_of(row),
            format_count(number_at(row, "train_flops")),
            format_duration(number_at(row, "seconds")),
            format_bytes(number_at(row, "model_bytes")),
            pace_of(row),
        };
        grid_add(&grid, is_best ? BOLD_GREEN : PLAIN, cells);
    }
    put_wrapped(BOLD, 0, scratch_printf("Runs by %s", text_at(rows->child, "metric")));
    grid_print(&grid);
    put_wrapped(FAINT, 0,
                "± is a standard error, from the rows and the seed. A tied run cannot be told "
                "apart from the best. The last column is the time to predict.");
}

static adanet_status run_compare(const struct arguments *arguments, adanet_error *err)
{
    SCOPED(runs_close) struct runs runs = {0};
    OWNED(cJSON_Delete) cJSON *options = NULL;
    char *json = NULL;
    TRY(arguments_options(arguments, &options, err));
    TRY(runs_open(arguments, &runs, err));
    TRY(adanet_results_compare(runs.items, runs.count, compact(options), &json, err));
    print_result(arguments, json, print_comparison);
    return ADANET_OK;
}

static const struct flag compare_flags[] = {
    {FLAG("metric", TEXT, "NAME", "metric"),
     .help = "compare by this (default: the first run's, or else rmse)"},
    {0},
};

const struct command compare_command = {
    .name = "compare",
    .synopsis = "RUN... [--metric NAME]",
    .summary = "tell whether runs really differ",
    .description =
        "Gives a row for each run, best first: its held-out and test scores, how far it "
        "is behind the best, its work, its size and its time to predict. The runs may "
        "differ in columns, folds and settings, but must have the same rows and targets.",
    .examples = EXAMPLES("adanet compare fast.adanet default.adanet --metric auc"),
    .groups = GROUPS({"Scores", compare_flags, NULL}, GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_compare,
};
