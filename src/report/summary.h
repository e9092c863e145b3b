/* The stats, for people. */
#ifndef REPORT_SUMMARY_H
#define REPORT_SUMMARY_H

#include "bundle/json.h"

/* It is made from the JSON, so that a model and its bundle read alike. */
const char *summary_text(Context *ctx, const Json *stats);

#endif
