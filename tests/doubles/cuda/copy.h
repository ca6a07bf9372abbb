/* Copies, and the page stamps that let a repeat be skipped. Two views have the same size. */
#ifndef MESHBW_DOUBLE_COPY_H
#define MESHBW_DOUBLE_COPY_H

#include "address.h"

#pragma GCC visibility push(hidden)

/* True when `to` is known to hold the bytes of `from`. */
bool is_copy_of(const struct view *to, const struct view *from);

/* Call after the bytes have moved. A faulty link does its damage here. */
void note_copied(const struct view *to, const struct view *from);

/* The same after `src` has added to it. Only corruption does damage. */
void note_added(const struct view *to, int src);

/* Damages one message, so that the next one to that place repairs it. */
void corrupt_once(const struct view *to);

/* Call after any other write. */
void note_written(const struct view *view);

#pragma GCC visibility pop

#endif
