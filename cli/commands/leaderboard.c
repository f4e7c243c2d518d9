/* adanet leaderboard */
#include <stdlib.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/display/standings.h"
#include "cli/display/terminal.h"
#include "cli/flags.h"
#include "cli/process.h"

enum {
    POLL_MICROSECONDS = 250000,
    START_POLLS = 20, /* that --watch waits for a search started a moment ago to make its run */
    FRAME_LINES = 8,  /* on the screen besides rows and runs */
};

static void warn_of_mismatches(const struct standings *standings)
{
    for (size_t i = 1; i < standings->run_count; i++) {
        if (standings_mismatch(standings, i)) {
            put_message(YELLOW, "warning",
                        scratch_printf("%s was scored on %s than %s, so their scores cannot be "
                                       "compared; it is ranked apart",
                                       standings->runs[i].path, standings_mismatch(standings, i),
                                       standings->runs[0].path));
        }
    }
}

/* Without --top, a table on a terminal is cut to one screen, so that the best rows stay in view. */
static size_t row_limit(const struct arguments *arguments)
{
    const char *top = flag_value(arguments, "top");
    double limit = top ? strtod(top, NULL) : 0;
    if (!top && !arguments->json && !flag_value(arguments, "csv") && is_terminal(stdout)) {
        double room = terminal_height(stdout) - FRAME_LINES - (double)arguments->operand_count;
        limit = room > 5 ? room : 5;
    }
    return limit >= 1 && limit < 1e9 ? (size_t)limit : SIZE_MAX;
}

static adanet_status print_once(const struct arguments *arguments, struct standings *standings,
                                const cJSON *options, adanet_error *err)
{
    adanet_status status = standings_read(standings, options, row_limit(arguments), err);
    if (status != ADANET_OK)
        return status;
    if (flag_value(arguments, "watch") && is_terminal(stdout))
        fputs("\033[H\033[2J", stdout);
    if (arguments->json)
        print_json(standings->rows);
    else if (flag_value(arguments, "csv"))
        standings_print_csv(standings, json_is_true(options, "subnetworks"));
    else
        standings_print_table(standings, options);
    status = flush_output(err);
    warn_of_mismatches(standings);
    return status;
}

static bool any_is_live(const struct standings *standings)
{
    for (size_t i = 0; i < standings->run_count; i++) {
        if (same_text(text_at(standings->runs[i].about, "state"), "live"))
            return true;
    }
    return false;
}

static adanet_status wait_for_change(const struct standings *standings, adanet_error *err)
{
    for (bool changed = false; !changed;) {
        usleep(POLL_MICROSECONDS);
        for (size_t i = 0; i < standings->run_count; i++) {
            char *json = NULL;
            adanet_status status = adanet_results_describe(standings->runs[i].results, &json, err);
            if (status != ADANET_OK)
                return status;
            cJSON *now = parse_result(json), *before = standings->runs[i].about;
            changed |= !same_text(text_at(now, "state"), text_at(before, "state")) ||
                       number_at(now, "ensembles") != number_at(before, "ensembles");
            cJSON_Delete(now);
        }
    }
    return ADANET_OK;
}

static adanet_status open_runs(const struct arguments *arguments, struct standings *standings,
                               adanet_error *err)
{
    for (int polls = 0;; polls++) {
        adanet_status status =
            standings_open(arguments->operands, arguments->operand_count, standings, err);
        bool starting = status == ADANET_ERR_BUSY || (status != ADANET_OK && polls < START_POLLS);
        if (!starting || !flag_value(arguments, "watch"))
            return status;
        standings_close(standings);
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
    struct standings standings = {0};
    cJSON *options = NULL;
    adanet_status status = arguments_options(arguments, &options, err);
    spell_out_sort(options);
    if (status == ADANET_OK)
        status = open_runs(arguments, &standings, err);

    while (status == ADANET_OK) {
        size_t mark = scratch_mark();
        status = print_once(arguments, &standings, options, err);
        scratch_release(mark);
        if (status != ADANET_OK || !flag_value(arguments, "watch") || !any_is_live(&standings))
            break;
        status = wait_for_change(&standings, err);
    }
    standings_close(&standings);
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
        "complexity, and an architecture of \"2 + 3x128\" is two earlier members and that new one. "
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
