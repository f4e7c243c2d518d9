#include "adanet/data/fit/targets.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "adanet/data/checks/target_checks.h"
#include "adanet/data/limits.h"

enum { TOLD_ONE_BY_ONE = 8 };

/* One target being fitted. */
struct fitting {
    const struct survey *survey;
    struct column *column;
    const adanet_observer *observer;
    struct arena *arena;
    struct target *target;
    bool *positive_found;
    bool prefer_regression;
};

static bool holds_class_codes(const struct column *column)
{
    static const char *const names[] = {"class", "category", "species", NULL};
    return span_is_one_of(span_trimmed(column->name), names) && target_may_be_codes(column);
}

static bool is_regression(const struct fitting *fitting)
{
    const struct column *column = fitting->column;
    enum task_kind task = fitting->survey->options.task;
    if (task != TASK_AUTO || column->type != COLUMN_NUMERIC)
        return task_takes_numbers(task);
    const struct summary *values = column->found.parts;
    if (fitting->prefer_regression || column->type_given)
        return true;
    if (holds_class_codes(column))
        return false;
    return values->share_count > (values->has_fractions ? 2 : MOST_NUMBERED_CLASSES);
}

static adanet_status fail_one_value(const struct fitting *fitting, const char *kind,
                                    const char *value, adanet_error *err)
{
    return fail(err, ADANET_ERR_DATA,
                "%s: target '%s' has only one %s, '%s', so there is nothing to learn; add other "
                "rows, or check `data.target`",
                fitting->survey->source.name, SHOWN(fitting->column), kind, EXCERPT(value));
}

static adanet_status fit_regression(const struct fitting *fitting, adanet_error *err)
{
    const struct column *column = fitting->column;
    if (column->type != COLUMN_NUMERIC)
        return fail(err, ADANET_ERR_DATA,
                    "%s: regression needs numbers, but target '%s' is categorical (%s); check "
                    "`data.task`, or give `data.numeric` to leave out the rows that have no number",
                    fitting->survey->source.name, SHOWN(column), column->reason);
    const struct summary *values = column->found.parts;
    char text[NUMBER_TEXT_SIZE];
    if (values->least == values->greatest)
        return fail_one_value(fitting, "value", text_of_double(values->least, text), err);
    const struct data_options *options = &fitting->survey->options;
    if (options->targets_are_counts && values->least < 0)
        return fail(err, ADANET_ERR_DATA,
                    "%s: target '%s' goes down to %g, but the poisson and tweedie losses are for "
                    "values of 0 or more; choose another loss",
                    fitting->survey->source.name, SHOWN(column), values->least);
    /* What is learnt in frames shows only once the rows are encoded, and is scaled then. */
    if (options->scale_targets && !options_give_frames(options)) {
        double deviation = summary_deviation(values);
        fitting->target->center = options->targets_are_counts ? 0 : summary_mean(values);
        fitting->target->scale = deviation > 0 ? deviation : values->greatest - values->least;
    }
    fitting->target->never_negative = values->least >= 0 && !survey_is_format_1(fitting->survey);
    observer_tell(fitting->observer, ADANET_NOTE, "target '%s': regression, from %g to %g",
                  SHOWN(column), values->least, values->greatest);
    target_warn_of_outliers(fitting->survey, column);
    if (!fitting->prefer_regression)
        target_warn_of_codes(fitting->survey, column);
    return ADANET_OK;
}

/* Numbers in order, then words. */
static int by_label(const void *a, const void *b)
{
    const struct merged_level *left = a;
    const struct merged_level *right = b;
    if (isnan(left->number) && isnan(right->number))
        return strcmp(left->text, right->text);
    return left->number < right->number || isnan(right->number) ? -1 : 1;
}

static bool is_named(const struct fitting *fitting, const struct merged_level *label,
                     const char *name)
{
    struct span text = span_trimmed(name);
    struct number number;
    return span_equals(text, label->text) ||
           (number_read(text, fitting->column->conventions.decimal, &number) &&
            number.value == label->number) ||
           (span_truth(text) >= 0 && span_truth(text) == span_truth(span_of(label->text)));
}

