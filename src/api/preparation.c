#include "api/preparation.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/internal.h"

enum {
    MAX_SIDE = 1 << 16
};

/* Returns where the number ends, or NULL. */
static const char *read_whole(const char *text, int least, int greatest, int *number) {
    char *end;
    long value = strtol(text, &end, 10);
    *number = (int)value;
    return isdigit((unsigned char)*text) && value >= least && value <= greatest ? end : NULL;
}

/* "224", which leaves the width 0, or "HEIGHTxWIDTH", in the order of a tensor's axes. */
static bool read_size(const char *text, int *height, int *width) {
    *width = 0;
    text = read_whole(text, 1, MAX_SIDE, height);
    if (text && *text == 'x')
        text = read_whole(text + 1, 1, MAX_SIDE, width);
    return text && !*text;
}

/* A decimal or a fraction, such as 1/255. */
static const char *read_real(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    if (end != text && *end == '/') {
        text = end + 1;
        *number /= strtod(text, &end);
    }
    return end != text && isfinite(*number) ? end : NULL;
}

static bool read_channel_values(const char *text, ChannelValues *values) {
    text = read_real(text, &values->at[0]);
    for (values->count = 1; text && *text == ',' && values->count < COUNT_OF(values->at);
         values->count++)
        text = read_real(text + 1, &values->at[values->count]);
    return text && !*text && values->count != 2;
}

/* The position of `text` among the words, counted from 1; 0 if it is none of them. */
static int read_word(const char *text, const char *const *words) {
    for (int i = 0; words[i]; i++)
        if (strcmp(text, words[i]) == 0)
            return i + 1;
    return 0;
}

static bool set_resize(ImageOptions *options, const char *text) {
    if (!read_size(text, &options->resize_height, &options->resize_width))
        return false;
    options->resize_shorter = options->resize_width ? 0 : options->resize_height;
    if (options->resize_shorter)
        options->resize_height = 0;
    return true;
}

static bool set_crop(ImageOptions *options, const char *text) {
    if (!read_size(text, &options->crop_height, &options->crop_width))
        return false;
    if (!options->crop_width)
        options->crop_width = options->crop_height;
    return true;
}

static bool set_letterbox(ImageOptions *options, const char *text) {
    int word = read_word(text, (const char *[]){"true", "false", NULL});
    options->letterbox = word == 1;
    return word;
}

static bool set_fill(ImageOptions *options, const char *text) {
    text = read_whole(text, 0, UINT8_MAX, &options->fill);
    return text && !*text;
}

static bool set_layout(ImageOptions *options, const char *text) {
    static const ImageLayout layouts[] = {LAYOUT_INFERRED, LAYOUT_NCHW, LAYOUT_NHWC};
    options->layout = layouts[read_word(text, (const char *[]){"nchw", "nhwc", NULL})];
    return options->layout != LAYOUT_INFERRED;
}

static bool set_channels(ImageOptions *options, const char *text) {
    static const ChannelOrder orders[] = {CHANNELS_INFERRED, CHANNELS_RGB, CHANNELS_BGR,
                                          CHANNELS_GREY, CHANNELS_GREY};
    options->channels =
        orders[read_word(text, (const char *[]){"rgb", "bgr", "grey", "gray", NULL})];
    return options->channels != CHANNELS_INFERRED;
}

static bool set_scale(ImageOptions *options, const char *text) {
    text = read_real(text, &options->scale);
    return text && !*text && options->scale != 0;
}

static bool set_mean(ImageOptions *options, const char *text) {
    return read_channel_values(text, &options->mean);
}

static bool set_std(ImageOptions *options, const char *text) {
    bool is_good = read_channel_values(text, &options->std);
    for (int i = 0; is_good && i < options->std.count; i++)
        is_good = options->std.at[i] != 0;
    return is_good;
}

static const struct {
    const char *key, *takes;
    bool (*set)(ImageOptions *options, const char *text);
} settings[] = {
    {"resize", "the shorter side's length, or HEIGHTxWIDTH", set_resize},
    {"crop", "a square's side, or HEIGHTxWIDTH", set_crop},
    {"letterbox", "true or false", set_letterbox},
    {"fill", "a whole number from 0 to 255", set_fill},
    {"layout", "nchw or nhwc", set_layout},
    {"channels", "rgb, bgr or grey", set_channels},
    {"scale", "a number or a fraction other than 0", set_scale},
    {"mean", "one number, or three with commas between", set_mean},
    {"std", "one number, or three with commas between, none of them 0", set_std},
};

typedef struct ImageSetting {
    tsm_preparation *preparation;
    const char *key, *value;
} ImageSetting;

static void set(Context *ctx, void *data) {
    const ImageSetting *setting = data;
    api_require(ctx, setting->preparation, "preparation");
    api_require(ctx, setting->key, "key");
    api_require(ctx, setting->value, "value");
    Text known = {.ctx = ctx};
    for (int i = 0; i < COUNT_OF(settings); i++) {
        text_printf(&known, "%s%s", i ? ", " : "", settings[i].key);
        if (strcmp(setting->key, settings[i].key) != 0)
            continue;
        ImageOptions changed = setting->preparation->image;
        if (!settings[i].set(&changed, setting->value))
            fail(ctx, TSM_INVALID, "%s takes %s, not '%s'", setting->key, settings[i].takes,
                 setting->value);
        setting->preparation->image = changed;
        return;
    }
    fail(ctx, TSM_INVALID, "unknown image option '%s'; choose among %s", setting->key,
         text_string(&known));
}

tsm_status tsm_preparation_set(tsm_preparation *preparation, const char *key, const char *value) {
    return api_call(set, &(ImageSetting){preparation, key, value});
}

static void create(Context *ctx, void *data) {
    tsm_preparation **preparation = data;
    api_require(ctx, preparation, "preparation");
    *preparation = NEW(ctx, tsm_preparation);
    (*preparation)->ctx = ctx;
}

tsm_status tsm_preparation_create(tsm_preparation **preparation) {
    if (preparation)
        *preparation = NULL;
    return api_create(create, preparation);
}

void tsm_preparation_free(tsm_preparation *preparation) {
    if (preparation)
        context_destroy(preparation->ctx);
}
