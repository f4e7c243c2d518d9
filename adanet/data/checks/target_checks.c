#include "adanet/data/checks/target_checks.h"

enum {
    MOST_CODES = 100,
    LEAST_ROWS_PER_CODE = 5,
    LEAST_ROWS_FOR_OUTLIERS = 10,
    OUTLIER_RANGES = 20, /* so far out, one row of 5,000 can outweigh the rest in a squared loss */
};

/* A result beyond what could be measured, such as "<0.5". */
static bool is_censored(const struct tally_entry *entry)
{
    struct span text = span_of(entry->text);
    return entry->reading.kind == CELL_WORD && (span_take(&text, "<") || span_take(&text, ">") ||
                                                span_take(&text, "≤") || span_take(&text, "≥"));
}

/* As classes, measurements would teach nothing. */
static adanet_status check_words(const struct survey *survey, const struct column *column,
                                 adanet_error *err)
{
    const struct findings *found = &column->found;
    size_t numbers = 0;
    for (size_t i = 0; i < found->texts.count; i++)
        numbers += found->texts.entries[i].reading.kind == CELL_NUMBER;
    if (survey->options.task != TASK_AUTO || found->evidence.kinds[CELL_WORD] == 0 ||
        numbers <= MOST_NUMBERED_CLASSES || 2 * numbers <= found->texts.count)
        return ADANET_OK;
    return fail(
        err, ADANET_ERR_DATA,
        "%s: target '%s' mixes numbers with cells such as %s; put numbers in their place, "
        "leave them out with `data.numeric`, or give `data.task=multiclass` if all are labels",
        survey->source.name, SHOWN(column), EXAMPLE(found->examples[CELL_WORD]));
}

/* Leaving out the many rows at one end would shift every prediction away from it. */
static adanet_status check_censoring(const struct survey *survey, const struct column *column,
                                     adanet_error *err)
{
    const struct findings *found = &column->found;
    if (20 * found->evidence.kinds[CELL_WORD] < found->evidence.kinds[CELL_NUMBER])
        return ADANET_OK;
    for (size_t i = 0; i < found->texts.count; i++) {
        if (is_censored(&found->texts.entries[i]))
            return fail(
                err, ADANET_ERR_DATA,
                "%s: target '%s' has limits such as '%s' among its numbers; put numbers in "
                "their place, or leave them out with `data.numeric`, which biases the model",
                survey->source.name, SHOWN(column), EXCERPT(found->texts.entries[i].text));
    }
    return ADANET_OK;
}

/* Whether -1 merely ends a run of whole numbers, no commoner than its neighbours. */
static bool counts_from_minus_one(const struct summary *values)
{
    const struct value_count *first = values->shares;
    return !values->has_fractions && first[0].value == -1 && first[1].value == 0 &&
           first[0].count <= first[1].count + first[2].count;
}

/* Beside two classes, too few values are left to judge a gap by, and only the surest count. */
static double sentinel_of(const struct summary *values)
{
    if (values->share_count != 3) {
        double sentinel = summary_sentinel(values);
        return sentinel == -1 && counts_from_minus_one(values) ? NAN : sentinel;
    }
    double digits = log10(1 - values->least);
    return digits >= 2 && digits == round(digits) && values->shares[1].value >= -1 ? values->least
                                                                                   : NAN;
}

static adanet_status check_sentinel(const struct survey *survey, const struct column *column,
                                    adanet_error *err)
{
    const struct findings *found = &column->found;
    double sentinel = sentinel_of(found->parts);
    if (isnan(sentinel))
        return ADANET_OK;
    char text[NUMBER_TEXT_SIZE];
    bool has_classes = found->parts->share_count <= MOST_NUMBERED_CLASSES &&
                       !task_takes_numbers(survey->options.task);
    return fail(
        err, ADANET_ERR_DATA,
        "%s: in target '%s', %s stands far from the other values; give `data.missing=%s` if it "
        "means that the value is missing, or name the target with %s if it is real",
        survey->source.name, SHOWN(column),
        EXAMPLE(&found->extremes[sentinel > found->parts->least].cell),
        text_of_double(sentinel, text), has_classes ? "`data.categorical`" : "`data.numeric`");
}

static bool has_values(const struct survey *survey, const struct column *column)
{
    return column->type == COLUMN_NUMERIC ? column->found.parts->count > 0
                                          : column_missing(column) < survey->rows;
}

adanet_status target_check(const struct survey *survey, const struct column *column,
                           adanet_error *err)
{
    if (!has_values(survey, column))
        return fail(err, ADANET_ERR_DATA,
                    "%s: no row has a value for target '%s'; check `data.target`",
                    survey->source.name, SHOWN(column));
    if (column->found.first_infinity.reader)
        observer_tell(survey->observer, ADANET_WARNING,
                      "target '%s' has infinite values, which are read as missing: the first is %s",
                      SHOWN(column), EXAMPLE(&column->found.first_infinity));
    if (column->type_given)
        return ADANET_OK;
    if (column->type != COLUMN_NUMERIC)
        return check_words(survey, column, err);
    TRY(check_censoring(survey, column, err));
    return check_sentinel(survey, column, err);
}

bool target_may_be_codes(const struct column *column)
{
    const struct summary *values = column->found.parts;
    return !values->has_fractions && !values->is_sampled && values->share_count <= MOST_CODES &&
           values->count >= LEAST_ROWS_PER_CODE * values->share_count;
}

/* Amounts thin out towards one end or both; codes often do not. */
static bool is_evenly_spread(const struct summary *values)
{
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < values->share_count; i++)
        least = MIN(least, values->shares[i].count);
    return 3 * least * values->share_count >= values->count;
}

void target_warn_of_codes(const struct survey *survey, const struct column *column)
{
    static const char *const hints[] = {"class", "category", "label", "type",
                                        "code",  "cluster",  NULL};
    const struct summary *values = column->found.parts;
    if (survey->options.task == TASK_AUTO && !column->type_given && target_may_be_codes(column) &&
        (is_evenly_spread(values) || column_is_named(column, hints)))
        observer_tell(
            survey->observer, ADANET_WARNING,
            "target '%s' holds %zu whole numbers, read as amounts; give `data.task=multiclass` "
            "if they are codes of classes, or `data.task=regression` to confirm",
            SHOWN(column), values->share_count);
}

void target_warn_of_outliers(const struct survey *survey, const struct column *column)
{
    const struct summary *values = column->found.parts;
    size_t last = values->share_total - 1, beyond = MIN(1 + values->share_total / 100, last);
    const double inner[] = {summary_at(values, beyond), summary_at(values, last - beyond)};
    double range = inner[1] - inner[0];
    for (int end = 0; end < 2 && values->count >= LEAST_ROWS_FOR_OUTLIERS && range > 0; end++) {
        const struct extreme *extreme = &column->found.extremes[end];
        if (fabs(extreme->value - inner[end]) > OUTLIER_RANGES * range)
            observer_tell(survey->observer, ADANET_WARNING,
                          "target '%s' has %s, though nearly all its values lie from %g to %g; one "
                          "such row can rule the model, so check it, or give `metric=mae`",
                          SHOWN(column), EXAMPLE(&extreme->cell), inner[0], inner[1]);
    }
}
