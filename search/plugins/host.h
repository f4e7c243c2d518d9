/* Calling a generator for one iteration. */
#pragma once

#include "search/plugins/generator.h"
#include "search/plugins/proposals.h"

struct generator_request {
    const cJSON *view; /* docs/plugins.md lists its keys */
    int iteration;
    uint64_t random_key;
    const adanet_observer *observer;
    /* Serves the host table's measure(): adds the figures to `object`, or refuses the spec. */
    adanet_status (*measure)(void *context, const cJSON *spec, cJSON *object, adanet_error *err);
    void *context;
};

/* Gives no proposal only with a `finish_reason`. Messages start with the generator's label. Release
 * `out` whatever the result. */
adanet_status generator_propose(const struct generator *generator,
                                const struct generator_request *request, struct proposals *out,
                                adanet_error *err);
