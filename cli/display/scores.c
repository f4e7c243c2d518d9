#include "cli/display/scores.h"

#include <math.h>

#include "cli/display/grid.h"

/* An evaluation keeps these beside its metrics. */
static const struct {
    const char *key, *noun, *fate;
} counts[] = {
    {"blank_targets", "row", "with no target, left out"},
    {"unseen_labels", "label",
     "not seen in training: wrong as decisions, and left out of log_loss and auc"},
    {"unseen_categories", "cell", "with a category rare or not seen in training"},
    {"unreadable_cells", "cell", "unreadable, taken as missing"},
};

/* Not scores, or TensorFlow's names for what another row or the constant's column shows. */
static const char *const left_to_json[] = {
    "rows",       "series",          "loss", "average_loss", "accuracy_baseline",
    "label/mean", "prediction/mean", NULL};

static bool is_metric(const cJSON *item)
{
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (same_text(item->string, counts[i].key))
            return false;
    }
    return word_position(left_to_json, item->string) < 0 && !isnan(number_of(item));
}

/* A constant's r2 is zero but for rounding. */
static const char *format_metric(const cJSON *scores, const char *name)
{
    double value = number_at(scores, name);
    return format_score(same_text(name, "r2") && fabs(value) < 1e-9 ? 0 : value);
}

void print_scores(const cJSON *scores, const cJSON *constant)
{
    const cJSON *naive = item_at(scores, "seasonal_naive"); /* what forecasts are held against */
    constant = naive ? naive : constant;
    const struct grid_column columns[] = {
        {.title = "metric"},
        {.title = "ensemble", .right = true},
        {.title = naive ? "seasonal naive" : "constant", .right = true},
    };
    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns), .indent = 2};
    const cJSON *score;
    cJSON_ArrayForEach (score, scores) {
        if (!is_metric(score))
            continue;
        const char *cells[] = {
            score->string, format_metric(scores, score->string),
            item_at(constant, score->string) ? format_metric(constant, score->string) : ""};
        grid_add(&grid, PLAIN, cells);
    }
    grid_print(&grid);
}

const char *scores_in_words(const cJSON *scores)
{
    const cJSON *score;
    const char *text = "";
    cJSON_ArrayForEach (score, scores) {
        if (is_metric(score))
            text = list_with(
                text, scratch_printf("%s %s", score->string, format_score(number_of(score))));
    }
    return text;
}

const char *short_name(double iteration, const char *label)
{
    return scratch_printf("t%.0f_%s", iteration, label);
}

/* A row for each, with the metrics that fit. */
static void print_segments(const cJSON *evaluation)
{
    static const char *const last_to_go[] = {"r2",       "mae",  "rmse",     "accuracy", "auc",
                                             "log_loss", "cost", "coverage", NULL};
    struct grid_column columns[MAX_GRID_COLUMNS] = {
        {.title = text_at(evaluation, "by"), .shortest = 20}, {.title = "rows", .right = true}};
    struct grid grid = {.columns = columns, .column_count = 2, .indent = 2};
    const cJSON *score, *segment;
    cJSON_ArrayForEach (score, evaluation) {
        if (is_metric(score) && grid.column_count < MAX_GRID_COLUMNS) {
            int spare = (int)COUNT_OF(last_to_go) - word_position(last_to_go, score->string);
            columns[grid.column_count++] =
                (struct grid_column){score->string, true, .spare = spare};
        }
    }
    cJSON_ArrayForEach (segment, item_at(evaluation, "segments")) {
        const char *value = text_at(segment, "value");
        const char *cells[MAX_GRID_COLUMNS] = {*value ? value : "(blank)",
                                               format_whole(number_at(segment, "rows"))};
        for (size_t i = 2; i < grid.column_count; i++)
            cells[i] = format_score_like(number_at(segment, columns[i].title),
                                         number_at(evaluation, columns[i].title));
        grid_add(&grid, PLAIN, cells);
    }
    put_heading("By segment");
    grid_print(&grid);
}

void print_evaluation(const cJSON *evaluation, const char *source)
{
    const cJSON *constant = item_at(evaluation, "constant"), *target;
    const char *rows = format_plural(number_at(evaluation, "rows"), "row");
    put_wrapped(
        BOLD, 0,
        scratch_printf("Scores on %s%s%s", rows, source,
                       item_at(evaluation, "targets") ? ", as means over the targets" : ""));
    print_scores(evaluation, constant);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        double count = number_at(evaluation, counts[i].key);
        if (count > 0)
            printf("  %s %s\n", format_plural(count, counts[i].noun), counts[i].fate);
    }
    cJSON_ArrayForEach (target, item_at(evaluation, "targets")) {
        put_heading(scratch_printf("Target %s", target->string));
        print_scores(target, item_at(item_at(constant, "targets"), target->string));
    }
    if (item_at(evaluation, "segments"))
        print_segments(evaluation);
}
