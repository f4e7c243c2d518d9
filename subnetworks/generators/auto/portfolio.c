/* Where the search starts. How columns are represented matters more than depth or width, so that is
 * what these differ in. */
#include "subnetworks/generators/auto/design.h"

#include <math.h>

struct design portfolio_base(const struct situation *situation)
{
    double rows = situation->rows;
    double batch = rows < 1500    ? 32
                   : rows < 6000  ? 64
                   : rows < 25000 ? 128
                   : rows < 2e5   ? 256
                                  : 512;
    double per_epoch = fmax(1, floor(rows / batch));
    return (struct design){
        .width = 64,
        .depth = 2,
        .bin_units = situation->numbers > 24 ? 2 : 4,
        .frequencies = 8,
        .max_indicated = 16,
        .embedding_units = 8,
        .dropout = 0.1,
        .decay = 0.05,
        .gain_rate = 1,
        .bin_rate = 1,
        .embedding_rate = 1,
        .rate = 0.005,
        .batch = batch,
        .steps = fmax(fmin(1500, 150 * per_epoch), 8 * per_epoch),
        .averaging = 0.05,
    };
}

int portfolio_list(const struct situation *situation, struct idea ideas[MAX_IDEAS])
{
    struct design base = portfolio_base(situation);
    int count = 0;
    if (situation->numbers > 0) {
        ideas[count] = (struct idea){"fine_bins", base};
        ideas[count++].design.bins = 128;
        ideas[count] = (struct idea){"periodic", base};
        ideas[count++].design.spread = 0.3;
    }
    ideas[count] = (struct idea){"sparse", base};
    ideas[count++].design.sparsity = 1e-4;
    if (situation->codes > 0) {
        ideas[count] = (struct idea){"codes", base};
        ideas[count].design.dropout = 0.3;
        ideas[count++].design.codes = 1;
    }
    return count;
}
