#include "subnetworks/generators/auto/portfolio.h"

#include <math.h>

/* With more numbers than this, an embedding or a gain for each costs more than it tends to gain. */
enum { MANY_NUMBERS = 100 };

/* With fewer, too few rows are held out to tell where to stop. */
enum { FEWEST_ROWS_TO_STOP_EARLY = 300 };

enum { MANY_ROWS = 10000 };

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
        [DECAY] = (rows < MANY_ROWS ? 0.3 : 0.1) / sqrt(calm),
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
    double rows = situation->rows, columns = situation->numbers + situation->categories;
    return (struct design){{
        [STEPS] = fmin(4 * rows, situation->is_thorough ? 3000 : 1500),
        [TREE_DEPTH] = rows < 300 ? 4 : 6 + (rows >= MANY_ROWS),
        [MIN_ROWS] = 5,
        [TREE_BINS] = rows < MANY_ROWS ? 128 : 256,
        [TREE_RATE] = situation->is_thorough ? 0.03 : 0.045,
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

/* Each number comes in several forms, so dropping inputs holds it back but seldom hides one. */
static double *add_redundant(struct list *list, const char *name)
{
    double *gene = add(list, name);
    gene[WIDTH] = 64;
    gene[BINS] = list->embeds_numbers ? 32 : 0;
    gene[BIN_RATE] = 0.2;
    gene[INPUT_DROPOUT] = 0.2;
    gene[AVERAGING] = 0.25;
    gene[SPARSITY] *= 3;
    gene[DECAY] *= 0.6;
    gene[STEPS] *= 0.6;
    return gene;
}

static double *add_formulas(struct list *list, const char *name)
{
    double *gene = add_redundant(list, name);
    gene[DERIVED] = list->situation->has_pairs ? 0.75 * DERIVED_COLUMNS : 0;
    gene[SPREAD] = list->embeds_numbers ? 0.3 : 0;
    gene[DROPOUT] = 0.05;
    return gene;
}

static void add_sharp(struct list *list)
{
    double *gene = add_formulas(list, "sharp");
    gene[SELU] = 1;
    gene[BINS] *= 3;
    gene[SPREAD] *= 5;
    gene[SPARSITY] *= 2.7;
    gene[FLATNESS] = 0.2 / list->situation->rows;
    gene[INPUT_DROPOUT] = 0.1;
    gene[DROPOUT] = 0;
}

static void add_wide(struct list *list)
{
    double *gene = add_redundant(list, "wide");
    gene[WIDTH] *= 2;
    gene[NUMBER_UNITS] *= 2;
    gene[BINS] *= 2;
    gene[BIN_RATE] *= 2;
    gene[INPUT_DROPOUT] = 0.3;
    gene[RATE] /= 2;
    gene[DECAY] *= 2;
}

static void add_coarse(struct list *list)
{
    double *gene = add(list, "coarse");
    gene[WIDTH] = 128;
    gene[BINS] = list->embeds_numbers ? 12 : 0;
    gene[BIN_RATE] = 1;
    gene[DROPOUT] = 0.2;
    gene[AVERAGING] = 0.3;
    gene[SPARSITY] = 0;
    gene[RATE] *= 0.4;
    gene[STEPS] *= 0.4;
}

static void add_log(struct list *list)
{
    double *gene = add(list, "log");
    gene[LOG_TARGET] = 1;
    gene[BINS] = list->embeds_numbers ? 64 : 0;
    gene[BIN_RATE] = 0.2;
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
    gene[DEPTH] = 0;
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

static void add_random_trees(struct list *list)
{
    double *gene = add_leafwise(list, "boosted_random", 5);
    gene[RANDOM_CUTS] = 1;
    gene[DERIVED] =
        list->situation->has_pairs && !list->situation->is_wide ? 2 * DERIVED_COLUMNS : 0;
}

static void add_shallow_trees(struct list *list)
{
    double *gene = add_forest(list, "boosted_shallow");
    gene[TREE_DEPTH] = 3;
    gene[TREE_BINS] = 64;
    gene[L2] *= 3;
}

/* Each split has few columns to choose from, so the weak ones get their turn. */
static void add_choosy_trees(struct list *list)
{
    double *gene = add_leafwise(list, "boosted_leafwise", 6);
    gene[COLUMN_SHARE] /= 2;
    gene[TREE_BINS] = 64;
    gene[TREE_RATE] *= 0.7;
    gene[L2] *= 8;
    gene[STEPS] *= 0.6;
}

static void add_deep_trees(struct list *list)
{
    double *gene = add_leafwise(list, "boosted_deep", 7);
    gene[RANDOM_CUTS] = 1;
    gene[MIN_ROWS] = 2;
    gene[STEPS] *= 0.5;
    gene[LOG_TARGET] = list->situation->is_skewed;
}

static void add_extra_trees(struct list *list)
{
    double *gene = add_leafwise(list, "bagged", 10);
    gene[BAGGED] = gene[RANDOM_CUTS] = 1;
    gene[COLUMN_SHARE] *= 1.5;
    gene[L2] = 0.3;
    gene[MIN_ROWS] = 2;
    gene[STEPS] = 60;
}

static void add_random_forest(struct list *list)
{
    double *gene = add_leafwise(list, "bagged_best", 8);
    gene[BAGGED] = gene[L2] = 1;
    gene[COLUMN_SHARE] *= 0.6;
    gene[MIN_ROWS] = 8;
    gene[TREE_BINS] = 64;
    gene[STEPS] = 60;
}

/* ---- The order ---- */

static void add_first_designs(struct list *list)
{
    const struct situation *situation = list->situation;
    bool has_codes = situation->codes > 0 && situation->codes <= MANY_NUMBERS;
    bool has_many_classes = situation->logits > FEW_LOGITS;
    if (situation->is_wide) {
        add_screened_trees(list);
        add_screened(list);
    }
    if (has_many_classes)
        add_plain(list);
    /* Formulas need many rows to be found surely, and then make the best design to have alone. */
    bool derives = situation->has_pairs && !situation->is_wide;
    bool derives_first = derives && situation->rows >= MANY_ROWS;
    if (derives_first)
        add_derived_trees(list, "boosted_derived")[CODES] = has_codes;
    else
        add_forest(list, "boosted");
    if (situation->trend_count > 0 && list->embeds_numbers)
        add_trends(list);
    if (list->embeds_numbers)
        add(list, "bins")[BINS] = 256;
    if (derives_first)
        add_forest(list, "boosted");
    else if (derives)
        add_derived_trees(list, "boosted_derived")[CODES] = has_codes;
    if (has_codes)
        add_codes(list);
    add_formulas(list, "formulas");
    if (situation->is_skewed)
        add_log(list);
    add_random_trees(list);
    add_extra_trees(list);
    add_smooth(list);
    add_deep_trees(list);
    if (list->embeds_numbers)
        add(list, "periodic")[SPREAD] = 1;
    else if (!has_many_classes)
        add_plain(list);
    if (situation->numbers <= MANY_NUMBERS)
        add_additive(list);
    add_shallow_trees(list);
}

static void add_later_designs(struct list *list)
{
    if (!list->situation->is_wide)
        add_wide(list);
    add_choosy_trees(list);
    add_sparse(list);
    if (list->embeds_numbers && list->situation->logits <= FEW_LOGITS)
        add_plain(list);
    add_random_forest(list);
    add_selu(list);
    add_sharp(list);
    add_coarse(list);
}

static void drop_forests(struct portfolio *portfolio)
{
    struct portfolio all = *portfolio;
    portfolio->count = portfolio->first_count = 0;
    for (int i = 0; i < all.count; i++) {
        if (!design_is_forest(&all.ideas[i].design)) {
            portfolio->ideas[portfolio->count++] = all.ideas[i];
            portfolio->first_count += i < all.first_count;
        }
    }
}

/* A few designs that are well trained beat many stunted ones. Each should have about the work of a
 * booster of a few hundred trees. */
static double affordable_designs(const struct situation *situation)
{
    double columns = fmin(situation->numbers + situation->categories, MANY_NUMBERS);
    double each = 12000 * (20 + columns) * situation->rows * situation->folds;
    return fmax(floor(situation->flops / each), 1);
}

struct portfolio portfolio_choose(const struct situation *situation, bool with_trees)
{
    struct list list = {
        .situation = situation,
        .embeds_numbers = situation->numbers > 0 && situation->numbers <= MANY_NUMBERS,
    };
    struct portfolio *portfolio = &list.portfolio;
    if (situation->is_frequency_table) {
        add_exact(&list);
        portfolio->first_count = 1;
        return *portfolio;
    }
    add_first_designs(&list);
    portfolio->first_count = portfolio->count;
    add_later_designs(&list);
    if (!with_trees)
        drop_forests(portfolio);
    portfolio->first_count = (int)fmin(portfolio->first_count, affordable_designs(situation));
    return *portfolio;
}
