/* adanet search */
#include <ctype.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/display/grid.h"
#include "cli/display/observer.h"
#include "cli/display/output.h"
#include "cli/display/scores.h"
#include "cli/flags.h"
#include "cli/process.h"

enum { LONGEST_NAME_PART = 100 };

/* `text` with only what is harmless in a file's name. */
static char *name_part(const char *text)
{
    size_t length = strnlen(text, LONGEST_NAME_PART);
    while (length > 0 && (text[length] & 0xC0) == 0x80)
        length--;
    char *part = scratch_printf("%.*s", (int)length, text);
    for (char *at = part; *at; at++) {
        bool harmless = (*at & 0x80) || isalnum((unsigned char)*at) ||
                        (at > part && strchr("-+.", *at) != NULL);
        if (!harmless)
            *at = '_';
    }
    return part;
}

/* "data/train.csv.gz" and the target "price" give "train-price.adanet". */
static const char *default_run(const char *path, const cJSON *targets)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    path = scratch_printf("%.*s", (int)length, path);
    char *stem = name_part(is_standard_stream(path) ? "stdin" : basename(path));
    if (ends_with(stem, ".gz"))
        stem[strlen(stem) - strlen(".gz")] = '\0';
    char *extension = strrchr(stem, '.');
    if (extension)
        *extension = '\0';

    const cJSON *first = cJSON_IsArray(targets) ? targets->child : targets;
    const char *joined = words_of(first);
    for (const cJSON *next = first && first != targets ? first->next : NULL; next;
         next = next->next)
        joined = scratch_printf("%s-%s", joined, words_of(next));
    return scratch_printf("%s%s%s.adanet", stem, first ? "-" : "", name_part(joined));
}

static void print_members(const cJSON *summary)
{
    static const struct grid_column columns[] = {
        {.title = "weight", .right = true},
        {.title = "member", .shortest = 24},
        {.title = "parameters", .right = true},
        {.title = "architecture", .shortest = 20},
    };
    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns), .indent = 2};
    const cJSON *member;
    double kept = 0, trained = number_at(summary, "members") * number_at(summary, "folds");
    cJSON_ArrayForEach (member, item_at(summary, "member_list")) {
        const char *cells[] = {format_weight(number_at(member, "weight")), text_at(member, "name"),
                               format_whole(number_at(member, "parameters")),
                               text_at(member, "architecture")};
        grid_add(&grid, PLAIN, cells);
        kept += number_at(member, "folds");
    }
    put_wrapped(BOLD, 0,
                scratch_printf(
                    "Ensemble of %s, %s%s",
                    format_plural(cJSON_GetArraySize(item_at(summary, "member_list")), "member"),
                    format_bytes(number_at(summary, "model_bytes")),
                    kept < trained ? scratch_printf(", thinned to %.0f of the winner's %.0f folds",
                                                    kept, trained)
                                   : ""));
    grid_print(&grid);
}

static const char *next_steps(const char *run, bool forecasts)
{
    const char *word = shell_word(run[0] == '-' ? scratch_printf("./%s", run) : run);
    return scratch_printf("adanet leaderboard %s\nadanet show %s\nadanet report %s\n"
                          "adanet %s %s %s.csv",
                          word, word, word, forecasts ? "forecast" : "predict", word,
                          forecasts ? "HISTORY" : "NEW");
}

static void print_summary(const cJSON *summary)
{
    const cJSON *threshold, *backtest = item_at(summary, "backtest");
    print_members(summary);

    put_heading(scratch_printf("Scores on %s", text_at(summary, "scored_on")));
    print_scores(backtest ? backtest : item_at(summary, "scores"), item_at(summary, "constant"));
    cJSON_ArrayForEach (threshold, item_at(summary, "thresholds")) {
        fputs("  ", stdout);
        put_wrapped(
            PLAIN, 2,
            scratch_printf("threshold of %s %s to %s", threshold->string,
                           item_at(summary, "cost") ? "set by the costs" : "tuned on these rows",
                           format_score(number_of(threshold))));
    }
    if (item_at(summary, "test")) {
        putchar('\n');
        print_evaluation(item_at(summary, "test"), " of the test table");
    }

    putchar('\n');
    put_field("Stopped", 9,
              scratch_printf("after %s and %s: %s",
                             format_plural(number_at(summary, "iterations"), "iteration"),
                             format_plural(number_at(summary, "subnetworks"), "subnetwork"),
                             text_at(summary, "stop_message")));
    put_field("Took", 9, format_duration(number_at(summary, "seconds")));
    put_field("Saved", 9, text_at(summary, "run"));
    print_next_steps(next_steps(text_at(summary, "run"), backtest != NULL));
}

static adanet_status search(const struct arguments *arguments, adanet_search_options options,
                            adanet_error *err)
{
    struct watcher watcher;
    char *summary = NULL;
    const char *resume = options.overwrite ? "run the same command without --overwrite"
                                           : "run the same command again";
    options.observer = watcher_start(&watcher, arguments->quiet);
    watcher.crash_advice =
        scratch_printf("finished iterations are saved; mend the plugin, and %s", resume);
    bool tells = !arguments->quiet && adanet_rank() == 0;
    process_catch_signals(tells ? "\nSaving; a second Ctrl-C stops at once.\n" : NULL);
    adanet_status status = adanet_search(&options, &summary, err);
    watcher_wipe(&watcher);

    if (status == ADANET_CANCELLED) {
        const char *cause = scratch_printf("%s", err->message);
        return fail(err, status, "%.900s\nto go on, %s", cause, resume);
    }
    if (status != ADANET_OK || !summary)
        return status;
    if (!arguments->quiet && !arguments->json)
        fputc('\n', stderr);
    print_result(arguments, summary, print_summary);
    return ADANET_OK;
}

