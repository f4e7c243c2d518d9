/* Convolutions, as products whose depth lies in several runs. The rows of a tile are one pixel of
 * several images, so no patch is copied, unless to pair it, and no padding is multiplied. Each
 * output is one chain of fused multiply-adds in a fixed order, so neither threads nor the batch can
 * change a bit of it. */
#include "adanet/compute/cpu/simd/packing.h"
#include "adanet/compute/images/plain.h"

enum {
    PANEL_ROWS = 10 * 64,
    GROUP_ROWS = 2 * TILE_ROWS, /* images that share the runs of a pixel */
    BLOCK_SPOTS = 32,           /* pixels of a group that share one packing of a panel */
    PAIRS_STRIDE = PANEL_ROWS + LINE_WORDS,
    MAX_RUNS = 256,
    BLOCK_WORDS = 1 << 16, /* of lines that stay in the second cache for all the taps */
};
_Static_assert(MAX_KERNEL_SIZE *MAX_KERNEL_SIZE <= MAX_RUNS, "each tap may be a run");

/* ---- Tiles ---- */

struct run {
    size_t a, b; /* where it starts in each factor */
    int depth;
};

struct runs {
    size_t a_row, a_depth, b_depth;
    int count;
    struct run items[MAX_RUNS];
};

INLINE void add_run(struct runs *runs, struct run run)
{
    struct run *last = &runs->items[MAX(runs->count, 1) - 1];
    if (runs->count > 0 && last->a + last->depth * runs->a_depth == run.a &&
        last->b + last->depth * runs->b_depth == run.b)
        last->depth += run.depth;
    else
        runs->items[runs->count++] = run;
}

struct tile {
    const struct runs *runs;
    const float *a, *b;
    struct matrix sums;
    bool resume; /* from `sums`, rather than from zero */
};

/* Each vector has `count` columns. */
INLINE void multiply_tile(const struct tile *tile, bool paired, int rows, int vectors, int count)
{
    const struct runs *runs = tile->runs;
    const struct matrix out = tile->sums;
    vec sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[r][v] = tile->resume ? vec_load(row_of(out, r) + v * LANES, count) : vec_zero();
    }
    size_t a_row = runs->a_row, a_depth = runs->a_depth, b_depth = runs->b_depth;
    for (const struct run *run = runs->items; run != runs->items + runs->count; run++) {
        const float *a = tile->a + run->a, *b = tile->b + run->b;
        for (int k = run->depth; k > 0; k--, a += a_depth, b += b_depth) {
            vec right[TILE_VECTORS];
            UNROLLED
            for (int v = 0; v < vectors; v++)
                right[v] = vec_load(b + v * LANES, count);
            UNROLLED
            for (int r = 0; r < rows; r++) {
                vec left = vec_set(a[r * a_row]);
                UNROLLED
                for (int v = 0; v < vectors; v++)
                    sums[r][v] = multiply_add(paired, left, right[v], sums[r][v]);
            }
        }
    }
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            vec_store(row_of(out, r) + v * LANES, sums[r][v], count);
    }
}

/* Does as many of the columns as one tile can, and says how many. */
INLINE int multiply_across(const struct tile *tile, bool paired, int rows, int columns)
{
    int vectors = MIN(columns / LANES, TILE_VECTORS);
    if (vectors == TILE_VECTORS)
        multiply_tile(tile, paired, rows, TILE_VECTORS, LANES);
    else if (TILE_VECTORS > 3 && vectors == 3)
        multiply_tile(tile, paired, rows, 3, LANES);
    else if (TILE_VECTORS > 2 && vectors == 2)
        multiply_tile(tile, paired, rows, 2, LANES);
    else if (vectors == 1)
        multiply_tile(tile, paired, rows, 1, LANES);
    else
        multiply_tile(tile, paired, rows, 1, columns);
    return vectors > 0 ? vectors * LANES : columns;
}

