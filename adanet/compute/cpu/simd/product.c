/* Matrix products. Each output is one chain of fused multiply-adds in the order of the depth, so
 * neither tiles, blocks, threads nor the size of the batch can change a bit of it. (A product of
 * one column, or of paired factors, sums in another order, which depends on none of those either.)
 */
#include "adanet/compute/cpu/simd/packing.h"

enum {
    BLOCK_ROWS = 44 * TILE_ROWS, /* how many rows share one packing of a panel */
    STRIP_WIDTH = 512,
    STRIP_DEPTH = 4,
    STRIP_AHEAD = 12,
    MIN_PART_ROWS = 8 * TILE_ROWS,
};

/* ---- Pairing both factors ---- */

/* Strides of an odd number of lines, for either way that the depth may run. */
enum {
    DEPTH_STRIDE = PANEL_DEPTH + LINE_WORDS,
    ROWS_STRIDE = (BLOCK_ROWS / LINE_WORDS + 1) * LINE_WORDS,
};

/* A block of the left factor, which the next panel may want again. */
struct paired_block {
    const float *source;
    _Alignas(CACHE_LINE) float words[ROWS_STRIDE * DEPTH_STRIDE];
};

static void pair_left(const struct factors *f, const float *a, int rows, int depth,
                      struct paired_block *left)
{
    if (left->source == a)
        return;
    left->source = a;
    if (f->a_depth == 1)
        pair_columns(a, f->a_row, rows, depth, (struct matrix){left->words, DEPTH_STRIDE});
    else
        pair_rows(a, f->a_depth, depth, rows, (struct matrix){left->words, ROWS_STRIDE});
}

static void pair_right(const struct factors *f, const float *b, int depth, int columns,
                       struct matrix panel)
{
    if (f->b_column == 1) {
        pair_rows(b, f->b_depth, depth, columns, panel);
        return;
    }
    enum { STEP = 16 };
    _Alignas(CACHE_LINE) float words[STEP * DEPTH_STRIDE];
    for (int j = 0; j < columns; j += STEP) {
        int count = MIN(STEP, columns - j);
        pair_columns(b + j * f->b_column, f->b_column, count, depth,
                     (struct matrix){words, DEPTH_STRIDE});
        pack_columns(words, DEPTH_STRIDE, pair_count(depth), count, corner(panel, 0, j));
    }
}

/* ---- Tiles ---- */

struct tile {
    const float *a, *panel;
    size_t a_row, a_depth;
    float *sums; /* rows of PANEL_WIDTH */
    int depth;
    bool resume; /* from `sums`, rather than from zero */
    bool paired;
};

INLINE void multiply_tile(const struct tile *tile, bool paired, int rows, int vectors)
{
    vec sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[r][v] = tile->resume ? vec_load(tile->sums + r * PANEL_WIDTH + v * LANES, LANES)
                                      : vec_zero();
    }
    const float *a = tile->a;
    const float *end = tile->panel + tile->depth * PANEL_WIDTH;
    UNROLL_BY(4)
    for (const float *b = tile->panel; b != end; b += PANEL_WIDTH, a += tile->a_depth) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            vec left = vec_set(a[r * tile->a_row]);
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[r][v] = multiply_add(paired, left, vec_load(b + v * LANES, LANES), sums[r][v]);
        }
    }
    float *out = tile->sums;
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            vec_store(out + r * PANEL_WIDTH + v * LANES, sums[r][v], LANES);
    }
}

/* Makes the number of vectors a constant too, so that the sums stay in registers. */
INLINE void multiply_rows(const struct tile *tile, bool paired, int rows, int columns)
{
    if (columns > (TILE_VECTORS - 1) * LANES)
        multiply_tile(tile, paired, rows, TILE_VECTORS);
    else if (TILE_VECTORS > 3 && columns > 2 * LANES)
        multiply_tile(tile, paired, rows, 3);
    else if (TILE_VECTORS > 2 && columns > LANES)
        multiply_tile(tile, paired, rows, 2);
    else
        multiply_tile(tile, paired, rows, 1);
}

/* Does as many of the rows as one tile can, and says how many. */
INLINE int multiply_most(const struct tile *tile, bool paired, int rows, int columns)
{
    if (rows >= TILE_ROWS && rows != 8) { /* two tiles of 4 beat one of 6 and one of 2 */
        multiply_rows(tile, paired, TILE_ROWS, columns);
        return TILE_ROWS;
    }
    if (rows >= 4) {
        multiply_rows(tile, paired, 4, columns);
        return 4;
    }
    if (rows >= 2) {
        multiply_rows(tile, paired, 2, columns);
        return 2;
    }
    multiply_rows(tile, paired, 1, columns);
    return 1;
}

