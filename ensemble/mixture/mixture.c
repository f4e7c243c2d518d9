#include "ensemble/mixture/mixture.h"

#include <float.h>
#include <stdlib.h>

#include "adanet/heads/vectorized.h"

const char *const mixture_type_names[] = {"scalar", "vector", "matrix", NULL};

enum {
    BLOCK_LOGITS = 4096, /* few enough to stay in the nearest cache while the terms go by */
    LANES = 32,
};

static size_t weight_count(const struct objective *objective, enum mixture_type type, int width)
{
    if (type == MIXTURE_SCALAR)
        return objective->head_count;
    return (size_t)objective->logit_count * (type == MIXTURE_MATRIX ? width : 1);
}

static adanet_status mixture_allocate(const struct objective *objective, enum mixture_type type,
                                      const struct mixture_term *terms, int term_count,
                                      const bool *kept, struct mixture **out, adanet_error *err)
{
    *out = NULL;
    struct mixture *mixture = NEW(struct mixture, 1);
    if (!mixture)
        return fail_memory(err);
    mixture->objective = objective;
    mixture->type = type;
    mixture->terms = NEW(struct mixture_term, term_count);
    size_t first = 0;
    for (int j = 0; mixture->terms && j < term_count; j++) {
        if (kept && !kept[j])
            continue;
        size_t count = weight_count(objective, type, terms[j].width);
        mixture->terms[mixture->term_count++] =
            (struct mixture_term){terms[j].width, terms[j].complexity, first, count};
        first += count;
    }
    mixture->value_count = first + objective->logit_count;
    mixture->values = NEW(double, mixture->value_count);
    if (!mixture->terms || !mixture->values) {
        mixture_free(mixture);
        return fail_memory(err);
    }
    mixture->bias = mixture->values + first;
    *out = mixture;
    return ADANET_OK;
}

adanet_status mixture_new(const struct objective *objective, enum mixture_type type,
                          const struct mixture_term *terms, int term_count, struct mixture **out,
                          adanet_error *err)
{
    return mixture_allocate(objective, type, terms, term_count, NULL, out, err);
}

adanet_status mixture_select(const struct mixture *mixture, const bool *kept, struct mixture **out,
                             adanet_error *err)
{
    TRY(mixture_allocate(mixture->objective, mixture->type, mixture->terms, mixture->term_count,
                         kept, out, err));
    double *next = (*out)->values;
    for (int j = 0; j < mixture->term_count; j++) {
        const struct mixture_term *term = &mixture->terms[j];
        if (!kept || kept[j])
            next = mempcpy(next, mixture->values + term->first, term->count * sizeof *next);
    }
    memcpy(next, mixture->bias, mixture->objective->logit_count * sizeof *next);
    return ADANET_OK;
}

void mixture_free(struct mixture *mixture)
{
    if (!mixture)
        return;
    free(mixture->terms);
    free(mixture->values);
    free(mixture);
}

double mixture_mean_weight(const struct mixture *mixture, int term)
{
    const struct mixture_term *weights = &mixture->terms[term];
    double sum = 0;
    for (size_t i = 0; i < weights->count; i++)
        sum += mixture->values[weights->first + i];
    return weights->count ? sum / (double)weights->count : 0;
}

double mixture_norm(const struct mixture *mixture, int term)
{
    const double *weights = mixture->values + mixture->terms[term].first;
    double norm = 0;
    for (size_t i = 0; i < mixture->terms[term].count; i++)
        norm += fabs(weights[i]);
    return norm;
}

/* Whether each term has one weight for all its input, the case that most searches spend time on. */
static bool is_uniform(const struct mixture *mixture)
{
    return mixture->type != MIXTURE_MATRIX &&
           weight_count(mixture->objective, mixture->type, 1) == 1;
}

VECTORIZED static void add_scaled(float *restrict sums, const float *input, size_t count,
                                  float weight)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += weight * input[i];
}

