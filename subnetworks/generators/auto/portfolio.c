#include "subnetworks/generators/auto/portfolio.h"

#include <math.h>

/* With more numbers than this, an embedding or a gain for each costs more than it tends to gain. */
enum { MANY_NUMBERS = 100 };

/* With fewer, too few rows are held out to tell where to stop. */
enum { FEWEST_ROWS_TO_STOP_EARLY = 300 };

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
        [STOPS] = situation->independent_rows >= FEWEST_ROWS_TO_STOP_EARLY &&
                  !situation->is_frequency_table,
        [STEPS] = fmax(fmin(12 * sqrt(rows) + 1000, 300 * per_epoch), 4 * per_epoch),
    }};
}

static struct design base_forest(const struct situation *situation)
{
    double columns = situation->numbers + situation->categories;
    return (struct design){{
        [STEPS] = fmin(4 * situation->rows, 1500),
        [TREE_DEPTH] = situation->rows < 300 ? 4 : 6,
        [MIN_ROWS] = 5,
        [TREE_BINS] = 128,
        [TREE_RATE] = 0.045,
        [L2] = situation->is_regression ? 6 : 1,
        [COLUMN_SHARE] = fmin(sqrt(MANY_NUMBERS / fmax(columns, 1)), 1),
    }};
}

struct design portfolio_complete(const struct situation *situation, const adanet_json *hparams)
{
    const adanet_host *host = situation->host;
    bool is_forest = host->number(hparams, "tree_depth", 0) > 0;
    return design_read(host, hparams, (is_forest ? base_forest : portfolio_base)(situation));
}

struct list {
    const struct situation *situation;
    bool embeds_numbers;
    struct portfolio portfolio;
};

static double *add_design(struct list *list, const char *name, struct design design)
{
    struct idea *idea = &list->portfolio.ideas[list->portfolio.count++];
    *idea = (struct idea){name, design};
    return idea->design.genes;
}

/* ---- Networks ---- */

static double *add(struct list *list, const char *name)
{
    return add_design(list, name, portfolio_base(list->situation));
}

/* A high rate and much dropout keep the weights moving about, and their average is smooth. */
static double *add_with_dropout(struct list *list, const char *name)
{
    double *gene = add(list, name);
    gene[WIDTH] = 64;
    gene[DROPOUT] = 0.35;
    gene[INPUT_DROPOUT] = 0.1;
    gene[RATE] *= 2;
    gene[DECAY] /= 4;
    gene[AVERAGING] = 0.15;
    gene[STEPS] *= 0.7;
    return gene;
}

static void add_smooth(struct list *list)
{
    double *gene = add_with_dropout(list, "smooth");
    gene[BINS] = list->embeds_numbers ? 48 : 0;
    gene[BIN_RATE] = 0.1;
    gene[FLATNESS] = 0.1 / list->situation->rows;
    gene[SPARSITY] *= 3;
}

static void add_selu(struct list *list)
{
    double *gene = add_with_dropout(list, "selu");
    gene[SELU] = 1;
    gene[SPREAD] = list->embeds_numbers ? 0.5 : 0;
    gene[DROPOUT] = 0.25;
    gene[RATE] *= 0.65;
    gene[DECAY] *= 1.6;
}

/* For many columns that each say much the same. */
static double *add_noisy(struct list *list, const char *name)
{
    double *gene = add_with_dropout(list, name);
    gene[SPREAD] = list->embeds_numbers ? 0.2 : 0;
    gene[INPUT_DROPOUT] = 0.15;
    return gene;
}

static void add_annealed(struct list *list)
{
    double *gene = add_noisy(list, "annealed");
    gene[STOPS] = 0;
    gene[STEPS] *= 0.6;
}

static void add_wide(struct list *list)
{
    double *gene = add_noisy(list, "wide");
    gene[WIDTH] = 128;
    gene[DROPOUT] = 0.5;
    gene[RATE] *= 0.75;
}

