/* A model as a C99 header and source file. */
#include "ensemble/export/c/c.h"

#include <string.h>

#include "adanet/base/files.h"
#include "ensemble/export/c/encoder.h"
#include "ensemble/export/c/ensemble.h"
#include "ensemble/export/c/layers/images.h"
#include "ensemble/export/c/literals.h"
#include "ensemble/export/c/window.h"
#include "ensemble/model/outputs.h"

struct job {
    struct export *export;
    const struct encoder *encoder;
    struct output_layout outputs;
    const char *prefix;
    char *upper; /* the prefix in capitals */
};

/* ---- The header ---- */

static void add_banner(struct buffer *out, const struct job *job)
{
    buffer_add_text(out, "/* The ensemble ");
    c_text(out, job->export->model->name);
    buffer_add_text(out, ", exported by adanet " ADANET_VERSION ". */\n");
}

static void document_columns(struct buffer *out, const struct job *job)
{
    const cJSON *report = job->export->report;
    const cJSON *item;
    int index = 0;
    buffer_add_text(out, " * Link with libm, and do not compile with -ffast-math, which hides "
                         "NaN.\n *\n * Inputs:\n");
    cJSON_ArrayForEach (item, json_get(report, "inputs")) {
        buffer_printf(out, " * %5d  %-8s ", index++, json_text(item, "type", ""));
        c_text(out, json_text(item, "name", ""));
        if (json_get(item, "shape"))
            buffer_printf(out, " of %dx%dx%d", job->encoder->image.height,
                          job->encoder->image.width, job->encoder->image.channels);
        if (json_get(item, "unit")) {
            buffer_add_text(out, " in ");
            c_text(out, json_text(item, "unit", ""));
        }
        buffer_add_text(out, "\n");
    }
    buffer_add_text(out, " *\n * Outputs:\n");
    for (size_t i = 0; i < job->outputs.count; i++) {
        const struct output_column *column = &job->outputs.columns[i];
        buffer_printf(out, " * %5zu  %-8s ", i, column->kind == OUTPUT_LABEL ? "label" : "number");
        c_text(out, column->name);
        buffer_add_text(out, "\n");
    }
    buffer_add_text(out, " *\n * Left to the caller:\n");
    cJSON_ArrayForEach (item, json_get(report, "left_to_caller"))
        buffer_printf(out, " * - %s\n", item->valuestring);
}

static void declare_forecast(struct buffer *out, const struct job *job)
{
    c_window_types(out, &job->export->window, job->prefix, job->upper);
    document_columns(out, job);
    buffer_add_text(out, " */\n");
    c_window_signature(out, job->prefix);
    buffer_add_text(out, ";\n\n");
}

static void declare_predict(struct buffer *out, const struct job *job)
{
    buffer_add_text(out,
                    "/* Predicts one row. It uses no heap and keeps no state, so any number of "
                    "threads may call it.\n");
    document_columns(out, job);
    buffer_printf(out, " */\nvoid %s_predict(const %s_value *inputs, double *outputs);\n\n",
                  job->prefix, job->prefix);
}

static void write_header(struct buffer *out, const struct job *job)
{
    const char *prefix = job->prefix;
    const char *upper = job->upper;
    add_banner(out, job);
    buffer_printf(out,
                  "#ifndef %s_EXPORT_H\n#define %s_EXPORT_H\n\n"
                  "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                  "#define %s_INPUT_COUNT %d\n#define %s_OUTPUT_COUNT %zu\n\n",
                  upper, upper, upper, cJSON_GetArraySize(json_get(job->export->report, "inputs")),
                  upper, job->outputs.count);
    if (job->export->model->checksum)
        buffer_printf(out, "/* That of the model's file. */\n#define %s_CHECKSUM \"%s\"\n\n", upper,
                      job->export->model->checksum);
    buffer_printf(out,
                  "extern const char *const %s_input_names[%s_INPUT_COUNT];\n"
                  "extern const char *const %s_output_names[%s_OUTPUT_COUNT];\n\n"
                  "/* An input of text reads `text`, which may be NULL; any other reads `number`. "
                  "*/\n"
                  "typedef struct %s_value {\n"
                  "    const char *text;\n"
                  "    double number;\n%s"
                  "} %s_value;\n\n",
                  prefix, upper, prefix, upper, prefix,
                  encoder_gives_pixels(job->encoder)
                      ? "    const unsigned char *pixels; /* for an image */\n"
                      : "",
                  prefix);
    (job->export->window.layout ? declare_forecast : declare_predict)(out, job);
    buffer_printf(out,
                  "/* The label that `value` stands for in an output of labels; else NULL. */\n"
                  "const char *%s_label(int output, double value);\n\n"
                  "#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
                  prefix);
}

/* ---- The source ---- */

static void add_item(struct buffer *out, const char *text, int indent)
{
    buffer_printf(out, "%*s", indent, "");
    c_text(out, text);
    buffer_add_text(out, ",\n");
}

