/* Finds where a table starts, and whether its first record is a header. */
#pragma once

#include "adanet/data/read/delimited/dialect.h"

/* Whether what split into two columns is one, of decimal commas under an expected name. */
bool header_is_of_one_column(const struct record_sample *sample,
                             const struct expectations *expected);

/* The first record that is no title or comment. */
size_t header_find_start(const struct record_sample *sample, const struct expectations *expected);

bool header_is_at(const struct record_sample *sample, size_t record,
                  const struct expectations *expected);

/* Whether a record that was taken for a header could be data after all. */
bool header_may_be_row(const struct record_sample *sample, size_t record,
                       const struct expectations *expected);
