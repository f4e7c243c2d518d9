/* Residual networks that build on the ensemble. Each iteration proposes two with one block more
 * than the newest member: one starts from the table alone, the other also reads the last layer of
 * the newest members. This file is both C and C++:
 *
 *     cc -shared -fPIC $(pkg-config --cflags adanet) residual.c -o residual.so
 *     c++ -x c++ -shared -fPIC $(pkg-config --cflags adanet) residual.c -o residual.so
 *     adanet search train.csv --target y --generator ./residual.so
 */
#include <adanet/plugin.h>

/* Adds the layer KIND_NUMBER, which reads the one before it. Its keys are then at "layers.-1". */
static void add_layer(const adanet_host *host, adanet_spec *spec, const char *type,
                      const char *kind, int number)
{
    host->set_text(spec, "layers.+.type", "%s", type);
    host->set_text(spec, "layers.-1.name", "%s_%d", kind, number);
}

/* stream_n = stream_(n - 1) + down(silu(up(norm(stream_(n - 1))))) */
static void add_block(const adanet_host *host, adanet_spec *spec, int block, int width)
{
    add_layer(host, spec, "layer_norm", "norm", block);
    add_layer(host, spec, "dense", "up", block);
    host->set_number(spec, "layers.-1.units", 2 * width);
    host->set_text(spec, "layers.-1.activation", "silu");
    add_layer(host, spec, "dense", "down", block);
    host->set_number(spec, "layers.-1.units", width);
    host->set_text(spec, "layers.-1.initializer", "zeros"); /* so that it starts as the identity */
    add_layer(host, spec, "add", "stream", block);
    host->set_json(spec, "layers.-1.inputs", "[\"stream_%d\", \"down_%d\"]", block - 1, block);
}

/* Joins the input with the last layers of the newest members. */
static void add_links(const adanet_host *host, adanet_spec *spec, int links)
{
    for (int link = 1; link <= links; link++) {
        const adanet_json *member = host->item(host->view, "ensemble.members", -link);
        add_layer(host, spec, "link", "member", link);
        host->set_copy(spec, "layers.-1.member", host->get(member, "name"));
    }
    add_layer(host, spec, "concat", "joined", 0);
    host->set_text(spec, "layers.-1.inputs.+", "input");
    for (int link = 1; link <= links; link++)
        host->set_text(spec, "layers.-1.inputs.+", "member_%d", link);
}

static void propose(const adanet_host *host, int blocks, int width, int links)
{
    adanet_spec *spec = host->propose(host, NULL, "resnet_%d%s", blocks, links ? "_linked" : "");
    if (links > 0)
        add_links(host, spec, links);
    add_layer(host, spec, "dense", "stream", 0);
    host->set_number(spec, "layers.-1.units", width);
    for (int block = 1; block <= blocks; block++)
        add_block(host, spec, block, width);
    host->set_number(spec, "complexity", blocks);
    host->set_number(spec, "hparams.blocks", blocks);
}

static void generate(const adanet_host *host)
{
    host->allow_options(host, "width max_blocks max_links");
    int width = host->integer_option(host, "width", 32, 1, 4096);
    int max_blocks = host->integer_option(host, "max_blocks", 4, 1, 50);
    int max_links = host->integer_option(host, "max_links", 2, 0, 16);

    int blocks = (int)host->number(host->view, "ensemble.members.-1.spec.hparams.blocks", 0);
    if (blocks < max_blocks)
        blocks++;
    int members = host->count(host->view, "ensemble.members");
    int links = members < max_links ? members : max_links;
    propose(host, blocks, width, 0);
    if (links > 0)
        propose(host, blocks, width, links);
}

ADANET_PLUGIN("residual", generate)
