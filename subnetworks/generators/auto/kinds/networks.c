#include "subnetworks/generators/auto/kinds/networks.h"

#include <math.h>
#include <stdio.h>

enum { FEWEST_STEPS = 150, PATIENCE = 10 };

/* ---- The spec ---- */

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

static void list_directed(const struct situation *situation, adanet_spec *spec, const char *path)
{
    for (int i = 0; i < situation->directed_count; i++)
        situation->host->set_text(spec, path, "%s", situation->directed[i]);
}

static void add_numbers(const struct situation *situation, adanet_spec *spec, const double *gene,
                        const char *type, double units)
{
    add_input(situation->host, spec, type, units);
    list_directed(situation, spec, "inputs.-1.without.+");
    if (gene[STRAIGHT] > 0)
        list_trends(situation, spec, "inputs.-1.without.+");
}

static void add_inputs(const struct situation *situation, adanet_spec *spec, const double *gene)
{
    const adanet_host *host = situation->host;
    if (gene[SCREENED] > 0)
        return;
    add_numbers(situation, spec, gene, "numeric", 0);
    add_input(host, spec, "indicator", 0);
    host->set_number(spec, "inputs.-1.max_levels", gene[MAX_INDICATED]);
    add_input(host, spec, "embedding", gene[EMBEDDING_UNITS]);
    host->set_number(spec, "inputs.-1.min_levels", gene[MAX_INDICATED] + 1);
    host->set_number(spec, "inputs.-1.rate_multiplier", gene[EMBEDDING_RATE]);
    host->set_json(spec, "inputs.-1.codes", gene[CODES] > 0 ? "true" : "false");
    if (gene[BAG_UNITS] > 0) {
        add_input(host, spec, "bag", gene[BAG_UNITS]);
        host->set_number(spec, "inputs.-1.terms", gene[BAG_TERMS]);
        host->set_number(spec, "inputs.-1.dropout", gene[BAG_DROPOUT]);
        host->set_number(spec, "inputs.-1.spread", 0.002); /* so that the logits' zeros can move */
    }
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
    if (gene[SPARSITY] > 0 || gene[DEPTH] + gene[BAG_UNITS] == 0) {
        host->set_json(spec, "layers.+",
                       "{\"type\": \"gain\", \"rate_multiplier\": 2, \"decay_multiplier\": 0}");
        host->set_number(spec, "layers.-1.l1", gene[SPARSITY]);
    }
    if (gene[INPUT_DROPOUT] > 0) {
        host->set_text(spec, "layers.+.type", "dropout");
        host->set_number(spec, "layers.-1.dropout", gene[INPUT_DROPOUT]);
    }
    for (int level = 1; level <= (int)gene[DEPTH]; level++) {
        host->set_text(spec, "layers.+.type", "dense");
        host->set_text(spec, "layers.-1.activation", gene[SELU] > 0 ? "selu" : "silu");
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
    if (gene[DEPTH] + gene[SPARSITY] + gene[INPUT_DROPOUT] == 0 && gene[BAG_UNITS] > 0)
        host->set_text(spec, "layers.+.type", "gain");
    host->set_text(spec, "layers.-1.name", "%s", last);
    host->set_json(spec, "layers.+", "{\"type\": \"numeric\", \"squash\": false}");
    list_trends(situation, spec, "layers.-1.columns.+");
    host->set_json(spec, "layers.+",
                   "{\"type\": \"gain\", \"name\": \"trend\", \"rate_multiplier\": 30, "
                   "\"decay_multiplier\": 0}");
    host->set_json(spec, "layers.+", "{\"type\": \"concat\", \"inputs\": [\"trend\"]}");
    host->set_text(spec, "layers.-1.inputs.+", "%s", last);
}

/* All weights after an increasing or decreasing column keep one sign, so those columns come in
 * late, as curves, and meet the others in one layer. ReLU keeps their order even in the last bit.
 */
static void add_directed(const struct situation *situation, adanet_spec *spec, const double *gene)
{
    const adanet_host *host = situation->host;
    host->set_json(spec, "layers.+", "{\"type\": \"concat\", \"name\": \"free\"}");
    host->set_json(spec, "layers.+",
                   "{\"type\": \"piecewise\", \"name\": \"curves\", \"units\": 2}");
    list_directed(situation, spec, "layers.-1.columns.+");
    host->set_json(
        spec, "layers.+",
        "{\"type\": \"concat\", \"name\": \"both\", \"inputs\": [\"free\", \"curves\"]}");
    if (gene[DEPTH] == 0)
        return;
    host->set_json(spec, "layers.+",
                   "{\"type\": \"dense\", \"name\": \"mixed\", \"activation\": \"relu\"}");
    host->set_number(spec, "layers.-1.units", fmin(gene[WIDTH], 32));
    host->set_number(spec, "layers.-1.dropout", gene[DROPOUT] / 2);
    host->set_json(spec, "layers.+", "{\"type\": \"concat\", \"inputs\": [\"both\", \"mixed\"]}");
}

static void add_network(const struct situation *situation, adanet_spec *spec, const double *gene)
{
    const adanet_host *host = situation->host;
    if (gene[STRAIGHT] > 0 && situation->has_only_trends) {
        host->set_json(spec, "inputs.+", "{\"type\": \"numeric\", \"squash\": false}");
        host->set_json(
            spec, "logits",
            "{\"initializer\": \"zeros\", \"rate_multiplier\": 5, \"decay_multiplier\": 0}");
        return;
    }
    add_inputs(situation, spec, gene);
    add_layers(host, spec, gene);
    if (situation->trend_count > 0 && (gene[LOG_TARGET] == 0 || gene[STRAIGHT] > 0))
        add_trend(situation, spec, gene);
    if (situation->directed_count > 0)
        add_directed(situation, spec, gene);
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
    host->set_json(spec, "early_stopping", gene[STOPS] > 0 ? "true" : "false");
    host->set_number(spec, "patience", gene[STOPS] * PATIENCE);
    host->set_json(spec, "temperature_scaling", "true");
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

static adanet_spec *propose(const struct situation *situation, const struct idea *idea,
                            const char *name)
{
    const double *gene = idea->design.genes;
    adanet_spec *spec = design_propose(situation, idea, name);
    add_network(situation, spec, gene);
    add_recipe(situation->host, spec, gene);
    situation->host->set_number(spec, "complexity", complexity_of(situation, gene));
    return spec;
}

/* ---- Cutting it to size ---- */

static bool is_narrowest(const double *gene)
{
    return gene[WIDTH] <= 8 && gene[BINS] <= 4 && gene[NUMBER_UNITS] <= 1 &&
           gene[EMBEDDING_UNITS] <= 1;
}

/* Returns false once there is nothing left to give up. */
static bool shrink(double *gene)
{
    if (is_narrowest(gene)) {
        bool could = gene[DEPTH] + gene[BINS] + gene[SPREAD] + gene[CODES] > 0;
        gene[DEPTH] -= gene[BINS] + gene[SPREAD] + gene[CODES] == 0;
        gene[BINS] = gene[SPREAD] = gene[CODES] = 0;
        return could;
    }
    if (gene[WIDTH] <= 48) {
        gene[BINS] = floor(gene[BINS] / 2);
        gene[NUMBER_UNITS] = floor(0.75 * gene[NUMBER_UNITS]);
        gene[EMBEDDING_UNITS] = floor(0.75 * gene[EMBEDDING_UNITS]);
    }
    gene[WIDTH] -= gene[WIDTH] > 32 ? fmax(16, gene[WIDTH] / 5) : 8;
    return true;
}

/* A network that is nearly all inputs has few flops to count, though its time is real. */
static double work_of(const adanet_host *host, const adanet_json *measured)
{
    return fmax(host->number(measured, "train_flops", 0), host->number(measured, "effort", 0) / 3);
}

/* What choosing its columns takes. Fewer steps would save none of it, so it is left aside. */
static double screening_work(const struct situation *situation, struct idea idea, const char *name)
{
    if (idea.design.genes[SCREENED] + idea.design.genes[DERIVED] == 0)
        return 0;
    idea.design.genes[STEPS] = 1;
    adanet_spec *spec = propose(situation, &idea, name);
    double work = work_of(situation->host, situation->host->measure(spec));
    situation->host->withdraw(spec);
    return work;
}

/* Too much work comes off the steps, down to two thirds of them, and then off the network, unless
 * that is small already. */
double network_propose(const struct situation *situation, struct idea idea, const char *name,
                       struct room room)
{
    const adanet_host *host = situation->host;
    double *gene = idea.design.genes;
    for (bool may_shrink = true;;) {
        design_tidy(&idea.design);
        double screening = screening_work(situation, idea, name);
        adanet_spec *spec = propose(situation, &idea, name);
        const adanet_json *measured = host->measure(spec);
        double flops = fmax(work_of(host, measured) - screening, 1);
        double share = room.flops / flops;
        /* The last hidden layer goes only if the whole model has no room for it. */
        bool is_last_layer =
            is_narrowest(gene) && gene[DEPTH] == 1 && gene[BINS] + gene[SPREAD] + gene[CODES] == 0;
        bool too_large = host->number(measured, "bytes", 0) >
                         (is_last_layer ? situation->model_bytes : room.bytes);
        bool too_slow = share < 0.67 && (gene[WIDTH] > 64 || share * gene[STEPS] < FEWEST_STEPS);

        if (may_shrink && (too_large || too_slow)) {
            may_shrink = shrink(gene);
        } else if (share < 1 && gene[STEPS] > 1) {
            gene[STEPS] = floor(share * gene[STEPS]);
        } else {
            return flops;
        }
        host->withdraw(spec);
    }
}
