/* Fuses through concats and updates, by cutting a result into cells within which each of those has
 * one source. Cells of equal extents then share a loop nest, whichever result they belong to. */
#ifndef FUSE_CELLS_H
#define FUSE_CELLS_H

#include "fuse/builder.h"

/* A strided box of a stored value, or of the values of an OP_STORE. */
typedef struct Cell {
    const Node *root;
    Shape starts, sizes;
    Ints steps;
} Cell;

typedef VEC(Cell) CellList;

/* What the root writes. */
static inline const Value *cell_value(const Cell *cell) {
    return cell->root->op == OP_STORE ? cell->root->inputs[1] : cell->root->results;
}

/* Appends the root's cells, with the values in `is_inlined` computed where they are read. Returns
 * false if no few cells will do. */
bool find_cells(Fuser *fuser, const bool *is_inlined, const Node *root, CellList *cells);
/* The cell's sizes but for those of 1; and its index, given one into those. */
Shape cell_extents(const Cell *cell);
Shape cell_index(const Cell *cell, const Shape *variables);

/* For the builder: the operand of an inlined concat or update that holds the element, with the
 * index moved into it. If that varies, it returns NULL and leaves the reason in the builder's
 * doubt. */
const Value *resolve_assembly(Builder *builder, const Node *assembly, Shape *index);

#endif
