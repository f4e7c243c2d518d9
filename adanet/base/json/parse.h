/* cJSON's parser, made strict. */
#pragma once

#include "adanet/base/json.h"

enum { JSON_MAX_DEPTH = 64 };

/* Refuses what is not JSON, and also repeated keys, infinite numbers, \u0000 and deep nesting, with
 * `status` and a message that starts with `name` and gives the line. */
adanet_status json_parse(const char *text, size_t size, const char *name, adanet_status status,
                         cJSON **out, adanet_error *err);

/* For what a person wrote. It must be UTF-8, and half as deep, to fit within other documents. */
adanet_status json_parse_written(const char *text, size_t size, const char *name, cJSON **out,
                                 adanet_error *err);

/* A public function's options: an object, or NULL for an empty one. */
adanet_status json_parse_options(const char *text, const char *name, cJSON **out,
                                 adanet_error *err);
