#include "cli/display/tree.h"

#include <math.h>

#include "cli/display/grid.h"

static const struct grid_column layer_columns[] = {
    {.title = "layer", .shortest = 20}, {.title = "type", .shortest = 22},
    {.title = "width", .right = true},  {.title = "params/fold", .right = true, .spare = 1},
    {.title = "reads", .shortest = 12},
};

static const char *branch(const cJSON *item)
{
    return item->next ? "├─ " : "└─ ";
}

static const char *layer_type(const cJSON *layer)
{
    const char *type = text_at(layer, "type"), *activation = text_at(layer, "activation");
    if (same_text(type, "dropout"))
        return scratch_printf("dropout %.2g", number_at(layer, "dropout"));
    if (*activation && !same_text(activation, "identity"))
        type = scratch_printf("%s %s", type, activation);
    if (number_at(layer, "dropout") > 0)
        type = scratch_printf("%s, drop %.2g", type, number_at(layer, "dropout"));
    return type;
}

/* An input layer is empty if the table has no columns of its kind. */
static bool is_empty(const cJSON *layers, const char *name)
{
    const cJSON *layer;
    cJSON_ArrayForEach (layer, layers) {
        if (same_text(text_at(layer, "name"), name))
            return number_at(layer, "width") == 0;
    }
    return false;
}

static const char *layer_source(const cJSON *layers, const cJSON *layer)
{
    if (item_at(layer, "member"))
        return scratch_printf("%s of %s", text_at(layer, "layer"), text_at(layer, "member"));
    const cJSON *input;
    const char *inputs = "";
    cJSON_ArrayForEach (input, item_at(layer, "inputs")) {
        if (!is_empty(layers, words_of(input)))
            inputs = list_with(inputs, words_of(input));
    }
    return *inputs ? inputs : "the table";
}

/* Folds choose apart, so those that few agree on are only counted; JSON has them all. */
static void add_derived(struct grid *grid, const char *trunk, const cJSON *columns)
{
    const cJSON *column;
    double most = 0;
    cJSON_ArrayForEach (column, columns)
        most = fmax(most, number_at(column, "folds"));
    int rare = 0;
    cJSON_ArrayForEach (column, columns) {
        double folds = number_at(column, "folds");
        if (2 * folds < most)
            rare++;
        else
            grid_add_line(grid, PLAIN,
                          scratch_printf("%s│    %s  (%s)", trunk, text_at(column, "name"),
                                         format_plural(folds, "fold")));
    }
    if (rare > 0)
        grid_add_line(grid, PLAIN, scratch_printf("%s│    and %d in fewer folds", trunk, rare));
}

static void add_layers(struct grid *grid, const char *trunk, const cJSON *layers)
{
    const cJSON *layer;
    cJSON_ArrayForEach (layer, layers) {
        if (number_at(layer, "width") == 0)
            continue;
        double parameters = number_at(layer, "parameters");
        const char *cells[] = {
            scratch_printf("%s%s%s", trunk, branch(layer), text_at(layer, "name")),
            layer_type(layer),
            format_whole(number_at(layer, "width")),
            parameters > 0 ? format_whole(parameters) : "",
            layer_source(layers, layer),
        };
        grid_add(grid, PLAIN, cells);
        add_derived(grid, trunk, item_at(layer, "derived"));
    }
}

static const char *member_size(const cJSON *member)
{
    const char *size = scratch_printf("complexity %.2f, %s", number_at(member, "complexity"),
                                      format_plural(number_at(member, "parameters"), "parameter"));
    if (number_at(member, "folds") > 1)
        size = scratch_printf("the mean of %.0f folds, %s", number_at(member, "folds"), size);
    if (item_at(member, "bytes"))
        size = scratch_printf("%s, %s", size, format_bytes(number_at(member, "bytes")));
    return size;
}

static void add_member(struct grid *grid, const cJSON *member)
{
    const char *trunk = member->next ? "│  " : "   ";
    const cJSON *offset;
    double weight = number_at(member, "weight");
    grid_add_line(grid, PLAIN, "│");
    grid_add_line(grid, BOLD,
                  scratch_printf("%s%s %s  (%s)", branch(member),
                                 isnan(weight) ? "read by others:"
                                               : scratch_printf("%s ×", format_weight(weight)),
                                 text_at(member, "name"), text_at(member, "architecture")));
    grid_add_line(grid, PLAIN, scratch_printf("%s│  %s", trunk, member_size(member)));
    if (item_at(member, "transform")) {
        grid_add_line(grid, PLAIN,
                      scratch_printf("%s│  learns the %s of the target", trunk,
                                     text_at(member, "transform")));
    }
    cJSON_ArrayForEach (offset, item_at(member, "offset")) {
        grid_add_line(grid, PLAIN,
                      scratch_printf("%s│  starts from %s × %s", trunk,
                                     format_weight(number_at(offset, "weight")),
                                     text_at(offset, "name")));
    }
    add_layers(grid, trunk, item_at(member, "layers"));
}

void print_member_tree(const cJSON *members)
{
    struct grid_column columns[COUNT_OF(layer_columns)];
    for (size_t c = 0; c < COUNT_OF(columns); c++)
        columns[c] = layer_columns[c];
    columns[0].title = "member and layer";

    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns)};
    const cJSON *member;
    cJSON_ArrayForEach (member, members)
        add_member(&grid, member);
    grid_print(&grid);
}

void print_layer_tree(const cJSON *layers)
{
    struct grid grid = {.columns = layer_columns, .column_count = COUNT_OF(layer_columns)};
    add_layers(&grid, "", layers);
    grid_print(&grid);
}
