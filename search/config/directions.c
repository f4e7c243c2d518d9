#include "search/config/directions.h"

#include "ensemble/explain/inputs.h"

static adanet_status direct(struct encoder *encoder, const char *name, int direction,
                            adanet_error *err)
{
    int position;
    TRY(input_find(encoder, name, &position, err));
    const struct input_column *input = &encoder->inputs[position];
    if (input->type != COLUMN_NUMERIC)
        return fail(err, ADANET_ERR_USAGE,
                    "'%s' is read as %s, and only a numeric column has a direction", name,
                    column_type_names[input->type]);
    struct number_feature *number = &encoder->numbers[input->first_number];
    if (number->direction == -direction)
        return fail(err, ADANET_ERR_USAGE,
                    "'%s' is increasing too; to give it no effect, use `data.ignore`", name);
    number->direction = direction;
    return ADANET_OK;
}

static adanet_status direct_all(struct encoder *encoder, struct text_list names, int direction,
                                adanet_error *err)
{
    for (int i = 0; i < names.count; i++) {
        if (direct(encoder, names.items[i], direction, err) != ADANET_OK) {
            error_prefix(err, "%s", direction > 0 ? "increasing" : "decreasing");
            return ADANET_ERR_USAGE;
        }
    }
    return ADANET_OK;
}

static bool keeps_directions(const struct ensembler *ensembler)
{
    if (ensembler->mixture_weight_type == MIXTURE_MATRIX)
        return false;
    if (ensembler->mixture_weights == WEIGHTS_FIXED)
        return !(ensembler->mixture_weight_initializer < 0);
    return ensembler->mixture_weights == WEIGHTS_SOLVED && ensembler->non_negative;
}

adanet_status directions_apply(const struct config *config, const struct objective *objective,
                               struct encoder *encoder, adanet_error *err)
{
    if (config->increasing.count + config->decreasing.count == 0)
        return ADANET_OK;
    if (config->forecasts)
        return fail(
            err, ADANET_ERR_USAGE,
            "increasing and decreasing cannot go with `data.horizon`, as a known column reaches "
            "a forecast in several ways");
    for (int h = 0; h < objective->head_count; h++)
        if (head_is_softmax(&objective->heads[h]))
            return fail(err, ADANET_ERR_USAGE,
                        "increasing and decreasing need a prediction that can rise or fall, and "
                        "'%s' is a multi-class target",
                        encoder->targets[objective->heads[h].first_target].name);
    for (int i = 0; i < config->ensembler_count; i++)
        if (!keeps_directions(&config->ensemblers[i]))
            return fail(err, ADANET_ERR_USAGE,
                        "ensembler '%s' may turn a member around, against increasing and "
                        "decreasing; use the mean, or scalar or vector weights that are solved and "
                        "non_negative, as every preset but classic does",
                        config->ensemblers[i].label);
    TRY(direct_all(encoder, config->increasing, 1, err));
    return direct_all(encoder, config->decreasing, -1, err);
}