static void add_log(struct list *list)
{
    double *gene = add(list, "log");
    gene[LOG_TARGET] = 1;
    gene[BINS] = list->embeds_numbers ? 64 : 0;
    gene[BIN_RATE] = 0.2;
}

static void add_derived(struct list *list)
{
    double *gene = add_with_dropout(list, "formulas");
    gene[DERIVED] = DERIVED_COLUMNS;
    gene[DROPOUT] = 0.2;
    gene[INPUT_DROPOUT] = 0.05;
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

static void add_additive(struct list *list)
{
    const struct situation *situation = list->situation;
    double *gene = add(list, "additive");
    gene[DEPTH] = gene[STOPS] = 0;
    gene[BINS] = situation->numbers > 0 ? 48 : 0;
    gene[NUMBER_UNITS] = situation->is_regression ? 1 : 2;
    gene[BIN_RATE] = 0.4;
    gene[DECAY] /= 2;
    gene[STEPS] *= 0.4;
    gene[LOG_TARGET] = situation->is_skewed;
}

/* Few inputs, each with a few sharp thresholds: what a tree would find. */
static void add_sparse(struct list *list)
{
    const struct situation *situation = list->situation;
    double *gene = add(list, "sparse");
    bool is_wide = situation->numbers + situation->categories > 40;
    gene[BINS] = list->embeds_numbers ? 256 : 0;
    gene[BIN_RATE] = 2;
    gene[FLATNESS] = 0.4 / situation->rows;
    gene[SPARSITY] = 2 / situation->rows;
    gene[DEPTH] += is_wide;
    gene[INPUT_DROPOUT] = is_wide ? 0.1 : 0;
    gene[DROPOUT] = 0.08;
    gene[DECAY] *= 0.7;
    gene[STEPS] *= 0.7;
}

/* What a strong trend leaves to the layers is small, so they are held back less. */
static double *add_trending(struct list *list, const char *name)
{
    double *gene = add(list, name);
    gene[STOPS] = 0;
    gene[SPARSITY] /= 7;
    gene[DECAY] /= 3;
    return gene;
}

/* The first cannot see the numbers that trend, so it learns a season from the calendar, which comes
 * round again. The second lets other columns set the slope. */
static void add_trends(struct list *list)
{
    const struct situation *situation = list->situation;
    double *gene = add_trending(list, "straight");
    gene[STRAIGHT] = 1;
    gene[SPREAD] = 0.3;
    if (!situation->has_only_trends)
        add_trending(list, "sloped");
}

/* Stated rates have no noise to guard against. */
static void add_exact(struct list *list)
{
    const struct situation *situation = list->situation;
    double *gene = add(list, "exact");
    gene[WIDTH] = 64;
    gene[BINS] = list->embeds_numbers ? 256 : 0;
    gene[CODES] = situation->codes > 0;
    gene[MAX_INDICATED] = 64;
    gene[DECAY] = gene[SPARSITY] = 0;
    gene[BATCH] = 1024; /* the only noise left is that of batches */
    gene[AVERAGING] = 0.2;
}

/* Set as for a table of the few columns that it tends to keep. */
static void add_screened(struct list *list)
{
    struct situation narrow = *list->situation;
    narrow.numbers = narrow.categories = 8;
    double *gene = add_design(list, "screened", portfolio_base(&narrow));
    gene[SCREENED] = SCREENED_COLUMNS;
    gene[DERIVED] = DERIVED_COLUMNS / 2.0;
    gene[STEPS] *= 0.6;
}

/* ---- Forests ---- */

static double *add_forest(struct list *list, const char *name)
{
    return add_design(list, name, base_forest(list->situation));
}

static double *add_derived_trees(struct list *list, const char *name)
{
    double *gene = add_forest(list, name);
    gene[TREE_DEPTH]--;
    gene[TREE_BINS] = 64;
    gene[DERIVED] = DERIVED_COLUMNS;
    return gene;
}

static void add_screened_trees(struct list *list)
{
    double *gene = add_derived_trees(list, "boosted_screened");
    gene[SCREENED] = SCREENED_COLUMNS;
    gene[COLUMN_SHARE] = 1;
}

static double *add_leafwise(struct list *list, const char *name, double depth)
{
    double *gene = add_forest(list, name);
    gene[LEAFWISE] = 1;
    gene[TREE_DEPTH] = fmin(depth, log2(list->situation->rows / 4));
    gene[TREE_DEPTH] = fmax(gene[TREE_DEPTH], 1);
    gene[COLUMN_SHARE] *= 0.4;
    return gene;
}

static void add_small_trees(struct list *list)
{
    double *gene = add_leafwise(list, "boosted_small", 3);
    gene[MIN_ROWS] = 20;
    gene[TREE_BINS] = 256;
}

static void add_deep_trees(struct list *list)
{
    double *gene = add_leafwise(list, "boosted_deep", 7);
    gene[RANDOM_CUTS] = 1;
    gene[MIN_ROWS] = 2;
    gene[STEPS] *= 0.5;
    gene[LOG_TARGET] = list->situation->is_skewed;
}

static void add_bagged(struct list *list)
{
    double *gene = add_leafwise(list, "bagged", 10);
    gene[BAGGED] = gene[RANDOM_CUTS] = gene[L2] = 1;
    gene[MIN_ROWS] = 2;
    gene[STEPS] = 60;
}

/* ---- The order ---- */

static void add_first_forests(struct list *list)
{
    add_bagged(list);
    add_forest(list, "boosted");
    add_leafwise(list, "boosted_random", 5)[RANDOM_CUTS] = 1;
    if (list->situation->is_wide)
        add_screened_trees(list);
    else if (list->situation->has_pairs)
        add_derived_trees(list, "boosted_derived");
}

static void add_first_networks(struct list *list)
{
    const struct situation *situation = list->situation;
    if (situation->is_wide)
        add_screened(list);
    if (list->embeds_numbers)
        add(list, "bins")[BINS] = 256;
    if (situation->trend_count > 0 && list->embeds_numbers)
        add_trends(list);
    if (situation->codes > 0 && situation->codes <= MANY_NUMBERS)
        add_codes(list);
    if (situation->numbers <= MANY_NUMBERS)
        add_additive(list);
    if (situation->is_skewed)
        add_log(list);
    add_smooth(list);
    add_selu(list);
    add_plain(list);
}

static void add_later_designs(struct list *list, bool with_trees)
{
    const struct situation *situation = list->situation;
    add_sparse(list);
    if (with_trees && situation->codes > 0 && situation->codes <= MANY_NUMBERS)
        add_derived_trees(list, "boosted_codes")[CODES] = 1;
    if (with_trees)
        add_small_trees(list);
    add_annealed(list);
    if (with_trees)
        add_deep_trees(list);
    if (list->embeds_numbers)
        add(list, "periodic")[SPREAD] = 1;
    if (situation->has_pairs)
        add_derived(list);
    add_wide(list);
    if (with_trees)
        add_leafwise(list, "boosted_leafwise", 5)[MIN_ROWS] = 10;
}

struct portfolio portfolio_choose(const struct situation *situation, bool with_trees)
{
    struct list list = {
        .situation = situation,
        .embeds_numbers = situation->numbers > 0 && situation->numbers <= MANY_NUMBERS,
    };
    if (situation->is_frequency_table) {
        add_exact(&list);
        list.portfolio.first_count = 1;
        return list.portfolio;
    }
    if (with_trees)
        add_first_forests(&list);
    add_first_networks(&list);
    list.portfolio.first_count = list.portfolio.count;
    add_later_designs(&list, with_trees);
    return list.portfolio;
}