INLINE void multiply_tiles(const struct tile *whole, bool paired, int rows, int columns)
{
    for (int c = 0, across = 0; c < columns; c += across) {
        for (int r = 0, down = 0; r < rows; r += down) {
            struct tile tile = {whole->runs, whole->a + r * whole->runs->a_row, whole->b + c,
                                corner(whole->sums, r, c), whole->resume};
            int left = rows - r; /* two tiles of 4 beat one of 6 and one of 2 */
            down = left >= TILE_ROWS && left != 8 ? TILE_ROWS : left >= 4 ? 4 : MIN(left, 2);
            across = down == TILE_ROWS ? multiply_across(&tile, paired, TILE_ROWS, columns - c)
                     : down == 4       ? multiply_across(&tile, paired, 4, columns - c)
                     : down == 2       ? multiply_across(&tile, paired, 2, columns - c)
                                       : multiply_across(&tile, paired, 1, columns - c);
        }
    }
}

static __attribute__((noinline)) void multiply(const struct tile *whole, bool paired, int rows,
                                               int columns)
{
    if (paired)
        multiply_tiles(whole, true, rows, columns);
    else
        multiply_tiles(whole, false, rows, columns);
}

/* ---- Outputs, and the gradient of the input ---- */

/* Some of the channels that are read, times some of those that are written. */
struct pass {
    const struct window *window;
    bool backward, paired;
    struct matrix in, kernel;
    struct epilogue_view bound;
    int read, written; /* channels in all */
    struct rectangle channels;
    struct runs runs;
    _Alignas(CACHE_LINE) float panel[PANEL_ROWS * PANEL_WIDTH];
    _Alignas(CACHE_LINE) float pairs[GROUP_ROWS * PAIRS_STRIDE]; /* of one spot's patches */
};

/* The panel's rows for each tap. */
INLINE int tap_depth(const struct pass *pass)
{
    return pass->paired ? pair_count(pass->channels.rows) : pass->channels.rows;
}

static void pack(struct pass *pass)
{
    const struct rectangle part = pass->channels;
    size_t stride = pass->kernel.stride, width = pass->runs.b_depth;
    for (int tap = 0; tap < pass->window->height * pass->window->width; tap++) {
        const float *from = row_of(pass->kernel, (size_t)tap * pass->window->in.channels);
        struct matrix to = {pass->panel + tap * tap_depth(pass) * width, width};
        if (pass->backward)
            pack_columns(from + part.column * stride + part.row, stride, part.rows, part.columns,
                         to);
        else
            pack_rows(from + part.row * stride + part.column, stride, part.rows, part.columns, to);
        if (pass->paired)
            pair_rows(to.data, width, part.rows, part.columns, to);
    }
}

INLINE void prefetch_rows(struct matrix matrix, int rows, int columns)
{
    for (int r = 0; matrix.data && r < rows; r++)
        for (int j = 0; j < columns; j += LINE_WORDS)
            __builtin_prefetch(row_of(matrix, r) + j);
}

/* One pixel of a group of images. */
static void convolve_spot(struct pass *pass, int row, int rows, int pixel, float *sums)
{
    const struct rectangle part = pass->channels;
    struct patch patch = patch_of(pass->window, pass->backward, pixel);
    const float *in = row_of(pass->in, row) + part.row;
    int depth = tap_depth(pass);
    pass->runs.count = 0;
    for (int i = 0; i < patch.down.count; i++) {
        for (int j = 0; j < patch.across.count; j++) {
            size_t a = (size_t)patch_pixel(&patch, i, j) * pass->read;
            if (pass->paired) {
                size_t place = (size_t)(i * patch.across.count + j) * depth;
                pair_columns(in + a, pass->in.stride, rows, part.rows,
                             (struct matrix){pass->pairs + place, PAIRS_STRIDE});
                a = place;
            }
            add_run(&pass->runs,
                    (struct run){a, patch_tap(&patch, i, j) * depth * pass->runs.b_depth, depth});
        }
    }

    struct epilogue_view bound = pixel_epilogue(pass->bound, pixel, pass->written);
    bool is_last = part.row + part.rows == pass->read;
    if (is_last)
        prefetch_rows(corner(bound.out, row, part.column), rows, part.columns);
    struct tile tile = {&pass->runs, pass->paired ? pass->pairs : in, pass->panel,
                        .sums = {sums, PANEL_WIDTH}, .resume = part.row > 0};
    multiply(&tile, pass->paired, rows, part.columns);
    for (int r = 0; is_last && r < rows; r += TILE_ROWS) {
        struct rectangle block = {row + r, MIN(TILE_ROWS, rows - r), part.column, part.columns};
        PER_ISA(epilogue)(&bound, corner(tile.sums, r, 0), &block);
    }
}

