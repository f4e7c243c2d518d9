#include "results/comparison.h"

#include "adanet/heads/metrics/metrics.h"
#include "results/analysis/difference.h"
#include "results/ranking.h"
#include "results/store/queries.h"

struct entrant {
    const cJSON *about;
    const cJSON *yardsticks;     /* NULL unless it has finished, under this release */
    size_t group;                /* the first run whose scores compare with this one's */
    const struct metric *metric; /* the group's */
    double score;
};

struct contest {
    struct entrant *entrants;
    size_t count;
};

static adanet_status read_run(struct adanet_results *results, cJSON *descriptions,
                              struct entrant *out, adanet_error *err)
{
    OWNED(results_end) struct adanet_results *reader = results;
    cJSON *about = NULL;
    TRY(results_begin(reader, err));
    TRY(query_description(reader, &about, err));
    out->about = about = json_add(descriptions, NULL, about);
    if (json_is_given(about, "summary"))
        TRY(database_pairs(&reader->db,
                           PLAIN_SQL("SELECT key, value FROM facts WHERE key = 'yardsticks'"),
                           about, err));
    out->yardsticks = json_get(about, "yardsticks");
    return json_is_whole(descriptions) ? ADANET_OK : fail_memory(err);
}

static const char *metric_of(const struct entrant *entrant)
{
    return json_text(json_get(entrant->about, "scoring"), "metric", "loss");
}

static const cJSON *last_iteration(const struct entrant *entrant)
{
    const cJSON *history = json_get(entrant->about, "history");
    return cJSON_GetArrayItem(history, cJSON_GetArraySize(history) - 1);
}

/* An unfinished run has only its own metric. */
static double score_of(const struct entrant *entrant, const char *metric)
{
    const cJSON *scores = json_get(json_get(entrant->about, "summary"), "scores");
    if (scores || strcmp(metric, metric_of(entrant)) != 0)
        return json_number(scores, metric, NAN);
    return json_number(last_iteration(entrant), "metric_value", NAN);
}

static bool same_at(const cJSON *a, const cJSON *b, const char *key)
{
    return cJSON_Compare(json_get(a, key), json_get(b, key), true);
}

/* A group's first run gives its metric, unless a regression of the same rows has no such score. */
static const char *usual_metric(const struct contest *contest, const struct entrant *first)
{
    const char *own = metric_of(first);
    for (const struct entrant *e = first; e < contest->entrants + contest->count; e++)
        if (same_at(first->yardsticks, e->yardsticks, "rows") && isnan(score_of(e, own)) &&
            !isnan(score_of(e, "rmse")))
            return "rmse";
    return own;
}

/* Without yardsticks, only the very same rows are known to compare. */
static bool compares(const struct entrant *a, const struct entrant *b)
{
    enum metric_id id = metric_id_of(a->metric);
    bool follows_settings = a->metric->is_loss || id == METRIC_COST || id == METRIC_PINBALL ||
                            id == METRIC_TWEEDIE_DEVIANCE;
    if (follows_settings &&
        !same_objective(json_get(a->about, "config"), json_get(b->about, "config")))
        return false;
    if (a->yardsticks && b->yardsticks)
        return same_at(a->yardsticks, b->yardsticks, "rows");
    const cJSON *one = json_get(a->about, "identity"), *other = json_get(b->about, "identity");
    return same_at(one, other, "data") && same_at(one, other, "split");
}

static bool comes_before(const struct entrant *a, const struct entrant *b)
{
    if (a->group != b->group)
        return a->group < b->group;
    if (isnan(a->score) != isnan(b->score))
        return isnan(b->score);
    if (isnan(a->score) || a->score == b->score)
        return a < b;
    return a->metric->maximized ? a->score > b->score : a->score < b->score;
}

