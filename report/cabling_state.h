/* What cabling.c, which reads the file, shares with cabling_place.c. */
#ifndef MESHBW_CABLING_STATE_H
#define MESHBW_CABLING_STATE_H

#include <jansson.h>
#include <string.h>

#include "report/host_name.h"

enum { HOST, DEVICE, RAIL, SWITCH, PORT, COLUMN_COUNT, LINE = COLUMN_COUNT };

/* A cable is an array: the text of each column, and then its line. Keys are in lower case. */
struct cabling {
    char *path;
    json_t *hosts;     /* {host: {device: cable}}; the device "" stands for the whole host */
    json_t *plugged;   /* {"switch\nport": cable} */
    json_t *spellings; /* {name: as first written}, which all cables share */
};

static inline const char *text_of(const json_t *cable, size_t column)
{
    const char *text = json_string_value(json_array_get(cable, column));
    return text ? text : "";
}

/* An adapter's name alone means its first port. */
static inline char *device_key(const char *device)
{
    char *key = fold_name(device), *colon = strrchr(key, ':');
    if (colon && colon != key && !strcmp(colon, ":1"))
        *colon = '\0';
    return key;
}

#endif
