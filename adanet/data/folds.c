#include "adanet/data/folds.h"

#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/data/copies/independence.h"
#include "adanet/data/series/history.h"

enum { NEVER_HELD = UINT8_MAX, REGRESSION_STRATA = 10 };

/* A row or a group, to be sorted. */
struct unit {
    double key;
    uint64_t chance; /* breaks ties */
    uint32_t index;
    int target; /* whose value the key is, if any */
};

struct split {
    const struct dataset *dataset;
    size_t rows;
    int count;      /* of folds that hold rows out */
    double holdout; /* used where count is 1 */
    uint64_t seed;
    struct arena scratch;
    uint8_t *holder;  /* per row, the fold that holds it out */
    uint8_t *learner; /* with times: per row, the first fold that may train on it */
};

static int by_key(const void *a, const void *b)
{
    const struct unit *left = a;
    const struct unit *right = b;
    if (left->target != right->target)
        return left->target - right->target;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return (left->chance > right->chance) - (left->chance < right->chance);
}

static struct unit *new_units(struct split *split, size_t count)
{
    struct unit *units = ARENA_NEW(&split->scratch, struct unit, count);
    for (size_t i = 0; units && i < count; i++)
        units[i] = (struct unit){.chance = random_bits(split->seed, i), .index = (uint32_t)i};
    return units;
}

/* Each row goes by the first of its targets that is not blank. */
static struct unit *sort_by_target(struct split *split)
{
    const struct rows *rows = &split->dataset->rows;
    struct unit *units = new_units(split, split->rows);
    if (!units)
        return NULL;
    for (size_t row = 0; row < split->rows; row++) {
        const float *targets = rows->targets + row * (size_t)rows->target_count;
        int t = 0;
        while (t < rows->target_count - 1 && isnan(targets[t]))
            t++;
        units[row].target = t;
        units[row].key = isnan(targets[t]) ? INFINITY : targets[t];
        /* In their own order, the copies of each stated row are dealt evenly. */
        if (split->dataset->is_frequency_table)
            units[row].chance = row;
    }
    qsort(units, split->rows, sizeof *units, by_key);
    return units;
}

static size_t holdout_size(const struct split *split, size_t count)
{
    return (size_t)fmin(fmax(round(split->holdout * (double)count), 1), (double)count - 1);
}

static bool starts_class(const struct unit *units, size_t i)
{
    return i == 0 || units[i - 1].target != units[i].target || units[i - 1].key != units[i].key;
}

/* Deals the rows out in the order of their targets. */
static void split_rows(struct split *split)
{
    const struct unit *units = sort_by_target(split);
    size_t count = (size_t)split->count;
    size_t held = holdout_size(split, split->rows);
    const struct target *targets = split->dataset->encoder->targets;
    uint32_t round[MAX_FOLDS];
    for (uint32_t i = 0; i < MAX_FOLDS; i++)
        round[i] = i;
    for (size_t i = 0; units && i < split->rows; i++) {
        uint8_t *holder = &split->holder[units[i].index];
        if (count > 1) {
            /* Values that all differ would otherwise give the same folds for every seed. */
            if (!target_has_labels(&targets[units[i].target]) && i % count == 0)
                random_shuffle(random_bits(~split->seed, i), round, count);
            *holder = (uint8_t)round[i % count];
        } else if ((i + 1) * held / split->rows > i * held / split->rows) {
            /* One row of each run, but never the first of its class, which must be trained on. */
            size_t rank = i * held / split->rows;
            size_t first = (rank * split->rows + held - 1) / held;
            size_t pick = first + random_below(~split->seed, i, (uint32_t)(i + 1 - first));
            if (pick < i && target_has_labels(&targets[units[pick].target]) &&
                starts_class(units, pick))
                pick++;
            split->holder[units[pick].index] = 0;
        }
    }
}

/* Each group's rows lie together in `strata`, as their classes or ranges of the target. */
struct groups {
    size_t count, stratum_count;
    uint32_t *starts; /* count + 1 */
    uint32_t *strata;
};

