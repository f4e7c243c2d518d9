#include "adanet/heads/levels.h"

#include <string.h>

#define MEDIAN 0.5

/* Gives the level's place, and counts it unless it was there already. */
static int insert_level(double *levels, int *count, double level)
{
    int at = 0;
    while (at < *count && levels[at] < level)
        at++;
    if (at == *count || levels[at] > level) {
        memmove(levels + at + 1, levels + at, (size_t)((*count)++ - at) * sizeof *levels);
        levels[at] = level;
    }
    return at;
}

adanet_status quantiles_make(struct number_list asked, struct arena *arena, struct quantiles *out,
                             adanet_error *err)
{
    *out = (struct quantiles){0};
    if (asked.count == 0)
        return ADANET_OK;
    if (asked.count > MAX_QUANTILES)
        return fail(err, ADANET_ERR_USAGE, "quantiles: give at most %d levels", MAX_QUANTILES);
    double *levels = ARENA_NEW(arena, double, (size_t)asked.count + 1);
    if (!levels)
        return fail_memory(err);
    for (int i = 0; i < asked.count; i++) {
        double level = asked.items[i];
        if (level <= 0 || level >= 1)
            return fail(err, ADANET_ERR_USAGE,
                        "quantiles: a level lies between 0 and 1, as 0.9 does, so %g is none",
                        level);
        insert_level(levels, &out->count, level);
        if (out->count == i)
            return fail(err, ADANET_ERR_USAGE, "quantiles: %g is given twice", level);
    }
    out->levels = levels;
    out->median = insert_level(levels, &out->count, MEDIAN);
    out->hides_median = out->count > asked.count;
    return ADANET_OK;
}

struct number_list quantiles_asked(const struct head *head, double room[MAX_QUANTILES])
{
    struct number_list asked = {room, head_value_count(head) - 1};
    for (int i = 0; i < asked.count; i++)
        room[i] = head_level(head, head_value_rank(head, 1 + i));
    return asked;
}
