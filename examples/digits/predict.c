/* Reads the digit in each picture, with the bundle that `tensmith compile digits.onnx` writes. */
#include <png.h>
#include <stdbool.h>
#include <stdio.h>

#include "digits.h"

enum {
    PICTURE_SIDE = 28
};

static bool read_picture(const char *path, float pixels[DIGITS_INPUT0_ELEMENTS]) {
    png_image image = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_file(&image, path)) {
        fprintf(stderr, "%s: %s\n", path, image.message);
        return false;
    }
    if (image.width != PICTURE_SIDE || image.height != PICTURE_SIDE) {
        fprintf(stderr, "%s: the picture must be %dx%d\n", path, PICTURE_SIDE, PICTURE_SIDE);
        png_image_free(&image);
        return false;
    }
    image.format = PNG_FORMAT_GRAY;
    const png_color white = {255, 255, 255};
    png_byte grey[DIGITS_INPUT0_ELEMENTS];
    if (!png_image_finish_read(&image, &white, grey, 0, NULL)) {
        fprintf(stderr, "%s: %s\n", path, image.message);
        return false;
    }
    for (size_t i = 0; i < DIGITS_INPUT0_ELEMENTS; i++) {
        pixels[i] = (float)grey[i] / 255;
    }
    return true;
}

static bool predict(digits_session *session, const char *path) {
    float pixels[DIGITS_INPUT0_ELEMENTS];
    if (!read_picture(path, pixels)) {
        return false;
    }
    float probabilities[DIGITS_OUTPUT0_ELEMENTS];
    tsb_status status = digits_infer(session, pixels, probabilities);
    if (status != TSB_OK) {
        fprintf(stderr, "%s: %s\n", path, digits_status_text(status));
        return false;
    }
    size_t best = 0;
    for (size_t digit = 1; digit < DIGITS_OUTPUT0_ELEMENTS; digit++) {
        if (probabilities[digit] > probabilities[best]) {
            best = digit;
        }
    }
    printf("%s: %zu, with probability %.4f\n", path, best, probabilities[best]);
    return true;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: predict digits.weights PICTURE.png...\n", stderr);
        return 2;
    }
    digits_session *session = NULL;
    tsb_status status = digits_open(&session, argv[1], 1);
    if (status != TSB_OK) {
        fprintf(stderr, "%s: %s\n", argv[1], digits_status_text(status));
        return 1;
    }
    bool ok = true;
    for (int i = 2; i < argc; i++) {
        ok = predict(session, argv[i]) && ok;
    }
    digits_close(session);
    return ok ? 0 : 1;
}
