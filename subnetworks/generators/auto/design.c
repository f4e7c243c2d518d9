#include "subnetworks/generators/auto/design.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Of the whole work budget, for one subnetwork's search among pairs of columns. */
#define DERIVING_SHARE 0.04
#define FLOPS_PER_DERIVED_VALUE 200.0
#define MOST_DERIVED_VALUES 1e8

static const struct {
    const char *name;
    double min, max;
    double unit; /* values are multiples of this; 0 keeps two digits */
} genes[GENE_COUNT] = {
    [WIDTH] = {"width", 8, 1024, 8},
    [DEPTH] = {"depth", 0, 5, 1},
    [BINS] = {"bins", 0, 256, 1},
    [SPREAD] = {"spread", 0, 20, 0},
    [NUMBER_UNITS] = {"number_units", 1, 16, 1},
    [CODES] = {"codes", 0, 1, 1},
    [MAX_INDICATED] = {"max_indicated", 1, 64, 1},
    [EMBEDDING_UNITS] = {"embedding_units", 1, 32, 1},
    [DROPOUT] = {"dropout", 0, 0.5, 0.01},
    [INPUT_DROPOUT] = {"input_dropout", 0, 0.5, 0.01},
    [DECAY] = {"decay", 0, 2, 0},
    [SPARSITY] = {"sparsity", 0, 0.02, 0},
    [FLATNESS] = {"flatness", 0, 0.02, 0},
    [RATE] = {"rate", 0.0003, 0.06, 0},
    [BIN_RATE] = {"bin_rate", 0.03, 10, 0},
    [EMBEDDING_RATE] = {"embedding_rate", 0.3, 20, 0},
    [AVERAGING] = {"averaging", 0, 0.4, 0},
    [BATCH] = {"batch", 16, 4096, 16},
    [SELU] = {"selu", 0, 1, 1},
    [STOPS] = {"stops", 0, 1, 1},
    [STEPS] = {"steps", 1, 1e9, 1},
    [LOG_TARGET] = {"log_target", 0, 1, 1},
    [STRAIGHT] = {"straight", 0, 1, 1},
    [BAG_UNITS] = {"bag_units", 0, 256, 1},
    [BAG_TERMS] = {"bag_terms", 0, 1e9, 1},
    [BAG_DROPOUT] = {"bag_dropout", 0, 0.9, 0.01},
    [SCREENED] = {"screened", 0, 1024, 1},
    [DERIVED] = {"derived", 0, 256, 1},
    [TREE_DEPTH] = {"tree_depth", 0, 10, 1},
    [LEAFWISE] = {"leafwise", 0, 1, 1},
    [RANDOM_CUTS] = {"random_cuts", 0, 1, 1},
    [BAGGED] = {"bagged", 0, 1, 1},
    [MIN_ROWS] = {"min_rows", 2, 200, 1},
    [TREE_BINS] = {"tree_bins", 16, 256, 1},
    [TREE_RATE] = {"tree_rate", 0.015, 0.3, 0},
    [L2] = {"l2", 0.1, 100, 0},
    [COLUMN_SHARE] = {"column_share", 0.02, 1, 0},
};

static double rounded(double value, double unit)
{
    if (value == 0)
        return 0;
    double per_one = unit > 0 ? 1 / unit : pow(10, 1 - floor(log10(value)));
    return round(value * per_one) / per_one;
}

void design_tidy(struct design *design)
{
    double *gene = design->genes;
    for (int i = 0; i < GENE_COUNT; i++)
        gene[i] = rounded(fmin(fmax(gene[i], genes[i].min), genes[i].max), genes[i].unit);
    if (gene[WIDTH] > 32) /* whole vectors, so that no lane of a product idles */
        gene[WIDTH] = rounded(gene[WIDTH], 16);
    gene[LEAFWISE] = fmax(gene[LEAFWISE], gene[RANDOM_CUTS]);
    if (gene[SCREENED] > 0)
        gene[BINS] = gene[SPREAD] = gene[STRAIGHT] = 0;
}

struct design design_read(const adanet_host *host, const adanet_json *hparams,
                          struct design defaults)
{
    for (int i = 0; i < GENE_COUNT; i++)
        defaults.genes[i] = host->number(hparams, genes[i].name, defaults.genes[i]);
    return defaults;
}

static void read_numbers(const adanet_json *table, struct situation *situation)
{
    const adanet_host *host = situation->host;
    int count = host->count(table, "numbers");
    situation->trends = host->allocate(host, (size_t)count, sizeof *situation->trends);
    situation->directed = host->allocate(host, (size_t)count, sizeof *situation->directed);
    for (int i = 0; i < count; i++) {
        const adanet_json *number = host->item(table, "numbers", i);
        situation->numbers += host->number(number, "knots", 0) > 2;
        if (situation->trends && host->number(number, "has_trend", 0) != 0)
            situation->trends[situation->trend_count++] = host->text(number, "column", "");
        if (situation->directed && host->number(number, "direction", 0) != 0)
            situation->directed[situation->directed_count++] = host->text(number, "column", "");
    }
}

