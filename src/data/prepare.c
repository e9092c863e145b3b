#include "data/prepare.h"

#include <inttypes.h>
#include <math.h>

#include "base/integer.h"
#include "data/elements.h"
#include "data/transform.h"

enum {
    LEVELS = 256
};

typedef struct Preparation {
    Context *ctx;
    const ImageOptions *options;
    DType dtype;
    const Ints *sizes;
    int64_t width, height, channels; /* the tensor's */
    bool is_planar;
    Image image; /* after the steps so far */
    bool owns_image;
} Preparation;

static _Noreturn void refuse(const Preparation *job, const char *format, ...) PRINTF_LIKE(2, 3);
static _Noreturn void refuse(const Preparation *job, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *reason = context_vformat(job->ctx, format, args);
    va_end(args);
    fail(job->ctx, TSM_INVALID, "cannot turn the image '%s' into %s: %s", job->image.path,
         describe_tensor(job->ctx, job->dtype, job->sizes), reason);
}

static bool is_channel_count(int64_t size) {
    return size == 1 || size == 3;
}

static void find_layout(Preparation *job) {
    int rank = job->sizes->count;
    const int64_t *end = job->sizes->at + rank;
    if (rank < 2)
        refuse(job, "an image needs a height and a width");
    for (int axis = 0; axis < rank - 3; axis++)
        if (job->sizes->at[axis] != 1)
            refuse(job, "one image fills a batch of 1; give a batch as a .npy file");
    int64_t planes = rank == 2 ? 1 : end[-3];
    ImageLayout layout = rank == 2 ? LAYOUT_NCHW : job->options->layout;
    job->is_planar = layout == LAYOUT_INFERRED ? is_channel_count(planes) : layout == LAYOUT_NCHW;
    job->channels = job->is_planar ? planes : end[-1];
    job->height = job->is_planar ? end[-2] : end[-3];
    job->width = job->is_planar ? end[-1] : end[-2];
    if (!is_channel_count(job->channels) && layout == LAYOUT_INFERRED)
        refuse(job, "neither layout, NCHW or NHWC, gives it 1 or 3 channels");
    if (!is_channel_count(job->channels))
        refuse(job, "the layout %s gives it %" PRId64 " channels, not 1 or 3",
               job->is_planar ? "NCHW" : "NHWC", job->channels);
}

static void find_axes(Preparation *job) {
    find_layout(job);
    if (job->width < 1 || job->height < 1 || job->width > IMAGE_MAX_PIXELS / job->height)
        refuse(job, "an image has from 1 to %d pixels", IMAGE_MAX_PIXELS);
}

static bool is_size_or_unset(int width, int height) {
    return (width > 0 && height > 0) || (width == 0 && height == 0);
}

static void check_channel_values(const Preparation *job, const ChannelValues *values,
                                 const char *name) {
    if (values->count != 0 && values->count != 1 && values->count != job->channels)
        refuse(job, "%s has %d values; give one, or one for each channel", name, values->count);
}

static void check_options(const Preparation *job) {
    const ImageOptions *options = job->options;
    if (!is_size_or_unset(options->resize_width, options->resize_height) ||
        !is_size_or_unset(options->crop_width, options->crop_height) || options->resize_shorter < 0)
        refuse(job, "the sizes to resize and crop to must be positive");
    if (options->resize_width && options->resize_shorter)
        refuse(job, "resize takes either a width and height, or the shorter side");
    if (options->fill < 0 || options->fill >= LEVELS)
        refuse(job, "fill is %d, not a pixel value from 0 to 255", options->fill);
    if (job->channels == 1 &&
        (options->channels == CHANNELS_RGB || options->channels == CHANNELS_BGR))
        refuse(job, "it has one channel, so the channel order must be grey");
    check_channel_values(job, &options->mean, "mean");
    check_channel_values(job, &options->std, "std");
}

static void replace_image(Preparation *job, Image next) {
    if (job->owns_image)
        heap_free(job->image.pixels);
    job->image = next;
    job->owns_image = true;
}

static void resize(Preparation *job, int64_t width, int64_t height) {
    if (width != job->image.width || height != job->image.height)
        replace_image(job, image_resize(job->ctx, &job->image, width, height));
}

/* This and `crop` round as torchvision does, since most models were evaluated with it. */
static void resize_shorter_side(Preparation *job, int64_t length) {
    int64_t shorter = min_i64(job->image.width, job->image.height);
    resize(job, length * job->image.width / shorter, length * job->image.height / shorter);
}

static void crop(Preparation *job, int64_t width, int64_t height) {
    const Image *image = &job->image;
    if (width > image->width || height > image->height)
        refuse(job,
               "%" PRId64 "x%" PRId64 " cannot be cropped from %dx%d; resize it to a larger size",
               width, height, image->width, image->height);
    Window centre = {llrint((double)(image->width - width) / 2),
                     llrint((double)(image->height - height) / 2), width, height};
    replace_image(job, image_window(job->ctx, image, centre, 0));
}

