#include "ensemble/mixture/trainer.h"

#include <math.h>
#include <string.h>

/* The state's first values. The optimizer's two moments per value follow. */
enum { STATE_LOSS, STATE_PENALTY, STATE_TOTAL_WEIGHT, STATE_MOMENTS };

struct mixture_trainer {
    struct arena arena;
    const struct ensembler *ensembler;
    struct mixture *mixture;
    double decay;
    size_t weight_count;
    size_t trained_count; /* the weights, and the bias if it is used; 0 unless they are trained */
    double *state;
    float *logits, *logit_gradient;
    double *gradient;
};

static size_t state_count(const struct mixture_trainer *trainer)
{
    return STATE_MOMENTS + 2 * trainer->trained_count;
}

static double *moments_of(const struct mixture_trainer *trainer, size_t value)
{
    return trainer->state + STATE_MOMENTS + 2 * value;
}

adanet_status mixture_trainer_new(const struct ensembler *ensembler, struct mixture *mixture,
                                  double adanet_loss_decay, int max_rows,
                                  struct mixture_trainer **out, adanet_error *err)
{
    *out = NULL;
    struct mixture_trainer made = {
        .ensembler = ensembler,
        .mixture = mixture,
        .decay = adanet_loss_decay,
        .weight_count = mixture->bias - mixture->values,
    };
    size_t logit_count = (size_t)max_rows * mixture->objective->logit_count;
    if (ensembler->mixture_weights == WEIGHTS_TRAINED) {
        made.trained_count = ensembler->use_bias ? mixture->value_count : made.weight_count;
        made.logit_gradient = ARENA_NEW(&made.arena, float, logit_count);
        made.gradient = ARENA_NEW(&made.arena, double, mixture->value_count);
    }
    made.logits = ARENA_NEW(&made.arena, float, logit_count);
    made.state = ARENA_NEW(&made.arena, double, state_count(&made));
    struct mixture_trainer *trainer = ARENA_NEW(&made.arena, struct mixture_trainer, 1);
    if (made.arena.failed) {
        arena_free(&made.arena);
        return fail_memory(err);
    }
    if (ensembler->optimizer.name == OPTIMIZER_ADAGRAD)
        for (size_t i = 0; i < made.trained_count; i++)
            moments_of(&made, i)[1] = ensembler->optimizer.initial_accumulator;
    *trainer = made;
    *out = trainer;
    return ADANET_OK;
}

void mixture_trainer_free(struct mixture_trainer *trainer)
{
    if (trainer)
        arena_free(&trainer->arena);
}

/* The gradient of adanet_loss. A weight of zero feels no penalty. */
static void differentiate(struct mixture_trainer *trainer, const struct mixture_batch *batch)
{
    const struct mixture *mixture = trainer->mixture;
    double *gradient = trainer->gradient;
    memset(gradient, 0, mixture->value_count * sizeof *gradient);
    mixture_add_gradient(mixture, batch->inputs, batch->labels.count, trainer->logit_gradient,
                         gradient);
    for (int j = 0; j < mixture->term_count; j++) {
        const struct mixture_term *term = &mixture->terms[j];
        double coefficient = ensembler_l1(trainer->ensembler, term);
        for (size_t i = term->first; i < term->first + term->count; i++)
            gradient[i] += coefficient * ((mixture->values[i] > 0) - (mixture->values[i] < 0));
    }
}

static double clip_factor(const struct mixture_trainer *trainer)
{
    double limit = trainer->ensembler->optimizer.clip_norm, square = 0;
    for (size_t i = 0; i < trainer->trained_count; i++)
        square += trainer->gradient[i] * trainer->gradient[i];
    return limit > 0 && square > limit * limit ? limit / sqrt(square) : 1;
}

static void update(struct mixture_trainer *trainer, int64_t step, int64_t step_count)
{
    const struct optimizer *optimizer = &trainer->ensembler->optimizer;
    double rate = optimizer_rate(optimizer, step, step_count), clip = clip_factor(trainer);
    double first_share = 1 - pow(optimizer->beta1, (double)step + 1);
    double second_share = 1 - pow(optimizer->beta2, (double)step + 1);

    for (size_t i = 0; i < trainer->trained_count; i++) {
        double *value = &trainer->mixture->values[i], *moments = moments_of(trainer, i);
        double slope = clip * trainer->gradient[i];
        double decay = i < trainer->weight_count ? optimizer->weight_decay * *value : 0;
        if (optimizer->name == OPTIMIZER_ADAMW)
            *value -= rate * decay;
        else
            slope += decay;

        switch (optimizer->name) {
        case OPTIMIZER_SGD:
            *value -= rate * slope;
            break;
        case OPTIMIZER_MOMENTUM:
            moments[0] = optimizer->momentum * moments[0] + slope;
            *value -= rate * moments[0];
            break;
        case OPTIMIZER_ADAGRAD:
            moments[1] += slope * slope;
            if (slope != 0)
                *value -= rate * slope / (sqrt(moments[1]) + optimizer->epsilon);
            break;
        case OPTIMIZER_ADAM:
        case OPTIMIZER_ADAMW:
            moments[0] += (1 - optimizer->beta1) * (slope - moments[0]);
            moments[1] += (1 - optimizer->beta2) * (slope * slope - moments[1]);
            if (moments[0] != 0)
                *value -= rate * (moments[0] / first_share) /
                          (sqrt(moments[1] / second_share) + optimizer->epsilon);
            break;
        }
    }
}

static void feed(double *average, double decay, double value)
{
    *average = decay * *average + (1 - decay) * value;
}

struct mixture_losses mixture_trainer_step(struct mixture_trainer *trainer,
                                           const struct mixture_batch *batch, int64_t step,
                                           int64_t step_count)
{
    const struct mixture *mixture = trainer->mixture;
    mixture_apply(mixture, batch->inputs, batch->labels.count, trainer->logits);
    struct mixture_losses losses = {
        objective_loss(mixture->objective, trainer->logits, &batch->labels,
                       trainer->logit_gradient),
        ensembler_penalty(trainer->ensembler, mixture),
    };
    feed(&trainer->state[STATE_LOSS], trainer->decay, losses.loss);
    feed(&trainer->state[STATE_PENALTY], trainer->decay, losses.penalty);
    feed(&trainer->state[STATE_TOTAL_WEIGHT], trainer->decay, 1);
    if (trainer->trained_count > 0) {
        differentiate(trainer, batch);
        update(trainer, step, step_count);
    }
    return losses;
}

struct mixture_losses mixture_trainer_average(const struct mixture_trainer *trainer)
{
    const double *state = trainer->state;
    double total = state[STATE_TOTAL_WEIGHT];
    if (total == 0)
        return (struct mixture_losses){0};
    return (struct mixture_losses){state[STATE_LOSS] / total, state[STATE_PENALTY] / total};
}

double *mixture_trainer_state(struct mixture_trainer *trainer, size_t *count)
{
    *count = state_count(trainer);
    return trainer->state;
}
