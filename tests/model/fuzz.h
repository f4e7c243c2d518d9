/* The model loader's fuzz target. docs/models.md says how to run it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Tells whether the bytes load once their checksum is mended. Aborts if they are refused as
 * anything but bad data, or give a model that cannot describe itself, predict and export. */
bool fuzz_model(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