static void read_members(struct situation *situation)
{
    const adanet_host *host = situation->host;
    double total = DBL_MIN;
    for (int i = 0, count = host->count(host->view, "ensemble.members"); i < count; i++) {
        const adanet_json *member = host->item(host->view, "ensemble.members", i);
        double weight = fabs(host->number(member, "weight", 0));
        total += weight;
        if (host->get(member, "spec.forest")) {
            situation->forest_weight += weight;
            situation->forest_bytes += sizeof(float) * host->number(member, "parameters", 0);
        }
    }
    situation->forest_weight /= total;
}

struct situation situation_read(const adanet_host *host)
{
    const adanet_json *view = host->view, *table = host->get(view, "table");
    double folds = host->number(table, "folds", 1);
    struct situation situation = {
        .host = host,
        .rows = host->number(table, "rows", 1) * (folds > 1 ? 1 - 1 / folds : 1),
        .folds = folds,
        .logits = (int)host->number(table, "logits", 1),
        .independent_rows = host->number(table, "independent_rows", 0),
        .is_frequency_table = host->number(table, "frequency_table", 0) != 0,
        .is_regression = host->number(table, "has_labels", 1) == 0,
        .is_thorough = strcmp(host->text(view, "preset", ""), "best") == 0,
        .flops = host->number(view, "budget.flops", INFINITY),
        .flops_left = host->number(view, "budget.flops_left", INFINITY),
        .model_bytes = host->number(view, "budget.model_bytes", INFINITY),
    };
    read_members(&situation);
    read_numbers(table, &situation);
    for (int i = 0, count = host->count(table, "categories"); i < count; i++) {
        bool is_code = host->number(host->item(table, "categories", i), "from_numbers", 0) != 0;
        situation.codes += is_code;
        situation.categories += !is_code;
    }
    int columns = host->count(table, "numbers") + situation.categories;
    situation.bags = host->count(table, "bags");
    for (int i = 0; i < situation.bags; i++)
        situation.most_terms =
            fmax(situation.most_terms, host->number(host->item(table, "bags", i), "terms", 0));
    situation.has_only_bags = columns == 0 && situation.bags > 0;
    situation.has_pairs = columns - situation.directed_count > 1 && !situation.is_frequency_table;
    situation.is_wide = columns > fmax(50, fmin(situation.rows / 10, 200));
    situation.has_only_trends = situation.trend_count == host->count(table, "numbers") &&
                                situation.categories + situation.bags == 0;
    situation.is_skewed = situation.is_regression;
    for (int i = 0, count = host->count(table, "targets"); i < count; i++)
        situation.is_skewed &= host->number(host->item(table, "targets", i), "skew", 0) > 0.5;
    return situation;
}

static void add_derived(const struct situation *situation, adanet_spec *spec, const double *gene)
{
    const adanet_host *host = situation->host;
    double values = DERIVING_SHARE * situation->flops / situation->folds / FLOPS_PER_DERIVED_VALUE;
    /* An eighth of a limited model, at four bytes each. */
    double cells = fmax(situation->model_bytes, 0) / 32 / situation->folds;
    host->set_text(spec, "inputs.+.type", "derived");
    host->set_number(spec, "inputs.-1.keep", gene[SCREENED]);
    host->set_number(spec, "inputs.-1.units", gene[DERIVED]);
    host->set_json(spec, "inputs.-1.codes", gene[CODES] > 0 ? "true" : "false");
    host->set_number(spec, "inputs.-1.budget", rounded(fmin(values, MOST_DERIVED_VALUES), 0));
    host->set_number(spec, "inputs.-1.cells", floor(fmin(cells, 1 << 15)));
    /* The ensemble's gradients would no longer show the formulas that a member reads already. */
    host->set_text(spec, "inputs.-1.gradients", "own");
}

adanet_spec *design_propose(const struct situation *situation, const struct idea *idea,
                            const char *name)
{
    const adanet_host *host = situation->host;
    const double *gene = idea->design.genes;
    adanet_spec *spec = host->propose(host, NULL, "%s", name);
    if (gene[SCREENED] + gene[DERIVED] > 0)
        add_derived(situation, spec, gene);
    host->set_text(spec, "fit", "own"); /* a member that reads others could not be thinned */
    host->set_text(spec, "target_transform", gene[LOG_TARGET] > 0 ? "log" : "none");

    bool is_forest = design_is_forest(&idea->design);
    for (int i = is_forest ? STEPS : 0; i < (is_forest ? GENE_COUNT : TREE_DEPTH); i++) {
        char path[64];
        (void)snprintf(path, sizeof path, "hparams.%s", genes[i].name);
        host->set_number(spec, path, gene[i]);
    }
    host->set_text(spec, "hparams.idea", "%s", idea->name);
    host->set_number(spec, "hparams.loss_before",
                     host->number(host->view, "ensemble.adanet_loss", 0));
    return spec;
}
