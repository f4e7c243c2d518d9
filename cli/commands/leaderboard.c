/* adanet leaderboard */
#include <stdlib.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/display/standings.h"
#include "cli/display/standings_csv.h"
#include "cli/display/terminal.h"
#include "cli/flags.h"
#include "cli/process.h"

enum {
    POLL_MICROSECONDS = 250000,
    START_POLLS = 20, /* that --watch waits for a search started a moment ago to make its run */
    FRAME_LINES = 9,  /* on the screen besides rows and runs */
};

/* Without --top, a table on a terminal is cut to one screen, so that the best rows stay in view. */
static void limit_rows(const struct arguments *arguments, cJSON *options)
{
    const char *top = flag_value(arguments, "top");
    double limit = top ? strtod(top, NULL) : 0;
    if (!top && !arguments->json && !flag_value(arguments, "csv") && is_terminal(stdout)) {
        double room = terminal_height(stdout) - FRAME_LINES - (double)arguments->operand_count;
        limit = room > 5 ? room : 5;
    }
    if (limit >= 1 && limit < 1e9)
        json_add_number(options, "top", limit);
}

/* In CSV and JSON a row names its run, if there are several. */
static void name_runs(const struct standings *standings)
{
    cJSON *row;
    cJSON_ArrayForEach (row, standings->rows) {
        int run = (int)number_at(row, "run");
        cJSON_DeleteItemFromObjectCaseSensitive(row, "run");
        if (standings->run_count > 1) {
            json_add_text(row, "run", standings->paths[run]);
            json_add_bool(row, "comparable",
                          !item_at(cJSON_GetArrayItem(standings->runs, run), "differs_in"));
        }
    }
}

static adanet_status print_ranking(const struct arguments *arguments, const cJSON *options,
                                   cJSON *ranking, adanet_error *err)
{
    const struct standings standings = {
        .paths = arguments->operands,
        .run_count = (int)arguments->operand_count,
        .options = options,
        .runs = item_at(ranking, "runs"),
        .rows = item_at(ranking, "rows"),
        .left_out = number_at(ranking, "left_out"),
    };
    bool csv = flag_value(arguments, "csv");
    if (flag_value(arguments, "watch") && is_terminal(stdout))
        fputs("\033[H\033[2J", stdout);
    if (arguments->json || csv)
        name_runs(&standings);
    if (arguments->json)
        print_json(standings.rows);
    else if (csv)
        standings_print_csv(standings.rows, json_is_true(options, "subnetworks"),
                            standings.run_count > 1);
    else
        standings_print_table(&standings);
    adanet_status status = flush_output(err);
    standings_warn(&standings);
    return status;
}

static bool any_is_live(const cJSON *descriptions)
{
    const cJSON *about;
    cJSON_ArrayForEach (about, descriptions) {
        if (same_text(text_at(about, "state"), "live"))
            return true;
    }
    return false;
}

static adanet_status wait_for_change(adanet_results *const *runs, const cJSON *descriptions,
                                     adanet_error *err)
{
    for (bool changed = false; !changed;) {
        usleep(POLL_MICROSECONDS);
        adanet_results *const *run = runs;
        for (const cJSON *before = descriptions->child; before; before = before->next) {
            char *json = NULL;
            TRY(adanet_results_describe(*run++, &json, err));
            cJSON *now = parse_result(json);
            changed |= !same_text(text_at(now, "state"), text_at(before, "state")) ||
                       number_at(now, "ensembles") != number_at(before, "ensembles");
            cJSON_Delete(now);
        }
    }
    return ADANET_OK;
}

