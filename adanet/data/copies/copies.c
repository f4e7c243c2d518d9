#include "adanet/data/copies/copies.h"

#include <math.h>
#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "adanet/data/copies/independence.h"
#include "adanet/data/copies/likeness.h"
#include "adanet/data/copies/owners.h"

enum {
    PROBES = 256,  /* per column */
    FEW_ROWS = 16, /* so few different ones are all that are possible */
    FEW_LEVELS = 16,
    PILOT_ROWS = 1 << 12,
    LARGE_SET = 16,    /* rows enough to show whether their targets vary */
    FEWEST_COPIES = 3, /* that can move a score */
    USUAL_VISITS = 6,  /* to an item of a catalogue; rows are seldom copied as often */
    MOST_STAMPS = 3,
    FEWEST_UNSTAMPED = 5, /* columns, which it takes to know a row without its stamp */
};

#define NO_ROW UINT32_MAX
#define LEAST_SHARE 0.02 /* of the rows, or of one class: fewer copies move no score */

/* The training rows, by a hash that is a sum over columns, so that one is easily exchanged. */
struct index {
    struct arena arena;
    struct compared table;
    const struct input_column *image; /* if there is one, it alone tells a row */
    size_t count;
    uint64_t *factors; /* per column */
    uint64_t *hashes;  /* per row */
    uint32_t *slots;   /* the first row with a hash, plus 1; or 0 */
    size_t slot_count;
    struct row_list distinct;
};

static inline uint64_t hash_cell(const struct index *index, const struct compared *table,
                                 size_t row, int column)
{
    uint64_t product = (compared_key(table, row, column) + UINT64_C(1)) * index->factors[column];
    return product ^ product >> 32;
}

static uint64_t hash_image(const struct input_column *image, const struct rows *rows, size_t row)
{
    struct rows own = rows_slice(rows, row, 1);
    return image->number_count > 0 ? hash_bytes(0, own.numbers + image->first_number,
                                                (size_t)image->number_count * sizeof(float))
                                   : hash_bytes(0, own.pixels, own.pixel_words * sizeof(float));
}

static uint64_t hash_row(const struct index *index, const struct compared *table, size_t row)
{
    uint64_t hash = index->image ? hash_image(index->image, table->rows, row) : 0;
    for (int c = 0; c < table->count; c++)
        hash += hash_cell(index, table, row, c);
    return hash;
}

static size_t home_of(const struct index *index, uint64_t hash)
{
    return random_below(hash, 0, (uint32_t)index->slot_count);
}

static uint32_t *slot_of(const struct index *index, uint64_t hash)
{
    size_t at = home_of(index, hash);
    while (index->slots[at] && index->hashes[index->slots[at] - 1] != hash)
        at = at + 1 < index->slot_count ? at + 1 : 0;
    return &index->slots[at];
}

static uint32_t first_with(const struct index *index, uint64_t hash)
{
    return *slot_of(index, hash) - 1;
}

