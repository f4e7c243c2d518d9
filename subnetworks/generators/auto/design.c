#include "subnetworks/generators/auto/design.h"

#include <math.h>
#include <string.h>

#define GENE(name)                           \
    {                                        \
#name, offsetof(struct design, name) \
    }

static const struct {
    const char *name;
    size_t offset;
} genes[] = {
    GENE(width),          GENE(depth),         GENE(bins),
    GENE(bin_units),      GENE(spread),        GENE(frequencies),
    GENE(codes),          GENE(max_indicated), GENE(embedding_units),
    GENE(dropout),        GENE(input_dropout), GENE(decay),
    GENE(sparsity),       GENE(gain_rate),     GENE(bin_rate),
    GENE(embedding_rate), GENE(rate),          GENE(batch),
    GENE(steps),          GENE(averaging),     GENE(log_target),
    GENE(residual),
};
enum { GENE_COUNT = sizeof genes / sizeof *genes };

static double gene(const struct design *design, int position)
{
    double value;
    memcpy(&value, (const char *)design + genes[position].offset, sizeof value);
    return value;
}

struct design design_read(const adanet_host *host, const adanet_json *hparams,
                          struct design defaults)
{
    for (int i = 0; i < GENE_COUNT; i++) {
        double value = host->number(hparams, genes[i].name, gene(&defaults, i));
        memcpy((char *)&defaults + genes[i].offset, &value, sizeof value);
    }
    return defaults;
}

bool design_is_same(const struct design *a, const struct design *b)
{
    for (int i = 0; i < GENE_COUNT; i++) {
        if (gene(a, i) != gene(b, i))
            return false;
    }
    return true;
}

struct situation situation_read(const adanet_host *host)
{
    const adanet_json *view = host->view, *table = host->get(view, "table");
    double folds = host->number(table, "folds", 1);
    struct situation situation = {
        .host = host,
        .iteration = (int)host->number(view, "iteration", 0),
        .rows = host->number(table, "rows", 1) * (folds > 1 ? 1 - 1 / folds : 1),
        .is_regression = strcmp(host->text(table, "task", ""), "regression") == 0,
        .flops = host->number(view, "budget.flops", INFINITY),
        .flops_left = host->number(view, "budget.flops_left", INFINITY),
        .model_bytes = host->number(view, "budget.model_bytes", INFINITY),
    };
    for (int i = 0; i < host->count(table, "numbers"); i++)
        situation.numbers += host->number(host->item(table, "numbers", i), "knots", 0) > 2;
    for (int i = 0; i < host->count(table, "categories"); i++) {
        const adanet_json *category = host->item(table, "categories", i);
        bool is_code = host->number(category, "from_numbers", 0) != 0;
        situation.codes += is_code;
        situation.categories += !is_code;
        situation.large_categories += !is_code && host->number(category, "levels", 0) > 16;
    }
    situation.is_skewed = situation.is_regression;
    for (int i = 0; i < host->count(table, "targets"); i++)
        situation.is_skewed &= host->number(host->item(table, "targets", i), "skew", 0) > 0.5;
    return situation;
}

static void add_inputs(const adanet_host *host, adanet_spec *spec, const struct design *design)
{
    host->set_json(spec, "inputs.+", "{\"type\": \"numeric\"}");
    host->set_json(spec, "inputs.+", "{\"type\": \"indicator\", \"max_levels\": %.0f}",
                   design->max_indicated);
    host->set_json(spec, "inputs.+",
                   "{\"type\": \"embedding\", \"min_levels\": %.0f, \"units\": %.0f, \"codes\": "
                   "%s, \"rate_multiplier\": %g}",
                   design->max_indicated + 1, design->embedding_units,
                   design->codes > 0 ? "true" : "false", design->embedding_rate);
    if (design->bins > 0)
        host->set_json(
            spec, "inputs.+",
            "{\"type\": \"piecewise\", \"bins\": %.0f, \"units\": %.0f, \"rate_multiplier\": %g}",
            design->bins, design->bin_units, design->bin_rate);
    if (design->spread > 0)
        host->set_json(
            spec, "inputs.+",
            "{\"type\": \"periodic\", \"frequencies\": %.0f, \"spread\": %g, \"units\": %.0f}",
            design->frequencies, design->spread, design->bin_units);
}

static void add_layers(const adanet_host *host, adanet_spec *spec, const struct design *design)
{
    host->set_json(
        spec, "layers.+",
        "{\"type\": \"gain\", \"rate_multiplier\": %g, \"decay_multiplier\": 0, \"l1\": %g}",
        design->gain_rate, design->sparsity);
    if (design->input_dropout > 0)
        host->set_json(spec, "layers.+", "{\"type\": \"dropout\", \"dropout\": %g}",
                       design->input_dropout);
    for (int level = 1; level <= (int)design->depth; level++)
        host->set_json(spec, "layers.+",
                       "{\"type\": \"dense\", \"name\": \"hidden_%d\", \"units\": %.0f, "
                       "\"activation\": \"silu\", \"dropout\": %g}",
                       level, design->width, design->dropout);
    host->set_text(spec, "logits.initializer", "zeros");
}

static void add_recipe(const adanet_host *host, adanet_spec *spec, const struct design *design)
{
    host->set_json(
        spec, "optimizer",
        "{\"name\": \"adamw\", \"learning_rate\": %g, \"beta2\": 0.95, \"weight_decay\": %g, "
        "\"schedule\": {\"name\": \"cosine\", \"warmup_steps\": %.0f}}",
        design->rate, design->decay, fmin(50, floor(design->steps / 10)));
    host->set_number(spec, "batch_size", design->batch);
    host->set_number(spec, "steps", design->steps);
    host->set_number(spec, "weight_averaging", design->averaging);
    host->set_json(spec, "early_stopping", "true");
    host->set_number(spec, "patience", 10);
    host->set_json(spec, "prior_bias", "true");
    host->set_text(spec, "fit", design->residual > 0 ? "residual" : "own");
    host->set_text(spec, "target_transform", design->log_target > 0 ? "log" : "none");
}

adanet_spec *design_propose(const struct situation *situation, const struct design *design,
                            const char *name)
{
    const adanet_host *host = situation->host;
    adanet_spec *spec = host->propose(host, NULL, "%s", name);
    add_inputs(host, spec, design);
    add_layers(host, spec, design);
    add_recipe(host, spec, design);
    host->set_number(spec, "complexity", sqrt(design->depth * design->width / 128));
    for (int i = 0; i < GENE_COUNT; i++) {
        char path[64] = "hparams.";
        host->set_number(spec, strncat(path, genes[i].name, 32), gene(design, i));
    }
    return spec;
}
