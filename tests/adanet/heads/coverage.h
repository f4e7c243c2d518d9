/* Fails a test whose cases leave out a head of the table. */
#pragma once

#include "adanet/heads/objective.h"

#include "tests/support/check.h"

struct head_coverage {
    bool seen[TASK_KIND_COUNT];
};

static inline void head_coverage_add(struct head_coverage *coverage,
                                     const struct objective *objective)
{
    for (int h = 0; h < objective->head_count; h++)
        coverage->seen[objective->heads[h].kind] = true;
}

static inline void assert_every_head(const struct head_coverage *coverage, const char *test)
{
    for (int kind = 0; kind < TASK_KIND_COUNT; kind++)
        if (kind != TASK_AUTO && !coverage->seen[kind])
            fail_msg("the %s head has no %s", task_kind_names[kind], test);
}
