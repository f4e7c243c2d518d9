#include "adanet/heads/shared_quantile.h"

#include "adanet/base/memory.h"
#include "adanet/compute/float_bits.h"
#include "adanet/data/sharing.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

#define SIGN_BIT 0x80000000U

/* Groups and copies are not known here, so a value that is kept needs more rows than one is likely
 * to have. To step aside from fewer costs little loss. */
#define FEWEST_TIES 5
#define LEAST_TIED_SHARE 0.05

/* Keys rise as their floats do. */
static uint32_t key_of(float value)
{
    uint32_t bits = (uint32_t)bits_of_float(value);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static float value_of(uint32_t key)
{
    return float_of_bits((int32_t)(key & SIGN_BIT ? key & ~SIGN_BIT : ~key));
}

/* The least value with more than `below` of weight at or under it, found one digit at a time. */
static float select_value(const struct target_column *column, double below)
{
    uint64_t found = 0;
    for (int shift = 2 * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        double weights[DIGITS] = {0};
        uint64_t last = 0, digit = 0;
        for (size_t r = 0; r < column->labels->count; r++) {
            uint64_t key = key_of(column->values[r * column->stride]) >> shift;
            if (key / DIGITS != found || target_column_weight(column, r) == 0)
                continue;
            weights[key % DIGITS] += target_column_weight(column, r);
            last = MAX(last, key % DIGITS);
        }
        while (digit < last && weights[digit] <= below)
            below -= weights[digit++];
        found = found * DIGITS + digit;
    }
    return value_of((uint32_t)found);
}

/* What lies around a value. */
struct surroundings {
    double weight_below, weight_at;
    double lower, higher; /* the nearest other values, or infinities */
    size_t ties;
};

static struct surroundings look_around(const struct target_column *column, float value)
{
    struct surroundings around = {.lower = -INFINITY, .higher = INFINITY};
    for (size_t r = 0; r < column->labels->count; r++) {
        double weight = target_column_weight(column, r), own = column->values[r * column->stride];
        if (weight == 0)
            continue;
        if (own < value) {
            around.weight_below += weight;
            around.lower = MAX(around.lower, own);
        } else if (own > value) {
            around.higher = MIN(around.higher, own);
        } else {
            around.weight_at += weight;
            around.ties++;
        }
    }
    return around;
}

float shared_quantile(const struct target_column *column, double level)
{
    double total = 0;
    size_t rows = 0;
    for (size_t r = 0; r < column->labels->count; r++) {
        total += target_column_weight(column, r);
        rows += target_column_weight(column, r) > 0;
    }
    if (!is_shared(rows))
        return 0;
    float value = select_value(column, level * total);
    struct surroundings around = look_around(column, value);
    if (around.ties == rows ||
        (around.ties >= FEWEST_TIES && (double)around.ties >= LEAST_TIED_SHARE * (double)rows))
        return value;

    /* The pinball loss rises by these slopes on the way down and up. */
    double down = level * total - around.weight_below, up = around.weight_at - down;
    bool goes_down =
        isinf(around.higher) ||
        (!isinf(around.lower) && down * (value - around.lower) <= up * (around.higher - value));
    return (float)(goes_down ? point_between(around.lower, value)
                             : point_between(value, around.higher));
}
