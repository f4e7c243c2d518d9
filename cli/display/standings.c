#include "cli/display/standings.h"

#include "cli/display/grid.h"
#include "cli/display/scores.h"

enum { WIDTH_FOR_NAMES = 110, SHAPE_WIDTH = 23 };

static int run_of(const cJSON *row)
{
    return (int)number_at(row, "run");
}

static int group_of(const struct standings *standings, int run)
{
    return (int)number_at(cJSON_GetArrayItem(standings->runs, run), "group");
}

/* A, B and so on, with "!" where the scores do not compare with the first run's. */
static const char *run_mark(const struct standings *standings, int run)
{
    const char *flag = group_of(standings, run) == 0 ? "" : "!";
    return run < 26 ? scratch_printf("%c%s", 'A' + run, flag)
                    : scratch_printf("%d%s", run + 1, flag);
}

/* What a run was scored on, if that is not what the first one was. */
static const char *mismatch_of(const cJSON *run)
{
    static const char *const words[][2] = {
        {"data", "other data"}, {"split", "other splits"}, {"objective", "another objective"}};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (same_text(text_at(run, "differs_in"), words[i][0]))
            return words[i][1];
    }
    return NULL;
}

void standings_warn(const struct standings *standings)
{
    for (int i = 1; i < standings->run_count; i++) {
        const char *mismatch = mismatch_of(cJSON_GetArrayItem(standings->runs, i));
        if (mismatch) {
            put_message(YELLOW, "warning",
                        scratch_printf("%s was scored on %s than %s, so their scores cannot be "
                                       "compared; it is ranked apart",
                                       standings->paths[i], mismatch, standings->paths[0]));
        }
    }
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
    for (int i = 0; i < standings->run_count; i++) {
        const cJSON *about = cJSON_GetArrayItem(standings->runs, i),
                    *history = item_at(about, "history");
        const cJSON *last = cJSON_GetArrayItem(history, cJSON_GetArraySize(history) - 1);
        const char *mismatch = mismatch_of(about);
        const char *cells[] = {
            run_mark(standings, i),
            standings->paths[i],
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
    if (same_text(text_at(row, "outcome"), "final"))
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

/* A network by its size, where that is known, and else by its architecture. */
static const char *newcomer_of(const cJSON *row)
{
    double depth = number_at(row, "new_depth"), width = number_at(row, "new_width");
    if (!(depth > 0))
        return text_at(row, "new_architecture");
    const char *layers = format_plural(depth, "layer");
    return width > 0 ? scratch_printf("%s of %.0f", layers, width) : layers;
}

static const char *shape_of(const cJSON *row)
{
    int fresh = (int)number_at(row, "new_members"), kept = (int)number_at(row, "members") - fresh;
    if (fresh == 0)
        return kept ? scratch_printf("%d kept", kept) : "constant";
    const char *added =
        fresh == 1 ? newcomer_of(row) : scratch_printf("%d new%s", fresh, kept ? "" : " members");
    return kept ? scratch_printf("%d kept + %s", kept, added) : added;
}

/* A label tells twins apart, where there is room. Beside their names they need none. */
static const char *ensemble_cell(const cJSON *row, bool named)
{
    if (named || number_at(row, "twins") == 0 || display_width(shape_of(row)) > SHAPE_WIDTH - 6)
        return shape_of(row);
    return scratch_printf("%s (%s)", shape_of(row), text_at(row, "label"));
}

static bool is_level_with_model(const cJSON *row)
{
    return cJSON_IsFalse(item_at(row, "distinct")) && !same_text(text_at(row, "outcome"), "final");
}

static const char *rank_cell(const cJSON *row)
{
    return scratch_printf("%s%s", is_level_with_model(row) ? "=" : "",
                          words_of(item_at(row, "rank")));
}

static const char *name_cell(const cJSON *row)
{
    return item_at(row, "label") ? short_name(number_at(row, "iteration"), text_at(row, "label"))
                                 : text_at(row, "name");
}

/* A plain defeat is told by its margin, as the row has already shown the score. */
static const char *reason_cell(const cJSON *row, const cJSON *scoring)
{
    if (!same_text(text_at(row, "outcome"), "lost") || !(number_at(row, "margin") > 0))
        return text_at(row, "reason");
    bool lower = json_is_true(scoring, "decides") && json_is_true(scoring, "maximized");
    return scratch_printf(
        "%.2g %s that of %s", number_at(row, "margin"), lower ? "below" : "above",
        short_name(number_at(row, "winner_iteration"), text_at(row, "winner_label")));
}

/* A row's value of a column or a metric. */
static double row_value(const cJSON *row, const char *key)
{
    if (same_text(key, text_at(row, "metric")))
        key = "metric_value";
    return number_at(item_at(row, key) ? row : item_at(row, "metrics"), key);
}

/* With as many decimals as the top row's `like` needs. */
static const char *score_cell(const cJSON *row, const char *key, const cJSON *top, const char *like)
{
    return format_score_like(row_value(row, key), row_value(top, like));
}

/* Prints the rows that rank with `top`, and gives the row after them. */
static const cJSON *print_group(const struct standings *standings, const cJSON *top)
{
    int group = group_of(standings, run_of(top));
    const cJSON *options = standings->options;
    const cJSON *scoring = item_at(cJSON_GetArrayItem(standings->runs, group), "scoring");
    bool single = json_is_true(options, "subnetworks");
    bool named = single || terminal_width(stdout) >= WIDTH_FOR_NAMES;
    const char *metric = metric_to_show(top, options);
    const struct grid_column columns[] = {
        {.title = "run"},
        {.title = "#", .right = true},
        {.title = "it", .right = true},
        {.title = "name", .shortest = 20},
        {.title = "architecture", .shortest = single ? 12 : SHAPE_WIDTH, .keeps_end = single},
        {.title = "adanet_loss", .right = true},
        {.title = "loss", .right = true, .spare = single ? 0 : 1},
        {.title = single ? "complexity" : "penalty", .right = true, .spare = single ? 2 : 0},
        {.title = metric, .right = true},
        {.title = "params", .right = true},
        {.title = "time", .right = true, .spare = single ? 1 : 2},
        {.title = "outcome"},
        {.title = "reason", .shortest = 24, .spare = 3},
    };
    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns), .tight = true};
    const cJSON *row = top;
    for (; row && group_of(standings, run_of(row)) == group; row = row->next) {
        const char *cells[] = {
            standings->run_count > 1 ? run_mark(standings, run_of(row)) : "",
            rank_cell(row),
            words_of(item_at(row, "iteration")),
            named ? name_cell(row) : "",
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
            named ? reason_cell(row, scoring) : "",
        };
        grid_add(&grid, style_of(row), cells);
    }
    putchar('\n');
    grid_print(&grid);
    return row;
}

/* Ties, force_grow and the order asked for can all put the model below the top, or out of view. */
static void point_to_model(const cJSON *model, const cJSON *top)
{
    if (model && number_at(model, "rank") != number_at(top, "rank")) {
        put_wrapped(
            PLAIN, 0,
            scratch_printf("The model is #%.0f, %s.", number_at(model, "rank"), name_cell(model)));
    }
}

void standings_print_table(const struct standings *standings)
{
    const cJSON *first = standings->runs->child, *options = standings->options;
    if (standings->run_count > 1)
        print_runs(standings);
    else
        put_wrapped(PLAIN, 0, scratch_printf("%s: %s", standings->paths[0], describe_run(first)));
    if (!standings->rows->child) {
        put_heading(item_at(options, "iteration") ? "That iteration has no candidates."
                                                  : "No candidate has finished yet.");
        return;
    }
    for (const cJSON *row = standings->rows->child; row;)
        row = print_group(standings, row);
    if (standings->left_out > 0)
        put_wrapped(FAINT, 0, scratch_printf("%.0f more; --top 0 shows all", standings->left_out));
    const cJSON *level = standings->rows->child;
    while (level && !is_level_with_model(level))
        level = level->next;
    if (level)
        put_wrapped(FAINT, 0, "= cannot be told apart from the final model on these rows");
    if (standings->run_count == 1)
        point_to_model(item_at(first, "winner_row"), standings->rows->child);
    if (is_terminal(stdout)) {
        put_wrapped(
            FAINT, 0,
            scratch_printf("* won its iteration. For details: adanet show %s %s",
                           standings->run_count > 1 ? "RUN" : shell_word(standings->paths[0]),
                           json_is_true(options, "subnetworks") ? "NAME" : "NUMBER"));
    }
}
