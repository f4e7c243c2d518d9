/* One call of a generator: the state behind the host table. */
#pragma once

#include <stdarg.h>

#include "search/plugins/host.h"

struct generator_call {
    adanet_host host; /* first, so that a host is its call */
    const struct generator *generator;
    const struct generator_request *request;
    struct proposals *out;
    size_t summary_capacity;
    adanet_spec *first_spec, *last_spec;
    cJSON *measurements;
    struct item_index *indexes;
    uint64_t draws;
    struct arena arena;
    adanet_status status; /* of the first failure */
    adanet_error error;
};

static inline struct generator_call *call_of(const adanet_host *host)
{
    return (struct generator_call *)host;
}

/* Each keeps only the call's first failure. */
void call_fail(struct generator_call *call, adanet_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);
#define call_fail_memory(call) call_fail((call), ADANET_ERR_NOMEM, "out of memory")
#define call_misuse(call, ...) call_fail((call), generator_fault((call)->generator), __VA_ARGS__)

/* Formats text from the generator, which must come out as UTF-8. NULL if that fails. */
const char *call_format(struct generator_call *call, const char *what, const char *format,
                        va_list args) PRINTF_LIKE(3, 0);

/* Sets `text` to a variadic function's formatted arguments, which follow `format`. */
#define CALL_FORMAT(text, call, what, format)                \
    do {                                                     \
        va_list args_;                                       \
        va_start(args_, format);                             \
        (text) = call_format((call), (what), format, args_); \
        va_end(args_);                                       \
    } while (0)