/* Compares every input but the column `left_out`, and each only once. */
static bool index_make(const struct dataset *dataset, int left_out, struct index *index)
{
    const struct encoder *encoder = dataset->encoder;
    struct arena *arena = &index->arena;
    size_t count = dataset->training_count;
    *index = (struct index){.table.rows = &dataset->rows, .count = count, .slot_count = 2 * count};
    int *columns = ARENA_NEW(arena, int, (size_t)encoder->input_count);
    bool *has_codes = ARENA_NEW(arena, bool, (size_t)encoder->input_count);
    index->image = encoder_image_input(encoder);
    index->table.columns = columns;
    index->table.has_codes = has_codes;
    index->factors = ARENA_NEW(arena, uint64_t, (size_t)encoder->input_count);
    index->hashes = ARENA_NEW(arena, uint64_t, count);
    index->slots = ARENA_NEW(arena, uint32_t, index->slot_count);
    index->distinct.items = ARENA_NEW(arena, uint32_t, count);
    if (arena->failed)
        return false;
    for (int i = 0; i < encoder->input_count; i++) {
        const struct input_column *input = &encoder->inputs[i];
        if (input->column == left_out || index->image)
            continue;
        index->factors[index->table.count] = random_bits(0, (uint64_t)i) | 1;
        has_codes[index->table.count] =
            input->category >= 0 && encoder->categories[input->category].level_count > FEW_LEVELS;
        columns[index->table.count++] =
            input->number_count > 0 ? input->first_number
            : input->category >= 0  ? encoder->number_count + input->category
                                    : encoder->number_count + encoder->category_count + input->bag;
    }
    for (uint32_t row = 0; row < count; row++)
        index->hashes[row] = hash_row(index, &index->table, row);
    for (uint32_t row = 0; row < count; row++) {
        __builtin_prefetch(&index->slots[home_of(index, index->hashes[MIN(row + 16, count - 1)])]);
        uint32_t *slot = slot_of(index, index->hashes[row]);
        if (*slot == 0) {
            *slot = row + 1;
            index->distinct.items[index->distinct.count++] = row;
        }
    }
    return true;
}

/* How often a row that is no copy is in the table all the same. Such rows are made by giving one
 * another's value in a column: in the one that depends least on the rest, and so hits most. */
static double chance_of_repeat(const struct index *index)
{
    double chance = index->distinct.count <= FEW_ROWS && index->count >= 2 * index->distinct.count;
    for (int c = 0; c < index->table.count; c++) {
        int made = 0, found = 0;
        for (uint64_t i = 0; i < PROBES; i++) {
            uint32_t row = random_below(0, i, (uint32_t)index->count);
            uint32_t donor = random_below(1, i, (uint32_t)index->count);
            uint64_t change =
                hash_cell(index, &index->table, donor, c) - hash_cell(index, &index->table, row, c);
            made += change != 0;
            found += change != 0 && first_with(index, index->hashes[row] + change) != NO_ROW;
        }
        chance = MAX(chance, (double)found / MAX(made, PROBES / 8));
    }
    return chance;
}

/* Whether chance explains that this share of some rows is in the table. */
static bool is_natural(const struct index *index, double share)
{
    return share <= 2 * chance_of_repeat(index);
}

/* Disjoint sets of rows. The root of each is its first row. */
struct sets {
    const struct dataset *dataset;
    uint32_t *parents;
    size_t joins;
    double tolerance; /* targets that differ by more tell little of each other */
};

static uint32_t root_of(const struct sets *sets, uint32_t row)
{
    while (sets->parents[row] != row)
        row = sets->parents[row] = sets->parents[sets->parents[row]];
    return row;
}

static float first_target(const struct dataset *dataset, size_t row)
{
    return dataset->rows.targets[row * (size_t)dataset->rows.target_count];
}

/* Like rows with another outcome, and a reason for it, are what experiments and series consist of.
 */
static void join(void *context, uint32_t row, uint32_t other, enum difference difference)
{
    struct sets *sets = context;
    const struct dataset *dataset = sets->dataset;
    bool is_series = dataset->times && !target_has_labels(dataset->encoder->targets);
    bool has_reason = is_series || difference == DIFFERENT_IN_DETAIL;
    double apart = fabsf(first_target(dataset, row) - first_target(dataset, other));
    if (difference == DIFFERENT_IN_SUBJECT || (has_reason && apart > 0) ||
        (difference == DIFFERENT_IN_NOISE && apart > sets->tolerance))
        return;
    uint32_t a = root_of(sets, row), b = root_of(sets, other);
    sets->parents[MAX(a, b)] = MIN(a, b);
    sets->joins += a != b;
}

struct moments {
    double count, sum, squares;
};

static void moments_add(struct moments *moments, double value)
{
    if (!isnan(value))
        *moments = (struct moments){moments->count + 1, moments->sum + value,
                                    moments->squares + value * value};
}