static void add_names(struct buffer *out, const struct job *job)
{
    buffer_printf(out, "const char *const %s_input_names[] = {\n", job->prefix);
    const cJSON *input;
    cJSON_ArrayForEach (input, json_get(job->export->report, "inputs"))
        add_item(out, json_text(input, "name", ""), 4);
    buffer_printf(out, "};\n\nconst char *const %s_output_names[] = {\n", job->prefix);
    for (size_t i = 0; i < job->outputs.count; i++)
        add_item(out, job->outputs.columns[i].name, 4);

    buffer_printf(out,
                  "};\n\nconst char *%s_label(int output, double value)\n{\n"
                  "    (void)output;\n    (void)value;\n",
                  job->prefix);
    for (size_t i = 0; i < job->outputs.count; i++) {
        const struct target *target = job->outputs.columns[i].target;
        if (job->outputs.columns[i].kind != OUTPUT_LABEL)
            continue;
        buffer_printf(out,
                      "    if (output == %zu && value >= 0 && value < %d) {\n"
                      "        static const char *const labels[] = {\n",
                      i, target->label_count);
        for (int label = 0; label < target->label_count; label++)
            add_item(out, target->labels[label], 12);
        buffer_add_text(out, "        };\n        return labels[(int)value];\n    }\n");
    }
    buffer_add_text(out, "    return NULL;\n}\n\n");
}

static const char multiclass_code[] =
    "int top = 0, best = 0;\n"
    "double sum = 0;\n"
    "for (int j = 1; j < LABELS; j++) {\n"
    "    top = in[j] > in[top] ? j : top;\n"
    "    best = in[j] + shifts[j] > in[best] + shifts[best] ? j : best;\n"
    "}\n"
    "for (int j = 0; j < LABELS; j++)\n"
    "    sum += out[1 + j] = exp((double)in[j] - in[top]);\n"
    "for (int j = 0; j < LABELS; j++)\n"
    "    out[1 + j] /= sum;\n"
    "out[0] = best;";

static const char sorting_code[] = "float sorted[LEVELS];\n"
                                   "for (int j = 0; j < LEVELS; j++) {\n"
                                   "    int at = j;\n"
                                   "    for (; at > 0 && sorted[at - 1] > in[j]; at--)\n"
                                   "        sorted[at] = sorted[at - 1];\n"
                                   "    sorted[at] = in[j];\n"
                                   "}";

static void pick_values(struct buffer *out, const struct head *head)
{
    bool has_levels = head->quantiles.count > 0;
    if (has_levels) {
        buffer_printf(out, "        enum { LEVELS = %d };\n", head->logit_count);
        c_lines(out, sorting_code, 8);
    }
    for (int i = 0; i < head_value_count(head); i++)
        buffer_printf(out, "        out[%d] = %s[%d];\n", i, has_levels ? "sorted" : "in",
                      head_value_rank(head, i));
}

/* Takes the encoded values to the target's units: by every scale, and then by every offset. */
static void decode_values(struct buffer *out, const struct encoder *encoder,
                          const struct head *head)
{
    const struct target *target = &encoder->targets[head->first_target];
    buffer_printf(out,
                  "        for (int j = 0; j < %d; j++) {\n"
                  "            out[j] = out[j] * %s + %s;\n",
                  head_value_count(head), c_double(target->scale).text,
                  c_double(target->center).text);
    for (const char *sign = "*+"; *sign; sign++)
        for (int i = encoder->input_count; i < encoder->given_count; i++)
            if ((encoder->columns[encoder->inputs[i].column].role == ROLE_OFFSET) == (*sign == '+'))
                buffer_printf(out, "            out[j] %c= inputs[%d].number;\n", *sign, i);
    if (target->never_negative)
        c_lines(out, "out[j] = out[j] < 0 ? 0 : out[j];", 12);
    buffer_add_text(out, "        }\n");
}

static void add_prediction(struct buffer *out, const struct encoder *encoder,
                           const struct head *head, const double *thresholds)
{
    const struct target *target = &encoder->targets[head->first_target];
    int logit = head->first_logit;
    switch (head_rules(head)->response) {
    case RESPONSE_IDENTITY:
        pick_values(out, head);
        decode_values(out, encoder, head);
        break;
    case RESPONSE_EXP:
        buffer_printf(out, "        out[0] = exp(fmax(-%g, fmin(in[0], %g)));\n", LARGEST_LOG_MEAN,
                      LARGEST_LOG_MEAN);
        decode_values(out, encoder, head);
        break;
    case RESPONSE_SIGMOID:
        buffer_printf(out,
                      "        out[1] = 1 / (1 + exp(in[0]));\n"
                      "        out[2] = 1 / (1 + exp(-in[0]));\n"
                      "        out[0] = out[2] > %s;\n",
                      c_double(threshold_at(thresholds, logit)).text);
        break;
    case RESPONSE_SOFTMAX:
        buffer_printf(out,
                      "        enum { LABELS = %d };\n"
                      "        static const float shifts[LABELS] = {",
                      target->label_count);
        for (int i = 0; i < target->label_count; i++) {
            c_next_item(out, (size_t)i, 6, 12);
            buffer_add_text(out,
                            c_float(threshold_shift(threshold_at(thresholds, logit + i))).text);
        }
        buffer_add_text(out, "};\n");
        c_lines(out, multiclass_code, 8);
        break;
    }
}

