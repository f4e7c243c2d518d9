/* The leaderboard as a table for people. */
#include <string.h>

#include "cli/display/grid.h"
#include "cli/display/scores.h"
#include "cli/display/standings.h"

enum { WIDTH_FOR_NAMES = 110 };

/* A, B and so on, with "!" where the scores do not compare with the first run's. */
static const char *run_mark(const struct standings *standings, size_t run)
{
    const char *flag = standings->runs[run].group == 0 ? "" : "!";
    return run < 26 ? scratch_printf("%c%s", (int)('A' + run), flag)
                    : scratch_printf("%zu%s", run + 1, flag);
}

static size_t run_of(const struct standings *standings, const cJSON *row)
{
    size_t run = standings->run_count - 1;
    while (run > 0 && !same_text(standings->runs[run].path, text_at(row, "run")))
        run--;
    return run;
}

static bool rank_together(const struct standings *standings, const cJSON *a, const cJSON *b)
{
    return standings->runs[run_of(standings, a)].group ==
           standings->runs[run_of(standings, b)].group;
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
        {.title = "iterations", .right = true, .spare = 2},
        {.title = "adanet_loss", .right = true},
        {.title = "metric", .spare = 1},
        {.title = "! scored on"},
    };
    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns)};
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

static bool is_final(const cJSON *row)
{
    return same_text(text_at(row, "outcome"), "final");
}

static enum style style_of(const cJSON *row)
{
    if (is_final(row))
        return BOLD_GREEN;
    if (json_is_true(row, "selected"))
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

/* "2 + 3x128 relu" is two earlier members and that new one. */
static const char *shape_of(const cJSON *row)
{
    int fresh = (int)number_at(row, "new_members"), kept = (int)number_at(row, "members") - fresh;
    if (fresh == 0)
        return kept ? scratch_printf("%d kept", kept) : "constant";
    const char *added =
        fresh == 1 ? text_at(row, "new_architecture") : scratch_printf("%d new", fresh);
    return kept ? scratch_printf("%d + %s", kept, added) : added;
}

/* The label that tells twins apart becomes an aside, which is the first thing to be clipped. Beside
 * their names they need none. */
static const char *ensemble_cell(const cJSON *row, bool named)
{
    const char *shape = shape_of(row), *label = text_at(row, "label");
    if (named || number_at(row, "twins") == 0)
        return shape;
    size_t length = strlen(label) - (ends_with(label, "_grow") ? strlen("_grow") : 0);
    return scratch_printf("%s (%.*s)", shape, (int)length, label);
}

/* Without the score that the row has already shown. */
static const char *reason_cell(const cJSON *row)
{
    const char *reason = short_reason(row), *margin = strstr(reason, " is ");
    bool outscored = same_text(text_at(row, "status"), "trained") && margin &&
                     after_prefix(reason, "its ") != reason;
    return outscored ? margin + strlen(" is ") : reason;
}

/* With as many decimals as the top row's `like` needs. */
static const char *score_cell(const cJSON *row, const char *key, const cJSON *top, const char *like)
{
    return format_score_like(number_of(row_value(row, key)), number_of(row_value(top, like)));
}

/* Prints the rows that rank with `top`, and gives the row after them. */
static const cJSON *print_group(const struct standings *standings, const cJSON *top,
                                const cJSON *options)
{
    bool single = json_is_true(options, "subnetworks");
    bool named = single || terminal_width(stdout) >= WIDTH_FOR_NAMES;
    const char *metric = metric_to_show(top, options);
    const struct grid_column columns[] = {
        {.title = "run"},
        {.title = "#", .right = true},
        {.title = "it", .right = true},
        {.title = "name", .shortest = 20},
        {.title = "architecture", .shortest = named && !single ? 22 : 12, .keeps_end = true},
        {.title = "adanet_loss", .right = true},
        {.title = "loss", .right = true},
        {.title = single ? "complexity" : "penalty", .right = true, .spare = single ? 2 : 0},
        {.title = metric, .right = true},
        {.title = "params", .right = true},
        {.title = "time", .right = true, .spare = 1},
        {.title = "outcome"},
        {.title = "reason", .shortest = 24, .spare = 3},
    };
    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns), .tight = true};
    const cJSON *row = top;
    for (; row && rank_together(standings, top, row); row = row->next) {
        const char *cells[] = {
            standings->run_count > 1 ? run_mark(standings, run_of(standings, row)) : "",
            words_of(item_at(row, "rank")),
            words_of(item_at(row, "iteration")),
            named ? short_name(text_at(row, "name")) : "",
            single ? text_at(row, "architecture") : ensemble_cell(row, named),
            single ? "" : score_cell(row, "adanet_loss", top, "loss"),
            score_cell(row, "loss", top, "loss"),
            single ? format_weight(number_at(row, "complexity"))
                   : score_cell(row, "complexity_regularization", top, "loss"),
            same_text(metric, "loss") ? "" : score_cell(row, metric, top, metric),
            format_count(number_at(row, "parameters")),
            format_duration(number_at(row, "seconds")),
            scratch_printf("%s%s", json_is_true(row, "selected") ? "* " : "",
                           text_at(row, "outcome")),
            named ? reason_cell(row) : "",
        };
        grid_add(&grid, style_of(row), cells);
    }
    putchar('\n');
    grid_print(&grid);
    return row;
}

/* Ties, force_grow and the order asked for can all put the model below the top, or out of view. */
static void point_to_model(const cJSON *rows, const cJSON *top)
{
    const cJSON *row;
    cJSON_ArrayForEach (row, rows) {
        if (row != top && is_final(row)) {
            put_wrapped(PLAIN, 0,
                        scratch_printf("The model is #%s, %s.", words_of(item_at(row, "rank")),
                                       short_name(text_at(row, "name"))));
        }
    }
}

void standings_print_table(const struct standings *standings, const cJSON *options)
{
    const struct contender *first = &standings->runs[0];
    if (standings->run_count > 1)
        print_runs(standings);
    else
        put_wrapped(PLAIN, 0, scratch_printf("%s: %s", first->path, describe_run(first->about)));
    if (!standings->rows->child) {
        put_heading(item_at(options, "iteration") ? "That iteration has no candidates."
                                                  : "No candidate has finished yet.");
        return;
    }
    for (const cJSON *row = standings->rows->child; row;)
        row = print_group(standings, row, options);
    if (standings->left_out > 0)
        put_wrapped(FAINT, 0, scratch_printf("%zu more; --top 0 shows all", standings->left_out));
    if (standings->run_count == 1) {
        point_to_model(standings->rows, standings->rows->child);
        point_to_model(first->rows, NULL);
    }
    if (is_terminal(stdout)) {
        put_wrapped(FAINT, 0,
                    scratch_printf("* won its iteration. For details: adanet show %s %s",
                                   standings->run_count > 1 ? "RUN" : shell_word(first->path),
                                   json_is_true(options, "subnetworks") ? "NAME" : "NUMBER"));
    }
}
