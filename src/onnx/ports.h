/* The main graph's inputs and outputs, and what the options make of them. */
#ifndef ONNX_PORTS_H
#define ONNX_PORTS_H

#include "onnx/importer.h"

/* Defines each input as a port, a constant or a state. */
void import_inputs(Importer *importer, Scope *scope);
/* Adds each output as a port or the next state, and checks that every option has been used. */
void import_outputs(Importer *importer, const Scope *scope);

#endif
