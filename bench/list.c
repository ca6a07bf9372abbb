#include "bench/list.h"

#include "bench/catalog.h"
#include "bench/plugins.h"

static void print_tests(FILE *out)
{
    fputs("tests (* runs by default, + by default with one endpoint):\n", out);
    for (const struct test_kind *kind = test_kinds; kind->name; kind++) {
        const char *mark = catalog_is_default(kind, 1) ? "+" : " ";
        fprintf(out, "%s %-21s %-5s %s\n", catalog_is_default(kind, 2) ? "*" : mark, kind->name,
                kind->quantity == QUANTITY_LATENCY ? "us" : "GB/s", kind->summary);
    }
    fputs("  A GB/s test runs on each engine; name one as in mesh_read_sm.\n\n", out);
}

/* Really opens it, as a worker would. */
static bool try_transport(const struct plugin *plugin, const struct device *device,
                          struct error *why)
{
    if (plugin_needs_mpi(plugin))
        return true;
    struct transport_setup setup = {.device = device, .rdma = {-1, -1, -1, -1}};
    if (plugin->memory && device->kind != MEMORY_HOST &&
        !(setup.memory = plugin->memory->open(device, why)))
        return false;
    struct card card = {0};
    void *transport = plugin->transport->open(&setup, &card, why);
    if (transport)
        plugin->transport->close(transport);
    if (plugin->memory && setup.memory)
        plugin->memory->close(setup.memory);
    return transport;
}

static bool lacks_devices(const struct plugin *plugin, struct error *why)
{
    struct device devices[MAX_DEVICES];
    fail(why, ERROR_UNSUPPORTED, "none is visible");
    return plugin->memory && plugin->memory->list(devices, why) <= 0;
}

static void print_transport(FILE *out, struct plugin_file *file, const struct device *device)
{
    const struct plugin *plugin = file->plugin;
    if (plugin && !lacks_devices(plugin, &file->error) &&
        try_transport(plugin, device, &file->error))
        file->error.text[0] = '\0';
    if (*file->error.text || !plugin) {
        fprintf(out, "  %-8s not usable: %s\n", file->name, file->error.text);
        return;
    }
    fprintf(out, "  %-8s usable%s: %s", file->name,
            plugin_needs_mpi(plugin) ? " with --transport" : "", plugin->summary);
    for (int i = 0; plugin->transport->engines && plugin->transport->engines[i]; i++)
        fprintf(out, "%s%s", i ? ", " : "; engines ", plugin->transport->engines[i]);
    fputc('\n', out);
}

/* Returns how many are up. */
static int print_ports(FILE *out)
{
    struct port_list list;
    plugins_list_ports("", &list);
    int up_count = 0;
    if (list.count)
        fprintf(out, "RDMA ports: %d\n", list.count);
    for (const struct rdma_port *port = list.ports; port < list.ports + list.count; port++) {
        up_count += port->up;
        fprintf(out, "  %-8s %s, ", port->name, port->up ? "up" : "down");
        if (port->up && *port->pci)
            fprintf(out, "%g Gb/s, ", port->gbit);
        fprintf(out, "%s\n", *port->pci ? port->pci : "software");
    }
    return up_count;
}

void list_print(FILE *out)
{
    print_tests(out);

    struct device devices[MAX_DEVICES];
    char owner[PLUGIN_NAME_BYTES];
    struct error no_devices;
    int device_count = plugins_list_devices(devices, owner, &no_devices);
    fprintf(out, "devices: %d\n", device_count);
    for (const struct device *device = devices; device < devices + device_count; device++)
        fprintf(out, "  %-8s %s, %s, %s\n", device->name, device->model, device->pci, device->uuid);
    int ports_up = print_ports(out);
    if (!device_count) {
        fputs(ports_up > 1 ? "  Each port is an endpoint, with host memory.\n"
                           : "  Each rank's host memory is measured instead.\n",
              out);
        devices[0] = (struct device){.kind = MEMORY_HOST};
    }

    fputs("\ntransports, best first:\n", out);
    struct plugin_file files[MAX_PLUGINS];
    int file_count = plugins_load_all(files);
    for (struct plugin_file *file = files; file < files + file_count; file++)
        if (!file->plugin || file->plugin->transport)
            print_transport(out, file, &devices[0]);
}
