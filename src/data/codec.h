/* The decoders behind image_decode. */
#ifndef DATA_CODEC_H
#define DATA_CODEC_H

#include "data/image.h"

typedef struct Decoded {
    Image image;     /* as stored, not yet turned */
    int orientation; /* EXIF's, from 2 to 8; any other number means upright */
} Decoded;

Decoded decode_jpeg(Context *ctx, Bytes bytes, const char *path);
Decoded decode_png(Context *ctx, Bytes bytes, const char *path);

/* From EXIF data that starts with its TIFF header. 0 if it is absent or damaged. */
int exif_orientation(Bytes tiff);

#endif
