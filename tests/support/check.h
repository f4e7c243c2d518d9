/* cmocka, and the assertions and scratch files that every test shares. Include it last. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "adanet/base/json.h"

/* The library's fail() and cmocka's share a name; tests call fail_msg(), which uses the latter. */
#undef fail
#include <cmocka.h>

/* Where the call under test writes its message. */
extern adanet_error test_error;

#define assert_ok(call) check_status((call), ADANET_OK, NULL, __FILE__, __LINE__)

/* The call must give `status`, and a message that holds `words`. */
#define assert_refused(call, status, words) \
    check_status((call), (status), (words), __FILE__, __LINE__)

/* |got - want| <= tolerance * (1 + |want|). Unlike cmocka's own, it fails on NaN. */
#define assert_near(got, want, tolerance) check_near((got), (want), (tolerance), __FILE__, __LINE__)

#define assert_contains(text, words) check_contains((text), (words), __FILE__, __LINE__)

void check_status(adanet_status got, adanet_status want, const char *words, const char *file,
                  int line);
void check_near(double got, double want, double tolerance, const char *file, int line);
void check_contains(const char *text, const char *words, const char *file, int line);

/* JSON written with ' for ", to spare the backslashes. The text lasts until the program ends; the
 * caller deletes the tree. */
const char *quoted(const char *format, ...) PRINTF_LIKE(1, 2);
cJSON *parsed(const char *format, ...) PRINTF_LIKE(1, 2);

/* A path in a folder that is removed when the program ends. The second also writes the file. */
const char *scratch_path(const char *format, ...) PRINTF_LIKE(1, 2);
const char *scratch_file(const char *name, const char *contents);
