#include "subnetworks/derived/screen.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/compute/cpu/float_mode.h"
#include "subnetworks/derived/contenders.h"
#include "subnetworks/derived/evidence.h"

enum {
    FEWEST_SAMPLED = 2048,
    MOST_SAMPLED = 16384,
    FIXED_ROWS = 400,  /* the part of a test's work that takes no rows, in rows */
    COLUMN_PASSES = 3, /* a weak column shows only once the strong ones are absorbed */
    FEWEST_ABSORBED = 32,
    ABSORBING_SWEEPS = 2, /* absorbing a column brings back a part of those that it resembles */
    TESTS_PER_POLL = 512,
};

struct screen {
    const struct fold_data *data;
    float *parameters;
    struct arena arena;
    struct histogram_test test;
    int stored;
    size_t statistics_used;
};

/* ---- Work ---- */

static size_t column_count(const struct derived *derived)
{
    return (size_t)derived->numbers.count + (size_t)derived->categories.count;
}

static size_t sample_size(const struct derived *derived, size_t rows)
{
    double fitting = derived->settings.budget / COLUMN_PASSES / (double)column_count(derived);
    return MIN(rows, (size_t)fmax(FEWEST_SAMPLED, fmin(fitting, MOST_SAMPLED)));
}

/* In values of one sketch. */
static double test_work(const struct derived *derived, size_t sampled)
{
    return (double)(sampled + FIXED_ROWS) * (2 + derived->sketch_count) / 3;
}

static size_t most_pairs(const struct derived *derived, size_t sampled)
{
    double numbers = MIN(derived->numbers.count, MOST_PAIRED_COLUMNS);
    double categories = MIN(derived->categories.count, MOST_PAIRED_COLUMNS);
    double all = 2.5 * numbers * numbers + (numbers + categories + 1) * categories;
    bool has_units = derived->width > derived->settings.keep;
    return has_units ? (size_t)fmin(all, derived->settings.budget / test_work(derived, sampled))
                     : 0;
}

double derived_nanoseconds(const struct derived *derived, size_t rows)
{
    size_t sampled = sample_size(derived, rows);
    size_t columns = column_count(derived);
    double tests = 1.2 * (double)most_pairs(derived, sampled) + COLUMN_PASSES * (double)columns +
                   2.0 * ABSORBING_SWEEPS * (double)MIN(columns, MOST_PAIRED_COLUMNS);
    return 4 * tests * test_work(derived, sampled) + 15.0 * (double)rows * derived->width;
}

/* ---- Selection ---- */

static void sift_down(struct contender **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1]->evidence > heap[child]->evidence;
        if (heap[child]->evidence <= heap[at]->evidence)
            return;
        struct contender *parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

/* Among that many contenders of pure noise, a few pass it. */
static double least_evidence(struct contender_list list)
{
    return log((double)list.count + 1);
}

/* Selects until `wanted` have a place, and gives how many do. Evidence seldom rises as others are
 * absorbed, so only the leader is tested again, until it stays ahead (Minoux's lazy greedy). */
static int select_pass(struct screen *screen, struct contender_list list, struct contender **heap,
                       int placed, int wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (i % TESTS_PER_POLL == 0 && halt_is_due(screen->data->halt))
            return placed;
        struct contender *contender = &list.items[i];
        if (contender->place > 0)
            continue;
        contender->evidence = evidence_for(&screen->test, contender->formula);
        if (placed == 0)
            contender->first_evidence = contender->evidence;
        heap[count++] = contender;
    }
    for (size_t i = count / 2; i-- > 0;)
        sift_down(heap, count, i);

    double least = least_evidence(list);
    size_t tests_left = list.count + 8 * (size_t)wanted;
    while (count > 0 && heap[0]->evidence > least && placed < wanted) {
        struct contender *leader = heap[0];
        leader->evidence = evidence_for(&screen->test, leader->formula);
        tests_left -= tests_left > 0;
        if (tests_left > 0)
            sift_down(heap, count, 0);
        if (heap[0] != leader)
            continue;
        if (leader->evidence > least) {
            evidence_absorb(&screen->test);
            leader->place = ++placed;
        }
        heap[0] = heap[--count];
        sift_down(heap, count, 0);
    }
    return placed;
}

