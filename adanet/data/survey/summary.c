#include "adanet/data/survey/summary.h"

#include <float.h>
#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/data/encode/encode.h"
#include "adanet/data/survey/sort.h"

enum { SAMPLE_SIZE = 16384, MOST_PER_KNOT = 5, LONGEST_SCALE = 20 };

static size_t sample_size(const struct summary *summary)
{
    return MIN(summary->room, SAMPLE_SIZE);
}

/* Whole numbers may be codes, for which every value matters. Fractions that seldom come again are
 * served as well by the sample. */
static bool has_too_many_values(const struct summary *summary, size_t counted)
{
    size_t values = summary->other_counts.count;
    return values > summary->room ||
           (summary->has_fractions && values > MAX_KNOTS && 2 * values > counted);
}

/* `counted` values came before these. */
static bool count_exactly(struct summary *summary, const double *values, size_t count,
                          size_t counted)
{
    bool are_small =
        !summary->has_fractions && summary->least >= 0 && summary->greatest < SMALL_VALUES;
    for (size_t i = 0; i < count && !summary->is_sampled; i++) {
        double value = values[i];
        if (are_small || (value >= 0 && value < SMALL_VALUES && value == (int)value)) {
            summary->small_counts[(int)value]++;
            continue;
        }
        struct tally_entry *entry = tally_add_number(&summary->other_counts, value);
        if (!entry)
            return false;
        entry->count++;
        summary->is_sampled = has_too_many_values(summary, counted + i + 1);
        if (summary->is_sampled)
            tally_free(&summary->other_counts);
    }
    return true;
}

static bool start_counting(struct summary *summary, size_t held)
{
    bool was_counting = summary->is_counting;
    summary->is_counting = true;
    return was_counting || count_exactly(summary, summary->sample, held, 0);
}

static void add_moments(struct summary *summary, const double *values, size_t count)
{
    if (summary->count == 0)
        summary->first = summary->least = summary->greatest = values[0];
    double first = summary->first;
    double least = summary->least;
    double greatest = summary->greatest;
    double sum = summary->sum;
    double sum_of_squares = summary->sum_of_squares;
    for (size_t i = 0; i < count; i++) {
        double distance = values[i] - first;
        least = MIN(least, values[i]);
        greatest = MAX(greatest, values[i]);
        sum += distance;
        sum_of_squares += distance * distance;
    }
    summary->least = least;
    summary->greatest = greatest;
    summary->sum = sum;
    summary->sum_of_squares = sum_of_squares;
}

/* Adds values that find the sample full: each takes a place in it with a falling chance. */
static bool add_beyond_sample(struct summary *summary, const double *values, size_t count)
{
    size_t size = sample_size(summary);
    size_t seen = summary->count;
    if (!start_counting(summary, size) || !count_exactly(summary, values, count, seen))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t slot = random_below(0, seen + i, (uint32_t)(seen + i + 1));
        summary->sample[MIN(slot, size)] = values[i]; /* the last place is never read */
    }
    summary->count += count;
    return true;
}

/* They must be within the range of int64_t. */
static bool are_whole(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] != (double)(int64_t)values[i])
            return false;
    return true;
}

bool summary_add(struct summary *summary, const double *values, size_t count)
{
    if (count == 0)
        return true;
    add_moments(summary, values, count);
    size_t size = sample_size(summary);
    size_t fitting = summary->count < size ? MIN(size - summary->count, count) : 0;
    if (fitting > 0 &&
        !RESERVE(summary->sample, summary->sample_capacity, summary->count + fitting + 1))
        return false;
    bool is_huge = MAX(-summary->least, summary->greatest) >= 0x1p63;
    summary->has_fractions = summary->has_fractions || is_huge || !are_whole(values, count);
    if (fitting > 0)
        memcpy(summary->sample + summary->count, values, fitting * sizeof *values);
    summary->count += fitting;
    return fitting == count || add_beyond_sample(summary, values + fitting, count - fitting);
}

static bool has_counts(const struct summary *summary)
{
    return summary->is_counting && !summary->is_sampled;
}

/* Lists the values to sort: each one counted, or else the sample. Gives their number. */
static size_t list_keys(const struct summary *summary, size_t held, uint64_t *keys)
{
    size_t count = 0;
    if (has_counts(summary)) {
        for (int i = 0; i < SMALL_VALUES; i++)
            if (summary->small_counts[i] > 0)
                keys[count++] = sort_key_of(i);
        for (size_t i = 0; i < summary->other_counts.count; i++)
            keys[count++] = sort_key_of(summary->other_counts.entries[i].reading.value);
        return count;
    }
    for (; count < held; count++)
        keys[count] = sort_key_of(summary->sample[count]);
    if (held < summary->count) {
        keys[count++] = sort_key_of(summary->least);
        keys[count++] = sort_key_of(summary->greatest);
    }
    return count;
}

static size_t count_of(const struct summary *summary, double value)
{
    if (!has_counts(summary))
        return 1;
    int position = tally_find_number(&summary->other_counts, value);
    return position < 0 ? summary->small_counts[(int)value]
                        : summary->other_counts.entries[position].count;
}

static void make_shares(struct summary *summary, const uint64_t *sorted, size_t count)
{
    size_t shares = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        shares += i == 0 || sorted[i] != sorted[i - 1];
        struct value_count *share = &summary->shares[shares - 1];
        share->value = sort_key_number(sorted[i]);
        size_t rows = count_of(summary, share->value);
        share->count += rows;
        total += rows;
    }
    summary->share_count = shares;
    summary->share_total = total;
}

static void free_counts(struct summary *summary)
{
    tally_free(&summary->other_counts);
    free(TAKE(summary->sample));
}