static size_t count_groups(const struct dataset *dataset)
{
    size_t count = 0;
    for (size_t row = 0; row < dataset->training_count; row++)
        count = MAX(count, dataset->groups[row] + 1);
    return count;
}

/* Adds the strata of one target, given the sorted rows that go by it. */
static void add_strata(const struct dataset *dataset, const struct unit *units, size_t count,
                       struct groups *groups)
{
    int labels = dataset->encoder->targets[units->target].label_count;
    for (size_t i = 0; i < count; i++) {
        size_t stratum =
            labels ? (size_t)fmin(units[i].key, labels - 1) : i * REGRESSION_STRATA / count;
        groups->strata[--groups->starts[dataset->groups[units[i].index]]] =
            (uint32_t)(groups->stratum_count + stratum);
    }
    groups->stratum_count += labels ? (size_t)labels : REGRESSION_STRATA;
}

static bool gather_groups(struct split *split, struct groups *groups)
{
    const uint32_t *of_row = split->dataset->groups;
    const struct unit *units = sort_by_target(split);
    groups->count = count_groups(split->dataset);
    groups->stratum_count = 0;
    groups->starts = ARENA_NEW(&split->scratch, uint32_t, groups->count + 1);
    groups->strata = ARENA_NEW(&split->scratch, uint32_t, split->rows);
    if (split->scratch.failed)
        return false;
    for (size_t row = 0; row < split->rows; row++)
        groups->starts[of_row[row]]++;
    for (size_t g = 0; g < groups->count; g++)
        groups->starts[g + 1] += groups->starts[g];
    for (size_t first = 0, end = 0; first < split->rows; first = end) {
        while (end < split->rows && units[end].target == units[first].target)
            end++;
        add_strata(split->dataset, units + first, end - first, groups);
    }
    return true;
}

/* The parts that groups are dealt to: the folds, or else the held-out rows and the others. */
struct parts {
    int count;
    double shares[MAX_FOLDS];
    size_t sizes[MAX_FOLDS];
    uint32_t *filled; /* count x strata */
};

/* The part that has the least of its share of what the group holds. An empty one goes first. */
static int neediest_part(const struct parts *parts, const struct groups *groups, uint32_t group)
{
    int best = 0;
    double least = INFINITY;
    for (int p = 0; p < parts->count; p++) {
        const uint32_t *filled = parts->filled + (size_t)p * groups->stratum_count;
        double size = groups->starts[group + 1] - groups->starts[group];
        double load = size * (double)parts->sizes[p] / (double)groups->stratum_count;
        for (size_t i = groups->starts[group]; i < groups->starts[group + 1]; i++)
            load += filled[groups->strata[i]];
        if (load / parts->shares[p] < least) {
            least = load / parts->shares[p];
            best = p;
        }
    }
    return best;
}

static void split_groups(struct split *split)
{
    struct groups groups;
    if (!gather_groups(split, &groups))
        return;
    struct parts parts = {.count = MAX(split->count, 2)};
    parts.filled = ARENA_NEW(&split->scratch, uint32_t, (size_t)parts.count * groups.stratum_count);
    struct unit *units = new_units(split, groups.count);
    uint8_t *part_of = ARENA_NEW(&split->scratch, uint8_t, groups.count);
    if (split->scratch.failed)
        return;
    for (int p = 0; p < parts.count; p++)
        parts.shares[p] = split->count > 1 ? 1 : fabs(1 - p - split->holdout);
    /* The largest first, by powers of two, so that the seed still has a say. */
    for (size_t g = 0; g < groups.count; g++)
        units[g].key = -ilogb(groups.starts[g + 1] - groups.starts[g] + 1.0);
    qsort(units, groups.count, sizeof *units, by_key);
    for (size_t u = 0; u < groups.count; u++) {
        uint32_t group = units[u].index;
        int p = neediest_part(&parts, &groups, group);
        part_of[group] = (uint8_t)(split->count > 1 ? p : p ? 0 : NEVER_HELD);
        parts.sizes[p] += groups.starts[group + 1] - groups.starts[group];
        for (size_t i = groups.starts[group]; i < groups.starts[group + 1]; i++)
            parts.filled[(size_t)p * groups.stratum_count + groups.strata[i]]++;
    }
    for (size_t row = 0; row < split->rows; row++)
        split->holder[row] = part_of[split->dataset->groups[row]];
}