/* Prints once or, with --watch, after each change. */
static adanet_status follow(const struct arguments *arguments, adanet_results *const *runs,
                            cJSON *options, adanet_error *err)
{
    for (size_t mark = scratch_mark();; scratch_release(mark)) {
        char *json = NULL;
        limit_rows(arguments, options);
        TRY(adanet_results_rank(runs, arguments->operand_count, compact(options), &json, err));
        OWNED(cJSON_Delete) cJSON *ranking = parse_result(json);
        TRY(print_ranking(arguments, options, ranking, err));
        if (!flag_value(arguments, "watch") || !any_is_live(item_at(ranking, "runs")))
            return ADANET_OK;
        TRY(wait_for_change(runs, item_at(ranking, "runs"), err));
    }
}

static adanet_status open_run(const char *path, bool watch, adanet_results **out, adanet_error *err)
{
    for (int polls = 0;; polls++) {
        adanet_status status = adanet_results_open(path, out, err);
        bool starting = status == ADANET_ERR_BUSY || (status != ADANET_OK && polls < START_POLLS);
        if (!starting || !watch)
            return status;
        usleep(POLL_MICROSECONDS);
    }
}

/* --sort also takes the table's own short titles. */
static void spell_out_sort(cJSON *options)
{
    static const char *const titles[][2] = {
        {"#", "rank"},       {"it", "iteration"},        {"params", "parameters"},
        {"time", "seconds"}, {"metric", "metric_value"}, {"penalty", "complexity_regularization"},
    };
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        if (same_text(text_at(options, "sort"), titles[i][0]))
            json_add_text(options, "sort", titles[i][1]);
    }
}

static adanet_status run_leaderboard(const struct arguments *arguments, adanet_error *err)
{
    if (arguments->json && flag_value(arguments, "csv"))
        return misuse(err, "choose one of --json and --csv");
    cJSON *options = NULL;
    TRY(arguments_options(arguments, &options, err));
    spell_out_sort(options);

    adanet_results **runs = must(calloc(arguments->operand_count, sizeof(adanet_results *)));
    adanet_status status = ADANET_OK;
    for (size_t i = 0; i < arguments->operand_count && status == ADANET_OK; i++)
        status = open_run(arguments->operands[i], flag_value(arguments, "watch"), &runs[i], err);
    if (status == ADANET_OK)
        status = follow(arguments, runs, options, err);
    for (size_t i = 0; i < arguments->operand_count; i++)
        adanet_results_close(runs[i]);
    free(runs);
    cJSON_Delete(options);
    return forgive_closed_pipe(status, "-");
}

static const struct flag leaderboard_flags[] = {
    {FLAG("top", WHOLE, "N", NULL),
     .help = "only the first N, or 0 for all (default: a screenful on a terminal, else all)"},
    {FLAG("sort", TEXT, "COLUMN", "sort"), .help = "a column's title, or any metric's name"},
    {FLAG("reverse", ON, NULL, "reverse"), .help = "sort the other way round"},
    {FLAG("iteration", WHOLE, "N", "iteration"), .help = "only this iteration's, counted from 0"},
    {FLAG("subnetworks", ON, NULL, "subnetworks"), .help = "list subnetworks by their own scores"},
    {FLAG("ensembles", OFF, NULL, "subnetworks"), .help = "list candidate ensembles (the default)"},
    {FLAG("watch", ON, NULL, NULL), .help = "follow a search until it ends"},
    {FLAG("csv", ON, NULL, NULL), .help = "print CSV, with every digit"},
    {0},
};

const struct command leaderboard_command = {
    .name = "leaderboard",
    .synopsis = "RUN... [FLAG]...",
    .summary = "list the candidates of one or more runs, best first",
    .description =
        "Lists candidate ensembles, best first. adanet_loss is the loss plus the penalty for "
        "complexity, and = marks one that cannot be told apart from the final model. "
        "Several runs are ranked together, except those scored on other data or other splits, "
        "which are marked with !.",
    .examples = EXAMPLES("adanet leaderboard train-price.adanet --top 10",
                         "adanet leaderboard train-price.adanet --subnetworks --sort time",
                         "adanet leaderboard auto.adanet mine.adanet --csv"),
    .groups = GROUPS({"Rows", leaderboard_flags, NULL}, GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_leaderboard,
};
