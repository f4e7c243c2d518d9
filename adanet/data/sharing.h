/* The rule for all that leaves a table in a model or a report: it rests on several rows. Store a
 * text only if is_shared(), and take numbers from shares_blur(). */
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

/* A number, and how many rows have it. */
struct value_count {
    double value;
    size_t count;
};

/* Gathers rising `shares` into runs of a few rows, each with one number to stand for it: a value
 * that is shared, or else one that no row has. No group has more than `largest_group` rows. `out`
 * needs room for `count`; gives the number of runs. */
size_t shares_blur(const struct value_count *shares, size_t count, size_t largest_group,
                   struct value_count *out);
