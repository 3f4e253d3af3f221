/* A copy of the selected samples that carries its own source lines and inlined frames. */
#pragma once

#include "report/view.h"

struct archive;

/** @view is where view_create() is going to put the view, which wants inlines. @fd is borrowed. */
struct archive *archive_create(struct view *const *view, int fd);
void archive_destroy(struct archive *archive);
DEFINE_AUTO(archive)

/** To give to view_create(). */
struct visitor archive_listener(struct archive *archive);

/** The first error of a write, as a negative errno, or 0. */
int archive_write_error(const struct archive *archive);
