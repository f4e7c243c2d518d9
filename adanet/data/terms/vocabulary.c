#include "adanet/data/terms/vocabulary.h"

#include <stdlib.h>

#include "adanet/base/text.h"
#include "adanet/data/sharing.h"
#include "adanet/data/survey/sort.h"
#include "adanet/data/terms/tokens.h"

/* ---- Cells ---- */

static bool add_text(const char *text, struct rows *rows)
{
    struct tokens tokens;
    tokens_of_text(&tokens, text);
    if (!rows_reserve_terms(rows, tokens.count))
        return false;
    for (size_t i = 0; i < tokens.count; i++)
        rows->terms[rows->term_count++] =
            (struct term){tokens.keys[i], token_value(tokens.counts[i])};
    return true;
}

static bool add_pairs(const char *text, struct rows *rows, bool *is_clean)
{
    uint32_t key = 0;
    double value = 0;
    if (!rows_reserve_terms(rows, strlen(text) / 2 + 1))
        return false;
    while (pair_take(&text, &key, &value)) {
        *is_clean &= !isnan(value);
        if (pair_is_present(value))
            rows->terms[rows->term_count++] = (struct term){key, (float)value};
    }
    return true;
}

/* Keeps the terms that are known, weighed, and counts them. */
static uint32_t weigh(const struct bag_feature *feature, struct term *terms, uint32_t count)
{
    uint32_t kept = 0;
    float squares[2] = {0}; /* of the words, and of the n-grams */
    for (uint32_t i = 0; i < count; i++) {
        struct term term = terms[i];
        int index = tally_find_number(&feature->keys, term.index);
        if (index < 0)
            continue;
        float value = pair_weighed(term.value, feature->weights[index]);
        squares[term.index & 1] += value * value;
        terms[kept++] = (struct term){(uint32_t)index, value};
    }
    for (uint32_t i = 0; feature->is_text && i < kept; i++)
        terms[i].value /= sqrtf(squares[bag_key(feature, terms[i].index) & 1]);
    return kept;
}

bool bag_encode(const struct bag_feature *feature, const adanet_value *cell, struct rows *rows,
                struct bag *out, bool *is_clean)
{
    char scratch[NUMBER_TEXT_SIZE];
    const char *text = cell->text            ? cell->text
                       : isnan(cell->number) ? ""
                                             : text_of_double(cell->number, scratch);
    size_t first = rows->term_count;
    *is_clean = true;
    if (!(feature->is_text ? add_text(text, rows) : add_pairs(text, rows, is_clean)))
        return false;
    struct term *terms = rows->terms + first;
    *out = (struct bag){(uint32_t)first, (uint32_t)(rows->term_count - first), 0};
    for (uint32_t i = 0; i < out->count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &terms[i], sizeof bits);
        out->key += token_key(token_extend(token_extend(0, bits), bits >> 32));
    }
    if (feature->weights)
        out->count = weigh(feature, terms, out->count);
    rows->term_count = first + out->count;
    return true;
}

/* ---- Fitting ---- */

/* Who has a term. */
struct term_use {
    uint32_t first_owner;
    uint32_t owners; /* exact only up to 2 */
    double squares;  /* of its values */
};
_Static_assert(FEWEST_OWNERS <= 2, "a second owner is all that is noticed");

/* Every term of one column, counted by the rows that have it. */
struct census {
    struct tally keys;
    struct term_use *uses;
    size_t capacity;
};

static void census_free(struct census *census)
{
    tally_free(&census->keys);
    free(census->uses);
}

static bool census_add(struct census *census, struct term term, uint32_t owner)
{
    struct tally_entry *entry = tally_add_number(&census->keys, term.index);
    if (!entry || !RESERVE(census->uses, census->capacity, census->keys.count))
        return false;
    struct term_use *use = &census->uses[entry - census->keys.entries];
    if (entry->count++ == 0)
        *use = (struct term_use){owner, 1, 0};
    use->owners = owner == use->first_owner ? use->owners : 2;
    use->squares += (double)term.value * term.value;
    return true;
}

/* Keeps 8 significant bits, as the model's file does. */
static float coarse(double weight)
{
    int exponent = 0;
    double fraction = frexp(weight, &exponent);
    return (float)ldexp(round(256 * fraction), exponent - 8);
}

/* Text gets the inverse document frequency. Sparse values are brought to one size, by a power of
 * two, and a row of them to a length of about 1. */
static float weight_of(const struct bag_feature *feature, double count, double squares, double rows)
{
    if (feature->is_text)
        return coarse(1 + log((1 + rows) / (1 + count)));
    return coarse(exp2(-round(log2(squares / count) / 2)) / sqrt(fmax(feature->mean_terms, 1)));
}

