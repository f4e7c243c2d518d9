/* Time zones, read from the system's database. libc knows only the process's own zone. */
#pragma once

#include <stdint.h>

#include "adanet/base/error.h"
#include "adanet/base/memory.h"

struct zone;

/* `name` is such as Europe/Paris, UTC or +05:30. */
adanet_status zone_load(const char *name, struct arena *arena, const struct zone **out,
                        adanet_error *err);

/* The seconds by which the zone's clocks lead UTC, at a time counted from 1970 in UTC. */
int zone_lead(const struct zone *zone, int64_t time);