static adanet_status run_search(const struct arguments *arguments, adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *config = NULL;
    TRY(arguments_options(arguments, &config, err));
    adanet_search_options options = {
        .size = sizeof options,
        .run = flag_value(arguments, "out"),
        .config = compact(config),
        .replay = flag_value(arguments, "replay"),
        .overwrite = flag_value(arguments, "overwrite") != NULL,
    };
    if (!options.run)
        options.run =
            default_run(arguments->operands[0], item_at(item_at(config, "data"), "target"));

    if (is_standard_stream(options.run))
        return misuse(err, "--out names a directory, so it cannot be standard output (-)");

    OWNED(adanet_table_free) adanet_table *data = NULL, *valid = NULL, *test = NULL;
    TRY(arguments_table(arguments, arguments->operands, arguments->operand_count, "labels", &data,
                        err));
    TRY(table_of_flag(arguments, "valid", &valid, err));
    TRY(table_of_flag(arguments, "test", &test, err));
    options.data = data;
    options.valid = valid;
    options.test = test;
    return search(arguments, options, err);
}

static const struct flag run_flags[] = {
    {FLAG("out", OUTPUT, "RUN", NULL), .letter = 'o',
     .help = "the directory to write (default: DATA-COLUMN.adanet)"},
    {FLAG("overwrite", ON, NULL, NULL), .help = "start afresh, instead of resuming what RUN holds"},
    {FLAG("replay", INPUT, "RUN", NULL), .help = "train that run's winners instead of searching"},
    {FLAG("generator", INPUT, "NAME|PATH", "generator.name"),
     .help = "what proposes subnetworks: built in, or a plugin's .so"},
    {FLAG("metric", TEXT, "NAME", "metric"),
     .help = "choose winners by this, such as auc, f1 or mae, instead of by adanet_loss; the "
             "loss and thresholds follow it"},
    {FLAG("cost", NUMBERS, "FP,FN", "cost"),
     .help = "what a false positive and a false negative cost, which sets the threshold"},
    {FLAG("quantiles", NUMBERS, "LEVELS", "quantiles"),
     .help = "predict these quantiles, such as 0.1,0.5,0.9, and the median in place of the mean"},
    {FLAG("increasing", LIST, "COLUMNS", "increasing"),
     .help = "numbers whose rise must never lower the prediction"},
    {FLAG("decreasing", LIST, "COLUMNS", "decreasing"),
     .help = "numbers whose rise must never raise it"},
    {FLAG("threads", WHOLE, "N", "threads"), .help = "threads to train on (default: all cores)"},
    {FLAG("device", TEXT, "DEVICE", "device"),
     .help = "where to train: cpu (the default), cuda, or GPUs such as cuda:0,1"},
    {FLAG("placement", TEXT, "NAME", "placement"), .choices = "round_robin|replicate|layers",
     .help = "what GPUs and MPI ranks share out, whether subnetworks, batches or layers"},
    {0},
};

static const struct flag series_flags[] = {
    {FLAG("horizon", WHOLE, "H", "horizon"),
     .help = "forecast the target this many steps of --time ahead"},
    {FLAG("series", LIST, "COLUMNS", "series"), .help = "columns that tell the series apart"},
    {FLAG("season", WHOLE, "N", "season"),
     .help = "steps in a season, instead of the inferred number"},
    {FLAG("known", LIST, "COLUMNS", "known"),
     .help = "columns whose future is known, such as prices"},
    {FLAG("plot-series", WHOLE, "N", "plot_series"),
     .help = "let the report show the values of the first N series"},
    {0},
};

static const struct flag budget_flags[] = {
    {FLAG("iterations", WHOLE, "N", "max_iterations"), .help = "stop after this many iterations"},
    {FLAG("time-limit", NUMBER, "SECONDS", "time_limit"),
     .help = "end this invocation in time, with the best model yet"},
    {FLAG("max-flops", AMOUNT, "N", "max_flops"), .help = "training work to spend, such as 500G"},
    {FLAG("max-model-bytes", AMOUNT, "N", "max_model_bytes"),
     .help = "the largest model file to make, such as 2M"},
    {0},
};

static const struct flag split_flags[] = {
    {FLAG("folds", WHOLE, "N", "folds"), .help = "folds to train and judge each subnetwork on"},
    {FLAG("split-seed", WHOLE, "N", "split_seed"), .help = "seed of the folds"},
    {FLAG("valid", INPUT, "FILE", NULL), .help = "rows that judge candidates, never trained on"},
    {FLAG("test", INPUT, "FILE", NULL), .help = "rows that are scored once, at the end"},
    {FLAG("valid-labels", INPUT, "FILE", NULL), .help = "as --labels, for --valid"},
    {FLAG("test-labels", INPUT, "FILE", NULL), .help = "as --labels, for --test"},
    {0},
};

const struct command search_command = {
    .name = "search",
    .synopsis = "DATA... --target COLUMN [FLAG]...",
    .summary = "grow an ensemble that predicts a column",
    .description =
        "Grows an ensemble of networks and trees that predicts a column of the table, and saves it "
        "in RUN with a record of every candidate. The same command again resumes an unfinished "
        "search, or extends one whose budget was raised. Ctrl-C saves and stops.",
    .examples = EXAMPLES("adanet search train.csv --target price",
                         "adanet search train.csv --target churn --metric auc --time-limit 60",
                         "adanet search train.csv -t y --preset classic --set batch_size=64"),
    .groups = GROUPS({"Columns", column_flags, "data"}, {"Forecasts", series_flags, "data"},
                     {"The search", run_flags, NULL}, {"Config", config_flags, NULL},
                     {"Budgets", budget_flags, NULL}, {"Held-out rows", split_flags, NULL},
                     READING_GROUP("data"), GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_search,
};
