/* What the user said about columns. */
#pragma once

#include "adanet/data/survey/survey.h"

/* Gives each column the role and type that the options name, or that its file declares. */
adanet_status roles_assign(struct survey *survey, adanet_error *err);