static bool choose_terms(struct bag_feature *feature, const struct census *census, size_t rows)
{
    const struct tally_entry *entries = census->keys.entries;
    OWNED(free) uint64_t *order = NEW(uint64_t, 2 * census->keys.count);
    if (!order)
        return false;
    size_t count = 0;
    /* Ties go by key: the order in which the terms came would spell out the rows. */
    for (size_t i = 0; i < census->keys.count; i++)
        if (is_shared(census->uses[i].owners))
            order[count++] = (uint64_t)~entries[i].count << 32 | (uint32_t)entries[i].reading.value;
    const uint64_t *sorted = count > 0 ? sort_keys(order, count, 0) : order;
    count = MIN(count, feature->is_text ? MOST_TEXT_TERMS : MOST_SPARSE_TERMS);
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += (uint32_t) ~(sorted[i] >> 32);
    feature->mean_terms = coarse(total / (double)rows);
    feature->weights = NEW(float, count);
    for (size_t i = 0; feature->weights && i < count; i++) {
        int at = tally_find_number(&census->keys, (uint32_t)sorted[i]);
        feature->weights[i] =
            weight_of(feature, entries[at].count, census->uses[at].squares, (double)rows);
        if (!tally_add_number(&feature->keys, (uint32_t)sorted[i]))
            return false;
    }
    return feature->weights != NULL;
}

static bool fit(struct bag_feature *feature, const struct rows *rows, int column,
                const uint32_t *owners)
{
    SCOPED(census_free) struct census census = {0};
    for (uint32_t row = 0; row < rows->count; row++) {
        struct bag bag = rows->bags[row * (size_t)rows->bag_count + (size_t)column];
        for (uint32_t i = 0; i < bag.count; i++)
            if (!census_add(&census, rows->terms[bag.first + i], owners ? owners[row] : row))
                return false;
    }
    return choose_terms(feature, &census, rows->count);
}

adanet_status bags_fit(struct bag_feature *features, struct rows *rows, const uint32_t *owners,
                       adanet_error *err)
{
    for (int b = 0; b < rows->bag_count; b++)
        if (!fit(&features[b], rows, b, owners))
            return fail_memory(err);
    for (size_t i = 0; i < rows->count * (size_t)rows->bag_count; i++) {
        struct bag *bag = &rows->bags[i];
        struct term *terms = rows->terms + bag->first;
        bag->count = weigh(&features[i % (size_t)rows->bag_count], terms, bag->count);
    }
    return ADANET_OK;
}

/* ---- The model's file ---- */

/* A term is written as its key, and then the upper half of its weight's bits. */
enum { KEY_DIGITS = 8, WEIGHT_DIGITS = 4, TERM_DIGITS = KEY_DIGITS + WEIGHT_DIGITS };
static const char HEX[] = "0123456789abcdef";

void bag_write(const struct bag_feature *feature, cJSON *object)
{
    OWNED(free) char *text = NEW(char, feature->keys.count *TERM_DIGITS + 1);
    for (size_t i = 0; text && i < feature->keys.count; i++) {
        uint32_t weight = 0;
        memcpy(&weight, &feature->weights[i], sizeof weight);
        uint64_t bits = (uint64_t)bag_key(feature, i) << 32 | weight;
        for (size_t digit = 0; digit < TERM_DIGITS; digit++)
            text[i * TERM_DIGITS + digit] = HEX[bits >> (60 - 4 * digit) & 15];
    }
    json_add_number(object, "mean_terms", feature->mean_terms);
    json_add(object, "terms", text ? cJSON_CreateString(text) : NULL);
}

adanet_status bag_read(const cJSON *object, struct bag_feature *feature)
{
    const char *text = json_text(object, "terms", "?");
    size_t size = strlen(text), count = size / TERM_DIGITS;
    feature->mean_terms = json_number(object, "mean_terms", NAN);
    if (count > MOST_SPARSE_TERMS || size % TERM_DIGITS != 0 || strspn(text, HEX) != size ||
        !(feature->mean_terms >= 0 && feature->mean_terms <= UINT32_MAX))
        return ADANET_ERR_DATA;
    if (!(feature->weights = NEW(float, count)))
        return ADANET_ERR_NOMEM;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        for (int digit = 0; digit < TERM_DIGITS; digit++, text++)
            bits = bits << 4 | (uint64_t)(is_digit(*text) ? *text - '0' : *text - 'a' + 10);
        uint32_t weight = (uint32_t)(bits << 16);
        memcpy(&feature->weights[i], &weight, sizeof weight);
        if (!tally_add_number(&feature->keys, (uint32_t)(bits >> 16)))
            return ADANET_ERR_NOMEM;
        if (feature->keys.count == i || !isfinite(feature->weights[i]) ||
            feature->weights[i] <= (feature->is_text ? 0.5 : 0))
            return ADANET_ERR_DATA;
    }
    return ADANET_OK;
}

void bag_free(struct bag_feature *feature)
{
    tally_free(&feature->keys);
    free(feature->weights);
}