static double variance_of(struct moments moments)
{
    double mean = moments.sum / MAX(moments.count, 1);
    return moments.squares / MAX(moments.count, 1) - mean * mean;
}

static double tolerance_of(const struct dataset *dataset)
{
    if (target_has_labels(dataset->encoder->targets))
        return INFINITY;
    struct moments targets = {0};
    for (size_t row = 0; row < dataset->training_count; row++)
        moments_add(&targets, first_target(dataset, row));
    return sqrt(fmax(variance_of(targets), 0)) / 3;
}

/* Starts the sets afresh, with equal rows in one. */
static void begin_with_equal_rows(struct sets *sets, const struct index *index)
{
    for (uint32_t row = 0; row < index->count; row++) {
        sets->parents[row] = row;
        if (index->distinct.count < index->count)
            join(sets, row, first_with(index, index->hashes[row]), DIFFERENT_IN_NOTHING);
    }
}

/* Whether some category has about a level for each of `count` things. */
static bool has_key(const struct encoder *encoder, double count)
{
    for (int i = 0; i < encoder->input_count; i++) {
        int category = encoder->inputs[i].category;
        if (category >= 0 && encoder->categories[category].level_count >= 0.75 * count)
            return true;
    }
    return false;
}

/* The first target's label plus 1, or 0 without one. */
static size_t class_of(const struct dataset *dataset, size_t row)
{
    float label = first_target(dataset, row);
    return dataset->encoder->targets->label_count > 0 && !isnan(label) ? (size_t)label + 1 : 0;
}

/* Whether some sets are far larger than others of their class. Resampling a table, or each class of
 * it, gives sizes whose variance is at most their mean. */
static bool have_favourites(const struct dataset *dataset, const uint32_t *sizes,
                            struct arena *arena)
{
    size_t classes = (size_t)dataset->encoder->targets->label_count + 1;
    struct moments *of_class = ARENA_NEW(arena, struct moments, classes);
    double scatter = 0;
    if (!of_class)
        return false;
    for (size_t row = 0; row < dataset->training_count; row++)
        moments_add(&of_class[class_of(dataset, row)], sizes[row] ? (double)sizes[row] : NAN);
    for (size_t k = 0; k < classes; k++)
        scatter += of_class[k].count * variance_of(of_class[k]);
    return scatter > 3 * (double)dataset->training_count;
}

/* Whether a third of the columns are equal, while some number differs by more than a jitter. */
static bool share_a_subject(const struct compared *table, size_t row, size_t other)
{
    size_t width = (size_t)table->rows->number_count;
    const float *numbers = table->rows->numbers;
    int equal = 0, wide = 0;
    for (int c = 0; c < table->count; c++)
        equal += compared_key(table, row, c) == compared_key(table, other, c);
    for (size_t n = 0; n < width; n++)
        wide += fabsf(numbers[row * width + n] - numbers[other * width + n]) > 0.5F;
    return wide > 0 && 3 * equal >= table->count;
}

/* Whether the sets are the items of a catalogue, such as products or stores, and their rows visits
 * to them. New rows are then visits too, unless most items were seen once (Good and Turing).
 * A copy brings its target along, while a visit has an outcome of its own; failing that, items that
 * have names and come often, some far more than others, are taken for visited. */