/* As nonspam does spam, or NotFraud does Fraud. */
static bool negates(const char *text, const char *other)
{
    struct span rest = span_of(text);
    return (span_take(&rest, "not") || span_take(&rest, "non") || span_take(&rest, "no")) &&
           strcasecmp(rest.text, other) == 0;
}

/* Above 0 if a label says yes, and below if it says no. Of two, the greater is the positive. */
static int affirmation(const struct merged_level *label, const struct merged_level *other)
{
    static const char *const truths[] = {"true", "yes", NULL};
    static const char *const yes[] = {"yes", "positive", "pos", "present", "presence", NULL};
    static const char *const no[] = {"no",  "not",    "non",     "none",    "negative",
                                     "neg", "absent", "absence", "without", NULL};
    struct span text = span_of(label->text);
    if (label->number == 1 || span_is_one_of(text, truths) ||
        (span_truth(text) == 1 && span_truth(span_of(other->text)) == 0))
        return 2;
    if (span_has_word(text, no) || span_equals(text, "-") || negates(label->text, other->text))
        return -1;
    return span_has_word(text, yes) || span_equals(text, "+");
}

/* The weight of a label's rows, where that is known, and else their number. */
static double frequency_of(const struct fitting *fitting, const struct merged_level *label)
{
    const struct findings *found = &fitting->column->found;
    int text = tally_find_text(&found->texts, span_of(label->text));
    bool is_weighed = fitting->survey->weight >= 0 && found->texts.count <= WEIGHED_TEXTS &&
                      !fitting->column->conventions.is_format_1;
    return is_weighed && text >= 0 ? found->text_weights[text] : (double)label->count;
}

/* Gives the position of the positive class among the two, and why it is that. */
static int choose_positive(const struct fitting *fitting, const struct merged_level labels[2],
                           const char **why)
{
    const char *given = fitting->survey->options.positive;
    *why = "";
    for (int i = 0; given && i < 2; i++) {
        if (is_named(fitting, &labels[i], given) && strcmp(given, labels[1 - i].text) != 0) {
            *fitting->positive_found = true;
            return i;
        }
    }
    int lead = affirmation(&labels[1], &labels[0]) - affirmation(&labels[0], &labels[1]);
    if (lead != 0)
        return lead > 0;
    double ratio = frequency_of(fitting, &labels[0]) / frequency_of(fitting, &labels[1]);
    bool is_tie = fabs(ratio - 1) < 1e-12; /* but for the rounding of weights */
    *why = is_tie ? " (`data.positive` changes it)" : " (the rarer; `data.positive` changes it)";
    return !is_tie && ratio < 1 ? 0 : 1;
}

static void settle_binary(const struct fitting *fitting, const struct merged_level labels[2],
                          const char **texts)
{
    const char *why = NULL;
    int positive = choose_positive(fitting, labels, &why);
    const char *negative = texts[1 - positive];
    texts[1] = texts[positive];
    texts[0] = negative;
    observer_tell(fitting->observer, ADANET_NOTE,
                  "target '%s': binary classification; the positive class is '%s'%s",
                  SHOWN(fitting->column), EXCERPT(texts[1]), why);
}

static adanet_status fit_labels(const struct fitting *fitting, struct merged_level *labels,
                                size_t count, adanet_error *err)
{
    const struct column *column = fitting->column;
    enum task_kind task = fitting->survey->options.task;
    if (count == 1)
        return fail_one_value(fitting, "class", labels->text, err);
    if (count > 2 && (task == TASK_BINARY || task == TASK_MULTILABEL))
        return fail(
            err, ADANET_ERR_DATA,
            "%s: a %s task needs two classes, but target '%s' has %zu; try `data.task=multiclass`",
            fitting->survey->source.name, task_kind_names[task], SHOWN(column), count);
    qsort(labels, count, sizeof *labels, by_label);
    const char **texts = ARENA_NEW(fitting->arena, const char *, count);
    for (size_t i = 0; texts && i < count; i++)
        texts[i] = arena_text(fitting->arena, labels[i].text);
    if (!texts || fitting->arena->failed)
        return fail_memory(err);

    struct target *target = fitting->target;
    target->labels = texts;
    target->label_count = (int)count;
    target->kind = count == 2 && task != TASK_MULTICLASS ? TASK_BINARY : TASK_MULTICLASS;
    bool could_regress = task == TASK_AUTO && column->type == COLUMN_NUMERIC;
    if (target->kind == TASK_BINARY)
        settle_binary(fitting, labels, texts);
    else
        observer_tell(fitting->observer, ADANET_NOTE,
                      "target '%s': multiclass classification with %zu classes%s", SHOWN(column),
                      count, could_regress ? " (`data.task=regression` changes it)" : "");
    return ADANET_OK;
}

