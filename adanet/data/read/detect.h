/* Tells a file's format from its first bytes, never from its name. */
#pragma once

#include "adanet/data/read/options.h"

enum { DETECT_BYTES = 1 << 14 };

/* The encoding that a byte order mark declares, else `otherwise`. */
const char *detect_encoding(struct span head, const char *otherwise);

/* Both refuse a format that is known but not read, and say how to convert it. The first leaves
 * FORMAT_AUTO for what may be text; the second takes that text as UTF-8. */
adanet_status detect_binary(struct span head, const char *name, enum file_format *format,
                            adanet_error *err);
adanet_status detect_text(struct span head, const char *name, enum file_format *format,
                          adanet_error *err);