static void letterbox(Preparation *job) {
    const Image *image = &job->image;
    double ratio = fmin((double)job->width / image->width, (double)job->height / image->height);
    resize(job, max_i64(llrint(image->width * ratio), 1),
           max_i64(llrint(image->height * ratio), 1));
    Window frame = {(image->width - job->width) / 2, (image->height - job->height) / 2, job->width,
                    job->height};
    replace_image(job, image_window(job->ctx, image, frame, (uint8_t)job->options->fill));
}

static void bring_to_size(Preparation *job) {
    const ImageOptions *options = job->options;
    if (options->resize_width)
        resize(job, options->resize_width, options->resize_height);
    if (options->resize_shorter)
        resize_shorter_side(job, options->resize_shorter);

    if (options->crop_width)
        crop(job, options->crop_width, options->crop_height);
    else if ((options->resize_width || options->resize_shorter) && !options->letterbox)
        crop(job, job->width, job->height);

    if (options->letterbox)
        letterbox(job);
    else
        resize(job, job->width, job->height);
}

static double channel_value(const ChannelValues *values, int channel, double fallback) {
    return values->count == 0 ? fallback : values->at[values->count == 1 ? 0 : channel];
}

static Scalar element_for(const Preparation *job, int channel, int pixel) {
    const ImageOptions *options = job->options;
    bool is_float = dtype_is(job->dtype, CLASS_FLOAT);
    double scale = options->scale != 0 ? options->scale : is_float ? 1.0 / 255 : 1;
    double value = (pixel * scale - channel_value(&options->mean, channel, 0)) /
                   channel_value(&options->std, channel, 1);
    double rounded = is_float ? value : rint(value);
    Scalar element = scalar_convert((Scalar){.f = rounded}, DTYPE_F64, job->dtype);
    double stored = scalar_convert(element, job->dtype, DTYPE_F64).f;
    if (!isfinite(stored) || (!is_float && job->dtype != DTYPE_BOOL && stored != rounded))
        refuse(job, "the pixel value %d becomes %g, which does not fit; change scale, mean or std",
               pixel, value);
    return element;
}

static void store_channel(const Preparation *job, int channel, void *data) {
    const Image *image = &job->image;
    int source = job->options->channels == CHANNELS_BGR ? 2 - channel : channel;
    const uint8_t *pixels = image->pixels + (image->channels == 1 ? 0 : source);
    /* Filled on demand: only the values that occur have to fit. */
    Scalar elements[LEVELS];
    bool is_known[LEVELS] = {false};
    int64_t count = job->width * job->height;
    for (int64_t i = 0; i < count; i++) {
        uint8_t pixel = pixels[i * image->channels];
        if (!is_known[pixel])
            elements[pixel] = element_for(job, channel, pixel);
        is_known[pixel] = true;
        int64_t place = job->is_planar ? channel * count + i : i * job->channels + channel;
        scalar_store(job->dtype, data, (size_t)place, elements[pixel]);
    }
}

Tensor image_prepare(Context *ctx, const Image *image, const ImageOptions *options, DType dtype,
                     const Ints *sizes) {
    Preparation job = {
        .ctx = ctx, .options = options, .dtype = dtype, .sizes = sizes, .image = *image};
    find_axes(&job);
    check_options(&job);
    if (image->channels == 3 && (job.channels == 1 || options->channels == CHANNELS_GREY))
        replace_image(&job, image_to_grey(ctx, image));
    bring_to_size(&job);

    Tensor tensor = {dtype, *sizes, NULL};
    void *data = heap_alloc(ctx, tensor_bytes(&tensor));
    for (int channel = 0; channel < job.channels; channel++)
        store_channel(&job, channel, data);
    if (job.owns_image)
        heap_free(job.image.pixels);
    tensor.data = data;
    return tensor;
}

Ints image_nearest_sizes(Context *ctx, const Image *image, const ImageOptions *options, DType dtype,
                         const Ints *least, const Ints *greatest) {
    Ints sizes = *greatest;
    for (int axis = 0; axis < sizes.count - 3; axis++)
        sizes.at[axis] = min_i64(max_i64(least->at[axis], 1), sizes.at[axis]);
    Preparation job = {ctx, options, dtype, &sizes, .image = *image};
    find_layout(&job);
    int64_t own[] = {image->height, image->width}, shorter = min_i64(own[0], own[1]);
    const int crops[] = {options->crop_height, options->crop_width};
    const int resizes[] = {options->resize_height, options->resize_width};
    for (int i = 0; i < 2; i++) {
        int axis = sizes.count - (job.is_planar ? 2 : 3) + i;
        int64_t size =
            options->resize_shorter ? options->resize_shorter * own[i] / shorter : own[i];
        size = crops[i] ? crops[i] : resizes[i] ? resizes[i] : size;
        sizes.at[axis] = min_i64(max_i64(size, least->at[axis]), sizes.at[axis]);
    }
    return sizes;
}