static int compare_contenders(const void *a, const void *b)
{
    const struct contender *first = a, *second = b;
    if (first->place != second->place)
        return (unsigned)first->place - 1 < (unsigned)second->place - 1 ? -1 : 1;
    if (first->first_evidence != second->first_evidence)
        return first->first_evidence > second->first_evidence ? -1 : 1;
    return memcmp(&first->formula, &second->formula, sizeof first->formula);
}

/* Leaves the selected first, in order, and then the rest by the evidence that each had alone. */
static void select_among(struct screen *screen, struct contender_list list, int wanted, int passes)
{
    struct contender **heap = ARENA_NEW(&screen->arena, struct contender *, list.count);
    if (screen->arena.failed)
        return;
    for (size_t i = 0; i < list.count; i++)
        list.items[i].place = 0;
    for (int placed = 0, before = -1; passes-- > 0 && placed > before && placed < wanted;)
        placed = select_pass(screen, list, heap, before = placed, wanted);
    qsort(list.items, list.count, sizeof *list.items, compare_contenders);
}

/* Stores the first of a sorted list, as far as there is room. A column that only repeats others is
 * still worth keeping, as their noise may differ. */
static void store(struct screen *screen, struct contender_list list, int room, bool with_repeats)
{
    const struct derived *derived = screen->data->derived;
    for (const struct contender *next = list.items; next < list.items + list.count; next++) {
        if (next->place == 0 && !(with_repeats && next->first_evidence > least_evidence(list)))
            return;
        struct formula formula = next->formula;
        size_t cells = formula_cells(derived->encoder, formula).count;
        int sketches = formula.kind == FORMULA_TARGET ? screen->data->derived->sketch_count : 1;
        for (; formula.sketch < sketches && room > 0; formula.sketch++, room--) {
            if (screen->statistics_used + cells > derived->statistic_count)
                break;
            derived_column_store(
                derived, screen->parameters, screen->stored++,
                (struct derived_column){formula, .first_statistic = screen->statistics_used});
            screen->statistics_used += cells;
        }
    }
}

/* A formula gets no credit for what its columns explain singly, so those are absorbed first. */
static void choose(struct screen *screen)
{
    const struct fold_data *data = screen->data;
    const struct derived *derived = data->derived;
    struct histogram_test *test = &screen->test;
    int keep = derived->settings.keep, absorbed = MAX(keep, FEWEST_ABSORBED);
    test->sketches = sketches_new(data, GRADIENTS_OWN, test->rows, &screen->arena);
    struct contender_list columns = contenders_of_columns(derived, &screen->arena);
    select_among(screen, columns, absorbed, COLUMN_PASSES);
    store(screen, columns, keep, true);

    columns.count = MIN(columns.count, MOST_PAIRED_COLUMNS);
    struct contender_list pairs = contenders_of_pairs(
        data, test->rows, columns, most_pairs(derived, test->rows.count), &screen->arena);
    if (pairs.count == 0)
        return;
    if (data->ensemble)
        test->sketches = sketches_new(data, GRADIENTS_ENSEMBLE, test->rows, &screen->arena);
    for (int sweep = 0; sweep < ABSORBING_SWEEPS; sweep++)
        select_among(screen, columns, absorbed, 1);
    select_among(screen, pairs, derived->width - keep, 1);
    store(screen, pairs, derived->width - keep, false);
}

adanet_status derived_screen(const struct fold_data *data, float *parameters, adanet_error *err)
{
    struct screen screen = {data, .parameters = parameters};
    struct row_list rows =
        fold_sample(data, sample_size(data->derived, data->training.count), &screen.arena);
    screen.test = histogram_test_new(data, rows, &screen.arena);
    float_mode mode = float_mode_enter();
    choose(&screen);
    float_mode_restore(mode);
    bool failed = screen.arena.failed;
    arena_free(&screen.arena);
    if (failed)
        return fail_memory(err);
    return halt_is_due(data->halt) ? fail_interrupted(err) : ADANET_OK;
}
