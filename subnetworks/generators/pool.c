/* A fixed set of specs from the config, trained afresh in every iteration. */
#include <stdlib.h>
#include <string.h>

#include "adanet/plugin.h"

struct candidate {
    const char *key; /* NULL in a list */
    const adanet_json *spec;
};

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct candidate *)a)->key, ((const struct candidate *)b)->key);
}

static void propose(const adanet_host *host, const struct candidate *candidate, int position)
{
    const char *name = host->text(candidate->spec, "name", candidate->key);
    if (!name)
        host->propose(host, candidate->spec, "candidate_%d", position);
    else if (!candidate->key || strcmp(name, candidate->key) == 0)
        host->propose(host, candidate->spec, "%s", name);
    else
        host->fail(host, "candidate '%s' is also named '%s'; drop its 'name'", candidate->key,
                   name);
}

static void generate(const adanet_host *host)
{
    host->allow_options(host, "candidates");
    int given = host->count(host->view, "options.candidates");
    struct candidate *candidates = host->allocate(host, (size_t)given, sizeof *candidates);
    if (!candidates)
        return;

    /* A null is no candidate, so that an override can switch one off. */
    int count = 0;
    for (int i = 0; i < given; i++) {
        const adanet_json *spec = host->item(host->view, "options.candidates", i);
        if (spec)
            candidates[count++] = (struct candidate){host->key(spec), spec};
    }
    if (count == 0) {
        host->fail(host, "it needs 'candidates': a list of specs, such as "
                         "[{\"name\": \"dnn\", \"hidden_units\": [64, 64]}]");
        return;
    }

    /* The order of an object's keys means nothing in JSON, so it must not steer the search. */
    if (candidates[0].key)
        qsort(candidates, (size_t)count, sizeof *candidates, compare_keys);
    for (int i = 0; i < count; i++)
        propose(host, &candidates[i], i);
}

const adanet_generator pool_generator = ADANET_GENERATOR("pool", generate);
