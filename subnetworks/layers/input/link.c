/* A frozen member's layer. No gradient flows into it. */
#include "subnetworks/layers/keys.h"
#include "subnetworks/layers/rules.h"

static const struct field keys[] = {
    {LAYER_KEY(member, TEXT)},
    {LAYER_KEY(layer, TEXT)},
    {0},
};

static adanet_status link_check(const struct layer *layer, const char *where, adanet_error *err)
{
    if (!layer->member)
        return fail(err, ADANET_ERR_USAGE, "%s is a link, so it needs a 'member'", where);
    return ADANET_OK;
}

static adanet_status link_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    node->shape->link = compiler->plan->link_count++;
    return set_width(node, (size_t)compiler->link_widths[node->shape->link], err);
}

static void link_forward(struct compiler *compiler, struct node *node)
{
    struct operand link = {SPACE_LINKS + node->shape->link, .stride = (size_t)node->shape->width};
    emit(compiler,
         (struct op){OP_PICK, node->shape->width, .pick = {.table = link, .out = node->value}});
}

const struct layer_rules link_rules = {
    .arity = READS_NO_LAYER,
    .keys = keys,
    .defaults = {.layer = "last_layer"},
    .word = "link",
    .check = link_check,
    .shape = link_shape,
    .forward = link_forward,
};
