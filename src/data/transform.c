#include "data/transform.h"

#include <math.h>
#include <string.h>

#include "base/integer.h"

enum {
    WEIGHT_ONE = 1 << 22
};

Image image_to_grey(Context *ctx, const Image *image) {
    Image grey = image_create(ctx, image->path, image->width, image->height, 1);
    const uint8_t *rgb = image->pixels;
    for (int i = 0; i < image->width * image->height; i++, rgb += 3)
        grey.pixels[i] =
            (uint8_t)((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16);
    return grey;
}

/* The source pixels along one axis that make up one new pixel. */
typedef struct Taps {
    int64_t first, count;
    int32_t *weights; /* they sum to about WEIGHT_ONE */
} Taps;

static double triangle(int64_t pixel, double centre, double radius) {
    return fmax(0, 1 - fabs(((double)pixel - centre + 0.5) * (1 / radius)));
}

static void find_taps(Taps *taps, double centre, double radius, int64_t length) {
    taps->first = max_i64((int64_t)(centre - radius + 0.5), 0);
    taps->count = min_i64((int64_t)(centre + radius + 0.5), length) - taps->first;
    double total = 0;
    for (int64_t i = 0; i < taps->count; i++)
        total += triangle(taps->first + i, centre, radius);
    for (int64_t i = 0; i < taps->count; i++)
        taps->weights[i] =
            (int32_t)lround(triangle(taps->first + i, centre, radius) / total * WEIGHT_ONE);
}

static uint8_t apply_taps(const Taps *taps, const uint8_t *line, int64_t stride) {
    int64_t sum = WEIGHT_ONE / 2;
    for (int64_t i = 0; i < taps->count; i++)
        sum += (int64_t)taps->weights[i] * line[(taps->first + i) * stride];
    return (uint8_t)min_i64(sum / WEIGHT_ONE, UINT8_MAX);
}

static Image resize_axis(Context *ctx, const Image *image, bool is_vertical, int64_t new_length) {
    Image result = image_create(ctx, image->path, is_vertical ? image->width : new_length,
                                is_vertical ? new_length : image->height, image->channels);
    /* Either way, the bytes form an array [outer][length][inner]. */
    int64_t outer = is_vertical ? 1 : image->height;
    int64_t length = is_vertical ? image->height : image->width;
    int64_t inner = (is_vertical ? image->width : 1) * image->channels;
    double step = (double)length / (double)new_length, radius = fmax(step, 1);
    Taps taps = {.weights = heap_alloc(ctx, (2 * (size_t)radius + 3) * sizeof(int32_t))};
    for (int64_t place = 0; place < new_length; place++) {
        find_taps(&taps, ((double)place + 0.5) * step, radius, length);
        for (int64_t row = 0; row < outer; row++)
            for (int64_t i = 0; i < inner; i++)
                result.pixels[(row * new_length + place) * inner + i] =
                    apply_taps(&taps, image->pixels + row * length * inner + i, inner);
    }
    heap_free(taps.weights);
    return result;
}

Image image_resize(Context *ctx, const Image *image, int64_t width, int64_t height) {
    /* The order moves a pixel by at most one level. This is Pillow 13's, which saves work. */
    bool is_vertical_first = image->height - height > max_i64(2 * (image->width - width), 0);
    Image halfway = resize_axis(ctx, image, is_vertical_first, is_vertical_first ? height : width);
    Image result =
        resize_axis(ctx, &halfway, !is_vertical_first, is_vertical_first ? width : height);
    heap_free(halfway.pixels);
    return result;
}

Image image_window(Context *ctx, const Image *image, Window window, uint8_t fill) {
    int64_t channels = image->channels;
    Image result = image_create(ctx, image->path, window.width, window.height, image->channels);
    memset(result.pixels, fill, (size_t)(window.width * window.height * channels));
    int64_t left = max_i64(window.left, 0),
            right = min_i64(window.left + window.width, image->width);
    int64_t bottom = min_i64(window.top + window.height, image->height);
    for (int64_t y = max_i64(window.top, 0); y < bottom; y++)
        memcpy(result.pixels + ((y - window.top) * window.width + left - window.left) * channels,
               image->pixels + (y * image->width + left) * channels,
               (size_t)((right - left) * channels));
    return result;
}
