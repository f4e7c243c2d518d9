/* How failures and messages leave the library. */
#pragma once

#include <stdbool.h>

#include "adanet/adanet.h"

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* Returns from the calling function if `call` fails. What it must release is SCOPED or OWNED. */
#define TRY(call)                      \
    do {                               \
        adanet_status tried_ = (call); \
        if (tried_ != ADANET_OK)       \
            return tried_;             \
    } while (0)

void error_write(adanet_error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes the message and gives `status`. A macro, so that analysers see which status it gives. */
#define fail(err, status, ...) (error_write((err), __VA_ARGS__), (status))
#define fail_memory(err) fail((err), ADANET_ERR_NOMEM, "out of memory")

/* "cannot <action> <path>: <errno's text>", as ADANET_ERR_IO or ADANET_ERR_NOMEM. */
adanet_status fail_errno(adanet_error *err, const char *action, const char *path);

/* Puts "<place>: " before the message already in `err`. */
void error_prefix(adanet_error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Each accepts a NULL observer. */
void observer_tell(const adanet_observer *observer, adanet_level level, const char *format, ...)
    PRINTF_LIKE(3, 4);
bool observer_wants_progress(const adanet_observer *observer);
void observer_progress(const adanet_observer *observer, const char *event);
bool observer_stops(const adanet_observer *observer);
