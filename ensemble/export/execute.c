#include "ensemble/export/execute.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adanet/base/storage/output.h"

enum { POLL_MICROSECONDS = 5000, NOT_FOUND = 127, LOG_EXCERPT = 500 };

/* Each driver follows a definition of KINDS, which marks inputs of text with t and an image
 * with i. */
static const char c_driver[] =
    "int main(void)\n"
    "{\n"
    "    static VALUE row[INPUT_COUNT];\n"
    "    static char *texts[INPUT_COUNT];\n"
    "    static size_t sizes[INPUT_COUNT];\n"
    "    static double outputs[OUTPUT_COUNT];\n"
    "    for (;;) {\n"
    "        for (int i = 0; i < INPUT_COUNT; i++) {\n"
    "#if PIXEL_BYTES\n"
    "            static unsigned char pixels[PIXEL_BYTES];\n"
    "            row[i].pixels = pixels;\n"
    "            if (KINDS[i] == 'i' && fread(pixels, sizeof pixels, 1, stdin))\n"
    "                continue;\n"
    "#endif\n"
    "            if (KINDS[i] == 't' ? getdelim(&texts[i], &sizes[i], 0, stdin) < 0\n"
    "                                : !fread(&row[i].number, sizeof(double), 1, stdin))\n"
    "                return 0;\n"
    "            row[i].text = texts[i];\n"
    "        }\n"
    "        PREDICT(row, outputs);\n"
    "        fwrite(outputs, sizeof outputs, 1, stdout);\n"
    "    }\n"
    "}\n";

static const char onnx_driver[] =
    "import json, struct, sys\n"
    "try:\n"
    "    import numpy, onnxruntime\n"
    "except ImportError:\n"
    "    sys.exit(127)\n"
    "session = onnxruntime.InferenceSession(sys.argv[1], providers=['CPUExecutionProvider'])\n"
    "names = [output.name for output in session.get_outputs()]\n"
    "metadata = session.get_modelmeta().custom_metadata_map\n"
    "TERM = numpy.dtype([('index', 'u4'), ('value', 'f4')])\n"
    "def arrays_of(kind, column):\n"
    "    if kind != 'b':\n"
    "        return [numpy.array(column, object if kind == 't' else None)]\n"
    "    padded = numpy.zeros((len(column), 1 + max(map(len, column))), TERM)\n"
    "    for row, terms in zip(padded, column):\n"
    "        row[:len(terms)] = terms\n"
    "    return [padded['index'].astype('i8'), padded['value'].copy()]\n"
    "data, at = sys.stdin.buffer.read(), 0\n"
    "while at < len(data):\n"
    "    columns = [[] for _ in KINDS]\n"
    "    while at < len(data) and len(columns[0]) < 1024:\n"
    "        for kind, column in zip(KINDS, columns):\n"
    "            if kind == 't':\n"
    "                end = data.index(0, at)\n"
    "                column.append(data[at:end].decode(errors='replace'))\n"
    "                at = end + 1\n"
    "            elif kind == 'i':\n"
    "                column.append(numpy.ndarray(IMAGE, numpy.uint8, data, at))\n"
    "                at += column[-1].size\n"
    "            elif kind == 'b':\n"
    "                count, = struct.unpack_from('I', data, at)\n"
    "                column.append(numpy.frombuffer(data, TERM, count, at + 4))\n"
    "                at += 4 + 8 * count\n"
    "            else:\n"
    "                column += struct.unpack_from('d', data, at)\n"
    "                at += 8\n"
    "    arrays = [a for k, c in zip(KINDS, columns) for a in arrays_of(k, c)]\n"
    "    outputs = session.run(None, {i.name: a for i, a in zip(session.get_inputs(), arrays)})\n"
    "    for i, output in enumerate(outputs):\n"
    "        if output.dtype == object:\n"
    "            labels = json.loads(metadata[names[i + 1] + '.labels'])\n"
    "            outputs[i] = [labels.index(label) for label in output]\n"
    "    sys.stdout.buffer.write(numpy.column_stack(outputs).astype(float).tobytes())\n";

/* $1 is the directory, and $2 the runner or nothing. $CC may hold flags. */
#define IN_DIRECTORY "exec <\"$1/inputs\" >\"$1/outputs\" 2>\"$1/log\" || exit; "
static const char c_script[] =
    IN_DIRECTORY "${2:-${CC:-cc}} -O1 -o \"$1/driver\" \"$1/driver.c\" \"$1/export.c\" -lm >&2 && "
                 "exec \"$1/driver\"";
static const char onnx_script[] =
    IN_DIRECTORY "exec \"${2:-${PYTHON:-python3}}\" \"$1/driver.py\" \"$1/export\"";

static bool is_c(const struct export *export)
{
    return export->prefix != NULL;
}