static __attribute__((noinline)) int multiply_some(const struct tile *tile, int rows, int columns)
{
    return tile->paired ? multiply_most(tile, true, rows, columns)
                        : multiply_most(tile, false, rows, columns);
}

/* What the epilogue will touch arrives while the tile is multiplied. */
INLINE void prefetch_tile(struct matrix matrix, const struct rectangle *block)
{
    for (int r = 0; matrix.data && r < TILE_ROWS; r++)
        for (int j = 0; j < PANEL_WIDTH; j += LINE_WORDS)
            __builtin_prefetch(row_of(matrix, block->row + r) + block->column + j);
}

/* Packs some of the depth, from k on, and gives the block's first tile. */
static struct tile pack(const struct factors *f, const struct rectangle *block, int k, int depth,
                        struct paired_block *left, float *words)
{
    struct matrix panel = {words, PANEL_WIDTH};
    const float *a = f->a + block->row * f->a_row + k * f->a_depth;
    const float *b = f->b + k * f->b_depth + block->column * f->b_column;
    if (left) {
        pair_left(f, a, block->rows, depth, left);
        pair_right(f, b, depth, block->columns, panel);
        bool along = f->a_depth == 1;
        return (struct tile){left->words,
                             words,
                             along ? DEPTH_STRIDE : 1,
                             along ? 1 : ROWS_STRIDE,
                             .depth = pair_count(depth),
                             .resume = k > 0,
                             .paired = true};
    }
    if (f->b_column == 1)
        pack_rows(b, f->b_depth, depth, block->columns, panel);
    else
        pack_columns(b, f->b_column, depth, block->columns, panel);
    return (struct tile){a, words, f->a_row, f->a_depth, .depth = depth, .resume = k > 0};
}

/* At most BLOCK_ROWS by PANEL_WIDTH. The factors are paired if there is a `left`. */
static void multiply_block(const struct factors *f, const struct epilogue_view *bound,
                           struct rectangle block, struct paired_block *left)
{
    _Alignas(CACHE_LINE) float panel[PANEL_DEPTH * PANEL_WIDTH];
    _Alignas(CACHE_LINE) float sums[BLOCK_ROWS * PANEL_WIDTH];
    int most = left ? 2 * PANEL_DEPTH : PANEL_DEPTH;
    int passes = MAX(1, (f->depth + most - 1) / most);
    for (int pass = 0, k = 0, depth = 0; pass < passes; pass++, k += depth) {
        depth = (f->depth - k) / (passes - pass);
        struct tile tile = pack(f, &block, k, depth, left, panel);
        const float *a = tile.a;
        bool last = pass == passes - 1;
        struct rectangle done = block;
        for (int r = 0; r < block.rows; r += done.rows) {
            done.row = block.row + r;
            tile.a = a + r * tile.a_row;
            tile.sums = passes == 1 ? sums : sums + r * PANEL_WIDTH;
            if (last) {
                prefetch_tile(bound->out, &done);
                prefetch_tile(bound->slope, &done);
            }
            done.rows = multiply_some(&tile, block.rows - r, block.columns);
            if (last)
                PER_ISA(epilogue)(bound, (struct matrix){tile.sums, PANEL_WIDTH}, &done);
        }
    }
}

static void multiply_blocks(const struct factors *f, const struct epilogue_view *bound,
                            struct rectangle part, struct paired_block *left)
{
    for (int r = 0; r < part.rows; r += BLOCK_ROWS)
        for (int c = 0; c < part.columns; c += PANEL_WIDTH)
            multiply_block(f, bound,
                           (struct rectangle){part.row + r, MIN(BLOCK_ROWS, part.rows - r),
                                              part.column + c, MIN(PANEL_WIDTH, part.columns - c)},
                           left);
}

/* Apart, so that other products take none of this stack. */
static __attribute__((noinline)) void
multiply_pairs(const struct factors *f, const struct epilogue_view *bound, struct rectangle part)
{
    struct paired_block left; /* too large to clear */
    left.source = NULL;
    multiply_blocks(f, bound, part, &left);
}

/* ---- Products too thin to repay packing ---- */

