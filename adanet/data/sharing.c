#include "adanet/data/sharing.h"

#include <float.h>
#include <math.h>

enum {
    RUN_ROWS = 5, /* enough that a run has a wide gap, and more than a row's usual copies */
    SMALL_COUNTS = 100,
};

/* Groups and copies are not known here, so a telling value needs more rows than one could have. */
static bool is_common(struct value_count share, size_t largest_group)
{
    if (fabs(share.value) < SMALL_COUNTS && share.value == floor(share.value))
        return is_shared(share.count);
    return share.count >= RUN_ROWS && share.count > largest_group;
}

/* The grid is shifted off the round numbers that tables hold. */
double blur_number(double value, double width)
{
    double step = ldexp(1, ilogb(fmax(width, DBL_MIN)));
    return (round(value / step - M_SQRT1_2) + M_SQRT1_2) * step;
}

/* A point in the middle half of a gap, too coarse for one end to be worked out from the other. */
static double point_between(double low, double high)
{
    return blur_number(low / 2 + high / 2, high / 2 - low / 2);
}

static double stand_in(const struct value_count *run, size_t count, size_t largest_group)
{
    size_t widest = 1;
    for (size_t i = 0; i < count; i++) {
        if (is_common(run[i], largest_group))
            return run[i].value;
        if (i > 1 && run[i].value - run[i - 1].value > run[widest].value - run[widest - 1].value)
            widest = i;
    }
    if (count == 1)
        return point_between(fmin(run->value, 0), fmax(run->value, 0));
    return point_between(run[widest - 1].value, run[widest].value);
}

/* How many of the shares make up the next run; 0 if they are too few for one. */
static size_t run_length(const struct value_count *shares, size_t count, size_t largest_group)
{
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        rows += shares[i].count;
        if (is_common(shares[i], largest_group) || (i > 0 && rows >= RUN_ROWS))
            return i + 1;
    }
    return 0;
}

size_t shares_blur(const struct value_count *shares, size_t count, size_t largest_group,
                   struct value_count *out)
{
    /* That a column is a flag tells nothing of any row. */
    bool is_flag = count == 2 && shares[0].value == 0 && shares[1].value == 1;
    size_t runs = 0;
    for (size_t length; count > 0; shares += length, count -= length) {
        length = is_flag ? 1 : run_length(shares, count, largest_group);
        if (!is_flag && (!length || !run_length(shares + length, count - length, largest_group)))
            length = count;
        out[runs] = (struct value_count){
            .value = is_flag ? shares->value : stand_in(shares, length, largest_group)};
        for (size_t i = 0; i < length; i++)
            out[runs].count += shares[i].count;
        runs++;
    }
    return runs;
}
