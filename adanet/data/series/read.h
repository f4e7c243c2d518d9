/* From a table's cells to a panel's points. */
#pragma once

#include "adanet/data/series/panel.h"
#include "adanet/data/survey/survey.h"

/* Adds the rows of a table whose types and conventions the survey has settled. */
adanet_status panel_add_survey(struct panel *panel, struct survey *survey, enum panel_part part,
                               adanet_error *err);

struct panel_source {
    const adanet_table *table; /* NULL adds nothing */
    enum panel_part part;
    const cJSON *options; /* a "data" section, of which the reading keys count; may be NULL */
    struct pool *pool;
    const adanet_observer *observer;
};

/* Adds a table that a model is given. Of the future, it takes only series that the panel has. */
adanet_status panel_add_table(struct panel *panel, const struct panel_source *source,
                              adanet_error *err);
