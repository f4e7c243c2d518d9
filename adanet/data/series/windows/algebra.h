/* Short names for the arithmetic of signals, so that the code which builds a program reads as
 * formulas. Means skip missing values. */
#pragma once

#include "adanet/base/memory.h"
#include "adanet/data/series/windows/signals.h"

/* Defines sum(a, b) for two signals, and plus(a, number). */
#define OPERATOR(kind, of_signals, with_number)                              \
    static inline struct signal of_signals(struct signal a, struct signal b) \
    {                                                                        \
        return signal_combine(kind, a, b);                                   \
    }                                                                        \
    static inline struct signal with_number(struct signal a, double b)       \
    {                                                                        \
        return signal_combine(kind, a, signal_constant(a.program, b));       \
    }

OPERATOR(SIGNAL_ADD, sum, plus)
OPERATOR(SIGNAL_SUBTRACT, difference, minus)
OPERATOR(SIGNAL_MULTIPLY, product, times)
OPERATOR(SIGNAL_DIVIDE, ratio, over)
OPERATOR(SIGNAL_POWER, power, raised)
OPERATOR(SIGNAL_MAX, greater, at_least)
OPERATOR(SIGNAL_MIN, lesser, at_most)
OPERATOR(SIGNAL_OR, either, or_else)

static inline struct signal magnitude(struct signal a)
{
    return greater(a, times(a, -1));
}

static inline struct signal clipped(struct signal a, double bound)
{
    return at_most(at_least(a, -bound), bound);
}

/* 1 where `a` has a value other than 0, and else missing. */
static inline struct signal unless_zero(struct signal a)
{
    return ratio(a, a);
}

/* `a`, but missing wherever `b` is. */
static inline struct signal beside(struct signal a, struct signal b)
{
    return sum(a, times(b, 0));
}

static inline struct signal tail(struct signal a, int length)
{
    return length >= a.length ? a
                              : signal_mean(a, length, (struct taps){.first = a.length - length});
}

/* Each value gives way to the one some steps before it. */
static inline struct signal delayed(struct signal a, int steps)
{
    return signal_mean(a, a.length, (struct taps){.first = -steps});
}

/* The mean of `count` values, of which the latest lies `back` steps before the end. */
static inline struct signal mean_back(struct signal a, int back, int count)
{
    return signal_mean(a, 1, (struct taps){a.length - 1 - back, .count = count});
}

static inline struct signal mean(struct signal a)
{
    return mean_back(a, 0, a.length);
}

/* A mean in which each value has `decay` times the weight of the next. */
static inline struct signal faded_mean(struct signal a, double decay)
{
    return signal_mean(a, 1, (struct taps){a.length - 1, .count = a.length, .decay = decay});
}

/* A decay under which only the latest value that is not missing counts. */
#define LATEST 1e-9

/* The least-squares slope of y on x, with weights that fade likewise. */
static inline struct signal slope_of(struct signal y, struct signal x, double decay)
{
    x = beside(x, y);
    y = beside(y, x);
    x = difference(x, faded_mean(x, decay));
    y = difference(y, faded_mean(y, decay));
    return or_else(ratio(faded_mean(product(x, y), decay), faded_mean(product(x, x), decay)), 0);
}