/* Cuts the rows into periods, never within one time. Period 0 is only trained on, and fold k holds
 * out period k + 1. Gives the number of cuts. */
static int cut_periods(struct split *split)
{
    struct unit *units = new_units(split, split->rows);
    if (!units)
        return 0;
    for (size_t row = 0; row < split->rows; row++)
        units[row].key = split->dataset->times[row];
    qsort(units, split->rows, sizeof *units, by_key);
    size_t last_change = split->rows - 1;
    while (last_change > 0 && units[last_change - 1].key == units[last_change].key)
        last_change--;
    /* The folds share the later half, so that even the first has much to learn from. The last
     * period alone gives the score, so it is a fifth of the rows. */
    size_t held = split->count > 1 ? split->rows / 2 : holdout_size(split, split->rows);
    size_t before_last = held - split->rows / 5, earlier_periods = (size_t)MAX(split->count - 1, 1);
    int period = 0;
    for (size_t i = 0; i < split->rows; i++) {
        size_t due = split->rows - held + before_last * (size_t)period / earlier_periods;
        if (period < split->count && i > 0 && units[i - 1].key != units[i].key &&
            (i >= due || (period == 0 && i == last_change)))
            period++;
        split->learner[units[i].index] = (uint8_t)period;
        split->holder[units[i].index] = (uint8_t)(period > 0 ? period - 1 : NEVER_HELD);
    }
    return period;
}

/* A group is held out only in the period where it first appears, so never after being trained on.
 */
static void hold_out_new_groups(struct split *split)
{
    const uint32_t *groups = split->dataset->groups;
    size_t count = count_groups(split->dataset);
    uint8_t *first = ARENA_NEW(&split->scratch, uint8_t, count);
    if (!first)
        return;
    for (size_t g = 0; g < count; g++)
        first[g] = NEVER_HELD;
    for (size_t row = 0; row < split->rows; row++)
        first[groups[row]] = MIN(first[groups[row]], split->learner[row]);
    for (size_t row = 0; row < split->rows; row++)
        if (split->learner[row] > first[groups[row]])
            split->holder[row] = NEVER_HELD;
}

static bool trains_on(const struct split *split, int fold, size_t row)
{
    return split->learner ? split->count == 0 || split->learner[row] <= fold
                          : split->holder[row] != fold;
}

/* Adds the fold, unless it should hold rows out and has none. */
static void add_fold(const struct split *split, int index, bool holds_out, struct folds *folds)
{
    size_t training = 0;
    size_t held_out = 0;
    for (size_t row = 0; row < split->rows; row++) {
        training += trains_on(split, index, row);
        held_out += split->holder[row] == index;
    }
    if (holds_out && held_out == 0)
        return;
    struct fold *fold = &folds->items[folds->count++];
    fold->training.items = ARENA_NEW(&folds->arena, uint32_t, training);
    fold->held_out.items = ARENA_NEW(&folds->arena, uint32_t, held_out);
    for (size_t row = 0; row < split->rows && !folds->arena.failed; row++) {
        if (trains_on(split, index, row))
            fold->training.items[fold->training.count++] = (uint32_t)row;
        if (split->holder[row] == index)
            fold->held_out.items[fold->held_out.count++] = (uint32_t)row;
    }
}

