#include "adanet/data/copies/owners.h"

#include <stdlib.h>

#include "adanet/data/sharing.h"

/* Who has a level or a number. */
struct ownership {
    uint32_t last_owner, new_code;
    size_t owners; /* exact only up to 2 */
    bool is_spelled;
};
_Static_assert(FEWEST_OWNERS <= 2, "changes of owner tell only one from more");

static void use_add(struct ownership *use, uint32_t owner)
{
    use->owners += use->owners == 0 || use->last_owner != owner;
    use->last_owner = owner;
}

/* Numbers the codes that stay, and gives the next, which is the pool's. */
static uint32_t renumber(const struct category_feature *category, struct ownership *uses)
{
    uint32_t last = (uint32_t)category->level_count - 1, next = 0;
    for (uint32_t code = 0; code <= last; code++) {
        struct ownership *use = &uses[code];
        bool is_pool = code == last && code == category->unknown_code && !use->is_spelled;
        use->new_code = is_shared(use->owners) && !is_pool ? next++ : UINT32_MAX;
    }
    for (uint32_t code = 0; code <= last; code++)
        uses[code].new_code = MIN(uses[code].new_code, next);
    return next;
}

static void pool_category(struct dataset *dataset, int position, const uint32_t *owners,
                          struct ownership *uses)
{
    struct category_feature *category = &dataset->encoder->categories[position];
    uint32_t *codes = dataset->rows.codes + position;
    size_t stride = (size_t)dataset->rows.category_count;
    for (size_t row = 0; row < dataset->training_count; row++)
        use_add(&uses[codes[row * stride]], owners ? owners[row] : (uint32_t)row);
    bool any_owned = false;
    for (size_t i = 0; i < category->spelling_count; i++) {
        struct ownership *use = &uses[category->levels[i].code];
        use->is_spelled = true;
        any_owned |= !is_shared(use->owners);
    }
    if (!any_owned)
        return;

    uint32_t pool = renumber(category, uses);
    for (size_t row = 0; row < dataset->rows.count; row++)
        codes[row * stride] = uses[codes[row * stride]].new_code;
    size_t kept = 0;
    for (size_t i = 0; i < category->spelling_count; i++) {
        struct level level = category->levels[i];
        level.code = uses[level.code].new_code;
        if (level.code != pool)
            category->levels[kept++] = level;
    }
    const struct ownership *missing = &uses[category->missing_code];
    category->spelling_count = kept;
    category->level_count = (int)pool + 1;
    category->missing_code = missing->is_spelled ? pool : missing->new_code;
    category->unknown_code = pool;
}

adanet_status pool_owned_levels(struct dataset *dataset, const uint32_t *owners, adanet_error *err)
{
    struct encoder *encoder = dataset->encoder;
    for (int c = 0; c < encoder->category_count; c++) {
        struct ownership *uses = NEW(struct ownership, (size_t)encoder->categories[c].level_count);
        if (!uses)
            return fail_memory(err);
        pool_category(dataset, c, owners, uses);
        free(uses);
    }
    for (int c = 0; c < encoder->column_count; c++) {
        lexicon_free(&encoder->columns[c].lexicon);
        encoder->columns[c].lexicon = (struct lexicon){0};
    }
    return encoder_link(encoder, err);
}

static int by_value(const void *a, const void *b)
{
    float left = *(const float *)a, right = *(const float *)b;
    return (left > right) - (left < right);
}

/* Moves each owned knot into the gap above it, and an owned centre to the next knot. */
static void blur_number_feature(struct dataset *dataset, int position, float *knots)
{
    struct number_feature *number = &dataset->encoder->numbers[position];
    float *values = dataset->rows.numbers + position;
    size_t stride = (size_t)dataset->rows.number_count;
    const float *old = number->knots;
    struct ownership uses[MAX_KNOTS] = {{0}}, center = {0};
    for (size_t row = 0; row < dataset->training_count; row++) {
        const float *value = &values[row * stride];
        const float *knot = bsearch(value, old, (size_t)number->knot_count, sizeof *old, by_value);
        if (knot && !isnan(*value))
            use_add(&uses[knot - old], dataset->groups[row]);
        if (*value == 0)
            use_add(&center, dataset->groups[row]);
    }
    int count = 0;
    for (int k = 0; k < number->knot_count; k++) {
        if (uses[k].owners == 0 || is_shared(uses[k].owners))
            knots[count++] = old[k];
        else if (k + 1 < number->knot_count)
            knots[count++] = (float)point_between(old[k], old[k + 1]);
    }
    float shift = 0;
    if (center.owners > 0 && !is_shared(center.owners) && number->center != 0)
        for (int k = 0; k < count && shift <= 0; k++)
            shift = knots[k];
    number->center += shift * number->scale;
    for (size_t row = 0; row < dataset->training_count && shift != 0; row++)
        values[row * stride] -= shift;
    number->knots = knots;
    number->knot_count = 0;
    for (int k = 0; k < count; k++)
        if (k == 0 || knots[k] - shift > knots[number->knot_count - 1])
            knots[number->knot_count++] = knots[k] - shift;
}

adanet_status blur_owned_numbers(struct dataset *dataset, adanet_error *err)
{
    struct encoder *encoder = dataset->encoder;
    for (int n = 0; n < encoder->number_count; n++) {
        if (encoder->numbers[n].knot_count <= 2) /* a flag tells nothing of any row */
            continue;
        float *knots = ARENA_NEW(&encoder->arena, float, (size_t)encoder->numbers[n].knot_count);
        if (!knots)
            return fail_memory(err);
        blur_number_feature(dataset, n, knots);
    }
    return ADANET_OK;
}