/* Adds `depth` rows of the right factor, from its row k, each times its word of the left's row. */
INLINE void add_rows(const struct factors *f, const struct rectangle *strip, int k, int depth,
                     float *sums)
{
    vec left[STRIP_DEPTH];
    UNROLLED
    for (int i = 0; i < depth; i++)
        left[i] = vec_set(f->a[strip->row * f->a_row + (k + i) * f->a_depth]);
    const float *b = f->b + k * f->b_depth + strip->column;
    size_t stride = f->b_depth;
    for (int j = 0, columns = strip->columns; j < columns; j += LANES) {
        vec sum = vec_load(sums + j, LANES);
        for (int i = 0; i < depth * LANES; i += LINE_WORDS)
            __builtin_prefetch(b + STRIP_AHEAD * stride + depth * j + i);
        UNROLLED
        for (int i = 0; i < depth; i++)
            sum = vec_fma(left[i], vec_load(b + i * stride + j, columns - j), sum);
        vec_store(sums + j, sum, LANES);
    }
}

/* One row waits on memory for the right factor, so it reads that in the order that it lies. */
static void multiply_strip(const struct factors *f, const struct epilogue_view *bound,
                           struct rectangle strip)
{
    _Alignas(CACHE_LINE) float sums[STRIP_WIDTH];
    for (int j = 0; j < strip.columns; j += LANES)
        vec_store(sums + j, vec_zero(), LANES);
    int k = 0;
    for (; k + STRIP_DEPTH <= f->depth; k += STRIP_DEPTH)
        add_rows(f, &strip, k, STRIP_DEPTH, sums);
    for (; k < f->depth; k++)
        add_rows(f, &strip, k, 1, sums);
    PER_ISA(epilogue)(bound, (struct matrix){sums, 0}, &strip);
}

static void multiply_column(const struct factors *f, const struct epilogue_view *bound,
                            struct rectangle part)
{
    float sums[EPILOGUE_ROWS];
    for (int first = 0; first < part.rows; first += EPILOGUE_ROWS) {
        struct rectangle block = {part.row + first, MIN(EPILOGUE_ROWS, part.rows - first), 0, 1};
        for (int r = 0; r < block.rows; r++) {
            const float *a = f->a + (block.row + r) * f->a_row;
            vec sum = vec_zero();
            for (int k = 0; k < f->depth; k += LANES)
                sum = vec_fma(vec_load(a + k, f->depth - k), vec_load(f->b + k, f->depth - k), sum);
            sums[r] = vec_sum(sum);
        }
        PER_ISA(epilogue)(bound, (struct matrix){sums, 1}, &block);
    }
}

/* ---- The operation ---- */

/* Rows are divided first, which keeps a row's values on one core from layer to layer. */
static struct rectangle own_part(const struct factors *f, const struct op_call *call)
{
    int down = MAX(1, MIN(call->part_count, f->rows / MIN_PART_ROWS));
    int across = call->part_count / down;
    if (call->part >= down * across)
        return (struct rectangle){0};
    struct range rows = share_of((size_t)f->rows, TILE_ROWS, call->part % down, down);
    struct range columns = share_of((size_t)f->columns, PANEL_WIDTH, call->part / down, across);
    return (struct rectangle){(int)rows.first, (int)(rows.end - rows.first), (int)columns.first,
                              (int)(columns.end - columns.first)};
}

static void product(const struct op *op, const struct op_call *call)
{
    struct factors f = factors_at(call, op);
    struct epilogue_view bound = epilogue_at(call, &op->product.epilogue);
    struct rectangle part = own_part(&f, call);
    if (part.columns == 0)
        return;
    if (rounds_factors(op, call)) {
        multiply_pairs(&f, &bound, part);
    } else if (f.columns == 1 && f.a_depth == 1 && f.b_depth == 1) {
        multiply_column(&f, &bound, part);
    } else if (f.rows <= 2 && f.b_column == 1) {
        for (int r = 0; r < part.rows; r++)
            for (int c = 0; c < part.columns; c += STRIP_WIDTH)
                multiply_strip(&f, &bound,
                               (struct rectangle){part.row + r, 1, part.column + c,
                                                  MIN(STRIP_WIDTH, part.columns - c)});
    } else {
        multiply_blocks(&f, &bound, part, NULL);
    }
}

void PER_ISA(install_product)(struct kernels *kernels)
{
    kernels->run[OP_PRODUCT] = product;
}
