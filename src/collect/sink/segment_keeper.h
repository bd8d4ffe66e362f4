/* The thread that does a folder's slow work, off the tick's path: it syncs the open segment,
 * finishes each one that is no longer written, whichever run left it, applies --keep, and tells the
 * uploader. */
#pragma once

#include "collect/sink.h"
#include "collect/sink/segment_finish.h"
#include "collect/sink/segment_plan.h"

struct segment_keeper;

/* Starts the uploader, if the plan has one. Both arguments must outlive the keeper. */
struct segment_keeper *keeper_open(const struct segment_home *home, const struct segment_plan *plan,
                                   struct error *err);
bool keeper_start(struct segment_keeper *self, struct error *err);

/* Call before the file is created: it is then left alone. */
void keeper_hold(struct segment_keeper *self, const struct segment_name *name);
/* The file is closed, or could not be made. */
void keeper_release(struct segment_keeper *self);
/* True, with the text for a mark, if the spool's bound has forced a loss since the last call. */
enum { LOSS_TEXT_SIZE = 200 };
bool keeper_take_loss(struct segment_keeper *self, char text[LOSS_TEXT_SIZE]);
/* Adds what it knows of the spool and the uploads. */
void keeper_report(struct segment_keeper *self, struct output_health *health);

/* Does the last work, and waits for the uploader. False if something is undone or lost. */
bool keeper_stop(struct segment_keeper *self, struct error *err);
void keeper_close(struct segment_keeper *self); /* takes NULL; stops it first if need be */
