#include "bench/topo/show.h"

#include <stdlib.h>
#include <sys/param.h>

#include "report/alloc.h"
#include "report/escape.h"
#include "report/json_fields.h"
#include "report/text.h"

static const char legend[] =
    "NV#   # NVLinks, direct or through switches\n"
    "PIX   at most one PCIe switch\n"
    "PXB   several PCIe switches, and no host bridge\n"
    "PHB   one PCIe host bridge\n"
    "NODE  two host bridges of one NUMA node\n"
    "SYS   the link between NUMA nodes\n"
    "?     unknown: a device is off the PCI bus, or has no one NUMA node\n";

/* A table is an array of rows, and a row is an array of texts. */
__attribute__((format(printf, 2, 3))) static void add_cell(json_t *row, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_list(format, arguments), *safe = escape_text(text, KEEP_ASCII);
    va_end(arguments);
    json_array_append_new(row, json_string(safe));
    free(safe);
    free(text);
}

static json_t *add_row(json_t *table)
{
    json_t *row = allocated(json_array());
    json_array_append_new(table, row);
    return row;
}

/* Frees the table, whose first row is its heading and its longest. */
static void print_table(FILE *out, json_t *table)
{
    size_t rows = json_array_size(table), columns = json_array_size(json_array_get(table, 0));
    size_t *widths = allocate(columns, sizeof *widths);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            widths[j] =
                MAX(widths[j], json_string_length(json_array_get(json_array_get(table, i), j)));
    for (size_t i = 0; rows > 1 && i < rows; i++) {
        const json_t *row = json_array_get(table, i);
        for (size_t j = 0; j < json_array_size(row); j++)
            fprintf(out, "%-*s", j + 1 < json_array_size(row) ? (int)widths[j] + 2 : 0,
                    json_string_value(json_array_get(row, j)));
        fputs(i + 1 < rows ? "\n" : "\n\n", out);
    }
    free(widths);
    json_decref(table);
}

/* NICs go by number, since their names can be long. */
static void add_label(json_t *row, const json_t *gpus, size_t index)
{
    if (index < json_array_size(gpus))
        add_cell(row, "%s", text_or(json_array_get(gpus, index), "name", "-"));
    else
        add_cell(row, "nic%zu", index - json_array_size(gpus));
}

static json_t *matrix_table(const json_t *description)
{
    const json_t *gpus = json_object_get(description, "gpus");
    const json_t *distances = json_object_get(description, "distances");
    json_t *table = json_array(), *heading = add_row(table);
    add_cell(heading, "%s", "");
    for (size_t i = 0; i < json_array_size(distances); i++) {
        json_t *row = add_row(table), *gpu = json_array_get(gpus, i);
        add_label(heading, gpus, i);
        add_label(row, gpus, i);
        json_array_extend(row, json_array_get(distances, i));
        if (gpu) {
            add_cell(row, "%s", text_or(gpu, "cpus", "-"));
            add_cell(row, "%s", text_or(gpu, "numa_nodes", "-"));
        }
    }
    if (json_array_size(gpus)) {
        add_cell(heading, "CPU affinity");
        add_cell(heading, "NUMA affinity");
    }
    return table;
}

static json_t *gpu_table(const json_t *gpus)
{
    json_t *table = json_pack("[[ssss]]", "GPU", "PCI", "model", "uses NIC");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        json_t *row = add_row(table);
        add_cell(row, "%s", text_or(gpu, "name", "-"));
        add_cell(row, "%s", text_or(gpu, "pci", "-"));
        add_cell(row, "%s", text_or(gpu, "model", "-"));
        if (json_is_null(json_object_get(gpu, "nic")))
            add_cell(row, "none");
        else
            add_cell(row, "%s (%s%s)", text_at(gpu, "nic"), text_at(gpu, "nic_distance"),
                     json_is_true(json_object_get(gpu, "data_direct")) ? ", by Data Direct" : "");
    }
    return table;
}

static json_t *nic_table(const json_t *nics)
{
    json_t *table = json_pack("[[sssss]]", "NIC", "name", "PCI", "NUMA", "model");
    for (size_t i = 0; i < json_array_size(nics); i++) {
        const json_t *nic = json_array_get(nics, i);
        json_t *row = add_row(table);
        add_label(row, nullptr, i);
        add_cell(row, "%s%s", text_or(nic, "name", "-"),
                 json_is_true(json_object_get(nic, "down")) ? " (down)" : "");
        add_cell(row, "%s", text_or(nic, "pci", "-"));
        add_cell(row, "%s", text_or(nic, "numa_nodes", "-"));
        add_cell(row, "%s", text_or(nic, "model", "-"));
    }
    return table;
}

static json_t *node_table(const json_t *nodes)
{
    json_t *table = json_pack("[[ssss]]", "NUMA", "memory", "cores", "CPUs");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        json_t *row = add_row(table), *cores = json_object_get(node, "cores");
        add_cell(row, "%.0f", number_at(node, "id"));
        add_cell(row, "%.0f GiB", number_at(node, "memory_bytes") / (1 << 30));
        if (json_is_null(cores))
            add_cell(row, "-");
        else
            add_cell(row, "%.0f", json_number_value(cores));
        add_cell(row, "%s", text_or(node, "cpus", "-"));
    }
    return table;
}

void show_text(FILE *out, const json_t *description)
{
    print_table(out, matrix_table(description));
    print_table(out, gpu_table(json_object_get(description, "gpus")));
    print_table(out, nic_table(json_object_get(description, "nics")));
    print_table(out, node_table(json_object_get(description, "numa_nodes")));
    if (json_array_size(json_object_get(description, "distances")) > 1)
        fprintf(out, "%s\n", legend);
    show_lines(out, "note: ", json_object_get(description, "notes"));
}

void show_lines(FILE *out, const char *prefix, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++) {
        fputs(prefix, out);
        text_print_safely(out, json_string_value(json_array_get(texts, i)));
        fputc('\n', out);
    }
}
