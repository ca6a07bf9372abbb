/* How the cause of a device's failed cell ends, once the pair has been tried from host memory. */
#ifndef MESHBW_REPORT_TWIN_H
#define MESHBW_REPORT_TWIN_H

#define TWIN_WORKS                                                                                 \
    "it works from host memory, so the NICs' access to device memory (GPUDirect) is broken"
#define TWIN_FAILS "it fails from host memory too, so the network is broken and not the device"
/* Likewise of a loaded test's flow, once it has been tried by itself. */
#define WORKS_ALONE "it works alone, and fails only under load"

#endif
