/* An optimizer's settings, for subnetworks and mixture weights alike. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/compute/kinds.h"

/* Bounds on settings, low enough that arithmetic on them cannot overflow. */
#define MAX_STEPS 1e12
#define MAX_SETTING 1e30

enum schedule_kind { SCHEDULE_CONSTANT, SCHEDULE_EXPONENTIAL, SCHEDULE_PIECEWISE, SCHEDULE_COSINE };

struct rate_schedule {
    enum schedule_kind name;
    int64_t warmup_steps;
    int64_t decay_steps; /* 0 means all the steps of training */
    double decay_rate;   /* exponential: the factor per decay_steps */
    bool staircase;
    double alpha;                          /* cosine: the last rate, as a share of the first */
    struct number_list boundaries, values; /* piecewise: values[i] holds through boundaries[i] */
};

struct optimizer {
    enum optimizer_kind name;
    double learning_rate;
    double momentum, beta1, beta2, epsilon, initial_accumulator;
    double weight_decay; /* never applied to biases or to layer norm */
    double clip_norm;    /* the most that the whole gradient's length may be; 0 for no limit */
    struct rate_schedule schedule;
};

extern const struct field optimizer_fields[];
extern const struct optimizer optimizer_defaults;

/* The checks that span several keys. */
adanet_status optimizer_check(const struct optimizer *optimizer, const char *where,
                              adanet_error *err);

/* A key that has left its default although this optimizer or schedule never reads it, or NULL. */
const char *optimizer_idle_key(const struct optimizer *optimizer);

/* The learning rate at `step`, counted from 0, of `step_count`. */
double optimizer_rate(const struct optimizer *optimizer, int64_t step, int64_t step_count);
