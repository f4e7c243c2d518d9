#include "ensemble/model/outputs.h"

#include <math.h>
#include <stdlib.h>

#include "adanet/data/values/number.h"
#include "ensemble/model/intervals/spread.h"

/* A target's columns are its prediction, the bounds of any interval, and then its details. */
static int bound_count(const struct model *model, const struct head *head)
{
    return model->interval > 0 && !head_has_labels(head) ? 2 : 0;
}

static int detail_count(const struct head *head, struct output_style style)
{
    if (style.logits)
        return head->logit_count;
    if (!head_has_labels(head))
        return head_value_count(head) - 1;
    int labels = head_label_count(head);
    return style.top_k ? 2 * MIN(style.top_k, labels) : labels;
}

static const char *level_name(const char *prefix, double level, struct arena *arena)
{
    char text[NUMBER_TEXT_SIZE];
    return arena_printf(arena, "%sq%s", prefix, text_of_double(level, text));
}

const char *output_quantile_name(const struct head *head, int value, struct arena *arena)
{
    return level_name("", head_level(head, head_value_rank(head, value)), arena);
}

static struct output_column detail_column(const struct head *head, const struct target *target,
                                          struct output_style style, int index, struct arena *arena)
{
    struct output_column column = {.kind = OUTPUT_SCORE, .target = target};
    if (style.logits && head->logit_count == 1) {
        column.name = "logit";
    } else if (style.logits && !head_has_labels(head)) {
        column.name = level_name("logit_", head_level(head, index), arena);
    } else if (!head_has_labels(head)) {
        column.name = output_quantile_name(head, 1 + index, arena);
        column.kind = OUTPUT_VALUE;
    } else if (style.logits || !style.top_k) {
        column.name =
            arena_printf(arena, "%s_%s", style.logits ? "logit" : "prob", target->labels[index]);
    } else {
        bool is_label = index % 2 == 0;
        column.name = arena_printf(arena, "top%d_%s", index / 2 + 1, is_label ? "label" : "prob");
        column.kind = is_label ? OUTPUT_LABEL : OUTPUT_SCORE;
    }
    return column;
}

const char *output_name(const struct encoder *encoder, const struct target *target,
                        const char *name, struct arena *arena)
{
    if (!name || encoder->target_count == 1)
        return name;
    return arena_printf(arena, "%s.%s", target->name, name);
}

adanet_status output_layout_new(const struct model *model, struct output_style style,
                                struct arena *arena, struct output_layout *out, adanet_error *err)
{
    const struct encoder *encoder = model->context.encoder;
    size_t count = 0;
    size_t most_labels = 0;
    for (int t = 0; t < encoder->target_count; t++) {
        struct head head = objective_head_of(model->context.objective, t);
        count += 1 + (size_t)(bound_count(model, &head) + detail_count(&head, style));
        most_labels = MAX(most_labels, (size_t)encoder->targets[t].label_count);
    }
    *out = (struct output_layout){
        .style = style,
        .columns = ARENA_NEW(arena, struct output_column, count),
        .count = count,
        .room = style.top_k ? count + most_labels : count,
    };
    if (!out->columns)
        return fail_memory(err);

    struct output_column *column = out->columns;
    for (int t = 0; t < encoder->target_count; t++) {
        const struct target *target = &encoder->targets[t];
        struct head head = objective_head_of(model->context.objective, t);
        enum output_kind kind = head_has_labels(&head) ? OUTPUT_LABEL : OUTPUT_VALUE;
        *column++ = (struct output_column){"prediction", kind, target};
        for (int i = 0; i < bound_count(model, &head); i++)
            *column++ = (struct output_column){i == 0 ? "lower" : "upper", kind, target};
        for (int i = 0; i < detail_count(&head, style); i++)
            *column++ = detail_column(&head, target, style, i, arena);
    }
    for (size_t i = 0; i < count; i++) {
        column = &out->columns[i];
        column->name = output_name(encoder, column->target, column->name, arena);
    }
    return arena->failed ? fail_memory(err) : ADANET_OK;
}

