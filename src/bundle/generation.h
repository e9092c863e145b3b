/* Lets a fork come at any time. Only the forking thread lives on in the child, so what was taken in
 * an earlier generation has no holder there, and a pool that was made in one has lost its threads.
 */
#ifndef BUNDLE_GENERATION_H
#define BUNDLE_GENERATION_H

/* Forks are counted from the first call of this. */
void generation_start_counting(void);
/* Never 0, and one more in the child of each fork. */
unsigned generation_now(void);

#endif
