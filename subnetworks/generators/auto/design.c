#include "subnetworks/generators/auto/design.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* With fewer, the rows that stopping sets aside are missed, and its step is a guess. */
enum { FEWEST_ROWS_TO_STOP_EARLY = 10000 };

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
    [STEPS] = {"steps", 1, 1e9, 1},
    [LOG_TARGET] = {"log_target", 0, 1, 1},
    [RESIDUAL] = {"residual", 0, 1, 1},
    [STRAIGHT] = {"straight", 0, 1, 1},
    [SCREENED] = {"screened", 0, 1024, 1},
    [DERIVED] = {"derived", 0, 256, 1},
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
    if (gene[RESIDUAL] > 0)
        gene[LOG_TARGET] = 0;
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
    for (int i = 0; i < count; i++) {
        const adanet_json *number = host->item(table, "numbers", i);
        situation->numbers += host->number(number, "knots", 0) > 2;
        if (situation->trends && host->number(number, "has_trend", 0) != 0)
            situation->trends[situation->trend_count++] = host->text(number, "column", "");
    }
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
        .stops_early = host->number(table, "independent_rows", 0) >= FEWEST_ROWS_TO_STOP_EARLY,
        .is_frequency_table = host->number(table, "frequency_table", 0) != 0,
        .is_regression = strcmp(host->text(table, "task", ""), "regression") == 0,
        .flops = host->number(view, "budget.flops", INFINITY),
        .flops_left = host->number(view, "budget.flops_left", INFINITY),
        .model_bytes = host->number(view, "budget.model_bytes", INFINITY),
    };
    situation.stops_early &= !situation.is_frequency_table;
    read_numbers(table, &situation);
    for (int i = 0, count = host->count(table, "categories"); i < count; i++) {
        bool is_code = host->number(host->item(table, "categories", i), "from_numbers", 0) != 0;
        situation.codes += is_code;
        situation.categories += !is_code;
    }
    int columns = host->count(table, "numbers") + situation.categories;
    situation.has_pairs = columns > 1 && !situation.is_frequency_table;
    situation.is_wide = columns > fmax(50, fmin(situation.rows / 10, 200));
    situation.has_only_trends =
        situation.trend_count == host->count(table, "numbers") && situation.categories == 0;
    situation.is_skewed = situation.is_regression;
    for (int i = 0, count = host->count(table, "targets"); i < count; i++)
        situation.is_skewed &= host->number(host->item(table, "targets", i), "skew", 0) > 0.5;
    return situation;
}

static void add_input(const adanet_host *host, adanet_spec *spec, const char *type, double units)
{
    host->set_text(spec, "inputs.+.type", "%s", type);
    if (units > 0)
        host->set_number(spec, "inputs.-1.units", units);
}

static void list_trends(const struct situation *situation, adanet_spec *spec, const char *path)
{
    for (int i = 0; i < situation->trend_count; i++)
        situation->host->set_text(spec, path, "%s", situation->trends[i]);
}

static void add_numbers(const struct situation *situation, adanet_spec *spec, const double *gene,
                        const char *type, double units)
{
    add_input(situation->host, spec, type, units);
    if (gene[STRAIGHT] > 0)
        list_trends(situation, spec, "inputs.-1.without.+");
}

void design_add_derived(const struct situation *situation, adanet_spec *spec, double keep,
                        double units)
{
    const adanet_host *host = situation->host;
    double values = DERIVING_SHARE * situation->flops / situation->folds / FLOPS_PER_DERIVED_VALUE;
    /* An eighth of a limited model, at four bytes each. */
    double cells = fmax(situation->model_bytes, 0) / 32 / situation->folds;
    host->set_text(spec, "inputs.+.type", "derived");
    host->set_number(spec, "inputs.-1.keep", keep);
    host->set_number(spec, "inputs.-1.units", units);
    host->set_number(spec, "inputs.-1.budget", rounded(fmin(values, MOST_DERIVED_VALUES), 0));
    host->set_number(spec, "inputs.-1.cells", floor(fmin(cells, 1 << 15)));
    /* The ensemble's gradients no longer show the formulas that a member reads already. */
    for (int i = 0; i < host->count(host->view, "ensemble.members"); i++) {
        const adanet_json *member = host->item(host->view, "ensemble.members", i);
        if (host->number(member, "spec.hparams.derived", 0) > 0)
            host->set_text(spec, "inputs.-1.gradients", "own");
    }
}

static void add_inputs(const struct situation *situation, adanet_spec *spec, const double *gene)
{
    const adanet_host *host = situation->host;
    if (gene[SCREENED] + gene[DERIVED] > 0)
        design_add_derived(situation, spec, gene[SCREENED], gene[DERIVED]);
    if (gene[SCREENED] > 0)
        return;
    add_numbers(situation, spec, gene, "numeric", 0);
    add_input(host, spec, "indicator", 0);
    host->set_number(spec, "inputs.-1.max_levels", gene[MAX_INDICATED]);
    add_input(host, spec, "embedding", gene[EMBEDDING_UNITS]);
    host->set_number(spec, "inputs.-1.min_levels", gene[MAX_INDICATED] + 1);
    host->set_number(spec, "inputs.-1.rate_multiplier", gene[EMBEDDING_RATE]);
    host->set_json(spec, "inputs.-1.codes", gene[CODES] > 0 ? "true" : "false");
    if (gene[BINS] > 0) {
        add_numbers(situation, spec, gene, "piecewise", gene[NUMBER_UNITS]);
        host->set_number(spec, "inputs.-1.bins", gene[BINS]);
        host->set_number(spec, "inputs.-1.rate_multiplier", gene[BIN_RATE]);
        host->set_number(spec, "inputs.-1.l1", gene[FLATNESS]);
    }
    if (gene[SPREAD] > 0) {
        add_numbers(situation, spec, gene, "periodic", gene[NUMBER_UNITS]);
        host->set_number(spec, "inputs.-1.spread", gene[SPREAD]);
    }
}

