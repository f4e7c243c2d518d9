#include "subnetworks/trees/compile.h"

#include <math.h>

#include "adanet/compute/float_bits.h"
#include "subnetworks/trees/lookup.h"

/* Trees ask the same few questions again and again. */
struct question {
    uint64_t key; /* the column, and then the threshold as a whole number that rises with it */
    float threshold;
    uint32_t position; /* before they were sorted */
};

struct visit {
    int split, first; /* the first of its leaves */
};

struct compilation {
    const struct forest *forest;
    struct compiled_forest *out;
    struct arena scratch;

    struct question *questions;
    uint32_t question_count;
    uint32_t *slots; /* a hash table of their positions plus 1 */
    int slot_bits;

    struct compiled_split *splits; /* until the end, an `answer` is its question's position */
    size_t split_count;
    float *next_leaves;

    /* The tree in hand. */
    int *widths; /* of the leaves below each split */
    struct visit *queue;
    int queued;
};

/* ---- Trees ---- */

static uint32_t ask(struct compilation *job, const float *split)
{
    uint32_t bits;
    memcpy(&bits, &split[SPLIT_THRESHOLD], sizeof bits);
    bits ^= -(bits >> 31) | 1U << 31;
    uint64_t key = (uint64_t)(int)split[SPLIT_COLUMN] << 32 | bits;
    size_t slot = (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> (64 - job->slot_bits);
    while (job->slots[slot] && job->questions[job->slots[slot] - 1].key != key)
        slot = (slot + 1) & (((size_t)1 << job->slot_bits) - 1);
    if (!job->slots[slot]) {
        job->questions[job->question_count] =
            (struct question){key, split[SPLIT_THRESHOLD], job->question_count};
        job->slots[slot] = ++job->question_count;
    }
    return job->slots[slot] - 1;
}

static void add_symmetric(struct compilation *job, const float *split, const float *leaves)
{
    const struct forest *forest = job->forest;
    for (int level = 0; level < forest->split_count; level++, split += forest->split_width)
        job->splits[job->split_count++].answer = ask(job, split);
    memcpy(job->next_leaves, leaves,
           (size_t)forest->leaf_count * (size_t)forest->outputs * sizeof *leaves);
}

static int width_of(const struct compilation *job, float child)
{
    return child > 0 ? job->widths[(int)child] : 1;
}

static void place(struct compilation *job, float child, int first, const float *leaves)
{
    size_t outputs = (size_t)job->forest->outputs;
    if (child > 0)
        job->queue[job->queued++] = (struct visit){(int)child, first};
    for (size_t k = 0; child <= 0 && k < outputs; k++)
        job->next_leaves[(size_t)first * outputs + k] = leaves[(size_t)-child * outputs + k];
}

/* Goes level by level, so that a split seldom waits for the one before, and leaves out those that
 * no row can reach. */
static void add_leafwise(struct compilation *job, const float *splits, const float *leaves)
{
    for (int s = job->forest->split_count - 1; s >= 0; s--) {
        const float *split = splits + (ptrdiff_t)s * LEAFWISE_SPLIT_WIDTH;
        job->widths[s] = width_of(job, split[SPLIT_LEFT]) + width_of(job, split[SPLIT_RIGHT]);
    }
    job->queue[0] = (struct visit){0};
    job->queued = 1;
    for (const struct visit *at = job->queue; at < job->queue + job->queued; at++) {
        const float *split = splits + (ptrdiff_t)at->split * LEAFWISE_SPLIT_WIDTH;
        int right = at->first + width_of(job, split[SPLIT_LEFT]);
        place(job, split[SPLIT_LEFT], at->first, leaves);
        place(job, split[SPLIT_RIGHT], right, leaves);
        job->splits[job->split_count++] =
            (struct compiled_split){ask(job, split), (uint16_t)at->first, (uint16_t)right,
                                    (uint16_t)(at->first + job->widths[at->split] - 1)};
    }
}

static struct compiled_tree add_tree(struct compilation *job, const float *parameters, int index)
{
    const struct forest *forest = job->forest;
    bool is_symmetric = forest->settings.growth == GROWTH_SYMMETRIC;
    struct compiled_tree tree = {job->splits + job->split_count, job->next_leaves, 0, 0};
    (is_symmetric ? add_symmetric : add_leafwise)(job, parameters + forest_splits_at(forest, index),
                                                  parameters + forest_leaves_at(forest, index));
    tree.split_count = (int)(job->splits + job->split_count - tree.splits);
    tree.leaf_count = is_symmetric ? forest->leaf_count : tree.split_count + 1;
    job->next_leaves += (size_t)tree.leaf_count * (size_t)forest->outputs;
    return tree;
}

static bool are_short(const float *values, const float *end)
{
    int32_t bits = 0;
    for (; values < end; values++)
        bits |= bits_of_float(*values);
    return (uint16_t)bits == 0;
}

/* ---- Ladders ---- */

static int compare_questions(const void *a, const void *b)
{
    uint64_t first = ((const struct question *)a)->key, second = ((const struct question *)b)->key;
    return (first > second) - (first < second);
}

/* Takes the first ladder's worth of `count` sorted questions, and moves `*room` past its rungs. */
static struct ladder take_ladder(const struct question *questions, uint32_t count, float **room)
{
    struct ladder ladder = {(int)(questions->key >> 32), 1, *room};
    while (ladder.rung_count < (int)MIN(count, MOST_RUNGS) &&
           (int)(questions[ladder.rung_count].key >> 32) == ladder.column)
        ladder.rung_count++;
    int end = 1 << digit_count(ladder.rung_count);
    for (int step = end / 2; step > 0; step /= 2)
        for (int rank = step; rank < end; rank += 2 * step)
            *(*room)++ = rank <= ladder.rung_count ? questions[rank - 1].threshold : INFINITY;
    return ladder;
}

static bool add_ladders(struct compilation *job)
{
    struct compiled_forest *out = job->out;
    uint32_t count = job->question_count, *answers = ARENA_NEW(&job->scratch, uint32_t, count);
    float *room = ARENA_NEW(&out->arena, float, 2 * (size_t)count + MOST_LOOKUP_ENTRIES);
    out->ladders = ARENA_NEW(&out->arena, struct ladder,
                             MIN(count, (uint32_t)job->forest->column_count) + count / MOST_RUNGS);
    if (!answers || out->arena.failed)
        return false;
    qsort(job->questions, count, sizeof *job->questions, compare_questions);
    for (uint32_t q = 0; q < count; out->answer_count++) {
        struct ladder ladder = take_ladder(job->questions + q, count - q, &room);
        out->ladders[out->ladder_count++] = ladder;
        for (int rung = 0; rung < ladder.rung_count; rung++)
            answers[job->questions[q++].position] = (uint32_t)++out->answer_count;
    }
    for (size_t s = 0; s < job->split_count; s++)
        job->splits[s].answer = answers[job->splits[s].answer];
    return true;
}

/* ---- The whole ---- */

static void release(struct compilation *job)
{
    compiled_forest_free(job->out);
    arena_free(&job->scratch);
    free(job->questions);
}

struct compiled_forest *forest_compile(const struct forest *forest, const float *parameters)
{
    SCOPED(release) struct compilation job = {forest, .out = NEW(struct compiled_forest, 1)};
    struct compiled_forest *out = job.out;
    size_t trees = (size_t)forest_tree_count(forest, parameters);
    size_t splits = trees * (size_t)forest->split_count;
    size_t leaves = trees * (size_t)forest->leaf_count * (size_t)forest->outputs;
    if (!out || splits >= INT32_MAX)
        return NULL;
    job.questions = malloc((splits + 1) * sizeof *job.questions); /* most is never touched */
    job.slot_bits = digit_count((int)splits + 1) + 1;
    job.slots = ARENA_NEW(&job.scratch, uint32_t, (size_t)1 << job.slot_bits);
    job.widths = ARENA_NEW(&job.scratch, int, forest->split_count);
    job.queue = ARENA_NEW(&job.scratch, struct visit, forest->split_count);
    job.splits = ARENA_NEW(&out->arena, struct compiled_split, splits + SPLITS_AHEAD);
    job.next_leaves = ARENA_NEW(&out->arena, float, leaves + MOST_LOOKUP_ENTRIES);
    out->trees = ARENA_NEW(&out->arena, struct compiled_tree, trees);
    if (!job.questions || job.scratch.failed || out->arena.failed)
        return NULL;
    const float *first_leaves = job.next_leaves;
    for (; out->tree_count < (int)trees; out->tree_count++)
        out->trees[out->tree_count] = add_tree(&job, parameters, out->tree_count);
    out->has_short_leaves = are_short(first_leaves, job.next_leaves);
    return add_ladders(&job) ? TAKE(job.out) : NULL;
}

void compiled_forest_free(struct compiled_forest *compiled)
{
    if (compiled)
        arena_free(&compiled->arena);
    free(compiled);
}