static void convolve_panel(struct pass *pass, struct range images, int pixels)
{
    _Alignas(CACHE_LINE) float sums[BLOCK_SPOTS][GROUP_ROWS * PANEL_WIDTH];
    struct rectangle *part = &pass->channels;
    int taps = pass->window->height * pass->window->width;
    /* A tap takes the room of two until it is paired. */
    int most = PANEL_ROWS / (taps + 1) * (pass->paired ? 2 : 1);
    bool is_whole = pass->read <= most;
    size_t spots = (images.end - images.first + GROUP_ROWS - 1) / GROUP_ROWS * pixels;
    for (size_t first = 0; first < spots; first += BLOCK_SPOTS) {
        for (part->row = 0; part->row < pass->read; part->row += most) {
            part->rows = MIN(most, pass->read - part->row);
            if (first == 0 || !is_whole)
                pack(pass);
            for (size_t spot = first; spot < MIN(first + BLOCK_SPOTS, spots); spot++) {
                int row = (int)(images.first + spot / pixels * GROUP_ROWS);
                convolve_spot(pass, row, MIN(GROUP_ROWS, (int)images.end - row),
                              (int)(spot % pixels), sums[is_whole ? 0 : spot - first]);
            }
        }
    }
}

static void convolve(const struct op *op, const struct op_call *call)
{
    const struct convolution_op *convolution = &op->convolution;
    struct pass pass; /* its arrays are too large to clear */
    pass.window = &convolution->window;
    pass.backward = op->kind == OP_CONVOLVE_GRADIENT;
    pass.paired = rounds_factors(op, call);
    pass.in = matrix_at(call, convolution->in);
    pass.kernel = matrix_at(call, convolution->kernel);
    pass.bound = epilogue_at(call, &convolution->epilogue);
    pass.read = pass.backward ? pass.window->out.channels : pass.window->in.channels;
    pass.written = op->columns;
    pass.runs.a_row = pass.paired ? PAIRS_STRIDE : pass.in.stride;
    pass.runs.a_depth = 1;
    for (int c = 0; c < op->columns; c += PANEL_WIDTH) {
        pass.channels.column = c;
        pass.channels.columns = MIN(PANEL_WIDTH, op->columns - c);
        pass.runs.b_depth = (size_t)(pass.channels.columns + LANES - 1) / LANES * LANES;
        convolve_panel(&pass, own_rows(call), output_pixels(op));
    }
}

/* ---- The gradient of the kernel ---- */

/* For each line of the batch's outputs, the pixels whose tap lies within the input. */
static void list_lines(const struct convolution_op *convolution, struct range lines, int tap,
                       struct runs *runs)
{
    const struct window *window = &convolution->window;
    const struct image_shape in = window->in, out = window->out;
    int down = tap / window->width - window->padding, stride = window->stride;
    int across = tap % window->width - window->padding;
    int first = MAX(stride - 1 - across, 0) / stride;
    int end = MIN(MAX(in.width - across + stride - 1, 0) / stride, out.width);
    runs->count = 0;
    for (size_t line = lines.first; line < lines.end && first < end; line++) {
        size_t row = line / out.height;
        int y = (int)(line % out.height), source = y * stride + down;
        if (source < 0 || source >= in.height)
            continue;
        size_t a = (size_t)(source * in.width + first * stride + across) * in.channels;
        size_t b = (size_t)(y * out.width + first) * out.channels;
        add_run(runs, (struct run){row * convolution->in.stride + a,
                                   row * convolution->pulls.stride + b, end - first});
    }
}

