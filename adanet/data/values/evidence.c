#include "adanet/data/values/evidence.h"

#include "adanet/base/error.h"

void evidence_merge(struct evidence *evidence, const struct evidence *more)
{
    for (int i = 0; i < CELL_KIND_COUNT; i++)
        evidence->kinds[i] += more->kinds[i];
    for (int i = 0; i < FORM_COUNT; i++)
        evidence->forms[i] += more->forms[i];
    for (int i = 0; i < ORDER_COUNT; i++)
        evidence->orders[i] += more->orders[i];
    evidence->percentages += more->percentages;
    evidence->ordered_dates += more->ordered_dates;
    for (size_t i = 0; i < COUNT_OF(evidence->short_years); i++)
        evidence->short_years[i] |= more->short_years[i];
}

char evidence_decimal(const struct evidence *evidence, char otherwise)
{
    if (evidence->forms[FORM_POINT] == evidence->forms[FORM_COMMA])
        return otherwise;
    return evidence->forms[FORM_POINT] > evidence->forms[FORM_COMMA] ? '.' : ',';
}

void conventions_settle(struct conventions *conventions, const struct evidence *column,
                        const struct evidence *table)
{
    if (!conventions->decimal_given)
        conventions->decimal =
            evidence_decimal(column, evidence_decimal(table, conventions->decimal));
    if (conventions->order_given)
        return;
    /* Other columns can only tell whether the day or the month comes first. */
    const size_t *orders = table->orders;
    if (order_ends_with_year(conventions->order) && orders[ORDER_MDY] != orders[ORDER_DMY])
        conventions->order = orders[ORDER_MDY] > orders[ORDER_DMY] ? ORDER_MDY : ORDER_DMY;
    for (int order = 0; order < ORDER_COUNT; order++)
        if (column->orders[order] > column->orders[conventions->order])
            conventions->order = (enum date_order)order;
}

bool evidence_reads_otherwise(const struct evidence *cells, const struct conventions *before,
                              const struct conventions *after)
{
    return (before->decimal != after->decimal && evidence_lone_marks(cells) > 0) ||
           (before->order != after->order && cells->ordered_dates > 0);
}

bool evidence_leaves_order_open(const struct evidence *column, const struct evidence *table,
                                const struct conventions *conventions)
{
    enum date_order order = conventions->order;
    if (conventions->order_given || !order_ends_with_year(order) || column->orders[order] == 0)
        return false;
    enum date_order other = order == ORDER_MDY ? ORDER_DMY : ORDER_MDY;
    if (column->orders[order] == column->orders[other])
        return table->orders[order] == table->orders[other];
    return column->orders[order] < column->ordered_dates;
}

void conventions_warn_of_order(const struct conventions *conventions, const char *column,
                               const adanet_observer *observer)
{
    bool day_first = conventions->order == ORDER_DMY;
    observer_tell(observer, ADANET_WARNING,
                  "column '%s' does not settle whether the day or the month comes first; the %s "
                  "is taken to, and `data.date_order=%s` reads it the other way",
                  column, day_first ? "day" : "month", day_first ? "mdy" : "dmy");
}

void conventions_warn_of_decimal(const struct conventions *conventions, const char *column,
                                 const adanet_observer *observer)
{
    bool comma = conventions->decimal == ',';
    observer_tell(observer, ADANET_WARNING,
                  "column '%s' does not settle the decimal mark; it is taken to be a %s, so "
                  "1%s234 is over a thousand; `data.decimal=%s` reads it the other way",
                  column, comma ? "comma" : "point", comma ? "." : ",", comma ? "point" : "comma");
}

size_t evidence_lone_marks(const struct evidence *evidence)
{
    return evidence->forms[FORM_LONE_POINT] + evidence->forms[FORM_LONE_COMMA];
}
