#include "adanet/data/images/codecs.h"

#include <png.h>
#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>

/* Real files have about ten. Thousands make a small file take minutes. */
enum { MOST_SCANS = 200 };

static size_t number_at(struct span bytes, size_t at, int size, bool is_big_endian)
{
    bool fits = at <= bytes.size && (size_t)size <= bytes.size - at;
    return fits ? (size_t)element_at((struct element){'u', size, is_big_endian}, bytes.text + at, 0)
                : 0;
}

/* From the first directory of EXIF's TIFF structure. */
static int orientation_in(struct span tiff)
{
    enum { ORIENTATION = 0x112, ENTRY_SIZE = 12 };
    bool big = tiff.size > 0 && *tiff.text == 'M';
    size_t at = number_at(tiff, 4, 4, big), count = number_at(tiff, at, 2, big);
    for (at += 2; count > 0; count--, at += ENTRY_SIZE) {
        size_t value = number_at(tiff, at + 8, 2, big);
        if (number_at(tiff, at, 2, big) == ORIENTATION && value <= 8)
            return (int)value;
    }
    return 0;
}

/* ---- JPEG ---- */

struct decoder {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
};

static void give_up(j_common_ptr jpeg)
{
    longjmp(((struct decoder *)jpeg)->escape, 1);
}

/* After these warnings the library goes on with grey or noise. */
static void heed_warning(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER ||
                      code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC))
        give_up(jpeg);
}

static void count_scans(j_common_ptr jpeg)
{
    if (((j_decompress_ptr)jpeg)->input_scan_number > MOST_SCANS)
        ERREXIT1(jpeg, JERR_BAD_PROG_SCRIPT, MOST_SCANS);
}

static adanet_status read_header(struct jpeg_decompress_struct *jpeg, struct picture *out,
                                 adanet_error *err)
{
    static const char exif[] = "Exif\0";
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        if (marker->data_length > sizeof exif && memcmp(marker->data, exif, sizeof exif) == 0)
            out->orientation = orientation_in((struct span){(char *)marker->data + sizeof exif,
                                                            marker->data_length - sizeof exif});
    TRY(image_shape_check(jpeg->image_height, jpeg->image_width, jpeg->num_components, err));
    out->shape =
        (struct image_shape){(int)jpeg->image_height, (int)jpeg->image_width, jpeg->num_components};
    return ADANET_OK;
}

static adanet_status read_lines(struct jpeg_decompress_struct *jpeg, struct image_shape wanted,
                                struct picture *out, adanet_error *err)
{
    /* The library shrinks coarsely, so it leaves twice the size that is needed. */
    struct image_shape upright = image_turned(out->shape, out->orientation);
    int excess = MIN(upright.height / wanted.height, upright.width / wanted.width);
    jpeg->scale_denom = excess >= 16 ? 8 : excess >= 8 ? 4 : excess >= 4 ? 2 : 1;
    jpeg_start_decompress(jpeg);
    out->shape = (struct image_shape){(int)jpeg->output_height, (int)jpeg->output_width,
                                      jpeg->output_components};
    if (!(out->bytes = malloc(image_size(out->shape))))
        return fail_memory(err);
    size_t line = (size_t)out->shape.width * out->shape.channels;
    while (jpeg->output_scanline < jpeg->output_height)
        jpeg_read_scanlines(jpeg, &(JSAMPROW){out->bytes + jpeg->output_scanline * line}, 1);
    return ADANET_OK;
}

static adanet_status decode(struct decoder *decoder, struct span bytes,
                            const struct image_shape *wanted, struct picture *out,
                            adanet_error *err)
{
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    if (setjmp(decoder->escape)) {
        char cause[JMSG_LENGTH_MAX];
        decoder->errors.format_message((j_common_ptr)jpeg, cause);
        if (decoder->errors.msg_code == JERR_OUT_OF_MEMORY)
            return fail_memory(err);
        return fail(err, ADANET_ERR_DATA, "it is a damaged JPEG file (%s)", cause);
    }
    jpeg_create_decompress(jpeg);
    jpeg->progress = &decoder->progress;
    jpeg_mem_src(jpeg, (const uint8_t *)bytes.text, bytes.size);
    TRY(read_header(jpeg, out, err));
    return wanted ? read_lines(jpeg, *wanted, out, err) : ADANET_OK;
}

adanet_status jpeg_load(struct span bytes, const struct image_shape *wanted, struct picture *out,
                        adanet_error *err)
{
    struct decoder decoder = {.progress.progress_monitor = count_scans};
    decoder.jpeg.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = give_up;
    decoder.errors.emit_message = heed_warning;
    adanet_status status = decode(&decoder, bytes, wanted, out, err);
    jpeg_destroy_decompress(&decoder.jpeg);
    return status;
}

/* ---- PNG ---- */

/* libpng's simple interface does not hand over this chunk. */
static int png_orientation(struct span bytes)
{
    enum { FRAME = 12 }; /* a chunk's length, name and checksum */
    for (size_t at = strlen(PNG_MARK), size; at + FRAME <= bytes.size; at += FRAME + size) {
        size = MIN(number_at(bytes, at, 4, true), bytes.size - at - FRAME);
        if (memcmp(bytes.text + at + 4, "eXIf", 4) == 0)
            return orientation_in((struct span){bytes.text + at + 8, size});
    }
    return 0;
}

static adanet_status fail_png(const png_image *png, adanet_error *err)
{
    if (strcasestr(png->message, "memory"))
        return fail_memory(err);
    return fail(err, ADANET_ERR_DATA, "it is a damaged PNG file (%s)", png->message);
}

adanet_status png_load(struct span bytes, const struct image_shape *wanted, struct picture *out,
                       adanet_error *err)
{
    SCOPED(png_image_free) png_image png = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_memory(&png, bytes.text, bytes.size))
        return fail_png(&png, err);
    TRY(image_shape_check(png.height, png.width, 1, err));
    png.format &= PNG_FORMAT_FLAG_COLOR | PNG_FORMAT_FLAG_ALPHA;
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    out->shape = (struct image_shape){(int)png.height, (int)png.width,
                                      (int)PNG_IMAGE_PIXEL_CHANNELS(png.format)};
    out->orientation = png_orientation(bytes);
    if (!wanted)
        return ADANET_OK;
    if (!(out->bytes = malloc(image_size(out->shape))))
        return fail_memory(err);
    return png_image_finish_read(&png, NULL, out->bytes, 0, NULL) ? ADANET_OK : fail_png(&png, err);
}
