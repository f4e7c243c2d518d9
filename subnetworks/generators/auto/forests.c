#include "subnetworks/generators/auto/forests.h"

#include <math.h>

/* Shares of the whole work budget, if every tree is grown; and the most bytes for one forest. */
#define BOOSTED_SHARE 0.15
#define DERIVED_SHARE 0.19
#define BAGGED_SHARE 0.04
#define MOST_BYTES 10e6

enum { BOOSTED_TREES = 1000, BAGGED_TREES = 60, FEWEST_TREES = 15 };

/* How many times over the proposal fits its share of the work and of the model. */
static double room_for(const struct situation *situation, adanet_spec *spec, double share)
{
    const adanet_host *host = situation->host;
    const adanet_json *measured = host->measure(spec);
    double bytes = fmin(fmax(situation->model_bytes, 0) / 4, MOST_BYTES);
    return fmin(share * situation->flops / host->number(measured, "train_flops", 1),
                bytes / host->number(measured, "bytes", 1));
}

static adanet_spec *propose(const struct situation *situation, const char *name, const char *method,
                            int trees)
{
    const adanet_host *host = situation->host;
    adanet_spec *spec = host->propose(host, NULL, "%s", name);
    host->set_text(spec, "forest.method", "%s", method);
    host->set_number(spec, "forest.trees", trees);
    host->set_text(spec, "fit", "own");
    host->set_text(spec, "target_transform", "none");
    host->set_text(spec, "hparams.idea", "%s", name);
    if (situation->trend_count > 0) /* where they fit alike, what carries a trend on must win */
        host->set_number(spec, "complexity", 5);
    return spec;
}

/* Cuts the trees down to the room that there is, or withdraws the forest if that is too little.
 * Target statistics take room whatever the trees, so one cut may not do. */
static void fit_in(const struct situation *situation, adanet_spec *spec, double trees, double share)
{
    for (double room; (room = room_for(situation, spec, share)) < 1;) {
        trees = floor(trees * room);
        if (trees < FEWEST_TREES) {
            situation->host->withdraw(spec);
            return;
        }
        situation->host->set_number(spec, "forest.trees", trees);
    }
}

/* Fewer trees take longer strides, and many shallow trees beat a few deep ones. */
static void boost(const struct situation *situation, adanet_spec *spec, double share)
{
    const adanet_host *host = situation->host;
    host->set_number(spec, "forest.l2", situation->is_regression ? 6 : 1);
    if (situation->rows < 1500 || room_for(situation, spec, share) < 0.15)
        host->set_number(spec, "forest.depth", 4);
    double rate = 0.05 / fmin(room_for(situation, spec, share), 1);
    host->set_number(spec, "forest.learning_rate", fmin(round(100 * rate) / 100, 0.3));
    fit_in(situation, spec, BOOSTED_TREES, share);
}

static void propose_bagged(const struct situation *situation)
{
    adanet_spec *spec = propose(situation, "bagged", "bagging", BAGGED_TREES);
    situation->host->set_number(spec, "forest.leaves", fmin(ceil(situation->rows / 5) + 1, 1024));
    fit_in(situation, spec, BAGGED_TREES, BAGGED_SHARE);
}

void forests_propose(const struct situation *situation)
{
    boost(situation, propose(situation, "boosted", "boosting", BOOSTED_TREES), BOOSTED_SHARE);
    propose_bagged(situation);
}

void forests_propose_derived(const struct situation *situation)
{
    const adanet_host *host = situation->host;
    adanet_spec *spec = propose(situation, "boosted_derived", "boosting", BOOSTED_TREES);
    design_add_derived(situation, spec, situation->is_wide ? SCREENED_COLUMNS : 0, DERIVED_COLUMNS);
    host->set_json(spec, "forest.table", situation->is_wide ? "false" : "true");
    host->set_number(spec, "hparams.derived", DERIVED_COLUMNS);
    boost(situation, spec, DERIVED_SHARE);
}