static bool are_visits(const struct sets *sets, struct index *index)
{
    const struct dataset *dataset = sets->dataset;
    uint32_t *sizes = sets->joins ? ARENA_NEW(&index->arena, uint32_t, index->count) : NULL;
    double jitter = isinf(sets->tolerance) ? 0 : sets->tolerance / 16;
    double singles = 0, repeated = 0, moved = 0; /* the last two with another outcome */
    struct moments items = {0};
    if (!sizes)
        return false;
    for (uint32_t row = 0; row < index->count; row++) {
        uint32_t first = root_of(sets, row);
        sizes[first]++;
        if (fabsf(first_target(dataset, row) - first_target(dataset, first)) > jitter) {
            repeated += index->hashes[row] == index->hashes[first];
            moved += share_a_subject(&index->table, row, first);
        }
    }
    for (size_t row = 0; row < index->count; row++) {
        singles += sizes[row] == 1;
        moments_add(&items, sizes[row] ? (double)sizes[row] : NAN);
    }
    double repeats = items.sum - items.count, visits = items.sum / items.count;
    if (repeated > repeats / 4 || moved > repeats / 20)
        return singles < 0.6 * items.sum;
    if (visits < USUAL_VISITS)
        return false;
    if (repeated > LEAST_SHARE * repeats)
        return variance_of(items) > visits / 3;
    return has_key(dataset->encoder, items.count) && have_favourites(dataset, sizes, &index->arena);
}

static double share_repeated(const struct index *index)
{
    return 1 - (double)index->distinct.count / (double)index->count;
}

/* Whether the columns' values make so few rows that these repeats are natural. */
static bool has_few_possible_rows(const struct index *index)
{
    double repeats = share_repeated(index);
    return repeats >= 0.1 && is_natural(index, MIN(2 * repeats, 1));
}

/* Whether two rows hardly ever have the same value, as with a time stamp or a serial number. */
static bool may_be_stamp(const struct index *index, int column)
{
    int ties = 0;
    for (uint64_t i = 0; i < PROBES; i++)
        ties += compared_key(&index->table, random_below(0, i, (uint32_t)index->count), column) ==
                compared_key(&index->table, random_below(1, i, (uint32_t)index->count), column);
    return ties <= PROBES / 64 && !index->table.has_codes[column];
}

/* Joins rows that are equal but for a stamp. Beside coarse columns, one stamp
 * holds enough bits to hide their likeness. False means no memory. */
static bool join_restamped_rows(struct sets *sets, const struct index *whole)
{
    const struct dataset *dataset = sets->dataset;
    int stamps[MOST_STAMPS + 1], count = 0;
    if (dataset->times || whole->table.count <= FEWEST_UNSTAMPED)
        return true;
    for (int c = 0; c < whole->table.count && count <= MOST_STAMPS; c++)
        if (may_be_stamp(whole, c))
            stamps[count++] = dataset->encoder->inputs[c].column;
    bool has_memory = true;
    for (int i = 0; i < count && count <= MOST_STAMPS && has_memory; i++) {
        struct index index;
        bool are_copies = index_make(dataset, stamps[i], &index) &&
                          !is_natural(&index, share_repeated(&index)) &&
                          !has_few_possible_rows(&index);
        for (uint32_t row = 0; are_copies && row < index.count; row++)
            join(sets, row, first_with(&index, index.hashes[row]), DIFFERENT_IN_NOISE);
        has_memory = !index.arena.failed;
        arena_free(&index.arena);
    }
    return has_memory;
}

/* The distinct rows of the classes that a pilot would hardly see. */
static struct row_list rows_of_rare_classes(const struct dataset *dataset, struct index *index)
{
    struct row_list all = index->distinct,
                    rare = {ARENA_NEW(&index->arena, uint32_t, all.count), 0};
    size_t *sizes =
        ARENA_NEW(&index->arena, size_t, (size_t)dataset->encoder->targets->label_count + 1);
    for (size_t i = 0; i < all.count && !index->arena.failed; i++)
        sizes[class_of(dataset, all.items[i])]++;
    for (size_t i = 0; i < all.count && !index->arena.failed; i++)
        if (sizes[class_of(dataset, all.items[i])] <= all.count / 10)
            rare.items[rare.count++] = all.items[i];
    return rare;
}

