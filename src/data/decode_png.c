#include "data/codec.h"

#if defined(TENSMITH_HAS_PNG)

#include <png.h>
#include <string.h>

typedef struct Reader {
    Context *ctx;
    const char *path;
    Bytes unread;
    png_structp png;
    png_infop info;
} Reader;

static _Noreturn void on_error(png_structp png, const char *message) {
    const Reader *reader = png_get_error_ptr(png);
    fail(reader->ctx, TSM_INVALID, "cannot decode the PNG image '%s': %s", reader->path, message);
}

/* Warnings are about chunks that do not change the pixels. */
static void on_warning(png_structp png, const char *message) {
    (void)png;
    (void)message;
}

static void on_read(png_structp png, png_bytep data, size_t size) {
    Reader *reader = png_get_io_ptr(png);
    if (size > reader->unread.size)
        fail(reader->ctx, TSM_INVALID, "the PNG image '%s' is cut short", reader->path);
    memcpy(data, reader->unread.data, size);
    reader->unread = (Bytes){reader->unread.data + size, reader->unread.size - size};
}

static void close_reader(void *data) {
    Reader *reader = data;
    png_destroy_read_struct(&reader->png, &reader->info, NULL);
}

static Image read_pixels(const Reader *reader) {
    png_structp png = reader->png;
    int channels = png_get_color_type(png, reader->info) & PNG_COLOR_MASK_COLOR ? 3 : 1;
    Image image = image_create(reader->ctx, reader->path, png_get_image_width(png, reader->info),
                               png_get_image_height(png, reader->info), channels);
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, reader->info);
    size_t row_bytes = (size_t)image.width * channels;
    if (png_get_rowbytes(png, reader->info) != row_bytes)
        png_error(png, "its pixels have an unknown form");
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < image.height; y++)
            png_read_row(png, image.pixels + y * row_bytes, NULL);
    return image;
}

static int find_orientation(const Reader *reader) {
    png_uint_32 size = 0;
    png_bytep tiff = NULL;
    png_get_eXIf_1(reader->png, reader->info, &size, &tiff);
    return exif_orientation((Bytes){tiff, size});
}

Decoded decode_png(Context *ctx, Bytes bytes, const char *path) {
    Reader *reader = NEW(ctx, Reader);
    *reader = (Reader){.ctx = ctx, .path = path, .unread = bytes};
    Cleanup *cleanup = context_defer(ctx, close_reader, reader);
    reader->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, reader, on_error, on_warning);
    reader->info = png_create_info_struct(reader->png);
    if (!reader->info)
        fail(ctx, TSM_NO_MEMORY, "not enough memory to decode '%s'", path);
    png_set_read_fn(reader->png, reader, on_read);
    png_read_info(reader->png, reader->info);
    Decoded decoded = {.image = read_pixels(reader)};
    png_read_end(reader->png, reader->info); /* EXIF data may follow the pixels */
    decoded.orientation = find_orientation(reader);
    cleanup_run(cleanup);
    return decoded;
}

#else

Decoded decode_png(Context *ctx, Bytes bytes, const char *path) {
    (void)bytes;
    fail(ctx, TSM_UNSUPPORTED,
         "'%s' is a PNG image, which this build cannot read: install libpng-dev and rebuild", path);
}

#endif