static void add_predict(struct buffer *out, const struct job *job)
{
    buffer_printf(out,
                  job->export->window.layout ? "\nstatic void predict_row" : "\nvoid %s_predict",
                  job->prefix);
    buffer_printf(out,
                  "(const %s_value *inputs, double *outputs)\n"
                  "{\n"
                  "    struct row row = {{0}, {0}, {0}, {0}, {0}, 0};\n"
                  "    float logits[LOGITS] = {0};\n"
                  "    encode(inputs, &row);\n"
                  "    add_logits(&row, logits);\n",
                  job->prefix);
    for (int t = 0, output = 0; t < job->encoder->target_count; t++) {
        const struct target *target = &job->encoder->targets[t];
        struct head head = objective_head_of(job->export->model->context.objective, t);
        buffer_add_text(out, "    { /* ");
        c_text(out, target->name);
        buffer_printf(out,
                      " */\n        const float *in = logits + %d;\n"
                      "        double *out = outputs + %d;\n",
                      head.first_logit, output);
        add_prediction(out, job->encoder, &head, job->export->model->thresholds);
        buffer_add_text(out, "    }\n");
        output += head_value_count(&head) + target->label_count;
    }
    buffer_add_text(out, "}\n");
}

static void write_source(struct buffer *out, const struct job *job, const char *header)
{
    const struct member_context *context = &job->export->model->context;
    add_banner(out, job);
    if (job->export->model->checksum)
        buffer_printf(out, "/* The model's checksum: %s */\n", job->export->model->checksum);
    buffer_printf(out,
                  "#include \"%s\"\n\n#include <math.h>\n#include <string.h>\n\n"
                  "enum { FOLDS = %d, LOGITS = %d };\n\n",
                  header, context->fold_count, context->objective->logit_count);
    add_names(out, job);
    c_encoder(out, job->export, job->prefix);
    c_ensemble(out, job->export);
    add_predict(out, job);
    if (job->export->window.layout)
        c_window(out, job->export, job->prefix, job->upper);
}

/* ---- Names ---- */

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static adanet_status read_prefix(struct job *job, const cJSON *options, adanet_error *err)
{
    static const struct field fields[] = {{FIELD(struct job, prefix, TEXT)}, {0}};
    TRY(fields_read(fields, options, "", &job->export->arena, job, err));
    const char *prefix = job->export->prefix = job->prefix;
    if (strspn(prefix, LETTERS) == 0 || prefix[strspn(prefix, LETTERS "0123456789_")] != '\0')
        return fail(err, ADANET_ERR_USAGE,
                    "the prefix '%s' must be a letter, then letters, digits and _", prefix);
    job->upper = arena_text(&job->export->arena, prefix);
    if (!job->upper)
        return fail_memory(err);
    for (char *c = job->upper; *c; c++)
        *c = *c >= 'a' && *c <= 'z' ? (char)(*c - 'a' + 'A') : *c;
    return ADANET_OK;
}

static adanet_status name_files(struct export *export, const char *path, adanet_error *err)
{
    const char *name = path_name(path);
    const char *dot = strrchr(name, '.');
    if (strcmp(path, "-") == 0 || !*name || path_is_directory(path))
        return fail(err, ADANET_ERR_USAGE,
                    "the c format writes two files; name one of them, such as model.c, not %s",
                    path);
    if (strpbrk(name, "\"\\?\r\n"))
        return fail(err, ADANET_ERR_USAGE, "C cannot #include a file named %s; choose another name",
                    name);
    bool has_ending = dot && (strcmp(dot, ".c") == 0 || strcmp(dot, ".h") == 0);
    int stem = has_ending ? (int)(dot - path) : (int)strlen(path);
    export->files[0].path = arena_printf(&export->arena, "%.*s.c", stem, path);
    export->files[1].path = arena_printf(&export->arena, "%.*s.h", stem, path);
    export->file_count = 2;
    return export->arena.failed ? fail_memory(err) : ADANET_OK;
}

adanet_status export_c(struct export *export, const cJSON *options, const char *path,
                       adanet_error *err)
{
    struct job job = {export, export->model->context.encoder, .prefix = "model"};
    TRY(c_check_images(export, err));
    TRY(read_prefix(&job, options, err));
    TRY(name_files(export, path, err));
    TRY(output_layout_new(export->model, (struct output_style){0}, &export->arena, &job.outputs,
                          err));
    write_source(&export->files[0].contents, &job, path_name(export->files[1].path));
    write_header(&export->files[1].contents, &job);
    cJSON *outputs = json_add_list(export->report, "outputs");
    for (size_t i = 0; i < job.outputs.count; i++)
        json_add_text(outputs, NULL, job.outputs.columns[i].name);
    return ADANET_OK;
}
