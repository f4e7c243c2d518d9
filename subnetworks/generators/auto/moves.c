#include "subnetworks/generators/auto/design.h"

#include <math.h>

struct idea moves_mutate(const struct situation *situation, const adanet_json *parent)
{
    const adanet_host *host = situation->host;
    struct design design =
        design_read(host, host->get(parent, "hparams"), portfolio_base(situation));
    if (host->random(host) < 0.5) {
        design.width = fmin(design.width * 2, 512);
        return (struct idea){"wider", design};
    }
    design.depth = fmin(design.depth + 1, 4);
    return (struct idea){"deeper", design};
}
