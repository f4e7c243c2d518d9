#include "ensemble/mixture/ensembler.h"

#include <math.h>
#include <string.h>

#define GREATEST_SETTING 1e12

static const char *const kind_names[] = {"complexity_regularized", "mean", NULL};
static const char *const weighting_names[] = {"fixed", "trained", "solved", NULL};

/* The first two are all that the mean ensembler takes. */
enum { MEAN_FIELD_COUNT = 2 };
static const struct field ensembler_fields[] = {
    {FIELD(struct ensembler, name, CHOICE), .choices = kind_names},
    {FIELD(struct ensembler, label, TEXT)},
    {FIELD(struct ensembler, mixture_weight_type, CHOICE), .choices = mixture_type_names},
    {FIELD(struct ensembler, mixture_weights, CHOICE), .choices = weighting_names},
    {FIELD(struct ensembler, adanet_lambda, NUMBER), .min = 0, .max = GREATEST_SETTING},
    {FIELD(struct ensembler, adanet_beta, NUMBER), .min = 0, .max = GREATEST_SETTING},
    {FIELD(struct ensembler, use_bias, BOOL)},
    {FIELD(struct ensembler, warm_start_mixture_weights, BOOL)},
    {FIELD(struct ensembler, mixture_weight_initializer, NUMBER), .min = -GREATEST_SETTING,
     .max = GREATEST_SETTING},
    {FIELD(struct ensembler, non_negative, BOOL)},
    {FIELD(struct ensembler, ridge, NUMBER), .min = 0, .max = GREATEST_SETTING},
    {FIELD(struct ensembler, optimizer, OBJECT), .fields = optimizer_fields},
    {0},
};

/* Every number may be "auto", which is NaN. Takes those out of `json` and reads the rest. */
static adanet_status read_fields(cJSON *json, const char *where, struct arena *arena,
                                 struct ensembler *ensembler, adanet_error *err)
{
    for (const struct field *field = ensembler_fields; field->key; field++) {
        if (field->type == FIELD_NUMBER && strcmp(json_text(json, field->key, ""), "auto") == 0) {
            *(double *)((char *)ensembler + field->offset) = NAN;
            cJSON_DeleteItemFromObjectCaseSensitive(json, field->key);
        }
    }
    return fields_read(ensembler_fields, json, where, arena, ensembler, err);
}

static adanet_status settle_mean(const cJSON *json, const char *where, struct ensembler *ensembler,
                                 adanet_error *err)
{
    for (const struct field *field = ensembler_fields + MEAN_FIELD_COUNT; field->key; field++)
        if (json_is_given(json, field->key))
            return fail(err, ADANET_ERR_USAGE,
                        "%s.%s: the mean ensembler has no weights to set; remove the key, or use "
                        "'complexity_regularized'",
                        where, field->key);
    *ensembler = (struct ensembler){
        .name = ENSEMBLER_MEAN,
        .label = ensembler->label,
        .mixture_weight_initializer = NAN,
        .optimizer = optimizer_defaults,
    };
    return ADANET_OK;
}

static adanet_status fail_needs(adanet_error *err, const char *where, const char *key,
                                enum weighting needed, enum weighting actual)
{
    return fail(err, ADANET_ERR_USAGE, "%s.%s: needs \"mixture_weights\": \"%s\", but they are %s",
                where, key, weighting_names[needed], weighting_names[actual]);
}

static adanet_status settle_weighted(const cJSON *json, const char *where, struct arena *arena,
                                     struct ensembler *ensembler, adanet_error *err)
{
    if (json_is_given(json, "optimizer") && !json_is_given(json, "mixture_weights"))
        ensembler->mixture_weights = WEIGHTS_TRAINED;
    enum weighting weighting = ensembler->mixture_weights;

    /* Defaults that suit solved votes do harm elsewhere. A matrix is an output layer, whose entries
     * need both signs; and fixed weights that carried over would no longer be an average. */
    if (ensembler->mixture_weight_type == MIXTURE_MATRIX)
        ensembler->non_negative = json_is_true(json, "non_negative");
    if (weighting == WEIGHTS_FIXED)
        ensembler->warm_start_mixture_weights = json_is_true(json, "warm_start_mixture_weights");

