#include "results/report/redact.h"

#include <math.h>
#include <string.h>

#include "adanet/data/sharing.h"
#include "adanet/data/values/span.h"

#define RARE_LABEL "(rare)"
#define PROBABILITY "prob_"

/* Finer than this share of an axis, a chart shows nothing. */
#define CHART_DETAIL (1.0 / 128)

/* Listing what stays keeps out whatever a later release adds. */
static void keep_only(cJSON *object, const char *const *keys)
{
    for (cJSON *item = object ? object->child : NULL, *next; item; item = next) {
        next = item->next;
        if (!item->string || !span_is_one_of(span_of(item->string), keys))
            cJSON_Delete(cJSON_DetachItemViaPointer(object, item));
    }
}

static void drop_folders(char *path)
{
    size_t length = strlen(path);
    while (length > 0 && path[length - 1] == '/')
        path[--length] = '\0';
    const char *slash = strrchr(path, '/');
    if (slash)
        memmove(path, slash + 1, strlen(slash));
}

static void shorten_absolute_paths(cJSON *json)
{
    cJSON *item;
    if (cJSON_IsString(json) && json->valuestring[0] == '/')
        drop_folders(json->valuestring);
    cJSON_ArrayForEach (item, json)
        shorten_absolute_paths(item);
}

static void blur(cJSON *number, double range)
{
    if (!number || !cJSON_IsNumber(number))
        return;
    double value = number->valuedouble;
    cJSON_SetNumberHelper(number,
                          blur_number(value, range > 0 ? range * CHART_DETAIL : fabs(value)));
}

/* Quantiles are rows' own values. */
static void blur_regression(cJSON *target)
{
    cJSON *groups = json_get(target, "calibration"), *group, *quantile;
    double least = INFINITY, greatest = -INFINITY;
    cJSON_ArrayForEach (group, groups) {
        cJSON_ArrayForEach (quantile, json_get(group, "quantiles")) {
            least = fmin(least, quantile->valuedouble);
            greatest = fmax(greatest, quantile->valuedouble);
        }
    }
    cJSON_ArrayForEach (group, groups) {
        cJSON_ArrayForEach (quantile, json_get(group, "quantiles"))
            blur(quantile, greatest - least);
    }
    cJSON *residuals = json_get(target, "residuals");
    double range = json_number(residuals, "to", 0) - json_number(residuals, "from", 0);
    blur(json_get(residuals, "from"), range);
    blur(json_get(residuals, "to"), range);
}

/* A run of format 1 has only the rows' weights to go by. */
static double rows_with_label(const cJSON *target, int label)
{
    const cJSON *rows = cJSON_GetArrayItem(json_get(target, "label_rows"), label), *cell;
    if (rows)
        return rows->valuedouble;
    double weight = 0;
    const cJSON *cells = cJSON_GetArrayItem(json_get(target, "confusion"), label);
    cJSON_ArrayForEach (cell, cells)
        weight += cell->valuedouble;
    return weight;
}

static void hide_rare_labels(cJSON *target)
{
    cJSON *labels = cJSON_DetachItemFromObjectCaseSensitive(target, "labels"), *label;
    cJSON *shown = json_add_list(target, "labels"), *curve;
    int position = 0;
    cJSON_ArrayForEach (label, labels) {
        bool is_rare = rows_with_label(target, position++) < FEWEST_OWNERS;
        json_add_text(shown, NULL, is_rare ? RARE_LABEL : cJSON_GetStringValue(label));
        cJSON_ArrayForEach (curve, json_get(target, "roc"))
            if (is_rare && cJSON_Compare(json_get(curve, "label"), label, true))
                json_add_text(curve, "label", RARE_LABEL);
    }
    cJSON_Delete(labels);
}

/* An effect on classes names the probability that it follows, as in "prob_yes". */
static void hide_unlisted_output(cJSON *effect, const cJSON *labels)
{
    const char *name = json_text(effect, "output", "");
    const cJSON *label;
    while ((name = strstr(name, PROBABILITY))) {
        name += strlen(PROBABILITY);
        cJSON_ArrayForEach (label, labels)
            if (cJSON_IsString(label) && strcmp(name, label->valuestring) == 0)
                return;
    }
    json_add_text(effect, "output", PROBABILITY RARE_LABEL);
}

static void redact_diagnostics(cJSON *diagnostics)
{
    cJSON *targets = json_get(diagnostics, "targets"), *target;
    while (json_number(diagnostics, "rows", 0) < FEWEST_OWNERS && cJSON_GetArraySize(targets) > 0)
        cJSON_DeleteItemFromArray(targets, 0);
    cJSON_ArrayForEach (target, targets) {
        if (json_get(target, "labels"))
            hide_rare_labels(target);
        else
            blur_regression(target);
    }
    cJSON *labels = json_get(cJSON_GetArrayItem(targets, 0), "labels"), *effect;
    cJSON_ArrayForEach (effect, json_get(diagnostics, "effects"))
        if (labels)
            hide_unlisted_output(effect, labels);
}

void redact_description(cJSON *run)
{
    cJSON *data = json_get(run, "data"), *column;
    keep_only(data, (const char *[]){"rows", "task", "columns", NULL});
    cJSON_ArrayForEach (column, json_get(data, "columns"))
        keep_only(column, (const char *[]){"name", "type", "role", "missing", NULL});
    keep_only(json_get(run, "summary"),
              (const char *[]){"scores", "constant", "test", "scored_on", "stop_message",
                               "model_bytes", "folds", "member_list", "backtest", NULL});
    redact_diagnostics(json_get(run, "diagnostics"));
    shorten_absolute_paths(json_get(json_get(run, "config"), "generator"));
    char *path = cJSON_GetStringValue(json_get(run, "run"));
    if (path)
        drop_folders(path);
}
