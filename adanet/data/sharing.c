#include "adanet/data/sharing.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define CLEARANCE 0.125 /* of the usual gap between values */

enum {
    RUN_ROWS = 5, /* enough that a run has a wide gap, and more than a row's usual copies */
    SMALL_COUNTS = 100,
};

/* Groups and copies are not known here, so a telling value needs more rows than one could have. */
static bool is_common(struct value_count value, size_t largest_group)
{
    if (fabs(value.value) < SMALL_COUNTS && value.value == floor(value.value))
        return is_shared(value.count);
    return value.count >= RUN_ROWS && value.count > largest_group;
}

/* The grid is shifted off the round numbers that tables hold. */
double blur_number(double value, double width)
{
    double step = ldexp(1, ilogb(fmax(width, DBL_MIN)));
    return (round(value / step - M_SQRT1_2) + M_SQRT1_2) * step;
}

double point_between(double low, double high)
{
    return blur_number(low / 2 + high / 2, high / 2 - low / 2);
}

/* The one number that a run of a few rows gives away, and its place among the values. */
struct anchor {
    double place, value;
};

static struct anchor anchor_of(const struct value_count *values, size_t first, size_t end,
                               size_t largest_group)
{
    size_t widest = first + 1;
    for (size_t i = first; i < end; i++) {
        if (is_common(values[i], largest_group))
            return (struct anchor){(double)i, values[i].value};
        if (i > widest &&
            values[i].value - values[i - 1].value > values[widest].value - values[widest - 1].value)
            widest = i;
    }
    if (widest == end) { /* the column's only value */
        double value = values[first].value;
        return (struct anchor){(double)first, point_between(fmin(value, 0), fmax(value, 0))};
    }
    return (struct anchor){(double)widest - 0.5,
                           point_between(values[widest - 1].value, values[widest].value)};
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
    for (size_t i = (size_t)from.place; (double)i <= ceil(to.place); i++)
        if (!(fabs(values[i].value - point) > CLEARANCE * step))
            return false;
    return true;
}

/* Spaces the values between two anchors evenly, which keeps detail where there are many. A point
 * that happens to lie near a row's value moves aside, or else repeats the one before. */
static void spread(const struct value_count *values, struct anchor from, struct anchor to,
                   struct value_count *out)
{
    double step = to.value / (to.place - from.place) - from.value / (to.place - from.place);
    double last = from.value;
    for (size_t i = (size_t)from.place + 1; (double)i < to.place; i++) {
        double point = from.value + step * ((double)i - from.place);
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
    for (size_t first = 0, end; first < count; first = end) {
        end = first + run_length(values + first, count - first, largest_group);
        if (end == first || run_length(values + end, count - end, largest_group) == 0)
            end = count;
        struct anchor anchor = anchor_of(values, first, end, largest_group);
        for (size_t i = first; i < end; i++)
            out[i].value = anchor.value;
        if (first > 0)
            spread(values, last, anchor, out);
        last = anchor;
    }
}
