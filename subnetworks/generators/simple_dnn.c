/* TensorFlow AdaNet's example search space: a network as deep as the ensemble's newest member, and
 * one a layer deeper. */
#include "adanet/plugin.h"

static void generate(const adanet_host *host)
{
    host->allow_options(host, "layer_size initial_num_layers dropout learn_mixture_weights");
    int layer_size = host->integer_option(host, "layer_size", 32, 1, 1 << 20);
    int initial_depth = host->integer_option(host, "initial_num_layers", 0, 0, 100);
    double dropout = host->number_option(host, "dropout", 0, 0, 0.99);
    host->flag_option(host, "learn_mixture_weights", 0); /* only checked: it is the ensembler's */

    const adanet_json *newest = host->get(host->view, "ensemble.members.-1");
    int last_depth = (int)host->number(newest, "spec.hparams.num_layers", initial_depth);
    for (int depth = last_depth; depth <= last_depth + 1; depth++) {
        adanet_spec *spec = depth == 0 ? host->propose(host, NULL, "linear")
                                       : host->propose(host, NULL, "%d_layer_dnn", depth);
        for (int layer = 0; layer < depth; layer++)
            host->set_number(spec, "hidden_units.+", layer_size);
        if (depth > 0)
            host->set_number(spec, "dropout", dropout);
        host->set_number(spec, "hparams.layer_size", layer_size);
        host->set_number(spec, "hparams.num_layers", depth);
    }
}

const adanet_generator simple_dnn_generator = ADANET_GENERATOR("simple_dnn", generate);
