/* The rule for all that leaves a table in a model or a report: it rests on several rows. Store a
 * text only if is_shared(), and take numbers from blur_values(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { FEWEST_OWNERS = 2 };

/* Whether a value is no one's own. A row is an owner, but a group's rows are one, as are copies. */
static inline bool is_shared(size_t owners)
{
    return owners >= FEWEST_OWNERS;
}

/* The nearest point of a grid whose step is over half of `width`, and at most that. */
double blur_number(double value, double width);

/* A point in the middle half of a gap, too coarse for one end to be worked out from the other. */
double point_between(double low, double high);

/* A number, and how many rows have it. */
struct value_count {
    double value;
    size_t count;
};

/* Copies rising `values` to `out`, with each that is not common replaced by a nearby number that
 * no row has and that rests on several. They still never fall. No group has more than
 * `largest_group` rows. */
void blur_values(const struct value_count *values, size_t count, size_t largest_group,
                 struct value_count *out);