static void write_driver(const struct export *export, struct buffer *out)
{
    const struct encoder *encoder = export->model->context.encoder;
    buffer_add_text(out, is_c(export) ? "#define KINDS \"" : "KINDS = \"");
    for (int i = 0; i < encoder->given_count; i++) {
        const struct input_column *input = &encoder->inputs[i];
        bool is_number = input->type == COLUMN_NUMERIC || input->type == COLUMN_DATETIME;
        if (is_c(export) || !input_is_only_bag(input))
            buffer_add_text(out, input->type == COLUMN_IMAGE ? "i" : is_number ? "n" : "t");
        if (!is_c(export) && input->bag >= 0)
            buffer_add_text(out, "b");
    }
    buffer_add_text(out, "\"\n");
    if (!is_c(export))
        buffer_printf(out, "IMAGE = %d, %d, %d\n", encoder->image.height, encoder->image.width,
                      encoder->image.channels);
    else
        buffer_printf(
            out,
            "#define _POSIX_C_SOURCE 200809L\n#include <stdio.h>\n#include \"%s\"\n"
            "#define VALUE %s_value\n#define PREDICT %s_predict\n#define PIXEL_BYTES %zu\n"
            "enum { INPUT_COUNT = %d, OUTPUT_COUNT = %d };\n",
            path_name(export->files[1].path), export->prefix, export->prefix,
            image_size(encoder->image), encoder->given_count,
            cJSON_GetArraySize(json_get(export->report, "outputs")));
    buffer_add_text(out, is_c(export) ? c_driver : onnx_driver);
}

static adanet_status put(const char *directory, const char *name, const struct buffer *contents,
                         adanet_error *err)
{
    char path[PATH_MAX];
    TRY(path_join(path, directory, name, err));
    return file_create(path, contents, err);
}

static adanet_status get(const char *directory, const char *name, struct buffer *out,
                         adanet_error *err)
{
    char path[PATH_MAX];
    TRY(path_join(path, directory, name, err));
    return file_read(path, out, err);
}

/* In a process group of its own, so that stopping also ends what the script started. */
static adanet_status run_shell(const char *const *words, const adanet_observer *observer,
                               int *result, adanet_error *err)
{
    posix_spawnattr_t attributes;
    pid_t child, ended;
    if (posix_spawnattr_init(&attributes) != 0)
        return fail_memory(err);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    errno = posix_spawn(&child, *words, NULL, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    if (errno)
        return fail_errno(err, "run", *words);
    bool is_stopped = false;
    while ((ended = waitpid(child, result, WNOHANG)) == 0) {
        if ((is_stopped |= observer_stops(observer)))
            kill(-child, SIGKILL);
        usleep(POLL_MICROSECONDS);
    }
    if (is_stopped)
        return fail(err, ADANET_CANCELLED, "verifying the export was stopped");
    return ended < 0 ? fail_errno(err, "wait for", *words) : ADANET_OK;
}

static adanet_status explain_failure(const struct export *export, const char *directory, int result,
                                     adanet_error *err)
{
    if (WIFEXITED(result) && WEXITSTATUS(result) == NOT_FOUND)
        return fail(err, ADANET_ERR_IO, "%s",
                    is_c(export) ? "verifying C needs a C compiler; install cc, or name one in $CC"
                                 : "verifying ONNX needs Python with onnxruntime; pip install "
                                   "onnxruntime, or name a Python that has it in $PYTHON");
    SCOPED(buffer_free) struct buffer log = {0};
    TRY(get(directory, "log", &log, err));
    while (log.size > 0 && log.data[log.size - 1] == '\n')
        log.data[--log.size] = '\0';
    return fail(err, ADANET_ERR_IO, "%s could not run the export: %s",
                is_c(export) ? "the C compiler" : "ONNX Runtime",
                log.size ? log.data + log.size - MIN(log.size, (size_t)LOG_EXCERPT)
                         : "it gave no reason");
}

static void remove_directory(char (*path)[PATH_MAX])
{
    directory_remove_temporary(*path);
}

adanet_status export_execute(const struct export *export, const char *runner,
                             const struct buffer *inputs, const adanet_observer *observer,
                             struct buffer *outputs, adanet_error *err)
{
    SCOPED(remove_directory) char directory[PATH_MAX] = "";
    SCOPED(buffer_free) struct buffer driver = {0};
    TRY(directory_make_temporary(directory, err));
    write_driver(export, &driver);
    TRY(put(directory, is_c(export) ? "driver.c" : "driver.py", &driver, err));
    TRY(put(directory, "inputs", inputs, err));
    TRY(put(directory, is_c(export) ? "export.c" : "export", &export->files[0].contents, err));
    if (is_c(export))
        TRY(put(directory, path_name(export->files[1].path), &export->files[1].contents, err));

    const char *words[] = {"/bin/sh", "-c", is_c(export) ? c_script : onnx_script, "sh", directory,
                           runner,    NULL};
    int result = 0;
    TRY(run_shell(words, observer, &result, err));
    return result == 0 ? get(directory, "outputs", outputs, err)
                       : explain_failure(export, directory, result, err);
}
