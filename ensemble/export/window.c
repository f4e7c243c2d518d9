#include "ensemble/export/window.h"

static void add_past(struct export_window *window, const char *column, struct signal signal)
{
    window->inputs[window->input_count++] =
        (struct window_input){arena_printf(&window->features.arena, "%s.history", column),
                              COLUMN_NUMERIC, true, signal.node, -1};
}

static struct window_input *add_future(struct export_window *window, const char *name,
                                       enum column_type type)
{
    for (int i = 0; i < window->input_count; i++)
        if (!window->inputs[i].is_past && strcmp(window->inputs[i].name, name) == 0)
            return &window->inputs[i];
    window->inputs[window->input_count] = (struct window_input){name, type, false, -1, -1};
    return &window->inputs[window->input_count++];
}

adanet_status export_window_make(const struct encoder *encoder, struct export_window *out,
                                 adanet_error *err)
{
    *out = (struct export_window){.layout = encoder->series};
    struct features *features = &out->features;
    if (!out->layout)
        return ADANET_OK;
    TRY(features_make(out->layout, features, err));
    out->inputs = ARENA_NEW(&features->arena, struct window_input,
                            1 + 2 * features->known_count + (size_t)encoder->given_count);
    if (!out->inputs)
        return fail_memory(err);
    add_past(out, out->layout->target, features->history);
    for (size_t i = 0; i < features->known_count; i++) {
        const char *name = out->layout->covariates[features->known[i].covariate].name;
        add_past(out, name, features->known[i].past);
        add_future(out, name, COLUMN_NUMERIC)->node = features->known[i].future.node;
    }
    for (int i = 0; i < encoder->given_count; i++)
        if (!features_find(features, encoder->inputs[i].name))
            add_future(out, encoder->inputs[i].name, encoder->inputs[i].type)->input = i;
    return features->arena.failed ? fail_memory(err) : ADANET_OK;
}

void export_window_report(const struct export_window *window, cJSON *report)
{
    cJSON *inputs = json_add_list(report, "inputs"),
          *duties = json_add_list(report, "left_to_caller");
    bool has_texts = false;
    for (const struct window_input *input = window->inputs;
         input < window->inputs + window->input_count; input++) {
        cJSON *item = json_add_object(inputs, NULL);
        json_add_text(item, "name", input->name);
        json_add_text(item, "type", input->type == COLUMN_CATEGORICAL ? "text" : "number");
        json_add_number(item, "length",
                        input->is_past ? window->layout->lookback : window->layout->horizon);
        has_texts |= input->type == COLUMN_CATEGORICAL;
    }
    json_add_text(duties, NULL,
                  "Give each history's latest values, oldest first, with NaN at gaps and before "
                  "the series began.");
    if (window->input_count > 1)
        json_add_text(duties, NULL, "Give each other input a value for each step to be forecast.");
    if (window->layout->calendar)
        json_add_text(
            duties, NULL,
            "Count months and days from 1, weekdays from 0 for Monday, and hours from 0.");
    if (has_texts)
        json_add_text(duties, NULL, "Spell categories as in training; pass \"\" if missing.");
}
