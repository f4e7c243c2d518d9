#include "results/ranking.h"

#include <stdlib.h>
#include <string.h>

struct run {
    cJSON *about; /* its entry in the result */
    cJSON *rows;  /* those not yet merged, in order */
    size_t group; /* the first run whose scores compare with this one's */
};

static bool agree(const cJSON *a, const cJSON *b, const char *key)
{
    if (!json_is_given(a, key) && !json_is_given(b, key))
        return true;
    return cJSON_Compare(json_get(a, key), json_get(b, key), true);
}

bool same_objective(const cJSON *a, const cJSON *b)
{
    static const char *const keys[] = {"loss",  "huber_delta",   "loss_reduction", "class_weights",
                                       "heads", "tweedie_power", "quantiles",      "cost"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!agree(a, b, keys[i]))
            return false;
    }
    const cJSON *one = json_get(a, "evaluator"), *other = json_get(b, "evaluator");
    return agree(one, other, "metric_name") && agree(one, other, "objective") &&
           agree(json_get(a, "data"), json_get(b, "data"), "scale_targets");
}

/* What keeps two runs' scores from being compared, or NULL. */
static const char *difference(const struct run *a, const struct run *b)
{
    const cJSON *one = json_get(a->about, "identity"), *other = json_get(b->about, "identity");
    if (!agree(one, other, "data"))
        return "data";
    if (!agree(one, other, "split"))
        return "split";
    if (!same_objective(json_get(a->about, "config"), json_get(b->about, "config")))
        return "objective";
    return NULL;
}

static bool has_text(const cJSON *row, const char *key, const char *text)
{
    return strcmp(json_text(row, key, ""), text) == 0;
}

static int compare_keys(const cJSON *a, const cJSON *b)
{
    if (cJSON_IsString(a) && cJSON_IsString(b))
        return strcmp(a->valuestring, b->valuestring);
    return (a->valuedouble > b->valuedouble) - (a->valuedouble < b->valuedouble);
}

/* The order that the database gives within a run. */
static bool comes_before(const cJSON *a, const cJSON *b, const struct leaderboard_options *options)
{
    bool is_trained = has_text(a, "status", "trained");
    if (strcmp(options->sort, "rank") == 0 && is_trained != has_text(b, "status", "trained"))
        return is_trained != options->reverse;
    if (!json_is_given(a, SORT_KEY) || !json_is_given(b, SORT_KEY))
        return json_is_given(a, SORT_KEY);
    int order = compare_keys(json_get(a, SORT_KEY), json_get(b, SORT_KEY));
    return options->reverse ? order > 0 : order < 0;
}

static struct run *next_run(struct run *runs, size_t count, size_t group,
                            const struct leaderboard_options *options)
{
    struct run *best = NULL;
    for (struct run *run = runs; run < runs + count; run++) {
        if (run->group == group && run->rows->child &&
            (!best || comes_before(run->rows->child, best->rows->child, options)))
            best = run;
    }
    return best;
}

static void merge(struct run *runs, size_t count, const struct leaderboard_options *options,
                  cJSON *ranking)
{
    cJSON *rows = json_add_list(ranking, "rows");
    int left_out = 0;
    for (size_t group = 0; group < count; group++) {
        struct run *run;
        for (int taken = 0; taken != options->top && (run = next_run(runs, count, group, options));
             taken++) {
            cJSON *row = cJSON_DetachItemViaPointer(run->rows, run->rows->child);
            cJSON_DeleteItemFromObjectCaseSensitive(row, SORT_KEY);
            json_add_number(row, "run", (double)(run - runs));
            json_add(rows, NULL, row);
        }
        left_out += cJSON_GetArraySize(runs[group].rows);
    }
    json_add_number(ranking, "left_out", left_out);
}

static adanet_status read_run(struct adanet_results *reader, struct leaderboard_options options,
                              cJSON *descriptions, struct run *run, adanet_error *err)
{
    options.top = -1;
    options.with_sort_key = true;
    TRY(results_begin(reader, err));
    cJSON *about = NULL;
    TRY(query_description(reader, &about, err));
    run->about = json_add(descriptions, NULL, about);
    TRY(query_listing(&reader->db, &options, run->rows, err));
    if (!json_is_whole(run->rows))
        return fail_memory(err);

    const cJSON *row = run->rows->child;
    while (row && !has_text(row, "outcome", "final"))
        row = row->next;
    json_add_copy(run->about, "winner_row", row);
    cJSON_DeleteItemFromObjectCaseSensitive(json_get(run->about, "winner_row"), SORT_KEY);
    return ADANET_OK;
}

adanet_status rank_runs(struct adanet_results *const *readers, size_t count,
                        const struct leaderboard_options *options, cJSON **out, adanet_error *err)
{
    OWNED(free) struct run *runs = NEW(struct run, count);
    OWNED(cJSON_Delete) cJSON *ranking = cJSON_CreateObject(), *listings = cJSON_CreateArray();
    if (!runs)
        return fail_memory(err);
    cJSON *descriptions = json_add_list(ranking, "runs");
    for (size_t i = 0; i < count; i++) {
        struct run *run = &runs[i];
        run->rows = json_add_list(listings, NULL);
        OWNED(results_end) struct adanet_results *reader = readers[i];
        TRY(read_run(reader, *options, descriptions, run, err));
        while (run->group < i && difference(&runs[run->group], run))
            run->group++;
        json_add_number(run->about, "group", (double)run->group);
        json_add_text(run->about, "differs_in", difference(&runs[0], run));
    }
    merge(runs, count, options, ranking);
    return json_hand_over(TAKE(ranking), out, err);
}
