/* The host table's functions for reading the view, and the generator's options. */
#pragma once

#include "search/plugins/call.h"

/* Most of the table's functions take no host, so each value carries its call. */
struct adanet_json {
    struct generator_call *call;
    const cJSON *json;
    const char *path; /* from the view, for messages */
};

/* A handle for the generator; NULL for an absent or null value. */
const adanet_json *value_new(struct generator_call *call, const cJSON *json, const char *path);

/* Fails the call because the value at `path` below `from` is not `wanted`, such as "a number". */
void value_refuse(const adanet_json *from, const char *path, const cJSON *found,
                  const char *wanted);

/* Enters the functions in the table. */
void values_serve(adanet_host *host);
