/* Turns an image into a model's input. */
#ifndef DATA_PREPARE_H
#define DATA_PREPARE_H

#include "data/image.h"
#include "ir/type.h"

typedef enum ImageLayout {
    LAYOUT_INFERRED, /* from the axis of size 1 or 3; NCHW if both would do */
    LAYOUT_NCHW,
    LAYOUT_NHWC
} ImageLayout;

typedef enum ChannelOrder {
    CHANNELS_INFERRED, /* RGB for three channels, and grey for one */
    CHANNELS_RGB,
    CHANNELS_BGR,
    CHANNELS_GREY
} ChannelOrder;

/* None (the default), one for all channels, or one for each, in the tensor's order. */
typedef struct ChannelValues {
    int count;
    double at[3];
} ChannelValues;

/* Zeros are the defaults. The steps, in order:
 *   1. Resize, if asked.
 *   2. Cut out the centre, if asked. After a resize with no letterbox, the default is to cut out
 *      the tensor's size.
 *   3. Bring the image to the tensor's size, by a letterbox or else by stretching.
 *   4. Store (pixel * scale - mean) / std. Integers are rounded, and must fit their type. */
typedef struct ImageOptions {
    int resize_width, resize_height;
    int resize_shorter; /* the shorter side's new length; the image keeps its proportions */
    int crop_width, crop_height;
    bool letterbox; /* keep the proportions, in the middle of a border */
    int fill;       /* the border's pixel value, from 0 to 255 */
    ImageLayout layout;
    ChannelOrder channels;
    double scale; /* by default 1/255 for a tensor of floats, and otherwise 1 */
    ChannelValues mean, std;
} ImageOptions;

/* `sizes` is [C, H, W] or [H, W, C], after any axes of size 1; or [H, W] for grey. */
Tensor image_prepare(Context *ctx, const Image *image, const ImageOptions *options, DType dtype,
                     const Ints *sizes);
/* Among the sizes from `least` to `greatest`, the nearest to those that steps 1 and 2 give. */
Ints image_nearest_sizes(Context *ctx, const Image *image, const ImageOptions *options, DType dtype,
                         const Ints *least, const Ints *greatest);

#endif