static adanet_status fit_classes(const struct fitting *fitting, adanet_error *err)
{
    struct column *column = fitting->column;
    if (options_give_frames(&fitting->survey->options))
        return fail(err, ADANET_ERR_USAGE,
                    "an exposure, offset or scale is for numbers, but target '%s' has classes",
                    SHOWN(column));
    const struct findings *found = &column->found;
    bool too_many = found->parts
                        ? found->parts->is_sampled || found->parts->share_count > MAX_CLASSES
                        : found->gave_up_on_texts;
    if (!too_many && found->parts && !levels_find(column, fitting->survey->labelled_rows))
        return fail_memory(err);
    struct merged_level *labels =
        ARENA_NEW(&column->found.levels.arena, struct merged_level, found->levels.count);
    if (!labels)
        return fail_memory(err);
    size_t count = 0;
    /* Blanks come from rows that have only other targets. */
    for (size_t i = 0; i < found->levels.count; i++) {
        const char *text = found->levels.items[i].text;
        if (text && !(column->is_logical && span_truth(span_of(text)) < 0))
            labels[count++] = found->levels.items[i];
    }
    if (too_many || count > MAX_CLASSES)
        return fail(
            err, ADANET_ERR_DATA,
            "%s: target '%s' has over %d classes, which is the limit; check `data.target` and "
            "`data.task`",
            fitting->survey->source.name, SHOWN(column), MAX_CLASSES);
    return fit_labels(fitting, labels, count, err);
}

static adanet_status fail_positive(const struct survey *survey, const struct target *target,
                                   adanet_error *err)
{
    if (target->kind != TASK_BINARY)
        return fail(err, ADANET_ERR_USAGE, "`data.positive` needs a binary target, but '%s' is %s",
                    target->name, task_kind_names[target->kind]);
    return fail(err, ADANET_ERR_USAGE,
                "`data.positive`: target '%s' has no class '%s'; it has '%s' and '%s'",
                target->name, survey->options.positive, target->labels[0], target->labels[1]);
}

adanet_status fit_targets(const struct survey *survey, bool prefer_regression, struct arena *arena,
                          struct target **out, adanet_error *err)
{
    struct target *targets = *out = ARENA_NEW(arena, struct target, (size_t)survey->target_count);
    bool positive_found = false;
    prefer_regression |= options_give_frames(&survey->options);
    if (!targets)
        return fail_memory(err);
    if (survey->target_count > 0 && survey->rows == 0)
        return fail(err, ADANET_ERR_DATA, "%s has a header but no rows", survey->source.name);
    for (int t = 0; t < survey->target_count; t++) {
        struct column *column = &survey->columns[survey->targets[t]];
        enum declared_type declared = reader_declared(survey->source.readers, survey->targets[t]);
        TRY(target_check(survey, column, err));
        targets[t] =
            (struct target){.name = column->name, .scale = 1, .column = survey->targets[t]};
        const struct fitting fitting = {
            survey,      column,          t < TOLD_ONE_BY_ONE ? survey->observer : NULL,   arena,
            &targets[t], &positive_found, prefer_regression || declared == DECLARED_NUMBER};
        TRY(is_regression(&fitting) ? fit_regression(&fitting, err) : fit_classes(&fitting, err));
    }
    if (survey->options.positive && survey->target_count > 0 && !positive_found)
        return fail_positive(survey, targets, err);
    return ADANET_OK;
}