static void assign_rows(struct split *split)
{
    const struct dataset *dataset = split->dataset;
    size_t units = dataset->groups && !dataset->times ? count_groups(dataset) : split->rows;
    split->count = units < 2 ? 0 : (int)MIN((size_t)split->count, units);
    if (split->count == 0)
        return;
    if (dataset->history) {
        const struct backtest *backtest = &dataset->history->backtest;
        split->count = backtest->periods;
        split->learner = backtest->learner;
        split->holder = backtest->holder;
    } else if (dataset->times) {
        split->count = cut_periods(split);
        if (dataset->groups)
            hold_out_new_groups(split);
    } else if (dataset->groups) {
        split_groups(split);
    } else {
        split_rows(split);
    }
}

static adanet_status refuse_split(const struct dataset *dataset, adanet_error *err)
{
    if (dataset->history || (!dataset->groups && !dataset->times))
        return fail(err, ADANET_ERR_DATA, "no rows can be held out: there are too few rows");
    int group_column = encoder_find_role(dataset->encoder, ROLE_GROUP);
    if (dataset->groups && group_column < 0)
        return fail(err, ADANET_ERR_DATA,
                    "no rows can be held out: every row that could be is a copy of another");
    if (dataset->groups && dataset->times)
        return fail(err, ADANET_ERR_DATA,
                    "no rows can be held out: no group starts later than the others; leave out "
                    "`data.group` or `data.time`");
    int column = dataset->groups ? group_column : dataset->time_column;
    const char *role = dataset->groups ? "group" : "time";
    return fail(
        err, ADANET_ERR_DATA,
        "no rows can be held out: column '%s' gives every row the same %s; give `data.%s` a "
        "column that varies, or leave it out",
        dataset->encoder->columns[column].name, role, role);
}

static adanet_status make(struct split *split, const adanet_observer *observer, struct folds *folds,
                          adanet_error *err)
{
    const struct dataset *dataset = split->dataset;
    int wanted = split->count;
    split->holder = ARENA_NEW(&split->scratch, uint8_t, split->rows);
    split->learner = dataset->times ? ARENA_NEW(&split->scratch, uint8_t, split->rows) : NULL;
    folds->items = ARENA_NEW(&folds->arena, struct fold, MAX_FOLDS);
    if (split->scratch.failed || folds->arena.failed)
        return fail_memory(err);
    for (size_t row = 0; row < split->rows; row++)
        split->holder[row] = NEVER_HELD;
    assign_rows(split);
    if (split->scratch.failed)
        return fail_memory(err);

    for (int fold = 0; fold < split->count; fold++)
        add_fold(split, fold, true, folds);
    const char *lack = dataset->groups ? "groups" : "rows";
    if (dataset->times)
        lack = dataset->groups && !dataset->history ? "groups that start later than the others"
                                                    : "different times";
    if (wanted > 0 && folds->count == 0)
        return refuse_split(dataset, err);
    if (folds->count < wanted)
        observer_tell(observer, ADANET_NOTE, "there are too few %s for %d folds, so %d %s used",
                      lack, wanted, folds->count, folds->count == 1 ? "is" : "are");
    if (wanted == 0 || dataset->times)
        add_fold(split, split->count, false, folds);
    return folds->arena.failed ? fail_memory(err) : ADANET_OK;
}

adanet_status folds_make(const struct dataset *dataset, int count, double holdout, uint64_t seed,
                         const adanet_observer *observer, struct folds *out, adanet_error *err)
{
    int most = MAX_FOLDS - (dataset->times != NULL);
    *out = (struct folds){0};
    if (count < 1 || count > most || holdout < 0 || holdout >= 1)
        return fail(err, ADANET_ERR_USAGE, "folds must be 1 to %d, and holdout below 1", most);
    struct split split = {.dataset = dataset,
                          .rows = dataset->training_count,
                          .count = count == 1 && holdout == 0 ? 0 : count,
                          .holdout = holdout,
                          .seed = random_key(seed, "folds")};
    adanet_status status = make(&split, observer, out, err);
    arena_free(&split.scratch);
    if (status == ADANET_OK)
        status = count_independent_rows(dataset, &out->independent_rows, err);
    if (status != ADANET_OK)
        folds_free(out);
    return status;
}

void folds_free(struct folds *folds)
{
    arena_free(&folds->arena);
    *folds = (struct folds){0};
}
