/* The auto generator's networks for images. */
#pragma once

#include "subnetworks/generators/auto/design.h"

/* Proposes this iteration's, if rows hold pixels. Says whether the designs for tables are wanted
 * too, and leaves them their share of the work. */
bool convolutions_propose(struct situation *situation);
