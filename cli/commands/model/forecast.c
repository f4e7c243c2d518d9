/* adanet forecast */
#include <unistd.h>

#include "cli/commands/model/model_job.h"
#include "cli/display/terminal.h"
#include "cli/flags.h"
#include "cli/process.h"

/* Series' names are as the data spells them, so a terminal gets them without control codes. */
static void show_lines(char *text)
{
    for (char *line; (line = strsep(&text, "\n")) && *line; putchar('\n'))
        put_text(stdout, PLAIN, line);
}

static adanet_status run_forecast(const struct arguments *arguments, adanet_error *err)
{
    const char *path = flag_value(arguments, "out") ? flag_value(arguments, "out") : "-";
    if (arguments->operand_count < 2 && !flag_value(arguments, "state"))
        return misuse(err, "give the series' history, or --state; see adanet forecast --help");
    SCOPED(model_job_close) struct model_job job = {0};
    OWNED(adanet_table_free) adanet_table *state = NULL, *future = NULL;
    OWNED(free) char *text = NULL;
    TRY(model_job_open(arguments, &job, err));
    TRY(table_of_flag(arguments, "state", &state, err));
    TRY(table_of_flag(arguments, "future", &future, err));
    if (arguments->json)
        json_add_text(job.options, "format", "json");
    bool is_shown = is_standard_stream(path) && isatty(STDOUT_FILENO);
    const adanet_forecast_options options = {
        .size = sizeof options,
        .history = job.table,
        .state = state,
        .future = future,
        .options = compact(job.options),
        .observer = &job.watcher.observer,
        .path = is_shown ? NULL : path,
        .state_path = flag_value(arguments, "save-state"),
        .text = is_shown ? &text : NULL,
    };
    TRY(forgive_closed_pipe(adanet_model_forecast(job.model, &options, err), path));
    watcher_wipe(&job.watcher);
    show_lines(text);
    return ADANET_OK;
}

static const struct flag forecast_flags[] = {
    {FLAG("future", INPUT, "FILE", NULL), .help = "the known columns at the times to be forecast"},
    {FLAG("state", INPUT, "FILE", NULL), .help = "a saved state; HISTORY is then what came since"},
    {FLAG("save-state", OUTPUT, "FILE", NULL),
     .help = "keep each series' last window, for --state"},
    {FLAG("out", OUTPUT, "FILE", NULL), .letter = 'o',
     .help = "the file to write (default: standard output)"},
    {FLAG("member", TEXT, "NAME", "member"), .help = "use this member alone, not the ensemble"},
    {FLAG("threads", WHOLE, "N", "threads"), .help = "threads to use (default: all cores)"},
    {0},
};

const struct command forecast_command = {
    .name = "forecast",
    .synopsis = "MODEL [HISTORY]... [FLAG]...",
    .summary = "forecast the next points of each series",
    .description = "Writes CSV with a row for each series and each step of the horizon: its name, "
                   "the time, the prediction and the quantiles. The model comes from a search with "
                   "--horizon, and holds no history.",
    .examples =
        EXAMPLES("adanet forecast sales-units.adanet sales.csv --future prices.csv",
                 "adanet forecast model.safetensors today.csv --state s.csv --save-state s.csv"),
    .groups = GROUPS({"The forecast", forecast_flags, NULL}, READING_GROUP("data"), GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_forecast,
};
