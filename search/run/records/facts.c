#include "search/run/records/facts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "search/config/origin.h"

void add_hash(cJSON *object, const char *key, uint64_t hash)
{
    char text[17];
    (void)snprintf(text, sizeof text, "%016" PRIx64, hash);
    json_add_text(object, key, text);
}

adanet_status hash_json(const cJSON *json, uint64_t *hash, adanet_error *err)
{
    char *text;
    TRY(json_print(json, &text, err));
    *hash = random_key(*hash, text);
    free(text);
    return ADANET_OK;
}

static uint64_t hash_split(const struct problem *problem)
{
    uint64_t hash = (uint64_t)problem->config.evaluator.data;
    for (int i = 0; i < problem->judging->part_count; i++) {
        struct row_list rows = problem->judging->parts[i].rows;
        hash = hash_bytes(hash, rows.items, rows.count * sizeof *rows.items);
    }
    return hash;
}

/* What must stay the same when a search is run again. */
static cJSON *settings_of(const struct config *config)
{
    cJSON *settings = config_to_json(config);
    config_remove_run_settings(settings);
    /* The rows' fingerprint tells whether another encoding gives the same text. */
    cJSON_DeleteItemFromObjectCaseSensitive(json_get(settings, "data"), "encoding");
    return settings;
}

/* A generator counts by its own name, not by its path. */
static adanet_status add_settings(const struct problem *problem, cJSON *facts, adanet_error *err)
{
    cJSON *settings = json_add(facts, "settings", settings_of(&problem->config));
    if (problem->generator)
        json_add_text(json_get(settings, "generator"), "name", problem->generator->entry.name);
    uint64_t replayed = 0;
    if (problem->replay) {
        TRY(hash_json(problem->replay, &replayed, err));
        add_hash(settings, "replay", replayed);
    }
    return ADANET_OK;
}

/* Reading the stored settings afresh gives their defaults to keys that an older release lacked. */
static adanet_status update_settings(cJSON *stored, adanet_error *err)
{
    cJSON *old = cJSON_DetachItemFromObjectCaseSensitive(stored, "settings");
    cJSON *replay = cJSON_DetachItemFromObjectCaseSensitive(old, "replay");
    struct config config;
    adanet_status status = config_read(old, &config, err);
    cJSON *settings =
        status == ADANET_OK ? json_add(stored, "settings", settings_of(&config)) : NULL;
    if (replay)
        json_add(settings, "replay", replay);
    config_free(&config);
    return status == ADANET_OK && !json_is_whole(stored) ? fail_memory(err) : status;
}

static void add_scoring(const struct problem *problem, cJSON *scoring)
{
    json_add_text(scoring, "metric", problem->shown_metric->name);
    json_add_bool(scoring, "maximized", problem->shown_metric->maximized);
    json_add_bool(scoring, "decides", problem->config.judging_metric != NULL);
    json_add_text(scoring, "rows", problem->judging->description);
    json_add_number(scoring, "row_count", (double)problem->judging->labels.count);
    cJSON *scores = json_add_object(scoring, "constant");
    json_add_number(scores, "loss", problem->constant_loss);
    json_add_number(scores, "metric", problem->constant_metric);
}

adanet_status facts_gather(const struct problem *problem, cJSON *facts, adanet_error *err)
{
    json_add(facts, "config", config_to_json(&problem->config));
    json_add_copy(facts, "data", problem->dataset->description);
    cJSON *identity = json_add_object(facts, "identity");
    add_hash(identity, "data", problem->dataset->fingerprint);
    add_hash(identity, "split", hash_split(problem));
    json_add_number(identity, "fitting", problem->first_encoder ? FIRST_FITTING : CURRENT_FITTING);
    if (problem->first_encoder)
        json_add(facts, "encoder", encoder_to_json(problem->dataset->encoder));
    json_add_copy(facts, "summary", NULL); /* the run is unfinished again */
    json_add_copy(facts, "diagnostics", NULL);
    add_hash(facts, "plugin_file", problem->generator ? problem->generator->file_hash : 0);
    TRY(add_settings(problem, facts, err));
    add_scoring(problem, json_add_object(facts, "scoring"));
    return json_is_whole(facts) ? ADANET_OK : fail_memory(err);
}

struct difference {
    char path[256];
    const cJSON *was, *is;
};

static bool differ(const cJSON *was, const cJSON *is, struct difference *found);

static bool differ_at(const char *key, const cJSON *was, const cJSON *is, struct difference *found)
{
    size_t length = strlen(found->path);
    (void)snprintf(found->path + length, sizeof found->path - length, "%s%s", length ? "." : "",
                   key);
    if (differ(was, is, found))
        return true;
    found->path[length] = '\0';
    return false;
}

