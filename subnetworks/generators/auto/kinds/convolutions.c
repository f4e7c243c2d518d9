/* Three short trials show how fast the machine is, and whether shifts and flips do harm. Then most
 * of the work goes to two networks, as one that trains long beats several that do not. The smaller
 * comes first, so that there is a good model even if time runs out on the larger. */
#include "subnetworks/generators/auto/kinds/convolutions.h"

#include <math.h>
#include <string.h>

/* Of the work budget; the last is of what is left. */
#define TRIAL_SHARE 0.07
#define FIRST_SHARE 0.2
#define SMALLEST_SHARE 0.02
#define MOST_SHARE 0.6
#define LEFT_SHARE 0.88

/* A short training gains nothing from augmentation, so a trial may lose this much more by it. */
#define SHIFT_TOLERANCE 1.4
#define FLIP_TOLERANCE 1.2

enum {
    NARROW = 16, /* a width that fills a vector */
    MOST_GROUPS = 5,
    TRIAL_IMAGES = 40000,
    MOST_EPOCHS = 150,
    EPOCHS_TO_SHIFT = 6,
    EPOCHS_TO_FLIP = 12,
};

/* Groups of convolution, pooling, batch norm, convolution and batch norm, each twice as wide as the
 * one before. Pooling before normalizing saves work. */
struct convnet {
    const char *name;
    int width;  /* of the first group */
    int stride; /* of the first convolution */
    bool shifts, flips;
    bool flattens; /* the logits see where a feature is, and not only whether it is there */
    double images; /* that it trains on, in all its epochs */
};

static double shorter_side(const adanet_host *host)
{
    return fmin(host->number(host->view, "table.image.height", 1),
                host->number(host->view, "table.image.width", 1));
}

static void add_conv(const adanet_host *host, adanet_spec *spec, int units, int stride, bool pools)
{
    host->set_json(spec, "layers.+",
                   "{\"type\": \"conv\", \"units\": %d, \"stride\": %d, \"bias\": false}", units,
                   stride);
    if (pools)
        host->set_text(spec, "layers.+.type", "pool");
    host->set_json(spec, "layers.+", "{\"type\": \"batch_norm\", \"activation\": \"silu\"}");
}

static void add_groups(const adanet_host *host, adanet_spec *spec, const struct convnet *net)
{
    double side = ceil(shorter_side(host) / net->stride);
    for (int group = 0; group < MOST_GROUPS && (group < 2 || side >= 6); group++) {
        int units = net->width << (group < 2 ? group : 2);
        bool pools = side >= (group == 0 ? 12 : 4);
        add_conv(host, spec, units, group == 0 ? net->stride : 1, pools);
        add_conv(host, spec, units, 1, false);
        side = pools ? floor(side / 2) : side;
    }
    if (!net->flattens)
        host->set_json(spec, "layers.+", "{\"type\": \"global_pool\", \"method\": \"max\"}");
}

static void add_other_columns(const adanet_host *host, adanet_spec *spec)
{
    host->set_json(spec, "inputs",
                   "[{\"type\": \"numeric\"}, {\"type\": \"embedding\"}, {\"type\": \"bag\"}]");
    host->set_text(spec, "layers.-1.name", "seen");
    host->set_json(spec, "layers.+", "{\"type\": \"concat\", \"inputs\": [\"seen\", \"input\"]}");
    host->set_json(spec, "layers.+",
                   "{\"type\": \"dense\", \"units\": 128, \"activation\": \"relu\"}");
}

static bool has_other_columns(const adanet_host *host)
{
    return host->count(host->view, "table.numbers") + host->count(host->view, "table.categories") +
           host->count(host->view, "table.bags");
}

static void add_recipe(const struct situation *situation, adanet_spec *spec,
                       const struct convnet *net)
{
    const adanet_host *host = situation->host;
    double batch = fmin(net->images < 3e5 ? 48 : 96, fmax(situation->rows / 2, 2));
    double steps = fmax(floor(net->images / floor(batch)), 1);
    host->set_json(spec, "optimizer",
                   "{\"name\": \"adamw\", \"learning_rate\": 0.005, \"weight_decay\": 0.1, "
                   "\"beta2\": 0.99, \"schedule\": {\"name\": \"cosine\", \"warmup_steps\": %.0f}}",
                   floor(steps / 10));
    host->set_json(spec, "logits", "{\"initializer\": \"zeros\", \"rate_multiplier\": %g}",
                   net->flattens ? 0.3 : 1);
    host->set_number(spec, "batch_size", floor(batch));
    host->set_number(spec, "steps", steps);
    host->set_number(spec, "patience", 0);
    host->set_json(spec, "early_stopping", "false");
    host->set_json(spec, "prior_bias", "true");
    host->set_json(spec, "temperature_scaling", "true");
}

