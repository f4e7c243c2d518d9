/* The operations that come from the heads and from the recipe. */
#pragma once

#include "subnetworks/plan/compiler.h"

void emit_losses(struct compiler *compiler, struct node *logits);
void emit_updates(struct compiler *compiler);
