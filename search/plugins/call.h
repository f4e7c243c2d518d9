/* One call of a generator: the state behind the host table, shared by the files that fill it. */
#pragma once

#include <stdarg.h>

#include "search/plugins/host.h"

struct generator {
    adanet_generator entry;
    char *label;
    bool builtin;
    const char *path; /* a plugin's; else NULL */
    void *library;    /* from dlopen() */
    uint64_t file_hash;
    struct arena arena;
};

/* The items of a long list or object that the generator reads. cJSON would walk to each. */
struct listing {
    struct listing *next;
    const cJSON *parent;
    int count;
    const cJSON *items[];
};

struct call {
    adanet_host host; /* first, so that a host is its call */
    const struct generator *generator;
    const struct generator_call *request;
    struct proposals *out;
    size_t summary_capacity;
    adanet_spec *first_spec, *last_spec;
    cJSON *measurements;
    struct listing *listings;
    uint64_t draws;
    struct arena arena;
    adanet_status status; /* of the first failure */
    adanet_error error;
};

/* Most of the table's functions take no host, so each value carries its call. */
struct adanet_json {
    struct call *call;
    const cJSON *json;
    const char *path; /* from the view, for messages */
};

static inline struct call *call_of(const adanet_host *host)
{
    return (struct call *)host;
}

/* Each keeps only the call's first failure. */
void call_fail(struct call *call, adanet_status status, const char *format, ...) PRINTF_LIKE(3, 4);
void call_fail_memory(struct call *call);
#define call_misuse(call, ...) call_fail((call), generator_fault((call)->generator), __VA_ARGS__)

/* Formats text from the generator, which must come out as UTF-8. NULL if that fails. */
const char *call_format(struct call *call, const char *what, const char *format, va_list args)
    PRINTF_LIKE(3, 0);

/* Sets `text` to a variadic function's formatted arguments, which follow `format`. */
#define CALL_FORMAT(text, call, what, format)                \
    do {                                                     \
        va_list args_;                                       \
        va_start(args_, format);                             \
        (text) = call_format((call), (what), format, args_); \
        va_end(args_);                                       \
    } while (0)

/* A handle for the generator; NULL for an absent or null value. */
const adanet_json *value_new(struct call *call, const cJSON *json, const char *path);

/* Fails the call because the value at `path` below `from` is not `wanted`, such as "a number". */
void value_refuse(const adanet_json *from, const char *path, const cJSON *found,
                  const char *wanted);

/* Each file enters its own functions in the table. */
void values_serve(adanet_host *host);
void options_serve(adanet_host *host);
void proposals_serve(adanet_host *host);

/* Moves what was proposed to the call's output, and releases the rest. */
void proposals_collect(struct call *call);
