/* Making a run's folder, and locking it. Functions named *_error return 0 or an errno value. */
#ifndef MESHBW_FOLDER_H
#define MESHBW_FOLDER_H

/* Whether it has a run.json, or a cells.csv with more than the header. */
bool folder_holds_run(const char *folder);
/* EEXIST if it holds a run. NULL stands for a new dated folder. Changes nothing. */
int folder_usable_error(const char *folder);
/* Makes it and its parents, or a new dated folder for NULL. The caller frees `*made`. */
int folder_make_error(const char *folder, char **made);
/*
 * Opens cells.csv for writing, and locks it: that is the folder's lock, since NFS shares only the
 * locks of files. EWOULDBLOCK if a live run has it. With `create` it may be missing.
 */
int folder_lock_error(int folder_fd, bool create, int *cells_fd);

#endif
