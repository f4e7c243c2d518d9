/* A run as one HTML file. The library gathers the data; the page's scripts draw it. */
#pragma once

#include "adanet/base/text.h"
#include "results/store/reader.h"

/* Adds the page to `out`. Call it between results_begin() and results_end(). */
adanet_status report_render(struct adanet_results *reader, struct buffer *out, adanet_error *err);
