#include "subnetworks/generators/auto/portfolio.h"

#include <math.h>

/* With more numbers than this, embedding each one costs more than it tends to gain. */
enum { MANY_NUMBERS = 100 };

struct design portfolio_base(const struct situation *situation)
{
    double rows = situation->rows;
    double batch = rows < 400 ? 32 : rows < 1500 ? 64 : rows < 1e4 ? 128 : rows < 2e5 ? 256 : 512;
    double per_epoch = fmax(1, floor(rows / batch));
    return (struct design){{
        [WIDTH] = 64,
        [DEPTH] = 2,
        [NUMBER_UNITS] = situation->numbers > MANY_NUMBERS ? 1
                         : situation->numbers > 24         ? 2
                                                           : 4,
        [MAX_INDICATED] = situation->categories > 24 ? 6 : 16,
        [EMBEDDING_UNITS] = situation->categories > 24 ? 4 : 8,
        [DROPOUT] = situation->is_regression && rows > 1e4 ? 0.02 : 0.08,
        [DECAY] = rows < 1e4 ? 0.15 : 0.05,
        [SPARSITY] = 0.3 / rows,
        [RATE] = 0.02,
        [BIN_RATE] = 0.4,
        [EMBEDDING_RATE] = 2,
        [AVERAGING] = 0.08,
        [BATCH] = batch,
        [STEPS] = fmax(fmin(5 * sqrt(rows) + 350, 150 * per_epoch), 4 * per_epoch),
    }};
}

struct list {
    struct design base;
    struct idea *ideas;
    int count;
};

static double *add(struct list *list, const char *name)
{
    list->ideas[list->count] = (struct idea){name, list->base};
    return list->ideas[list->count++].design.genes;
}

static void add_plain(struct list *list)
{
    double *gene = add(list, "plain");
    gene[WIDTH] = 96;
    gene[DEPTH] = 3;
    gene[RATE] = 0.015;
}

int portfolio_list(const struct situation *situation, struct idea ideas[MAX_IDEAS])
{
    struct list list = {portfolio_base(situation), ideas, 0};
    bool embeds_numbers = situation->numbers > 0 && situation->numbers <= MANY_NUMBERS;
    double *gene;

    if (embeds_numbers)
        add(&list, "bins")[BINS] = 128;
    else
        add_plain(&list);

    if (situation->codes > 0 && situation->codes <= MANY_NUMBERS) {
        gene = add(&list, "codes");
        gene[CODES] = 1;
        gene[INPUT_DROPOUT] = 0.2;
        gene[DROPOUT] = 0.15;
        gene[EMBEDDING_RATE] = 4;
        gene[RATE] = 0.01;
        gene[STEPS] *= 0.4;
    }

    if (situation->is_skewed) {
        gene = add(&list, "log");
        gene[LOG_TARGET] = 1;
        gene[BINS] = embeds_numbers ? 48 : 0;
        gene[DECAY] *= 2;
    }

    /* Few inputs, each with sharp thresholds: what a tree would find. */
    gene = add(&list, "sparse");
    gene[BINS] = embeds_numbers ? 256 : 0;
    gene[BIN_RATE] = 5;
    gene[FLATNESS] = 0.05 / situation->rows;
    gene[SPARSITY] *= 20;
    gene[INPUT_DROPOUT] = situation->numbers + situation->categories > 40 ? 0.1 : 0;

    if (embeds_numbers) {
        add_plain(&list);
        add(&list, "periodic")[SPREAD] = 0.3;
    }
    return list.count;
}
