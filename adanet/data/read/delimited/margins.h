/* Finds the records at either end of a table that are not rows. Each is set against the records
 * further in: a row has cells that fit their columns, and does not add the other rows up. */
#pragma once

#include "adanet/data/read/delimited/dialect.h"

enum row_verdict {
    VERDICT_ROW,
    VERDICT_REMARK, /* a few words, which are a row unless what lies further in is not */
    VERDICT_DOUBTFUL,
    VERDICT_NO_ROW,
};

/* The records from `first` inwards that are not rows: a second header, units, totals or notes. */
struct margin {
    size_t count;
    enum row_verdict verdict; /* on the inmost */
};

/* `is_whole` says that the sample reaches the table's other end. */
struct margin margin_find(const struct reader *reader, const struct record_sample *sample,
                          size_t first, bool is_whole);

/* The line of the block's first row that adds up the rows next to it, if most of those that were
 * labelled as totals so far do; else NULL. The block's cells are still the tokenizer's. */
const size_t *margin_find_subtotal(struct reader *reader);
