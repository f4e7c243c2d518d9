/* The search space of the AdaNet paper (Cortes et al., 2017): a network as deep as the ensemble,
 * and one a layer deeper. Layer k of each reads its own layer k - 1 and the frozen members'. */
#include "adanet/plugin.h"

/* Together these keep a spec within the 256 layers that it may have. */
enum { MAX_DEPTH = 32, MAX_LINKS_IN_ALL = 160 };

struct options {
    int layer_size;
    int max_links; /* per layer */
    const char *activation;
    double dropout;
};

static int member_depth(const adanet_host *host, const adanet_json *member)
{
    return (int)host->number(member, "spec.hparams.num_layers", 0);
}

/* Puts hidden layer `level` side by side with that of the newest members that have one. */
static void join_members(const adanet_host *host, adanet_spec *spec, int level, int max_links)
{
    int links = 0;
    for (int i = host->count(host->view, "ensemble.members") - 1; i >= 0 && links < max_links;
         i--) {
        const adanet_json *member = host->item(host->view, "ensemble.members", i);
        if (member_depth(host, member) < level)
            continue;
        host->set_text(spec, "layers.+.type", "link");
        host->set_text(spec, "layers.-1.name", "link_%d_%d", level, ++links);
        host->set_copy(spec, "layers.-1.member", host->get(member, "name"));
        host->set_text(spec, "layers.-1.layer", "hidden_%d", level);
    }
    if (links == 0)
        return;
    host->set_text(spec, "layers.+.type", "concat");
    host->set_text(spec, "layers.-1.name", "joined_%d", level);
    host->set_text(spec, "layers.-1.inputs.+", "hidden_%d", level);
    for (int link = 1; link <= links; link++)
        host->set_text(spec, "layers.-1.inputs.+", "link_%d_%d", level, link);
}

static void propose(const adanet_host *host, const struct options *options, int depth)
{
    int max_links = MAX_LINKS_IN_ALL / depth;
    if (max_links > options->max_links)
        max_links = options->max_links;

    adanet_spec *spec = host->propose(host, NULL, "%d_layer_linked", depth);
    for (int level = 1; level <= depth; level++) {
        if (level > 1)
            join_members(host, spec, level - 1, max_links);
        host->set_text(spec, "layers.+.type", "dense");
        host->set_text(spec, "layers.-1.name", "hidden_%d", level);
        host->set_number(spec, "layers.-1.units", options->layer_size);
        host->set_text(spec, "layers.-1.activation", "%s", options->activation);
        host->set_number(spec, "layers.-1.dropout", options->dropout);
    }
    host->set_number(spec, "hparams.layer_size", options->layer_size);
    host->set_number(spec, "hparams.num_layers", depth);
}

static void generate(const adanet_host *host)
{
    host->allow_options(host, "layer_size initial_num_layers max_links activation dropout");
    struct options options;
    options.layer_size = host->integer_option(host, "layer_size", 32, 1, 1 << 20);
    options.max_links = host->integer_option(host, "max_links", 16, 0, MAX_LINKS_IN_ALL);
    options.activation = host->text_option(host, "activation", "relu");
    options.dropout = host->number_option(host, "dropout", 0, 0, 0.99);

    int depth = host->integer_option(host, "initial_num_layers", 1, 1, MAX_DEPTH);
    for (int i = 0; i < host->count(host->view, "ensemble.members"); i++) {
        int other = member_depth(host, host->item(host->view, "ensemble.members", i));
        if (other > depth)
            depth = other;
    }
    propose(host, &options, depth);
    if (depth < MAX_DEPTH)
        propose(host, &options, depth + 1);
}

const adanet_generator linked_generator = ADANET_GENERATOR("linked", generate);
