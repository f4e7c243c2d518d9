#include "adanet/data/fit/summary.h"

#include <float.h>
#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/data/encode.h"

enum { SAMPLE_SIZE = 16384, MOST_PER_KNOT = 5 };

static size_t sample_size(const struct summary *summary)
{
    return MIN(summary->room, SAMPLE_SIZE);
}

static bool count_exactly(struct summary *summary, double value)
{
    struct tally_entry *entry = tally_add_number(&summary->values, value);
    if (!entry)
        return false;
    summary->has_repeats |= entry->count++ > 0;
    /* Whole numbers may be codes, for which every value matters. */
    if (summary->values.count > (summary->has_fractions ? sample_size(summary) : summary->room)) {
        summary->is_sampled = true;
        tally_free(&summary->values);
    }
    return true;
}

bool summary_add(struct summary *summary, double value)
{
    size_t seen = summary->count++;
    if (seen == 0)
        summary->first = summary->least = summary->greatest = value;
    summary->least = MIN(summary->least, value);
    summary->greatest = MAX(summary->greatest, value);
    summary->sum += value - summary->first;
    summary->sum_of_squares += (value - summary->first) * (value - summary->first);
    if (!summary->has_fractions)
        summary->has_fractions = !(fabs(value) < 0x1p63) || value != (double)(int64_t)value;

    size_t size = sample_size(summary);
    if (seen < size && !RESERVE(summary->sample, summary->sample_capacity, seen + 1))
        return false;
    size_t slot = seen < size ? seen : random_below(0, seen, (uint32_t)seen + 1);
    if (slot < size)
        summary->sample[slot] = value;
    return summary->is_sampled || count_exactly(summary, value);
}

static int by_value(const void *a, const void *b)
{
    double left = ((const struct share *)a)->value;
    double right = ((const struct share *)b)->value;
    return (left > right) - (left < right);
}

bool summary_finish(struct summary *summary)
{
    size_t count = summary->is_sampled ? sample_size(summary) : summary->values.count;
    struct share *shares = summary->shares = NEW(struct share, count + 2);
    if (!shares)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct tally_entry *entry = summary->is_sampled ? NULL : &summary->values.entries[i];
        shares[i] = entry ? (struct share){entry->reading.value, entry->count}
                          : (struct share){summary->sample[i] + 0.0, 1};
    }
    if (summary->is_sampled) {
        shares[count++] = (struct share){summary->least, 1};
        shares[count++] = (struct share){summary->greatest, 1};
    }
    qsort(shares, count, sizeof *shares, by_value);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept > 0 && shares[kept - 1].value == shares[i].value)
            shares[kept - 1].count += shares[i].count;
        else
            shares[kept++] = shares[i];
    }
    summary->share_count = kept;
    free(summary->sample);
    summary->sample = NULL;
    return true;
}

void summary_free(struct summary *summary)
{
    tally_free(&summary->values);
    free(summary->sample);
    free(summary->shares);
    *summary = (struct summary){0};
}

double summary_mean(const struct summary *summary)
{
    return summary->first + summary->sum / (double)summary->count;
}

double summary_deviation(const struct summary *summary)
{
    double shift = summary->sum / (double)summary->count;
    return sqrt(fmax(summary->sum_of_squares / (double)summary->count - shift * shift, 0));
}

/* Walks up the sorted values, of which each counts at most `most` times. */
struct ranks {
    const struct share *share;
    size_t most, below, total;
};

static struct ranks ranks_of(const struct summary *summary, size_t most)
{
    struct ranks ranks = {summary->shares, most, 0, 0};
    for (size_t i = 0; i < summary->share_count; i++)
        ranks.total += MIN(summary->shares[i].count, most);
    return ranks;
}

static double value_at(struct ranks *ranks, size_t rank)
{
    while (ranks->below + MIN(ranks->share->count, ranks->most) <= rank) {
        ranks->below += MIN(ranks->share->count, ranks->most);
        ranks->share++;
    }
    return ranks->share->value;
}

static double quantile(const struct summary *summary, double share)
{
    struct ranks ranks = ranks_of(summary, SIZE_MAX);
    double rank = share * (double)(ranks.total - 1);
    double low = value_at(&ranks, (size_t)rank);
    return low + (rank - floor(rank)) * (value_at(&ranks, (size_t)ceil(rank)) - low);
}

static double fit_scale(const struct summary *summary)
{
    double range = summary->greatest - summary->least;
    double gap = quantile(summary, 0.75) - quantile(summary, 0.25);
    if (gap >= DBL_MIN)
        return gap;
    /* Most rows agree. Half the range keeps the few others within 2 of the center. */
    return range >= DBL_MIN ? range / 2 : 1;
}

void summary_fit(const struct summary *summary, bool scaled, struct arena *arena,
                 struct number_feature *feature)
{
    feature->center = scaled ? quantile(summary, 0.5) : 0;
    feature->scale = scaled ? fit_scale(summary) : 1;
    struct ranks ranks = ranks_of(summary, summary->share_count <= MAX_KNOTS ? 1 : MOST_PER_KNOT);
    size_t wanted = MIN(ranks.total, MAX_KNOTS);
    float knots[MAX_KNOTS];
    int count = 0;
    for (size_t k = 0; k < wanted; k++) {
        double value = value_at(&ranks, k * (ranks.total - 1) / MAX(wanted - 1, 1));
        float knot = encode_number(value, feature->center, feature->scale);
        if (count == 0 || knot > knots[count - 1])
            knots[count++] = knot;
    }
    feature->knots = arena_copy(arena, knots, (size_t)count, sizeof *knots);
    feature->knot_count = count;
}

/* Whether `extreme` looks made up and stands apart from `next` to `far`, the other values. */
static bool is_sentinel(struct share extreme, double next, double far)
{
    double size = fabs(extreme.value);
    double digits = round(log10(size + 1));
    bool nines = digits >= 2 && size + 1 == pow(10, digits);
    bool round_negative = extreme.value < 0 && fmod(size, 100) == 0 && extreme.count > 1;
    bool apart = fabs(next - extreme.value) > fabs(far - next) || (extreme.value < 0 && next >= 0);
    return (nines || round_negative) && apart;
}

double summary_sentinel(const struct summary *summary)
{
    if (summary->share_count < 4)
        return NAN;
    const struct share *first = summary->shares;
    const struct share *last = first + summary->share_count - 1;
    if (is_sentinel(*first, first[1].value, last->value))
        return first->value;
    return is_sentinel(*last, last[-1].value, first->value) ? last->value : NAN;
}
