/* cells.csv, a row at a time. */
#ifndef MESHBW_CELLS_CSV_H
#define MESHBW_CELLS_CSV_H

#include <stdio.h>
#include <sys/types.h>

#include "report/run.h"
#include "report/table.h"

#define CELLS_FILE "cells.csv"
#define CELLS_COLUMNS                                                                              \
    "test,src,dst,src_host,src_device,dst_host,dst_device,transport,path,bytes,value,unit,"        \
    "uncertainty,status,detail"
#define CELLS_HEADER CELLS_COLUMNS "\n"
/* Of a run with a loaded test, once it has ended. */
#define CELLS_LOADED_HEADER CELLS_COLUMNS ",turn,total\n"

/* Always one line, or nothing where the test has no such cell. Errors are left in the stream. */
void cells_csv_write_row(FILE *out, const struct run *run, const struct run_test *test,
                         struct pair pair);
/* One field, as text that a spreadsheet does not run, and then `separator`. NULL is empty. */
void cells_csv_write_text(FILE *out, const char *text, char separator);
/* The header and every cell. */
void cells_csv_write(FILE *out, const struct run *run);

/* Its strings last until the next row, and are empty where the file has no such column. */
struct cell_row {
    const char *test;
    enum unit unit;
    struct pair pair;
    const char *hosts[2], *devices[2]; /* of src and dst */
    struct cell_label label;
    struct cell cell; /* without its label */
    uint16_t turn;    /* 0 unless the test is loaded */
};

struct cells_reader {
    struct table *table; /* for messages about the row */
    bool torn;           /* the end of the file was dropped */
    size_t last_line;    /* before a zero byte */
};

/*
 * Takes `lines` over. `is_growing` is for the file of an incomplete run. Close `out->table`, which
 * is NULL on error.
 */
bool cells_csv_open(struct lines *lines, bool is_growing, struct cells_reader *out,
                    char why[WHY_BYTES]);
enum read_step cells_csv_next(struct cells_reader *reader, struct cell_row *row,
                              char why[WHY_BYTES]);
/* Of the whole lines before any zero byte, which a host's crash can leave. -1 sets errno. */
off_t cells_csv_whole_bytes(int fd);

#endif
