/* The losses that take exponentials. Regression's plain loop costs next to nothing as it is. */
#include <string.h>

#include "adanet/compute/cpu/simd/functions.h"
#include "adanet/compute/plain_losses.h"

/* ---- Logistic: lanes are rows ---- */

enum { CHUNK_ROWS = 64 };

struct logistic_chunk {
    float logits[CHUNK_ROWS], truths[CHUNK_ROWS], weights[CHUNK_ROWS];
};

/* Replaces the logits by their gradients, and gives the loss. */
static float logistic_chunk_loss(const struct loss_view *view, bool distill,
                                 struct logistic_chunk *chunk, int rows)
{
    vec total = vec_zero();
    for (int r = 0; r < rows; r += LANES) {
        vec logit = vec_load(chunk->logits + r, rows - r);
        vec truth = vec_load(chunk->truths + r, rows - r);
        vec weight = vec_load(chunk->weights + r, rows - r);
        vec yes = weight * (distill ? vec_sigmoid(truth) : truth);
        vec no = weight - yes;
        if (view->class_weights) {
            no *= view->class_weights[0];
            yes *= view->class_weights[1];
            logit += view->class_shifts[1] - view->class_shifts[0];
        }
        /* Both follow from the odds of the less likely label, which cannot overflow. */
        vec odds = vec_exp(-1, vec_abs(logit));
        vec against = vec_if_less(logit, vec_zero(), -yes, no);
        vec along = vec_if_less(logit, vec_zero(), no, -yes);
        total += vec_fma(yes + no, vec_log1p(odds), against * logit);
        vec_store(chunk->logits + r, vec_fma(along, odds, against) / (1.0f + odds), LANES);
    }
    return vec_sum(total);
}

static void logistic_loss(const struct op *op, const struct op_call *call)
{
    struct loss_view view = loss_at(call, &op->loss);
    struct logistic_chunk chunk;
    double total = 0;
    for (int first = 0; view.truth.data && first < call->row_count; first += CHUNK_ROWS) {
        int rows = MIN(CHUNK_ROWS, call->row_count - first);
        for (int c = 0; c < op->columns; c++) {
            for (int r = 0; r < rows; r++) {
                size_t source = table_row(call, first + r);
                chunk.logits[r] = loss_logit(&view, first + r, source, c);
                float truth = row_of(view.truth, source)[c];
                chunk.truths[r] = is_blank(op, truth) ? 0 : truth;
                chunk.weights[r] = is_blank(op, truth) ? 0 : loss_weight(&view, source);
            }
            total += logistic_chunk_loss(&view, op->loss.distill, &chunk, rows);
            for (int r = 0; r < rows; r++)
                put_gradient(op, row_of(view.gradient, first + r) + c, chunk.logits[r]);
        }
    }
    *call->loss += (float)total;
}

/* ---- Softmax: lanes are classes ---- */

/* One row of logits, with what is added to them. */
struct classes {
    const float *logits, *offset, *shifts;
    int count;
    float largest, sum; /* of exp(logit - largest) */
};

INLINE vec logits_from(const struct classes *classes, int c)
{
    int count = classes->count - c;
    vec logits = vec_load(classes->logits + c, count);
    if (classes->offset)
        logits += vec_load(classes->offset + c, count);
    if (classes->shifts)
        logits += vec_load(classes->shifts + c, count);
    return logits;
}

INLINE vec odds_from(const struct classes *classes, int c)
{
    return vec_first(vec_exp(1, logits_from(classes, c) - classes->largest), classes->count - c,
                     vec_zero());
}

INLINE void find_largest(struct classes *classes)
{
    vec largest = vec_set(-INFINITY);
    for (int c = 0; c < classes->count; c += LANES)
        largest = vec_max(largest, vec_first(logits_from(classes, c), classes->count - c, largest));
    classes->largest = vec_largest(largest);
}