/* A large table is searched whole only if a pilot search finds copies in it. */
static adanet_status join_near_copies(struct sets *sets, struct index *index,
                                      const adanet_observer *observer, adanet_error *err)
{
    const struct compared *table = &index->table;
    if (index->distinct.count <= (size_t)2 * PILOT_ROWS)
        return likeness_find_pairs(table, index->distinct, false, join, sets, observer, err);
    const struct row_list parts[] = {rows_of_rare_classes(sets->dataset, index), index->distinct};
    for (size_t i = parts[0].count == parts[1].count; i < COUNT_OF(parts); i++) {
        struct row_list pilot = likeness_sample(table, parts[i], PILOT_ROWS, &index->arena);
        size_t before = sets->joins;
        bool is_pilot = pilot.count < parts[i].count;
        TRY(likeness_find_pairs(table, pilot, is_pilot, join, sets, observer, err));
        if (is_pilot && (double)(sets->joins - before) > LEAST_SHARE / 4 * (double)pilot.count)
            TRY(likeness_find_pairs(table, parts[i], false, join, sets, observer, err));
    }
    return ADANET_OK;
}

/* Parts the sets that are a common kind of row rather than one row copied: those with a tenth of
 * the table, and large ones whose targets vary. */
static void part_common_rows(const struct sets *sets, struct arena *arena)
{
    uint32_t count = (uint32_t)sets->dataset->training_count;
    struct moments all = {0};
    struct moments *of_set =
        sets->joins < LARGE_SET - 1 ? NULL : ARENA_NEW(arena, struct moments, count);
    for (uint32_t row = 0; row < count; row++)
        sets->parents[row] = root_of(sets, row);
    if (!of_set)
        return;
    for (uint32_t row = 0; row < count; row++) {
        double target = target_as_number(sets->dataset, row);
        moments_add(&of_set[sets->parents[row]], target);
        moments_add(&all, target);
    }
    for (uint32_t row = 0; row < count; row++) {
        struct moments set = of_set[sets->parents[row]];
        if (set.count >= LARGE_SET &&
            (set.count > all.count / 10 || variance_of(set) > variance_of(all) / 2))
            sets->parents[row] = row;
    }
}

/* Counts the rows that copy an earlier one, or gives 0 if they are few in every class. */
static size_t count_copies(const struct sets *sets, struct arena *arena)
{
    const struct dataset *dataset = sets->dataset;
    size_t classes = (size_t)dataset->encoder->targets->label_count + 1, total = 0;
    struct moments *of_class = ARENA_NEW(arena, struct moments, classes);
    bool matter = false;
    if (!of_class)
        return 0;
    for (size_t row = 0; row < dataset->training_count; row++) {
        moments_add(&of_class[class_of(dataset, row)], sets->parents[row] != row);
        total += sets->parents[row] != row;
    }
    for (size_t k = 0; k < classes; k++)
        matter |= of_class[k].sum >= MAX(LEAST_SHARE * of_class[k].count, FEWEST_COPIES);
    return matter ? total : 0;
}

/* Whether next to no row of the later times is new, as in a panel. Rows to come are then no newer.
 */
static bool rows_recur(const struct sets *sets, struct arena *arena)
{
    size_t count = sets->dataset->training_count, later = 0, fresh = 0;
    const double *times = sets->dataset->times;
    bool *is_old = ARENA_NEW(arena, bool, count);
    double middle = 0;
    if (!is_old)
        return false;
    for (size_t row = 0; row < count; row++)
        middle += times[row] / (double)count;
    for (size_t row = 0; row < count; row++)
        is_old[sets->parents[row]] |= times[row] <= middle;
    for (size_t row = 0; row < count; row++) {
        later += times[row] > middle;
        fresh += !is_old[sets->parents[row]];
    }
    return (double)fresh < LEAST_SHARE * (double)later;
}

/* A copy joins the group of its original. Groups are counted by first appearance. */
static bool regroup(const struct sets *sets, struct dataset *dataset, struct arena *arena)
{
    size_t count = dataset->training_count;
    uint32_t *numbers = ARENA_NEW(arena, uint32_t, count); /* per old group, plus 1 */
    uint32_t *groups = numbers ? NEW(uint32_t, count) : NULL;
    if (!groups)
        return false;
    for (uint32_t row = 0, made = 0; row < count; row++) {
        uint32_t original = sets->parents[row];
        uint32_t *number = &numbers[dataset->groups ? dataset->groups[original] : original];
        *number = *number ? *number : ++made;
        groups[row] = *number - 1;
    }
    free(dataset->groups);
    dataset->groups = groups;
    return true;
}

