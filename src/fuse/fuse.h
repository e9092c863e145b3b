/* Turns a lowered graph into kernels, and the program that runs them. */
#ifndef FUSE_FUSE_H
#define FUSE_FUSE_H

#include "loop/program.h"

/* The graph must be sorted and folded. The program's weights point into it. */
/* Without `fuses_runs`, no kernel has several results or reads through a concat or an update. */
Program *fuse_graph(Graph *graph, const Target *target, int threads, bool fuses_runs);

#endif
