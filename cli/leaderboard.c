/* adanet leaderboard */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/grid.h"
#include "cli/process.h"
#include "cli/standings.h"

enum {
    POLL_MICROSECONDS = 250000,
    START_POLLS = 20, /* that --watch waits for a search started a moment ago to make its run */
    FRAME_LINES = 8,  /* on the screen besides rows and runs */
};

/* ---- CSV ---- */

static const char *const ensemble_fields[] = {"rank",
                                              "name",
                                              "iteration",
                                              "architecture",
                                              "adanet_loss",
                                              "loss",
                                              "complexity_regularization",
                                              "metric",
                                              "metric_value",
                                              "members",
                                              "parameters",
                                              "seconds",
                                              "status",
                                              "selected",
                                              "outcome",
                                              "reason",
                                              NULL};
static const char *const subnetwork_fields[] = {
    "rank",         "name",       "iteration",   "architecture", "loss",   "complexity", "metric",
    "metric_value", "parameters", "train_flops", "seconds",      "status", "selected",   "outcome",
    "reason",       NULL};

/* An apostrophe keeps a spreadsheet from taking text for a formula. */
static void print_csv_cell(const cJSON *value)
{
    const char *text = words_of(value), *first = text + strspn(text, " \t\r\n");
    bool formula = cJSON_IsString(value) && *first && strchr("=+-@", *first);
    bool quoted = formula || strpbrk(text, "\",;\t\r\n");
    char *cell = scratch_keep(malloc(2 * strlen(text) + 4)), *end = cell;
    end = stpcpy(end, formula ? "\"'" : quoted ? "\"" : "");
    for (; *text; text++) {
        if (*text == '"')
            *end++ = '"';
        *end++ = *text;
    }
    stpcpy(end, quoted ? "\"" : "");
    if (isatty(STDOUT_FILENO))
        put_text(stdout, PLAIN, cell);
    else
        fputs(cell, stdout);
}

/* A NULL row is the header. */
static void print_csv_fields(const cJSON *row, const char *const *fields, char last)
{
    for (; *fields; fields++) {
        if (row)
            print_csv_cell(item_at(row, *fields));
        else
            fputs(*fields, stdout);
        putchar(fields[1] ? ',' : last);
    }
}

static void print_csv(const struct standings *standings, bool subnetworks)
{
    static const char *const run_fields[] = {"run", "comparable", NULL};
    const cJSON *row = NULL;
    do {
        if (standings->run_count > 1)
            print_csv_fields(row, run_fields, ',');
        print_csv_fields(row, subnetworks ? subnetwork_fields : ensemble_fields, '\n');
        row = row ? row->next : standings->rows->child;
    } while (row);
}

/* ---- The table ---- */

/* A, B and so on, with "!" where the scores do not compare with the first run's. */
static const char *run_mark(const struct standings *standings, size_t run)
{
    const char *flag = standings->runs[run].group == 0 ? "" : "!";
    return run < 26 ? scratch_printf("%c%s", (int)('A' + run), flag)
                    : scratch_printf("%zu%s", run + 1, flag);
}

static const char *mark_of_row(const struct standings *standings, const cJSON *row)
{
    for (size_t i = 0; i < standings->run_count; i++) {
        if (same_text(standings->runs[i].path, text_at(row, "run")))
            return run_mark(standings, i);
    }
    return "";
}

static const char *describe_run(const cJSON *about)
{
    const cJSON *scoring = item_at(about, "scoring");
    const char *text = scratch_printf("%s, %s", text_at(about, "state"),
                                      format_plural(number_at(about, "iterations"), "iteration"));
    if (!scoring)
        return text;
    return scratch_printf("%s. Scores on %s, where a constant gets %s %s", text,
                          text_at(scoring, "rows"), text_at(scoring, "metric"),
                          format_score(number_at(item_at(scoring, "constant"), "metric")));
}

static void print_runs(const struct standings *standings)
{
    static const struct grid_column columns[] = {
        {.title = "run"},
        {.title = "path", .shortest = 16},
        {.title = "state"},
        {.title = "iterations", .right = true, .spare = 1},
        {.title = "adanet_loss", .right = true},
        {.title = "metric", .spare = 2},
        {.title = "! scored on"},
    };
    struct grid grid = {.columns = columns, .column_count = LENGTH(columns)};
    for (size_t i = 0; i < standings->run_count; i++) {
        const cJSON *about = standings->runs[i].about, *history = item_at(about, "history");
        const cJSON *last = cJSON_GetArrayItem(history, cJSON_GetArraySize(history) - 1);
        const char *mismatch = standings_mismatch(standings, i);
        const char *cells[] = {
            run_mark(standings, i),
            standings->runs[i].path,
            text_at(about, "state"),
            format_whole(number_at(about, "iterations")),
            format_score(number_at(last, "adanet_loss")),
            scratch_printf("%s %s", text_at(item_at(about, "scoring"), "metric"),
                           format_score(number_at(last, "metric_value"))),
            mismatch ? mismatch : "",
        };
        grid_add(&grid, mismatch ? YELLOW : PLAIN, cells);
    }
    grid_print(&grid);
}

