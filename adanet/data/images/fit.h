/* What the training table's images decide: their columns, their shape, and their scales. */
#pragma once

#include "adanet/data/survey/survey.h"

/* Types the column that holds the images, or those that hold their pixels. The other roles and
 * types must have been given. */
adanet_status images_claim_columns(struct survey *survey, adanet_error *err);

/* Reads the table once more, to choose the shape and the range. */
adanet_status images_survey(struct survey *survey, adanet_error *err);

/* Gives the encoder that shape and range, and a number for each of its backbone's features. */
void images_fit(const struct survey *survey, struct encoder *encoder);

/* Those numbers are scaled once the training rows have been through the backbone, and so are the
 * rows. False means no memory. */
bool images_fit_features(struct encoder *encoder, struct rows *rows);
