/* The config reader, and the spec reader behind it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/json/parse.h"
#include "adanet/heads/setup.h"
#include "search/config/table_defaults.h"
#include "tests/fuzz/targets.h"

/* Sixty rows of three classes, enough for a holdout. They last until the program ends. */
static const struct dataset *small_dataset(void)
{
    static struct dataset *dataset;
    if (dataset)
        return dataset;
    struct buffer text = {0};
    buffer_add_text(&text, "x,y\n");
    for (int row = 0; row < 60; row++)
        buffer_printf(&text, "%d.5,%c\n", row % 7, 'a' + row % 3);
    adanet_table *table;
    REQUIRE(adanet_table_from_bytes("table", text.data, text.size, &table, NULL) == ADANET_OK);
    cJSON *options = cJSON_Parse("{\"target\": \"y\"}");
    REQUIRE(dataset_load(&(struct dataset_request){table, .options = options}, &dataset, NULL) ==
            ADANET_OK);
    cJSON_Delete(options);
    adanet_table_free(table);
    buffer_free(&text);
    return dataset;
}

static bool is_accepted(adanet_status status, const adanet_error *err)
{
    REQUIRE(status == ADANET_OK || (status == ADANET_ERR_USAGE && err->message[0]));
    return status == ADANET_OK;
}

/* As a run stores it and reads it back. Deletes `json`. */
static cJSON *through_text(cJSON *json)
{
    char *text;
    REQUIRE(json_finish(json, &text, NULL) == ADANET_OK);
    REQUIRE(json_parse(text, strlen(text), "", ADANET_ERR_USAGE, &json, NULL) == ADANET_OK);
    free(text);
    return json;
}

static void require_same(cJSON *first, cJSON *second)
{
    char *texts[2];
    REQUIRE(json_finish(first, &texts[0], NULL) == ADANET_OK);
    REQUIRE(json_finish(second, &texts[1], NULL) == ADANET_OK);
    if (strcmp(texts[0], texts[1]) != 0)
        fprintf(stderr, "%s\nbecame\n%s\n", texts[0], texts[1]);
    REQUIRE(strcmp(texts[0], texts[1]) == 0);
    free(texts[0]);
    free(texts[1]);
}

/* Written in full, a spec must read back the same under other defaults. */
static bool read_spec(const cJSON *json, const struct recipe *defaults)
{
    adanet_error err = {0};
    struct spec *spec, *again;
    if (!is_accepted(spec_parse(json, defaults, &spec, &err), &err))
        return false;
    REQUIRE(spec_summarize(spec, &spec->arena));
    struct recipe others = recipe_defaults();
    cJSON *written = through_text(spec_to_json(spec));
    REQUIRE(spec_parse(written, &others, &again, &err) == ADANET_OK);
    require_same(written, spec_to_json(again));
    spec_free(again);
    spec_free(spec);
    return true;
}

/* Takes over `json`, and settles what it leaves to the table, as a search does. */
static adanet_status resolve(cJSON *json, struct config *config, adanet_error *err)
{
    const struct dataset *dataset = small_dataset();
    TRY(config_read(json, config, err));
    TRY(config_choose_split(config, dataset, err));
    struct folds folds = {0};
    struct objective *objective = NULL;
    adanet_status status = folds_make(dataset, config->folds, config->holdout,
                                      (uint64_t)config->split_seed, NULL, &folds, err);
    if (status == ADANET_OK)
        status = objective_new(dataset->encoder, &dataset->rows, TASK_AUTO, &config->objective,
                               &objective, err);
    if (status == ADANET_OK)
        status = config_fit_table(config, dataset, &folds, objective, err);
    objective_free(objective);
    folds_free(&folds);
    return status;
}

/* Where the ensemblers stand among the keys depends on whether they were given. */
static cJSON *in_fixed_order(const struct config *config)
{
    cJSON *json = config_to_json(config);
    json_add(json, "ensemblers", cJSON_DetachItemFromObjectCaseSensitive(json, "ensemblers"));
    return json;
}

/* The config in force must repeat the search, and so resolve to itself. */
static void check_round_trip(const struct config *config)
{
    struct config again;
    adanet_error err;
    REQUIRE(resolve(through_text(config_to_json(config)), &again, &err) == ADANET_OK);
    require_same(in_fixed_order(config), in_fixed_order(&again));
    config_free(&again);
}

bool fuzz_config(const uint8_t *data, size_t size)
{
    adanet_error err = {0};
    cJSON *json;
    if (!is_accepted(json_parse((const char *)data, size, "config", ADANET_ERR_USAGE, &json, &err),
                     &err))
        return false;
    struct config config;
    bool accepted = is_accepted(resolve(json, &config, &err), &err);
    if (accepted) {
        check_round_trip(&config);
        const cJSON *spec;
        cJSON_ArrayForEach (spec, json_get(config.generator, "candidates"))
            accepted &= read_spec(spec, &config.recipe);
    }
    config_free(&config);
    return accepted;
}
