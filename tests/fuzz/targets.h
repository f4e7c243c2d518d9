/* Each target feeds arbitrary bytes to one parser, and aborts if a promise is broken. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REQUIRE(promise) ((promise) ? (void)0 : fuzz_broken(#promise, __FILE__, __LINE__))
_Noreturn void fuzz_broken(const char *promise, const char *file, int line);

/* Each tells whether the bytes were accepted. */
bool fuzz_delimited(const uint8_t *data, size_t size);
bool fuzz_tfrecord(const uint8_t *data, size_t size);
bool fuzz_libsvm(const uint8_t *data, size_t size);
bool fuzz_arff(const uint8_t *data, size_t size);
bool fuzz_array(const uint8_t *data, size_t size);
bool fuzz_image(const uint8_t *data, size_t size);
bool fuzz_cell(const uint8_t *data, size_t size);
bool fuzz_tokens(const uint8_t *data, size_t size);
bool fuzz_model(const uint8_t *data, size_t size);
bool fuzz_config(const uint8_t *data, size_t size);
