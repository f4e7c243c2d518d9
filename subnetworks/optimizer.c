#include "subnetworks/optimizer.h"

#include <math.h>

static const char *const optimizer_names[] = {"sgd", "momentum", "adagrad", "adam", "adamw", NULL};
static const char *const schedule_names[] = {"constant", "exponential", "piecewise", "cosine",
                                             NULL};

static const struct field schedule_fields[] = {
    {FIELD(struct rate_schedule, name, CHOICE), .choices = schedule_names},
    {FIELD(struct rate_schedule, warmup_steps, LONG), 0, MAX_STEPS},
    {FIELD(struct rate_schedule, decay_steps, LONG), 0, MAX_STEPS},
    {FIELD(struct rate_schedule, decay_rate, NUMBER), 0, 1},
    {FIELD(struct rate_schedule, staircase, BOOL)},
    {FIELD(struct rate_schedule, alpha, NUMBER), 0, 1},
    {FIELD(struct rate_schedule, boundaries, NUMBERS), 0, MAX_STEPS},
    {FIELD(struct rate_schedule, values, NUMBERS), 0, MAX_SETTING},
    {0},
};

const struct field optimizer_fields[] = {
    {FIELD(struct optimizer, name, CHOICE), .choices = optimizer_names},
    {FIELD(struct optimizer, learning_rate, NUMBER), 0, MAX_SETTING},
    {FIELD(struct optimizer, momentum, NUMBER), 0, 0.999999},
    {FIELD(struct optimizer, beta1, NUMBER), 0, 0.999999},
    {FIELD(struct optimizer, beta2, NUMBER), 0, 0.999999},
    {FIELD(struct optimizer, epsilon, NUMBER), 1e-30, 1},
    {FIELD(struct optimizer, initial_accumulator, NUMBER), 0, MAX_SETTING},
    {FIELD(struct optimizer, weight_decay, NUMBER), 0, MAX_SETTING},
    {FIELD(struct optimizer, clip_norm, NUMBER), 0, MAX_SETTING},
    {FIELD(struct optimizer, schedule, OBJECT), .fields = schedule_fields},
    {0},
};

const struct optimizer optimizer_defaults = {
    .name = OPTIMIZER_ADAM,
    .learning_rate = 0.001,
    .momentum = 0.9,
    .beta1 = 0.9,
    .beta2 = 0.999,
    .epsilon = 1e-8,
    .initial_accumulator = 0.1,
    .schedule = {.decay_rate = 0.1},
};

adanet_status optimizer_check(const struct optimizer *optimizer, const char *where,
                              adanet_error *err)
{
    const struct rate_schedule *schedule = &optimizer->schedule;
    if (schedule->name != SCHEDULE_PIECEWISE)
        return ADANET_OK;
    if (schedule->values.count != schedule->boundaries.count + 1)
        return fail(err, ADANET_ERR_USAGE,
                    "%s.schedule has %d boundaries, so it needs %d values, not %d", where,
                    schedule->boundaries.count, schedule->boundaries.count + 1,
                    schedule->values.count);
    for (int i = 1; i < schedule->boundaries.count; i++) {
        if (schedule->boundaries.items[i] <= schedule->boundaries.items[i - 1])
            return fail(err, ADANET_ERR_USAGE, "%s.schedule.boundaries must rise", where);
    }
    return ADANET_OK;
}

static const char *idle_schedule_key(const struct rate_schedule *schedule)
{
    bool exponential = schedule->name == SCHEDULE_EXPONENTIAL;
    bool cosine = schedule->name == SCHEDULE_COSINE;
    if (!exponential && schedule->decay_rate != optimizer_defaults.schedule.decay_rate)
        return "schedule.decay_rate";
    if (!exponential && schedule->staircase)
        return "schedule.staircase";
    if (!exponential && !cosine && schedule->decay_steps > 0)
        return "schedule.decay_steps";
    if (!cosine && schedule->alpha > 0)
        return "schedule.alpha";
    if (schedule->name != SCHEDULE_PIECEWISE && schedule->values.count > 0)
        return "schedule.values";
    return NULL;
}

const char *optimizer_idle_key(const struct optimizer *optimizer)
{
    const struct optimizer *usual = &optimizer_defaults;
    bool adam = optimizer->name == OPTIMIZER_ADAM || optimizer->name == OPTIMIZER_ADAMW;
    if (optimizer->name != OPTIMIZER_MOMENTUM && optimizer->momentum != usual->momentum)
        return "momentum";
    if (optimizer->name != OPTIMIZER_ADAGRAD &&
        optimizer->initial_accumulator != usual->initial_accumulator)
        return "initial_accumulator";
    if (!adam && optimizer->beta1 != usual->beta1)
        return "beta1";
    if (!adam && optimizer->beta2 != usual->beta2)
        return "beta2";
    return idle_schedule_key(&optimizer->schedule);
}

static double scheduled_rate(const struct optimizer *optimizer, double step, double step_count)
{
    const struct rate_schedule *schedule = &optimizer->schedule;
    double periods = step / (schedule->decay_steps ? (double)schedule->decay_steps : step_count);
    int piece = 0;
    switch (schedule->name) {
    case SCHEDULE_CONSTANT:
        break;
    case SCHEDULE_EXPONENTIAL:
        return optimizer->learning_rate *
               pow(schedule->decay_rate, schedule->staircase ? floor(periods) : periods);
    case SCHEDULE_PIECEWISE:
        while (piece < schedule->boundaries.count && step > schedule->boundaries.items[piece])
            piece++;
        return schedule->values.items[piece];
    case SCHEDULE_COSINE:
        return optimizer->learning_rate *
               (schedule->alpha + (1 - schedule->alpha) * (1 + cos(M_PI * fmin(periods, 1))) / 2);
    }
    return optimizer->learning_rate;
}

double optimizer_rate(const struct optimizer *optimizer, int64_t step, int64_t step_count)
{
    int64_t warmup = optimizer->schedule.warmup_steps;
    double warmth = step < warmup ? (double)(step + 1) / (double)warmup : 1;
    return warmth * scheduled_rate(optimizer, (double)step, (double)MAX(step_count, 1));
}
