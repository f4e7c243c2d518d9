/* From a row's logits to the columns that users read. */
#pragma once

#include "ensemble/model/model.h"

/* What follows each target's prediction. Zeroed, it is the probability of each label, or the
 * quantiles. */
struct output_style {
    bool logits;
    int top_k;
};

enum output_kind {
    OUTPUT_VALUE, /* in the target's units */
    OUTPUT_LABEL, /* a label's index */
    OUTPUT_SCORE, /* a probability or a logit */
};

struct output_column {
    const char *name;
    enum output_kind kind;
    const struct target *target;
};

struct output_layout {
    struct output_style style;
    struct output_column *columns;
    size_t count;
    size_t room; /* the numbers that outputs_compute() needs: more than `count` only for top_k */
};

/* `name`, after "<target>." where the encoder has several. NULL when memory runs out. */
const char *output_name(const struct encoder *encoder, const struct target *target,
                        const char *name, struct arena *arena);

/* "q0.9", for one of a head's values after the first. */
const char *output_quantile_name(const struct head *head, int value, struct arena *arena);

adanet_status output_layout_new(const struct model *model, struct output_style style,
                                struct arena *arena, struct output_layout *out, adanet_error *err);

/* `logits` are those of that one of the rows. */
void outputs_compute(const struct model *model, const struct output_layout *layout,
                     const struct rows *rows, size_t row, const float *logits, double *out);

/* Writes `value` as far as the eighth significant digit of `size`. */
void output_add_number(struct buffer *out, double value, double size);
