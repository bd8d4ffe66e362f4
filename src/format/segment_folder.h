/* A folder of segments, as `collect` and the uploader both see it. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "format/segment_name.h"

/* The key of the metadata line that holds a segment's layout hash. */
#define SEGMENT_LAYOUT_KEY "layout"

/* What the uploader tells `collect` of each attempt. */
enum { UPLOAD_DONE = '+', UPLOAD_FAILED = '-' };

struct segment_file {
    struct segment_name name;
    uint64_t size;
};
typedef ARRAY_OF(struct segment_file) segment_list;

enum folder_creation {
    FOLDER_MUST_EXIST,
    FOLDER_FOR_USER, /* what is missing is made for a user and a group; see hand_to_sudo_user */
    FOLDER_PRIVATE,  /* what is missing is made for us alone */
};

/* A descriptor, or -1. The folder itself may not be a link, and a link on the way to it must belong
 * to root, to us or to its target's owner. */
int segment_folder_open(const char *path, enum folder_creation creation, struct error *err);
/* Replaces the list with the regular files that have a segment's name, the earliest first. */
bool segment_folder_list(int folder_fd, const char *path, segment_list *list, struct error *err);
/* The same, with each segment's side files before it. */
bool segment_folder_list_all(int folder_fd, const char *path, segment_list *list,
                             struct error *err);
/* To read. It follows no link, and waits for no pipe. */
int segment_folder_open_file(int folder_fd, const char *file_name);
/* Opens a segment to read, and locks it, so that it is not deleted in the middle of its upload.
 * Fails with EWOULDBLOCK if another has it, and with ENOENT if it is gone. Follows no link. */
int segment_folder_claim(int folder_fd, const char *file_name);
