/* A small spec for each kind of layer and for each activation. The gradient tests and the export
 * tests both run all of them, and fail on a kind that has none. */
#pragma once

int layer_sample_count(void);

/* JSON with ' for ", without its braces and its name. A link reads the member "t0_wide". */
const char *layer_sample(int index);
