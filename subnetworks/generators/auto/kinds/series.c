/* The rows' offset is a Theta forecast, so each design learns what that gets wrong. They differ in
 * how far back they look, whether they read the past as levels or as differences, and whether they
 * scale it by the series' changes or by its size. */
#include "subnetworks/generators/auto/kinds/series.h"

#include <math.h>
#include <string.h>

enum { FEWEST_STEPS = 200, FEWEST_TREES = 20, SHORT_LOOKBACK = 12, WHOLE_LOOKBACK = 1 << 20 };

enum reads { LAGS = 1 << 0, CHANGES = 1 << 1, RELATIVE = 1 << 2 };

struct forecaster {
    const char *name;
    int width, depth; /* a forest has a depth alone, and a line has neither */
    int lookback;
    unsigned reads;
    double dropout, decay;
    double share; /* of the work budget, at most */
    bool is_residual;
};

static const char *const BASELINES[] = {"theta", "seasonal_naive", "damped_trend", "factors"};

/* Long lags tell one series from another, and so are easily learnt by heart. */
static const struct forecaster FIRST[] = {
    {"linear", 0, 0, SHORT_LOOKBACK, CHANGES, 0, 2, .share = 0.02},
    {"differences", 48, 2, SHORT_LOOKBACK, CHANGES, 0, 1, .share = 0.1},
    {"levels", 64, 2, WHOLE_LOOKBACK, LAGS | RELATIVE, 0.25, 0.5, .share = 0.2},
    {"boosted", 0, 5, SHORT_LOOKBACK, LAGS | CHANGES, .share = 0.12},
};

/* ---- Columns ---- */

static bool is_of_kind(const adanet_host *host, const adanet_json *number, const char *kind)
{
    return strcmp(host->text(number, "window.kind", ""), kind) == 0;
}

static bool is_read(const adanet_host *host, const struct forecaster *design,
                    const adanet_json *number)
{
    unsigned kind = is_of_kind(host, number, "lag")        ? LAGS
                    : is_of_kind(host, number, "change")   ? CHANGES
                    : is_of_kind(host, number, "relative") ? RELATIVE
                                                           : 0;
    return !kind ||
           (design->reads & kind && host->number(number, "window.reach", 0) <= design->lookback);
}

static void list_unread(const adanet_host *host, const struct forecaster *design, adanet_spec *spec,
                        const char *path)
{
    for (int i = 0, count = host->count(host->view, "table.numbers"); i < count; i++) {
        const adanet_json *number = host->item(host->view, "table.numbers", i);
        if (!is_read(host, design, number))
            host->set_text(spec, path, "%s", host->text(number, "column", ""));
    }
}

/* Adds a layer of the numbers of one kind, or of one name, if there are any. */
static bool add_columns(const adanet_host *host, adanet_spec *spec, const char *layer,
                        const char *kind, const char *name)
{
    bool has_any = false;
    for (int i = 0, count = host->count(host->view, "table.numbers"); i < count; i++) {
        const adanet_json *number = host->item(host->view, "table.numbers", i);
        const char *column = host->text(number, "column", ""), *ending = strrchr(column, '.');
        if (!is_of_kind(host, number, kind) || (name && (!ending || strcmp(ending + 1, name) != 0)))
            continue;
        if (!has_any)
            host->set_json(spec, "layers.+", "%s", layer);
        host->set_text(spec, "layers.-1.columns.+", "%s", column);
        has_any = true;
    }
    return has_any;
}

/* ---- Specs ---- */

static void add_recipe(const struct situation *situation, adanet_spec *spec, double rate,
                       double decay, double steps)
{
    const adanet_host *host = situation->host;
    /* Windows overlap, so rows set aside to stop on would be as good as trained on. */
    host->set_json(spec, "early_stopping", "false");
    host->set_json(spec, "prior_bias", "true");
    host->set_json(
        spec, "optimizer",
        "{\"name\": \"adamw\", \"beta2\": 0.95, \"learning_rate\": %g, \"weight_decay\": "
        "%g, \"schedule\": {\"name\": \"cosine\", \"warmup_steps\": %.0f}}",
        rate, decay, fmin(50, floor(steps / 10)));
    host->set_number(spec, "batch_size", situation->rows > 20000 ? 256 : 64);
    host->set_number(spec, "steps", steps);
    host->set_text(spec, "logits.initializer", "zeros");
}

/* One statistical forecast. Its weight and its bands are all that it learns. */
static void propose_baseline(const struct situation *situation, const char *name)
{
    const adanet_host *host = situation->host;
    adanet_spec *spec = host->propose(host, NULL, "%s", name);
    bool is_offset = strcmp(name, "theta") == 0;
    if (!add_columns(host, spec, "{\"type\": \"numeric\", \"squash\": false}",
                     is_offset ? "trait" : "forecast", is_offset ? "step" : name)) {
        host->withdraw(spec);
        return;
    }
    add_recipe(situation, spec, 0.02, 0, FEWEST_STEPS);
    host->set_number(spec, "logits.rate_multiplier", is_offset ? 0.1 : 1);
}

