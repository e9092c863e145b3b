/* Turns a lowered graph into kernels, and the program that runs them. */
#ifndef FUSE_FUSE_H
#define FUSE_FUSE_H

#include "loop/program.h"

/* The graph must be sorted and folded. The program's weights point into it. */
Program *fuse_graph(Graph *graph, const Target *target, int threads);

#endif