/* The next in order after `last`, or the first after NULL. */
static const struct entrant *next_entrant(const struct contest *contest, const struct entrant *last)
{
    const struct entrant *next = NULL;
    for (const struct entrant *e = contest->entrants; e < contest->entrants + contest->count; e++)
        if ((!last || comes_before(last, e)) && (!next || comes_before(e, next)))
            next = e;
    return next;
}

static double total_of(const struct entrant *entrant, const char *key)
{
    double sum = 0;
    const cJSON *history = json_get(entrant->about, "history"), *iteration;
    cJSON_ArrayForEach (iteration, history)
        sum += json_number(iteration, key, 0);
    return sum;
}

static struct standing standing_of(const struct entrant *own, const struct entrant *rival)
{
    const char *metric = own->metric->name;
    bool same_folds =
        same_at(json_get(own->about, "identity"), json_get(rival->about, "identity"), "split");
    return (struct standing){
        json_number(json_get(own->about, "scoring"), "row_count", 0),
        json_number(json_get(own->about, "summary"), "members", 1),
        json_get(json_get(own->yardsticks, "slices"), metric),
        same_folds ? json_get(json_get(own->yardsticks, "folds"), metric) : NULL,
    };
}

static void describe(const struct contest *contest, const struct entrant *own,
                     const struct entrant *best, cJSON *row)
{
    const char *metric = own->metric->name;
    const cJSON *summary = json_get(own->about, "summary");
    json_add_copy(row, "run", json_get(own->about, "run"));
    json_add_number(row, "position", (double)(own - contest->entrants));
    json_add_copy(row, "state", json_get(own->about, "state"));
    json_add_number(row, "group", (double)own->group);
    json_add_bool(row, "comparable", own->group == 0);
    json_add_bool(row, "best", own == best && !isnan(own->score));
    json_add_text(row, "metric", metric);
    json_add_number(row, "held_out", own->score);
    json_add_number(row, "test", json_number(json_get(summary, "test"), metric, NAN));
    difference_describe(fabs(own->score - best->score), standing_of(own, best),
                        standing_of(best, own), row);
    json_add_number(row, "train_flops",
                    json_number(summary, "train_flops", total_of(own, "train_flops")));
    json_add_number(row, "seconds", total_of(own, "seconds"));
    json_add_copy(row, "members", json_get(last_iteration(own), "members"));
    json_add_copy(row, "parameters", json_get(last_iteration(own), "parameters"));
    json_add_copy(row, "model_bytes", json_get(summary, "model_bytes"));
    json_add_copy(row, "predict_seconds", json_get(own->yardsticks, "predict_seconds"));
}

adanet_status compare_runs(struct adanet_results *const *readers, size_t count, const char *metric,
                           cJSON **out, adanet_error *err)
{
    OWNED(free) struct entrant *entrants = NEW(struct entrant, count);
    OWNED(cJSON_Delete) cJSON *descriptions = cJSON_CreateArray(), *rows = cJSON_CreateArray();
    struct contest contest = {entrants, .count = count};
    if (!entrants)
        return fail_memory(err);
    for (size_t i = 0; i < count; i++)
        TRY(read_run(readers[i], descriptions, &entrants[i], err));

    bool has_scores = false;
    for (struct entrant *own = entrants; own < entrants + count; own++) {
        while (entrants + own->group < own && !compares(entrants + own->group, own))
            own->group++;
        TRY(metric_find(metric ? metric : usual_metric(&contest, entrants + own->group),
                        &own->metric, err));
        own->score = score_of(own, own->metric->name);
        has_scores |= !isnan(own->score);
    }
    if (metric && !has_scores)
        return fail(err, ADANET_ERR_USAGE, "cannot compare by '%s': no run has such a score",
                    metric);
    const struct entrant *best = NULL;
    for (const struct entrant *own = NULL; (own = next_entrant(&contest, own));) {
        best = best && best->group == own->group ? best : own;
        describe(&contest, own, best, json_add_object(rows, NULL));
    }
    return json_hand_over(TAKE(rows), out, err);
}
