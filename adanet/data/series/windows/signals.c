#include "adanet/data/series/windows/signals.h"

#include <math.h>

#include "adanet/base/memory.h"

static struct signal add_node(struct signal_program *program, struct signal_node node)
{
    program->failed =
        program->failed || !RESERVE(program->nodes, program->capacity, program->count + 1);
    if (program->failed)
        return (struct signal){program, 0, node.length};
    node.start = program->value_count;
    program->value_count += (size_t)node.length;
    program->nodes[program->count] = node;
    return (struct signal){program, (int)program->count++, node.length};
}

struct signal signal_new(struct signal_program *program, enum signal_kind kind, int length)
{
    return add_node(program, (struct signal_node){kind, .length = length});
}

struct signal signal_constant(struct signal_program *program, double value)
{
    return add_node(program, (struct signal_node){SIGNAL_CONSTANT, 1, .constant = value});
}

struct signal signal_combine(enum signal_kind kind, struct signal a, struct signal b)
{
    return add_node(a.program,
                    (struct signal_node){kind, MAX(a.length, b.length), .a = a.node, .b = b.node});
}

struct signal signal_mean(struct signal a, int length, struct taps taps)
{
    taps.period = taps.period ? taps.period : length;
    taps.stride = MAX(taps.stride, 1);
    taps.count = MAX(taps.count, 1);
    taps.least = MAX(taps.least, 1);
    taps.decay = taps.decay > 0 ? taps.decay : 1;
    return add_node(a.program,
                    (struct signal_node){SIGNAL_MEAN, length, .a = a.node, .taps = taps});
}

void signal_program_free(struct signal_program *program)
{
    free(program->nodes);
}

/* ---- Running ---- */

static double mean_from(const double *a, int length, const struct taps *taps, int at)
{
    double sum = 0, total = 0, weight = 1;
    int known = 0;
    for (int k = 0; k < taps->count && at >= 0; k++, at -= taps->stride) {
        if (at < length && !isnan(a[at])) {
            sum += weight * a[at];
            total += weight;
            known++;
        }
        weight *= taps->decay;
    }
    return known >= taps->least ? sum / total : NAN;
}

/* The same in linear time, for plain moving averages, which a long season makes wide. What has left
 * is summed apart from what has entered, so that a run of zeros gives exactly zero. */
static void slide(const double *a, int length, const struct signal_node *node, double *out)
{
    const struct taps *taps = &node->taps;
    double entered = 0, left = 0;
    int known = 0;
    for (int at = 0; at < taps->first + node->length; at++) {
        int old = at - taps->count;
        if (at < length && !isnan(a[at]))
            entered += a[at], known++;
        if (old >= 0 && old < length && !isnan(a[old]))
            left += a[old], known--;
        if (at >= taps->first)
            out[at - taps->first] = known >= taps->least ? (entered - left) / known : NAN;
    }
}

static void take_means(const double *a, int length, const struct signal_node *node, double *out)
{
    const struct taps *taps = &node->taps;
    if (taps->count > 2 && taps->decay == 1 && taps->stride == 1 && taps->first >= 0 &&
        taps->phase == 0 && taps->period == node->length && node->length > 1) {
        slide(a, length, node, out);
        return;
    }
    for (int i = 0, phase = taps->phase % taps->period; i < node->length; i++) {
        int at = taps->first + phase;
        if (taps->count > 1)
            out[i] = mean_from(a, length, taps, at);
        else
            out[i] = at >= 0 && at < length ? a[at] : NAN;
        phase = phase + 1 < taps->period ? phase + 1 : 0;
    }
}

#define FOR_EACH_VALUE(expression)                                            \
    for (int i = 0; i < node->length; i++, left += a_step, right += b_step) { \
        double a = *left, b = *right;                                         \
        out[i] = (expression);                                                \
    }

static void compute(const struct signal_program *program, const struct signal_node *node,
                    double *values)
{
    const struct signal_node *first = &program->nodes[node->a], *second = &program->nodes[node->b];
    const double *left = values + first->start, *right = values + second->start;
    int a_step = first->length > 1, b_step = second->length > 1;
    double *out = values + node->start;
    switch (node->kind) {
    case SIGNAL_INPUT:
        break;
    case SIGNAL_CONSTANT:
        *out = node->constant;
        break;
    case SIGNAL_RAMP:
        for (int i = 0; i < node->length; i++)
            out[i] = i + 1;
        break;
    case SIGNAL_MEAN:
        take_means(left, first->length, node, out);
        break;
    case SIGNAL_ADD:
        FOR_EACH_VALUE(a + b)
        break;
    case SIGNAL_SUBTRACT:
        FOR_EACH_VALUE(a - b)
        break;
    case SIGNAL_MULTIPLY:
        FOR_EACH_VALUE(a * b)
        break;
    case SIGNAL_DIVIDE:
        FOR_EACH_VALUE(b == 0 ? NAN : a / b)
        break;
    case SIGNAL_POWER:
        FOR_EACH_VALUE(pow(a, b))
        break;
    case SIGNAL_MAX:
        FOR_EACH_VALUE(a < b ? b : a)
        break;
    case SIGNAL_MIN:
        FOR_EACH_VALUE(a > b ? b : a)
        break;
    case SIGNAL_OR:
        FOR_EACH_VALUE(isnan(a) ? b : a)
        break;
    }
}

void signal_program_run(const struct signal_program *program, double *values)
{
    for (size_t i = 0; i < program->count; i++)
        compute(program, &program->nodes[i], values);
}
