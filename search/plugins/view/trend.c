#include "search/plugins/view/trend.h"

#include <math.h>

/* In gaps between quartiles. Evenly spread values span 2, and a bell curve's 4 or more. */
#define WIDEST_RANGE 2.5
#define CLEAR_ERRORS 3.5
/* What a parabola may add to the line, as a share of the line's own rise. */
#define SLIGHT_BEND 0.3

enum { FEWEST_VALUES = 5, MOST_ROWS = 20000 };

/* Sums over the rows that have both the number x and the target y. */
struct moments {
    double x[5], xy[3], yy; /* x[p] sums x to the power p, and xy[p] that times y */
    double least, greatest;
};

static struct moments sum_moments(const struct dataset *dataset, int number, int target)
{
    const struct rows *rows = &dataset->rows;
    struct moments sums = {.least = INFINITY, .greatest = -INFINITY};
    size_t stride = dataset->training_count / MOST_ROWS + 1;
    for (size_t row = 0; row < dataset->training_count; row += stride) {
        double x = rows->numbers[row * (size_t)rows->number_count + (size_t)number];
        double y = rows->targets[row * (size_t)rows->target_count + (size_t)target];
        if (isnan(x) || isnan(y))
            continue;
        double power = 1;
        for (size_t p = 0; p < COUNT_OF(sums.x); p++) {
            sums.x[p] += power;
            if (p < COUNT_OF(sums.xy))
                sums.xy[p] += power * y;
            power *= x;
        }
        sums.yy += y * y;
        sums.least = fmin(sums.least, x);
        sums.greatest = fmax(sums.greatest, x);
    }
    return sums;
}

/* Splits the target's squares among a line, a parabola and the rest, by least squares. */
static bool is_straight(const struct moments *sums)
{
    const double *x = sums->x, *xy = sums->xy, count = x[0];
    double xx = x[2] - x[1] * x[1] / count, x_y = xy[1] - x[1] * xy[0] / count;
    double xq = x[3] - x[1] * x[2] / count; /* q is x squared */
    double qq = x[4] - x[2] * x[2] / count - xq * xq / xx;
    double q_y = xy[2] - x[2] * xy[0] / count - xq * x_y / xx;

    double line = x_y * x_y / xx, bend = q_y * q_y / qq;
    double rest = sums->yy - xy[0] * xy[0] / count - line - bend;
    double chance = CLEAR_ERRORS * CLEAR_ERRORS * rest / (count - 3);
    return count >= FEWEST_VALUES && line > chance &&
           bend < fmax(chance, SLIGHT_BEND * SLIGHT_BEND * line);
}

bool number_has_trend(const struct dataset *dataset, int number)
{
    const struct encoder *encoder = dataset->encoder;
    const struct number_feature *feature = &encoder->numbers[number];
    bool is_date = encoder->inputs[feature->input].type == COLUMN_DATETIME;
    if (feature->part != PART_VALUE || feature->knot_count < 3 ||
        encoder->inputs[feature->input].type == COLUMN_IMAGE)
        return false;
    for (int t = 0; t < encoder->target_count; t++) {
        if (target_has_labels(&encoder->targets[t]))
            continue;
        struct moments sums = sum_moments(dataset, number, t);
        if ((is_date || sums.greatest - sums.least <= WIDEST_RANGE) && is_straight(&sums))
            return true;
    }
    return false;
}
