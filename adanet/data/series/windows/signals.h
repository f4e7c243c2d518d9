/* Arithmetic on a window of a series, held as data, so that the library and both exports compute
 * from one definition. A signal is a vector of doubles in which NaN is a missing value. One of
 * length 1 goes with any other. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum signal_kind {
    SIGNAL_INPUT,
    SIGNAL_CONSTANT,
    SIGNAL_RAMP, /* 1, 2, 3... */
    SIGNAL_MEAN, /* see struct taps */
    /* The rest go value by value, and give NaN where `a` is NaN, */
    SIGNAL_ADD,
    SIGNAL_SUBTRACT,
    SIGNAL_MULTIPLY,
    SIGNAL_DIVIDE, /* NaN for a divisor of 0 */
    SIGNAL_POWER,
    SIGNAL_MAX,
    SIGNAL_MIN,
    SIGNAL_OR, /* but this gives `b` there */
};

/* Value i of a mean takes `count` values, from `first + (i + phase) % period` backward by `stride`,
 * each with `decay` times the weight of the one before. It skips those that are missing or out of
 * range, and is missing itself unless `least` of them are left. */
struct taps {
    int first, phase, period, stride, count, least;
    double decay;
};

struct signal_node {
    enum signal_kind kind;
    int length;
    size_t start; /* of its values, among all the program's */
    int a, b;     /* earlier nodes */
    double constant;
    struct taps taps;
};

/* A zeroed program is empty. After a failure `failed` stays set, so that building needs one check.
 */
struct signal_program {
    struct signal_node *nodes;
    size_t count, capacity, value_count;
    bool failed;
};

struct signal {
    struct signal_program *program;
    int node, length;
};

/* For an input or a ramp. */
struct signal signal_new(struct signal_program *program, enum signal_kind kind, int length);
struct signal signal_constant(struct signal_program *program, double value);
struct signal signal_combine(enum signal_kind kind, struct signal a, struct signal b);

/* Zeros in `taps` stand for a period of `length`, and for 1 in the fields after it. */
struct signal signal_mean(struct signal a, int length, struct taps taps);

/* Computes the program's `value_count` values, of which the inputs must be in place. */
void signal_program_run(const struct signal_program *program, double *values);
void signal_program_free(struct signal_program *program);
