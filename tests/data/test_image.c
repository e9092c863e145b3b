/* Decoding and damage. test_through_command.py compares each kind of file with Pillow. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "data/codec.h"
#include "support/harness.h"

#if defined(TENSMITH_HAS_JPEG)
#include <jpeglib.h>
#endif
#if defined(TENSMITH_HAS_PNG)
#include <png.h>
#endif

/* Big-endian EXIF data whose orientation is 6: a quarter turn clockwise. */
static const uint8_t exif[] = "Exif\0\0MM\0\x2a\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0\0\0\0";

static void decode(Context *ctx, void *data) {
    heap_free(image_decode(ctx, *(Bytes *)data, "picture").pixels);
}

#if defined(TENSMITH_HAS_JPEG) || defined(TENSMITH_HAS_PNG)
enum {
    WIDTH = 24,
    HEIGHT = 16
};

static uint8_t shade(int x, int y, int channel) {
    return (uint8_t)(x * 3 + y * 5 + channel * 40);
}

static uint8_t *gradient(Context *ctx, int channels) {
    uint8_t *pixels = NEW_ARRAY(ctx, uint8_t, WIDTH * HEIGHT * channels);
    for (int i = 0; i < WIDTH * HEIGHT * channels; i++)
        pixels[i] = shade(i / channels % WIDTH, i / channels / WIDTH, i % channels);
    return pixels;
}

static void check_damage(Context *ctx, Bytes whole) {
    for (size_t size = 8; size < whole.size; size++)
        assert_fails(ctx, decode, &(Bytes){whole.data, size}, TSM_INVALID,
                     "'picture' is cut short");
    Random random = {3};
    for (int round = 0; round < 1000; round++) {
        uint8_t *copy = memcpy(heap_alloc(ctx, whole.size), whole.data, whole.size);
        copy[random_int(&random, 0, (int64_t)whole.size - 1)] =
            (uint8_t)random_int(&random, 0, 255);
        Context *job = context_create();
        if (context_guard(job, decode, &(Bytes){copy, whole.size}) != TSM_OK)
            assert_non_null(strstr(context_message(job), "'picture'"));
        context_destroy(job);
        heap_free(copy);
    }
}
#endif

#if defined(TENSMITH_HAS_JPEG)
static Bytes encode_turned_jpeg(Context *ctx, bool is_progressive) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    uint8_t *file = NULL, *pixels = gradient(ctx, 3);
    unsigned long size = 0;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &file, &size);
    jpeg.image_width = WIDTH;
    jpeg.image_height = HEIGHT;
    jpeg.input_components = 3;
    jpeg.in_color_space = JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    if (is_progressive)
        jpeg_simple_progression(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    jpeg_write_marker(&jpeg, JPEG_APP0 + 1, exif, sizeof exif);
    for (int y = 0; y < HEIGHT; y++, pixels += WIDTH * 3)
        jpeg_write_scanlines(&jpeg, &pixels, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    context_defer(ctx, free, file);
    return (Bytes){file, size};
}

static void jpeg_files(Context *ctx) {
    for (int is_progressive = 0; is_progressive < 2; is_progressive++) {
        Bytes file = encode_turned_jpeg(ctx, is_progressive);
        Image image = image_decode(ctx, file, "picture");
        assert_true(image.width == HEIGHT && image.height == WIDTH && image.channels == 3);
        for (int i = 0; i < WIDTH * HEIGHT * 3; i++) {
            int x = i / 3 % HEIGHT, y = i / 3 / HEIGHT;
            assert_true(abs(image.pixels[i] - shade(y, HEIGHT - 1 - x, i % 3)) <= 3);
        }
        check_damage(ctx, file);
    }
}
#else
static void jpeg_files(Context *ctx) {
    Bytes file = {(const uint8_t *)"\xff\xd8\xff", 3};
    assert_fails(ctx, decode, &file, TSM_UNSUPPORTED, "libjpeg-dev");
}
#endif

#if defined(TENSMITH_HAS_PNG)
static Bytes encode_interlaced_png(Context *ctx) {
    char *file = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&file, &size);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, stream);
    png_set_IHDR(png, info, WIDTH, HEIGHT, 8, PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_ADAM7,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    uint8_t *pixels = gradient(ctx, 4), *rows[HEIGHT];
    for (int y = 0; y < HEIGHT; y++)
        rows[y] = pixels + y * WIDTH * 4;
    png_set_rows(png, info, rows);
    png_write_png(png, info, PNG_TRANSFORM_IDENTITY, NULL);
    png_destroy_write_struct(&png, &info);
    fclose(stream);
    context_defer(ctx, free, file);
    return (Bytes){(const uint8_t *)file, size};
}

static void png_files(Context *ctx) {
    Bytes file = encode_interlaced_png(ctx);
    Image image = image_decode(ctx, file, "picture");
    assert_true(image.width == WIDTH && image.height == HEIGHT && image.channels == 3);
    assert_memory_equal(image.pixels, gradient(ctx, 3), WIDTH * HEIGHT * 3);
    check_damage(ctx, file);
}
#else
static void png_files(Context *ctx) {
    Bytes file = {(const uint8_t *)"\x89PNG\r\n\x1a\n", 8};
    assert_fails(ctx, decode, &file, TSM_UNSUPPORTED, "libpng-dev");
}
#endif

static void exif_that_is_cut_short_means_upright(Context *ctx) {
    (void)ctx;
    for (size_t size = 0; size <= sizeof exif - 6; size++)
        assert_int_equal(exif_orientation((Bytes){exif + 6, size}), size >= 20 ? 6 : 0);
}

static void other_formats_are_named(Context *ctx) {
    Bytes file = {(const uint8_t *)"RIFF1234WEBPVP8 ", 16};
    assert_fails(ctx, decode, &file, TSM_INVALID, "not a JPEG or PNG image but a WebP image");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(jpeg_files),
        GUARDED_TEST(png_files),
        GUARDED_TEST(exif_that_is_cut_short_means_upright),
        GUARDED_TEST(other_formats_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
