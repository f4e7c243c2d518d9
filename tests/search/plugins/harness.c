#include "tests/search/plugins/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct outcome outcome;

int forget_outcome(void **state)
{
    (void)state;
    proposals_free(&outcome.proposals);
    free(outcome.json);
    outcome = (struct outcome){0};
    return 0;
}

static void keep_message(void *context, adanet_level level, const char *text)
{
    (void)context;
    assert_int_equal(level, ADANET_NOTE);
    (void)snprintf(outcome.message, sizeof outcome.message, "%s", text);
}

/* A parameter per layer, and no spec without layers. */
static adanet_status count_layers(void *context, const cJSON *spec, cJSON *object,
                                  adanet_error *err)
{
    (void)context;
    int layers = cJSON_GetArraySize(json_get(spec, "hidden_units"));
    json_add_number(object, "parameters", layers);
    error_write(err, "it has no layers");
    return layers > 0 ? ADANET_OK : ADANET_ERR_USAGE;
}

static cJSON *proposals_to_json(const struct proposals *proposals)
{
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < proposals->count; i++) {
        const struct proposal *proposal = &proposals->items[i];
        cJSON *item = json_add_object(list, NULL);
        json_add_copy(item, "spec", proposal->spec);
        cJSON *prune = json_add_list(item, "prune");
        for (int j = 0; j < proposal->prune.count; j++)
            json_add_text(prune, NULL, proposal->prune.items[j]);
    }
    return list;
}

static adanet_status call(const char *name, const adanet_generator *direct, const char *view_text)
{
    static const adanet_observer observer = {.size = sizeof observer, .on_message = keep_message};
    forget_outcome(NULL);
    struct generator *generator;
    TRY(generator_open(name, direct, &generator, &test_error));

    cJSON *view = parsed("%s", view_text);
    const struct generator_request request = {
        .view = view,
        .iteration = (int)json_number(view, "iteration", 0),
        .random_key = (uint64_t)json_number(view, "key", 0),
        .observer = &observer,
        .measure = count_layers,
    };
    adanet_status status = generator_propose(generator, &request, &outcome.proposals, &test_error);
    cJSON_Delete(view);
    generator_close(generator);
    TRY(status);

    TRY(json_finish(proposals_to_json(&outcome.proposals), &outcome.json, &test_error));
    for (char *quote = outcome.json; (quote = strchr(quote, '"'));)
        *quote = '\'';
    return ADANET_OK;
}

adanet_status call_named(const char *name, const char *view)
{
    return call(name, NULL, view);
}

adanet_status call_direct(void (*generate)(const adanet_host *host), const char *view)
{
    adanet_generator direct = ADANET_GENERATOR("mine", generate);
    direct.context = &outcome;
    return call(NULL, &direct, view);
}

const cJSON *proposed_spec(int position)
{
    assert_true(position < outcome.proposals.count);
    return outcome.proposals.items[position].spec;
}
