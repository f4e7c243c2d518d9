/* A pretrained ResNet as a backbone. */
#pragma once

#include "ensemble/backbone/backbone.h"

/* Reads a safetensors file with the tensors of torchvision's, timm's or Hugging Face's ResNets. It
 * will see colour images of that side. */
adanet_status resnet_open(const char *path, int side, struct device *device, struct backbone **out,
                          adanet_error *err);