/* Decay on the first dense layer and L1 on the gains before it shut out useless inputs whole. */
static void add_layers(const adanet_host *host, adanet_spec *spec, const double *gene)
{
    if (gene[SPARSITY] > 0 || gene[DEPTH] == 0) {
        host->set_json(spec, "layers.+",
                       "{\"type\": \"gain\", \"rate_multiplier\": 2, \"decay_multiplier\": 0}");
        host->set_number(spec, "layers.-1.l1", gene[SPARSITY]);
    }
    if (gene[INPUT_DROPOUT] > 0) {
        host->set_text(spec, "layers.+.type", "dropout");
        host->set_number(spec, "layers.-1.dropout", gene[INPUT_DROPOUT]);
    }
    for (int level = 1; level <= (int)gene[DEPTH]; level++) {
        host->set_json(spec, "layers.+", "{\"type\": \"dense\", \"activation\": \"silu\"}");
        host->set_text(spec, "layers.-1.name", "hidden_%d", level);
        host->set_number(spec, "layers.-1.units", gene[WIDTH]);
        host->set_number(spec, "layers.-1.dropout", gene[DROPOUT]);
    }
    host->set_text(spec, "logits.initializer", "zeros");
}

/* A line that passes the layers by. It learns faster than they do and escapes their decay, so it
 * takes the slope, and carries it on where they level off. */
static void add_trend(const struct situation *situation, adanet_spec *spec, const double *gene)
{
    const adanet_host *host = situation->host;
    char last[32];
    (void)snprintf(last, sizeof last, "hidden_%d", (int)gene[DEPTH]);
    host->set_text(spec, "layers.-1.name", "%s", last);
    host->set_json(spec, "layers.+", "{\"type\": \"numeric\", \"squash\": false}");
    list_trends(situation, spec, "layers.-1.columns.+");
    host->set_json(spec, "layers.+",
                   "{\"type\": \"gain\", \"name\": \"trend\", \"rate_multiplier\": 30, "
                   "\"decay_multiplier\": 0}");
    host->set_json(spec, "layers.+", "{\"type\": \"concat\", \"inputs\": [\"trend\"]}");
    host->set_text(spec, "layers.-1.inputs.+", "%s", last);
}

static void add_network(const struct situation *situation, adanet_spec *spec, const double *gene)
{
    const adanet_host *host = situation->host;
    if (gene[STRAIGHT] > 0 && situation->has_only_trends) {
        host->set_json(spec, "inputs.+", "{\"type\": \"numeric\", \"squash\": false}");
        host->set_number(spec, "logits.decay_multiplier", 0);
        return;
    }
    add_inputs(situation, spec, gene);
    add_layers(host, spec, gene);
    if (situation->trend_count > 0 && (gene[LOG_TARGET] == 0 || gene[STRAIGHT] > 0))
        add_trend(situation, spec, gene);
}

static void add_recipe(const adanet_host *host, adanet_spec *spec, const double *gene)
{
    host->set_json(spec, "optimizer", "{\"name\": \"adamw\", \"beta2\": 0.95}");
    host->set_number(spec, "optimizer.learning_rate", gene[RATE]);
    host->set_number(spec, "optimizer.weight_decay", gene[DECAY]);
    host->set_text(spec, "optimizer.schedule.name", "cosine");
    host->set_number(spec, "optimizer.schedule.warmup_steps", fmin(50, floor(gene[STEPS] / 10)));
    host->set_number(spec, "batch_size", gene[BATCH]);
    host->set_number(spec, "steps", gene[STEPS]);
    host->set_number(spec, "weight_averaging", gene[AVERAGING]);
    host->set_json(spec, "prior_bias", "true");
    host->set_text(spec, "fit", gene[RESIDUAL] > 0 ? "residual" : "own");
    host->set_text(spec, "target_transform", gene[LOG_TARGET] > 0 ? "log" : "none");
}

/* Where they fit alike, what carries a trend on must win: a line before layers, which keep some of
 * its slope, and layers before curves, which keep none. */
static double complexity_of(const struct situation *situation, const double *gene)
{
    double size = sqrt(gene[DEPTH] * gene[WIDTH] / 128);
    if (situation->trend_count == 0 || gene[STRAIGHT] > 0)
        return size;
    return size + (gene[BINS] + gene[SPREAD] > 0 ? 4 : 2);
}

adanet_spec *design_propose(const struct situation *situation, const struct design *design,
                            const char *name)
{
    const adanet_host *host = situation->host;
    const double *gene = design->genes;
    adanet_spec *spec = host->propose(host, NULL, "%s", name);
    add_network(situation, spec, gene);
    add_recipe(host, spec, gene);
    host->set_json(spec, "early_stopping", situation->stops_early ? "true" : "false");
    host->set_number(spec, "patience", situation->stops_early ? 10 : 0);
    host->set_number(spec, "complexity", complexity_of(situation, gene));
    for (int i = 0; i < GENE_COUNT; i++) {
        char path[64];
        (void)snprintf(path, sizeof path, "hparams.%s", genes[i].name);
        host->set_number(spec, path, gene[i]);
    }
    return spec;
}
