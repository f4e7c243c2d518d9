#include "ensemble/explain/background.h"

#include <math.h>

#include "adanet/base/random.h"
#include "ensemble/explain/inputs.h"

enum {
    WHOLE = 1024, /* what the counts of one histogram add up to */
    SAMPLED_ROWS = 8192,
    REMEMBERED = 12, /* earlier inputs that a new one is kept unrelated to */
    SWAPS_PER_ROW = 16,
    KEY = 1,
};

/* ---- The summary: the counts of every input's choices, each followed by a space ---- */

static void add_histogram(struct buffer *text, const double *weights, int count)
{
    double total = 0, sum = 0;
    for (int i = 0; i < count; i++)
        total += weights[i];
    long given = 0;
    for (int i = 0; i < count; i++) {
        sum += weights[i];
        long due = total > 0 ? lround(WHOLE * sum / total) : WHOLE;
        buffer_printf(text, "%ld ", due - given);
        given = due;
    }
}

adanet_status background_summarize(const struct encoder *encoder, const struct rows *rows,
                                   size_t count, char **out, adanet_error *err)
{
    uint32_t sample[SAMPLED_ROWS];
    size_t sampled = MIN(count, SAMPLED_ROWS);
    random_subset(KEY, count, sampled, sample);
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, "");
    for (int input = 0; input < encoder->input_count; input++) {
        int choices = input_choice_count(encoder, input);
        OWNED(free) double *weights = NEW(double, choices);
        if (!weights)
            return fail_memory(err);
        for (size_t i = 0; i < sampled && choices > 0; i++)
            weights[input_nearest_choice(encoder, input, (struct row_at){rows, sample[i]})] +=
                rows->weights ? rows->weights[sample[i]] : 1;
        add_histogram(&text, weights, choices);
    }
    if (text.failed)
        return fail_memory(err);
    *out = TAKE(text.data);
    return ADANET_OK;
}

/* Reads one histogram as the choices at `count` evenly spaced quantiles. */
static bool read_quantiles(const char **text, int choices, size_t count, int *out)
{
    size_t filled = 0, sum = 0;
    for (int choice = 0; choice < choices; choice++) {
        char *end;
        unsigned long share = strtoul(*text, &end, 10);
        if (end == *text || share > WHOLE)
            return false;
        *text = end;
        for (sum += share; filled < count && (2 * filled + 1) * WHOLE < 2 * count * sum; filled++)
            out[filled] = choice;
    }
    return sum == WHOLE;
}

/* ---- Rows ---- */

/* A few shuffled rows are correlated by chance, which would show in every explanation. So `ranks`
 * takes any swap that lowers its correlation with the earlier ones, `count` of each. */
static void decorrelate(uint32_t *ranks, const uint32_t *earlier, size_t earlier_count,
                        size_t count, uint64_t key)
{
    double products[REMEMBERED] = {0}, middle = ((double)count - 1) / 2;
    for (size_t e = 0; e < earlier_count; e++)
        for (size_t i = 0; i < count; i++)
            products[e] += (ranks[i] - middle) * (earlier[e * count + i] - middle);
    for (size_t swap = 0; swap < SWAPS_PER_ROW * count; swap++) {
        uint32_t a = random_below(key, 2 * swap, (uint32_t)count), rank = ranks[a];
        uint32_t b = random_below(key, 2 * swap + 1, (uint32_t)count);
        double changes[REMEMBERED], rise = 0;
        for (size_t e = 0; e < earlier_count; e++) {
            const uint32_t *other = earlier + e * count;
            changes[e] = ((double)ranks[b] - rank) * ((double)other[a] - other[b]);
            rise += changes[e] * (2 * products[e] + changes[e]);
        }
        if (rise >= 0)
            continue;
        for (size_t e = 0; e < earlier_count; e++)
            products[e] += changes[e];
        ranks[a] = ranks[b];
        ranks[b] = rank;
    }
}

adanet_status background_rows(const struct encoder *encoder, const char *summary, size_t count,
                              struct arena *arena, struct rows *out, adanet_error *err)
{
    *out = inputs_rows_new(encoder, count, arena);
    int *quantiles = ARENA_NEW(arena, int, count);
    uint32_t *ranks = ARENA_NEW(arena, uint32_t, count);
    uint32_t *earlier = ARENA_NEW(arena, uint32_t, count * REMEMBERED);
    if (arena->failed)
        return fail_memory(err);
    size_t placed = 0;
    for (int input = 0; input < encoder->input_count; input++) {
        int choices = input_choice_count(encoder, input);
        if (choices == 0)
            continue;
        if (!read_quantiles(&summary, choices, count, quantiles))
            return fail(err, ADANET_ERR_DATA, "the model's background does not fit its columns");
        uint64_t key = random_bits(KEY, (uint64_t)input);
        for (uint32_t i = 0; i < count; i++)
            ranks[i] = i;
        random_shuffle(key, ranks, count);
        decorrelate(ranks, earlier, MIN(placed, REMEMBERED), count, random_key(key, "swaps"));
        memcpy(earlier + placed++ % REMEMBERED * count, ranks, count * sizeof *ranks);
        for (size_t row = 0; row < count; row++)
            input_set_choice(encoder, input, quantiles[ranks[row]], (struct row_at){out, row});
    }
    return ADANET_OK;
}
