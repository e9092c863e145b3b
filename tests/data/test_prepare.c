#include <string.h>

#include "data/prepare.h"
#include "support/harness.h"

typedef struct Case {
    ImageOptions options;
    DType dtype;
    Ints sizes;
    const char *words;
} Case;

static Image make_image(Context *ctx, int width, int height, int channels, const uint8_t *pixels) {
    Image image = image_create(ctx, "x.png", width, height, channels);
    memcpy(image.pixels, pixels, (size_t)width * height * channels);
    return image;
}

static Image two_colours(Context *ctx) {
    return make_image(ctx, 2, 1, 3, (uint8_t[]){255, 0, 51, 0, 102, 204});
}

#define ASSERT_BYTES(image, options, sizes, ...)                                                   \
    assert_memory_equal(image_prepare(ctx, &(image), options, DTYPE_U8, sizes).data,               \
                        ((uint8_t[]){__VA_ARGS__}), sizeof((uint8_t[]){__VA_ARGS__}))
#define SIZES(rank, ...) (&(Ints){rank, {__VA_ARGS__}})
#define OPTIONS(...) (&(ImageOptions){__VA_ARGS__})

static void layout_and_channels_follow_the_shape(Context *ctx) {
    Image image = two_colours(ctx), grey = make_image(ctx, 2, 1, 1, (uint8_t[]){7, 9});
    ASSERT_BYTES(image, OPTIONS(0), SIZES(4, 1, 3, 1, 2), 255, 0, 0, 102, 51, 204);
    ASSERT_BYTES(image, OPTIONS(0), SIZES(3, 2, 2, 3), 255, 0, 51, 0, 102, 204, 255, 0, 51);
    ASSERT_BYTES(image, OPTIONS(.layout = LAYOUT_NHWC, .channels = CHANNELS_BGR),
                 SIZES(4, 1, 1, 2, 3), 51, 0, 255, 204, 102, 0);
    ASSERT_BYTES(image, OPTIONS(0), SIZES(2, 1, 2), 82, 83);
    ASSERT_BYTES(image, OPTIONS(.channels = CHANNELS_GREY), SIZES(3, 3, 1, 2), 82, 83, 82, 83, 82,
                 83);
    ASSERT_BYTES(grey, OPTIONS(.channels = CHANNELS_BGR), SIZES(3, 3, 1, 2), 7, 9, 7, 9, 7, 9);
}

static void values_are_scaled_and_normalised(Context *ctx) {
    Image image = two_colours(ctx);
    const Ints *sizes = SIZES(4, 1, 3, 1, 2);
    const float plain[] = {1, 0, 0, 0.4f, 0.2f, 0.8f};
    assert_memory_equal(image_prepare(ctx, &image, OPTIONS(0), DTYPE_F32, sizes).data, plain,
                        sizeof plain);
    const float normalised[] = {25, 101.5f, -1, 50, 126, -1.5f};
    ImageOptions options = {
        .channels = CHANNELS_BGR, .scale = 1, .mean = {3, {1, 2, 3}}, .std = {1, {2}}};
    assert_memory_equal(image_prepare(ctx, &image, &options, DTYPE_F32, sizes).data, normalised,
                        sizeof normalised);
    const int8_t centred[] = {127, -128, -128, -26, -77, 76};
    assert_memory_equal(
        image_prepare(ctx, &image, OPTIONS(.mean = {1, {128}}), DTYPE_I8, sizes).data, centred,
        sizeof centred);
}

static void geometry_takes_the_right_pixels(Context *ctx) {
    Image row = make_image(ctx, 4, 1, 1, (uint8_t[]){0, 70, 140, 210});
    Image pair = make_image(ctx, 2, 1, 1, (uint8_t[]){0, 100});
    /* Halving weighs three pixels by 3, 3 and 1. */
    ASSERT_BYTES(row, OPTIONS(0), SIZES(2, 1, 2), 50, 160);
    ASSERT_BYTES(pair, OPTIONS(0), SIZES(2, 1, 4), 0, 25, 75, 100);
    ASSERT_BYTES(row, OPTIONS(.crop_width = 2, .crop_height = 1), SIZES(2, 1, 2), 70, 140);
    ASSERT_BYTES(pair, OPTIONS(.resize_shorter = 2), SIZES(2, 2, 2), 25, 75, 25, 75);
    ASSERT_BYTES(pair, OPTIONS(.resize_width = 4, .resize_height = 1), SIZES(2, 1, 2), 25, 75);
    ASSERT_BYTES(row, OPTIONS(.letterbox = true, .fill = 9), SIZES(2, 4, 2), 9, 9, 50, 160, 9, 9, 9,
                 9);
    ASSERT_BYTES(pair, OPTIONS(.letterbox = true), SIZES(2, 1, 5), 0, 0, 100, 0, 0);
}

static void prepare(Context *ctx, void *data) {
    const Case *test = data;
    Image image = two_colours(ctx);
    image_prepare(ctx, &image, &test->options, test->dtype, &test->sizes);
}

static void impossible_requests_are_refused(Context *ctx) {
    Case cases[] = {
        {{0}, DTYPE_F32, {1, {784}}, "'x.png' into float32[784]"},
        {{0}, DTYPE_F32, {4, {2, 3, 4, 4}}, "batch"},
        {{0}, DTYPE_F32, {4, {1, 4, 8, 8}}, "neither layout"},
        {{0}, DTYPE_F32, {4, {1, 3, 0, 8}}, "pixels"},
        {{0}, DTYPE_I8, {3, {3, 1, 2}}, "255 becomes 255"},
        {{.layout = LAYOUT_NHWC}, DTYPE_F32, {4, {1, 3, 8, 8}}, "NHWC gives it 8 channels"},
        {{.channels = CHANNELS_BGR}, DTYPE_F32, {2, {8, 8}}, "must be grey"},
        {{.mean = {2}}, DTYPE_F32, {3, {3, 8, 8}}, "mean has 2 values"},
        {{.std = {1, {0}}}, DTYPE_F32, {3, {3, 8, 8}}, "std"},
        {{.scale = 1000}, DTYPE_F16, {3, {3, 8, 8}}, "does not fit"},
        {{.fill = 256}, DTYPE_F32, {2, {8, 8}}, "fill"},
        {{.crop_width = 2}, DTYPE_F32, {2, {8, 8}}, "positive"},
        {{.resize_shorter = 4}, DTYPE_F32, {2, {8, 8}}, "8x8 cannot be cropped from 8x4"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_fails(ctx, prepare, &cases[i], TSM_INVALID, cases[i].words);
    Case huge = {{.resize_shorter = INT32_MAX}, DTYPE_F32, {2, {8, 8}}};
    assert_fails(ctx, prepare, &huge, TSM_LIMIT, "pixels");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(layout_and_channels_follow_the_shape),
        GUARDED_TEST(values_are_scaled_and_normalised),
        GUARDED_TEST(geometry_takes_the_right_pixels),
        GUARDED_TEST(impossible_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
