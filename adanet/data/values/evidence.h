/* What the cells of a column reveal of its type and conventions. */
#pragma once

#include "adanet/data/values/cell.h"

struct evidence {
    size_t kinds[CELL_KIND_COUNT];
    size_t forms[FORM_COUNT];
    size_t percentages;
    size_t ordered_dates;       /* those that only some orders can read */
    size_t orders[ORDER_COUNT]; /* how many of them each order can read */
    uint64_t short_years[2];    /* a bit for each two-digit year */
};

static inline void evidence_add(struct evidence *evidence, struct reading reading)
{
    evidence->kinds[reading.kind]++;
    if (reading.kind == CELL_NUMBER)
        evidence->forms[reading.form]++;
    evidence->percentages += reading.unit == UNIT_PERCENT;
    if (reading.has_short_year) {
        int year = date_year(reading.value) % 100;
        evidence->short_years[year / 64] |= UINT64_C(1) << year % 64;
    }
    if (reading.kind != CELL_DATE || reading.orders == ANY_ORDER)
        return;
    evidence->ordered_dates++;
    for (int order = 0; order < ORDER_COUNT; order++)
        evidence->orders[order] += reading.orders >> order & 1;
}

void evidence_merge(struct evidence *evidence, const struct evidence *more);

/* The mark that reads the most cells, or `otherwise` if neither does. */
char evidence_decimal(const struct evidence *evidence, char otherwise);

/* Follows the column's own evidence, then that of its table; what neither settles stays. */
void conventions_settle(struct conventions *conventions, const struct evidence *column,
                        const struct evidence *table);

/* Whether some of the cells have another value under `after` than under `before`. */
bool evidence_reads_otherwise(const struct evidence *cells, const struct conventions *before,
                              const struct conventions *after);

/* Whether the settled order of day and month is only a guess, or fails some of the dates. */
bool evidence_leaves_order_open(const struct evidence *column, const struct evidence *table,
                                const struct conventions *conventions);
void conventions_warn_of_order(const struct conventions *conventions, const char *column,
                               const adanet_observer *observer);
void conventions_warn_of_decimal(const struct conventions *conventions, const char *column,
                                 const adanet_observer *observer);

/* How many numbers would read differently with the other decimal mark. */
size_t evidence_lone_marks(const struct evidence *evidence);
