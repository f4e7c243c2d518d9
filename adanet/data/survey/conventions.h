/* How each column spells its values: decimal mark, date order, century and unit. */
#pragma once

#include "adanet/data/survey/survey.h"

/* Gives the columns the conventions of the source's current file or, between passes, the table's.
 */
void conventions_follow_file(struct survey *survey);

/* Learns what the file just surveyed shows by itself. */
void conventions_end_file(struct survey *survey, const struct reader *reader);

/* Gives a column of measures, such as 1650 cc, its commonest unit. True if cells then read anew. */
bool conventions_adopt_unit(struct column *column);

/* Settles the rest by the latest findings. True if these were gathered under other conventions. */
bool conventions_decide(struct survey *survey);

/* Tells of what the table leaves in doubt. */
void conventions_warn(const struct survey *survey);