static adanet_spec *propose(const struct situation *situation, const struct convnet *net)
{
    const adanet_host *host = situation->host;
    adanet_spec *spec = host->propose(host, NULL, "%s", net->name);
    double side = shorter_side(host), epochs = net->images / situation->rows;
    double shift = net->shifts ? fmax(1, round(side / (epochs < 25 ? 24 : 12))) : 0;
    host->set_json(spec, "layers.+", "{\"type\": \"image\", \"shift\": %.0f, \"flip\": %s}", shift,
                   net->flips ? "true" : "false");
    add_groups(host, spec, net);
    if (has_other_columns(host))
        add_other_columns(host, spec);
    add_recipe(situation, spec, net);
    host->set_number(spec, "complexity", sqrt(net->width / 32.0));
    host->set_text(spec, "hparams.idea", "%s", net->name);
    host->set_number(spec, "hparams.width", net->width);
    host->set_number(spec, "hparams.epochs", round(10 * epochs) / 10);
    host->set_number(spec, "hparams.shift", shift);
    host->set_number(spec, "hparams.flip", net->flips);
    return spec;
}

/* ---- Sizes ---- */

/* Sets how many images that much work trains it on, and says whether the model has room for it. */
static bool afford(const struct situation *situation, struct convnet *net, double flops)
{
    const adanet_host *host = situation->host;
    net->images = 1;
    adanet_spec *spec = propose(situation, net);
    const adanet_json *measured = host->measure(spec);
    double each = host->number(measured, "flops_per_row", 1) * situation->folds;
    bool fits = host->number(measured, "bytes", 0) <= situation->model_bytes;
    host->withdraw(spec);
    net->images = fmin(flops / each, MOST_EPOCHS * situation->rows);
    return fits;
}

/* Width pays only with time to train it. A network that is too slow even at its narrowest looks at
 * a coarser image. */
static void choose_size(const struct situation *situation, struct convnet *net, int widest,
                        double flops)
{
    static const int widths[] = {128, 96, 64, 48, 32, NARROW, 8, 4, 2};
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        net->width = widths[i];
        double needed = fmin(1e5 * pow(net->width / 32.0, 4), MOST_EPOCHS / 2.0 * situation->rows);
        if (net->width <= widest && afford(situation, net, flops) &&
            (net->width <= NARROW || net->images >= needed))
            break;
    }
    while (net->images < fmin(3e4, 20 * situation->rows) && net->stride < 3 &&
           shorter_side(situation->host) / (net->stride + 1) >= 24) {
        net->stride++;
        afford(situation, net, flops);
    }
}

/* ---- Iterations ---- */

static void propose_trials(const struct situation *situation)
{
    struct convnet net = {"still", .stride = 1, .flattens = true};
    choose_size(situation, &net, NARROW, TRIAL_SHARE * situation->flops);
    net.images = fmin(net.images, fmin(TRIAL_IMAGES, MOST_EPOCHS / 3.0 * situation->rows));
    propose(situation, &net);
    net.name = "shifted";
    net.shifts = true;
    propose(situation, &net);
    net.name = "flipped";
    net.flips = true;
    propose(situation, &net);
}

/* Padded, as two losses near 0 may have any ratio. NaN if it has none. */
static double trial_loss(const adanet_host *host, const char *name)
{
    for (int i = 0, count = host->count(host->view, "reports"); i < count; i++) {
        const adanet_json *report = host->item(host->view, "reports", i);
        if (strcmp(host->text(report, "hparams.idea", ""), name) == 0)
            return host->number(report, "loss", NAN) +
                   0.02 * host->number(host->view, "table.constant_loss", 0);
    }
    return NAN;
}

static void propose_network(const struct situation *situation, int iteration)
{
    const adanet_host *host = situation->host;
    double share = iteration == 1 ? FIRST_SHARE : MOST_SHARE;
    double flops = fmax(fmin(share * situation->flops, LEFT_SHARE * situation->flops_left),
                        SMALLEST_SHARE * situation->flops);
    double shifted = trial_loss(host, "shifted");
    bool may_shift = shifted < SHIFT_TOLERANCE * trial_loss(host, "still");
    bool may_flip = trial_loss(host, "flipped") < FLIP_TOLERANCE * shifted;

    /* The two kinds of ending make different mistakes, so they take turns. */
    struct convnet net = {"convolutions", .stride = 1, .flattens = !may_shift || iteration % 2};
    choose_size(situation, &net, (int)fmax(32, sqrt(situation->rows) / 2), flops);
    net.shifts = may_shift && net.images >= EPOCHS_TO_SHIFT * situation->rows;
    net.flips = may_flip && net.images >= EPOCHS_TO_FLIP * situation->rows;
    propose(situation, &net);
}

bool convolutions_propose(struct situation *situation)
{
    const adanet_host *host = situation->host;
    int iteration = (int)host->number(host->view, "iteration", 0);
    if (!host->get(host->view, "table.image"))
        return true;
    if (iteration > 0) {
        propose_network(situation, iteration);
        return false;
    }
    propose_trials(situation);
    situation->flops *= TRIAL_SHARE;
    return has_other_columns(host);
}
