#include "cli/display/standings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The library sorts each run. This is what it takes to interleave them. */
struct order {
    const char *key;
    int direction; /* 1 for rising, -1 for falling */
    bool by_rank;  /* where unfinished candidates come after the rest */
};

adanet_status standings_open(const char *const *paths, size_t count, struct standings *out,
                             adanet_error *err)
{
    *out = (struct standings){.runs = must(calloc(count, sizeof *out->runs)), .run_count = count};
    adanet_status status = ADANET_OK;
    for (size_t i = 0; i < count && status == ADANET_OK; i++) {
        out->runs[i].path = paths[i];
        status = adanet_results_open(paths[i], &out->runs[i].results, err);
    }
    return status;
}

void standings_close(struct standings *standings)
{
    for (size_t i = 0; i < standings->run_count; i++) {
        adanet_results_close(standings->runs[i].results);
        cJSON_Delete(standings->runs[i].about);
        cJSON_Delete(standings->runs[i].rows);
    }
    cJSON_Delete(standings->rows);
    free(standings->runs);
    *standings = (struct standings){0};
}

static bool same_setting(const cJSON *a, const cJSON *b, const char *key)
{
    const cJSON *one = item_at(a, key), *other = item_at(b, key);
    return one == other || cJSON_Compare(one, other, true);
}

/* Weights and the targets' scale are part of the data. */
static bool same_objective(const cJSON *a, const cJSON *b)
{
    static const char *const keys[] = {"loss", "huber_delta", "loss_reduction", "class_weights",
                                       "heads"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!same_setting(a, b, keys[i]))
            return false;
    }
    const cJSON *one = item_at(a, "evaluator"), *other = item_at(b, "evaluator");
    return same_setting(one, other, "metric_name") && same_setting(one, other, "objective");
}

static const char *mismatch(const struct contender *a, const struct contender *b)
{
    const cJSON *one = item_at(a->about, "identity"), *other = item_at(b->about, "identity");
    if (!same_text(words_of(item_at(one, "data")), words_of(item_at(other, "data"))))
        return "other data";
    if (!same_text(words_of(item_at(one, "split")), words_of(item_at(other, "split"))))
        return "other splits";
    if (!same_objective(item_at(a->about, "config"), item_at(b->about, "config")))
        return "another objective";
    return NULL;
}

const char *standings_mismatch(const struct standings *standings, size_t run)
{
    return mismatch(&standings->runs[0], &standings->runs[run]);
}

const cJSON *row_value(const cJSON *row, const char *key)
{
    if (same_text(key, text_at(row, "metric")))
        key = "metric_value";
    const cJSON *value = item_at(row, key);
    return value ? value : item_at(item_at(row, "metrics"), key);
}

static int compare_values(const cJSON *a, const cJSON *b)
{
    if (isnan(number_of(a)) || isnan(number_of(b))) {
        int difference = strcmp(words_of(a), words_of(b));
        return (difference > 0) - (difference < 0);
    }
    return (number_of(a) > number_of(b)) - (number_of(a) < number_of(b));
}

static bool is_finished(const cJSON *row)
{
    return same_text(text_at(row, "status"), "trained");
}

static bool comes_before(const cJSON *a, const cJSON *b, const struct order *order)
{
    const cJSON *one = row_value(a, order->key), *other = row_value(b, order->key);
    if (order->by_rank && is_finished(a) != is_finished(b))
        return is_finished(a);
    if (!one || !other)
        return one && !other;
    return order->direction * compare_values(one, other) < 0;
}

/* Which way the library has sorted the runs by `key`, or 0 if their rows do not show it. */
static int direction_in(const struct standings *standings, const char *key)
{
    for (size_t i = 0; i < standings->run_count; i++) {
        for (const cJSON *row = standings->runs[i].rows->child; row && row->next; row = row->next) {
            const cJSON *value = row_value(row, key), *next = row_value(row->next, key);
            if (value && next && compare_values(next, value) != 0)
                return compare_values(next, value);
        }
    }
    return 0;
}

static struct order order_of(const struct standings *standings, size_t group, const cJSON *options)
{
    const cJSON *scoring = item_at(standings->runs[group].about, "scoring");
    const char *metric = text_at(scoring, "metric");
    struct order order = {.key = text_at(options, "sort")};
    if (!*order.key || same_text(order.key, "rank")) {
        const char *loss = json_is_true(options, "subnetworks") ? "loss" : "adanet_loss";
        order.key = json_is_true(scoring, "decides") ? metric : loss;
        order.by_rank = !json_is_true(options, "reverse");
    } else {
        order.direction = direction_in(standings, order.key);
    }
    if (order.direction == 0) {
        bool falling = same_text(order.key, metric) && json_is_true(scoring, "maximized");
        order.direction = falling != json_is_true(options, "reverse") ? -1 : 1;
    }
    return order;
}

static struct contender *next_run(struct standings *standings, size_t group,
                                  const struct order *order)
{
    struct contender *best = NULL;
    for (size_t i = 0; i < standings->run_count; i++) {
        struct contender *run = &standings->runs[i];
        if (run->group == group && run->rows->child &&
            (!best || comes_before(run->rows->child, best->rows->child, order)))
            best = run;
    }
    return best;
}

static void merge_group(struct standings *standings, size_t group, const cJSON *options,
                        size_t limit)
{
    struct order order = order_of(standings, group, options);
    struct contender *run;
    for (size_t taken = 0; taken < limit && (run = next_run(standings, group, &order)); taken++) {
        cJSON *row = cJSON_DetachItemViaPointer(run->rows, run->rows->child);
        if (standings->run_count > 1) {
            json_add_text(row, "run", run->path);
            json_add(row, "comparable", cJSON_CreateBool(group == 0));
        }
        json_add(standings->rows, NULL, row);
    }
}

static adanet_status read_run(struct contender *run, const char *options, adanet_error *err)
{
    char *json = NULL;
    adanet_status status = adanet_results_describe(run->results, &json, err);
    if (status != ADANET_OK)
        return status;
    cJSON_Delete(run->about);
    run->about = parse_result(json);

    status = adanet_results_leaderboard(run->results, options, &json, err);
    if (status != ADANET_OK)
        return status;
    cJSON_Delete(run->rows);
    run->rows = parse_result(json);
    return ADANET_OK;
}

adanet_status standings_read(struct standings *standings, const cJSON *options, size_t limit,
                             adanet_error *err)
{
    for (size_t i = 0; i < standings->run_count; i++) {
        struct contender *run = &standings->runs[i];
        adanet_status status = read_run(run, compact(options), err);
        if (status != ADANET_OK)
            return status;
        for (run->group = 0; run->group < i && mismatch(&standings->runs[run->group], run);)
            run->group++;
    }

    cJSON_Delete(standings->rows);
    standings->rows = must(cJSON_CreateArray());
    standings->left_out = 0;
    for (size_t i = 0; i < standings->run_count; i++) {
        merge_group(standings, i, options, limit);
        standings->left_out += (size_t)cJSON_GetArraySize(standings->runs[i].rows);
    }
    return ADANET_OK;
}
