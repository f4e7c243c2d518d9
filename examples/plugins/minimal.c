/* The generator "minimal": in each iteration, a narrow and a wide network, each a layer deeper than
 * the last time. Build it, see what it proposes, and search with it:
 *
 *     cc -shared -fPIC $(pkg-config --cflags adanet) minimal.c -o minimal.so
 *     adanet plugin check ./minimal.so
 *     adanet search train.csv --target y --generator ./minimal.so --set generator.width=64
 *
 * Where pkg-config does not know adanet, give -I and the root of its source instead.
 */
#include <adanet/plugin.h>

static void generate(const adanet_host *host)
{
    host->allow_options(host, "width max_depth");
    int width = host->integer_option(host, "width", 32, 1, 4096);
    int max_depth = host->integer_option(host, "max_depth", 4, 1, 100);

    int depth = (int)host->number(host->view, "iteration", 0) + 1;
    if (depth > max_depth) {
        host->finish(host, "every depth up to %d has been tried", max_depth);
        return;
    }
    for (int units = width; units <= 2 * width; units *= 2) {
        adanet_spec *spec = host->propose(host, NULL, "dnn_%dx%d", depth, units);
        for (int layer = 0; layer < depth; layer++)
            host->set_number(spec, "hidden_units.+", units);
        host->set_text(spec, "activation", "silu");
    }
}

ADANET_PLUGIN("minimal", generate)
