/* The host table's functions for a generator's own options. */
#pragma once

#include "adanet/plugin.h"

/* Enters them in the table. */
void options_serve(adanet_host *host);
