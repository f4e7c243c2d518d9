#include "ensemble/export/c/window.h"

#include "ensemble/export/c/literals.h"

void c_window_types(struct buffer *out, const struct export_window *window, const char *prefix,
                    const char *upper)
{
    buffer_printf(
        out,
        "#define %s_LOOKBACK %d\n#define %s_HORIZON %d\n#define %s_WORK_COUNT %zu\n\n"
        "/* An input of text reads `texts`; any other reads `numbers`. A history has LOOKBACK "
        "values, and\n * the other inputs have HORIZON. */\n"
        "typedef struct %s_column {\n"
        "    const double *numbers;\n"
        "    const char *const *texts;\n"
        "} %s_column;\n\n"
        "/* Forecasts one series, and writes a row of outputs for each step. `work` is room "
        "for WORK_COUNT\n * numbers, so that it uses no heap and keeps no state.\n",
        upper, window->layout->lookback, upper, window->layout->horizon, upper,
        window->features.program.value_count, prefix, prefix);
}

void c_window_signature(struct buffer *out, const char *prefix)
{
    buffer_printf(out, "void %s_forecast(const %s_column *inputs, double *work, double *outputs)",
                  prefix, prefix);
}

static const char *const formulas[] = {
    [SIGNAL_INPUT] = "out[i]",
    [SIGNAL_CONSTANT] = "signal->number",
    [SIGNAL_RAMP] = "i + 1",
    [SIGNAL_MEAN] = "take_mean(signal, work + left->start, left->length, i)",
    [SIGNAL_ADD] = "a + b",
    [SIGNAL_SUBTRACT] = "a - b",
    [SIGNAL_MULTIPLY] = "a * b",
    [SIGNAL_DIVIDE] = "b == 0 ? NAN : a / b",
    [SIGNAL_POWER] = "pow(a, b)",
    [SIGNAL_MAX] = "a < b ? b : a",
    [SIGNAL_MIN] = "a > b ? b : a",
    [SIGNAL_OR] = "isnan(a) ? b : a",
};

static const char mean_code[] =
    "static double take_mean(const struct signal *signal, const double *a, int length, int i)\n"
    "{\n"
    "    double sum = 0, total = 0, weight = 1;\n"
    "    int known = 0, at = signal->first + (i + signal->phase) % signal->period;\n"
    "    for (int k = 0; k < signal->count && at >= 0; k++, at -= signal->stride) {\n"
    "        if (at < length && !isnan(a[at])) {\n"
    "            sum += weight * a[at];\n"
    "            total += weight;\n"
    "            known++;\n"
    "        }\n"
    "        weight *= signal->number;\n"
    "    }\n"
    "    return known >= signal->least ? sum / total : NAN;\n"
    "}\n\n";

static void add_program(struct buffer *out, const struct signal_program *program)
{
    buffer_add_text(out, "\n/* ---- The window ---- */\n\n"
                         "/* Each is a vector, worked out from those at `a` and `b`. */\n"
                         "static const struct signal {\n"
                         "    int kind, length, start, a, b;\n"
                         "    int first, phase, period, stride, count, least;\n"
                         "    double number;\n"
                         "} signals[] = {\n");
    for (const struct signal_node *node = program->nodes; node < program->nodes + program->count;
         node++) {
        const struct taps *taps = &node->taps;
        buffer_printf(out, "    {%d, %d, %zu, %d, %d, %d, %d, %d, %d, %d, %d, %s},\n", node->kind,
                      node->length, node->start, node->a, node->b, taps->first, taps->phase,
                      taps->period, taps->stride, taps->count, taps->least,
                      c_double(node->kind == SIGNAL_MEAN ? taps->decay : node->constant).text);
    }
    buffer_printf(
        out,
        "};\n\n%s"
        "static void compute_signal(const struct signal *signal, double *work)\n{\n"
        "    const struct signal *left = &signals[signal->a], *right = &signals[signal->b];\n"
        "    double *out = work + signal->start;\n"
        "    for (int i = 0; i < signal->length; i++) {\n"
        "        double a = work[left->start + i %% left->length];\n"
        "        double b = work[right->start + i %% right->length];\n"
        "        switch (signal->kind) {\n",
        mean_code);
    for (size_t kind = 0; kind < COUNT_OF(formulas); kind++)
        buffer_printf(out, "        case %zu: out[i] = %s; break;\n", kind, formulas[kind]);
    buffer_add_text(out, "        }\n    }\n}\n\n");
}

static void add_row(struct buffer *out, const struct export_window *window,
                    const struct encoder *encoder)
{
    for (int i = 0; i < window->input_count; i++) {
        const char *member = window->inputs[i].type == COLUMN_CATEGORICAL ? "text" : "number";
        if (window->inputs[i].input >= 0)
            buffer_printf(out, "        row[%d].%s = inputs[%d].%ss[step];\n",
                          window->inputs[i].input, member, i, member);
    }
    for (int i = 0; i < encoder->given_count; i++) {
        const struct feature *feature = features_find(&window->features, encoder->inputs[i].name);
        if (feature)
            buffer_printf(out, "        row[%d].number = work[%zu%s];\n", i,
                          window->features.program.nodes[feature->signal.node].start,
                          feature->signal.length > 1 ? " + step" : "");
    }
}

void c_window(struct buffer *out, const struct export *export, const char *prefix,
              const char *upper)
{
    const struct export_window *window = &export->window;
    const struct encoder *encoder = export->model->context.encoder;
    const struct signal_program *program = &window->features.program;
    add_program(out, program);
    c_window_signature(out, prefix);
    buffer_add_text(out, "\n{\n");
    for (int i = 0; i < window->input_count; i++) {
        int node = window->inputs[i].node;
        if (node >= 0)
            buffer_printf(out, "    memcpy(work + %zu, inputs[%d].numbers, %d * sizeof *work);\n",
                          program->nodes[node].start, i, program->nodes[node].length);
    }
    buffer_printf(out,
                  "    for (int i = 0; i < %zu; i++)\n"
                  "        compute_signal(&signals[i], work);\n"
                  "    for (int step = 0; step < %s_HORIZON; step++) {\n"
                  "        %s_value row[%d] = {{0, 0}};\n",
                  program->count, upper, prefix, encoder->given_count);
    add_row(out, window, encoder);
    buffer_printf(out, "        predict_row(row, outputs + step * %s_OUTPUT_COUNT);\n    }\n}\n",
                  upper);
}
