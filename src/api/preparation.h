/* The options that turn an image into a tensor. */
#ifndef API_PREPARATION_H
#define API_PREPARATION_H

#include "data/prepare.h"

struct tsm_preparation {
    Context *ctx;
    ImageOptions image;
};

#endif
