/* Finds a season in the values themselves, for times that no calendar explains. */
#pragma once

#include "adanet/data/series/panel.h"

/* 1 if the aligned series show none. */
int season_detect(const struct panel *panel);