/* Finds the first difference, as deep down as both values have the same form. */
static bool differ(const cJSON *was, const cJSON *is, struct difference *found)
{
    if (cJSON_IsObject(was) || cJSON_IsObject(is)) {
        const cJSON *sides[] = {was, is}, *item;
        for (size_t i = 0; i < COUNT_OF(sides); i++) {
            cJSON_ArrayForEach (item, sides[i]) {
                const char *key = item->string ? item->string : "";
                if (differ_at(key, json_get(was, key), json_get(is, key), found))
                    return true;
            }
        }
        return false;
    }
    if (cJSON_IsArray(was) && cJSON_IsArray(is) &&
        cJSON_GetArraySize(was) == cJSON_GetArraySize(is)) {
        int position = 0;
        for (const cJSON *a = was->child, *b = is->child; a && b; a = a->next, b = b->next) {
            char key[16];
            (void)snprintf(key, sizeof key, "%d", position++);
            if (differ_at(key, a, b, found))
                return true;
        }
        return false;
    }
    found->was = was;
    found->is = is;
    return !cJSON_Compare(was, is, true) && (was || is);
}

static adanet_status refuse_difference(const struct problem *problem, const struct run *run,
                                       const struct difference *found, adanet_error *err)
{
    OWNED(free) char *was = NULL, *is = NULL;
    if (found->was)
        TRY(json_print(found->was, &was, err));
    if (found->is)
        TRY(json_print(found->is, &is, err));
    /* The command may well be the same, and a default another. */
    if (problem->first_encoder && was)
        return fail(
            err, ADANET_ERR_USAGE,
            "%s holds an earlier release's search with other settings: %s was %.100s and "
            "is now %.100s\nto go on as it began, give `%s=%.100s`; or " HOW_TO_START_AFRESH,
            run->directory, found->path, was, is ? is : "not set", found->path, was);
    return fail(err, ADANET_ERR_USAGE,
                "%s holds a search with other settings: %s was %.100s and is now "
                "%.100s\n" HOW_TO_START_AFRESH,
                run->directory, found->path, was ? was : "not set", is ? is : "not set");
}

static bool same_text(const cJSON *a, const cJSON *b, const char *key)
{
    return strcmp(json_text(a, key, ""), json_text(b, key, "")) == 0;
}

static adanet_status refuse_earlier_release(const struct run *run, const char *how,
                                            adanet_error *err)
{
    return fail(err, ADANET_ERR_USAGE,
                "%s holds a search %s\nits results and model stay as they are; to go on, give "
                "`replay=%s` and another `run`",
                run->directory, how, run->directory);
}

/* Some settings follow from the data, so other data is the first thing to say, unless it comes of
 * reading the same file in another way. */
adanet_status facts_check_same(const struct problem *problem, const struct run *run, cJSON *stored,
                               adanet_error *err)
{
    const cJSON *facts = run->facts;
    adanet_status status = update_settings(stored, err);
    if (status == ADANET_ERR_USAGE)
        error_prefix(err, "%s holds a search that this release cannot go on with", run->directory);
    TRY(status);
    const cJSON *was = json_get(stored, "settings"), *is = json_get(facts, "settings");
    const cJSON *then = json_get(stored, "identity"), *now = json_get(facts, "identity");
    struct difference found = {0};
    if (identity_fitting(then) != identity_fitting(now))
        return fail(err, ADANET_ERR_IO, "%s changed while it was being read; try again",
                    run->directory);
    if (!same_text(then, now, "data")) {
        if (differ_at("data", json_get(was, "data"), json_get(is, "data"), &found))
            return refuse_difference(problem, run, &found, err);
        if (problem->first_encoder)
            return refuse_earlier_release(
                run, "of other data, or of rows that an earlier release read in another way", err);
        return fail(err, ADANET_ERR_USAGE,
                    "%s holds a search of other data: the training or validation rows have "
                    "changed\n" HOW_TO_START_AFRESH,
                    run->directory);
    }
    if (differ(was, is, &found))
        return refuse_difference(problem, run, &found, err);
    /* Earlier members would be judged on rows that they were trained on. */
    bool same_split = same_text(then, now, "split");
    if (!same_split && problem->first_encoder)
        return refuse_earlier_release(run, "whose rows an earlier release split in another way",
                                      err);
    if (!same_split)
        return fail(err, ADANET_ERR_DATA,
                    "%s holds a search whose rows were split in another way\n" HOW_TO_START_AFRESH,
                    run->directory);
    if (problem->generator && !same_text(stored, facts, "plugin_file"))
        observer_tell(problem->observer, ADANET_WARNING,
                      "the file of %s has changed since this search last ran",
                      problem->generator->label);
    return ADANET_OK;
}