bool summary_finish(struct summary *summary)
{
    size_t held = MIN(summary->count, sample_size(summary));
    /* Where the sample holds every value, counting only spares whole numbers a sort. */
    if (!summary->has_fractions && !start_counting(summary, held))
        return false;
    size_t most = has_counts(summary)
                      ? MIN(summary->count, SMALL_VALUES + summary->other_counts.count)
                      : held + 2;
    OWNED(free) uint64_t *keys = NEW(uint64_t, 2 * most);
    size_t count = keys ? list_keys(summary, held, keys) : 0;
    if (!keys || !(summary->shares = NEW(struct value_count, count)))
        return false;
    make_shares(summary, sort_keys(keys, count, 0), count);
    free_counts(summary);
    return true;
}

void summary_free(struct summary *summary)
{
    free_counts(summary);
    free(TAKE(summary->shares));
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
    const struct value_count *share;
    size_t most, below;
};

static double value_at(struct ranks *ranks, size_t rank)
{
    while (ranks->below + MIN(ranks->share->count, ranks->most) <= rank) {
        ranks->below += MIN(ranks->share->count, ranks->most);
        ranks->share++;
    }
    return ranks->share->value;
}

double summary_at(const struct summary *summary, size_t rank)
{
    return value_at(&(struct ranks){.share = summary->shares, .most = SIZE_MAX}, rank);
}

static double quantile(const struct summary *summary, double share)
{
    double rank = share * (double)(summary->share_total - 1);
    double low = summary_at(summary, (size_t)rank);
    return low + (rank - floor(rank)) * (summary_at(summary, (size_t)ceil(rank)) - low);
}

/* `range` is that of the values before blurring, of which only the size may show. */
static double fit_scale(const struct summary *summary, double range)
{
    double gap = quantile(summary, 0.75) - quantile(summary, 0.25);
    if (gap >= DBL_MIN)
        return gap;
    /* Most rows agree. Half the range keeps the few others within 2 of the center. */
    gap = summary->shares[summary->share_count - 1].value - summary->shares->value;
    if (gap >= DBL_MIN)
        return gap / 2;
    return range >= DBL_MIN ? ldexp(1, ilogb(fmin(range, DBL_MAX))) : 1;
}

static void fit_knots(const struct summary *summary, struct arena *arena,
                      struct number_feature *feature)
{
    struct ranks ranks = {summary->shares, summary->share_count <= MAX_KNOTS ? 1 : MOST_PER_KNOT,
                          0};
    size_t total = 0;
    for (size_t i = 0; i < summary->share_count; i++)
        total += MIN(summary->shares[i].count, ranks.most);
    size_t wanted = MIN(total, MAX_KNOTS);
    float knots[MAX_KNOTS];
    int count = 0;
    for (size_t k = 0; k < wanted; k++) {
        double value = value_at(&ranks, k * (total - 1) / MAX(wanted - 1, 1));
        float knot = encode_number(value, feature->center, feature->scale);
        if (count == 0 || knot > knots[count - 1])
            knots[count++] = knot;
    }
    feature->knots = arena_copy(arena, knots, (size_t)count, sizeof *knots);
    feature->knot_count = count;
}

void summary_fit(const struct summary *summary, struct number_fitting fitting, struct arena *arena,
                 struct number_feature *feature)
{
    if (summary->share_count == 0) { /* a column that was named as numeric may have no number */
        feature->scale = 1;
        return;
    }
    OWNED(free) struct value_count *blurred = NEW(struct value_count, summary->share_count);
    if (!blurred) {
        arena->failed = true;
        return;
    }
    struct summary shown = *summary;
    if (fitting.blurs) {
        blur_values(summary->shares, summary->share_count, fitting.largest_group, blurred);
        shown.shares = blurred;
    }
    double center = quantile(&shown, 0.5);
    double range = fmax(summary->greatest, center) - fmin(summary->least, center);
    feature->center = fitting.scales ? center : 0;
    feature->scale = fitting.scales ? fit_scale(&shown, range) : 1;
    fit_knots(&shown, arena, feature);
}

/* Whether `extreme` looks made up and stands apart from `next` to `far`, the other values. */
static bool is_sentinel(struct value_count extreme, double next, double far)
{
    double size = fabs(extreme.value);
    double digits = round(log10(size + 1));
    bool recurs = extreme.count > 1;
    bool nines =
        digits >= 2 && floor(size) + 1 == pow(10, digits) && (recurs || size == floor(size));
    bool round_negative = extreme.value < 0 && fmod(size, 100) == 0 && recurs;
    bool apart = fabs(next - extreme.value) > fabs(far - next) || (extreme.value < 0 && next >= 0);
    return (nines || round_negative) && apart;
}

/* A long tail thins out, so a gap no wider than a few times its length only shows a cap. */
static bool is_top_coded(const struct summary *summary, double next)
{
    double tail = next - summary->least;
    return tail > 10 * (quantile(summary, 0.75) - summary->least) &&
           summary->greatest - next < 3 * tail;
}

double summary_sentinel(const struct summary *summary)
{
    if (summary->share_count < 4)
        return NAN;
    const struct value_count *first = summary->shares;
    const struct value_count *last = first + summary->share_count - 1;
    /* Among few values, -1 is only one end of a scale. */
    bool minus_one = first->value == -1 && first->count > 1 && first[1].value >= 0 &&
                     summary->share_count > LONGEST_SCALE;
    if (minus_one || is_sentinel(*first, first[1].value, last->value))
        return first->value;
    double next = last[-1].value;
    return is_sentinel(*last, next, first->value) && !is_top_coded(summary, next) ? last->value
                                                                                  : NAN;
}
