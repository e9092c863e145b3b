#include "data/codec.h"

#if defined(TENSMITH_HAS_JPEG)

#include <stdio.h> /* jpeglib.h needs FILE */
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

enum {
    EXIF_MARKER = JPEG_APP0 + 1,
    MAX_SCANS = 500 /* each costs a pass over the image; real files have about ten */
};

typedef struct Reader {
    struct jpeg_decompress_struct jpeg; /* first, so that callbacks can find the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    Context *ctx;
    const char *path;
} Reader;

static _Noreturn void on_error(j_common_ptr jpeg) {
    const Reader *reader = (const Reader *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    if (jpeg->err->msg_code == JWRN_JPEG_EOF)
        fail(reader->ctx, TSM_INVALID, "the JPEG image '%s' is cut short", reader->path);
    fail(reader->ctx, jpeg->err->msg_code == JERR_OUT_OF_MEMORY ? TSM_NO_MEMORY : TSM_INVALID,
         "cannot decode the JPEG image '%s': %s", reader->path, message);
}

/* libjpeg only warns of missing or damaged data, and makes up pixels in its place. */
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                       code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !is_harmless)
        on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg) {
    const Reader *reader = (const Reader *)jpeg;
    if (reader->jpeg.input_scan_number > MAX_SCANS)
        fail(reader->ctx, TSM_LIMIT, "the JPEG image '%s' has more than %d scans", reader->path,
             MAX_SCANS);
}

static void close_reader(void *data) {
    jpeg_destroy_decompress(&((Reader *)data)->jpeg);
}

static int find_orientation(const struct jpeg_decompress_struct *jpeg) {
    static const char prefix[] = {'E', 'x', 'i', 'f', 0, 0};
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        if (marker->data_length > sizeof prefix && memcmp(marker->data, prefix, sizeof prefix) == 0)
            return exif_orientation(
                (Bytes){marker->data + sizeof prefix, marker->data_length - sizeof prefix});
    return 0;
}

/* Files hold inks inverted, as Photoshop began: 255 is none. */
static void inks_to_rgb(const uint8_t *inks, uint8_t *rgb, int width) {
    for (int x = 0; x < width; x++, inks += 4)
        for (int channel = 0; channel < 3; channel++)
            *rgb++ = (uint8_t)((inks[channel] * inks[3] + 127) / 255);
}

static void read_rows(Reader *reader, const Image *image) {
    bool is_cmyk = reader->jpeg.out_color_space == JCS_CMYK;
    uint8_t *inks = is_cmyk ? heap_alloc(reader->ctx, (size_t)image->width * 4) : NULL;
    jpeg_start_decompress(&reader->jpeg);
    for (int y = 0; y < image->height; y++) {
        uint8_t *row = image->pixels + (size_t)y * image->width * image->channels;
        jpeg_read_scanlines(&reader->jpeg, is_cmyk ? &inks : &row, 1);
        if (is_cmyk)
            inks_to_rgb(inks, row, image->width);
    }
    jpeg_finish_decompress(&reader->jpeg);
    heap_free(inks);
}

Decoded decode_jpeg(Context *ctx, Bytes bytes, const char *path) {
    Reader *reader = NEW(ctx, Reader);
    *reader = (Reader){.ctx = ctx, .path = path, .progress.progress_monitor = on_progress};
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    jpeg->err = jpeg_std_error(&reader->errors);
    reader->errors.error_exit = on_error;
    reader->errors.emit_message = on_message;
    Cleanup *cleanup = context_defer(ctx, close_reader, reader);
    jpeg_create_decompress(jpeg);
    jpeg->progress = &reader->progress;
    jpeg_mem_src(jpeg, bytes.data, bytes.size);
    jpeg_save_markers(jpeg, EXIF_MARKER, 0xffff);
    jpeg_read_header(jpeg, TRUE);

    int channels = jpeg->num_components == 1 ? 1 : 3;
    if (jpeg->out_color_space != JCS_CMYK)
        jpeg->out_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    Decoded decoded = {image_create(ctx, path, jpeg->image_width, jpeg->image_height, channels),
                       find_orientation(jpeg)};
    read_rows(reader, &decoded.image);
    cleanup_run(cleanup);
    return decoded;
}

#else

Decoded decode_jpeg(Context *ctx, Bytes bytes, const char *path) {
    (void)bytes;
    fail(ctx, TSM_UNSUPPORTED,
         "'%s' is a JPEG image, which this build cannot read: install libjpeg-dev and rebuild",
         path);
}

#endif