/* Fills `count` numbers with pairs of a label and its probability, which it crosses off. */
static void rank_labels(double *probabilities, int label_count, int count, double *out)
{
    for (int pair = 0; pair < count; pair += 2) {
        int best = 0;
        for (int i = 1; i < label_count; i++)
            best = probabilities[i] > probabilities[best] ? i : best;
        out[pair] = best;
        out[pair + 1] = probabilities[best];
        probabilities[best] = -1;
    }
}

/* One row, on its way to its outputs. */
struct source {
    const struct model *model;
    struct output_style style;
    const struct rows *rows;
    size_t row;
    const float *logits;
};

/* These two write a target's prediction, and what follows it unless that is its logits. */
static void compute_values(const struct source *source, const struct head *head, double *out)
{
    const struct model *model = source->model;
    const struct target *target = &model->context.encoder->targets[head->first_target];
    struct row_frame frame = rows_frame(source->rows, source->row);
    float values[MAX_VALUES];
    head_values(head, source->logits, values);
    *out++ = target_prediction(target, frame, values[0]);
    if (model->interval > 0) {
        double reach = spread_reach(&model->spreads[head->first_target], model->interval,
                                    (struct cued_row){source->rows, source->row, values[0]});
        struct interval interval = interval_around(target, frame, values[0], reach);
        *out++ = interval.lower;
        *out++ = interval.upper;
    }
    for (int i = 1; !source->style.logits && i < head_value_count(head); i++)
        *out++ = target_prediction(target, frame, values[i]);
}

static void compute_labels(const struct source *source, const struct head *head, double *out,
                           double *spare)
{
    *out++ = head_decide(head, source->logits, source->model->thresholds);
    if (source->style.top_k) {
        head_probabilities(head, source->logits, spare);
        rank_labels(spare, head_label_count(head), detail_count(head, source->style), out);
    } else if (!source->style.logits) {
        head_probabilities(head, source->logits, out);
    }
}

void outputs_compute(const struct model *model, const struct output_layout *layout,
                     const struct rows *rows, size_t row, const float *logits, double *out)
{
    const struct objective *objective = model->context.objective;
    const struct source source = {model, layout->style, rows, row, logits};
    double *spare = out + layout->count;
    for (int t = 0; t < objective->target_count; t++) {
        struct head head = objective_head_of(objective, t);
        if (head_has_labels(&head))
            compute_labels(&source, &head, out, spare);
        else
            compute_values(&source, &head, out);
        out += 1 + bound_count(model, &head) + detail_count(&head, layout->style);
        if (layout->style.logits)
            for (int k = 0; k < head.logit_count; k++)
                out[k - head.logit_count] = logits[head.first_logit + k];
    }
}

/* What a float holds; any further digits would be noise. */
enum { SIGNIFICANT_DIGITS = 8 };

/* Writes units / 10^decimals without printf(), which would cost more than most networks. */
static void add_decimal(struct buffer *out, long long units, int decimals)
{
    for (; decimals > 0 && units % 10 == 0; decimals--)
        units /= 10;
    char text[NUMBER_TEXT_SIZE];
    char *start = text + sizeof text;
    long long rest = llabs(units);
    for (int place = 0; rest > 0 || place <= decimals; place++, rest /= 10) {
        if (place == decimals && place > 0)
            *--start = '.';
        *--start = (char)('0' + rest % 10);
    }
    if (units < 0)
        *--start = '-';
    buffer_add(out, start, (size_t)(text + sizeof text - start));
}

void output_add_number(struct buffer *out, double value, double size)
{
    enum { MOST_DECIMALS = 14 };
    double exponent = size > 0 ? floor(log10(size)) : 0;
    double decimals = fmax(0, SIGNIFICANT_DIGITS - 1 - exponent);
    double units =
        value * (decimals <= EXACT_EXPONENT ? number_scale(1, (int)decimals) : pow(10, decimals));
    char text[NUMBER_TEXT_SIZE];
    if (!(fabs(units) < 0x1p53)) {
        buffer_add_text(out, text_of_double(value, text));
    } else if (decimals <= MOST_DECIMALS) {
        add_decimal(out, llround(units), (int)decimals);
    } else {
        add_decimal(out, llround(units), SIGNIFICANT_DIGITS - 1);
        buffer_add_text(out, "e");
        add_decimal(out, (long long)exponent, 0);
    }
}