enum { PAIRED_ROWS = 64, PAIRED_DEPTH = 128 };

/* Pairs each pixel of the runs with the next. At most PAIRED_ROWS by PANEL_WIDTH. */
static void multiply_pair_block(const struct tile *whole, int rows, int columns)
{
    enum { LEFT_STRIDE = PAIRED_ROWS + LINE_WORDS };
    _Alignas(CACHE_LINE) float left[PAIRED_DEPTH * LEFT_STRIDE], right[PAIRED_DEPTH * PANEL_WIDTH];
    const struct runs *runs = whole->runs;
    struct runs one = {1, LEFT_STRIDE, PANEL_WIDTH, .count = 1};
    struct tile tile = {&one, left, right, whole->sums, whole->resume};
    const float *held_a = NULL, *held_b = NULL;
    int depth = 0;
    for (const struct run *run = runs->items; run != runs->items + runs->count; run++) {
        const float *a = whole->a + run->a, *b = whole->b + run->b;
        for (int k = run->depth; k > 0; k--, a += runs->a_depth, b += runs->b_depth) {
            if (!held_a) {
                held_a = a, held_b = b;
                continue;
            }
            pair_words(held_a, rows, a, rows, left + depth * LEFT_STRIDE);
            pair_words(held_b, columns, b, columns, right + depth * PANEL_WIDTH);
            held_a = NULL;
            if (++depth < PAIRED_DEPTH)
                continue;
            one.items->depth = depth;
            multiply(&tile, true, rows, columns);
            tile.resume = true;
            depth = 0;
        }
    }
    if (held_a) {
        pair_words(held_a, rows, NULL, 0, left + depth * LEFT_STRIDE);
        pair_words(held_b, columns, NULL, 0, right + depth++ * PANEL_WIDTH);
    }
    one.items->depth = depth;
    multiply(&tile, true, rows, columns);
}

static void multiply_pixel_pairs(struct tile whole, int rows, int columns)
{
    for (int r = 0; r < rows; r += PAIRED_ROWS) {
        for (int c = 0; c < columns; c += PANEL_WIDTH) {
            struct tile block = {whole.runs, whole.a + r, whole.b + c, corner(whole.sums, r, c),
                                 whole.resume};
            multiply_pair_block(&block, MIN(PAIRED_ROWS, rows - r), MIN(PANEL_WIDTH, columns - c));
        }
    }
}

/* Threads divide the kernel's rows, never the batch. */
static void kernel_gradient(const struct op *op, const struct op_call *call)
{
    const struct convolution_op *convolution = &op->convolution;
    const struct window *window = &convolution->window;
    size_t channels = (size_t)window->in.channels;
    struct range own =
        share_of(channels * window->height * window->width, 2, call->part, call->part_count);
    struct runs runs = {1, channels * window->stride, (size_t)op->columns, .count = 0};
    size_t line_count = (size_t)call->row_count * window->out.height;
    size_t line_words = window->out.width * (channels * window->stride + op->columns);
    size_t most = MIN(BLOCK_WORDS / line_words + 1, MAX_RUNS);
    for (size_t line = 0; line < line_count; line += most) {
        for (size_t row = own.first, end; row < own.end; row = end) {
            end = MIN(own.end, (row / channels + 1) * channels);
            list_lines(convolution, (struct range){line, MIN(line + most, line_count)},
                       (int)(row / channels), &runs);
            struct tile tile = {&runs, floats_at(call, convolution->in) + row % channels,
                                floats_at(call, convolution->pulls),
                                corner(matrix_at(call, convolution->kernel), (int)row, 0),
                                line > 0};
            if (rounds_factors(op, call))
                multiply_pixel_pairs(tile, (int)(end - row), op->columns);
            else
                multiply(&tile, false, (int)(end - row), op->columns);
        }
    }
}

void PER_ISA(install_convolution)(struct kernels *kernels)
{
    kernels->run[OP_CONVOLVE] = kernels->run[OP_CONVOLVE_GRADIENT] = convolve;
    kernels->run[OP_KERNEL_GRADIENT] = kernel_gradient;
}
