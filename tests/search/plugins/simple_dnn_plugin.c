/* Linked with the built-in generator's own source, this makes a plugin of it. */
#include <adanet/plugin.h>

extern const adanet_generator simple_dnn_generator;

const adanet_generator *adanet_plugin(void)
{
    return &simple_dnn_generator;
}