static adanet_status find(struct dataset *dataset, struct index *index,
                          const adanet_observer *observer, adanet_error *err)
{
    size_t count = index->count;
    struct sets sets = {dataset, ARENA_NEW(&index->arena, uint32_t, count),
                        .tolerance = tolerance_of(dataset)};
    if (index->arena.failed)
        return fail_memory(err);
    begin_with_equal_rows(&sets, index);
    if ((index->table.count == 0 && !index->image) || has_few_possible_rows(index) ||
        are_visits(&sets, index))
        return index->arena.failed ? fail_memory(err) : ADANET_OK;

    if (!join_restamped_rows(&sets, index))
        return fail_memory(err);
    if (!index->image)
        TRY(join_near_copies(&sets, index, observer, err));
    if (are_visits(&sets, index))
        begin_with_equal_rows(&sets, index);
    part_common_rows(&sets, &index->arena);
    size_t copies = count_copies(&sets, &index->arena);
    if (copies == 0 || (dataset->times && rows_recur(&sets, &index->arena)))
        return index->arena.failed ? fail_memory(err) : ADANET_OK;
    if (!regroup(&sets, dataset, &index->arena) || index->arena.failed)
        return fail_memory(err);
    observer_tell(observer, ADANET_NOTE,
                  "%zu of %zu rows are copies or near copies of others; no subnetwork is scored "
                  "on a copy of a row that it trained on",
                  copies, count);
    return blur_owned_numbers(dataset, err);
}

adanet_status copies_group(struct dataset *dataset, const adanet_observer *observer,
                           adanet_error *err)
{
    struct index index;
    adanet_status status = index_make(dataset, dataset->time_column, &index)
                               ? find(dataset, &index, observer, err)
                               : fail_memory(err);
    arena_free(&index.arena);
    return status;
}

/* The same for the same inputs and targets, in any order of rows. */
static uint64_t hash_rows(const struct rows *rows, size_t count)
{
    uint64_t hash = 0;
    for (size_t row = 0; row < count; row++)
        hash += rows_hash(rows, row, 1, 0);
    return hash;
}

/* The share of `rows` that are in the training table, or 0 if chance explains it. */
static double share_copied(const struct index *index, const struct rows *rows)
{
    if (rows->count == index->count &&
        hash_rows(rows, rows->count) == hash_rows(index->table.rows, index->count))
        return 1;
    struct compared other = index->table;
    other.rows = rows;
    size_t found = 0;
    for (size_t row = 0; row < rows->count; row++)
        found += first_with(index, hash_row(index, &other, row)) != NO_ROW;
    double share = (double)found / (double)MAX(rows->count, 1);
    return is_natural(index, share) ? 0 : share;
}

adanet_status copies_check_held_out(const struct dataset *dataset, const struct rows *rows,
                                    const char *option, const char *name,
                                    const adanet_observer *observer, adanet_error *err)
{
    struct index index;
    double share = index_make(dataset, -1, &index) ? share_copied(&index, rows) : NAN;
    arena_free(&index.arena);
    if (isnan(share))
        return fail_memory(err);
    if (share > 0.5)
        return fail(err, ADANET_ERR_DATA,
                    "%s %s: %.0f%% of its rows are training rows, whose score says nothing of new "
                    "ones; give other rows, or leave %s out",
                    option, name, 100 * share, option);
    if (share > 0.1)
        observer_tell(
            observer, ADANET_WARNING,
            "%s %s: %.0f%% of its rows are training rows, which flatters its score unless "
            "new rows repeat old ones as often",
            option, name, 100 * share);
    return ADANET_OK;
}
