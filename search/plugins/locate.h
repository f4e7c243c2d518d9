/* Turning a plugin's name into a file. */
#pragma once

#include <limits.h>

#include "adanet/base/error.h"

/* Looks for NAME.so in ADANET_PLUGIN_PATH and then in the installed plugin folder. The working
 * directory is never searched, so that a folder of someone else's data cannot supply code. */
adanet_status plugin_locate(const char *name, char path[PATH_MAX], adanet_error *err);