/* The statistical forecasts also pass the layers by, so that any mix of them is easy to learn. */
static void add_network(const struct situation *situation, const struct forecaster *design,
                        adanet_spec *spec, double steps)
{
    const adanet_host *host = situation->host;
    host->set_json(spec, "inputs",
                   "[{\"type\": \"indicator\", \"max_levels\": 16}, "
                   "{\"type\": \"embedding\", \"min_levels\": 17}, {\"type\": \"numeric\"}]");
    list_unread(host, design, spec, "inputs.-1.without.+");
    for (int level = 1; level <= design->depth; level++)
        host->set_json(spec, "layers.+",
                       "{\"type\": \"dense\", \"name\": \"hidden_%d\", \"activation\": \"silu\", "
                       "\"units\": %d, \"dropout\": %g}",
                       level, design->width, design->dropout);
    if (add_columns(host, spec,
                    "{\"type\": \"numeric\", \"name\": \"forecasts\", \"squash\": false}",
                    "forecast", NULL)) {
        host->set_json(spec, "layers.+", "{\"type\": \"concat\", \"inputs\": [\"forecasts\"]}");
        host->set_text(spec, "layers.-1.inputs.+", design->depth ? "hidden_%d" : "input",
                       design->depth);
    }
    add_recipe(situation, spec, 0.004, design->decay, steps);
}

static void add_forest(const adanet_host *host, const struct forecaster *design, adanet_spec *spec,
                       double trees)
{
    host->set_json(spec, "forest",
                   "{\"depth\": %d, \"trees\": %.0f, \"learning_rate\": %.2g, \"bins\": 32, "
                   "\"row_share\": 0.3, \"column_share\": 0.5}",
                   design->depth, trees, fmin(0.3, 12 / trees));
    list_unread(host, design, spec, "forest.without.+");
}

static bool is_forest(const struct forecaster *design)
{
    return design->width == 0 && design->depth > 0;
}

static adanet_spec *propose(const struct situation *situation, const struct forecaster *design,
                            double steps)
{
    const adanet_host *host = situation->host;
    adanet_spec *spec = host->propose(host, NULL, "%s", design->name);
    if (is_forest(design))
        add_forest(host, design, spec, steps);
    else
        add_network(situation, design, spec, steps);
    host->set_text(spec, "fit", design->is_residual ? "residual" : "own");
    host->set_json(spec, "hparams",
                   "{\"lookback\": %.0f, \"lags\": %d, \"differences\": %d, \"relative\": %d}",
                   fmin(design->lookback, host->number(host->view, "table.series.lookback", 0)),
                   (design->reads & LAGS) != 0, (design->reads & CHANGES) != 0,
                   (design->reads & RELATIVE) != 0);
    return spec;
}

/* Cuts it to its share of the work and of the model. Gives the work. */
static double propose_within(const struct situation *situation, struct forecaster design,
                             double flops)
{
    const adanet_host *host = situation->host;
    bool has_trees = is_forest(&design);
    double steps = has_trees ? 200 : fmax(FEWEST_STEPS, round(5 * sqrt(situation->rows)));
    for (;;) {
        adanet_spec *spec = propose(situation, &design, steps);
        const adanet_json *measured = host->measure(spec);
        double work = host->number(measured, "train_flops", 0);
        double room = situation->model_bytes / 4 / host->number(measured, "bytes", 0);
        double fewer = floor(steps * fmin(flops / work, has_trees ? room : 1));
        fewer = fmax(fewer, has_trees ? FEWEST_TREES : FEWEST_STEPS);
        if (room < 1 && design.width > 16)
            design.width -= 16;
        else if (fewer < steps)
            steps = fewer;
        else
            return work;
        host->withdraw(spec);
    }
}

static int pick(const adanet_host *host, int count)
{
    return (int)(host->random(host) * count);
}

static struct forecaster draw(const adanet_host *host, const char *name, bool has_trees)
{
    static const unsigned reads[] = {LAGS, CHANGES, LAGS | CHANGES, CHANGES | RELATIVE,
                                     LAGS | RELATIVE};
    static const int lookbacks[] = {SHORT_LOOKBACK / 2, 2 * SHORT_LOOKBACK, WHOLE_LOOKBACK};
    struct forecaster design = {name, .share = 0.2, .is_residual = has_trees};
    design.width = has_trees ? 0 : 32 << pick(host, 3);
    design.depth = has_trees ? 4 + pick(host, 3) : 2 + pick(host, 2);
    design.lookback = lookbacks[pick(host, 3)];
    design.reads = reads[pick(host, 5)];
    design.dropout = 0.1 * pick(host, 3);
    design.decay = 0.25 * (1 << pick(host, 3));
    return design;
}

void series_propose(const struct situation *situation, bool with_trees, int count)
{
    const adanet_host *host = situation->host;
    if (host->count(host->view, "ensemble.members") == 0) {
        for (size_t i = 0; i < sizeof BASELINES / sizeof *BASELINES; i++)
            propose_baseline(situation, BASELINES[i]);
        for (size_t i = 0; i < sizeof FIRST / sizeof *FIRST; i++)
            if (with_trees || !is_forest(&FIRST[i]))
                propose_within(situation, FIRST[i], FIRST[i].share * situation->flops);
        return;
    }
    static const char *const names[] = {"varied", "boosted_residual", "varied_2"};
    double left = situation->flops_left;
    for (int i = 0; i < 3 && i < count && (i == 0 || left > 0.05 * situation->flops); i++) {
        if (i == 1 && !with_trees)
            continue;
        struct forecaster design = draw(host, names[i], i == 1);
        left -= propose_within(situation, design, fmin(left, design.share * situation->flops));
    }
}
