#include "subnetworks/generators/auto/portfolio.h"

#include <math.h>

/* With more numbers than this, an embedding or a gain for each costs more than it tends to gain. */
enum { MANY_NUMBERS = 100 };

/* For the same work, a narrow network trained long under weight decay beats a wide one that dropout
 * holds back, on most tables. */
struct design portfolio_base(const struct situation *situation)
{
    double rows = situation->rows;
    double batch = rows < 200 ? 32 : rows < 2000 ? 128 : rows < 2e5 ? 256 : 512;
    double per_epoch = fmax(1, floor(rows / batch));
    /* A unit moves by the rate times its inputs, so many inputs need a lower rate. */
    double calm = fmin(1, pow(80.0 / (situation->numbers + situation->categories + 1), 0.7));
    return (struct design){{
        [WIDTH] = 32,
        [DEPTH] = 2,
        [NUMBER_UNITS] = situation->numbers > MANY_NUMBERS ? 1
                         : situation->numbers > 24         ? 2
                                                           : 4,
        [MAX_INDICATED] = situation->categories > 24 ? 6 : 16,
        [EMBEDDING_UNITS] = situation->categories > 24 ? 4 : 8,
        [DECAY] = (rows < 1e4 ? 0.3 : 0.1) / sqrt(calm),
        [SPARSITY] = situation->numbers > MANY_NUMBERS ? 0 : 0.4 / rows,
        [RATE] = 0.02 * calm,
        [BIN_RATE] = 0.8,
        [EMBEDDING_RATE] = 2,
        [AVERAGING] = 0.08,
        [BATCH] = batch,
        [STEPS] = fmax(fmin(12 * sqrt(rows) + 1000, 300 * per_epoch), 4 * per_epoch),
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
    gene[DROPOUT] = 0.08;
    gene[DECAY] /= 2;
    gene[RATE] *= 0.75;
    gene[STEPS] *= 0.4;
}

static void add_codes(struct list *list)
{
    double *gene = add(list, "codes");
    gene[CODES] = 1;
    gene[WIDTH] = 64;
    gene[EMBEDDING_UNITS] *= 1.5;
    gene[INPUT_DROPOUT] = 0.3;
    gene[DROPOUT] = 0.15;
    gene[EMBEDDING_RATE] = 4;
    gene[RATE] *= 0.5;
    gene[STEPS] *= 0.2;
}

static void add_additive(struct list *list, const struct situation *situation)
{
    double *gene = add(list, "additive");
    gene[DEPTH] = 0;
    gene[BINS] = situation->numbers > 0 ? 48 : 0;
    gene[NUMBER_UNITS] = situation->is_regression ? 1 : 2;
    gene[BIN_RATE] = 0.4;
    gene[DECAY] /= 2;
    gene[STEPS] *= 0.4;
    gene[LOG_TARGET] = situation->is_skewed;
}

/* Few inputs, each with a few sharp thresholds: what a tree would find. */
static void add_sparse(struct list *list, const struct situation *situation, bool embeds_numbers)
{
    double *gene = add(list, "sparse");
    bool is_wide = situation->numbers + situation->categories > 40;
    gene[BINS] = embeds_numbers ? 256 : 0;
    gene[BIN_RATE] = 2;
    gene[FLATNESS] = 0.4 / situation->rows;
    gene[SPARSITY] = 2 / situation->rows;
    gene[DEPTH] += is_wide;
    gene[INPUT_DROPOUT] = is_wide ? 0.1 : 0;
    gene[DROPOUT] = 0.08;
    gene[DECAY] *= 0.7;
    gene[STEPS] *= 0.7;
}

/* For many columns that each say much the same. */
static void add_noisy(struct list *list, bool embeds_numbers)
{
    double *gene = add(list, "noisy");
    gene[SPREAD] = embeds_numbers ? 0.3 : 0;
    gene[WIDTH] = 64;
    gene[INPUT_DROPOUT] = 0.1;
    gene[DROPOUT] = 0.15;
    gene[DECAY] /= 2;
    gene[STEPS] *= 0.6;
}

/* What a strong trend leaves to the layers is small, so they are held back less. */
static double *add_trending(struct list *list, const char *name)
{
    double *gene = add(list, name);
    gene[SPARSITY] /= 7;
    gene[DECAY] /= 3;
    return gene;
}

/* The first cannot see the numbers that trend, so it learns a season from the calendar, which comes
 * round again. The second lets other columns set the slope. */
static void add_trends(struct list *list, const struct situation *situation)
{
    double *gene = add_trending(list, "straight");
    gene[STRAIGHT] = 1;
    gene[SPREAD] = 0.3;
    if (!situation->has_only_trends)
        add_trending(list, "sloped");
}

/* Stated rates have no noise to guard against. */
static void add_exact(struct list *list, const struct situation *situation, bool embeds_numbers)
{
    double *gene = add(list, "exact");
    gene[WIDTH] = 64;
    gene[BINS] = embeds_numbers ? 256 : 0;
    gene[CODES] = situation->codes > 0;
    gene[MAX_INDICATED] = 64;
    gene[DECAY] = gene[SPARSITY] = 0;
    gene[BATCH] = 1024; /* the only noise left is that of batches */
    gene[AVERAGING] = 0.2;
}

/* Set as for a table of the few columns that it tends to keep. */
static void add_screened(struct list *list, const struct situation *situation)
{
    struct situation narrow = *situation;
    narrow.numbers = narrow.categories = 8;
    double *gene = add(list, "screened");
    list->ideas[list->count - 1].design = portfolio_base(&narrow);
    gene[SCREENED] = SCREENED_COLUMNS;
    gene[DERIVED] = DERIVED_COLUMNS / 2;
    gene[STEPS] *= 0.6;
}

int portfolio_list(const struct situation *situation, struct idea ideas[MAX_IDEAS])
{
    struct list list = {portfolio_base(situation), ideas, 0};
    bool embeds_numbers = situation->numbers > 0 && situation->numbers <= MANY_NUMBERS;

    if (situation->is_frequency_table) {
        add_exact(&list, situation, embeds_numbers);
        return list.count;
    }
    if (situation->is_wide)
        add_screened(&list, situation);
    if (embeds_numbers)
        add(&list, "bins")[BINS] = 256;
    else
        add_plain(&list);
    if (situation->trend_count > 0 && embeds_numbers)
        add_trends(&list, situation);
    if (situation->codes > 0 && situation->codes <= MANY_NUMBERS)
        add_codes(&list);
    if (situation->numbers <= MANY_NUMBERS)
        add_additive(&list, situation);
    if (situation->is_skewed) {
        double *gene = add(&list, "log");
        gene[LOG_TARGET] = 1;
        gene[BINS] = embeds_numbers ? 64 : 0;
        gene[BIN_RATE] = 0.2;
    }
    add_sparse(&list, situation, embeds_numbers);
    if (situation->numbers + situation->categories > 24)
        add_noisy(&list, embeds_numbers);
    if (embeds_numbers) {
        add_plain(&list);
        add(&list, "periodic")[SPREAD] = 1;
    }
    return list.count;
}
