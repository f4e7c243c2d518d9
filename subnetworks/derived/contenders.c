#include "subnetworks/derived/contenders.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_COUNTED_CELLS = 32 }; /* the counts of fewer only name the cells */

static const enum formula_kind arithmetic[] = {FORMULA_EQUAL, FORMULA_DIFFERENCE, FORMULA_SUM,
                                               FORMULA_RATIO, FORMULA_PRODUCT};

static void add(struct contender_list *list, enum formula_kind kind, int first, int second)
{
    list->items[list->count++] = (struct contender){.formula = {kind, {first, second}, 0}};
}

struct contender_list contenders_of_columns(const struct derived *derived, struct arena *arena)
{
    size_t most = 2 * (size_t)derived->numbers.count + (size_t)derived->categories.count;
    struct contender_list list = {ARENA_NEW(arena, struct contender, most), 0};
    for (int i = 0; list.items && i < derived->numbers.count; i++) {
        int feature = derived->numbers.items[i];
        add(&list, FORMULA_NUMBER, feature, feature);
        if (derived->encoder->numbers[feature].has_missing)
            add(&list, FORMULA_EQUAL, feature, feature);
    }
    for (int i = 0; list.items && i < derived->categories.count; i++)
        add(&list, FORMULA_TARGET, derived->categories.items[i], derived->categories.items[i]);
    return list;
}

/* ---- The order of pairs ---- */

enum { WORD_BITS = 64, WORDS = 8, COMPARED_ROWS = WORDS * WORD_BITS };

/* Which of some rows lie above a number's median. It is empty for a category. */
struct upper_half {
    uint64_t bits[WORDS];
};

static struct upper_half upper_half_of(const struct rows *table, struct row_list sample,
                                       struct formula column)
{
    struct upper_half half = {0};
    for (size_t i = 0; column.kind == FORMULA_NUMBER && i < COMPARED_ROWS; i++) {
        size_t row = sample.items[i * sample.count / COMPARED_ROWS];
        float x = table->numbers[row * (size_t)table->number_count + (size_t)column.features[0]];
        half.bits[i / WORD_BITS] |= (uint64_t)(x > 0) << (i % WORD_BITS);
    }
    return half;
}

static double correlation(const struct upper_half *a, const struct upper_half *b)
{
    double in_a = 0, in_b = 0, in_both = 0;
    for (int w = 0; w < WORDS; w++) {
        in_a += __builtin_popcountll(a->bits[w]);
        in_b += __builtin_popcountll(b->bits[w]);
        in_both += __builtin_popcountll(a->bits[w] & b->bits[w]);
    }
    double spread = in_a * (COMPARED_ROWS - in_a) * in_b * (COMPARED_ROWS - in_b);
    return spread > 0 ? (COMPARED_ROWS * in_both - in_a * in_b) / sqrt(spread) : 0;
}

struct pair {
    double delay;
    size_t first, second; /* places among the columns */
};

static int compare_pairs(const void *a, const void *b)
{
    const struct pair *one = a, *other = b;
    if (one->delay != other->delay)
        return one->delay < other->delay ? -1 : 1;
    if (one->second != other->second)
        return one->second < other->second ? -1 : 1;
    return one->first < other->first ? -1 : one->first > other->first;
}

/* Pairs of telling columns come early. So do numbers that move together: how they differ is what
 * neither shows alone, and what trees and networks find hardest to see. */
static void order_pairs(const struct rows *table, struct row_list sample,
                        struct contender_list columns, struct pair *pairs)
{
    struct upper_half halves[MOST_PAIRED_COLUMNS];
    size_t count = 0;
    for (size_t second = 0; second < columns.count; second++) {
        halves[second] = upper_half_of(table, sample, columns.items[second].formula);
        for (size_t first = 0; first <= second; first++) {
            double apart = 1 - fabs(correlation(&halves[first], &halves[second]));
            pairs[count++] = (struct pair){(double)(second + 1) * apart * apart, first, second};
        }
    }
    qsort(pairs, count, sizeof *pairs, compare_pairs);
}

static void add_pair(const struct encoder *encoder, struct contender_list *list, struct formula one,
                     struct formula other)
{
    int a = one.features[0], b = other.features[0], low = MIN(a, b), high = MAX(a, b);
    if (one.kind == FORMULA_EQUAL || other.kind == FORMULA_EQUAL)
        return;
    if (one.kind != other.kind) {
        bool is_number = one.kind == FORMULA_NUMBER;
        add(list, FORMULA_DEVIATION, is_number ? a : b, is_number ? b : a);
    } else if (one.kind == FORMULA_TARGET) {
        struct formula counts = {FORMULA_FREQUENCY, {low, high}, 0};
        if (a != b)
            add(list, FORMULA_TARGET, low, high);
        if (formula_cells(encoder, counts).count >= FEWEST_COUNTED_CELLS)
            add(list, FORMULA_FREQUENCY, low, high);
    } else {
        for (size_t k = 0; a != b && k < COUNT_OF(arithmetic); k++)
            add(list, arithmetic[k], low, high);
    }
}

struct contender_list contenders_of_pairs(const struct fold_data *data, struct row_list sample,
                                          struct contender_list columns, size_t most,
                                          struct arena *arena)
{
    size_t count = columns.count * (columns.count + 1) / 2;
    struct pair *pairs = ARENA_NEW(arena, struct pair, count);
    struct contender_list list = {ARENA_NEW(arena, struct contender, most + COUNT_OF(arithmetic)),
                                  0};
    if (arena->failed)
        return list;
    order_pairs(data->table, sample, columns, pairs);
    for (const struct pair *pair = pairs; pair < pairs + count && list.count < most; pair++)
        add_pair(data->derived->encoder, &list, columns.items[pair->first].formula,
                 columns.items[pair->second].formula);
    return list;
}