/* Sums in lanes, so that the compiler needs no leave to reorder. */
VECTORIZED static double dot(const float *a, const float *b, size_t count)
{
    float lanes[LANES] = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += a[i + lane] * b[i + lane];
    double sum = 0;
    for (; i < count; i++)
        sum += (double)a[i] * b[i];
    for (int lane = 0; count >= LANES && lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

/* Adds one row's input, times a term's weights, to its logits. */
VECTORIZED static void apply_row(const struct mixture *mixture, const struct mixture_term *term,
                                 const float *input, float *restrict logits)
{
    const struct objective *objective = mixture->objective;
    const double *weights = mixture->values + term->first;
    int logit_count = objective->logit_count;
    switch (mixture->type) {
    case MIXTURE_SCALAR:
        for (int h = 0; h < objective->head_count; h++) {
            const struct head *head = &objective->heads[h];
            for (int k = head->first_logit; k < head->first_logit + head->logit_count; k++)
                logits[k] += (float)weights[h] * input[k];
        }
        break;
    case MIXTURE_VECTOR:
        for (int k = 0; k < logit_count; k++)
            logits[k] += (float)weights[k] * input[k];
        break;
    case MIXTURE_MATRIX:
        for (int i = 0; i < term->width; i++, weights += logit_count)
            for (int k = 0; k < logit_count; k++)
                logits[k] += (float)weights[k] * input[i];
        break;
    }
}

/* Adds one row's share to the gradient of a term's weights. */
VECTORIZED static void differentiate_row(const struct mixture *mixture,
                                         const struct mixture_term *term, const float *input,
                                         const float *slopes, double *restrict gradient)
{
    const struct objective *objective = mixture->objective;
    int logit_count = objective->logit_count;
    switch (mixture->type) {
    case MIXTURE_SCALAR:
        for (int h = 0; h < objective->head_count; h++) {
            int first = objective->heads[h].first_logit;
            gradient[h] += dot(input + first, slopes + first, objective->heads[h].logit_count);
        }
        break;
    case MIXTURE_VECTOR:
        for (int k = 0; k < logit_count; k++)
            gradient[k] += input[k] * slopes[k];
        break;
    case MIXTURE_MATRIX:
        for (int i = 0; i < term->width; i++, gradient += logit_count)
            for (int k = 0; k < logit_count; k++)
                gradient[k] += input[i] * slopes[k];
        break;
    }
}

size_t mixture_block_rows(const struct mixture *mixture)
{
    return MAX(BLOCK_LOGITS / mixture->objective->logit_count, 1);
}

void mixture_apply(const struct mixture *mixture, const float *const *inputs, size_t rows,
                   float *logits)
{
    size_t logit_count = mixture->objective->logit_count, block = mixture_block_rows(mixture);
    for (size_t first = 0; first < rows; first += block) {
        size_t count = MIN(rows - first, block);
        float *sums = logits + first * logit_count;
        for (size_t k = 0; k < logit_count; k++)
            for (size_t r = 0; r < count; r++)
                sums[r * logit_count + k] = (float)mixture->bias[k];

        for (int j = 0; j < mixture->term_count; j++) {
            const struct mixture_term *term = &mixture->terms[j];
            if (mixture_norm(mixture, j) == 0)
                continue;
            const float *input = inputs[j] + first * term->width;
            if (is_uniform(mixture))
                add_scaled(sums, input, count * logit_count, (float)mixture->values[term->first]);
            else
                for (size_t r = 0; r < count; r++)
                    apply_row(mixture, term, input + r * term->width, sums + r * logit_count);
        }
    }
}

void mixture_add_gradient(const struct mixture *mixture, const float *const *inputs, size_t rows,
                          const float *logit_gradient, double *gradient)
{
    size_t logit_count = mixture->objective->logit_count, block = mixture_block_rows(mixture);
    double *bias_gradient = gradient + (mixture->bias - mixture->values);
    for (size_t first = 0; first < rows; first += block) {
        size_t count = MIN(rows - first, block);
        const float *slopes = logit_gradient + first * logit_count;
        for (size_t k = 0; k < logit_count; k++) {
            double sum = 0;
            for (size_t r = 0; r < count; r++)
                sum += slopes[r * logit_count + k];
            bias_gradient[k] += sum;
        }

        for (int j = 0; j < mixture->term_count; j++) {
            const struct mixture_term *term = &mixture->terms[j];
            const float *input = inputs[j] + first * term->width;
            if (is_uniform(mixture))
                gradient[term->first] += dot(input, slopes, count * logit_count);
            else
                for (size_t r = 0; r < count; r++)
                    differentiate_row(mixture, term, input + r * term->width,
                                      slopes + r * logit_count, gradient + term->first);
        }
    }
}

static void write_values(cJSON *list, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_add_number(list, NULL, values[i]);
}

cJSON *mixture_to_json(const struct mixture *mixture)
{
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "type", mixture_type_names[mixture->type]);
    cJSON *weights = json_add_list(json, "weights");
    for (int j = 0; j < mixture->term_count; j++)
        write_values(json_add_list(weights, NULL), mixture->values + mixture->terms[j].first,
                     mixture->terms[j].count);
    write_values(json_add_list(json, "bias"), mixture->bias, mixture->objective->logit_count);
    return json;
}

static bool read_values(const cJSON *list, double *values, size_t count)
{
    if (!cJSON_IsArray(list) || (size_t)cJSON_GetArraySize(list) != count)
        return false;
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        if (!cJSON_IsNumber(item) || !(fabs(item->valuedouble) <= FLT_MAX))
            return false;
        *values++ = item->valuedouble;
    }
    return true;
}

adanet_status mixture_read_json(struct mixture *mixture, const cJSON *json, adanet_error *err)
{
    const char *type = mixture_type_names[mixture->type];
    const cJSON *weights = json_get(json, "weights"), *item;
    if (strcmp(json_text(json, "type", ""), type) != 0 || !cJSON_IsArray(weights) ||
        cJSON_GetArraySize(weights) != mixture->term_count)
        return fail(err, ADANET_ERR_DATA, "mixture: expected %s weights for %d members", type,
                    mixture->term_count);

    const struct mixture_term *term = mixture->terms;
    cJSON_ArrayForEach (item, weights) {
        if (!read_values(item, mixture->values + term->first, term->count))
            return fail(err, ADANET_ERR_DATA, "mixture: member %td needs %zu finite weights",
                        term - mixture->terms, term->count);
        term++;
    }
    if (!read_values(json_get(json, "bias"), mixture->bias, mixture->objective->logit_count))
        return fail(err, ADANET_ERR_DATA, "mixture: the bias needs %d finite values",
                    mixture->objective->logit_count);
    return ADANET_OK;
}