    if (weighting != WEIGHTS_SOLVED) {
        if (json_is_true(json, "non_negative"))
            return fail_needs(err, where, "non_negative", WEIGHTS_SOLVED, weighting);
        if (json_number(json, "ridge", 0) > 0)
            return fail_needs(err, where, "ridge", WEIGHTS_SOLVED, weighting);
        ensembler->non_negative = false;
        ensembler->ridge = 0;
    }
    if (weighting == WEIGHTS_TRAINED) {
        const char *optimizer_key = arena_printf(arena, "%s.optimizer", where);
        return optimizer_key ? optimizer_check(&ensembler->optimizer, optimizer_key, err)
                             : fail_memory(err);
    }
    if (json_is_given(json, "optimizer"))
        return fail_needs(err, where, "optimizer", WEIGHTS_TRAINED, weighting);

    double start = ensembler->mixture_weight_initializer;
    bool starts_at_zero =
        isnan(start) ? ensembler->mixture_weight_type == MIXTURE_MATRIX : start == 0;
    if (weighting == WEIGHTS_FIXED && starts_at_zero)
        return fail(err, ADANET_ERR_USAGE,
                    "%s: %s weights that stay fixed at zero predict nothing; give an optimizer, "
                    "or set \"mixture_weights\": \"solved\"",
                    where, mixture_type_names[ensembler->mixture_weight_type]);
    return ADANET_OK;
}

adanet_status ensembler_read(const cJSON *json, const char *where, struct arena *arena,
                             struct ensembler *ensembler, adanet_error *err)
{
    bool is_name = cJSON_IsString(json);
    OWNED(cJSON_Delete)
    cJSON *copy = json && !is_name ? cJSON_Duplicate(json, true) : cJSON_CreateObject();
    if (is_name)
        json_add_copy(copy, "name", json);
    ensembler->label = NULL;
    TRY(json_is_whole(copy) ? read_fields(copy, where, arena, ensembler, err) : fail_memory(err));

    if (!ensembler->label)
        ensembler->label = kind_names[ensembler->name];
    if (!*ensembler->label)
        return fail(err, ADANET_ERR_USAGE, "%s.label: cannot be empty", where);
    return ensembler->name == ENSEMBLER_MEAN ? settle_mean(json, where, ensembler, err)
                                             : settle_weighted(json, where, arena, ensembler, err);
}

cJSON *ensembler_to_json(const struct ensembler *ensembler)
{
    cJSON *json = cJSON_CreateObject();
    fields_write(ensembler_fields, ensembler, json);
    for (const struct field *field = ensembler_fields + MEAN_FIELD_COUNT; field->key; field++) {
        bool is_idle = field->type == FIELD_OBJECT && ensembler->mixture_weights != WEIGHTS_TRAINED;
        if (!json_is_whole(json))
            break;
        if (ensembler->name == ENSEMBLER_MEAN || is_idle)
            cJSON_DeleteItemFromObjectCaseSensitive(json, field->key);
        else if (field->type == FIELD_NUMBER && !json_is_given(json, field->key))
            json_add_text(json, field->key, "auto");
    }
    return json;
}

void ensembler_start(const struct ensembler *ensembler, struct mixture *mixture,
                     const struct mixture *previous, const int *origins)
{
    double start = ensembler->mixture_weight_initializer;
    if (isnan(start))
        start = mixture->type == MIXTURE_MATRIX ? 0 : 1.0 / MAX(mixture->term_count, 1);
    bool warm =
        ensembler->warm_start_mixture_weights && previous && previous->type == mixture->type;

    int carried = 0;
    for (int j = 0; j < mixture->term_count; j++) {
        const struct mixture_term *term = &mixture->terms[j];
        const struct mixture_term *old =
            warm && origins[j] >= 0 ? &previous->terms[origins[j]] : NULL;
        bool fits = old && old->count == term->count;
        for (size_t i = 0; i < term->count; i++)
            mixture->values[term->first + i] = fits ? previous->values[old->first + i] : start;
        carried += fits;
    }
    bool keeps_bias = warm && ensembler->use_bias && carried == previous->term_count;
    for (int k = 0; k < mixture->objective->logit_count; k++)
        mixture->bias[k] = keeps_bias ? previous->bias[k] : 0;
}

double ensembler_l1(const struct ensembler *ensembler, const struct mixture_term *term)
{
    double lambda = ensembler->adanet_lambda;
    return (lambda == 0 ? 0 : lambda * term->complexity) + ensembler->adanet_beta;
}

double ensembler_penalty(const struct ensembler *ensembler, const struct mixture *mixture)
{
    double penalty = 0;
    for (int j = 0; j < mixture->term_count; j++)
        penalty += ensembler_l1(ensembler, &mixture->terms[j]) * mixture_norm(mixture, j);
    return penalty;
}