INLINE void find_sum(struct classes *classes)
{
    vec sum = vec_zero();
    for (int c = 0; c < classes->count; c += LANES)
        sum += odds_from(classes, c);
    classes->sum = vec_sum(sum);
}

INLINE float learn_label(const struct loss_view *view, const struct classes *own, int label,
                         float weight, float *gradient)
{
    if (view->class_weights)
        weight *= view->class_weights[label];
    for (int c = 0; c < own->count; c += LANES)
        vec_store(gradient + c, odds_from(own, c) * (weight / own->sum), own->count - c);
    gradient[label] -= weight;
    return weight * (logf(own->sum) + (own->largest - logits_from(own, label)[0]));
}

INLINE vec masses_from(const struct loss_view *view, const struct classes *teacher, int c,
                       float weight)
{
    vec masses = odds_from(teacher, c) * (weight / teacher->sum);
    return view->class_weights ? masses * vec_load(view->class_weights + c, teacher->count - c)
                               : masses;
}

static float learn_teacher(const struct loss_view *view, const struct classes *own,
                           const float *truth, float weight, float *gradient)
{
    struct classes teacher = {.logits = truth, .count = own->count};
    find_largest(&teacher);
    find_sum(&teacher);
    vec masses = vec_zero();
    vec gaps = vec_zero();
    for (int c = 0; c < own->count; c += LANES) {
        vec mass = masses_from(view, &teacher, c, weight);
        masses += mass;
        gaps = vec_fma(mass, own->largest - logits_from(own, c), gaps);
    }
    float all_mass = vec_sum(masses);
    for (int c = 0; c < own->count; c += LANES) {
        vec pull =
            odds_from(own, c) * (all_mass / own->sum) - masses_from(view, &teacher, c, weight);
        vec_store(gradient + c, vec_load(gradient + c, own->count - c) + pull, own->count - c);
    }
    return all_mass * logf(own->sum) + vec_sum(gaps);
}

/* Each pass over a row waits on the one before, so a pass goes over many rows, which overlap. */
static void softmax_loss(const struct op *op, const struct op_call *call)
{
    struct loss_view view = loss_at(call, &op->loss);
    struct classes own[CHUNK_ROWS];
    double total = 0;
    for (int first = 0; view.truth.data && first < call->row_count; first += CHUNK_ROWS) {
        int rows = MIN(CHUNK_ROWS, call->row_count - first);
        for (int r = 0; r < rows; r++) {
            size_t source = table_row(call, first + r);
            __builtin_prefetch(row_of(view.truth, source));
            own[r] = (struct classes){
                .logits = row_of(view.logits, first + r),
                .offset = view.offset.data ? row_of(view.offset, source) : NULL,
                .shifts = view.class_shifts,
                .count = op->columns,
            };
            find_largest(&own[r]);
        }
        for (int r = 0; r < rows; r++)
            find_sum(&own[r]);
        for (int r = 0; r < rows; r++) {
            size_t source = table_row(call, first + r);
            const float *truth = row_of(view.truth, source);
            float weight = loss_weight(&view, source);
            float *gradient = row_of(view.gradient, first + r);
            if (op->loss.distill)
                total += learn_teacher(&view, &own[r], truth, weight, gradient);
            else if (is_blank(op, *truth))
                memset(gradient, 0, (size_t)op->columns * sizeof *gradient);
            else
                total += learn_label(&view, &own[r], (int)*truth, weight, gradient);
        }
    }
    *call->loss += (float)total;
}

static void any_loss(const struct op *op, const struct op_call *call)
{
    if (op->loss.kind == LOSS_LOGISTIC)
        logistic_loss(op, call);
    else if (op->loss.kind == LOSS_SOFTMAX)
        softmax_loss(op, call);
    else
        plain_loss(op, call);
}

void PER_ISA(install_losses)(struct kernels *kernels)
{
    kernels->run[OP_LOSS] = any_loss;
}
