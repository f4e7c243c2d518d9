/* The generator of TensorFlow AdaNet's tutorial on Fashion-MNIST. Each iteration adds one small
 * convolutional network:
 *
 *     cc -shared -fPIC $(pkg-config --cflags adanet) simple_cnn.c -o simple_cnn.so
 *     adanet search images.idx --labels labels.idx --generator ./simple_cnn.so --iterations 2
 */
#include <adanet/plugin.h>

static void generate(const adanet_host *host)
{
    host->allow_options(host, "learning_rate steps");
    double rate = host->number_option(host, "learning_rate", 0.05, 0, 10);
    int steps = host->integer_option(host, "steps", 2500, 1, 1 << 30);
    if (!host->get(host->view, "table.image")) {
        host->fail(host, "it needs a table with images");
        return;
    }

    adanet_spec *spec = host->propose(host, NULL, "simple_cnn");
    host->set_json(spec, "layers",
                   "[{\"type\": \"image\", \"mean\": [0], \"deviation\": [1]},"
                   " {\"type\": \"conv\", \"units\": 16, \"activation\": \"relu\","
                   "  \"initializer\": \"he\"},"
                   " {\"type\": \"pool\"},"
                   " {\"type\": \"dense\", \"units\": 64, \"activation\": \"relu\","
                   "  \"initializer\": \"he\"}]");
    host->set_json(spec, "optimizer", "{\"name\": \"momentum\", \"schedule\": \"cosine\"}");
    host->set_number(spec, "optimizer.learning_rate", rate);
    host->set_number(spec, "batch_size", 64);
    host->set_number(spec, "steps", steps);
    host->set_json(spec, "early_stopping", "false");
    host->set_number(spec, "complexity", 1);
}

ADANET_PLUGIN("simple_cnn", generate)