static enum style style_of(const cJSON *row)
{
    if (true_at(row, "selected"))
        return GREEN;
    if (same_text(text_at(row, "status"), "failed"))
        return RED;
    return same_text(text_at(row, "status"), "trained") ? PLAIN : FAINT;
}

/* The metric that was sorted by, or else the search's. */
static const char *metric_to_show(const cJSON *first_row, const cJSON *options)
{
    const char *sort = text_at(options, "sort");
    bool is_metric = !item_at(first_row, sort) && item_at(item_at(first_row, "metrics"), sort);
    return is_metric ? sort : text_at(first_row, "metric");
}

/* With as many decimals as the top row's `like` needs. */
static const char *score_cell(const cJSON *row, const char *key, const cJSON *top, const char *like)
{
    return format_score_like(number_of(row_value(row, key)), number_of(row_value(top, like)));
}

static void print_rows(const struct standings *standings, const cJSON *options)
{
    bool single = true_at(options, "subnetworks");
    const cJSON *top = standings->rows->child;
    const char *metric = metric_to_show(top, options);
    const struct grid_column columns[] = {
        {.title = "run"},
        {.title = "#", .right = true},
        {.title = "it", .right = true},
        {.title = "name", .shortest = 24, .spare = single ? 0 : 3},
        {.title = "architecture", .shortest = single ? 14 : 16, .keeps_end = true},
        {.title = "adanet_loss", .right = true},
        {.title = "loss", .right = true},
        {.title = single ? "complexity" : "penalty", .right = true, .spare = single ? 2 : 0},
        {.title = metric, .right = true},
        {.title = "params", .right = true},
        {.title = "time", .right = true, .spare = 1},
        {.title = "outcome"},
        {.title = "reason", .shortest = 40, .spare = 4},
    };
    struct grid grid = {.columns = columns, .column_count = LENGTH(columns)};
    const cJSON *row;
    cJSON_ArrayForEach (row, standings->rows) {
        const char *cells[] = {
            mark_of_row(standings, row),
            words_of(item_at(row, "rank")),
            words_of(item_at(row, "iteration")),
            short_name(text_at(row, "name")),
            text_at(row, "architecture"),
            single ? "" : score_cell(row, "adanet_loss", top, "loss"),
            score_cell(row, "loss", top, "loss"),
            single ? format_weight(number_at(row, "complexity"))
                   : score_cell(row, "complexity_regularization", top, "loss"),
            score_cell(row, metric, top, metric),
            format_count(number_at(row, "parameters")),
            format_duration(number_at(row, "seconds")),
            scratch_printf("%s%s", true_at(row, "selected") ? "* " : "", text_at(row, "outcome")),
            text_at(row, "reason"),
        };
        grid_add(&grid, style_of(row), cells);
    }
    grid_print(&grid);
}

static void print_table(const struct standings *standings, const cJSON *options)
{
    const struct contender *first = &standings->runs[0];
    if (standings->run_count > 1)
        print_runs(standings);
    else
        put_wrapped(PLAIN, 0, scratch_printf("%s: %s", first->path, describe_run(first->about)));
    putchar('\n');
    if (!standings->rows->child) {
        puts(item_at(options, "iteration") ? "That iteration has no candidates."
                                           : "No candidate has finished yet.");
        return;
    }
    print_rows(standings, options);
    if (standings->left_out > 0)
        put_wrapped(FAINT, 0, scratch_printf("%zu more; --top 0 shows all", standings->left_out));
    if (is_terminal(stdout)) {
        put_wrapped(FAINT, 0,
                    scratch_printf("* won its iteration. For details: adanet show %s %s",
                                   standings->run_count > 1 ? "RUN" : shell_word(first->path),
                                   true_at(options, "subnetworks") ? "NAME" : "NUMBER"));
    }
}

/* ---- The command ---- */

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
        print_csv(standings, true_at(options, "subnetworks"));
    else
        print_table(standings, options);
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
    for (int polls = flag_value(arguments, "watch") ? START_POLLS : 0;; polls--) {
        adanet_status status =
            standings_open(arguments->operands, arguments->operand_count, standings, err);
        if (status == ADANET_OK || polls == 0)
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
    for (size_t i = 0; i < LENGTH(titles); i++) {
        if (same_text(text_at(options, "sort"), titles[i][0]))
            set_item(options, "sort", cJSON_CreateString(titles[i][1]));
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
