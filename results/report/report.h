/* Runs as one HTML file. The library gathers the data; the page's scripts draw it. */
#pragma once

#include "adanet/base/text.h"
#include "results/store/reader.h"

/* Adds the page to `out`. Several runs are compared, and each can be shown. */
adanet_status report_render(struct adanet_results *const *readers, size_t count, struct buffer *out,
                            adanet_error *err);
