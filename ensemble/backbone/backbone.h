/* A frozen network that turns images into numbers. It is a member of one fold that no mixture
 * reads, and the encoder calls it through struct backbone. */
#pragma once

#include "ensemble/member.h"

/* Has no member yet. `image` is the shape that it will read. */
adanet_status backbone_new(struct image_shape image, struct device *device, struct backbone **out,
                           adanet_error *err);
void backbone_free(struct backbone *backbone);
OWNABLE(backbone_free)

/* What its member must be made in. */
const struct member_context *backbone_context(const struct backbone *backbone);

/* Takes over a frozen member, whose last layer gives the features. */
void backbone_adopt(struct backbone *backbone, struct member *member);
const struct member *backbone_member(const struct backbone *backbone);
