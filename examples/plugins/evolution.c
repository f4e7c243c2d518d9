/* An evolutionary search. Each iteration is a generation: parents win tournaments among all earlier
 * reports, and each child differs from its parent in one gene. A genome travels in its spec's
 * hparams and comes back in the report, so the plugin itself remembers nothing.
 *
 *     cc -shared -fPIC $(pkg-config --cflags adanet) evolution.c -o evolution.so -lm
 *     adanet search train.csv --target y --generator ./evolution.so --set generator.population=8
 */
#include <adanet/plugin.h>
#include <math.h>

enum { DEPTH, WIDTH, RATE, DROPOUT, GENE_COUNT };
enum { LEVELS = 5, TOURNAMENT = 3, ATTEMPTS = 20 };

static const struct gene {
    const char *path;
    double values[LEVELS];
} genes[GENE_COUNT] = {
    [DEPTH] = {"hparams.depth", {1, 2, 3, 4, 5}},
    [WIDTH] = {"hparams.width", {8, 16, 32, 64, 128}},
    [RATE] = {"hparams.learning_rate", {0.0003, 0.001, 0.003, 0.01, 0.03}},
    [DROPOUT] = {"hparams.dropout", {0, 0.05, 0.1, 0.2, 0.3}},
};

/* For each gene, a position among its values. */
struct genome {
    int levels[GENE_COUNT];
};

static int draw(const adanet_host *host, int bound)
{
    return (int)(host->random(host) * bound);
}

static struct genome genome_of(const adanet_host *host, const adanet_json *report)
{
    struct genome genome = {{0}};
    for (int gene = 0; gene < GENE_COUNT; gene++)
        for (int level = 0; level < LEVELS; level++)
            if (genes[gene].values[level] == host->number(report, genes[gene].path, NAN))
                genome.levels[gene] = level;
    return genome;
}

/* A network that failed has no loss. */
static double loss_of(const adanet_host *host, const adanet_json *report)
{
    return host->number(report, "loss", INFINITY);
}

/* NULL in the first generation. */
static const adanet_json *choose_parent(const adanet_host *host)
{
    int count = host->count(host->view, "reports");
    const adanet_json *parent = NULL;
    for (int round = 0; count > 0 && round < TOURNAMENT; round++) {
        const adanet_json *rival = host->item(host->view, "reports", draw(host, count));
        if (!parent || loss_of(host, rival) < loss_of(host, parent))
            parent = rival;
    }
    return parent;
}

static struct genome breed(const adanet_host *host, const adanet_json *parent)
{
    struct genome child = genome_of(host, parent);
    if (!parent) {
        for (int gene = 0; gene < GENE_COUNT; gene++)
            child.levels[gene] = draw(host, LEVELS);
        return child;
    }
    int *level = &child.levels[draw(host, GENE_COUNT)];
    int step = draw(host, 2) ? 1 : -1;
    *level += *level + step >= 0 && *level + step < LEVELS ? step : -step;
    return child;
}

static adanet_spec *propose_child(const adanet_host *host, int number)
{
    const adanet_json *parent = choose_parent(host);
    struct genome child = breed(host, parent);
    adanet_spec *spec = host->propose(host, NULL, "child_%d", number);
    double values[GENE_COUNT];
    for (int gene = 0; gene < GENE_COUNT; gene++) {
        values[gene] = genes[gene].values[child.levels[gene]];
        host->set_number(spec, genes[gene].path, values[gene]);
    }
    for (int layer = 0; layer < values[DEPTH]; layer++)
        host->set_number(spec, "hidden_units.+", values[WIDTH]);
    host->set_number(spec, "optimizer.learning_rate", values[RATE]);
    host->set_number(spec, "dropout", values[DROPOUT]);
    host->set_copy(spec, "attributes.parent", host->get(parent, "name"));
    return spec;
}

/* The member that gives way to the children, once there are `prune_from`; else NULL. */
static const char *weakest_member(const adanet_host *host, int prune_from)
{
    int count = host->count(host->view, "ensemble.members");
    const adanet_json *weakest = NULL;
    for (int i = 0; count >= prune_from && i < count; i++) {
        const adanet_json *member = host->item(host->view, "ensemble.members", i);
        if (fabs(host->number(member, "weight", 0)) <
            fabs(host->number(weakest, "weight", INFINITY)))
            weakest = member;
    }
    return host->text(weakest, "name", NULL);
}

/* The best network so far, and a map of depth against width that brightens where it has looked. */
static void record_progress(const adanet_host *host)
{
    unsigned char visits[LEVELS * LEVELS] = {0};
    const adanet_json *best = NULL;
    for (int i = 0; i < host->count(host->view, "reports"); i++) {
        const adanet_json *report = host->item(host->view, "reports", i);
        if (loss_of(host, report) < loss_of(host, best))
            best = report;
        struct genome genome = genome_of(host, report);
        unsigned char *pixel = &visits[genome.levels[DEPTH] * LEVELS + genome.levels[WIDTH]];
        *pixel += (255 - *pixel) / 3;
    }
    if (!best)
        return;
    host->record_scalar(host, "best_loss", loss_of(host, best));
    host->record_text(host, "champion", "%s", host->text(best, "name", ""));
    host->record_image(host, "visits", visits, LEVELS, LEVELS, 1);
}

static void generate(const adanet_host *host)
{
    host->allow_options(host, "population prune_from");
    int population = host->integer_option(host, "population", 4, 1, 100);
    const char *weakest = weakest_member(host, host->integer_option(host, "prune_from", 8, 1, 99));
    record_progress(host);

    int born = 0;
    double flops_left = host->number(host->view, "budget.flops_left", INFINITY);
    for (int attempt = 0; born < population && attempt < ATTEMPTS * population; attempt++) {
        adanet_spec *spec = propose_child(host, born);
        double flops = host->number(host->measure(spec), "train_flops", 0);
        if (flops > flops_left) {
            host->withdraw(spec);
            continue;
        }
        if (weakest)
            host->prune(spec, weakest);
        flops_left -= flops;
        born++;
    }
    if (born == 0)
        host->finish(host, "no child fits the work that is left");
}

ADANET_PLUGIN("evolution", generate)
