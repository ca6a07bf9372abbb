#include "report/nvbandwidth/read.h"

#include <ctype.h>

#include "report/alloc.h"
#include "report/json_fields.h"
#include "report/nvbandwidth/json.h"
#include "report/nvbandwidth/scan.h"
#include "report/nvbandwidth/text.h"
#include "report/room.h"

/* A process whose lines carry one tag. The first is for lines with none. */
struct writer {
    struct text_state text;
    struct document document;
};

struct reader {
    struct log *log;
    json_t *tags; /* each writer's number */
    struct writer *writers;
    size_t writer_room;
    size_t last; /* the writer that last had a launch */
};

/* In `shape`, a 0 stands for any digit and a T for itself or a blank. */
static bool has_shape(const char *text, const char *shape)
{
    for (; *shape; text++, shape++)
        if (*shape == '0' ? !isdigit((unsigned char)*text)
                          : *text != *shape && !(*shape == 'T' && *text == ' '))
            return false;
    return true;
}

/* As kubectl, docker, Jenkins and ts write it: 2026-01-05T19:08:31.123Z, or [19:08:31]. */
static const char *skip_time(const char *text)
{
    static const char date[] = "0000-00-00T";
    const char *rest = text = skip_blanks(text);
    rest += *rest == '[';
    bool has_date = has_shape(rest, date);
    rest += has_date ? strlen(date) : 0;
    if (!has_shape(rest, has_date ? "00:" : "00:00:00"))
        return text;
    rest += strcspn(rest, " \t");
    /* The files under a Kubernetes node's /var/log/pods name the stream. */
    if (!scan_text(&rest, "stdout F"))
        scan_text(&rest, "stderr F");
    return skip_blanks(rest);
}

/* Removes a terminal's control sequences, such as colours, and the blanks that end the line. */
static void tidy(char *line)
{
    char *end = line;
    for (const char *next = line; *next; next++) {
        if (*next == '\033' && next[1] == '[') {
            const char *last = next + 2 + strspn(next + 2, "0123456789;?");
            next = *last ? last : last - 1;
        } else {
            *end++ = *next;
        }
    }
    while (end > line && isblank((unsigned char)end[-1]))
        end--;
    *end = '\0';
}

/*
 * Returns what follows anything that may be a tag: mpirun's "[1,0]<stdout>:", kubectl's
 * "[pod/a/b]", srun's "0:" or pdsh's "host:". Only what follows can show that it is one.
 */
static const char *skip_tag(const char *text, char tag[LOG_TEXT_BYTES])
{
    const char *stream = strstr(text, "<stdout>:");
    stream = stream ? stream : strstr(text, "<stderr>:");
    size_t length = strcspn(text, stream || *text == '[' ? "]" : " \t");
    const char *rest = text;
    if (stream)
        rest = stream + strlen("<stdout>:");
    else if (*text == '[' ? text[length] == ']' : length && text[length - 1] == ':')
        rest = text + length + (*text == '[');
    /* mpirun's time comes before its tag, or alone. */
    const char *start = stream ? memchr(text, '[', (size_t)(stream - text)) : text;
    snprintf(tag, LOG_TEXT_BYTES, "%.*s", start && rest > text ? (int)(text + length - start) : 0,
             start ? start : "");
    return skip_time(rest);
}

static bool is_start(const char *text)
{
    return text_is_start(text) || document_wants(&(struct document){0}, text);
}

static size_t writer_of(struct reader *reader, const char *tag)
{
    size_t known = json_object_size(reader->tags), number = number_name(reader->tags, tag);
    if (number == known) {
        reader->writers =
            with_room(reader->writers, &reader->writer_room, number, sizeof *reader->writers);
        reader->writers[number] = (struct writer){0};
    }
    return number;
}

static void name_host(struct log_launch *launch, const char *tag)
{
    if (launch && !*launch->host && isalpha((unsigned char)*tag))
        snprintf(launch->host, sizeof launch->host, "%.*s", (int)strlen(tag) - 1, tag);
}

static bool take_line(struct reader *reader, struct line line)
{
    tidy(line.text);
    char tag[LOG_TEXT_BYTES];
    const char *text = skip_time(line.text), *untagged = skip_tag(text, tag);
    bool is_tagged =
        json_object_get(reader->tags, tag) ||
        (is_start(untagged) && json_object_size(reader->tags) < LOG_MOST_LAUNCHES && *text != '"');
    size_t number = is_tagged ? writer_of(reader, tag) : 0;
    line.text = (char *)(is_tagged ? untagged : text);
    line.length = strlen(line.text);
    struct writer *writer = &reader->writers[number];
    if (document_wants(&writer->document, line.text)) {
        bool taken = document_take(reader->log, &writer->document, &line);
        name_host(writer->document.launch, is_tagged ? tag : "");
        return taken;
    }
    /* Every rank prints its own errors, and only the first prints the rest. */
    if (!writer->text.launch && text_is_error(line.text))
        writer = &reader->writers[reader->last];
    bool taken = text_take(reader->log, &writer->text, &line);
    if (is_tagged && writer == &reader->writers[number])
        name_host(writer->text.launch, tag);
    if (writer->text.launch)
        reader->last = (size_t)(writer - reader->writers);
    return taken;
}

bool log_shows_in(const char *text)
{
    bool shows = false;
    while (*text && !shows) {
        char line[2 * LOG_TEXT_BYTES], tag[LOG_TEXT_BYTES];
        size_t length = strcspn(text, "\r\n"),
               kept = length < sizeof line ? length : sizeof line - 1;
        *(char *)mempcpy(line, text, kept) = '\0';
        tidy(line);
        shows = text_is_start(skip_time(line)) || text_is_start(skip_tag(skip_time(line), tag)) ||
                text_is_error(line) || document_is_named(line);
        text += length + strspn(text + length, "\r\n");
    }
    return shows;
}

bool log_read(struct log *log, struct lines *lines)
{
    struct reader reader = {.log = log, .tags = json_pack("{si}", "", 0), .writer_room = 1};
    reader.writers = allocate(1, sizeof *reader.writers);
    struct line line;
    enum read_step step;
    while ((step = lines_next(lines, false, &line, log->why)) == READ_MORE &&
           take_line(&reader, line))
        ;
    bool was_read = step == READ_END;
    for (size_t i = 0; i < json_object_size(reader.tags); i++) {
        struct document *document = &reader.writers[i].document;
        was_read = was_read && document_end(log, document);
        free(document->text);
    }
    free(reader.writers);
    json_decref(reader.tags);
    return was_read;
}
