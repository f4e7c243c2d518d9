/* Finding a generator, and calling it for one iteration. */
#pragma once

#include "adanet/base/memory.h"
#include "adanet/plugin.h"
#include "results/store/records.h"

struct generator;

/* `name` is a built-in generator, a path with a slash or ending in ".so", or a plugin's name. If
 * `direct` is not NULL, it is used instead. */
adanet_status generator_open(const char *name, const adanet_generator *direct,
                             struct generator **out, adanet_error *err);
void generator_close(struct generator *generator);

/* The name that it gives itself, and how messages name it, such as "plugin ./mine.so". */
const char *generator_name(const struct generator *generator);
const char *generator_label(const struct generator *generator);

/* A hash of a plugin's file; 0 for any other generator. */
uint64_t generator_file_hash(const struct generator *generator);

/* The status for a fault in its proposals: the user's config for a built-in one,
 * else the plugin. */
adanet_status generator_fault(const struct generator *generator);

struct generator_call {
    const cJSON *view; /* docs/plugins.md lists its keys */
    int iteration;
    uint64_t random_key;
    const adanet_observer *observer;
    /* Serves the host table's measure(): adds the figures to `object`, or refuses the spec. */
    adanet_status (*measure)(void *context, const cJSON *spec, cJSON *object, adanet_error *err);
    void *context;
};

struct proposals {
    /* [{"spec": {...}, "prune": [member names]}], with distinct, valid names. It is empty only when
     * `finish_reason` is set. */
    cJSON *list;
    const char *finish_reason;
    struct summary_record *summaries;
    size_t summary_count;
    struct arena arena; /* holds their text and pixels */
};

/* Messages start with the generator's label. Release `out` whatever the result. */
adanet_status generator_propose(const struct generator *generator,
                                const struct generator_call *call, struct proposals *out,
                                adanet_error *err);
void proposals_free(struct proposals *proposals);
