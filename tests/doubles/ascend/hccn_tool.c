/* The double of hccn_tool. NPU d of host h has the address 10.20.h.(d + 1). Nothing is sent. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/doubles/ascend/world.h"
#include "tests/doubles/description.h"

enum { PINGS = 3, LOST_PING_MICROSECONDS = 200000 };

static void ping(int npu, const char *address)
{
    unsigned char bytes[4];
    bool answers = inet_pton(AF_INET, address, bytes) == 1 && bytes[0] == 10 && bytes[1] == 20 &&
                   bytes[2] < world.hosts && bytes[3] >= 1 && bytes[3] <= world.per_host &&
                   world_roce_joins(npu, bytes[2] * world.per_host + bytes[3] - 1);
    bool fits = !(world.npus[npu].quirks & QUIRK_SMALL_MTU);
    answers &= fits;
    printf("device %d PING %s\n%s", npu % world.per_host, address,
           fits ? "" : "Message too long\n");
    for (int i = 0; i < PINGS; i++) {
        printf(answers ? "recv seq=%d,time=0.067000ms\n" : "recv time out seq=%d\n", i);
        usleep(answers ? 0 : LOST_PING_MICROSECONDS);
    }
    printf("%d packets transmitted, %d received, %.2f%% packet loss\n", PINGS, answers * PINGS,
           answers ? 0.0 : 100.0);
}

/* It turns away every other call. */
static bool is_busy(int npu)
{
    char name[32];
    snprintf(name, sizeof name, "hccn-calls-%d", npu);
    unsigned *calls = map_shared(name, sizeof *calls);
    return world.npus[npu].quirks & QUIRK_BUSY_TOOL && ++*calls % 2;
}

int main(int argc, char **argv)
{
    if (!world_load() || argc < 5 || strcmp(argv[1], "-i") != 0 || strcmp(argv[4], "-g") != 0)
        return 1;
    int device = (int)strtol(argv[2], nullptr, 10), npu = world.host * world.per_host + device;
    if (device < 0 || device >= world.per_host)
        return 1;
    if (is_busy(npu))
        puts("hccn_tool is busy, please try again.");
    else if (argc == 7 && !strcmp(argv[3], "-ping") && !strcmp(argv[5], "address"))
        ping(npu, argv[6]);
    else if (!strcmp(argv[3], "-link"))
        printf("link status: %s\n", world.npus[npu].port == PORT_DOWN ? "DOWN" : "UP");
    else if (strcmp(argv[3], "-ip") != 0)
        return 1;
    else if (world.npus[npu].port == PORT_UNADDRESSED)
        puts("Get ipconf failed, because no ip was preset there!");
    else
        printf("ipaddr:10.20.%d.%d\nnetmask:255.255.0.0\n", world.host, device + 1);
    return 0;
}
