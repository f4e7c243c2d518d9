#pragma once

#include <stddef.h>
#include <stdint.h>

/* A fast hash for fingerprints, checksums and tables; not cryptographic. Files store it, so its
 * values must never change. */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
