#include "adanet/data/sharing.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define CLEARANCE 0.125 /* of the usual gap between values */

enum {
    RUN_ROWS = 5, /* enough that a run has a wide gap, and more than a row's usual copies */
    SMALL_COUNTS = 100,
};

/* Groups and copies are not known here, so a telling value needs more rows than one could have. */
static bool is_common(struct value_count value, size_t largest_group)
{
    return is_shared(value.count) &&
           ((value.count >= RUN_ROWS && value.count > largest_group) ||
            (fabs(value.value) < SMALL_COUNTS && value.value == floor(value.value)));
}

/* The grid is shifted off the round numbers that tables hold. */
double blur_number(double value, double width)
{
    double step = width > DBL_MIN ? width : DBL_MIN;
    uint64_t bits = 0;
    memcpy(&bits, &step, sizeof bits);
    bits &= UINT64_MAX << (DBL_MANT_DIG - 1); /* leaves the power of two */
    memcpy(&step, &bits, sizeof step);
    return (round(value / step - M_SQRT1_2) + M_SQRT1_2) * step;
}

double point_between(double low, double high)
{
    return blur_number(low / 2 + high / 2, high / 2 - low / 2);
}

/* The one number that a run of a few rows gives away: a value, or a point between two. */
struct anchor {
    ptrdiff_t below, above; /* the positions of those */
    double value;
};

static struct anchor anchor_of(const struct value_count *values, ptrdiff_t first, ptrdiff_t end,
                               size_t largest_group)
{
    ptrdiff_t widest = first;
    double widest_gap = -1;
    for (ptrdiff_t i = first; i < end; i++) {
        if (is_common(values[i], largest_group))
            return (struct anchor){i, i, values[i].value};
        double gap = i > first ? values[i].value - values[i - 1].value : -1;
        widest += (i - widest) * (gap > widest_gap); /* a branch would be a coin toss */
        widest_gap = gap > widest_gap ? gap : widest_gap;
    }
    double value = values[widest].value;
    if (widest == first) /* the column's only value */
        return (struct anchor){first, first, point_between(fmin(value, 0), fmax(value, 0))};
    return (struct anchor){widest - 1, widest, point_between(values[widest - 1].value, value)};
}

/* How many of the values make up the next run; 0 if they are too few for one. */
static size_t run_length(const struct value_count *values, size_t count, size_t largest_group)
{
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        rows += values[i].count;
        if (is_common(values[i], largest_group) || (i > 0 && rows >= RUN_ROWS))
            return i + 1;
    }
    return 0;
}

/* Whether a point between two anchors is clear of the values there. */
static bool is_clear(const struct value_count *values, struct anchor from, struct anchor to,
                     double point, double step)
{
    double nearest = INFINITY;
    for (ptrdiff_t i = from.below; i <= to.above; i++) {
        double distance = fabs(values[i].value - point);
        nearest = nearest < distance ? nearest : distance;
    }
    return nearest > CLEARANCE * step;
}

/* Spaces the values between two anchors evenly, which keeps detail where there are many. A point
 * that happens to lie near a row's value moves aside, or else repeats the one before. */
static void spread(const struct value_count *values, struct anchor from, struct anchor to,
                   struct value_count *out)
{
    double start = (double)(from.below + from.above) / 2;
    double places = (double)(to.below + to.above) / 2 - start;
    double step = to.value / places - from.value / places;
    double last = from.value;
    for (ptrdiff_t i = from.below + 1; i < to.above; i++) {
        double point = from.value + step * ((double)i - start);
        double aside = point - step * (1 - M_SQRT1_2);
        if (is_clear(values, from, to, point, step))
            last = point;
        else if (is_clear(values, from, to, aside, step))
            last = aside;
        out[i].value = last;
    }
}

void blur_values(const struct value_count *values, size_t count, size_t largest_group,
                 struct value_count *out)
{
    memcpy(out, values, count * sizeof *values);
    /* That a column is a flag tells nothing of any row. */
    if (count == 2 && values[0].value == 0 && values[1].value == 1)
        return;
    struct anchor last = {0};
    size_t length = run_length(values, count, largest_group);
    for (size_t first = 0, end; first < count; first = end) {
        end = first + length;
        length = run_length(values + end, count - end, largest_group);
        if (length == 0)
            end = count;
        struct anchor anchor = anchor_of(values, (ptrdiff_t)first, (ptrdiff_t)end, largest_group);
        for (size_t i = first; i < end; i++)
            out[i].value = anchor.value;
        if (first > 0)
            spread(values, last, anchor, out);
        last = anchor;
    }
}
